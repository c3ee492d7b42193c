"""Which hosts use what a change is about. The others can keep their old files until they boot."""

import re

from hacfg.htcondor.readers import readers_of_line, runs_any
from hacfg.plan.change import Change, Kind, hosts_in
from hacfg.plan.compare.pair import Pair
from hacfg.plan.rollout.parts import Part, differing_paths, part_of
from hacfg.plan.state import Hosts
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.services import FILES, SLURM_CONF

# In slurm.conf, by table: what slurmd, slurmstepd and the commands that start jobs never look at.
_ONLY_FOR_CONTROLLERS = {
    "": re.compile(
        r"""Priority\w+ | FairShareDampeningFactor | (Def|Max)MemPer\w+ | Def\w+PerGPU | Licenses
        | JobComp\w+ | JobRequeue | JobSubmitPlugins | Requeue\w+ | MaxBatchRequeue | FirstJobId
        | MaxJob(Id|Count) | MaxDBDMsgs | Mail\w+ | Resv\w+ | ReturnToService | SchedulerType
        | (Pro|Epi)logSlurmctld | Suspend(Exc\w+|Rate) | ResumeRate | SlurmdTimeout | CompleteWait
        | Slurmctld(\w*Debug|LogFile|PidFile|Primary\w+) | SlurmSchedLog\w+ | StateSaveLocation
        | BurstBufferType | DependencyParameters | PreemptExemptTime""",
        re.VERBOSE,
    ),
    "node": re.compile("Weight|Features|State|Reason|Comment"),
    **dict.fromkeys(("partition", "nodeset", "downnodes"), re.compile(".*")),
}
_TO_REACH_A_NODE = ("NodeHostname", "BcastAddr", "Port")
_ON_NODES = ("slurmd", "sackd")  # these read all of slurm.conf, whatever they use of it


def hosts_using(change: Change, pair: Pair) -> Hosts:
    """Those of the pair's hosts on which the change is not in effect without their new files."""
    own = pair.hosts & change.hosts
    paths = differing_paths(pair.old, pair.new)
    match change.kind:
        case _ if change.file == ACCOUNTS_CONF:  # sacctmgr takes it to the database
            return frozenset()
        case Kind.ROLE | Kind.BOOT:
            return frozenset()
        case Kind.FILE:  # or else a controller serves it
            return own if change.name in paths else frozenset()
        case Kind.ACCOUNT:
            return own if change.old and change.new else frozenset()
        case Kind.OPTION if change.file == "htcondor" and (config := pair.new.htcondor):
            is_read = runs_any(config, readers_of_line(change.name.upper())) is not False
            return own if is_read else frozenset()
    if change.file not in FILES and change.kind not in (Kind.HOST, Kind.ADDRESS):
        return own
    if {Part.SLURM, Part.OTHER}.isdisjoint(map(part_of, paths)) or not pair.new.group.slurm:
        return frozenset()  # it fetches Slurm's files, or has none
    servers = pair.hosts & hosts_in(n for n in change.needs if n.service not in _ON_NODES)
    if _is_for_controllers(change):
        return servers
    return pair.hosts if _is_about_reaching_nodes(change) else own | servers


def _is_for_controllers(change: Change) -> bool:
    if _is_about_a_node(change):
        return change.new is None  # it does no harm to know of a node that is gone
    names = _ONLY_FOR_CONTROLLERS.get(change.record.partition(" ")[0])
    is_understood = change.file == SLURM_CONF and change.kind in (Kind.OPTION, Kind.RECORD)
    return bool(is_understood and names and names.fullmatch(change.name))


def _is_about_a_node(change: Change) -> bool:
    return change.kind is Kind.HOST or (change.kind is Kind.RECORD and change.name == "NodeName")


def _is_about_reaching_nodes(change: Change) -> bool:
    """Nodes pass on each other's messages, and some commands call them, so all must know."""
    if _is_about_a_node(change) or change.kind is Kind.ADDRESS:
        return any(need.service == "slurmctld" for need in change.needs)
    return change.record == "node" and change.name in _TO_REACH_A_NODE
