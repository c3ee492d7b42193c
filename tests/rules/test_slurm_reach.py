"""Files, hosts and settings that are not reached as they are written, and their look-alikes."""

import pytest

from tests.rules.test_slurm_meaning import NODE, PROGRAMS, TRACKED, findings, named
from tests.support import examples
from tests.support.examples import Example

CONFIGLESS = "SlurmctldParameters=enable_configless;"
STACK = f"{CONFIGLESS}==> plugstack.conf;"
SPANK = ";==> /etc/slurm/a.conf;optional a.so"
PART = ";==> /etc/slurm/a.conf;KillWait=40"
NOT_SERVED = "warning slurm-file-not-served"
DBD = "==> slurmdbd.conf;StorageType=accounting_storage/mysql;DbdHost=db1;"
ON_DB1 = "AccountingStorageType=accounting_storage/slurmdbd;AccountingStorageHost=db1;"
PAIR = f"{DBD}DbdBackupHost=db2;"
LOOPBACK = "warning slurm-peer-on-loopback"
ELSEWHERE = "warning file-in-other-folder"
OFF = "warning slurm-power-saving-incomplete"
NO_CGROUPS = "ProctrackType=proctrack/linuxproc;"
HEAD = "ClusterName=c;SlurmctldHost=ctl1;DefMemPerCPU=1000;"
PARTITION = "PartitionName=p Nodes=ALL Default=YES;"
SITE = 'slurm { version = "24.11", controllers = head1, nodes = work, configless = true }\n'


