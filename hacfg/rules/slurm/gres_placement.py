"""Whether the cores, links and shares in gres.conf fit the node that slurm.conf describes."""

from collections import Counter
from collections.abc import Callable, Iterator

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.gres import GresReaders, gres_readers
from hacfg.diagnostics import Label, plural
from hacfg.model.hostlist import describe
from hacfg.model.runs import grouped_by
from hacfg.rules.registry import Findings, rule
from hacfg.rules.reporting import SLURMD_REFUSES, graded
from hacfg.slurm.config import Gres, GresLine, Shape, Value
from hacfg.slurm.devices import SHARED, autodetects, named
from hacfg.slurm.values import number_ranges

_INVALID = "slurmctld drains the node as invalid"


@frozen
class _Misfit:
    value: Value
    what: str
    effect: str
    fix: str
    is_sure: bool = True


def _is_written(deployment: Deployment, key: str) -> bool:
    """In any gres.conf. Most have none of these keys, and then no node is looked at."""
    files = filter(None, (config.gres for config in deployment.distinct_slurm))
    return any(file.get(key) or any(line.get(key) for line in file.lines) for file in files)


def _findings(deployment: Deployment, find: Callable[[GresReaders], Iterator[_Misfit]]) -> Findings:
    """One for each value, however many kinds of node read it."""
    judged = (each for each in gres_readers(deployment) if each.config.gres and each.node.gres)
    found = ((each, misfit) for each in judged if (misfit := next(find(each), None)))
    for group in grouped_by(found, lambda pair: pair[1].value).values():
        readers, misfit = group[0]
        names = [name for each, _ in group for name in each.names]
        is_sure = misfit.is_sure and readers.config.is_whole and not readers.may_have_another_file
        yield graded(is_sure)(
            f"for {describe(names)}, {misfit.what}",
            misfit.value.span,
            related=(Label(readers.node.span, "the node"),),
            consequence=misfit.effect,
            help=misfit.fix,
            hosts=tuple(names),
            option=misfit.value.name,
        )


def _devices(readers: GresReaders) -> list[GresLine]:
    """The lines that Slurm places on cores. It drops those that slurm.conf does not ask for."""
    lines = (line for line in readers.lines if line.has_file and line.name not in SHARED)
    return [line for line in lines if readers.count(line.name or "")]


def _socket_ranges(shape: Shape) -> str:
    size = shape.cores_per_socket
    if size == 1:
        return "give the node its `Sockets` and `CoresPerSocket`, as `slurmd -C` prints them"
    sockets = (f"{n * size}-{(n + 1) * size - 1}" for n in range(min(shape.sockets, 2)))
    return f"name the cores of one socket, such as {' or '.join(sockets)}; threads do not count"


def _core_misfits(readers: GresReaders) -> Iterator[_Misfit]:
    config, shape, devices = readers.config, readers.node.shape, _devices(readers)
    if not config.is_whole or not config.version.at_least("20.11"):
        return  # older releases go by the hardware that slurmd finds
    size, fix = shape.cores_per_socket, _socket_ranges(shape)
    for value in filter(None, (line.get("Cores") for line in devices)):
        cores, written = number_ranges(value.text), f"`{value.spelling}={value.text}`"
        if cores and cores[-1].stop > shape.cores:
            what = f"{written} goes beyond the {plural(shape.cores, 'core')} in slurm.conf"
            effect = _INVALID if config.since("24.11") else f"it is ignored; from 24.11 {_INVALID}"
            yield _Misfit(value, what, effect, fix, config.since("24.11"))
        elif any(each.start % size or each.stop % size for each in cores):
            if config.version.at_least("24.11"):
                what = f"{written} has only a part of a socket of {size} cores"
                yield _Misfit(value, what, _INVALID, fix, config.since("24.11"))
        elif size < sum(map(len, cores)) < shape.cores and config.version.at_least("25.11"):
            what = f"{written} has several sockets, but not all"
            yield _Misfit(value, what, _INVALID, fix, config.since("25.11"))
    for name, lines in grouped_by(devices, lambda line: line.name).items():
        bare = [line for line in lines if not line.get("Cores")]
        if 0 < len(bare) < len(lines) and not autodetects(config.gres, readers.lines):
            what = f"`{name}` has `Cores` on other lines, but not on this"
            effect = "slurmctld takes the device to be near every core"
            yield _Misfit(bare[0].record.name, what, effect, fix, is_sure=False)


