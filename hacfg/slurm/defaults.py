"""What each release does where slurm.conf says nothing."""

from hacfg.model.version import Version

# The first default, and then each release that changed it.
_DEFAULTS: dict[str, tuple[str, dict[str, str]]] = {
    "AccountingStorageHost": ("localhost", {}),
    "AccountingStoragePort": ("6819", {}),
    "AccountingStorageType": ("accounting_storage/none", {}),
    "AuthType": ("auth/munge", {}),
    "CredType": ("cred/munge", {}),
    "JobAcctGatherType": ("jobacct_gather/none", {}),
    "JobCompType": ("jobcomp/none", {}),
    "KillWait": ("30", {}),
    "MaxArraySize": ("1001", {}),
    "MaxJobCount": ("10000", {}),
    "MessageTimeout": ("10", {}),
    "MpiDefault": ("none", {}),
    "PreemptMode": ("OFF", {}),
    "PreemptType": ("preempt/none", {}),
    "PriorityType": ("priority/basic", {"23.11": "priority/multifactor"}),
    "ProctrackType": ("proctrack/pgid", {"17.11": "proctrack/cgroup"}),
    "ReturnToService": ("0", {}),
    "SchedulerType": ("sched/backfill", {}),
    "SelectType": ("select/linear", {"23.11": "select/cons_tres"}),
    "SlurmctldPort": ("6817", {}),
    "SlurmctldTimeout": ("120", {}),
    "SlurmdPort": ("6818", {}),
    "SlurmdSpoolDir": ("/var/spool/slurmd", {}),
    "SlurmdTimeout": ("300", {}),
    "SlurmdUser": ("root", {}),
    "SlurmUser": ("root", {}),
    "StateSaveLocation": ("/var/spool", {}),
    "TaskPlugin": ("task/none", {}),
    "TCPTimeout": ("2", {}),
    "TopologyPlugin": ("topology/none", {}),
    "TreeWidth": ("50", {"23.11": "16"}),
    "UnkillableStepTimeout": ("60", {}),
}
_CORES_AND_MEMORY_SINCE = "21.08"


def default(name: str, version: Version) -> str:
    """Empty for an option that has none, or none that a rule asks about."""
    first, changes = _DEFAULTS.get(name, ("", {}))
    return [first, *(text for release, text in changes.items() if version.at_least(release))][-1]


def select_parameters(select_type: str, version: Version) -> str:
    shares_nodes = select_type in ("select/cons_tres", "select/cons_res")
    return "CR_Core_Memory" if shares_nodes and version.at_least(_CORES_AND_MEMORY_SINCE) else ""
