"""The edges of the rules about Slurm's controllers, accounting, cgroups, releases and munge."""

import os

import pytest

import hacfg
from hacfg.diagnostics.render import as_text
from tests.support.sites import SLURM

ONE = "ClusterName=c\nSlurmctldHost=ctl1(10.0.0.1)\nStateSaveLocation=/shared/state\n"
TWO = ONE + "SlurmctldHost=ctl2(10.0.0.2)\n"
DBD = ONE + "AccountingStorageType=accounting_storage/slurmdbd\n"
BUILTIN = TWO + "SchedulerType=sched/builtin\n"
DAEMON = "DbdHost=db1\nStorageType=accounting_storage/mysql\n"
CONF, DBD_CONF = "etc/slurm/slurm.conf", "etc/slurm/slurmdbd.conf"
MUNGE = "etc/default/munge"


def severities(findings, rule):
    return "".join(each.severity[0] for each in findings if each.rule == rule)


def lint(shop, files, version="24.11", path="hosts", **more):
    for name, text in files.items():
        shop.write(text, f"hosts/{name}")
    return hacfg.lint(shop.folder / path, slurm_version=version, **more).diagnostics


# A rule, a release, a slurm.conf, and the initial of each finding's severity.
ONE_FILE = [
    ("slurm-takeover-stalls", "20.11", BUILTIN, ""),
    ("slurm-takeover-stalls", "21.08.0", BUILTIN, "e"),
    ("slurm-takeover-stalls", "23.02.3", BUILTIN, "e"),
    ("slurm-takeover-stalls", "23.02", BUILTIN, ""),
    ("slurm-takeover-stalls", None, BUILTIN, "w"),
    ("slurm-takeover-stalls", None, TWO, ""),
    ("slurm-takeover-stalls", "22.05", TWO, "w"),
    ("slurm-takeover-stalls", "22.05", ONE + "SchedulerType=sched/builtin", ""),
    ("slurm-takeover-bug", "23.11.8", TWO, "w"),
    ("slurm-takeover-bug", "23.11", TWO, ""),
    ("slurm-backup-never-schedules", "24.11", ONE + "SchedulerParameters=no_backup_scheduling", ""),
    ("slurmctld-timeout-too-short", "24.11", TWO + "SlurmctldTimeout=0", "e"),
    ("slurmctld-timeout-too-short", "24.11", TWO + "MessageTimeout=200", "w"),
    ("slurmctld-timeout-too-short", "24.11", TWO + "SlurmctldTimeout=5\nMessageTimeout=2", ""),
    ("slurmctld-timeout-too-short", "24.11", ONE + "SlurmctldTimeout=1", ""),
    ("slurm-option-missing", "17.11", "ControlMachine=a", ""),
    ("slurm-option-missing", "18.08", "ControlMachine=a", "e"),
    ("slurm-option-missing", None, "ControlMachine=a", "w"),
    ("slurm-option-missing", "24.11", "ClusterName=c\nBackupController=b", "e"),
    ("slurm-controller-repeated", "16.05", "ControlMachine=a\nBackupController=a", "e"),
    ("slurm-controller-repeated", "24.11", ONE + "SlurmctldHost=ctl2(10.0.0.1)", "w"),
    ("slurm-host-misnamed", "24.11", "SlurmctldHost=ctl1.example.org", "w"),
    ("slurm-host-misnamed", "24.11", "SlurmctldHost=CTL1", "w"),
    ("slurm-host-misnamed", "24.11", "SlurmctldHost=ctl1(ctl1.example.org)", ""),
    ("slurm-host-misnamed", "24.11", "SlurmctldHost=localhost", ""),
    ("slurm-controller-on-loopback", "24.11", "SlurmctldHost=localhost\nNodeName=n1", ""),
    ("slurm-controller-on-loopback", "24.11", "SlurmctldHost=a(127.0.1.1)\nNodeName=n1", "e"),
    ("slurm-controller-on-loopback", "24.11", "SlurmctldHost=a(::1)\nNodeName=n NodeAddr=::1", ""),
    ("slurm-controller-without-address", "23.02", ONE + "SlurmctldHost=ctl2", "w"),
    ("slurm-controller-without-address", "24.11", ONE + "SlurmctldHost=ctl2", "n"),
    ("slurm-state-volatile", "24.11", "StateSaveLocation=/tmp", "w"),
    ("slurm-state-volatile", "24.11", "StateSaveLocation=/dev/shm/slurm/", "e"),
    ("slurm-state-volatile", "24.11", "StateSaveLocation=/runs/slurm", ""),
    ("slurm-state-not-writable", "24.11", "SlurmUser=slurm", "e"),
    ("slurm-state-not-writable", "24.11", "StateSaveLocation=/var/spool/", ""),
    ("slurm-needs-accounting", "24.11", ONE + "AccountingStorageTRES=gres/gpu", "e"),
    ("slurm-needs-accounting", "24.11", ONE + "AccountingStorageTRES=CPU,fs/disk", ""),
    ("slurm-needs-accounting", "24.11", ONE + "AccountingStorageEnforce=0", ""),
    ("slurm-needs-accounting", "24.11", ONE + "PriorityWeightFairshare=10", "w"),
    ("slurm-needs-accounting", "24.11", ONE + "PartitionName=p QOS=a AllowQos=ALL", "e"),
    ("slurm-needs-accounting", "19.05", "DefaultStorageType=slurmdbd\nPartitionName=p QOS=a", ""),
    ("slurm-tres-not-tracked", "24.11", ONE + "PriorityWeightTRES=CPU=1,GRES/gpu=9", "e"),
    ("slurm-tres-not-tracked", "24.11", DBD + "PriorityWeightTRES=CPU=1,GRES/gpu=9", "w"),
    ("slurm-tres-not-tracked", "22.05", ONE + "PriorityWeightTRES=CPU=1,GRES/gpu=9", ""),
    ("slurm-priority-weights-ignored", "23.02", ONE + "PriorityWeightJobSize=1", "w"),
    ("slurm-priority-weights-ignored", "23.11", ONE + "PriorityWeightJobSize=1", ""),
    ("slurm-accounting-on-loopback", "24.11", DBD + "NodeName=n1", "w"),
    ("slurm-accounting-on-loopback", "24.11", DBD + "NodeName=n1 NodeAddr=10.0.0.1", ""),
    ("slurm-port-clash", "24.11", ONE + "SlurmdPort=6817\nNodeName=n1", ""),
    ("slurm-port-clash", "24.11", ONE + "SlurmdPort=6817\nNodeName=ctl1", "e"),
    ("slurm-port-clash", "24.11", ONE + "SlurmdPort=6817\nNodeName=ctl1 Port=7000", ""),
    ("slurm-port-clash", "24.11", DBD + "SlurmctldPort=6810-6820", "e"),
    ("slurm-cgroup-conf-missing", "17.02", "ControlMachine=ctl1", ""),
    ("slurm-cgroup-conf-missing", "22.05", ONE, "e"),
    ("slurm-cgroup-conf-missing", "23.02", ONE, ""),
    ("slurm-auth-mismatch", "24.11", ONE + "AuthType=auth/slurm", "w"),
    ("slurm-auth-mismatch", "24.11", ONE + "AuthType=auth/jwt", "e"),
    ("slurm-jwt-key-missing", "24.11", ONE + "AuthAltTypes=auth/jwt", ""),
    ("slurm-option-needs-another", "24.11", ONE + "MCSPlugin=mcs/group", "e"),
    ("slurm-option-needs-another", "24.11", ONE + "PriorityDecayHalfLife=0", "e"),
    ("slurm-option-needs-another", "20.11", ONE + "JobContainerType=job_container/tmpfs", ""),
    ("slurm-option-needs-another", "22.05", ONE + "JobContainerType=job_container/tmpfs", "e"),
    ("slurm-options-conflict", "24.11", ONE + "FirstJobId=67100000", "e"),
    ("slurm-options-conflict", "24.11", ONE + "FirstJobId=9\nMaxJobId=9", ""),
    ("slurm-options-conflict", "24.11", ONE + "JobAcctGatherParams=UsePss,NoShared", "e"),
    ("slurm-power-saving-incomplete", "24.11", ONE + "PartitionName=p SuspendTime=60", "w"),
    ("slurm-power-saving-incomplete", "24.11", ONE + "SuspendTime=INFINITE", ""),
    ("slurm-power-saving-incomplete", "24.11", ONE + "SuspendTime=-1", ""),
    ("munge-ttl-capped", "24.11", ONE + "AuthInfo=ttl=7200", "w"),
]


