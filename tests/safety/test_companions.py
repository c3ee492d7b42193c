"""Companion files reach the hosts that read or serve them, and scripts can run."""

import codecs
import shutil
from pathlib import Path

import pytest

import hacfg
from hacfg.htcondor.names import BUILT_IN
from hacfg.htcondor.references import _ROWS
from hacfg.slurm.references import _OPTIONS, PLUGINS
from hacfg.slurm.tables import CATALOG
from tests.support.sites import HTCONDOR, QUEUE, SLURM, Built

CASES = Path(__file__).with_name("cases")
SCRIPT = "#!/bin/sh\n# grüß\nexit 0\n"
CONFIGLESS = SLURM + "slurm { configless = true }\n"
ACCOUNTING = "slurm { accounting { hosts = login1, %s } }\n"
WINDOWS = HTCONDOR + "on work { os = windows }\n"
POOL = HTCONDOR + QUEUE


def file(path, hosts, more="", source="source"):
    return f"file '{path}' {{ source = '{source}', hosts = {hosts}\n{more} }}\n"


def installed(built, host, path):
    """The manifest's entry and the content, or None."""
    name = built.folders[host]
    for stored, entry in built.manifest["folders"][name]["files"].items():
        if entry["path"] == path:
            return entry | {"content": (built.root / name / stored).read_bytes()}
    return None


def kinds(findings):
    return [(finding.rule, finding.severity) for finding in findings]


@pytest.fixture
def case(tmp_path):
    def build(name, change=lambda folder: None, copy="case"):
        folder = shutil.copytree(CASES / name, tmp_path / copy)
        change(folder)
        result = hacfg.build(folder / "site.hac", folder / "out", strict=True)
        assert (result.ok, result.diagnostics) == (True, ())
        return Built(folder / "out")

    return build


@pytest.fixture
def script(shop):
    shop.write(SCRIPT, "source")


def test_configless_companion(case):
    built = case("configless-companion")
    given = (CASES / "configless-companion/plugstack.conf").read_bytes()
    for host in ("ctl1", "ctl2", "c001", "login1"):
        assert installed(built, host, "/etc/slurm/plugstack.conf")["content"] == given
    assert not installed(built, "db1", "/etc/slurm/plugstack.conf")
    assert built.folders["ctl1"] == built.folders["ctl2"] == "ctl"


def test_prolog_not_executable(case):
    built = case("prolog-not-executable")
    assert installed(built, "c001", "/etc/slurm/prolog.sh")["mode"] == "0755"


def test_script_with_crlf(case):
    def as_on_windows(folder):
        script = folder / "prolog.sh"
        script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))

    converted = case("script-with-crlf", as_on_windows, "windows")
    assert converted.snapshot() == case("script-with-crlf").snapshot()


# What a controller serves


@pytest.mark.parametrize(
    ("name", "release", "options", "served"),
    [
        ("acct_gather.conf", "23.02", "", True),
        ("helpers.conf", "24.11", "", True),
        ("job_container.conf", "24.11", "", True),
        ("mpi.conf", "24.11", "", True),
        ("oci.conf", "24.11", "", True),
        ("cli_filter.lua", "24.11", "", True),
        ("scrun.lua", "23.02", "", False),
        ("scrun.lua", "23.11", "", True),
        ("ext_sensors.conf", "23.11", "", True),
        ("ext_sensors.conf", "24.05", "", False),
        ("topology.yaml", "24.11", "", False),
        ("topology.yaml", "25.05", "", True),
        ("namespace.yaml", "25.11", "", True),
        ("notes.conf", "24.11", "", False),
        ("more.conf", "24.11", "verbatim 'Include more.conf'", True),
        ("run", "23.11", 'Prolog = "run"', True),
        ("run", "24.11", "verbatim 'epilog=run'", True),
        ("run", "25.11", 'TaskProlog = "run"', True),
        ("run", "24.11", 'Prolog = "/etc/slurm/run"', False),
    ],
)
@pytest.mark.usefixtures("script")
def test_a_served_file_reaches_every_controller(shop, name, release, options, served):
    needs_topology = name == "topology.yaml" and served
    shop.write("flat: true\n" if needs_topology else "#!/bin/sh\n", "source")  # a comment to Slurm
    path = f"/etc/slurm/{name}"
    site = CONFIGLESS.replace("24.11", release) + f"slurm {{ {options} }}\n"
    built = shop.build(site + file(path, "work + login"))
    assert [bool(installed(built, host, path)) for host in ("head1", "head2")] == [served] * 2


