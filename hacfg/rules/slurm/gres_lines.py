"""The lines of gres.conf that one node reads, against each other."""

from collections.abc import Iterator
from itertools import pairwise

from attrs import frozen

from hacfg.diagnostics import Label, Span, plural
from hacfg.model.runs import grouped_by
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import SLURMD_REFUSES, graded
from hacfg.slurm.config import Config, GresLine, Value
from hacfg.slurm.devices import SHARED, GresLines, autodetects, lines_by_node, named

_MOST_DEVICES = 1024


def _line_sets(config: Config) -> Iterator[GresLines]:
    """All that some node reads."""
    return iter(dict.fromkeys(lines_by_node(config.gres).values()))


def _by_resource(lines: GresLines) -> dict[str, list[GresLine]]:
    groups = grouped_by(lines, lambda line: (line.name or "").lower())
    return {name: group for name, group in groups.items() if name}


def _resources(config: Config) -> Iterator[list[GresLine]]:
    """The lines about one resource of one node."""
    return (each for lines in _line_sets(config) for each in _by_resource(lines).values())


@slurm_rule
def gres_partly_typed(config: Config) -> Findings:
    """A node has a resource both with a type and without one.

    slurmd refuses to start: for gres.conf in every release, and for slurm.conf from 19.05.

    Bad:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:a100:2,gpu:1

    Good:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:a100:2,gpu:t4:1
    """
    fix = "give each a type, or none"
    if config.image.generated:
        fix = "give each block a type, as in `gpu a100 { … }`, or none"
    for node in () if config.before("19.05") else config.nodes:
        typed = {each.name for each in node.gres if each.type}
        mixed = [g.name for g in node.gres if g.count and not g.type and g.name in typed]
        if mixed and (value := node.get("Gres")):
            yield graded(config.since("19.05"))(
                f"`Gres` has `{mixed[0]}` both with a type and without",
                value.span,
                consequence=SLURMD_REFUSES,
                help=fix,
                option="Gres",
            )
    for lines in () if config.image.generated else _resources(config):  # it mirrors slurm.conf
        with_type = [line for line in lines if line.type]
        if with_type and (bare := [line for line in lines if not line.type]):
            yield error(
                f"gres.conf has `{bare[0].name}` both with a `Type` and without",
                bare[0].span,
                related=(Label(with_type[0].span, "with one"),),
                consequence=SLURMD_REFUSES,
                help=fix,
                option="Type",
            )


@slurm_rule
def gpu_without_file(config: Config) -> Findings:
    """A GPU in gres.conf has no File, and AutoDetect is off.

    From 19.05 slurmd drops such a GPU, and the node is drained for having too few.

    Bad:

        ==> gres.conf
        Name=gpu Count=2

    Good:

        ==> gres.conf
        Name=gpu File=/dev/nvidia[0-1]
    """
    if not config.gres or not config.gres.whole or config.before("19.05"):
        return
    for lines in _line_sets(config):
        for line in () if autodetects(config.gres, lines) else named(lines, "gpu"):
            if line.count and not line.has_file:
                yield graded(config.since("19.05"))(
                    "this GPU in gres.conf has no `File`",
                    line.span,
                    consequence="from 19.05 slurmd drops it, and the node is drained",
                    help="name the devices, as in `File=/dev/nvidia[0-3]`, or set `AutoDetect`",
                    option="File",
                )


@slurm_rule
def gres_count_differs_from_files(config: Config) -> Findings:
    """A line of gres.conf has another Count than it has devices in File.

    slurmd refuses to start. Only `mps` and `shard` may have many of one device.

    Bad:

        ==> gres.conf
        Name=gpu File=/dev/nvidia[0-1] Count=4

    Good:

        ==> gres.conf
        Name=gpu File=/dev/nvidia[0-3]
    """
    for line in config.gres_lines:
        if line.miscounts and (count := line.get("Count")) and (file := line.get("File")):
            yield graded(not config.before("17.02"))(
                f"`Count={count.text}` in gres.conf, but `File` names "
                f"{plural(len(line.files), 'device')}",
                count.span,
                related=(Label(file.span),),
                consequence=SLURMD_REFUSES,
                help="list every device; `Count` is then not needed",
                option="Count",
            )


