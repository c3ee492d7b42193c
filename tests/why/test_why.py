"""`hacfg why`: an option's value on a host, and the lines that it comes from."""

import json
import re
import tomllib
from functools import cache

import pytest

from hacfg.diagnostics import DiagnosticError
from hacfg.model.hostset import HostSet
from hacfg.native.configuration import NativeFile, Record, Setting
from hacfg.why import Inquiry, as_text
from hacfg.why.hosts import samples
from tests.support.command import run
from tests.support.sites import HTCONDOR, ROOT, SLURM, SPECS, compiled_of

# With the examples, these make hacfg write every option that it can.
RARE = {
    "ipv6": """
        site t { os = el7, network = lan, failover = 30s }
        network lan { subnet = fd00::/64 }
        user sched { uid = 400 }
        hardware std {
          cpus = 4, sockets = 2, memory = 8GiB
          gpu { count = 1 }
          gres scratch { count = 4 }
        }
        role head { hosts head[1-2] { address = [fd00::1, fd00::2] } }
        role work { hardware = std, features = [a], hosts n[1-2] {} }
        role htc { hardware = std, hosts h1 {} }
        storage shared { path = "/shared", mounted_on = head }
        munge { socket = "/run/my-munge/socket", key_file = "/etc/munge/other.key" }
        slurm {
          version = "24.11", controllers = head, state = "/shared/s", nodes = work
          configless = true, run_as = sched
          accounting { hosts = head, DbdPort = 7000 }
          partition all { nodes = work }
          on n1 { NodeHostname = other, BcastAddr = fast }
        }
        htcondor {
          version = "24.0", managers = head, execute = htc, port = 9700
          queue main { hosts = head, spool = "/shared/q" }
        }
    """,
    "guest": """
        site t { domain = "t.test", os = debian12 }
        role head { hosts head1 }
        role work { hosts n1 }
        role htc { domain = "other.test", hosts h1 {} }
        role sub { domain = "other.test", hosts s1 {} }
        slurm {
          version = "22.05", controllers = head, nodes = work, configless = true
          accounting { hosts = head }
          partition all { nodes = work }
          AccountingStoragePort = 7000
        }
        htcondor { version = "24.0", managers = ["cm.other.test"], execute = htc, submit = sub }
    """,
}


@pytest.fixture
def ask(shop):
    def inquire(text):
        site = shop.write(text)
        inquiry = Inquiry(compiled_of(site))
        return lambda host, option: inquiry.explain(host, option).answers

    return inquire


def kinds(origins):
    return [origin.kind for origin in origins]


def cited(origins):
    return "\n".join(line.text for origin in origins for line in origin.lines)


def settings_of(folder):
    """Each with its file, and the setting that begins its line."""
    for file in (each for each in folder.bundle.files if isinstance(each, NativeFile)):
        for entry in (entry for section in file.sections for entry in section.entries):
            if isinstance(entry, Record):
                yield from ((file, entry.settings[0], setting) for setting in entry.settings)
            elif isinstance(entry, Setting):
                yield file, None, entry


def check_origins(answer, setting):
    assert answer.origins, setting.name
    for origin in answer.origins:
        if origin.kind in ("derived", "default"):
            assert origin.reason, f"{setting.name} needs an entry in why/reasons.toml"
        if origin.kind in ("derived", "set", "added"):
            assert origin.lines or any(field.default for field in origin.fields), setting.name
    # The lowering knows one of the places. A block's head only stands in for a missing field.
    span, lines = setting.origin, [line for origin in answer.origins for line in origin.lines]
    if re.search(r"=\s*$", span.source.text[: span.start]):
        assert span.position[0] in [line.line for line in lines], setting.name


@pytest.mark.parametrize("site", [*SPECS, *RARE], ids=lambda site: getattr(site, "stem", site))
def test_every_setting_of_every_folder_has_an_origin(shop, site):
    site = shop.write(RARE[site]) if site in RARE else site
    compiled = compiled_of(site)
    inquiry = Inquiry(compiled)
    answers_of = cache(lambda host, name: list(inquiry.answers(host, name)))
    roles = {role.name: role for role in compiled.site.roles}
    hosts = samples(compiled.site, HostSet.union(role.hosts for role in roles.values()))
    for folder in compiled.folders:
        own = folder.hosts[0] if folder.hosts else roles[folder.role].unnamed
        for file, head, setting in settings_of(folder):
            text = compiled.tree.files[f"{folder.name}/{file.stored_as}"].decode().split("\n")
            begins = f"{head.name}={head.value or chr(34)}" if head else setting.name
            name = setting.value.partition("=")[0] if begins == "Environment" else setting.name
            # The line of a node or a partition concerns some other host.
            answers = (
                answer
                for host in ([own, *hosts] if head else [own])
                for answer in answers_of(host, name)
                if answer.path == file.path and text[answer.line - 1].startswith((begins, "use "))
                if not head or setting.value in text[answer.line - 1]  # lines may begin alike
            )
            answer = next(answers, None)
            assert answer, f"{setting.name} of {folder.name}/{file.stored_as}"
            check_origins(answer, setting)


