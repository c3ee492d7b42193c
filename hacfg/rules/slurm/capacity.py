"""How many nodes there are, and how many processors each has."""

from collections.abc import Iterator

from hacfg.diagnostics import Label, Span, plural
from hacfg.model.hostlist import describe
from hacfg.model.topology import Hardware
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.config import Config, NodeLine, Value, whole_number
from hacfg.slurm.nodes import SHAPE_KEYS

_MOST_NODES = 65_536


def _old_release_counts_differently(config: Config, line: NodeLine) -> bool:
    """Whether an older release would work out another shape than `line.shape`."""
    given = {key for key in SHAPE_KEYS if line.get(key)}
    if given == {"Sockets"}:  # it took the sockets from the CPUs
        return config.before("20.02")
    per_board = (whole_number(line.get("Boards")) or 1) > 1 and "SocketsPerBoard" not in given
    return per_board and not config.since("20.11")


@slurm_rule
def cpu_count_mismatch(config: Config) -> Findings:
    """A node's CPUs is no product of its sockets, cores and threads.

    Slurm logs it and takes the full product, where a count that is left out is 1. So `CPUs=8
    Sockets=2` gives two CPUs. From 20.02 to 22.05, one CPU for each socket of several cores stops
    slurmctld under cons_res and cons_tres.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4] CPUs=16 Sockets=2 CoresPerSocket=6

    Good:

        ==> slurm.conf
        NodeName=n[1-4] CPUs=12 Sockets=2 CoresPerSocket=6
    """
    generated = config.image.generated
    for line in config.nodes:
        value = line.get("CPUs")
        cpus, layout = whole_number(value), [each for each in map(line.get, SHAPE_KEYS) if each]
        if not value or not cpus or not layout or not all(map(whole_number, layout)):
            continue
        shape = line.shape
        # A DEFAULT line in an unread file may give the rest.
        spelt_out = line.get("CoresPerSocket") and line.get("ThreadsPerCore")
        if cpus in (shape.cores, shape.threads) or not (config.is_whole or spelt_out):
            continue
        if _old_release_counts_differently(config, line):
            continue
        is_error, effect = generated, f"Slurm gives each node {plural(shape.threads, 'CPU')}"
        if cpus == shape.sockets:
            if not (config.shares_nodes and config.since("20.02") and config.before("23.02")):
                continue
            is_error, effect = True, REFUSED
        fix = f"write `CPUs={shape.threads}`, or correct the others; `slurmd -C` prints them"
        if generated:
            fix = "make `cpus` the product of `sockets`, `cores_per_socket` and `threads_per_core`"
        yield graded(is_error)(
            f"`CPUs={cpus}` is not `Sockets` x `CoresPerSocket` x `ThreadsPerCore`, which is "
            f"{shape.sockets} x {shape.cores_per_socket} x {shape.threads_per_core}",
            value.span,
            related=tuple(Label(each.span) for each in layout),
            consequence=effect,
            help=fix,
            option="CPUs",
        )


@slurm_rule
def reserve_takes_whole_node(config: Config) -> Findings:
    """MemSpecLimit or CoreSpecCount keeps all of a node for the system.

    Slurm logs it, and reserves no memory, or one core, instead. MemSpecLimit is the memory that
    jobs may not have, not what they may.

    Bad:

        ==> slurm.conf
        NodeName=n1 CPUs=8 RealMemory=30000 MemSpecLimit=30000

    Good:

        ==> slurm.conf
        NodeName=n1 CPUs=8 RealMemory=30000 MemSpecLimit=2000
    """
    for line in config.nodes:
        totals = (
            ("MemSpecLimit", line.memory, "MB of `RealMemory`", "reserves no memory"),
            ("CoreSpecCount", line.shape.cores, "cores", "reserves one core"),
        )
        for key, total, what, effect in totals:
            value = line.get(key)
            is_known = config.is_whole or (key == "MemSpecLimit" and line.get("RealMemory"))
            if value and total and is_known and (whole_number(value) or 0) >= total:
                yield warning(
                    f"`{key}={value.text}` leaves jobs none of the node's {total} {what}",
                    value.span,
                    related=(Label(line.span),),
                    consequence=f"Slurm logs an error, and {effect} instead",
                    help="give only the share that the system keeps for itself",
                    option=key,
                )


