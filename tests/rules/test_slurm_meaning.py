"""Constraints, names and placement: every finding that a few lines add to a healthy config."""

import pytest

import hacfg
from tests.support import examples
from tests.support.refusals import example_of, files_of
from tests.support.sites import SLURM

NODE = "CPUs=4 RealMemory=8000"
PROGRAMS = "SuspendProgram=/bin/off;ResumeProgram=/bin/on;"
POWER = f"SuspendTime=60;{PROGRAMS}"
TRACKED = "AccountingStorageType=accounting_storage/slurmdbd;AccountingStorageHost=db;"
GPUS = f"GresTypes=gpu;NodeName=g {NODE} Gres=gpu:a100:2;"
AUTODETECT = ";==> gres.conf;AutoDetect=nvml"
ON_GPUS = f"{GPUS}==> gres.conf;NodeName=g Name=gpu Type=a100"
CONFINED = ";==> cgroup.conf;ConstrainCores=yes"
OCI = "==> oci.conf;RunTimeQuery=q;RunTimeKill=k;RunTimeDelete=d;RunTimeRun=r."
QUEUES = "SlurmctldParameters=enable_rpc_queue;==> rpc_queue.yaml;"
ALONE = f"ClusterName=c;SlurmctldHost=ctl1;DefMemPerCPU=1000;NodeName=n[1-4] {NODE};"
BILLED = "PartitionName=q Nodes=n1 TRESBillingWeights="
TWO_OF_FOUR = "PartitionName=p Default=YES Nodes=n[1-2];"
ALL_FOUR = "PartitionName=p Default=YES Nodes=n[1-4];"


def findings(shop, lines, version="24.11", *, alone=False):
    """`;` ends a line."""
    files = files_of("slurm", lines.replace(";", "\n"), alone=alone)
    return examples.run(example_of("slurm", files, version), shop)


def named(found):
    return ", ".join(sorted(f"{each.severity} {each.rule}" for each in found))


