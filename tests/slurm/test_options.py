"""Slurm's options: typed from the catalog, spelt natively, and laid over the defaults."""

import pytest

from tests.support.sites import SLURM

CONF = "head/etc/slurm/slurm.conf"


def on(version):
    return SLURM.replace('"24.11"', f'"{version}"')


def record(built, start):
    (line,) = [line for line in built.lines(CONF) if line.startswith(start)]
    return line


@pytest.mark.parametrize(
    ("written", "line"),
    [
        ("DefMemPerCPU = 1.5GiB", "DefMemPerCPU=1536"),
        ("DefMemPerCPU = 1000", "DefMemPerCPU=1000"),
        ("MaxMemPerNode = unlimited", "MaxMemPerNode=UNLIMITED"),
        ("SlurmdTimeout = 5m", "SlurmdTimeout=300"),
        ("KillWait = 010", "KillWait=10"),
        ('KillWait = "0x10"', "KillWait=0x10"),
        ("OverTimeLimit = 2h", "OverTimeLimit=120"),
        ("SuspendTime = unlimited", "SuspendTime=INFINITE"),
        ("PriorityDecayHalfLife = 14d", "PriorityDecayHalfLife=14-00:00:00"),
        ('PriorityMaxAge = "7-0"', "PriorityMaxAge=7-0"),
        ("JobAcctGatherFrequency = 1m", "JobAcctGatherFrequency=60"),
        ("DisableRootJobs = true", "DisableRootJobs=YES"),
        ("JobRequeue = false", "JobRequeue=0"),
        ("EnforcePartLimits = false", "EnforcePartLimits=NO"),
        ("Killwait = 3", "KillWait=3"),
        ("TaskPlugin = affinity", "TaskPlugin=task/affinity"),
        ('PrologFlags = "alloc,x11"', "PrologFlags=Alloc,X11"),
        ("Licenses += [a:1, b:2]", "Licenses=a:1,b:2"),
        ("SuspendExcNodes = work - n2", "SuspendExcNodes=n[1,3-4]"),
        ('SuspendExcNodes = "n[1-4]:2"', "SuspendExcNodes=n[1-4]:2"),
        ('MailProg = "/opt/my mail#1"', r'MailProg="/opt/my mail\#1"'),
        (r"MailProg = '/a\b'", r"MailProg=/a\\b"),
        ("ProctrackType = proctrack/pgid", "ProctrackType=proctrack/pgid"),
        ("verbatim '''\nreturntoservice=2 # why\n'''", "ReturnToService=2"),
    ],
)
def test_an_option_is_written_once_in_its_native_spelling(shop, written, line):
    built = shop.build(SLURM + f"slurm {{\n{written}\n}}")
    assert record(built, line.partition("=")[0] + "=") == line


@pytest.mark.parametrize(
    ("written", "native"),
    [
        ("MaxTime = 1h30m", "MaxTime=01:30:00"),
        ("MaxTime = 2d", "MaxTime=2-00:00:00"),
        ('MaxTime = "90"', "MaxTime=90"),
        ("MaxTime = 2-00:00:00", "MaxTime=2-00:00:00"),
        ("MaxTime = unlimited", "MaxTime=UNLIMITED"),
        ("OverSubscribe = FORCE:4", "OverSubscribe=FORCE:4"),
        ("AllocNodes = login", "AllocNodes=login1"),
    ],
)
def test_partition_options(shop, written, native):
    built = shop.build(SLURM + f"slurm {{ partition p {{ nodes = n1, {written} }} }}")
    assert record(built, "PartitionName=p ") == f"PartitionName=p Nodes=n1 {native}"


@pytest.mark.parametrize(
    ("written", "rule", "fix"),
    [
        ("KillWiat = 3", "unknown-option", "`KillWait`"),
        ("MaxTime = 1h", "unknown-option", "`partition` block"),
        ("ConstrainCores = true", "unknown-option", "`cgroup`"),
        ("MetricsType = x", "unknown-option", "upgrade"),
        ("SallocDefaultCommand = x", "unknown-option", "`LaunchParameters"),
        ("CryptoType = cred/munge", "obsolete-option", "`CredType`"),
        ("DefMemPerCPU = 5GB", "invalid-value", "`5GiB`"),
        ('DefMemPerCPU = "4G"', "invalid-value", "`4GiB`"),
        ('DefMemPerCPU = "4k"', "invalid-value", "`4KiB`"),
        ("DefMemPerCPU = 1500KiB", "invalid-value", "round"),
        ("SlurmdTimeout = 70000", "invalid-value", "65533"),
        ("ReturnToService = 7", "invalid-value", "0 to 2"),
        ("OverTimeLimit = 60", "invalid-value", "`60m`"),
        ('DisableRootJobs = "on"', "invalid-value", "`true`"),
        ("KillWait += [3]", "invalid-value", "`=`"),
        ("SelectType = select/cons_res", "invalid-value", "`select/cons_tres`"),
        ("SchedulerParameters = [bf_contineu]", "invalid-value", "`bf_continue`"),
        ('SchedulerParameters = "bf_window=soon"', "invalid-value", "whole number"),
        ("partition p { nodes = n1, MaxTime = 60 }", "invalid-value", "`60m`"),
        ("partition p { nodes = n1, MaxTime = 12:00 }", "invalid-value", "minutes:seconds"),
        ("partition p { nodes = n1, MaxTime = 1day }", "invalid-value", "`1d`"),
        ('partition p { nodes = n1, MaxTime = "2d" }', "invalid-value", "without quotes"),
        ("SlurmctldHost = head1", "derived-option", "`controllers`"),
        ("on n1 { RealMemory = 1GiB }", "derived-option", "`hardware`"),
        ("on n1 { Procs = 2 }", "derived-option", "`hardware`"),
        ("verbatim '''PartitionName=x Nodes=n1'''", "derived-option", "`partition`"),
        ("verbatim '''MaxArraySise=4'''", "unknown-option", "`MaxArraySize`"),
        ("verbatim '''DownNodes=n1 State=DRIAN'''", "invalid-value", "`DRAIN`"),
        ("verbatim '''KillWait=1 WaitTime=2'''", "syntax-error", "line of its own"),
        ("verbatim '''KillWait: 1'''", "syntax-error", "Key=value"),
        ("KillWait = 1\nverbatim '''KillWait=2'''", "duplicate-key", "keep one"),
        ("on n[1-2] { Weight = 1 }\non n[2-3] { Weight = 2 }", "duplicate-key", "subset"),
        ("on n[1-2] { NodeHostname = a }", "count-mismatch", "one for each"),
        ("switch top { switches = [east] }", "unknown-name", "`switch`"),
        (r'MailProg = "a\nSlurmUser=root"', "unwritable-value", "without"),
        (r"MailProg = 'a\'", "unwritable-value", "without"),
        ("""MailProg = 'a "b"'""", "unwritable-value", "without"),
    ],
)
def test_a_bad_option_gets_one_message(shop, written, rule, fix):
    findings = shop.findings(SLURM + f"slurm {{\n{written}\n}}")
    assert {finding.rule for finding in findings} - {"wrong-type"} == {rule}
    assert any(fix in finding.help for finding in findings)