@pytest.mark.parametrize(("rule", "version", "text", "wanted"), ONE_FILE)
def test_one_slurm_conf(shop, rule, version, text, wanted):
    assert severities(lint(shop, {f"ctl1/{CONF}": text + "\n"}, version), rule) == wanted


def beside(slurm, name, text):
    return {f"ctl1/{CONF}": slurm, f"ctl1/{name}": text}


def on_node(text):
    return {f"ctl1/{CONF}": TWO, f"n1/{CONF}": text}


AT_DB1 = DBD + "AccountingStorageHost=db1.example.org\n"
MOVED = 'OPTIONS="--socket=/run/m/s"'
JWT = TWO + "AuthAltTypes=auth/jwt\nAuthAltParameters=jwt_key=/etc/slurm/jwt.key\n"
SEVERAL_FILES = [
    ("slurm-conf-differs", on_node(TWO + "# edited\n"), "w"),
    ("slurm-conf-differs", on_node(TWO + "KillWait=9\n"), "w"),
    ("slurm-conf-differs", on_node(TWO + "SlurmUser=slurm\n"), "e"),
    ("slurm-conf-differs", on_node(TWO.replace("=c\n", "=d\n")), "e"),
    ("slurm-conf-differs", on_node(ONE), "e"),
    ("slurm-conf-differs", on_node("ClusterName=d\nSlurmctldHost=other\n"), ""),
    ("slurmdbd-conf-disagrees", beside(AT_DB1, DBD_CONF, DAEMON + "SlurmUser=slurm"), ""),
    ("slurmdbd-conf-disagrees", beside(AT_DB1 + "SlurmUser=slurm", DBD_CONF, DAEMON), "e"),
    ("slurmdbd-conf-disagrees", beside(AT_DB1, DBD_CONF, DAEMON + "AuthType=auth/slurm"), "e"),
    ("slurmdbd-conf-disagrees", beside(AT_DB1, DBD_CONF, "DbdHost=db2"), "w"),
    ("slurmdbd-conf-disagrees", {f"ctl1/{CONF}": AT_DB1, f"db1/{DBD_CONF}": "DbdPort=7031"}, "e"),
    ("slurm-option-missing", beside(ONE, DBD_CONF, "StorageType=accounting_storage/mysql"), "w"),
    ("slurm-port-clash", beside(ONE, DBD_CONF, DAEMON + "StorageHost=db1\nDbdPort=3306"), "e"),
    (
        "slurm-jwt-key-missing",
        {f"ctl2/{CONF}": JWT, **beside(JWT, "etc/slurm/jwt.key", "only for tests")},
        "w",
    ),
    ("munge-socket-differs", beside(ONE + "AuthInfo=/var/run/m/s", MUNGE, MOVED), ""),
    ("munge-socket-differs", beside(DBD + "AuthInfo=socket=/run/m/s", MUNGE, MOVED), "e"),
    ("munge-socket-differs", beside(DBD + "AccountingStoragePass=/run/g", MUNGE, "OPTIONS="), "w"),
    ("munge-socket-differs", beside(ONE + "AuthType=auth/slurm", MUNGE, MOVED), ""),
    ("munge-queue-too-short", beside(ONE, MUNGE, "OPTIONS=--listen-backlog=1"), "w"),
    ("munge-queue-too-short", beside(ONE, MUNGE, "OPTIONS=--listen-backlog=-1"), ""),
    ("munge-queue-too-short", beside(ONE + "NodeName=n[1-900]", MUNGE, "OPTIONS="), ""),
]