def _is_needed(config: Config, line: GresLine, earlier: int) -> bool:
    """Whether a node may take more than the earlier devices. slurmd drops the excess."""
    nodes = (node for node in config.nodes if node.names and line.applies_to(node.names[0]))
    counts = [sum(it.count or 0 for it in node.gres if it.name == line.name) for node in nodes]
    return not 0 < max(counts, default=0) <= earlier


@slurm_rule
def gres_device_repeated(config: Config) -> Findings:
    """gres.conf gives a node the same device twice.

    From 19.05 slurmd refuses to start, unless the node's `Gres` is met before the repeat. Before,
    two jobs may be given one device. A line without NodeName counts for every node.

    Bad:

        ==> gres.conf
        Name=gpu Type=a100 File=/dev/nvidia[0-1]
        Name=gpu Type=t4 File=/dev/nvidia[1-2]

    Good:

        ==> gres.conf
        Name=gpu Type=a100 File=/dev/nvidia[0-1]
        Name=gpu Type=t4 File=/dev/nvidia[2-3]
    """
    for lines in _resources(config):
        owners: dict[str, Value] = {}
        for line in lines:
            value = line.get("File")
            if not value or (line.name or "").lower() in SHARED:
                continue
            for path in line.files:
                if first := owners.get(path):
                    is_needed = _is_needed(config, line, len(owners))
                    effect = f"from 19.05 {SLURMD_REFUSES}" if is_needed else "slurmd ignores it"
                    yield graded(is_needed and not config.before("19.05"))(
                        f"`File` in gres.conf names {path} a second time for one node",
                        value.span,
                        related=() if first is value else (Label(first.span, "first here"),),
                        consequence=effect,
                        help="name each device once",
                        option="File",
                    )
                    break
                owners[path] = value


@frozen
class _Conflict:
    what: str
    span: Span
    other: Span
    fix: str
    option: str


def _file_conflicts(config: Config, lines: GresLines) -> Iterator[_Conflict]:
    for name, own in _by_resource(lines).items():
        bare = [line for line in own if not line.has_file]
        if not bare or len(own) < 2:
            continue
        if name == "gpu" and not (autodetects(config.gres, lines) or config.before("19.05")):
            continue  # `gpu-without-file` has it
        if with_file := [line for line in own if line.has_file]:
            what = f"`{name}` both with a `File` and without"
            fix = "give each line a `File`, or none"
            yield _Conflict(what, bare[0].span, with_file[0].span, fix, "File")
        elif not any(line.type for line in own):
            what = f"`{name}` twice, with no `File` or `Type` to tell the lines apart"
            yield _Conflict(what, own[1].span, own[0].span, "keep one, with the sum", "Count")


def _detection_conflicts(lines: GresLines) -> Iterator[_Conflict]:
    values = (line.get("AutoDetect") for line in lines if line.nodes is not None)
    for first, second in pairwise(filter(None, values)):
        if first.text.lower() != second.text.lower():
            what = f"both `AutoDetect={first.text}` and `AutoDetect={second.text}`"
            yield _Conflict(what, second.span, first.span, "keep one for each node", "AutoDetect")


def _environment(line: GresLine) -> set[str]:
    """The flags that choose which variables name a job's GPUs."""
    value = line.get("Flags")
    return {flag for flag in value.flags if flag.endswith("_env")} if value else set()


def _environment_conflicts(lines: GresLines) -> Iterator[_Conflict]:
    """A line with no such flag takes those before it, but the first line then has them all."""
    gpus = sorted(named(lines, "gpu"), key=lambda line: line.span.start)
    for line in gpus[1:]:
        value, flags = line.get("Flags"), _environment(line)
        if value and flags and flags != _environment(gpus[0]):
            what = "GPUs whose `Flags` choose different environment variables"
            fix = "give the first line those flags; later lines take them from it"
            yield _Conflict(what, value.span, gpus[0].span, fix, "Flags")


