"""Names and values in existing Slurm files, and the release that they point to."""

import pytest

from hacfg.diagnostics import Report
from hacfg.model.version import Version
from hacfg.slurm.audit import audit
from hacfg.slurm.tables import RELEASES
from tests.slurm.test_load import config


def findings(*args, **kwargs):
    report = Report()
    audit(config(*args, **kwargs), report)
    return list(report)


def verdict(*args, **kwargs):
    (finding,) = findings(*args, **kwargs)
    assert finding.option
    return f"{finding.severity}[{finding.rule}] {finding.message}; {finding.help}"


@pytest.mark.parametrize(
    "line",
    [
        "slurmctldtimeout=0x10",
        "KillWait=UNLIMITED",
        "JobRequeue=2",
        "TrackWCKey=up",
        "PrivateData=jobs,usages",
        "SchedulerParameters==bf_window=60,bf_continue=1",
        "SlurmdDebug=12",
        "CpuFreqGovernors=perf,OnDemand",
        "TaskPlugin=affinity,task/cgroup",
        "JobCompType=None",
        'PropagateResourceLimits="CORE MEMLOCK"',
        "SuspendExcNodes=n[1-9]:2,m1",
        "Prolog=/a\nProlog=/b",
        "SlurmctldHost=a\nSlurmctldHost=b",
        "NodeName=x[1-2]-ib State=drained Gres=bw:4G",
        "PartitionName=p State=Upp MaxTime=-1 OverSubscribe=FORCE:2 Nodes=ALL",
        "PartitionName=p\n\nMaxMemPerCPU=1",
        "PartitionName=p\nMaxMemPerCPU=1\nWaitTime=1",
    ],
)
def test_what_slurm_takes(line):
    assert not findings(line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("SlurmctldTimout=1", "did you mean `SlurmctldTimeout`"),
        ("NodName=a CPUs=2", "did you mean `NodeName`"),
        ("ConstrainCores=yes", "one of cgroup.conf"),
        ("MaxTime=5", "one of a PartitionName line"),
        ("NodeName=a MaxTime=5", "not an option of a NodeName line"),
        ("NodeName=DEFAULT NodeAddr=a", "NodeName=DEFAULT"),
        ("CacheGroups=0", "removed by 21.08"),
        ("PrologTimeout=1", "came in 25.05"),
        ("FastSchedule=2", "`FastSchedule=2`"),
        ("SlurmctldTimeout=70000", "from 0 to 65533"),
        ("SlurmctldTimeout=1k", "whole number"),
        ("SlurmctldTimeout=2m", "write `120`"),
        ("ReturnToService=70000", "from 0 to 2"),
        ("MinJobAge=-1", "from 2"),
        ("WaitTime=-0", "from 0"),
        ("JobSubmitPlugins=lau", "did you mean `job_submit/lua`"),
        ("JobSubmitPlugins=job_submit.lua", "is not a value"),
        ("BurstBufferType=burst_buffer/none", "is not a value"),
        ("SlurmctldParameters=conmgr_max_connections=0", "at least 1"),
        ("MaxDBDMsgs=5", "from 10000"),
        ("TrackWCKey=on", "write `YES`"),
        ("JobRequeue=yes", "write `1`"),
        ("NodeName=a RealMemory=4G", "write `4096`"),
        ("NodeName=a RealMemory=4096M", "write `4096`"),
        ("NodeName=a Features= CPUs=2", "takes `CPUs=…` for it"),
        ('NodeName=a Reason="b#c"', "starts a comment"),
        ("NodeName=x[2-1]", "counts down"),
        ("NodeName=x[0-70000]", "split the range"),
        ("PartitionName=p MaxTime=2d", "a time"),
        ("SelectType=cons_tres", "did you mean `select/cons_tres`"),
        ("SelectType=select/Linear", "is case-sensitive"),
        ("DebugFlags=Backfil", "did you mean `Backfill`"),
        ("SchedulerParameters=max_job_bf=5", "use `bf_max_job_test`"),
    ],
)
def test_errors(line, words):
    assert verdict(line).startswith("error")
    assert words in verdict(line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("FastSchedule=1", "ignores"),
        ("ControlMachine=a", "use `SlurmctldHost`"),
        ("SlurmdPort=70000", "from 1 to 65535"),
        ("JobSubmitPlugins=lua2", "that hacfg knows"),
        ("JobContainerType=namespace/none", "came in 25.11"),
        ("ReturnToService=7", "from 0 to 2"),
        ("ExtSensorsFreq=often", "ignores"),
        ("PartitionName=p OverTimeLimit=10m", "only the digits"),
        ("WaitTime=010", "reads it as 8"),
        ("NodeName=a RealMemory=4k", "reads it as 4096"),
        ("LaunchParameters=Use_Interactive_Step", "is case-sensitive"),
        ("SchedulerParameters=bf_contine", "did you mean `bf_continue`"),
        ("SchedulerParameters=defer_bacth", "did you mean `defer_batch`"),
        ("SchedulerParameters=rl_enable", "one of `SlurmctldParameters`"),
        ("SchedulerParameters=bf_window=7d", "plain number"),
        ("SchedulerParameters=requeue_delay=1", "came in 25.11"),
        ("JobSubmitPlugins=ours", "that hacfg knows"),
        ("TaskPlugin=nonsense\nTaskPlugin=cgroup", "[duplicate-key]"),
        ("NodeName=a CPUs=1 cpus=2", "[duplicate-key]"),
        ("PartitionName=p\n  MaxMemPerCPU=1\nWaitTime=1", "line of its own"),
        ("PartitionName=p\nMaxMemPerCPU=1", "line of its own"),
    ],
)
def test_warnings(line, words):
    assert verdict(line).startswith("warning")
    assert words in verdict(line)