def test_what_a_served_file_names_is_served_too(shop):
    texts = {
        "a.conf": "Include %c.conf\n",
        "t.conf": "Prolog=run\n",
        "run": SCRIPT,
        "mpi.conf": "Include c.conf\n",
        "c.conf": "PMIxDebug=1\n",
    }
    site = CONFIGLESS + "slurm { verbatim 'Include a.conf' }\n"
    for name, text in texts.items():
        shop.write(text, name)
        site += file(f"/etc/slurm/{name}", "work + login", source=name)
    built = shop.build(site)
    for name, text in texts.items():
        assert installed(built, "head2", f"/etc/slurm/{name}")["content"] == text.encode()


@pytest.mark.parametrize(
    ("site", "hosts", "served"),
    [
        (CONFIGLESS, "head1", True),
        (CONFIGLESS, "login", False),
        (SLURM, "work", False),
        (SLURM + "slurm { SlurmctldParameters = [enable_configless] }\n", "work", True),
    ],
)
def test_a_file_is_served_only_if_nodes_are_to_have_it(shop, site, hosts, served):
    shop.write("optional one.so\n", "source")
    built = shop.build(site + file("/etc/slurm/plugstack.conf", hosts))
    assert bool(installed(built, "head2", "/etc/slurm/plugstack.conf")) == served
    assert built.folders["head1"] == built.folders["head2"] == "head"


@pytest.mark.usefixtures("script")
def test_a_filter_that_nodes_need_is_served_though_only_clients_are_named(shop):
    site = CONFIGLESS + "slurm { CliFilterPlugins = [lua] }\n"
    built = shop.build(site + file("/etc/slurm/cli_filter.lua", "login"))
    assert installed(built, "head2", "/etc/slurm/cli_filter.lua")


@pytest.mark.parametrize(
    ("name", "first", "second", "found"),
    [
        ("plugstack.conf", "work", "login", []),
        ("plugstack.conf", "n[1-2]", "login", [("served-file-differs", "warning")]),
        ("plugstack.conf", "n[1-2]", "n[3-4]", [("served-file-differs", "error")]),
        ("plugstack.conf", "head", "work", [("served-file-differs", "error")]),
        ("plugstack.conf", "head1", "head2", [("served-file-differs", "error")]),
        ("cgroup.conf", "work", "login", [("served-file-differs", "error")]),
    ],
)
def test_nodes_cannot_have_copies_of_their_own(shop, name, first, second, found):
    sound = "ConstrainCores=yes\n" if name == "cgroup.conf" else ""
    shop.write(f"# one\n{sound}", "one")
    shop.write(f"# other\n{sound}", "other")
    path = f"/etc/slurm/{name}"
    blocks = file(path, first, source="one") + file(path, second, source="other")
    assert kinds(shop.findings(CONFIGLESS + blocks)) == found


@pytest.mark.parametrize(
    ("release", "options", "name", "mode", "says"),
    [
        ("23.02", 'Prolog = "run"', "run", "", "will not find `run`"),
        ("24.11", 'TaskProlog = "run"', "run", "", "will not find `run`"),
        ("24.11", 'Prolog = "bin/run"', "bin/run", "", "will not find `bin/run`"),
        ("24.11", 'Prolog = "run*"', "run", "", "will not find `run*`"),
        ("24.11", "verbatim 'Include d/x.conf'", "d/x.conf", "", "will not find `d/x.conf`"),
        ("24.11", 'Prolog = "run"', "run", "mode = 0700", "`slurm` cannot read it"),
    ],
)
def test_what_cannot_be_served_is_an_error(shop, release, options, name, mode, says):
    shop.write("#!/bin/sh\n", "source")
    site = CONFIGLESS.replace("24.11", release) + f"slurm {{ {options} }}\n"
    finding = shop.finding(site + file(f"/etc/slurm/{name}", "head + work + login", mode))
    assert (finding.severity, says in finding.message) == ("error", True), finding.message