@pytest.mark.parametrize(("rule", "files", "wanted"), SEVERAL_FILES)
def test_several_files(shop, rule, files, wanted):
    assert severities(lint(shop, files), rule) == wanted


ACCOUNTING = "slurm { accounting { hosts = login1 } }\n"
SITES = [
    ("slurm-version-skew", SLURM + 'on n1 { slurm_version = "23.02" }', ""),
    ("slurm-version-skew", SLURM + 'on work { slurm_version = "22.05" }', "e"),
    ("slurm-version-skew", SLURM + 'on n1 { slurm_version = "24.11.7" }', ""),
    ("slurm-version-skew", SLURM + 'on login1 { slurm_version = "25.05" }', "e"),
    ("slurm-version-skew", SLURM + ACCOUNTING + 'on login1 { slurm_version = "24.05" }', "e"),
    (
        "slurm-version-skew",
        SLURM + 'slurm { configless = true }\non n1 { slurm_version = "25.05" }',
        "e",
    ),
    ("slurm-controllers-differ", SLURM + "on head2 { os = el9 }", "w"),
    ("slurm-takeover-stalls", SLURM.replace("24.11", "22.05"), "w"),
    ("slurm-takeover-stalls", SLURM + 'on n1 { slurm_version = "23.02.1" }', ""),
    ("slurm-failover-too-slow", SLURM + "slurm { SlurmctldTimeout = 5m }", "w"),
    (
        "slurm-failover-too-slow",
        SLURM.replace("os =", "failover = 1m, os =") + "slurm { SlurmctldTimeout = 1m }",
        "e",
    ),
    ("slurm-state-not-writable", SLURM.replace("/shared/state", "/var/spool"), "e"),
    ("slurm-constraint-not-enforced", SLURM + 'slurm { TaskPlugin = "task/affinity" }', ""),
    (
        "slurm-constraint-not-enforced",
        SLURM + 'slurm { TaskPlugin = "task/affinity", cgroup { ConstrainCores = true } }',
        "e",
    ),
    (
        "slurm-cgroup-version",
        SLURM + 'slurm { cgroup { CgroupPlugin = "cgroup/v2" } }\non n1 { os = el7 }',
        "e",
    ),
    (
        "munge-socket-differs",
        SLURM + 'slurm { configless = true }\nmunge { on n1 { socket = "/run/s" } }',
        "e",
    ),
]


