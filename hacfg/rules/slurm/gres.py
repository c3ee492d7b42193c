"""Generic resources: what is wrong within slurm.conf, or within gres.conf."""

from collections.abc import Iterator

from hacfg.diagnostics import Label, did_you_mean, plural
from hacfg.model.hostlist import describe
from hacfg.rules.registry import Findings, error, slurm_rule
from hacfg.rules.reporting import REFUSED, graded, label_of
from hacfg.slurm.config import Config, GresLine, Value
from hacfg.slurm.devices import SHARED, autodetects, lines_by_node, named

SLURMD_REFUSES = "slurmd refuses to start"


def _resources(config: Config) -> Iterator[list[GresLine]]:
    """The lines about one resource of one node."""
    for lines in dict.fromkeys(lines_by_node(config.gres).values()):
        for name in dict.fromkeys(line.name.lower() for line in lines if line.name):
            yield named(lines, name)


@slurm_rule
def gres_not_declared(config: Config) -> Findings:
    """A node's Gres names a resource that GresTypes does not list.

    Slurm drops it without an error, and rejects the jobs that ask for it. Case counts. `mps` and
    `shard` need `gpu` in the list as well, or slurmctld refuses to start.

    Bad:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:2

    Good:

        ==> slurm.conf
        GresTypes=gpu
        NodeName=g1 Gres=gpu:2
    """
    types = config.get("GresTypes")
    if not types and not config.is_whole:
        return
    declared = set(types.items if types else ())
    implied = {"hbm"} if config.get("NodeFeaturesPlugins") else set()  # by the KNL plugins
    uses: dict[str, Value | None] = {}
    for line in config.nodes:
        for gres in line.gres:
            if gres.count and gres.name.isidentifier() and gres.name not in declared | implied:
                uses.setdefault(gres.name, line.get("Gres"))
    for name, value in uses.items():
        assert value
        yield error(
            f"`Gres` has `{name}`, which `GresTypes` does not list",
            value.span_of(name),
            related=label_of(types),
            consequence="Slurm drops it, and rejects the jobs that ask for it",
            help=did_you_mean(name, declared, f"add `{name}` to `GresTypes`"),
            option="GresTypes",
        )
    in_use = {gres.name for line in config.nodes for gres in line.gres if gres.count}
    shares = sorted(declared.intersection(SHARED) - in_use)  # `gpu-share-unusable` has the others
    if types and shares and "gpu" not in {*declared, *uses} and not config.before("19.05"):
        message = f"`GresTypes` has `{shares[0]}` without `gpu`"
        yield error(message, types.span, consequence=REFUSED, help="add `gpu`", option=types.name)


@slurm_rule
def gpu_share_unusable(config: Config) -> Findings:
    """A node has `shard` or `mps`, and no GPU to share, or the select plugin cannot share one.

    slurmd refuses to start on a node with shares and no GPU. slurmctld refuses shares with any
    plugin but select/cons_tres.

    Bad:

        ==> slurm.conf
        GresTypes=gpu,shard
        NodeName=g1 Gres=shard:8

    Good:

        ==> slurm.conf
        GresTypes=gpu,shard
        NodeName=g1 Gres=gpu:1,shard:8
    """
    plugin = config.plugin("SelectType")
    where = "a `gpu` block to this hardware" if config.image.generated else "`gpu` to `Gres`"
    for line in () if config.before("19.05") else config.nodes:
        names = {gres.name for gres in line.gres if gres.count != 0}
        share, value = next((name for name in SHARED if name in names), None), line.get("Gres")
        if not share or not value:
            continue
        if "gpu" not in names:
            yield error(
                f"`Gres` gives {describe(line.names)} `{share}`, but no GPU to share",
                value.span_of(share),
                consequence=SLURMD_REFUSES,
                help=f"add {where}, or leave `{share}` out",
                option="Gres",
            )
        elif plugin in ("select/linear", "select/cons_res"):
            yield error(
                f"`{share}` needs select/cons_tres, but `SelectType` is {plugin}",
                value.span_of(share),
                consequence=REFUSED,
                help="set `SelectType=select/cons_tres`",
                option="SelectType",
            )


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
    for lines in dict.fromkeys(lines_by_node(config.gres).values()):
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


@slurm_rule
def gres_device_repeated(config: Config) -> Findings:
    """gres.conf gives a node the same device twice.

    From 19.05 slurmd refuses to start. Before, two jobs may be given one device. A line without
    NodeName counts for every node.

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
                    yield graded(not config.before("19.05"))(
                        f"`File` in gres.conf names {path} a second time for one node",
                        value.span,
                        related=() if first is value else (Label(first.span, "first here"),),
                        consequence=f"from 19.05 {SLURMD_REFUSES}",
                        help="name each device once",
                        option="File",
                    )
                    break
                owners[path] = value