@rule
def gres_cores_mismatch(deployment: Deployment) -> Findings:
    """The Cores of a device in gres.conf do not fit the node's sockets and cores in slurm.conf.

    Slurm numbers cores from 0, socket by socket, and does not count threads, so the CPU numbers
    that `nvidia-smi topo` prints are often wrong here. From 24.11 the node is invalid with a core
    that it lacks or a part of a socket, and from 25.11 with several sockets, unless they are all.

    Bad:

        ==> slurm.conf
        NodeName=g1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 Gres=gpu:1
        ==> gres.conf
        Name=gpu File=/dev/nvidia0 Cores=0-7,16-23

    Good:

        ==> slurm.conf
        NodeName=g1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 Gres=gpu:1
        ==> gres.conf
        Name=gpu File=/dev/nvidia0 Cores=0-7
    """
    if _is_written(deployment, "Cores"):
        yield from _findings(deployment, _core_misfits)


def _link_misfits(readers: GresReaders) -> Iterator[_Misfit]:
    is_typed = any(each.type for each in readers.node.gres)
    for line in _devices(readers) if readers.config.since("19.05") else ():
        value, count = line.get("Links"), readers.count(line.name or "")
        others = [each for each in value.items if not each.isdecimal()] if value else []
        if value and others == ["-1"] and len(value.items) > count:  # else slurmd drops it
            what = f"`Links` has {len(value.items)} entries, and `Gres` {count} of `{line.name}`"
            is_used = is_typed or bool(line.get("Cores"))
            effect = _INVALID if is_used else f"once it has a type or `Cores`, {_INVALID}"
            yield _Misfit(value, what, effect, "give one entry for each device", is_used)


@rule
def gres_links_mismatch(deployment: Deployment) -> Findings:
    """The Links of a device in gres.conf has more entries than the node has such devices.

    That is what remains when a GPU is taken out of both files, and not out of the other GPUs'
    `Links`. slurmctld drains the node as invalid.

    Bad:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:a100:1
        ==> gres.conf
        Name=gpu Type=a100 File=/dev/nvidia0 Links=-1,2

    Good:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:a100:1
        ==> gres.conf
        Name=gpu Type=a100 File=/dev/nvidia0 Links=-1
    """
    if _is_written(deployment, "Links"):
        yield from _findings(deployment, _link_misfits)


def _lines_for(wanted: Gres, lines: list[GresLine]) -> list[GresLine]:
    kind = (wanted.type or "").lower()
    return [line for line in lines if not kind or kind == (line.type or "").lower()]


def _count_misfits(gres: Value, wanted: list[Gres], lines: list[GresLine]) -> Iterator[_Misfit]:
    """slurmd adds a line without a `File` for what gres.conf lacks, and can take only one such."""
    name, used, unplaced = wanted[0].name, 0, 0
    for item in wanted:
        left = item.count or 0
        for line in _lines_for(item, lines):
            if left > 0:
                used, unplaced = used + 1, unplaced + (not line.has_file)
                left -= line.count or 0
        if left > 0:
            used, unplaced = used + 1, unplaced + 1
    # `gres-lines-conflict` has lines that do not go together.
    is_reported = any(not it.has_file for it in lines[1:]) and not all(it.type for it in lines)
    if unplaced and used > 1 and not is_reported:
        placed = sum(line.count or 0 for line in lines if line.has_file)
        total = sum(item.count or 0 for item in wanted)
        what = f"`Gres` has {total} of `{name}`, and gres.conf puts {placed} of them on a `File`"
        fix = "give them lines with `File`, `Count` and any `Type`, which add up to `Gres`"
        yield _Misfit(gres, what, SLURMD_REFUSES, fix)


