"""preflight.sh as a part of the tree, and those of its checks that need no host of their own."""

import hashlib
import re
import shlex
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hacfg
from hacfg.model import hostlist
from hacfg.model.hostset import HostSet
from hacfg.output.preflight.check import GROUPS
from hacfg.output.preflight.kinds import HostKind
from hacfg.output.preflight.script import write_script
from tests.support.preflight import SHELLS, Outcome, checks_of, only, ports_checked
from tests.support.programs import require
from tests.support.sites import HTCONDOR, ROOT, SLURM, TOPOLOGY, Built

SCRIPTS = sorted(ROOT.glob("generated/*/preflight.sh"))


@pytest.fixture(params=SHELLS, scope="module")
def shell(request):
    require(shutil.which(request.param), request.param)
    return SHELLS[request.param]


def run(shell, script, *arguments, **options):
    command = [*shell, "-s", "--", *arguments]
    return subprocess.run(command, input=script, capture_output=True, text=True, **options)


def outcome(shell, script, *arguments, **options):
    done = run(shell, script, *arguments, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def call(shell, script, commands):
    """Runs commands with the script's functions, in place of its `main`."""
    functions, _, _ = script.rpartition('main "$@" <')
    done = run(shell, f"{functions}set -u\n{commands}\n")
    assert done.stderr == ""
    return done.stdout.splitlines()


def shellcheck(*paths):
    require(shutil.which("shellcheck"), "shellcheck")
    done = subprocess.run(["shellcheck", *paths], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_the_manifest_lists_it_but_not_for_installing(shop):
    built = shop.build(SLURM)
    (script,) = built.root.rglob("preflight.sh")
    assert (
        built.manifest["files"]["preflight.sh"] == hashlib.sha256(script.read_bytes()).hexdigest()
    )
    assert "/preflight.sh -text" in built.text(".gitattributes")
    assert "/preflight.sh linguist-generated" in built.text(".gitattributes")
    assert built.manifest["format"] == 1


def test_a_plain_build_replaces_the_scripts_in_the_folders_of_an_older_tree(tmp_path):
    tree = shutil.copytree(ROOT / "tests/upgrade/hpc", tmp_path / "hpc")
    old = {str(path.relative_to(tree)) for path in tree.glob("*/preflight.sh")}
    result = hacfg.build(ROOT / "tests/upgrade/sites/site.hac", tree)
    assert (len(old), old <= set(result.deleted)) == (5, True)
    assert list(tree.rglob("preflight.sh")) == [tree / "preflight.sh"]


@pytest.mark.parametrize("force", [False, True])
def test_a_script_of_the_users_own_is_never_replaced(shop, force):
    built = Built(shutil.copytree(ROOT / "tests/upgrade/hpc", shop.output))
    (built.root / "preflight.sh").write_text("echo mine\n")
    before = built.snapshot()
    result = hacfg.build(ROOT / "tests/upgrade/sites/site.hac", shop.output, force=force)
    assert [f.rule for f in result.diagnostics if "preflight.sh" in f.message] == ["foreign-file"]
    assert built.snapshot() == before


def test_a_companion_file_may_have_its_name(shop):
    shop.write("echo mine\n", "mine")
    built = shop.build(SLURM + 'file "/preflight.sh" { source = "mine", hosts = head }')
    assert built.text("head/preflight.sh") == "echo mine\n"
    assert "installed /preflight.sh" in "\n".join(checks_of(built.root, "head1"))


def test_a_companion_file_brings_no_checks_of_a_scheduler(shop):
    shop.write("A = 1\n", "mine")
    site = HTCONDOR + 'file "/etc/condor/config.d/mine" { source = "mine", hosts = login }'
    lines = checks_of(shop.build(site).root, "login1")
    assert [line.split()[0] for line in lines if "condor/" in line or "condor_" in line] == [
        "installed"
    ]


def test_a_site_with_only_windows_hosts_has_none_and_says_so():
    built = Built(ROOT / "generated/lab")
    assert not list(built.root.rglob("preflight.sh"))
    assert "Windows hosts cannot run `preflight.sh`" in built.text("README.md")


def test_the_example_tree_is_small_enough_to_review():
    files = Built(ROOT / "generated/hpc").snapshot()
    assert sum(content.count(b"\n") for content in files.values()) < 3000


def test_a_role_adds_few_lines_and_repeats_no_checksum(shop):
    def script(count):
        roles = [f"rack{at}" for at in range(count)]
        site = SLURM.replace(
            "nodes = work, clients", f"nodes = {' + '.join(['work', *roles])}, clients"
        )
        site = site.replace("{ nodes = work,", f"{{ nodes = {' + '.join(['work', *roles])},")
        for at, role in enumerate(roles):
            site += f"hardware h{at} {{ cpus = {at + 5}, memory = {at + 9}GiB }}\n"
            site += f"role {role} {{ hosts r{at}n[1-9] {{ hardware = h{at} }} }}\n"
        return shop.build(site).text("preflight.sh")

    few, many = script(2), script(22)
    assert many.count("\n") - few.count("\n") == 20 * 3  # its hosts, memory and CPUs
    checksums = re.findall(r"\b[0-9a-f]{64}\b", many)
    assert len(checksums) == len(set(checksums))


def test_it_has_only_the_functions_that_the_site_uses(shop):
    def functions(site):
        return set(re.findall(r"(?m)^(\w+)\(\) ", shop.build(site).text("preflight.sh")))

    of_slurm, of_htcondor = {"munge_folder", "cgroups"}, {"condor_files", "with_claim"}
    assert functions(SLURM) & (of_slurm | of_htcondor) == of_slurm
    assert functions(HTCONDOR) & (of_slurm | of_htcondor) == of_htcondor


def test_the_order_of_the_hosts_plays_no_part(shop):
    lines = ["hosts a[1-2] { os = debian12 }", "hosts b1 { address = 10.77.2.1 }", "hosts a3"]

    def script(lines):
        site = HTCONDOR.replace("hardware = std,", "hardware = std\n" + "\n".join(lines) + "\n")
        return shop.build(site).text("preflight.sh")

    assert script(lines) == script(lines[::-1])


def test_the_committed_scripts_are_clean_under_shellcheck():
    assert (
        shellcheck(*(ROOT / f"generated/{name}/preflight.sh" for name in ("campus", "pool"))) == ""
    )


def test_every_function_that_a_script_mentions_is_in_it():
    library = "".join(path.read_text() for path in ROOT.glob("hacfg/output/preflight/sh/*.sh"))
    functions = set(re.findall(r"(?m)^(\w+)\(\) ", library))
    assert functions >= {name for names in GROUPS.values() for name in names}
    for script in SCRIPTS:
        text = script.read_text()
        called = set(re.findall(r"(?m)(?:^ +|(?:if|then|!|&&|\|\||;) |\$\()(\w+)(?![\w=])", text))
        assert called & functions <= set(re.findall(r"(?m)^(\w+)\(\) ", text)), script


def test_the_manual_lists_the_groups():
    text = (ROOT / "docs/preflight.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^\| `([a-z]+)` \|", text.partition("## Groups")[2]) == list(GROUPS)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--skip", "clocks"],
        ["--skip"],
        ["--skip="],
        ["--fix"],
        ["n1", "n2"],
        ["--folder"],
        ["--folder=nowhere"],
    ],
)
def test_a_wrong_command_line_exits_with_2(shell, arguments):
    done = run(shell, SCRIPTS[0].read_text(), *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert "usage:" in done.stderr


@pytest.mark.parametrize(
    "argument",
    ["--removed=", "--removed=etc/x", "--removed=/a/../../x", "--staged=", "--staged=/no"],
)
def test_a_wrong_path_is_a_usage_error(argument):
    done = run(["sh"], SCRIPTS[0].read_text(), argument, *only())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"preflight.sh: {argument.partition('=')[0]} needs")