@slurm_rule
def gres_lines_conflict(config: Config) -> Findings:
    """Two lines of gres.conf that one node reads exclude each other.

    slurmd refuses to start if a resource has a `File` on only some of its lines, or has several
    lines with neither `File` nor `Type`. Nor may a node's lines differ in `AutoDetect`, or in flags
    such as `amd_gpu_env`. A line without NodeName counts for every node.

    Bad:

        ==> gres.conf
        Name=scratch Count=100
        NodeName=n1 Name=scratch Count=400

    Good:

        ==> gres.conf
        NodeName=n[2-4] Name=scratch Count=100
        NodeName=n1 Name=scratch Count=400
    """
    conflicts: dict[Span, _Conflict] = {}
    for lines in _line_sets(config):
        found = (_file_conflicts(config, lines), _detection_conflicts(lines))
        for kind in (*found, _environment_conflicts(lines)):
            if conflict := next(kind, None):
                conflicts.setdefault(conflict.span, conflict)
    for each in conflicts.values():
        yield error(
            f"gres.conf gives a node {each.what}",
            each.span,
            related=(Label(each.other, "the other line"),),
            consequence=SLURMD_REFUSES,
            help=each.fix,
            option=each.option,
        )


@slurm_rule
def gres_line_ignored(config: Config) -> Findings:
    """slurmd ignores a line of gres.conf, or its AutoDetect.

    A line that starts with NodeName needs a `Name` too, unless it only sets `AutoDetect`. That
    option counts on a line of its own or after NodeName, but not on a line that starts with `Name`.

    Bad:

        ==> gres.conf
        NodeName=g1 Type=a100 File=/dev/nvidia[0-1]

    Good:

        ==> gres.conf
        NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-1]
    """
    for line in config.gres_lines:
        detection = line.get("AutoDetect")
        if not line.name and (not detection or len(line.record.own) > 1):
            yield warning(
                "this line of gres.conf has no `Name`",
                line.span,
                consequence="slurmd ignores the resource that it describes",
                help="add `Name=gpu`, or the name of another resource",
                option="Name",
            )
        elif detection and line.nodes is None:
            yield warning(
                "`AutoDetect` has no effect on a line that starts with `Name`",
                detection.span,
                consequence="slurmd logs an error, and detects nothing by it",
                help="put it on a line of its own, or start the line with `NodeName`",
                option="AutoDetect",
            )


@slurm_rule
def gres_files_on_some_nodes(config: Config) -> Findings:
    """A resource has device files on some nodes, and only a Count on others.

    slurmctld tracks it by device on all nodes as soon as one reports a `File`. It logs an error
    for the others, and takes no more than 1,024 of it on any node.

    Bad:

        ==> gres.conf
        NodeName=n1 Name=fpga File=/dev/fpga[0-1]
        NodeName=n2 Name=fpga Count=2

    Good:

        ==> gres.conf
        NodeName=n[1-2] Name=fpga File=/dev/fpga[0-1]
    """
    for name, lines in _by_resource(config.gres_lines).items():
        with_file = [line for line in lines if line.has_file]
        if name in ("gpu", *SHARED) or not with_file or any(it.nodes is None for it in lines):
            continue
        tracked = frozenset[str]().union(*(line.nodes or () for line in with_file))
        if bare := next((line for line in lines if tracked.isdisjoint(line.nodes or ())), None):
            capped = f"cuts their count to {_MOST_DEVICES:,}"
            effect = capped if (bare.count or 0) > _MOST_DEVICES else "expects devices there too"
            yield warning(
                f"`{name}` has no `File` for these nodes, but has for others",
                bare.span,
                related=(Label(with_file[0].span, "with one"),),
                consequence=f"slurmctld logs an error, and {effect}",
                help="give it a `File` on every node or on none, or use two names",
                option="File",
            )