@pytest.mark.parametrize(
    ("version", "lines", "expected"),
    [
        # A default counts, by release.
        ("23.02", "PartitionName=q Nodes=n1 LLN=YES", "warning slurm-option-without-effect"),
        ("24.11", "PartitionName=q Nodes=n1 LLN=YES", ""),
        ("24.11", "UnkillableStepTimeout=49", "warning slurm-options-conflict"),
        ("24.11", "UnkillableStepTimeout=50", ""),
        ("23.11", "UnkillableStepTimeout=49", ""),
        ("24.11", "MessageTimeout=60", ""),
        ("24.11", "MaxArraySize=10001", ""),
        ("24.11", "SchedulerParameters=max_sched_time=5", ""),
        ("24.11", "PropagateResourceLimits=ALL;PropagateResourceLimitsExcept=MEMLOCK", ""),
        ("24.11", "HealthCheckProgram=/bin/nhc;HealthCheckInterval=0", ""),
        ("24.11", "PrologFlags=NoHold,RunInJob", "error slurm-options-conflict"),
        ("24.11", "PrologFlags=X11;SlurmctldParameters=enable_stepmgr", ""),
        ("25.11", "HealthCheckProgram=/bin/nhc;HealthCheckNodeState=START_ONLY,IDLE", ""),
        ("24.11", "MCSPlugin=mcs/group;MCSParameters=enforced,select:a|b", ""),
        # A slip is one mistake, and not also the absence of what was meant.
        ("24.11", "HealthCheckProgram=/bin/nhc;HealthCheckIntervall=60", "error unknown-option"),
        ("24.11", "PrologFlags=Contian;SlurmctldParameters=enable_stepmgr", "error invalid-value"),
        ("24.11", "FirstJobId=9000;MaxJobId=10;MaxJobCount=50", "error slurm-options-conflict"),
        # Power saving.
        ("24.11", f"{POWER}SuspendExcNodes=n[1-4];NodeName=c {NODE} State=CLOUD", ""),
        ("24.11", f"{POWER}NodeName=c {NODE} State=CLOUD", "warning slurm-power-saving-too-wide"),
        ("24.11", f"{POWER}NodeName=ctl1 {NODE}", "warning slurm-power-saving-too-wide"),
        ("24.11", f"{POWER}SuspendExcParts=batch;NodeName=ctl1 {NODE}", ""),
        (
            "24.11",
            f"SuspendExcParts=batch;SuspendTime=60;NodeName=c {NODE} State=CLOUD",
            "warning slurm-power-saving-incomplete",
        ),
        (
            "24.11",
            f"{PROGRAMS}NodeName=c {NODE} State=cloud",
            "warning slurm-power-saving-incomplete",
        ),
        ("24.11", f"{PROGRAMS}PartitionName=q Nodes=n1 SuspendTime=60", ""),
        ("26.05", f"{PROGRAMS}SuspendTime=INFINITE", ""),
        ("24.11", f"{POWER}SuspendExcNodes=n[1-4]:2", ""),
        ("24.11", f"{POWER}SuspendExcNodes=n[3-5]:2", "warning unknown-node"),
        ("24.11", f"{POWER}NodeSet=s Nodes=n1;SuspendExcNodes=s", ""),
        ("23.11", f"{POWER}NodeSet=s Nodes=n1;SuspendExcNodes=s", "warning unknown-node"),
        ("26.05", "PowerAction=Off Location=slurmd Program=/bin/off;SuspendProgram=off", ""),
        (
            "26.05",
            "PowerAction=on Location=slurmd Program=/bin/on;ResumeProgram=on",
            "warning slurm-name-undefined",
        ),
        # Names.
        ("24.11", "NodeSet=spare Feature=later", ""),
        ("24.11", "PartitionName=q Nodes=feature{big}", "warning slurm-name-undefined"),
        ("24.11", "MaxNodeCount=9;PartitionName=q Nodes=feature{big}", ""),
        ("24.05", "PartitionName=q Nodes=feature{big}", "error unknown-node"),
        (
            "24.11",
            f"{TRACKED}{GPUS}AccountingStorageTRES=gres/gpus{AUTODETECT}",
            "warning slurm-name-undefined",
        ),
        (
            "24.11",
            f"{TRACKED}{GPUS}AccountingStorageTRES=gres/gpu,gres/gpu:a10{AUTODETECT}",
            "warning slurm-name-undefined",
        ),
        (
            "24.11",
            f"{TRACKED}{GPUS}AccountingStorageTRES=gres/gpu,gres/gpu:A100,gres/gpu:v100{AUTODETECT}",
            "",
        ),
        (
            "24.11",
            f"{TRACKED}Licenses=matlab:4;AccountingStorageTRES=license/matlb",
            "warning slurm-name-undefined",
        ),
        (
            "24.11",
            f"{TRACKED}Licenses=matlab:4;AccountingStorageTRES=license/ansys,license/matlab@db",
            "",
        ),
        ("24.11", f"{BILLED}CPU=1.0,Mem=0.25", "warning slurm-unit-mistaken"),
        ("24.11", f"{BILLED}CPU=1.0,Mem=0.25G", ""),
        ("24.11", f"{BILLED}CPU=1000,Mem=0.25", ""),
        ("24.11", f"{BILLED}CPU=0,Mem=1", ""),
        # Only what Slurm reads is judged.
        (
            "24.11",
            "PropagateResourceLimits=MEMLOK;PropagateResourceLimitsExcept=CORE",
            "warning slurm-option-without-effect",
        ),
        ("24.11", "PropagateResourceLimits=MEMLOK", "error invalid-value"),
        ("24.11", f"{ON_GPUS} File=/dev/nvidia[0-1] Files=/dev/nvidia0", "warning duplicate-key"),
        ("24.11", f"{ON_GPUS} Files=/dev/nvidia0 File=/dev/nvidia[0-1]", "warning duplicate-key"),
        (
            "24.11",
            "MaxJobCount=0;MaxJobCount=20000",
            "warning duplicate-key, warning invalid-value",
        ),
        ("24.11", "MaxJobCount=20000;MaxJobCount=0", "error invalid-value"),
        # Limits and orders.
        ("24.11", "SrunPortRange=60001-60003", "warning slurm-value-malformed"),
        ("24.11", "SrunPortRange=60001-60004", ""),
        ("22.05", f"TaskPlugin=cgroup,cray_aries{CONFINED}", "error slurm-option-needs-another"),
        ("22.05", f"TaskPlugin=cray_aries,cgroup{CONFINED}", ""),
        ("24.11", "PartitionName=q Nodes=n1 Alternate=q", "warning slurm-option-without-effect"),
        ("24.11", "PartitionName=DEFAULT Alternate=q;PartitionName=q Nodes=n1", ""),
        ("24.11", f"{POWER}NodeName=c {NODE} State=CLOUD;SuspendExcNodes=n[1-4]", ""),
        ("22.05", f"TaskPlugin=cgroup;{OCI}%U{CONFINED}", "error slurm-value-malformed"),
        ("24.11", f"{OCI}%U.%%F", ""),
        ("24.11", f"{OCI}%", "error slurm-value-malformed"),
        # Only the outermost shape of rpc_queue.yaml stops slurmctld.
        ("24.11", "SlurmctldParameters=enable_rpc_queue", ""),
        ("24.11", f"{QUEUES}rpc_queue:;- type: REQUEST_JOB_INFO;  max_queued: 9", ""),
        ("24.11", f"{QUEUES}rpc_queue: [", "error syntax-error"),
        ("24.11", f"{QUEUES}rpc_queue: [REQUEST_JOB_INFO]", "warning wrong-type"),
        ("24.11", f"{QUEUES}rpc_queue:;- type: X;  interval: 1s", "warning slurm-value-malformed"),
        ("24.11", "==> rpc_queue.yaml;rpc_queue: []", "warning slurm-file-unread"),
        # Settings for the cluster may follow the last partition.
        ("24.11", "ResumeTimeout=600;SuspendTimeout=60;TreeWidth=50", ""),
        ("24.11", "ResumeTimeout=600", "warning unknown-option"),
        # Nodes.
        ("24.11", "NodeName=x RealMemory=8000", "warning node-cpus-unset"),
        ("24.11", "NodeName=x RealMemory=8000 Sockets=2", ""),
        ("24.11", "NodeName=x RealMemory=2000", ""),
        ("24.11", f"NodeName=x {NODE} CpuBind=none", ""),
        ("24.11", f"NodeName=x {NODE} CpuBind=core", "warning slurm-option-without-effect"),
        ("24.11", f"NodeName=x {NODE} CpuSpecList=0,3", ""),
        ("24.11", f"NodeName=x {NODE} CpuSpecList=0-1,2-3", "warning reserved-cpus-out-of-range"),
        ("24.11", "NodeName=x CPUs=32 RealMemory=131072000", "warning real-memory-in-other-unit"),
        ("24.11", "NodeName=x CPUs=448 RealMemory=24000000", ""),
        (
            "24.11",
            "PartitionName=q Nodes=n1;NodeName=DEFAULT TmpDisk=9",
            "warning default-line-without-effect",
        ),
        (
            "24.11",
            "PartitionName=DEFAULT ExclusiveUser=YES;PartitionName=q Nodes=n1",
            "warning default-line-without-effect",
        ),
        ("24.11", "PartitionName=DEFAULT ExclusiveUser=NO;PartitionName=q Nodes=n1", ""),
        # Partitions.
        ("24.11", "PartitionName=q", "warning partition-takes-no-job"),
        ("24.11", 'PartitionName=q Nodes=""', ""),
        ("24.11", "PartitionName=q Nodes=n1 MaxNodes=0 State=DOWN", ""),
        ("24.11", "PartitionName=q Nodes=n1 MaxTime=0:48:00", ""),
        ("24.11", "PartitionName=q Nodes=n1 DefMemPerCPU=2048", "warning job-defaults-exceed-node"),
        ("24.11", "PartitionName=q Nodes=n1 DefMemPerCPU=4000", ""),
        (
            "24.11",
            "PartitionName=q Nodes=n1 DefMemPerCPU=4000 OverSubscribe=EXCLUSIVE",
            "warning job-defaults-exceed-node",
        ),
        (
            "24.11",
            "PartitionName=q Nodes=n1 DefMemPerCPU=9000 OverSubscribe=EXCLUSIVE",
            "error default-memory-too-high",
        ),
        (
            "24.11",
            f"NodeName=x {NODE} MemSpecLimit=500;PartitionName=q Nodes=x DefMemPerNode=8000",
            "error default-memory-too-high",
        ),
        ("24.11", f"{GPUS}DefCpuPerGPU=3{AUTODETECT}", "warning job-defaults-exceed-node"),
        ("24.11", f"{GPUS}DefMemPerGPU=4001{AUTODETECT}", "warning job-defaults-exceed-node"),
        ("24.11", f"{GPUS}DefCpuPerGPU=2;DefMemPerGPU=4000{AUTODETECT}", ""),
    ],
)
def test_added_lines(shop, version, lines, expected):
    assert named(findings(shop, lines, version)) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (TWO_OF_FOUR, "warning node-in-no-partition"),
        (f"{ALL_FOUR}NodeName=big {NODE};NodeName=fat {NODE}", "warning node-in-no-partition"),
        (f"{TWO_OF_FOUR}DownNodes=n[3-4] State=DOWN", ""),
        (f"{TWO_OF_FOUR}PartitionName=q Nodes=m[3-4]", "error unknown-node"),
        (f"{ALL_FOUR}NodeName=login[1-2];NodeName=ctl1;NodeName=x Features=login", ""),
        (f"{ALL_FOUR}NodeName=new[1-8] {NODE} State=FUTURE", ""),
        ("NodeName=door;PartitionName=p Default=YES Nodes=n[1-4] AllocNodes=door", ""),
    ],
)
def test_nodes_in_no_partition(shop, lines, expected):
    assert named(findings(shop, ALONE + lines, alone=True)) == expected