def test_reasons_name_only_fields_that_the_language_has():
    tables = tomllib.loads((ROOT / "hacfg/why/reasons.toml").read_text(encoding="utf-8"))
    language = (ROOT / "docs/language.md").read_text(encoding="utf-8")
    entries = [entry for table in tables.values() for entry in table.values()]
    keys = {name.partition(".")[2] for entry in entries for name in entry.get("from", ())}
    assert [key for key in keys if key.islower() and f"`{key}" not in language] == []


def test_a_chain_of_assignments_and_its_macros(ask):
    why = ask(
        HTCONDOR
        + """htcondor {
          use "POLICY:Always_Run_Jobs"
          define Busy = 'LoadAvg > 1'
          START = '$(START) && !($(Busy))'
          on n1 { START = '$(START) && Idle' }
        }"""
    )
    (answer,) = why("N1.t.test", "start")
    assert answer.value == "True && !(LoadAvg > 1) && Idle"
    assert kinds(answer.origins) == ["metaknob", "added", "added"]
    assert answer.origins[-1].lines[0].block == "on n1"
    assert [(macro.option, macro.value) for macro in answer.macros] == [("Busy", "LoadAvg > 1")]
    assert kinds(why("n2", "START")[0].origins) == ["metaknob", "added"]


def test_like_on_blocks_are_told_apart(ask):
    why = ask(HTCONDOR + "htcondor {\non n1 { RANK = 1 }\non n2 { RANK = 1 }\n}")
    assert cited(why("n2", "RANK")[0].origins) == "on n2 { RANK = 1 }"


def test_what_a_setting_or_an_unset_replaced(ask):
    why = ask(
        HTCONDOR
        + """htcondor {
          MASTER_UPDATE_INTERVAL = 20s
          UPDATE_INTERVAL = 30s
          on n1 { UPDATE_INTERVAL = unset }
        }"""
    )
    (answer,) = why("n1", "MASTER_UPDATE_INTERVAL")
    assert [(each.kind, each.value) for each in answer.overrode][-1] == ("derived", "75")
    (answer,) = why("n1", "UPDATE_INTERVAL")
    assert (answer.value, answer.file) == ("300", None)
    assert (kinds(answer.origins), kinds(answer.overrode)) == (
        ["built-in", "unset"],
        ["derived", "set"],
    )


def test_a_daemons_prefix(ask):
    why = ask(HTCONDOR + "htcondor {\nMAX_DEFAULT_LOG = 100\nCOLLECTOR.MAX_DEFAULT_LOG = 200\n}")
    common, own = why("head1", "max_default_log")
    assert (common.value, own.value, own.scope) == ("100", "200", "daemon COLLECTOR")
    assert cited(own.overrode) == "MAX_DEFAULT_LOG = 100"
    assert why("head1", "collector.max_default_log") == (own,)
    assert why("head1", "NEGOTIATOR.MAX_DEFAULT_LOG")[0].value == "100"


def test_verbatim_text_and_a_drop_in(shop, ask):
    shop.write("RANK = 7\nNICE_USER_PRIO_FACTOR = 5\n", "x.conf")
    why = ask(
        HTCONDOR
        + """file "/etc/condor/config.d/x.conf" { source = "x.conf", hosts = work }
        htcondor {
          verbatim '''
            if version >= 25.0
              RANK = 2
            else
              RANK = 2
            endif
          '''
        }"""
    )
    (answer,) = why("n1", "RANK")
    (line,) = answer.origins[0].lines
    assert shop.site.read_text().split("\n")[line.line - 2].strip() == "else"
    assert "RANK = 7" in cited(answer.overrode)
    assert why("n1", "NICE_USER_PRIO_FACTOR")[0].file == "work/etc/condor/config.d/x.conf"


