"""Whether the gres.conf that a node reads has the resources of its line in slurm.conf."""

from collections import Counter
from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.gres import GresReaders, gres_readers
from hacfg.diagnostics import Diagnostic, Label
from hacfg.model.hostlist import describe
from hacfg.model.runs import grouped_by
from hacfg.native.image import SLURM_DIR
from hacfg.rules.registry import Findings, error, rule
from hacfg.rules.reporting import graded
from hacfg.slurm.config import Config
from hacfg.slurm.devices import SHARED, GresLines, autodetects, named
from hacfg.slurm.services import GRES_CONF

_DRAINED = "slurmd reports too few, and the node is drained"


def _skips_gres_check(config: Config) -> bool:
    return config.number("FastSchedule") == 2 and not config.since("19.05")


@rule
def gres_conf_missing(deployment: Deployment) -> Findings:
    """Nodes have GPUs in slurm.conf, and there is no gres.conf.

    slurmd then finds no GPU, and the node is drained as invalid. If only a controller that serves
    no files was given, the nodes may have their own, and this is a warning.

    Bad:

        ==> g1: slurm.conf
        NodeName=g1 Gres=gpu:2

    Good:

        ==> g1: slurm.conf
        NodeName=g1 Gres=gpu:2
        ==> g1: gres.conf
        Name=gpu File=/dev/nvidia[0-1]
    """
    if all(config.gres for config in deployment.distinct_slurm):
        return
    lacking = (r for r in gres_readers(deployment) if not r.config.gres and r.node.gpus)
    groups = grouped_by(lacking, lambda readers: (readers.config, readers.certain))
    for (config, certain), members in groups.items():
        names = [name for each in members for name in each.names]
        if not config.image.files.shows(f"{SLURM_DIR}/{GRES_CONF}"):
            deployment.caveats.skip("Slurm's gres.conf, which was not given")
        elif not _skips_gres_check(config) and (value := members[0].node.get("Gres")):
            yield graded(certain)(
                f"`Gres` gives {describe(names)} GPUs, but there is no gres.conf",
                value.span,
                consequence=_DRAINED if certain else f"unless they have their own, {_DRAINED}",
                help="write one with `Name=gpu File=/dev/nvidia[0-…]`, or with `AutoDetect`",
                hosts=tuple(names),
                option="Gres",
            )


def _amounts(readers: GresReaders, name: str) -> Iterator[tuple[str, int, int]]:
    """Each type of a resource, how many slurm.conf has of it, and how many gres.conf has."""
    items, lines = [g for g in readers.node.gres if g.name == name], named(readers.lines, name)
    typed = {bool(each.type) for each in items}
    if len(typed) > 1 or None in [g.count for g in items] + [line.count for line in lines]:
        return
    by_type = typed == {True} and readers.config.since("19.05")
    wanted, listed = Counter[str](), Counter[str]()
    for counter, resources in ((wanted, items), (listed, lines)):
        for each in resources:
            counter[f"{name}:{each.type or ''}".lower() if by_type else name] += each.count or 0
    for kind in wanted | listed:
        yield kind.removesuffix(":"), wanted[kind], listed[kind]


def _has_known_count(readers: GresReaders, name: str) -> bool:
    """Whether gres.conf says how many there are, in lines that have no error of their own."""
    lines = named(readers.lines, name)
    if any(line.miscounts or (line.has_file and not line.files) for line in lines):
        return False
    if name != "gpu":  # slurm.conf alone is enough for the others
        return bool(lines) and name not in SHARED
    if autodetects(readers.config.gres, readers.lines):
        readers.config.image.caveats.skip("the GPUs that AutoDetect finds, if slurmd can use it")
        return False
    return all(line.has_file for line in lines) or readers.config.before("19.05")


def _disagreements(readers: GresReaders, name: str) -> Iterator[Diagnostic]:
    config, lines = readers.config, named(readers.lines, name)
    amounts = [each for each in _amounts(readers, name) if each[1] != each[2]]
    if not amounts:
        return
    kind, wanted, listed = max(amounts, key=lambda each: each[1] > each[2])
    drains = wanted > listed and (name == "gpu" or config.before("19.05"))
    effect = _DRAINED if drains else "the count in slurm.conf is the one that jobs can use"
    if unsure := readers.may_have_another_file:
        effect = f"if they get this gres.conf, {effect}"
    types = sorted({line.type or "no type" for line in lines})
    others = f"; gres.conf has {describe(types)}" if lines and not listed else ""
    yield graded(drains and not unsure and not _skips_gres_check(config))(
        f"`Gres` gives {describe(readers.names)} {wanted} of `{kind}`, and gres.conf {listed}",
        (readers.node.get("Gres") or readers.node).span,
        related=tuple(Label(line.span, "in gres.conf") for line in lines[:2]),
        consequence=effect,
        help=f"make `Gres` agree with the `Type`, `File` and `Count` in gres.conf{others}",
        hosts=tuple(readers.names),
        option="Gres",
    )