def test_help_names_the_groups(shell):
    done = run(shell, SCRIPTS[0].read_text(), "--help")
    assert (done.returncode, "hardware clock" in done.stdout) == (0, True)


def remarks(shell, built, *arguments, called="elsewhere"):
    """What the script says of which host it is on, where `uname -n` gives `called`."""
    script = f"uname() {{ echo {called}; }}\n{built.text('preflight.sh')}"
    return outcome(shell, script, *only(), *arguments).remarks


def test_skipping_cannot_hide_that_the_site_lacks_the_host(shell, shop):
    built = shop.build(SLURM)
    assert remarks(shell, built, "n4") == remarks(shell, built, "N4.t.test") == []
    assert remarks(shell, built, called="head2.t.test") == []
    assert remarks(shell, built, "n5") == [
        "FAIL this host is n5; wanted one of the hosts of the site"
    ]


def test_a_named_folder_must_be_the_hosts_own(shell, shop):
    built = shop.build(SLURM)
    assert remarks(shell, built, "--folder", "work", "n4") == []
    assert remarks(shell, built, "--folder=work", "head1") == [
        "FAIL head1 is a host of head; wanted one of work"
    ]
    assert remarks(shell, built, "--folder=work", "n5") == [
        "FAIL this host is n5; wanted one of the hosts of work"
    ]