@pytest.mark.parametrize(
    ("version", "lines", "expected"),
    [
        # What a configless controller hands out.
        ("24.11", f"{STACK}include *.conf.d/x", NOT_SERVED),
        ("24.11", f"{STACK}include a.con?{SPANK}", NOT_SERVED),
        ("24.11", f"{STACK}include a.conf;==> /etc/slurm/a.conf;include d/*", NOT_SERVED),
        ("24.11", f"{STACK}include a.conf{SPANK}", ""),
        ("23.02", f"{STACK}include a.conf{SPANK}", NOT_SERVED),
        ("24.11", f"{STACK}include /etc/slurm/plugstack.conf.d/*.conf", ""),
        ("24.11", f"==> plugstack.conf;include a*{SPANK}", ""),
        ("24.11", f"{CONFIGLESS}Include d/a;==> /etc/slurm/d/a;KillWait=40", NOT_SERVED),
        ("24.11", f"{CONFIGLESS}Include ./a.conf{PART}", NOT_SERVED),
        ("24.11", f"{CONFIGLESS}Include /etc/slurm/a.conf{PART}", NOT_SERVED),
        ("24.11", f"{CONFIGLESS}Include a.conf{PART}", ""),
        ("21.08", f"{NO_CGROUPS}{CONFIGLESS}Include a.conf{PART}", NOT_SERVED),
        ("24.11", f"{CONFIGLESS}Include /shared/a.conf", ""),
        ("24.11", f"{CONFIGLESS}Prolog=prolog.d/*", NOT_SERVED),
        ("24.11", f"{CONFIGLESS}Epilog=d/e;==> /etc/slurm/d/e;#!/bin/sh", NOT_SERVED),
        ("24.11", f"{CONFIGLESS}Epilog=e;==> /etc/slurm/e;#!/bin/sh", ""),
        ("24.11", f"{CONFIGLESS}Prolog=/etc/slurm/prolog.d/*", ""),
        # Addresses of other hosts.
        ("24.11", f"{PAIR}StorageHost=sql;DbdAddr=127.0.0.1", LOOPBACK),
        ("24.11", f"{PAIR}StorageHost=sql;DbdAddr=db2", LOOPBACK),
        ("24.11", f"{PAIR}StorageHost=sql;DbdAddr=10.0.0.1", ""),
        ("24.11", PAIR, LOOPBACK),
        ("24.11", f"{PAIR}StorageHost=localhost;StorageBackupHost=db1", ""),
        ("24.11", f"{DBD}DbdAddr=localhost;StorageHost=localhost", ""),
        ("24.11", "SlurmctldAddr=127.0.0.1", "error slurm-peer-on-loopback"),
        ("24.11", f"{TRACKED}AccountingStorageBackupHost=localhost", LOOPBACK),
        ("24.11", f"{TRACKED}AccountingStorageBackupHost=db2", ""),
        # A file of the same name.
        ("24.11", f"Include /etc/slurm-llnl/a.conf{PART}", ELSEWHERE),
        ("24.11", f"Include /etc/slurm/conf.d/a.conf{PART}", ELSEWHERE),
        ("24.11", f"Include /etc/a.conf{PART}", "error unreadable-file"),
        ("24.11", f"Include /opt/slurm/etc/a.conf{PART}", ""),
        ("24.11", f"Include /shared/b.conf{PART}", ""),
        ("24.11", f"Include /shared/a.conf{PART};==> /shared/a.conf;KillWait=50", ""),
        ("24.11", "Prolog=/opt/p;==> /etc/slurm/p;#!/bin/sh", ELSEWHERE),
        ("24.11", "Prolog=/opt/p;Epilog=/etc/slurm/p;==> /etc/slurm/p;#!/bin/sh", ""),
        # Power saving that is off.
        ("24.11", f"{PROGRAMS}SuspendTime=NONE", OFF),
        ("20.11", f"{NO_CGROUPS}{PROGRAMS}SuspendTime=-1", OFF),
        ("24.11", f"{PROGRAMS}PartitionName=q Nodes=n1 SuspendTime=-1", OFF),
        ("26.05", f"{PROGRAMS}SuspendTime=-1", ""),
        ("24.11", f"{PROGRAMS}SuspendTime=-1;PartitionName=q Nodes=n1 SuspendTime=60", ""),
        ("24.11", "ResumeProgram=/bin/on;SuspendTime=-1", ""),
        ("24.11", "KillWait=40;SuspendTime=-1", ""),
        # A weight that is lost in rounding, and a slurmdbd that slurmctld does not trust.
        ("24.11", "PriorityWeightPartition=1", "warning slurm-option-without-effect"),
        ("24.11", "PriorityWeightPartition=1;PriorityFlags=NO_NORMAL_PART", ""),
        ("24.11", "PriorityWeightPartition=1;PriorityWeightJobSize=1000", ""),
        ("24.11", f"{ON_DB1}{DBD}SlurmUser=slurm", "warning slurm-options-conflict"),
        ("24.11", f"{ON_DB1}{DBD}SlurmUser=root", ""),
        # Settings that run together.
        ("24.11", "SchedulerParameters=defer,bf_continueKillWait=40", "warning invalid-value"),
        ("24.11", "SchedulerParameters=deferreturntoservice=2", "warning invalid-value"),
        ("24.11", "SlurmdLogFile=/var/log/d.logSlurmdDebug=info", "error invalid-value"),
        ("24.11", f"NodeName=n5 {NODE} Features=fastWeight=2", "error invalid-value"),
        ("24.11", f"{DBD}StorageLoc=acctStorageUser=slurm", "error invalid-value"),
        ("24.11", f'NodeName=n5 {NODE} State=DOWN Reason="BadState=3"', ""),
        ("24.11", "CommunicationParameters=EnableIPv6,KeepAliveTime=30", ""),
        ("24.11", "PartitionName=q Nodes=n1 TRESBillingWeights=CPU=1,Mem=1G", ""),
        # Flags that a search finds.
        ("24.11", "SchedulerParameters=no_bf_continue", "warning invalid-value"),
        ("24.11", "SchedulerParameters=bf_continue=no", "warning invalid-value"),
        ("24.11", "SlurmctldParameters=enable_configlessReturnToService", "warning invalid-value"),
        ("24.11", "SchedulerParameters=bf_continue=yes", ""),
        ("24.11", 'SchedulerParameters="bf_continue defer"', ""),
    ],
)
def test_lines_added_to_a_healthy_config(shop, version, lines, expected):
    assert named(findings(shop, lines, version)) == expected


