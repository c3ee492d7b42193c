"""The memory that nodes have, and that jobs get unless they ask."""

from hacfg.diagnostics import Label
from hacfg.model.hostlist import describe
from hacfg.rules.registry import Findings, slurm_rule, warning
from hacfg.rules.reporting import graded, label_of
from hacfg.slurm.config import Config, NodeLine, Partition, Value, whole_number
from hacfg.slurm.defaults import select_parameters

_DEFAULTS = ("DefMemPerCPU", "DefMemPerNode", "DefMemPerGPU")


def _is_scheduled(config: Config, partition: Partition) -> bool:
    """Whether jobs in the partition use up a node's memory."""
    given = partition.record.own.get("selecttypeparameters") or config.get("SelectTypeParameters")
    if given:
        return "memory" in given.text.lower()
    plugin = config.plugin("SelectType") or ""
    return config.certainly(lambda version: "Memory" in select_parameters(plugin, version))


def _in_effect(config: Config, partition: Partition, prefix: str) -> Value | None:
    """Of DefMemPer or MaxMemPer: the partition's, or else the cluster's. Zero is no limit."""
    for get in (partition.get, config.get):
        per_node, per_cpu = get(f"{prefix}Node"), get(f"{prefix}CPU")
        if per_node and per_cpu and not config.since("20.11"):
            return None
        if value := per_node or per_cpu:
            return value if whole_number(value) else None
    return None


@slurm_rule
def real_memory_unset(config: Config) -> Findings:
    """Nodes have no RealMemory.

    Slurm does not take the figure from slurmd: it gives each node 1 MB, and rejects any job that
    asks for more. Where memory is scheduled and has a default, that is every job.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4] CPUs=8
        PartitionName=batch Nodes=ALL

    Good:

        ==> slurm.conf
        NodeName=n[1-4] CPUs=8 RealMemory=30000
        PartitionName=batch Nodes=ALL
    """
    # A site gets `hardware-unknown`. FastSchedule=0 uses slurmd's figure.
    if config.image.generated or not config.is_whole or config.number("FastSchedule") == 0:
        return
    unset: dict[NodeLine, None] = {}
    default = None
    for partition in config.partitions:
        lines = [line for line in config.lines_of(partition) if not line.get("RealMemory")]
        unset |= dict.fromkeys(lines)
        if lines and _is_scheduled(config, partition):
            value = _in_effect(config, partition, "DefMemPer")
            default = value if (whole_number(value) or 0) > 1 else default
    if unset:
        jobs = f"no job with the default `{default.name}`" if default else "no job with `--mem`"
        yield graded(bool(default))(
            f"no `RealMemory` is given for {describe(n for line in unset for n in line.names)}",
            next(iter(unset)).span,
            related=label_of(default, "the default"),
            consequence=f"Slurm gives each of them 1 MB, so {jobs} can run there",
            help="set `RealMemory` a little below what `slurmd -C` prints",
            option="RealMemory",
        )


def _lacks_default(config: Config, partition: Partition) -> bool:
    sharing = partition.get("OverSubscribe")
    if not _is_scheduled(config, partition) or (sharing and sharing.text.upper() == "EXCLUSIVE"):
        return False
    # With a maximum, a job cannot have all of it.
    keys = (*_DEFAULTS, "MaxMemPerCPU", "MaxMemPerNode")
    if any(partition.get(key) or config.get(key) for key in keys):
        return False
    return any(line.cpus > 1 and line.get("RealMemory") for line in config.lines_of(partition))