@pytest.mark.parametrize(
    "mistake",
    [
        "MaxNodes=0",
        "MaxTime=48:00",
        "MinNodes=3 MaxNodes=2",
        "DefaultTime=90 MaxTime=60",
        "DefMemPerCPU=9000",
        "DefMemPerCPU=2048",
        "DefMemPerCPU=100 DefMemPerNode=100",
        "Alternate=nowhere",
        "Nodes=n[1-9]",
        "Priority=1 PriorityTier=2",
        'AllowGroups=""',
        "AllocNodes=ALL MaxTime=1",
    ],
)
@pytest.mark.parametrize("on_each_line", [True, False])
def test_what_many_partitions_repeat_is_one_finding(shop, mistake, on_each_line):
    own = mistake if on_each_line or "AllocNodes" in mistake else ""
    first = f"PartitionName=DEFAULT Nodes=ALL;PartitionName=DEFAULT {'' if own else mistake};"
    found = findings(shop, first + ";".join(f"PartitionName={name} {own}" for name in "abc"))
    assert len(found) == 1, found


@pytest.mark.parametrize(
    "mistake",
    [
        "CPUs=9 Sockets=2 CoresPerSocket=4",
        "CPUs=4 MemSpecLimit=8000",
        "CPUs=4 CoreSpecCount=4",
        "CPUs=4 CpuSpecList=4",
        "Sockets=2 SocketsPerBoard=2",
    ],
)
@pytest.mark.parametrize("on_each_line", [True, False])
def test_what_many_nodes_repeat_is_one_finding(shop, mistake, on_each_line):
    first, own = ("", mistake) if on_each_line else (mistake, "")
    lines = ";".join(f"NodeName={name} {own}" for name in "abc")
    found = findings(shop, f"NodeName=DEFAULT RealMemory=8000 {first};{lines}")
    assert len(found) == 1, found