def test_the_release_decides(shop):
    written = "slurm { SelectType = select/cons_res }"
    assert shop.findings(on("23.02.7") + written) == []
    assert "removed by 23.11" in shop.finding(on("23.11") + written).message


def test_every_release_in_use_must_know_an_option(shop):
    finding = shop.finding(SLURM + 'on n1 { slurm_version = "23.11" }\nslurm { HashPlugin = k12 }')
    assert finding.message == "Slurm 23.11 has no `HashPlugin`: it came in 24.05"


@pytest.mark.parametrize(
    ("version", "rule", "severity"),
    [
        ("21.08", "unsupported-version", "error"),
        ("24.10", "unsupported-version", "error"),
        ("26.11", "newer-version", "warning"),
    ],
)
def test_versions_outside_the_catalog(shop, version, rule, severity):
    finding = shop.finding(on(version))
    assert (finding.rule, finding.severity) == (rule, severity)


def test_unset_drops_a_default_or_an_inherited_option(shop):
    built = shop.build(
        SLURM
        + """
        slurm {
          ReturnToService = unset
          partition base { MaxTime = 1d, DenyAccounts = [a], AllowGroups = [x] }
          partition p extends base { nodes = n1, DenyAccounts = unset, AllowGroups += [y] }
        }
        """
    )
    assert "ReturnToService" not in built.text(CONF)
    assert "PartitionName=base" not in built.text(CONF)
    assert record(built, "PartitionName=p ").endswith("n1 AllowGroups=x,y MaxTime=1-00:00:00")


def test_setting_a_list_keeps_what_the_topology_needs_in_it(shop):
    built = shop.build(SLURM + "slurm { configless = true, SlurmctldParameters = [rl_enable] }")
    assert record(built, "SlurmctldParameters") == "SlurmctldParameters=enable_configless,rl_enable"


def test_prologs_repeat_from_24_05(shop):
    written = 'slurm { Prolog = ["/a", "/b"] }'
    lines = shop.build(SLURM + written).lines(CONF)
    assert [line for line in lines if "Prolog" in line] == ["Prolog=/a", "Prolog=/b"]
    assert "only from Slurm 24.05" in shop.finding(on("23.11") + written).message


def test_a_waived_derived_option_wins(shop):
    built = shop.build(
        SLURM
        + """
        allow derived-option { options = [RealMemory, SlurmUser], reason = "test" }
        slurm { SlurmUser = root, on n4 { RealMemory = 4GiB } }
        """
    )
    assert record(built, "SlurmUser") == "SlurmUser=root"
    assert record(built, "NodeName=n4") == "NodeName=n4 NodeAddr=10.77.1.4 CPUs=4 RealMemory=4096"


def test_an_option_newer_than_the_catalog_can_be_allowed(shop):
    waiver = 'allow unknown-option { options = [FromTheFuture], reason = "test" }\n'
    built = shop.build(SLURM + waiver + "slurm { FromTheFuture = [a, b] }")
    assert record(built, "FromTheFuture") == "FromTheFuture=a,b"


def test_the_order_of_options_and_partitions_does_not_matter(shop):
    lines = ["KillWait = 1", "WaitTime = 2", "partition a { nodes = n1 }"]
    lines += ["partition b { nodes = n2 }"]
    forward = shop.build(SLURM + "slurm {\n" + "\n".join(lines) + "\n}").snapshot()
    assert shop.build(SLURM + "slurm {\n" + "\n".join(lines[::-1]) + "\n}").snapshot() == forward


def test_retention_keeps_its_unit(shop):
    options = "PurgeJobAfter = 12months, PurgeStepAfter = 30d, PurgeEventAfter = 36h"
    built = shop.build(SLURM + f"slurm {{ accounting {{ hosts = login, {options} }} }}")
    assert built.lines("login/etc/slurm/slurmdbd.conf")[-3:] == [
        "PurgeEventAfter=36hours",
        "PurgeJobAfter=12months",
        "PurgeStepAfter=30days",
    ]


def test_the_default_memory_fits_every_partitions_limit(shop):
    built = shop.build(SLURM + "slurm { partition small { nodes = n1, MaxMemPerCPU = 1GiB } }")
    assert record(built, "DefMemPerCPU") == "DefMemPerCPU=1024"
