"""What each release does where its files say nothing."""

from hacfg.model.version import Version

_DEFAULTS = {
    "slurm": {
        "AccountingStorageHost": "localhost",
        "AccountingStoragePort": "6819",
        "AccountingStorageType": "accounting_storage/none",
        "AuthType": "auth/munge",
        "CredType": "cred/munge",
        "JobAcctGatherType": "jobacct_gather/none",
        "JobCompType": "jobcomp/none",
        "KillWait": "30",
        "MaxArraySize": "1001",
        "MaxJobCount": "10000",
        "MaxJobId": "2147418112",
        "MessageTimeout": "10",
        "MpiDefault": "none",
        "PreemptMode": "OFF",
        "PreemptType": "preempt/none",
        "PriorityType": "priority/basic",
        "ProctrackType": "proctrack/pgid",
        "ReturnToService": "0",
        "SchedulerType": "sched/backfill",
        "SelectType": "select/linear",
        "SlurmctldPort": "6817",
        "SlurmctldTimeout": "120",
        "SlurmdPort": "6818",
        "SlurmdSpoolDir": "/var/spool/slurmd",
        "SlurmdTimeout": "300",
        "SlurmdUser": "root",
        "SlurmUser": "root",
        "StateSaveLocation": "/var/spool",
        "TaskPlugin": "task/none",
        "TCPTimeout": "2",
        "TopologyPlugin": "topology/none",
        "TreeWidth": "50",
        "UnkillableStepTimeout": "60",
    },
    "slurmdbd": {
        "AuthType": "auth/munge",
        "DbdPort": "6819",
        "SlurmUser": "root",
        "StorageHost": "localhost",
        "StorageLoc": "slurm_acct_db",
        "StoragePort": "3306",
    },
    "cgroup": {
        "AllowedRAMSpace": "100",
        "AllowedSwapSpace": "0",
        "CgroupMountpoint": "/sys/fs/cgroup",
        "CgroupPlugin": "autodetect",
        "ConstrainCores": "no",
        "ConstrainDevices": "no",
        "ConstrainRAMSpace": "no",
        "ConstrainSwapSpace": "no",
    },
    "node": {"Boards": "1", "RealMemory": "1", "State": "UNKNOWN", "TmpDisk": "0", "Weight": "1"},
    "partition": {
        **dict.fromkeys(("AllocNodes", "AllowAccounts", "AllowGroups", "AllowQos"), "ALL"),
        **dict.fromkeys(("Default", "Hidden", "OverSubscribe"), "NO"),
        **dict.fromkeys(("GraceTime", "MinNodes"), "0"),
        **dict.fromkeys(("MaxCPUsPerNode", "MaxNodes", "MaxTime"), "UNLIMITED"),
        **dict.fromkeys(("PriorityJobFactor", "PriorityTier"), "1"),
        "State": "UP",
    },
    "gres": {"AutoDetect": "off"},
}
# The releases that changed one of them, in order.
_CHANGES = {
    ("slurm", "MaxJobId"): {"17.02": "67043328"},
    ("slurm", "PriorityType"): {"23.11": "priority/multifactor"},
    ("slurm", "ProctrackType"): {"17.11": "proctrack/cgroup"},
    ("slurm", "SelectType"): {"23.11": "select/cons_tres"},
    ("slurm", "TreeWidth"): {"23.11": "16"},
}
_CORES_AND_MEMORY_SINCE = "21.08"


def default(table: str, name: str, version: Version) -> str:
    """For a table of the catalog. Empty if the option has no default, or none is recorded."""
    changes = _CHANGES.get((table, name), {})
    later = [text for release, text in changes.items() if version.at_least(release)]
    return later[-1] if later else _DEFAULTS.get(table, {}).get(name, "")


def select_parameters(select_type: str, version: Version) -> str:
    shares_nodes = select_type in ("select/cons_tres", "select/cons_res")
    return "CR_Core_Memory" if shares_nodes and version.at_least(_CORES_AND_MEMORY_SINCE) else ""
