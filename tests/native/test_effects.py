"""What a change takes, by option, release and value."""

import re

import pytest

from hacfg.htcondor import effects as htcondor
from hacfg.htcondor.names import Names
from hacfg.model.version import Version
from hacfg.native.effect import Action, Effect, clauses, combined, effect_in
from hacfg.slurm import effects as slurm
from tests.support.sites import ROOT


def said(effect):
    doubt = "" if effect.is_known else "?"
    return " ".join([effect.action.name.lower() + doubt, *effect.daemons])


def test_the_last_clause_that_has_begun_counts():
    takes = "drain a b (why, and how); 23.11: restart? a; 24.11: reconfigure"
    assert [effect_in(takes, Version(v)) for v in ("23.02.8", "23.11.0", "26.05")] == [
        Effect(Action.DRAIN, ("a", "b"), reason="why, and how"),
        Effect(Action.RESTART, ("a",), is_known=False),
        Effect(Action.RECONFIGURE),
    ]


def test_a_malformed_clause_is_refused():
    with pytest.raises(ValueError, match="reboot"):
        clauses("reboot")


def test_effects_combine_to_the_strongest_with_every_daemon():
    effects = [Effect(Action.RESTART, ("a",)), Effect(Action.DRAIN, ("b",), reason="why")]
    assert combined(effects) == Effect(Action.DRAIN, ("b", "a"), reason="why")


@pytest.mark.parametrize(
    ("table", "name", "old", "new", "before_23_11", "in_24_11"),
    [
        ("slurm", "killwait", "30", "60", "reconfigure", "reconfigure"),
        ("slurm", "SrunProlog", None, "/x", "nothing", "nothing"),
        ("slurm", "SelectType", "a", "a", "nothing", "nothing"),
        ("slurm", "SchedulerType", None, "sched/builtin", "restart slurmctld", "reconfigure"),
        ("slurm", "JobCompHost", "a", "b", "restart? slurmctld slurmd", "reconfigure"),
        ("slurm", "NoSuch", "a", "b", "restart? slurmctld slurmd", "restart? slurmctld slurmd"),
        ("slurm", "SlurmdSpoolDir", "/a", "/b", "drain slurmd", "drain slurmd"),
        ("slurm", "SlurmctldHost", "a,b", "b,c", "restart slurmctld slurmd", "restart slurmctld"),
        ("slurm", "SlurmctldHost", "a,b", "c,b", "drain slurmctld slurmd", "restart slurmctld"),
        ("slurm", "SlurmctldHost", "a(1)", "a(2)", "drain slurmctld slurmd", "restart slurmctld"),
        ("node", "NodeName", None, "n5", "restart slurmctld slurmd", "reconfigure"),
        ("node", "Gres", "gpu:2", "gpu:2,bw:1", "restart slurmctld slurmd", "reconfigure"),
        ("node", "Gres", "gpu:2", "gpu:1", "drain slurmctld slurmd", "drain slurmctld slurmd"),
        ("partition", "PartitionName", None, "p", "reconfigure", "reconfigure"),
        ("partition", "MaxTime", "1", "2", "reconfigure", "reconfigure"),
        ("switch", "SwitchName", "s", None, "reconfigure", "reconfigure"),
        ("gres", "Name", None, "gpu", "restart slurmctld slurmd", "reconfigure"),
        ("slurmdbd", "PurgeJobAfter", None, "1", "reconfigure", "reconfigure"),
        ("slurmdbd", "StorageHost", "a", "b", "restart slurmdbd", "restart slurmdbd"),
        ("slurmdbd", "CommunicationParameters", None, "EnableIPv6", *["restart slurmdbd"] * 2),
    ],
)
def test_slurm(table, name, old, new, before_23_11, in_24_11):
    effects = [slurm.effect_of(table, name, Version(v), old, new) for v in ("23.02", "24.11")]
    assert list(map(said, effects)) == [before_23_11, in_24_11]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("enable_configless", "Enable_Configless,cloud_dns", "reconfigure"),
        ("cloud_dns", "cloud_dns,enable_configless", "restart slurmctld"),
        ("enable_configless", None, "restart slurmctld"),
        ("rl_bucket_size=1", "rl_bucket_size=2", "restart slurmctld"),
    ],
)
def test_flags_are_judged_by_those_that_changed(old, new, expected):
    effect = slurm.effect_of("slurm", "SlurmctldParameters", Version("23.02"), old, new)
    assert said(effect) == expected