@slurm_rule
def no_default_memory(config: Config) -> Findings:
    """Memory is scheduled, and there is no DefMemPerCPU or DefMemPerNode.

    A job that names no memory gets all of its node's, so one job of one CPU blocks the node.
    `DefMemPerNode=0` says that this is meant.

    Bad:

        ==> slurm.conf
        SelectTypeParameters=CR_Core_Memory
        NodeName=n[1-4] CPUs=8 RealMemory=32000
        PartitionName=batch Nodes=ALL

    Good:

        ==> slurm.conf
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=4000
        NodeName=n[1-4] CPUs=8 RealMemory=32000
        PartitionName=batch Nodes=ALL
    """
    if not config.is_whole or not config.shares_nodes or config.may_rewrite_jobs:
        return
    if lacking := [each for each in config.partitions if _lacks_default(config, each)]:
        lines = (line for each in lacking for line in config.lines_of(each))
        share = min(((m // line.cpus) for line in lines if (m := line.memory or 0) > 1), default=0)
        cause = config.get("SelectTypeParameters") or config.get("SelectType") or lacking[0]
        names = describe(each.name for each in lacking)
        yield warning(
            f"`SelectTypeParameters` schedules memory, but there is no `DefMemPerCPU` for {names}",
            cause.span,
            consequence="a job that names no memory takes all of its node's, and blocks it",
            help=f"set `DefMemPerCPU`; {share} would fit every CPU",
            option="DefMemPerCPU",
        )


def _may_be_too_high(config: Config) -> bool:
    """False if every default fits every node and every limit, as is usual."""

    def amounts(prefix: str) -> list[int]:
        keys = (f"{prefix}CPU", f"{prefix}Node")
        values = (each for key in keys for each in (config.get(key), *config.partition_values(key)))
        return list(filter(None, map(whole_number, values)))

    bounds = [*amounts("MaxMemPer"), *(line.memory or 0 for line in config.nodes)]
    return bool(bounds) and max(amounts("DefMemPer"), default=0) > min(bounds)


def _too_high(config: Config, partition: Partition, default: Value) -> Findings:
    amount, most = whole_number(default) or 0, _in_effect(config, partition, "MaxMemPer")
    lines = config.lines_of(partition)
    sizes = [line.memory for line in lines if line.get("RealMemory") and line.memory]
    if sizes and len(sizes) == len(lines) and amount > max(sizes):
        largest = max(lines, key=lambda line: line.memory or 0)
        yield graded(not config.may_rewrite_jobs and _is_scheduled(config, partition))(
            f"`{default.name}={amount}` is more than the `RealMemory` of any node "
            f"in `{partition.name}`",
            default.span,
            related=(Label(largest.span, f"the largest has {max(sizes)} MB"),),
            consequence="a job there that names no memory is rejected",
            help="lower it, or give the partition a default of its own",
            option=default.name,
        )
    elif most and amount > (whole_number(most) or 0):
        if most.name == "MaxMemPerNode":
            is_error, effect = not config.may_rewrite_jobs, "a job that names no memory cannot run"
        elif default.name == "DefMemPerCPU":
            is_error, effect = False, "a job that names no memory is given extra CPUs to cover it"
        else:
            return  # a default for each node may well exceed the limit for each CPU
        yield graded(is_error)(
            f"`{default.name}={amount}` is more than `{most.name}={most.text}`",
            default.span,
            related=(Label(most.span, "the limit"),),
            consequence=effect,
            help="lower the default, or set one beside the limit that fits it",
            option=default.name,
        )


@slurm_rule
def default_memory_too_high(config: Config) -> Findings:
    """The default memory is more than the limit, or than any node of a partition has.

    Slurm starts and logs nothing. Jobs that name no memory cannot run, or, above MaxMemPerCPU, are
    given more CPUs than they asked for.

    Bad:

        ==> slurm.conf
        DefMemPerCPU=64000
        NodeName=n[1-4] CPUs=8 RealMemory=32000
        PartitionName=batch Nodes=ALL

    Good:

        ==> slurm.conf
        DefMemPerCPU=4000
        NodeName=n[1-4] CPUs=8 RealMemory=32000
        PartitionName=batch Nodes=ALL
    """
    for partition in config.partitions if _may_be_too_high(config) else ():
        default = _in_effect(config, partition, "DefMemPer")
        if default and (config.is_whole or not partition.undefined):
            yield from _too_high(config, partition, default)


@slurm_rule
def memory_per_cpu_and_node(config: Config) -> Findings:
    """A default or a limit of memory is given both per CPU and per node.

    Slurm keeps only one. From 20.11 that is the one per node, even if it comes from a DEFAULT line.
    A partition may use the other kind than the cluster does.

    Bad:

        ==> slurm.conf
        MaxMemPerCPU=4000
        MaxMemPerNode=30000

    Good:

        ==> slurm.conf
        MaxMemPerNode=30000
    """
    scopes: list[Config | Partition] = [config, *config.partitions]
    for scope in scopes:
        for prefix in ("DefMemPer", "MaxMemPer"):
            if (per_cpu := scope.get(f"{prefix}CPU")) and (per_node := scope.get(f"{prefix}Node")):
                lost = f"`{per_cpu.name}`" if config.since("20.11") else "one of them"
                yield warning(
                    f"`{per_cpu.name}` and `{per_node.name}` exclude each other",
                    per_cpu.span,
                    related=(Label(per_node.span),),
                    consequence=f"Slurm ignores {lost}",
                    help="keep one",
                    option=per_cpu.name,
                )
