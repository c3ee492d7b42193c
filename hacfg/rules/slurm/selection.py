"""The select and preempt plugins, and the settings that must suit them."""

from hacfg.diagnostics import Label
from hacfg.model.runs import grouped_by
from hacfg.rules.constraints import constraint_findings
from hacfg.rules.registry import Findings, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, by_release, label_of
from hacfg.slurm.config import Config, NodeLine, Partition, Value, whole_number
from hacfg.slurm.values import number_ranges

_ACTIONS = {"cancel", "checkpoint", "requeue", "suspend", "on"}


@slurm_rule
def select_parameters_mismatch(config: Config) -> Findings:
    """SelectTypeParameters does not suit SelectType, or names two resources.

    cons_res and cons_tres need one of CR_CPU, CR_Core and CR_Socket, with or without `_Memory`;
    they have a default only from 21.08. select/linear, the default before 23.11, refuses them from
    17.11. MaxNodeCount needs cons_tres. Each of these stops slurmctld.

    Bad:

        ==> slurm.conf
        SelectType=select/cons_tres
        SelectTypeParameters=CR_Core,CR_Memory

    Good:

        ==> slurm.conf
        SelectType=select/cons_tres
        SelectTypeParameters=CR_Core_Memory
    """
    return constraint_findings(config, "select-parameters-mismatch")


@slurm_rule
def gpus_without_cons_tres(config: Config) -> Findings:
    """Nodes have GPUs, and SelectType is not select/cons_tres.

    `--gres=gpu` works, but `--gpus`, `--gpus-per-task`, `--cpus-per-gpu` and the other options that
    came with cons_tres in 19.05 are rejected.

    Bad, on Slurm 22.05:

        ==> slurm.conf
        SelectType=select/cons_res
        NodeName=g1 Gres=gpu:2

    Good, on Slurm 22.05:

        ==> slurm.conf
        SelectType=select/cons_tres
        NodeName=g1 Gres=gpu:2
    """
    plugin, select = config.plugin("SelectType"), config.get("SelectType")
    if plugin not in ("select/linear", "select/cons_res") or not config.version.at_least("19.05"):
        return
    if gres := next((line.get("Gres") for line in config.nodes if line.gpus), None):
        yield warning(
            f"nodes have GPUs in `Gres`, but `SelectType` is {plugin}",
            (select or gres).span,
            related=label_of(gres if select else None),
            consequence="jobs can use `--gres=gpu`, but not all the `--gpus…` options",
            help="set `SelectType=select/cons_tres`",
            option="SelectType",
        )


@slurm_rule
def linear_with_tree(config: Config) -> Findings:
    """select/linear is combined with topology/tree.

    23.11 logs that this will end, and from 24.05 slurmctld refuses to start.

    Bad:

        ==> slurm.conf
        SelectType=select/linear
        TopologyPlugin=topology/tree

    Good:

        ==> slurm.conf
        SelectType=select/cons_tres
        TopologyPlugin=topology/tree
    """
    return constraint_findings(config, "linear-with-tree")


@slurm_rule
def preempt_mode_mismatch(config: Config) -> Findings:
    """PreemptMode does not suit PreemptType, or has modes that cannot go together.

    The cluster's PreemptMode needs a plugin, and a plugin needs a mode for the cluster, even if
    every partition has its own. There can be one action only, and SUSPEND needs GANG. Each of these
    stops Slurm. A partition's mode without a plugin merely does nothing, and its SUSPEND kills
    jobs unless the cluster's mode has GANG.

    Bad:

        ==> slurm.conf
        PreemptMode=REQUEUE

    Good:

        ==> slurm.conf
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
    """
    return constraint_findings(config, "preempt-mode-mismatch")


@slurm_rule
def gang_on_partition(config: Config) -> Findings:
    """A partition's PreemptMode has GANG, which only the cluster's may have.

    It turns on no gang scheduling there. On 14.11, jobs that were to be suspended were cancelled
    instead. From 24.11 Slurm logs an error and ignores the word.

    Bad:

        ==> slurm.conf
        PreemptType=preempt/partition_prio
        PreemptMode=SUSPEND,GANG
        PartitionName=low PreemptMode=SUSPEND,GANG

    Good:

        ==> slurm.conf
        PreemptType=preempt/partition_prio
        PreemptMode=SUSPEND,GANG
        PartitionName=low PreemptMode=SUSPEND
    """
    effect = "it has no effect there"
    if config.before("15.08"):
        effect = "jobs that are to be suspended may be cancelled instead"
    for value in config.partition_values("PreemptMode"):
        if "gang" in value.flags:
            yield warning(
                "GANG belongs in the cluster's `PreemptMode`, not in a partition's",
                value.span_of("gang"),
                consequence=effect,
                help="take it out here, and keep it in the cluster's",
                option="PreemptMode",
            )