def test_a_binary_cannot_be_served(shop):
    (shop.folder / "source").write_bytes(b"\x7fELF\x02\x01\x01\0\0")
    site = CONFIGLESS + 'slurm { Prolog = "run" }\n' + file("/etc/slurm/run", "work")
    assert "is binary" in shop.finding(site).message


# What an option names


def slurm(options):
    return SLURM + f"slurm {{ {options} }}\n"


def pool(*options):
    return POOL + "htcondor {\n" + "\n".join(options) + "\n}\n"


POWER = "SuspendTime = 10m, %s = '/opt/x', %s = '/bin/true'"
CRON = "{0}_CRON_JOBLIST = [A], {0}_CRON_A_PERIOD = 1m, {0}_CRON_A_EXECUTABLE = '/opt/x'"
# A site that names /opt/x, the hosts that run it, and the account as which they do.
PROGRAMS = {
    "Prolog": (slurm("Prolog = '/opt/x'"), "n[1-4]", "root"),
    "Epilog": (slurm("verbatim 'Epilog=/opt/x'"), "n[1-4]", "root"),
    "TaskEpilog": (slurm("TaskEpilog = '/opt/x'"), "n[1-4]", None),
    "SrunProlog": (slurm("SrunProlog = '/opt/x'"), "n[1-4] + login1", None),
    "MailProg": (slurm("MailProg = '/opt/x'"), "head[1-2]", "slurm"),
    "PrologSlurmctld": (slurm("PrologSlurmctld = '/opt/x'"), "head[1-2]", "slurm"),
    "Health": (slurm("HealthCheckProgram = '/opt/x', HealthCheckInterval = 1m"), "work", "root"),
    "Resume": (slurm(POWER % ("ResumeProgram", "SuspendProgram")), "head[1-2]", "slurm"),
    "Reboot": (slurm("RebootProgram = '/opt/x --now'"), "n[1-4]", "root"),
    "Reboot from afar": (
        slurm("RebootProgram = '/opt/x', SlurmctldParameters = [reboot_from_controller]"),
        "head[1-2]",
        "slurm",
    ),
    "JobCompLoc": (slurm("JobCompType = jobcomp/script, JobCompLoc = '/opt/x'"), "head", "slurm"),
    "ArchiveScript": (SLURM + ACCOUNTING % "ArchiveScript = '/opt/x'", "login1", "slurm"),
    "wrapper": (pool("USER_JOB_WRAPPER = '/opt/x'"), "n[1-4]", None),
    "by a macro": (pool("define D = '/opt'", "STARTER.USER_JOB_WRAPPER = '$(D)/x'"), "work", None),
    "on some": (pool("on n[1-2] { USER_JOB_WRAPPER = '/opt/x' }"), "n[1-2]", None),
    "startd cron": (pool(CRON.format("STARTD")), "n[1-4]", "condor"),
    "schedd cron": (pool(CRON.format("SCHEDD")), "head[1-2]", "condor"),
    "hook": (pool("STARTER_JOB_HOOK_KEYWORD = K, K_HOOK_PREPARE_JOB = '/opt/x'"), "work", None),
    "fetch": (pool("STARTD_JOB_HOOK_KEYWORD = K, K_HOOK_FETCH_WORK = '/opt/x'"), "work", "condor"),
    "inventory": (pool("MACHINE_RESOURCE_INVENTORY_Fpga = '/opt/x -a'"), "work", "condor"),
    "plugins": (pool("FILETRANSFER_PLUGINS = '/usr/bin/a, /opt/x'"), "work", None),
}
programs = pytest.mark.parametrize(("site", "hosts", "account"), PROGRAMS.values(), ids=PROGRAMS)