def test_what_nobody_sets(ask):
    why = ask(HTCONDOR + SLURM.rpartition("storage")[2].partition("\n")[2].replace("work", "login"))
    (answer,) = why("head1", "NEGOTIATOR_INTERVAL")
    assert (answer.value, kinds(answer.origins)) == ("60", ["built-in"])
    assert kinds(why("n1", "LOG")[0].origins) == ["package"]
    assert not why("n1", "DETECTED_MEMORY")[0].certain
    assert why("head1", "KillWait")[0].value == "30"
    assert why("head1", "Prolog")[0].value is None


def test_a_timer_names_failover_even_at_its_default(ask):
    (origin,) = ask(SLURM)("head1", "SlurmctldTimeout")[0].origins
    assert [(field.name, field.default) for field in origin.fields] == [("failover", "5m")]


def test_through_includes_and_constants(shop, ask):
    shop.write('let top = "/shared"\nlet place = "${top}/state"\n', "paths.hac")
    why = ask('include "paths.hac"\n' + SLURM.replace('"/shared/state"', "place"))
    lines = why("n1", "StateSaveLocation")[0].origins[0].lines
    assert [(line.file.rpartition("/")[2], line.line) for line in lines] == [
        ("site.hac", 10),
        ("paths.hac", 2),
        ("paths.hac", 1),
    ]


def test_a_nodes_line_leads_to_its_hardware(ask):
    blocks = "hardware big extends std { memory = 16GiB }\nhardware wide extends big { cpus = 8 }\n"
    why = ask(SLURM + blocks + "on n4 { hardware = wide }")
    (answer,) = why("n4", "RealMemory")
    assert answer.value == "16384"
    assert cited(answer.origins) == blocks + "on n4 { hardware = wide }"
    assert "memory = 8GiB" in cited(answer.overrode)
    assert why("n3", "NodeAddr")[0].value == "10.77.1.3"


def test_the_narrowest_on_block_wins(ask):
    (answer,) = ask(SLURM + "slurm {\non n4 { Weight = 9 }\non work { Weight = 5 }\n}")(
        "n4", "weight"
    )
    assert (answer.value, cited(answer.overrode)) == ("9", "on work { Weight = 5 }")


def test_each_partition_of_a_node(ask):
    why = ask(
        SLURM
        + """slurm {
          partition base { MaxTime = 1d }
          partition long extends base { nodes = n[1-2] }
          partition short extends base { nodes = n1, MaxTime = 1h }
        }"""
    )
    every, long, short = why("n1", "MaxTime")
    assert [each.value for each in (every, long, short)] == ["UNLIMITED", "1-00:00:00", "01:00:00"]
    assert "partition base" in cited(long.origins)
    assert "partition base" in cited(short.overrode)
    assert why("head1", "MaxTime") == ()


def test_a_name_in_several_places_shows_each(ask):
    why = ask(SLURM + "slurm { accounting { hosts = head1 } }")
    assert [each.scope for each in why("head1", "AuthType")] == ["slurm.conf", "slurmdbd.conf"]


def test_slurms_defaults_replaced_kept_and_dropped(ask):
    why = ask(
        SLURM
        + """slurm {
          configless = true, DefMemPerCPU = 1GiB, SlurmctldParameters = [idle_on_node_suspend]
          cgroup { ConstrainCores = unset }
        }"""
    )
    (answer,) = why("n1", "DefMemPerCPU")
    assert (answer.fetched, answer.file) == (True, "head/etc/slurm/slurm.conf")
    assert [(each.kind, each.value) for each in answer.overrode] == [("derived", "2048")]
    assert kinds(why("n1", "SlurmctldParameters")[0].origins) == ["derived", "set"]
    assert kinds(why("n1", "ConstrainCores")[0].origins) == ["built-in", "unset"]