def _tier(partition: Partition) -> int | None:
    value = partition.get("Priority") or partition.get("PriorityTier")
    return whole_number(value) if value else 1


def _can_preempt(config: Config, usual: Value) -> bool:
    """Whether a partition that may be preempted shares a node with one of a higher tier."""
    higher: set[str] = set()
    by_tier = grouped_by(config.partitions, lambda each: _tier(each) or 0)
    for _, partitions in sorted(by_tier.items(), reverse=True):
        for each in partitions:
            is_preempted = _ACTIONS & (each.get("PreemptMode") or usual).flags.keys()
            if is_preempted and not higher.isdisjoint(each.nodes):
                return True
        higher.update(*(each.nodes for each in partitions))
    return False


@slurm_rule
def preemption_never_happens(config: Config) -> Findings:
    """preempt/partition_prio is chosen, and no partition can preempt another.

    A job preempts only jobs on its nodes whose partition has a lower `PriorityTier`, and a
    `PreemptMode` other than OFF. `PriorityJobFactor` does not count.

    Bad:

        ==> slurm.conf
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
        NodeName=n[1-4]
        PartitionName=low Nodes=ALL
        PartitionName=high Nodes=ALL PriorityJobFactor=10

    Good:

        ==> slurm.conf
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
        NodeName=n[1-4]
        PartitionName=low Nodes=ALL
        PartitionName=high Nodes=ALL PriorityTier=10
    """
    plugin, mode, partitions = (
        config.get("PreemptType"),
        config.get("PreemptMode"),
        config.partitions,
    )
    if not plugin or not mode or config.plugin("PreemptType") != "preempt/partition_prio":
        return
    tiers = set(map(_tier, partitions))
    is_known = config.knows_all_nodes and not config.has_dynamic_nodes and None not in tiers
    is_known &= len(partitions) > 1 and all(it.nodes and not it.undefined for it in partitions)
    if is_known and _ACTIONS & mode.flags.keys() and not _can_preempt(config, mode):
        why = "all partitions have the same `PriorityTier`"
        if len(tiers) > 1:
            why = (
                "no partition with a `PreemptMode` shares a node with one of higher `PriorityTier`"
            )
        yield warning(
            f"`PreemptType` goes by partitions, but {why}",
            plugin.span,
            consequence="no job is ever preempted",
            help="raise the `PriorityTier` of the partition that is to preempt, on the same nodes",
            option="PriorityTier",
        )


def _reserve_on_every_socket(line: NodeLine) -> Value | None:
    shape = line.shape
    if cpus := line.get("CPUSpecList"):
        size = shape.cores_per_socket * shape.threads_per_core
        ends = ((it.start // size, (it.stop - 1) // size) for it in number_ranges(cpus.text))
        free = 0  # the first socket that none of them is on
        for first, last in ends:
            free = last + 1 if first <= free else free
        return cpus if free >= shape.sockets else None
    count = line.get("CoreSpecCount")
    return count if (whole_number(count) or 0) > shape.cores - shape.cores_per_socket else None


@slurm_rule
def reserve_leaves_no_socket(config: Config) -> Findings:
    """Jobs get whole sockets, and a node keeps a core of every socket for the system.

    From 20.11 slurmctld refuses to start, unless `AllowSpecResourcesUsage` lets jobs have them.

    Bad:

        ==> slurm.conf
        SelectTypeParameters=CR_Socket
        NodeName=n1 Sockets=1 CoresPerSocket=8 CoreSpecCount=1

    Good:

        ==> slurm.conf
        SelectTypeParameters=CR_Core
        NodeName=n1 Sockets=1 CoresPerSocket=8 CoreSpecCount=1
    """
    given, allowed = config.get("SelectTypeParameters"), config.get("AllowSpecResourcesUsage")
    report = by_release(config, lambda version: version.at_least("20.11"))
    if not (report and given and "cr_socket" in given.text.lower() and config.shares_nodes):
        return
    if not config.is_whole or (allowed and allowed.boolean is not False):
        return
    for value in filter(None, dict.fromkeys(map(_reserve_on_every_socket, config.nodes))):
        yield report(
            f"`{value.name}` leaves no whole socket, and `SelectTypeParameters` gives out sockets",
            value.span,
            related=(Label(given.span),),
            consequence=REFUSED,
            help="use `CR_Core`, keep one socket free, or set `AllowSpecResourcesUsage=YES`",
            option=value.name,
        )
