"""Whether the gres.conf that a node reads agrees with its line in slurm.conf.

Each node may have a gres.conf of its own. One on another host is taken to stand for those of the
nodes whose own were not given.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from operator import itemgetter

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.diagnostics import Diagnostic, Label
from hacfg.model.hostlist import describe, labels
from hacfg.model.hostnames import short
from hacfg.model.runs import grouped_by, runs
from hacfg.native.image import SLURM_DIR
from hacfg.rules.registry import Findings, rule
from hacfg.rules.reporting import graded
from hacfg.slurm.config import Config, NodeLine
from hacfg.slurm.devices import SHARED, GresLines, autodetects, lines_by_node, named
from hacfg.slurm.services import GRES_CONF

_DRAINED = "slurmd reports too few, and the node is drained"


@frozen
class _Readers:
    """Nodes of one NodeName line that read the same lines of one gres.conf."""

    config: Config
    node: NodeLine
    lines: GresLines
    names: list[str]
    certain: bool  # that this is their gres.conf, and not a copy on another host


def _short_names(lists: Iterable[Sequence[str]]) -> Iterator[str]:
    """A list whose names are all short already costs no Python for each."""
    return chain.from_iterable(some if labels(some) is some else map(short, some) for some in lists)


def _nodes_by_config(deployment: Deployment) -> Iterator[tuple[Config, list[str], bool]]:
    """Each distinct pair of files, the nodes to judge by it, and whether it is surely theirs."""
    alike: dict[object, list[Config]] = {}
    controllers = {each.local_slurm for each in deployment.groups if each.may_run("slurmctld")}
    with_gres = {c for c in deployment.distinct_slurm if c.gres or any(n.gres for n in c.nodes)}
    for config, first in deployment.slurm_alike.items():
        fetches = not config.gres and config.is_configless and config not in controllers
        if config.slurm and not fetches and first in with_gres:
            alike.setdefault((config.slurm, config.gres, config.plausible), []).append(config)
    if not alike:
        return
    with_own_file = set(_short_names(each.image.hosts for each in deployment.slurm if each.gres))
    any_has_file = any(each.gres for each in deployment.slurm)
    for configs in alike.values():
        config = configs[0]
        nodes = list(chain.from_iterable(it.names[: len(it.hostnames)] for it in config.nodes))
        node_hosts = list(_short_names(it.hostnames[: len(it.names)] for it in config.nodes))
        hosts = set(_short_names(each.image.hosts for each in configs))
        own = compress(zip(node_hosts, nodes, strict=True), map(hosts.__contains__, node_hosts))
        yield config, list(map(itemgetter(1), sorted(own))), True
        central = [each for each in configs if each in controllers]
        # Images that are named after roles show no node's file, but may show a typical one.
        typical = config.gres and hosts.isdisjoint(node_hosts)
        if typical or (central and (config.gres or not any_has_file)):
            uncovered = set(node_hosts) - hosts - with_own_file
            rest = list(compress(nodes, map(uncovered.__contains__, node_hosts)))
            yield (central or configs)[0], rest, bool(central) and config.is_configless


def _readers(deployment: Deployment) -> Iterator[_Readers]:
    for config, nodes, certain in _nodes_by_config(deployment):
        lines = lines_by_node(config.gres)
        alike: dict[tuple[NodeLine, GresLines], list[str]] = {}
        for (node, own), run in runs(nodes, config.node_lines.get, lines.get):
            alike.setdefault((node, own or lines[None]), []).extend(run)
        for (node, own), names in alike.items():
            yield _Readers(config, node, own, names, certain)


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
    lacking = (r for r in _readers(deployment) if not r.config.gres and r.node.gpus)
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


def _amounts(readers: _Readers, name: str) -> Iterator[tuple[str, int, int]]:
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


def _has_known_count(readers: _Readers, name: str) -> bool:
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


def _may_be_for_another_node(readers: _Readers) -> bool:
    """A file that names no nodes, in a cluster whose GPUs differ, is likely one node's own."""
    config = readers.config
    if readers.certain or any(line.nodes is not None for line in config.gres_lines):
        return False
    return len({node.gres for node in config.nodes if node.gpus}) > 1


def _disagreements(readers: _Readers, name: str) -> Iterator[Diagnostic]:
    config, lines = readers.config, named(readers.lines, name)
    amounts = [each for each in _amounts(readers, name) if each[1] != each[2]]
    if not amounts:
        return
    kind, wanted, listed = max(amounts, key=lambda each: each[1] > each[2])
    drains = wanted > listed and (name == "gpu" or config.before("19.05"))
    effect = _DRAINED if drains else "the count in slurm.conf is the one that jobs can use"
    if unsure := _may_be_for_another_node(readers):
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
    for readers in _readers(deployment):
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


@rule
def gres_device_absent(deployment: Deployment) -> Findings:
    """A line of gres.conf names GPU devices for nodes that have no GPU.

    A line without NodeName is for every node that gets the file. slurmd waits 20 seconds for a
    device that is not there, and exits. Without a site, the only sign is that the node has no
    `Gres`, and this is a warning.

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
    for readers in _readers(deployment):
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
        if lacking or lines[0].nodes is None:  # else `gres-count-mismatch` says it
            why = "whose hardware has no GPU" if lacking else "with no GPU in `Gres`"
            yield graded(bool(lacking))(
                f"`File` in gres.conf also applies to {describe(lacking or names)}, {why}",
                value.span,
                consequence="a slurmd that gets this file and lacks the devices waits, and exits",
                help="start the line with `NodeName=` and the nodes that have the devices",
                hosts=tuple(lacking or names),
                option="File",
            )