def test_an_absence_is_not_blamed_in_a_part_of_a_file(shop):
    file = shop.write(
        "Include /site/more.conf\nSlurmSchedLogLevel=1\nSuspendTime=60\n", "slurm.conf"
    )
    assert hacfg.lint(file, slurm_version="24.11").diagnostics == ()


def test_a_refusal_of_only_some_plausible_releases_is_a_warning(shop):
    lines = ALONE + ALL_FOUR + "LaunchParameters=enable_nss_slurm,disable_send_gids"
    file = shop.write(lines.replace(";", "\n") + "\n", "slurm.conf")
    assert named(hacfg.lint(file).diagnostics) == "warning slurm-options-conflict"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("PrologFlags = [NoHold, RunInJob]", "error slurm-options-conflict"),
        ('verbatim "SlurmctldParameters=enable_stepmgr"', "error slurm-option-needs-another"),
        ('HealthCheckProgram = "/usr/sbin/nhc"', "warning slurm-option-without-effect"),
        ("on n1 { State = CLOUD }", "warning slurm-power-saving-incomplete"),
        ('partition p { nodes = work, AllocNodes = "haed1" }', "warning slurm-name-undefined"),
        ('partition p { nodes = work, AllocNodes = "head[1-2],elsewhere" }', ""),
        ("partition wide { nodes = work, MaxNodes = 0 }", "warning partition-takes-no-job"),
    ],
)
def test_a_site(shop, statement, expected):
    assert named(shop.findings(f"{SLURM}slurm {{ {statement} }}\n")) == expected


def test_dynamic_nodes_need_a_partition(shop):
    lines = "ClusterName=c;SlurmctldHost=ctl1;DefMemPerCPU=1000;MaxNodeCount=10;"
    assert named(findings(shop, lines, alone=True)) == "warning no-partition"
    assert not findings(shop, f"{lines}PartitionName=p Nodes=ALL Default=YES", alone=True)


@pytest.mark.parametrize(("version", "severity"), [("24.11", "error"), ("25.11", "warning")])
def test_gang_scheduling_crashes_without_a_partition(shop, version, severity):
    found = findings(shop, f"{ALONE}PreemptMode=GANG", version, alone=True)
    assert [each.severity for each in found if each.rule == "no-partition"] == [severity]
