"""Figures of a node's line that are left out, or that cannot be what is meant."""

import re

from hacfg.diagnostics import Label
from hacfg.model.hostlist import describe
from hacfg.rules.registry import Findings, slurm_rule, warning
from hacfg.slurm.config import Config
from hacfg.slurm.nodes import SHAPE_KEYS

_LEAST_PER_CPU, _MOST_PER_CPU = 32, 900_000  # megabytes; no machine is outside these
_SMALL_MACHINE = 2048  # megabytes


def _highest_and_count(cpu_list: str) -> tuple[int, int]:
    """Of a list such as `0-3,8`. Ranges that overlap count twice."""
    ranges = re.findall(r"(?:^|,)([0-9]{1,9})(?:-([0-9]{1,9}))?(?=,|$)", cpu_list.strip("[]"))
    ends = [(int(low), int(high or low)) for low, high in set(ranges)]
    return max((high for _, high in ends), default=0), sum(high - low + 1 for low, high in ends)


@slurm_rule
def reserved_cpus_out_of_range(config: Config) -> Findings:
    """A node's CpuSpecList names a CPU that it does not have, or every one that it has.

    CPUs count from 0. With one that is not there, Slurm logs an error and reserves none. The list
    is of the CPUs that jobs may not have, so with all of them no job fits.

    Bad:

        ==> slurm.conf
        NodeName=n1 CPUs=8 CpuSpecList=7,8

    Good:

        ==> slurm.conf
        NodeName=n1 CPUs=8 CpuSpecList=6,7
    """
    for line in config.nodes if config.is_whole and not config.before("20.11") else ():
        if not (value := line.get("CPUSpecList")):
            continue
        highest, count = _highest_and_count(value.text)
        if highest >= line.cpus:
            what, effect = f"names CPU {highest}", "Slurm logs an error, and reserves none"
        elif count == line.cpus:
            what, effect = "names every CPU", "no job can run there"
        else:
            continue
        yield warning(
            f"`{value.spelling}` {what}, and `CPUs` gives the node 0 to {line.cpus - 1}",
            value.span,
            related=(Label(line.span),),
            consequence=effect,
            help="list only the CPUs that the system keeps for itself",
            option=value.name,
        )


@slurm_rule
def node_cpus_unset(config: Config) -> Findings:
    """Nodes have neither CPUs nor a count of sockets, cores or threads.

    Slurm does not take the figure from slurmd: it gives each node one CPU, so each runs one task
    at a time. `CPUs=1` says that this is meant. A node with at most 2 GB, such as a container of a
    test cluster, may well have one CPU and is not reported.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4] RealMemory=30000
        PartitionName=batch Nodes=ALL

    Good:

        ==> slurm.conf
        NodeName=n[1-4] CPUs=8 RealMemory=30000
        PartitionName=batch Nodes=ALL
    """
    # A site gets `hardware-unknown`. FastSchedule=0 uses slurmd's figure.
    if config.image.generated or not config.is_whole or config.number("FastSchedule") == 0:
        return
    bare = {line for line in config.nodes if not any(map(line.get, ("CPUs", *SHAPE_KEYS)))}
    bare -= {line for line in bare if 1 < (line.memory or 0) <= _SMALL_MACHINE}
    used = {line for each in config.partitions for line in config.lines_of(each)} if bare else ()
    lines = [line for line in config.nodes if line in bare and line in used]
    if lines and config.slurm and not config.slurm.may_misspell("CPUs"):
        yield warning(
            f"no `CPUs` is given for {describe(name for line in lines for name in line.names)}",
            lines[0].span,
            consequence="Slurm gives each of them one CPU, so each runs one task at a time",
            help="copy the `NodeName` line that `slurmd -C` prints there",
            repeats=tuple(line.span for line in lines[1:]),
            option="CPUs",
        )


@slurm_rule
def real_memory_in_other_unit(config: Config) -> Findings:
    """A node's RealMemory makes sense only in gigabytes or kilobytes.

    Slurm reads megabytes. With too few, jobs that ask for memory are rejected. With too many, the
    node is drained when it registers.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4] CPUs=32 RealMemory=128

    Good:

        ==> slurm.conf
        NodeName=n[1-4] CPUs=32 RealMemory=128000
    """
    for line in config.nodes if config.is_whole else ():
        value, memory = line.get("RealMemory"), line.memory or 0
        if not value or line.cpus == 1 or memory <= 1:
            continue
        if memory <= line.cpus * _LEAST_PER_CPU:
            unit, effect = "gigabytes", "a job that asks for memory does not fit there"
        elif memory >= line.cpus * _MOST_PER_CPU:
            unit, effect = "kilobytes", "slurmctld drains the node, which reports less"
        else:
            continue
        yield warning(
            f"`RealMemory={value.text}` looks like {unit}, and Slurm reads megabytes",
            value.span,
            consequence=effect,
            help="set it a little below what `slurmd -C` prints",
            option="RealMemory",
        )