def _file_misfits(readers: GresReaders, name: str, lines: list[GresLine]) -> Iterator[_Misfit]:
    gpus = named(readers.lines, "gpu")
    known = {path for line in gpus for path in line.files}
    is_known = known and not autodetects(readers.config.gres, readers.lines)
    if sum(line.count or 0 for line in lines) > readers.count(name):
        return  # slurmd drops the excess, perhaps with the lines at fault
    uses = Counter(path for line in lines for path in line.files)
    for line in lines:
        file, count = line.get("File"), line.get("Count")
        strays = [path for path in line.files if path not in known]
        if file and strays and is_known:
            what = f"`{name}` is on {strays[0]}, which is no GPU's `File`"
            yield _Misfit(file, what, _INVALID, "name a device of a `Name=gpu` line")
        elif file and (repeated := [path for path in line.files if uses[path] > 1]):
            what = f"`{name}` is on {repeated[0]} more than once"
            yield _Misfit(file, what, _INVALID, "give each device one line, with the sum")
        elif file and count and line.files and (line.count or 0) % len(line.files):
            what = f"`Count={count.text}` does not divide among {len(line.files)} devices"
            yield _Misfit(
                count, what, _INVALID, "give the sum for all of them, not the share of one"
            )


def _share_misfits(readers: GresReaders) -> Iterator[_Misfit]:
    config, gres = readers.config, readers.node.get("Gres")
    if not (gres and readers.node.gpus and config.gres and config.gres.whole):
        return
    for name in SHARED if config.since("19.05") else ():
        wanted = [each for each in readers.node.gres if each.name == name and each.count]
        lines = named(readers.lines, name)
        if wanted and None not in (line.count for line in lines):
            yield from _count_misfits(gres, wanted, lines)
            yield from _file_misfits(readers, name, lines)


@rule
def gpu_share_mismatch(deployment: Deployment) -> Findings:
    """The `shard` or `mps` lines of gres.conf do not fit the node's GPUs, or its Gres.

    Without such lines slurmd spreads the shares over all GPUs. With them it refuses to start
    unless they add up to `Gres`. Shares on a device that is no GPU or is named again are lost,
    and so is what is left over when a `Count` is divided among the devices of its line. The node is
    then invalid.

    Bad:

        ==> slurm.conf
        GresTypes=gpu,shard
        NodeName=g1 Gres=gpu:2,shard:8
        ==> gres.conf
        Name=gpu File=/dev/nvidia[0-1]
        Name=shard File=/dev/nvidia[0-1] Count=4

    Good:

        ==> slurm.conf
        GresTypes=gpu,shard
        NodeName=g1 Gres=gpu:2,shard:8
        ==> gres.conf
        Name=gpu File=/dev/nvidia[0-1]
        Name=shard File=/dev/nvidia[0-1] Count=8
    """
    if any(it.flags("GresTypes").keys() & SHARED for it in deployment.distinct_slurm):
        yield from _findings(deployment, _share_misfits)


def _cloud_misfits(readers: GresReaders) -> Iterator[_Misfit]:
    config, state = readers.config, readers.node.get("State")
    is_cloud = state and state.text.upper() == "CLOUD" and config.version.at_least("22.05")
    if is_cloud and config.gres and autodetects(config.gres, readers.lines):
        own = (line.get("AutoDetect") for line in readers.lines if line.nodes is not None)
        for value in filter(None, (*own, config.gres.get("AutoDetect"))):
            what = "`AutoDetect` cannot go with `State=CLOUD`"
            effect = "slurmctld logs an error, and knows no devices of a node that is powered off"
            fix = "list their devices on lines with `NodeName` and `AutoDetect=off`"
            yield _Misfit(value, what, effect, fix, is_sure=False)


@rule
def gres_autodetect_on_cloud(deployment: Deployment) -> Findings:
    """gres.conf leaves the GPUs of cloud nodes to AutoDetect.

    From 22.05 slurmctld reads gres.conf for such nodes itself, to place jobs on them before they
    boot. It cannot detect anything, so it logs an error and goes without.

    Bad:

        ==> slurm.conf
        NodeName=c1 State=CLOUD Gres=gpu:1
        ==> gres.conf
        AutoDetect=nvml

    Good:

        ==> slurm.conf
        NodeName=c1 State=CLOUD Gres=gpu:1
        ==> gres.conf
        AutoDetect=nvml
        NodeName=c1 AutoDetect=off Name=gpu File=/dev/nvidia0
    """
    if _is_written(deployment, "AutoDetect"):
        yield from _findings(deployment, _cloud_misfits)