def test_slurms_verbatim_text_and_includes(shop, ask):
    shop.write("KillWait=50\n", "more.conf")
    why = ask(
        SLURM
        + """file "/etc/slurm/more.conf" { source = "more.conf", hosts = head + login + work }
        slurm {
          verbatim '''
            MaxJobCount=20000
            PartitionName=extra Nodes=n1 MaxNodes=1
            Include /etc/slurm/more.conf
          '''
        }
        allow derived-option { reason = "x" }"""
    )
    assert cited(why("n1", "MaxJobCount")[0].origins) == "MaxJobCount=20000"
    assert cited(why("n1", "MaxNodes")[-1].origins).startswith("PartitionName=extra")
    assert cited(why("n1", "KillWait")[0].origins).startswith("KillWait=50")
    assert cited(why("n1", "include")[0].origins) == "Include /etc/slurm/more.conf"


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("more.conf", "more.conf", ("50", True, "head/etc/slurm/more.conf")),
        ("/etc/slurm/more.conf", "more.conf", ("50", False, "work/etc/slurm/more.conf")),
        ("/etc/slurm/more.conf", "own.conf", ("60", False, "work/etc/slurm/more.conf")),
    ],
)
def test_a_configless_node_fetches_only_a_relative_include(shop, ask, path, source, expected):
    shop.write("KillWait=50\n", "more.conf")
    shop.write("KillWait=60\n", "own.conf")
    why = ask(
        SLURM
        + f"""file "/etc/slurm/more.conf" {{ source = "more.conf", hosts = head + login }}
        file "/etc/slurm/more.conf" {{ source = "{source}", hosts = work }}
        slurm {{
          configless = true
          verbatim 'Include {path}'
        }}"""
    )
    (answer,) = why("n1", "KillWait")
    assert (answer.value, answer.fetched, answer.file) == expected
    assert why("n1", "ClusterName")[0].fetched


@pytest.mark.parametrize("primary", ["head1", "head2"])
def test_a_configless_node_fetches_from_the_primary(ask, primary):
    site = SLURM.replace("controllers = head,", f"controllers = {primary} + head,")
    why = ask(site + "slurm { configless = true, accounting { hosts = head1 } }")
    assert why("n1", "ClusterName")[0].file == why(primary, "ClusterName")[0].file


@pytest.mark.parametrize("name", ["--num-threads", "num-threads", "THREADS"])
def test_a_flag_of_munged(ask, name):
    (answer,) = ask(SLURM + "munge {\nthreads = 3\non head { threads = 8 }\n}")("head1", name)
    assert (answer.value, answer.file) == ("8", "head/etc/default/munge")
    assert [each.value for each in answer.overrode] == ["2", "2", "3"]


def test_a_role_stands_for_hosts_that_agree(ask):
    why = ask(SLURM + "slurm { on n2 { Weight = 2 } }")
    assert why("work", "RealMemory")[0].value == "8192"
    for option in ("Weight", "NodeAddr"):
        with pytest.raises(DiagnosticError) as raised:
            why("work", option)
        assert "differ" in raised.value.diagnostic.message


def test_a_dynamic_role():
    site = ROOT / "specs/pool.hac"
    explanation = Inquiry(compiled_of(site)).explain("worker", "CCB_ADDRESS")
    assert (explanation.host, explanation.answers[0].certain) == (None, False)
    assert "inbound = false" in as_text(explanation)


def test_a_short_name_that_fits_two_hosts(ask):
    why = ask(HTCONDOR + "role more { hosts [x.a.test, x.b.test, y.a.test] {} }")
    assert why("y", "START") == ()
    with pytest.raises(DiagnosticError) as raised:
        why("x", "START")
    assert "x.a.test and x.b.test" in raised.value.diagnostic.message


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (("site.hac", "hed1", "KillWait"), 2, "did you mean `head1`?"),
        (("site.hac", "n1", "RealMemmory"), 2, "did you mean `RealMemory`?"),
        (("site.hac", "n1", ""), 2, "is no option"),
        (("site.hac", "n1", "DbdPort"), 0, "an option of slurmdbd.conf"),
        (("missing.hac", "n1", "KillWait"), 2, "cannot use"),
        (("broken.hac", "n1", "KillWait"), 1, "error[unknown-option]"),
    ],
)
def test_mistakes(shop, arguments, status, said):
    shop.write(SLURM)
    shop.write(SLURM + "slurm { Nonsense = 1 }", "broken.hac")
    done = run(shop.folder, "why", *arguments)
    assert done.returncode == status
    assert said in done.stdout + done.stderr


def test_the_manual_shows_real_output_and_every_key():
    manual = (ROOT / "docs/why.md").read_text(encoding="utf-8")
    for arguments, output in re.findall(r"\$ hacfg (.*)\n((?:.+\n)+?)```", manual):
        shown = run(ROOT, *arguments.split()).stdout
        assert re.sub(r":[0-9]+", "", shown) == re.sub(r":[0-9]+", "", output)
    done = run(ROOT, "why", "specs/site.hac", "gpu01", "RealMemory", "--format", "json")
    assert json.loads(done.stdout)["answers"][0]["value"] == "512000"
    assert [key for key in re.findall(r'"(\w+)":', done.stdout) if f"`{key}`" not in manual] == []