@programs
@pytest.mark.usefixtures("script")
def test_a_program_is_executable_on_the_hosts_that_run_it(shop, site, hosts, account):
    built = shop.build(site + file("/opt/x", hosts))
    entries = (installed(built, host, "/opt/x") for host in built.folders)
    assert {entry["mode"] for entry in entries if entry} == {"0755"}


@programs
@pytest.mark.usefixtures("script")
def test_a_host_that_lacks_its_program_is_an_error(shop, site, hosts, account):
    left = "head1" if hosts == "login1" else f"{hosts} - n2 - head2"
    finding = shop.finding(site + file("/opt/x", left))
    assert (finding.rule, finding.severity) == ("companion-missing", "error")
    assert set(finding.hosts) in ({"n2"}, {"head2"}, {"login1"}, {"n2", "head2"})
    assert finding.related[0].span.source.name == finding.file == str(shop.site)


@programs
@pytest.mark.usefixtures("script")
def test_a_mode_must_let_the_account_run_the_program(shop, site, hosts, account):
    def passes(more):
        rules = {finding.rule for finding in shop.findings(site + file("/opt/x", hosts, more))}
        assert rules <= {"companion-mode"}
        return not rules

    assert not passes("mode = 0644")
    assert not passes("mode = 0777")
    assert passes("mode = 0711") == (account == "root")
    assert passes("mode = 0700, owner = slurm") == (account in ("root", "slurm"))
    assert passes("mode = 0700, owner = condor") == (account in ("root", "condor"))


@programs
def test_a_program_must_name_its_interpreter(shop, site, hosts, account):
    shop.write("\n#!/bin/sh\n", "source")
    tries_shell = any(word in site for word in ("--now", "INVENTORY", "FILETRANSFER"))
    plain, executable = (
        kinds(shop.findings(site + file("/opt/x", hosts, mode))) for mode in ("", "mode = 0755")
    )
    assert plain == [("companion-mode" if tries_shell else "not-a-program", "error")]
    assert executable == ([] if tries_shell else plain)