@rule
def gres_count_mismatch(deployment: Deployment) -> Findings:
    """gres.conf gives a node another count or type of a resource than slurm.conf does.

    With fewer GPUs, or with none of the type, the node is drained as invalid. What gres.conf has
    in excess is never used.

    Bad:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:a100:4
        ==> gres.conf
        NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-2]

    Good:

        ==> slurm.conf
        NodeName=g1 Gres=gpu:a100:4
        ==> gres.conf
        NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-3]
    """
    for readers in gres_readers(deployment):
        config = readers.config
        if not config.gres or not config.gres.whole:
            continue
        names = [each.name for each in readers.node.gres]
        if config.is_whole:  # else a DEFAULT line in an unread file may have the Gres
            names += [line.name.lower() for line in readers.lines if line.name and line.nodes]
        for name in dict.fromkeys(names):
            if _has_known_count(readers, name):
                yield from _disagreements(readers, name)


def _known_to_lack_gpus(config: Config, names: list[str]) -> list[str]:
    site = config.image.site
    if not site:
        return []
    hardware = ((host, site.facts[host].hardware) for host in site.hosts_named(names))
    return [host for host, kind in hardware if kind and not kind.gpus]


def _offers_no_gpu(config: Config) -> bool:
    """Whether the cluster is set up for GPUs, and has none."""
    is_declared = "gpu" in config.flags("GresTypes")
    return is_declared and not (config.has_dynamic_nodes or any(it.gpus for it in config.nodes))


@rule
def gres_device_absent(deployment: Deployment) -> Findings:
    """A line of gres.conf names GPU devices for nodes that have no GPU.

    A line without NodeName is for every node that gets the file. slurmd waits 20 seconds for a
    device that is not there, and exits. Without a site, the only sign is that the node has no
    `Gres`, and this is a warning. If no node at all has one, no job can get a GPU: an error.

    Bad:

        ==> n1: slurm.conf
        GresTypes=gpu
        NodeName=g1 Gres=gpu:2
        NodeName=n1
        ==> n1: gres.conf
        Name=gpu File=/dev/nvidia[0-1]

    Good:

        ==> n1: slurm.conf
        GresTypes=gpu
        NodeName=g1 Gres=gpu:2
        NodeName=n1
        ==> n1: gres.conf
        NodeName=g1 Name=gpu File=/dev/nvidia[0-1]
    """
    without_gpus: dict[tuple[Config, GresLines], list[str]] = {}
    for readers in gres_readers(deployment):
        config, image = readers.config, readers.config.image
        lines = tuple(line for line in named(readers.lines, "gpu") if line.has_file)
        # A controller has no use for the file, unless it is the one that all hosts get.
        is_central = image.complete and deployment.group_of(image).may_run("slurmctld")
        reaches = readers.certain or is_central
        if lines and reaches and config.is_whole and not readers.node.gpus:
            without_gpus.setdefault((config, lines), []).extend(readers.names)
    for (config, lines), names in without_gpus.items():
        lacking = _known_to_lack_gpus(config, names)
        value = lines[0].get("File") or lines[0].record.name
        if not lacking and lines[0].nodes is None and _offers_no_gpu(config):
            yield error(
                "gres.conf has `Name=gpu`, but no node has a GPU in `Gres`",
                value.span,
                consequence="no job can get a GPU, yet a slurmd with this file needs the devices",
                help=f"add `Gres=gpu:{sum(it.count or 0 for it in lines)}` to the nodes with them",
                hosts=tuple(names),
                option="Gres",
            )
        elif lacking or lines[0].nodes is None:  # else `gres-count-mismatch` says it
            why = "whose hardware has no GPU" if lacking else "with no GPU in `Gres`"
            yield graded(bool(lacking))(
                f"`File` in gres.conf also applies to {describe(lacking or names)}, {why}",
                value.span,
                consequence="a slurmd that gets this file and lacks the devices waits, and exits",
                help="start the line with `NodeName=` and the nodes that have the devices",
                hosts=tuple(lacking or names),
                option="File",
            )