@pytest.mark.parametrize(
    ("line", "good", "bad", "words"),
    [
        ("SlurmctldHost=a", "18.08", "17.11", "`ControlMachine`"),
        ("SelectType=select/cons_tres", "19.05", "18.08", "use `select/cons_res`"),
        ("SallocDefaultCommand=a", "20.02", "20.11", "use_interactive_step"),
        ("NodeName=x[1-2].lab", "23.11", "23.02", "last bracket"),
        ("Prolog=/a\nProlog=/b", "24.05", "23.11", "twice"),
        ("DynAllocPort=1", "14.11", "15.08", "removed"),
    ],
)
def test_releases(line, good, bad, words):
    assert not findings(line, version=good)
    assert words in verdict(line, version=bad)


def test_the_other_files():
    assert not findings(None, {"slurmdbd.conf": "PurgeJobAfter=12mon\nStoragePass=a\\#b"})
    assert "12months" in verdict(None, {"slurmdbd.conf": "PurgeJobAfter=1year"})
    assert "Name or NodeName line" in verdict(None, {"gres.conf": "Type=a100"})
    assert "`Nodes`" in verdict(None, {"topology.conf": "SwitchName=s Node=a"})
    cut = verdict(None, {"slurmdbd.conf": "StoragePass=hunter#two"})
    assert "cuts `StoragePass` short" in cut
    assert "hunter" not in cut


def test_a_builds_own_output_is_not_audited():
    assert not findings("Waived=1", generated=True)


def test_the_newest_release_that_fits_is_inferred():
    loaded = config("SlurmctldHost=a\nCacheGroups=0", version=None)
    assert (str(loaded.version), str(loaded.plausible[0])) == ("20.11", "18.08")
    assert not loaded.version_is_given
    (assumed,) = loaded.image.caveats.assumed
    assert assumed.startswith("Slurm 20.11, inferred from `CacheGroups`")


def test_an_error_needs_every_plausible_release():
    assert verdict("CacheGroups=0\nTLSType=tls/none", version=None).startswith("warning")
    assert verdict("CacheGroups=0\nTLSType=tls/none\nMaxBatchRequeue=1", version=None).startswith(
        "error"
    )


def test_an_older_release_is_read_as_the_nearest():
    loaded = config("ControlMachine=a", version="2.6")
    assert str(loaded.version) == "14.03"
    assert "nearest to 2.6" in "".join(loaded.image.caveats.assumed)


def test_a_build_still_refuses_old_releases():
    assert not RELEASES.supported([Version("21.08")], Report())
