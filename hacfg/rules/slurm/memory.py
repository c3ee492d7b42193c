"""The memory that nodes have, and that jobs get unless they ask."""

import math
from collections.abc import Callable
from operator import attrgetter

from attrs import frozen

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


def _for_jobs(line: NodeLine) -> int:
    """Slurm drops a MemSpecLimit that would leave nothing."""
    memory, kept = line.memory or 0, whole_number(line.get("MemSpecLimit")) or 0
    return memory - kept if kept < memory else memory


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
    if not _is_scheduled(config, partition) or _takes_whole_nodes(partition):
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

    bounds = [*amounts("MaxMemPer"), *map(_for_jobs, config.nodes)]
    return bool(bounds) and max(amounts("DefMemPer"), default=0) > min(bounds)


def _too_high(config: Config, partition: Partition, default: Value) -> Findings:
    amount, most = whole_number(default) or 0, _in_effect(config, partition, "MaxMemPer")
    lines = config.lines_of(partition)
    sizes = [_for_jobs(line) for line in lines if line.get("RealMemory") and line.memory]
    if sizes and len(sizes) == len(lines) and amount > max(sizes):
        largest = max(lines, key=_for_jobs)
        yield graded(not config.may_rewrite_jobs and _is_scheduled(config, partition))(
            f"`{default.name}={amount}` is more than the `RealMemory` that any node "
            f"in `{partition.name}` has for jobs",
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


def _takes_whole_nodes(partition: Partition) -> bool:
    values = filter(None, map(partition.get, ("OverSubscribe", "Exclusive")))
    return any(value.text.upper() in ("EXCLUSIVE", "NODE", "TOPO") for value in values)


@frozen
class _Share:
    """A default for each unit that a job gets, and what a node has of both."""

    key: str
    unit: str
    units: Callable[[NodeLine], int]
    total_key: str
    total: Callable[[NodeLine], int]


_SHARES = (
    _Share("DefMemPerCPU", "CPU", attrgetter("cpus"), "RealMemory", _for_jobs),
    _Share("DefMemPerGPU", "GPU", attrgetter("gpus"), "RealMemory", _for_jobs),
    _Share("DefCPUPerGPU", "GPU", attrgetter("gpus"), "CPUs", attrgetter("cpus")),
)
_ROUNDING = 1.125


def _default_of(config: Config, partition: Partition, share: _Share) -> Value | None:
    """None also where it does not decide whether a job fits."""
    if share.total_key == "RealMemory" and not _is_scheduled(config, partition):
        return None
    if share.unit == "GPU":
        return partition.get(share.key) or config.get(share.key)
    value = _in_effect(config, partition, "DefMemPer")
    gets_all_cpus = not partition.get("MaxCPUsPerNode")
    return value if value and value.name == share.key and gets_all_cpus else None


def _exceeding(config: Config, share: _Share) -> Findings:
    room = {it: share.total(it) // units for it in config.nodes if (units := share.units(it))}
    least = min(room.values(), default=math.inf)
    for partition in config.partitions:
        value = _default_of(config, partition, share)
        if not value or (amount := whole_number(value) or 0) <= least:
            continue
        lines = filter(room.__contains__, config.lines_of(partition))
        best = max(lines, key=room.__getitem__, default=None)
        if not best or not 0 < room[best] < amount:
            continue
        if share.unit == "CPU":
            # Where jobs share nodes, a much larger default may be meant to leave CPUs idle.
            is_slip = _takes_whole_nodes(partition) or amount <= room[best] * _ROUNDING
            if not is_slip or amount > share.total(best):  # `default-memory-too-high` says that
                continue
        yield warning(
            f"`{value.name}={amount}` for all the {share.unit}s of a node is more than the "
            f"`{share.total_key}` that any in `{partition.name}` has for jobs",
            value.span,
            related=(Label(best.span, f"room for {room[best]} to a {share.unit}"),),
            consequence=f"a job that gets all the {share.unit}s of a node, "
            "and leaves the rest to this default, is rejected",
            help="lower it, or give the partition a default of its own",
            option=value.name,
        )


@slurm_rule
def job_defaults_exceed_node(config: Config) -> Findings:
    """A default for each CPU or GPU adds up to more than any node of a partition has.

    A job that asks for all the CPUs or GPUs of a node, and leaves the rest to the default, is
    rejected. In a partition that gives out whole nodes, that is every job that names no memory.
    Elsewhere `DefMemPerCPU` is reported only if it is up to an eighth too high, as 4096 is for
    nodes with 4000 MB to a CPU.

    Bad:

        ==> slurm.conf
        DefMemPerCPU=4096
        NodeName=n[1-4] CPUs=8 RealMemory=32000
        PartitionName=batch Nodes=ALL OverSubscribe=EXCLUSIVE

    Good:

        ==> slurm.conf
        DefMemPerCPU=4000
        NodeName=n[1-4] CPUs=8 RealMemory=32000
        PartitionName=batch Nodes=ALL OverSubscribe=EXCLUSIVE
    """
    if not config.is_whole or not config.shares_nodes or config.may_rewrite_jobs:
        return
    for share in _SHARES:
        if config.get(share.key) or config.partition_values(share.key):
            yield from _exceeding(config, share)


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