@pytest.mark.parametrize(
    ("site", "path", "hosts", "more", "found"),
    [
        (slurm("JobSubmitPlugins = [lua]"), "/etc/slurm/job_submit.lua", "head", "", None),
        (slurm("JobSubmitPlugins = [lua]"), "/etc/slurm/job_submit.lua", "head1", "", "error"),
        (slurm("JobSubmitPlugins = [lua]"), "/etc/slurm/job_submit.lua", "head", "0600", "error"),
        (slurm(""), "/etc/slurm/job_submit.lua", "head1", "", None),
        (slurm("CliFilterPlugins = [lua]"), "/etc/slurm/cli_filter.lua", "login", "", "error"),
        (slurm("verbatim 'Include /opt/x'"), "/opt/x", "head + work", "", "error"),
        (CONFIGLESS + "slurm { verbatim 'Include /x' }\n", "/x", "head + login", "", "error"),
        (slurm("PlugStackConfig = '/opt/x'"), "/opt/x", "n1", "", "warning"),
        (slurm("PlugStackConfig = '/opt/x'"), "/opt/x", "work + login", "", None),
        (slurm("Prolog = '/shared/x'"), "/shared/x", "head1", "", None),
        (slurm("Prolog = '/shared/x'"), "/shared/x", "head1", "0644", "error"),
        (slurm("Prolog = '/opt//x'"), "/opt/x", "head", "", "error"),
        (slurm("Prolog = '/opt/d/*'"), "/opt/d/x", "work", "", None),
        (slurm("Prolog = '/opt/d/*'"), "/opt/d/x", "work", "0644", "error"),
        (slurm("Prolog = '/opt/d/*'"), "/opt/d/x", "n1", "", "warning"),
        (slurm("Prolog = '/opt/d/*'"), "/opt/d/e/x", "work", "0644", None),
        (slurm(POWER % ("ResumeProgram", "SuspendProgram")), "/opt/x", "head", "0775", "error"),
        (
            pool(
                "STARTD_CRON_A_EXECUTABLE = '/opt/x'",
                "on n1 { STARTD_CRON_JOBLIST = [A], STARTD_CRON_A_PERIOD = 1m }",
            ),
            "/opt/x",
            "n1",
            "",
            None,
        ),
        (pool("K_HOOK_JOB_EXIT = '/opt/x'"), "/opt/x", "n1", "", "warning"),
        (pool("CERTIFICATE_MAPFILE = '/opt/x'"), "/opt/x", "head", "", None),
        (pool("AUTH_SSL_CLIENT_CAFILE = '/opt/x'"), "/opt/x", "head", "", "warning"),
        (pool("verbatim 'include : $(ETC)/x'"), "/etc/condor/x", "head", "", "error"),
        (pool("verbatim 'include : /opt/x'"), "/opt/x", "head + work", "0600", "error"),
        (pool("verbatim 'include command : /opt/x -a'"), "/opt/x", "head", "", "error"),
        (pool("verbatim 'include command : /opt/x -a'"), "/opt/x", "head + work", "", None),
        (pool("verbatim 'include ifexist : /opt/x'"), "/opt/x", "head", "", None),
        (pool("verbatim '''if false\ninclude : /opt/x\nendif'''"), "/opt/x", "head", "", None),
    ],
)
def test_a_named_file_must_reach_its_readers(shop, site, path, hosts, more, found):
    shop.write("#!/bin/sh\n", "source")
    findings = shop.findings(site + file(path, hosts, more and f"mode = {more}"))
    own = [each.severity for each in findings if each.rule.startswith("companion-")]
    assert own == ([found] if found else []), findings


@pytest.mark.usefixtures("script")
def test_a_file_that_comes_in_another_way_can_be_allowed(shop):
    allow = 'allow companion-missing { hosts = n4, reason = "it is in the image" }\n'
    built = shop.build(slurm("Prolog = '/opt/x'") + file("/opt/x", "n[1-3]") + allow)
    assert not installed(built, "n4", "/opt/x")


@pytest.mark.parametrize(
    ("site", "path", "body", "rule"),
    [
        (CONFIGLESS, "/etc/slurm/acct_gather.conf", "hosts = work", "companion-missing"),
        (CONFIGLESS, "/etc/slurm/acct_gather.conf", "hosts = head", "companion-mode"),
        (CONFIGLESS, "/etc/slurm/acct_gather.conf", "hosts = head, owner = slurm", None),
        (slurm("Epilog = '/opt/x'"), "/opt/x", "hosts = work", "companion-mode"),
        (slurm("Epilog = '/opt/x'"), "/opt/x", "hosts = n1, mode = 0700", "companion-missing"),
        (slurm("Epilog = '/opt/x'"), "/opt/x", "hosts = work, mode = 0700", None),
    ],
)
def test_a_secret_is_checked_too_but_never_sent_further(shop, site, path, body, rule):
    findings = shop.findings(site + f'secret "{path}" {{ {body} }}')
    assert kinds(findings) == ([(rule, "error")] if rule else [])


def test_a_windows_program_must_reach_its_hosts_and_needs_no_mode(shop):
    shop.write("@echo off\n", "source")
    site = WINDOWS + "htcondor { on work { USER_JOB_WRAPPER = 'c:\\Bin\\x.bat' } }\n"
    assert shop.findings(site + file("C:\\bin\\x.bat", "work")) == []
    assert shop.finding(site + file("C:\\bin\\x.bat", "n1")).rule == "companion-missing"