@pytest.mark.parametrize(("rule", "site", "wanted"), SITES)
def test_a_site(shop, rule, site, wanted):
    assert severities(shop.findings(site), rule) == wanted


@pytest.mark.parametrize("system", ["el8", "el9", "debian13"])
def test_what_hacfg_writes_for_a_large_site_without_addresses_is_sound(shop, system):
    site = f"""
        site big {{ os = {system} }}
        hardware std {{ cpus = 4, memory = 8GiB }}
        role head {{ hosts head[1-2] }}
        role work {{ hardware = std, hosts n[1-3000] {{}} }}
        storage shared {{ path = "/var/spool/ha", mounted_on = head }}
        munge {{ socket = "/run/munge/other" }}
        slurm {{
          version = "24.11", controllers = head, state = "/var/spool/ha/state", nodes = work
          accounting {{ hosts = head1 }}
          partition all {{ nodes = work }}
        }}
    """
    assert not hacfg.lint(shop.build(site).root).diagnostics


def test_an_old_release_on_a_system_with_cgroup_v2(shop):
    files = {f"n1/{CONF}": ONE + "TaskPlugin=task/cgroup\n"}
    findings = lint(shop, files, "21.08", site=shop.write(SLURM))
    (found,) = [each for each in findings if each.rule == "slurm-cgroup-version"]
    assert (found.severity, found.hosts) == ("error", ("n1",))
    assert "`ProctrackType` and `TaskPlugin`" in found.message


def test_munge_options_in_the_other_systems_file(shop):
    findings = lint(shop, {"n1/etc/sysconfig/munge": MOVED}, site=shop.write(SLURM))
    assert [each.rule for each in findings] == ["munge-options-not-read"]


def test_a_controller_needs_no_cgroup_conf_if_the_nodes_have_one(shop):
    files = {**on_node(TWO), "n1/etc/slurm/cgroup.conf": "ConstrainCores=no\n"}
    assert not severities(lint(shop, files, "22.05"), "slurm-cgroup-conf-missing")


def test_a_fragment_is_not_blamed_for_what_it_lacks(shop):
    text = "SlurmUser=slurm\nSlurmSchedLogLevel=1\nSuspendTime=9\nAccountingStorageEnforce=qos\n"
    assert not lint(shop, {"slurm.conf": text}, "22.05", path="hosts/slurm.conf")


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize(
    ("password", "mode", "in_git", "wanted"),
    [
        ("swordfish", 0o600, False, ""),
        ("swordfish", 0o644, False, "w"),
        ("swordfish", 0o600, True, "e"),
        ("${PASSWORD}", 0o644, True, ""),
    ],
)
def test_a_password_is_graded_by_who_can_read_it(shop, password, mode, in_git, wanted):
    shop.write(f"{DAEMON}StoragePass={password}\n", f"hosts/db1/{DBD_CONF}").chmod(mode)
    if in_git:
        (shop.folder / ".git").mkdir()
    findings = lint(shop, {})
    assert severities(findings, "slurm-password-in-file") == wanted
    assert "swordfish" not in "".join(map(as_text, findings))


def test_copies_that_differ_in_a_password_do_not_show_it(shop):
    findings = lint(shop, on_node(TWO + "JobCompPass=sword\\\nfish\n"))
    assert severities(findings, "slurm-conf-differs") == "w"
    shown = "".join(map(as_text, findings)).replace("password", "")
    assert "sword" not in shown
    assert "fish" not in shown