@pytest.mark.parametrize(
    ("version", "lines", "severities"),
    [
        ("20.11", PARTITION, ["error"]),
        ("26.05", f"NodeName=DEFAULT {NODE};{PARTITION}", ["warning"]),
        ("24.11", f"MaxNodeCount=10;{PARTITION}", []),
        ("24.11", f"Include /shared/nodes.conf;{PARTITION}", []),
        ("24.11", "PartitionName=p Nodes=n1 Default=YES", []),  # unknown-node
        ("24.11", "", []),  # a client's
    ],
)
def test_a_cluster_without_nodes(shop, version, lines, severities):
    found = findings(shop, HEAD + lines, version, alone=True)
    assert [each.severity for each in found if each.rule == "no-node"] == severities


def test_a_switch_that_has_the_name_of_another_is_one_finding(shop):
    leaves = "SwitchName=s1 Nodes=n[1-2];SwitchName=s1 Nodes=n[3-4]"
    lines = f"TopologyPlugin=topology/tree;==> topology.conf;{leaves};SwitchName=t Switches=s[1-2]"
    assert named(findings(shop, lines)) == "error switches-not-a-tree"


def of_hosts(shop, text):
    return examples.run(Example(bad=True, versions={}, text=text.replace(";", "\n")), shop)


@pytest.mark.parametrize(
    ("primary", "backup", "expected"),
    [
        ("DbdAddr=localhost", "DbdAddr=10.0.0.1", ""),
        ("DbdAddr=10.0.0.1", "DbdAddr=localhost", "error slurm-peer-on-loopback"),
    ],
)
def test_only_the_backups_copy_counts_where_it_is_seen(shop, primary, backup, expected):
    copies = {"db1": primary, "db2": backup}
    text = "".join(
        f"{PAIR.replace('==> ', f'==> {host}: ')}StorageHost=sql;{line};"
        for host, line in copies.items()
    )
    assert named(of_hosts(shop, text)) == expected


def test_the_primary_is_not_its_own_backup(shop):
    text = f"{DBD.replace('==> ', '==> db1: ')}DbdBackupHost=localhost"
    assert named(of_hosts(shop, text)) == "error slurm-peer-on-loopback"


@pytest.mark.parametrize(
    ("line", "lies_at", "is_reported"),
    [
        ("include : /shared/a.conf", "/etc/condor/a.conf", True),
        ("LOCAL_CONFIG_FILE = /shared/a.conf", "/etc/condor/a.conf", True),
        ("include ifexist : /shared/a.conf", "/etc/condor/a.conf", False),
        ("include : /shared/a.conf", "/etc/condor/config.d/a.conf", False),
    ],
)
def test_an_include_of_htcondors(shop, line, lies_at, is_reported):
    found = of_hosts(
        shop, f"==> pool.conf;CONDOR_HOST = cm;{line};==> {lies_at};MAX_JOBS_RUNNING=9"
    )
    assert (ELSEWHERE in named(found)) == is_reported


@pytest.mark.parametrize(
    ("more", "text", "expected"),
    [
        (
            'file "/etc/slurm/plugstack.conf" { source = "a", hosts = head + work }',
            "include d/*.conf",
            "error slurm-file-not-served",
        ),
        (
            "slurm { verbatim 'Include /shared/a' }\n"
            'file "/etc/slurm/a" { source = "a", hosts = head + work }',
            "KillWait=40",
            ELSEWHERE,
        ),
        ("slurm { verbatim 'SchedulerParameters=deferKillWait=40' }", "", "error invalid-value"),
        ("slurm { verbatim 'TmpFS=/scratchKillWait=40' }", "", "error invalid-value"),
    ],
)
def test_a_site(shop, more, text, expected):
    assert expected in named(of_hosts(shop, f"{SITE}{more}\n==> ./a\n{text}\n"))
