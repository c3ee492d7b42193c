"""The select and preempt plugins, and the settings that must suit them."""

from collections.abc import Iterator

from hacfg.diagnostics import in_words
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import FILE_REFUSED, REFUSED, graded, label_of
from hacfg.slurm.config import Config, Value

_UNITS = {f"cr_{unit}{memory}" for unit in ("cpu", "core", "socket") for memory in ("", "_memory")}
_ACTIONS = {"cancel", "checkpoint", "requeue", "suspend", "on"}
_NO_ACTION = {"off", "cluster"}
_MODIFIERS = {"gang", "within", "priority"}


def _parameter_problems(config: Config, value: Value | None) -> Iterator[tuple[bool, str, str]]:
    """Whether it is fatal for certain, what is wrong with SelectTypeParameters, and the fix."""
    items, plugin = value.items if value else [], config.plugin("SelectType")
    bases = [item for item in items if item.lower() in (*_UNITS, "cr_memory")]
    units = [item for item in bases if item.lower() in _UNITS]
    one_task = "cr_one_task_per_core" in map(str.lower, items)
    if len(bases) > 1:
        fix = "keep one; cores and memory together are `CR_Core_Memory`"
        yield True, f"has more than one resource: {in_words(bases)}", fix
    elif units and plugin == "select/linear":
        fix = "set `SelectType=select/cons_tres` to share nodes, or else delete it"
        if not config.before("17.11"):
            what = f"has `{units[0]}`, but `SelectType` is select/linear"
            yield config.since("17.11"), what, fix
    elif one_task and units and "cpu" in units[0].lower():
        if not config.before("19.05"):
            what = f"has CR_ONE_TASK_PER_CORE beside `{units[0]}`"
            yield config.since("19.05"), what, "use `CR_Core` or `CR_Core_Memory`"
    elif not units and config.shares_nodes:
        # An item that starts like a resource may be a typo, which is reported as such.
        is_typo = any(item.lower().startswith(("cr_cp", "cr_so", "cr_core")) for item in items)
        is_typo &= "cr_core_default_dist_block" not in map(str.lower, items)
        if not is_typo and (items or (config.is_whole and config.before("21.08"))):
            what = f"names no CPU, core or socket, which `SelectType={plugin}` needs"
            yield True, what, "use `CR_Core_Memory`, `CR_Core`, or their like for CPU or Socket"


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
    select, value = config.get("SelectType"), config.get("SelectTypeParameters")
    if blamed := value or select:
        for fatal, what, fix in _parameter_problems(config, value):
            yield graded(fatal)(
                f"`SelectTypeParameters` {what}",
                blamed.span,
                related=label_of(select if value else None),
                consequence=REFUSED if fatal else f"in newer releases {REFUSED}",
                help=fix,
                option="SelectTypeParameters",
            )
    plugin, count = config.plugin("SelectType"), config.get("MaxNodeCount")
    if count and plugin in ("select/linear", "select/cons_res"):
        yield error(
            f"`MaxNodeCount` needs select/cons_tres, but `SelectType` is {plugin}",
            count.span,
            related=label_of(select),
            consequence=FILE_REFUSED,
            help="set `SelectType=select/cons_tres`, or delete it",
            option=count.name,
        )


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
    select, topology = config.get("SelectType"), config.get("TopologyPlugin")
    plugins = (config.plugin("SelectType"), config.plugin("TopologyPlugin"))
    if select and plugins == ("select/linear", "topology/tree") and not config.before("23.11"):
        yield graded(config.since("24.05"))(
            "`SelectType=select/linear` cannot go with `TopologyPlugin=topology/tree`",
            select.span,
            related=label_of(topology),
            consequence=f"from 24.05 {REFUSED}",
            help="use select/cons_tres; `OverSubscribe=EXCLUSIVE` on a partition gives whole nodes",
            option="SelectType",
        )


def _mode_problem(config: Config, modes: set[str]) -> tuple[str, str] | None:
    """What is wrong with the cluster's PreemptMode, and the fix."""
    plugin, actions = config.plugin("PreemptType"), modes & _ACTIONS
    suspends = bool(actions & {"suspend", "on"})
    if plugin == "preempt/none" and actions:
        fix = "set `PreemptType` to preempt/partition_prio or preempt/qos, or delete it"
        return "preempts jobs, but `PreemptType` chooses no plugin", fix
    is_off = not actions and (bool(modes) or config.is_whole)
    if plugin in ("preempt/qos", "preempt/partition_prio") and is_off:
        fix = "set the cluster's `PreemptMode` to REQUEUE or CANCEL; a partition may override it"
        return f"is OFF for the cluster, but `PreemptType` is {plugin}", fix
    if suspends and len(modes) == 1:
        return "has SUSPEND without GANG", "write `SUSPEND,GANG`"
    if suspends and plugin == "preempt/qos" and config.before("15.08"):
        return "has SUSPEND, which `PreemptType=preempt/qos` takes from 15.08", "use REQUEUE"
    return None


@slurm_rule
def preempt_mode_mismatch(config: Config) -> Findings:
    """PreemptMode does not suit PreemptType, or has modes that cannot go together.

    The cluster's PreemptMode needs a plugin, and a plugin needs a mode for the cluster, even if
    every partition has its own. There can be one action only, and SUSPEND needs GANG. Each of these
    stops Slurm. A partition's mode without a plugin merely does nothing.

    Bad:

        ==> slurm.conf
        PreemptMode=REQUEUE

    Good:

        ==> slurm.conf
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
    """
    mode, plugin = config.get("PreemptMode"), config.get("PreemptType")
    own = config.partition_values("PreemptMode")
    for value in filter(None, (mode, *own)):
        modes = set(value.flags)
        if len(modes & (_ACTIONS | _NO_ACTION)) > 1 or modes >= {"gang", "within"}:
            message = f"`PreemptMode={value.text}` has modes that exclude each other"
            fix = "keep one action, with either GANG or WITHIN"
            yield error(message, value.span, consequence=FILE_REFUSED, help=fix, option=value.name)
            return
    modes = set(mode.flags if mode else ())
    blamed = mode or plugin
    without_effect = [value for value in own if _ACTIONS & set(value.flags)]
    known = modes <= _ACTIONS | _NO_ACTION | _MODIFIERS
    if blamed and known and (found := _mode_problem(config, modes)):
        yield error(
            f"`PreemptMode` {found[0]}",
            blamed.span,
            related=label_of(plugin if mode else None),
            consequence=FILE_REFUSED,
            help=found[1],
            option="PreemptMode",
        )
    elif without_effect and config.plugin("PreemptType") == "preempt/none":
        yield warning(
            "a partition has a `PreemptMode`, but `PreemptType` chooses no plugin",
            without_effect[0].span,
            consequence="no job is ever preempted",
            help="set `PreemptType` and a `PreemptMode` for the cluster, or delete it",
            option="PreemptMode",
        )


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