def _checks_hardware(config: Config) -> bool:
    """Whether slurmctld holds a node to the CPUs and memory on its line."""
    overridden = "config_overrides" in config.flags("SlurmdParameters")
    return not overridden and config.number("FastSchedule") not in (0, 2)


def _excesses(
    config: Config, line: NodeLine, hardware: Hardware
) -> Iterator[tuple[Value | None, str, int, Span]]:
    gpus = sum(gpu.number for gpu in hardware.gpus)
    if line.gpus > gpus:
        yield line.get("Gres"), "GPUs", gpus, hardware.at.head
    if not _checks_hardware(config):
        return
    state = line.get("State")
    usual = "90" if state and state.text.upper() == "CLOUD" else "100"
    percent = config.flags("SlurmctldParameters").get("node_reg_mem_percent", usual)
    memory, cpus = hardware.memory_mib, hardware.cpu_count
    needed = (line.memory or 0) * (int(percent) if percent.isdecimal() and len(percent) < 4 else 0)
    if memory and needed > memory * 100:
        yield line.get("RealMemory"), "MiB", memory, hardware.at["memory"]
    # `cpus` may count cores; and a build's line is the hardware itself.
    if cpus and not config.image.generated and line.cpus > cpus * (hardware.threads_per_core or 1):
        yield line.get("CPUs") or line.record.name, "CPUs", cpus, hardware.at["cpus"]


@slurm_rule
def node_exceeds_hardware(config: Config) -> Findings:
    """A node's RealMemory, CPUs or GPUs are more than the site's hardware has.

    slurmd reports what it finds, and slurmctld drains the node as invalid. The kernel keeps some of
    the memory that is fitted, so give the hardware the figure that `slurmd -C` prints.

    Bad:

        slurm { version = "24.11", controllers = head1, nodes = work }
        ==> head1: slurm.conf
        NodeName=n[1-4] CPUs=4 RealMemory=16000

    Good:

        slurm { version = "24.11", controllers = head1, nodes = work }
        ==> head1: slurm.conf
        NodeName=n[1-4] CPUs=4 RealMemory=8000
    """
    if not (site := config.image.site):
        return
    for line in config.nodes:
        hosts = site.hosts_named(line.hostnames) or site.hosts_named(line.names)
        for hardware, names in site.names_by(hosts, lambda facts: facts.hardware).items():
            for value, unit, has, span in _excesses(config, line, hardware) if hardware else ():
                assert value
                yield error(
                    f"`{value.name}` is more than the {has} {unit} of {describe(names)}",
                    value.span,
                    related=(Label(span, "the hardware"),),
                    consequence="slurmctld drains them when they register",
                    help="lower it to what `slurmd -C` prints there, or correct the `hardware`",
                    hosts=tuple(names),
                    option=value.name,
                )


@slurm_rule
def too_many_nodes(config: Config) -> Findings:
    """There are more nodes than MaxNodeCount, or than the 65,536 that Slurm can hold.

    MaxNodeCount counts the nodes of slurm.conf as well as dynamic ones, and slurmctld refuses to
    start with more. From 24.11 it does so above 65,536 too. Older releases do not check that,
    although their host lists support no more.

    Bad:

        ==> slurm.conf
        MaxNodeCount=100
        NodeName=n[1-128]

    Good:

        ==> slurm.conf
        MaxNodeCount=256
        NodeName=n[1-128]
    """
    count, limit = len(config.node_lines), config.get("MaxNodeCount")
    allowed = whole_number(limit)
    if limit and allowed is not None and allowed < count:
        yield error(
            f"`MaxNodeCount={allowed}` is less than the {plural(count, 'node')} defined",
            limit.span,
            consequence=REFUSED,
            help=f"write {count}, plus the number of dynamic nodes",
            option=limit.name,
        )
    elif count > _MOST_NODES:
        cluster = config.image.site.slurm if config.image.site else None
        yield graded(config.since("24.11"))(
            f"the `NodeName` lines define {count:,} nodes, and Slurm holds {_MOST_NODES:,}",
            config.nodes[-1].span,
            consequence=f"its host lists support no more, and from 24.11 {REFUSED}",
            help="split them among several clusters",
            hosts=cluster.controllers.names if cluster else (),
            option="NodeName",
        )