def test_any_host_that_the_site_does_not_name_may_be_one_of_a_dynamic_folder(shell):
    built = Built(ROOT / "generated/pool")
    assert remarks(shell, built, "--folder=worker", "ip-10-77-8-1") == []
    assert remarks(shell, built, "--folder=worker", "cm1") == [
        "FAIL cm1 is a host of manager; wanted one of worker"
    ]
    assert "subnet warn 10.77.8.0/22" in checks_of(built.root, "ip-10-77-8-1", folder="worker")


NO_SUBNETS = """
site t { domain = "t.test", os = debian13 }
role head { hosts head1 }
role cloud { dynamic = true }
htcondor { version = "24.0", managers = head, submit = head, execute = cloud }
"""


def test_a_dynamic_role_with_no_subnet_is_never_assumed_silently(shell, shop):
    assert remarks(shell, shop.build(NO_SUBNETS), called="ip-7") == [
        "warning the site does not name ip-7, so it is checked as one of cloud; "
        "wanted its folder named"
    ]
    site = NO_SUBNETS.replace("= cloud", "= cloud + spot") + "role spot { dynamic = true }"
    built = shop.build(site)
    assert remarks(shell, built, called="ip-7") == [
        "FAIL ip-7 may be a host of cloud or spot; wanted one dynamic role"
    ]
    assert remarks(shell, built, "--folder=spot", called="ip-7") == []


def test_a_windows_host_is_not_taken_for_one_of_a_dynamic_role(shell, shop):
    site = (
        NO_SUBNETS.replace("= cloud", "= cloud + pc") + "role pc { hosts pc[1-2] { os = windows } }"
    )
    built = shop.build(site)
    assert remarks(shell, built, "pc2") == [
        "FAIL the site says that pc2 runs Windows; wanted a host that this script can check"
    ]
    assert run(shell, built.text("preflight.sh"), "--folder=pc").returncode == 2


def test_hosts_with_one_short_name_are_told_apart(shell, shop):
    site = HTCONDOR.replace("execute = work", "execute = work + far")
    built = shop.build(site + "role far { hosts n[1-2].dc[1-2].test }")
    assert remarks(shell, built, called="n1") == [
        "FAIL this host may be n1.dc1.test or n1.dc2.test or n1; wanted one host"
    ]
    assert remarks(shell, built, "--folder=work", called="n1") == []
    for name, own in {"n1": "work", "n1.t.test": "work", "n1.dc2.test": "far"}.items():
        assert remarks(shell, built, name) == remarks(shell, built, f"--folder={own}", name) == []
        assert ("mounted /shared" in checks_of(built.root, name)) == (own == "work")
    assert remarks(shell, built, called="n1.dc2.test") == []


@pytest.mark.parametrize(
    "name",
    ["a b", "it's", 'say "x"', "$(touch ran)", "`touch ran`", "*", "a\\nb\\", "-rf", "%s", "é’"],
)
def test_the_sites_text_stays_text(shell, shop, name):
    path = str(shop.folder / name)
    literal = path.replace("\\", "\\\\").replace('"', '\\"')
    built = shop.build(
        HTCONDOR + f'storage odd {{ path = "{literal}", served_by = n1, mounted_on = work }}'
    )
    script = built.text("preflight.sh")

    def lines(status, host):
        return outcome(shell, script, *only("storage"), host, cwd=shop.folder).lines(status)

    assert f"{path} is missing; wanted a directory" in lines("FAIL", "n2")
    (shop.folder / name).mkdir()
    assert f"{path} is here, to be served" in lines("ok", "n1")
    assert [line for line in lines("FAIL", "n2") if line.startswith(f"{path} is a plain folder")]
    assert not (shop.folder / "ran").exists()
    (word,) = call(shell, script, f"quoted {shlex.quote(path)}")
    assert shlex.split(word) == [path]


def test_odd_text_is_clean_under_shellcheck(shop):
    storage = r'storage odd { path = "/$(a) `b` ’ it' + "'" + r's * $c \\", mounted_on = work }'
    assert shellcheck(shop.build(HTCONDOR + storage).root / "preflight.sh") == ""


def found_addresses(shell, addresses, names):
    """What a script for these hosts finds for each name: nothing, if it is not among them."""
    kind = HostKind("f", "f", HostSet.of(addresses), frozenset({("clock", "warn")}))
    site = SimpleNamespace(
        addresses=addresses, interfaces={}, irregular_names="." in "".join(addresses)
    )
    script = "argument='' wanted_folder=''\n" + write_script(site, [kind])
    lookup = 'do best=0 candidates= address=; host_table; echo "$address"; done'
    return script, call(shell, script, f"for host in {' '.join(names)}; {lookup}")