def test_the_tables_name_only_known_options():
    for name, options in _OPTIONS.items():
        table = CATALOG.table(name.removesuffix(".conf"))
        for option, _, flag in (key.partition(" ") for key in options):
            assert table[option].name == option
            assert not flag or flag in CATALOG.table(table[option].values)
    assert all(row.option in CATALOG.table("slurm") for row in PLUGINS)
    assert all(BUILT_IN.find(row.listed_in) for row in _ROWS if row.listed_in)


def test_every_slurm_option_that_sounds_like_a_program_is_in_the_table():
    endings = ("Prog", "Program", "Prolog", "Epilog", "Script", "logSlurmctld")
    for name, options in _OPTIONS.items():
        specs = CATALOG.table(name.removesuffix(".conf")).values()
        named = {it.name for it in specs if it.name.endswith(endings) and it.type != "bool"}
        assert named <= set(options)


# Line endings and encodings

CRLF = SCRIPT.replace("\n", "\r\n")


@pytest.mark.parametrize(
    "saved",
    [
        CRLF.encode(),
        CRLF.encode("utf-8-sig"),
        SCRIPT.encode("utf-8-sig"),
        CRLF.encode("utf-16"),
        SCRIPT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CRLF.encode("utf-16-be"),
        CRLF.encode("utf-32"),
        SCRIPT.replace("\n", "\r").encode(),
    ],
)
@pytest.mark.parametrize(
    ("path", "cut"), [("/opt/run", 0), ("/etc/slurm/site.conf", 1), ("/opt/lib.sh", 1)]
)
def test_text_comes_out_as_from_a_clean_checkout(shop, saved, path, cut):
    site = SLURM + file(path, "work")
    source = shop.write(SCRIPT.replace("!", " " if cut else "!"), "source")
    clean = shop.build(site).snapshot()
    source.write_bytes(saved.replace(b"!", b" ") if cut else saved)
    assert shop.build(site).snapshot() == clean


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("/opt/tool", b"\x7fELF\x02\x01\x01\0\0\0\r\n"),
        ("/etc/logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("/etc/blob", b"\xff\xfe" + bytes(range(256))),
        ("/etc/blob", b"\x30\x82\x01\r\n"),
        ("/etc/zeros", b"a\0b\0\0\0\r\0\n\0"),
        ("/opt/installer", b"#!/bin/sh\nexit\n\x1f\x8b\0\r\n"),
        ("/opt/progress", b"#!/bin/sh\nprintf 'a\rb'\n"),
        ("/opt/latin", b"#!/bin/sh\n# gr\xfc\xdf\n"),
        ("/srv/reply.http", b"HTTP/1.0 200 OK\r\n\r\n"),
        ("/etc/samba/logon.bat", b"@echo off\r\n"),
        ("C:\\bin\\x.ps1", "exit 0\r\n".encode("utf-16")),
        ("C:\\bin\\x.py", b"#!python\r\npass\r\n"),
    ],
)
def test_binary_and_windows_files_stay_byte_for_byte(shop, path, content):
    (shop.folder / "source").write_bytes(content)
    built = shop.build((HTCONDOR if path.startswith("/") else WINDOWS) + file(path, "work"))
    assert installed(built, "n1", path)["content"] == content


def test_a_script_keeps_its_narrow_encoding(shop):
    (shop.folder / "source").write_bytes(CRLF.encode("latin-1"))
    built = shop.build(SLURM + file("/opt/x", "work"))
    assert installed(built, "n1", "/opt/x")["content"] == SCRIPT.encode("latin-1")


@pytest.mark.parametrize(
    ("content", "line"), [(b"#!/bin/sh\ntrue\nexit 0\r\n", 3), (b"#!/bin/sh\r\nexit\r\n\0\x01", 1)]
)
def test_crlf_that_cannot_be_undone_is_an_error(shop, content, line):
    (shop.folder / "source").write_bytes(content)
    finding = shop.finding(SLURM + file("/opt/x", "work"))
    assert finding.severity == "error"
    assert finding.message == f"line {line} of the script source ends in CRLF"