def test_the_one_change_of_select_plugin_that_keeps_jobs():
    def action(old):
        return slurm.effect_of("slurm", "SelectType", Version("23.02"), old, "select/cons_tres")

    assert action("select/cons_res").action is Action.RESTART
    assert action("select/linear").action is Action.DRAIN


def test_a_record_that_goes_tells_what_becomes_of_its_jobs():
    assert "killed" in slurm.effect_of("node", "NodeName", Version("24.11"), "n5", None).reason


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("start", "reconfigure"),
        ("SLOT_TYPE_1_START", "reconfigure"),
        ("ALLOW_WRITE", "reconfigure"),
        ("GROUP_QUOTA_group_a.b", "reconfigure"),
        ("SUBMIT_ATTRS", "nothing"),
        ("NUM_CPUS", "drain STARTD"),
        ("SLOT_TYPE_2", "drain STARTD"),
        ("NETWORK_INTERFACE", "restart MASTER"),
        ("STARTD.NETWORK_INTERFACE", "drain STARTD"),
        ("SCHEDD.USE_SHARED_PORT", "restart SCHEDD"),
        ("SCHEDD.NUM_CPUS", "reconfigure"),
        ("REPLICATION.SPOOL", "restart REPLICATION"),
        ("TOOL.NETWORK_INTERFACE", "nothing"),
        ("STARTER.LOG", "reconfigure"),
        ("JOB_ROUTER_ENVIRONMENT", "restart JOB_ROUTER"),
        ("STARTD_ENVIRONMENT", "drain STARTD"),
        ("SHARED_PORT_ENVIRONMENT", "restart MASTER"),
        ("COLLECTOR2_ARGS", "restart COLLECTOR2"),
        ("COLLECTOR2.CONDOR_VIEW_HOST", "reconfigure"),
        ("COLLECTOR2.COLLECTOR_SOCKET_BUFSIZE", "restart COLLECTOR2"),
        ("POOL_HISTORY_DIR", "restart? COLLECTOR"),
        ("NO_SUCH_THING", "restart? MASTER"),
    ],
)
def test_htcondor(name, expected):
    assert said(htcondor.effect_of(name, Version("24.0"), "1", "2")) == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [("b:9618?sock=c1, c", "reconfigure"), ("a:9700", "restart MASTER"), ("a", "nothing")],
)
def test_a_collector_moves_with_the_port_in_its_address(new, expected):
    assert said(htcondor.effect_of("COLLECTOR_HOST", Version("24.0"), "a", new)) == expected


def written(pattern, *globs):
    files = (path for glob in globs for path in (ROOT / "generated").rglob(glob))
    return {name for path in files for name in re.findall(pattern, path.read_text(), re.MULTILINE)}


def test_all_that_the_example_sites_write_for_htcondor_is_known():
    names = written(r"^([\w.]+) @?=", "condor_config.local", "ha.conf")
    names = set(filter(Names((), ("COLLECTOR2", "COLLECTOR3")).find, names))  # not its own macros
    effects = {name: htcondor.effect_of(name, Version("24.0"), None, "1") for name in names}
    assert len(names) > 50
    assert {name for name, effect in effects.items() if not effect.is_known} == set()


@pytest.mark.parametrize(
    ("table", "file"), [("slurm", "slurm"), ("slurmdbd", "slurmdbd"), ("cgroup", "cgroup")]
)
def test_all_that_the_example_sites_write_for_slurm_is_known(table, file):
    names = written(r"^(\w+)=", f"{file}.conf")
    effects = {name: slurm.effect_of(table, name, Version("22.05"), None, "1") for name in names}
    assert names
    assert {name for name, effect in effects.items() if not effect.is_known} == set()