NUMBERS = st.builds(str.zfill, st.integers(0, 12).map(str), st.integers(1, 3))
NAMES = st.builds("r{}{}{}".format, NUMBERS, st.sampled_from(["n", "-"]), NUMBERS)


@settings(max_examples=15)
@given(st.lists(NAMES, min_size=1, max_size=60, unique=True), st.lists(NAMES, max_size=5))
def test_each_host_finds_its_own_address(shell, hosts, others):
    ordered = enumerate(hostlist.natural_order(hosts))
    addresses = {host: f"10.0.{at // 8}.{at % 8}" for at, host in ordered}
    _, found = found_addresses(shell, addresses, hosts + others)
    assert found == [addresses.get(name, "") for name in hosts + others]


def test_either_name_may_lack_the_domain(shell):
    addresses = {"a1.x.test": "fd00::09", "a2.x.test": "fd00::10", "b1": "b1-ib.x.test"}
    names = ["a2", "a1.x.test", "a1.y.test", "b1.x.test", "b11", "a" + "9" * 30]
    _, found = found_addresses(shell, addresses, names)
    assert found == ["fd00::10", "fd00::09", "", "b1-ib.x.test", "", ""]


@pytest.mark.parametrize(("step", "most_bytes"), [(1, 200), (7, 60_000)], ids=["dense", "gaps"])
def test_100000_hosts_fold(step, most_bytes):
    hosts = hostlist.expand("r[0000-0999]n[001-100]" if step == 1 else "n[000001-100000]")
    addresses = dict(zip(hosts, hostlist.expand("10.[1-4].[0-249].[1-100]"), strict=True))
    names = [hosts[0], hosts[step * 7_777], hosts[step * (99_999 // step)]]
    if step > 1:
        addresses = {host: addresses[host] for at, host in enumerate(hosts) if at % 70 != 69}
    script, found = found_addresses(["sh"], addresses, names)
    assert found == [addresses[name] for name in names]
    assert sum(map(len, re.findall(r"(?m)^ +hosts .*", script))) < most_bytes


def test_addresses_compare_however_they_are_spelt(shell):
    pairs = {
        "fd00::11 FD00:0:0:0:0:0:0:0011": "same",
        "::ffff:10.0.0.1 ::ffff:a00:1": "same",
        "fd00:: fd00::0": "same",
        "fd00::1:1 fd00:1::1": "other",
        "10.0.1.11 10.0.11.1": "other",
    }
    commands = "\n".join(f"overlap {pair} && echo same || echo other" for pair in pairs)
    assert call(shell, SCRIPTS[0].read_text(), commands) == list(pairs.values())


def test_a_subnet_ends_where_its_prefix_does(shell):
    cases = {
        "10.77.11.255 10.77.8.0 22": "in",
        "10.77.12.0 10.77.8.0 22": "out",
        "10.77.7.255 10.77.8.0 22": "out",
        "fd00:0:0:1::5 fd00:: 63": "in",
        "fd00:0:0:2::5 fd00:: 63": "out",
        "253.0.0.1 fd00:: 8": "out",
    }
    test = 'base=$(hex "$2") bits=$3; in_subnet "$(hex "$1")" && echo in || echo out'
    commands = "\n".join(f"set -- {case}; {test}" for case in cases)
    assert call(shell, SCRIPTS[0].read_text(), commands) == list(cases.values())


def test_hosts_of_one_folder_get_the_checks_of_their_own_facts(shop):
    site = SLURM.replace("head + login + work", "head + login + n[1-3]")
    site += 'on n1 { os = debian12 }\non n2 { slurm_version = "24.05" }'
    built = shop.build(site)
    wanted = {
        "system debian debian12": ["n1"],
        "version fail slurmd 24.05": ["n2"],
        "mounted /shared": ["n1", "n2", "n3"],
        "memory fail 8192": ["n1", "n2", "n3", "n4"],
    }
    checks = {host: checks_of(built.root, host) for host in ("n1", "n2", "n3", "n4")}
    assert {check: [h for h in checks if check in checks[h]] for check in wanted} == wanted


@pytest.mark.parametrize(
    ("setting", "wanted"),
    [
        ("SlurmdParameters = [config_overrides]", "memory warn 8192"),
        ('SlurmctldParameters = ["node_reg_mem_percent=50"]', "memory fail 4096"),
        ("SlurmdPort = 7000", "port 7000 slurmd"),
        ('Prolog = "/opt/prolog"', "named_file fail Prolog root run /opt/prolog"),
        ('on n[1-4] { NodeHostname = "box[1-4]" }', "host_name warn t.test"),
    ],
)
def test_the_sites_own_options_count(shop, setting, wanted):
    built = shop.build(SLURM.replace("  partition all", f"  {setting}\n  partition all"))
    assert wanted in checks_of(built.root, "n1")


@pytest.mark.parametrize(
    ("setting", "wanted"),
    [
        ("on work { Port = 7001 }", {"n1": {7001}, "n4": {7001}, "head1": {6817}, "login1": set()}),
        ("on n2 { Port = 7001 }", {"n1": {6818}, "n2": {7001}, "n3": {6818}}),
        ('on n[1-2] { Port = "[7001-7002]" }', {"n1": {7001}, "n2": {7002}, "n3": {6818}}),
        ('SlurmctldPort = "6820-6822"', {"head2": {6820, 6821, 6822}, "n1": {6818}}),
    ],
)
def test_slurms_ports_are_those_that_the_host_binds(shop, setting, wanted):
    built = shop.build(SLURM.replace("  partition all", f"  {setting}\n  partition all"))
    assert {host: ports_checked(built.root, host) for host in wanted} == wanted


@pytest.mark.parametrize(
    ("setting", "wanted"),
    [
        (
            'on login { SCHEDD_ARGS = "-port 9700", SCHEDD_USE_SHARED_PORT = false }',
            {"login1": {9618, 9700}, "head1": {9618}, "n1": {9618}},
        ),
        (
            "on head1 { COLLECTOR_USES_SHARED_PORT = false, SHARED_PORT_PORT = 9620 }",
            {"login1": {9618}, "head1": {9618, 9620}},
        ),
    ],
)
def test_htcondors_ports_are_those_that_the_host_binds(shop, setting, wanted):
    pool = f'version = "24.0", managers = head1, submit = login, execute = work, {setting}'
    site = f'{TOPOLOGY}htcondor {{ {pool} }}\nallow derived-option {{ reason = "a test" }}'
    result = hacfg.build(shop.write(site), shop.output)
    assert result.ok, result.diagnostics
    assert {host: ports_checked(shop.output, host) for host in wanted} == wanted


@pytest.mark.parametrize(
    ("setting", "host", "wanted"),
    [
        ('MailProg = "/opt/mail"', "head1", ["warn MailProg slurm run /opt/mail"]),
        ('MailProg = "/opt/mail"', "n1", []),
        ('RebootProgram = "/opt/reboot now"', "n1", ["warn RebootProgram root run /opt/reboot"]),
        (
            "JobSubmitPlugins = [lua]",
            "head1",
            ["fail JobSubmitPlugins slurm read /etc/slurm/job_submit.lua"],
        ),
        (
            "JobContainerType = tmpfs, PrologFlags = [Contain]",
            "n1",
            ["warn JobContainerType root read /etc/slurm/job_container.conf"],
        ),
        ("JobContainerType = tmpfs, PrologFlags = [Contain], configless = true", "n1", []),
        ('AuthAltParameters = ["jwt_key=/opt/unused.key"]', "head1", []),
    ],
)
def test_the_files_that_slurms_options_name_are_checked_where_they_are_used(
    shop, setting, host, wanted
):
    site = SLURM.replace("  partition all", f"  {setting}\n  partition all")
    assert named_files(shop, site, host) == wanted


@pytest.mark.parametrize(
    ("setting", "host", "wanted"),
    [
        ('USER_JOB_WRAPPER = "/opt/wrap"', "n1", ["fail USER_JOB_WRAPPER root run /opt/wrap"]),
        ('USER_JOB_WRAPPER = "/opt/wrap"', "head1", []),
        ('DOCKER = "/opt/docker"', "n1", ["warn DOCKER root run /opt/docker"]),
        (
            "verbatim '''include : /opt/site.conf'''",
            "n1",
            ["fail include root read /opt/site.conf"],
        ),
        ("verbatim '''include ifexist : /opt/site.conf'''", "n1", []),
    ],
)
def test_the_files_that_htcondors_options_name_are_checked_where_they_are_used(
    shop, setting, host, wanted
):
    site = HTCONDOR.replace("execute = work", f"execute = work\n{setting}\n")
    assert named_files(shop, site, host) == wanted


def named_files(shop, site, host):
    result = hacfg.build(shop.write(site), shop.output)
    assert result.ok, result.diagnostics
    checks = (check.partition(" ") for check in checks_of(shop.output, host))
    return [arguments for function, _, arguments in checks if function == "named_file"]