def test_only_a_program_is_executable_and_a_given_mode_holds(shop):
    shop.write(SCRIPT, "source")
    shop.write("text\n", "text")
    blocks = file("/opt/a", "work", source="text") + file("/opt/b", "work", "mode = 0644")
    built = shop.build(SLURM + blocks)
    assert [installed(built, "n1", path)["mode"] for path in ("/opt/a", "/opt/b")] == ["0644"] * 2


# Companions that are native config

INCLUDING = slurm("verbatim 'Include more.conf'")


@pytest.mark.parametrize(
    ("site", "path", "text", "rule"),
    [
        (INCLUDING, "/etc/slurm/more.conf", "KilWait=5", "unknown-option"),
        (INCLUDING, "/etc/slurm/more.conf", "KillWait=soon", "invalid-value"),
        (INCLUDING, "/etc/slurm/more.conf", "KillWait 5", "syntax-error"),
        (HTCONDOR, "/etc/condor/config.d/x.conf", "MAX_JOBS_RUNING = 5", "unknown-option"),
        (HTCONDOR, "/etc/condor/config.d/x.conf", "MAX_JOBS_RUNNING = ten #", "invalid-value"),
        (HTCONDOR, "/etc/condor/config.d/x.conf", "use POLICY : Nonesuch", "unknown-option"),
        (HTCONDOR, "/etc/condor/config.d/x.conf", "START = true\nSTART = false", "assigned-twice"),
        (pool("verbatim 'include : /x'"), "/x", "MAX_JOBS_RUNING = 5", "unknown-option"),
    ],
)
def test_native_config_gets_the_findings_of_lint(shop, site, path, text, rule):
    site += file(path, "head + login + work")
    source = shop.write("\n", "source")
    built = shop.build(site)
    for name in set(built.folders.values()):
        (built.root / name / path[1:]).write_text(text + "\n")
    linted = hacfg.lint(built.root).diagnostics
    source.write_text(text + "\n")
    finding = shop.finding(site)
    assert (finding.rule, finding.file) == (rule, str(source))
    assert {(it.rule, it.severity, it.line) for it in linted} == {
        (rule, finding.severity, finding.line)
    }


def test_a_drop_in_for_windows_is_checked_too(shop):
    shop.write("MAX_JOBS_RUNING = 5\n", "source")
    finding = shop.finding(WINDOWS + file("C:\\condor\\config\\x.conf", "work"))
    assert finding.rule == "unknown-option"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("site", "path", "hosts", "text"),
    [
        (WINDOWS, "C:\\condor\\config\\x.conf", "work", "MAX_JOBS_RUNNING = 5\r\n"),
        (slurm("verbatim 'Include /opt/x'"), "/opt/x", "head + login + work", "KillWait=5\n"),
    ],
)
def test_config_that_is_not_converted_must_be_readable(shop, site, path, hosts, text, encoding):
    (shop.folder / "source").write_bytes(text.encode(encoding))
    assert "which the daemon cannot read" in shop.finding(site + file(path, hosts)).message


@pytest.mark.parametrize(
    ("line", "options", "found"),
    [
        ("ALLOW_WRITE = alice@t.test", "", "error"),
        ("ALLOW_WRITE = alice@t.test", "on work { ALLOW_WRITE = ['bob@t.test'] }", "error"),
        ("DAEMON_LIST = $(DAEMON_LIST), DEFRAG", "", "warning"),
        ("UID_DOMAIN = t.test", "", None),
        ("MAX_JOBS_RUNNING = 5", "", None),
        ("MAX_JOBS_RUNNING = 5", "on head { MAX_JOBS_RUNNING = 6 }", None),
        ("MAX_JOBS_RUNNING = 5", "verbatim 'max_jobs_running = 6'", None),
    ],
)
def test_a_drop_in_does_not_lose_to_a_default_in_silence(shop, line, options, found):
    shop.write(line + "\n", "source")
    findings = shop.findings(pool(options) + file("/etc/condor/config.d/99-x.conf", "head"))
    own = [each.severity for each in findings if each.rule == "companion-overridden"]
    assert own == ([found] if found else []), findings
