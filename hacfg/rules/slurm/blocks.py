"""The blocks, rings and toruses of a topology."""

import math
import re
from collections.abc import Iterator

from hacfg.diagnostics import Label, plural
from hacfg.model.hostlist import describe
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, by_release, graded, label_of
from hacfg.slurm.config import Config, Value, whole_number
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.plugin_files.topologies import (
    BLOCK,
    RING,
    TORUS,
    Kind,
    Topology,
    Unit,
    host_names,
    left_out,
    partitions_on,
    topologies,
)
from hacfg.slurm.plugin_files.yaml_file import Entry

_LEVELS = 16  # of block sizes
_LARGEST_RING = 16
_AXES = "xyz"


def _of_kinds(config: Config, *kinds: Kind) -> Iterator[tuple[Topology, Kind]]:
    return ((each, each.kind) for each in topologies(config) if each.kind and each.kind in kinds)


def _sizes(value: Value | None) -> list[int]:
    """Slurm reads only the digits that each starts with."""
    found = (re.match(r"\+?[0-9]{1,10}", item) for item in (value.items if value else ()))
    return [int(each[0]) if each else 0 for each in found]


@slurm_rule
def block_sizes_invalid(config: Config) -> Findings:
    """The sizes of a block topology are not the first size times powers of two.

    The first is the size of a base block, and each other one that of 2, 4, 8 or more such blocks.
    At any other size slurmctld refuses to start.

    Bad:

        ==> topology.conf
        BlockName=b1 Nodes=n[1-4]
        BlockSizes=4,12

    Good:

        ==> topology.conf
        BlockName=b1 Nodes=n[1-4]
        BlockSizes=4,16
    """
    for topology, _ in _of_kinds(config, BLOCK):
        if not ((value := topology.block_sizes) and (sizes := _sizes(value))):
            continue
        allowed = [sizes[0] << level for level in range(_LEVELS) if sizes[0]]
        for item in [it for it, n in zip(value.items, sizes, strict=True) if n not in allowed][:1]:
            wanted = f"{sizes[0]} times a power of two" if allowed else "a number of nodes"
            yield error(
                f"`{item}` in `{value.name}` is not {wanted}",
                value.span_of(item),
                consequence=REFUSED,
                help=f"write sizes such as `{','.join(map(str, allowed[:3] or (4, 8, 16)))}`",
                option=value.name,
            )


@slurm_rule
def block_too_small(config: Config) -> Findings:
    """A block has fewer nodes than the base size, or there is no base size.

    The base size is the first of `BlockSizes`, or else the size of the first block. Before 25.05
    slurmctld refuses a smaller block, and 23.11 a larger one too. Later releases take one, so that
    nodes can join it, and refuse only a topology with neither nodes nor sizes.

    Bad:

        ==> topology.conf
        BlockName=b1 Nodes=n[1-4]
        BlockName=b2 Nodes=n[5-7]

    Good:

        ==> topology.conf
        BlockName=b1 Nodes=n[1-4]
        BlockName=b2 Nodes=n[5-7]
        BlockSizes=3
    """
    report = by_release(config, lambda release: not release.at_least("25.05"))
    for topology, _ in _of_kinds(config, BLOCK):
        if not (topology.units and topology.lists_are_plain):
            continue
        known = {*config.node_lines, *host_names(config)} if config.knows_all_nodes else None
        counts = {it: len(set(it.nodes) & (known or set(it.nodes))) for it in topology.units}
        base = next(filter(None, (*_sizes(topology.block_sizes)[:1], *counts.values())), 0)
        if not base:
            yield error(
                f"the blocks of {topology.title} have no nodes, and no size is given",
                topology.units[0].name.span,
                consequence=REFUSED,
                help="give them nodes, or give `BlockSizes` (`block_sizes` in topology.yaml)",
                option="BlockSizes",
            )
            continue
        is_counted = config.version.at_least("24.05")
        small = [it for it, n in counts.items() if (is_counted and n < base) or not it.node_lists]
        uneven = [it for it, n in counts.items() if n != base]
        if uneven and not small and config.since("23.11") and config.before("24.05"):
            yield error(
                f"{uneven[0].title} has {plural(counts[uneven[0]], 'node')}, and the first {base}",
                uneven[0].name.span,
                consequence=REFUSED,
                help="make them equal: blocks may differ only from 24.05",
                option="BlockName",
            )
        if report and small:
            others = f", as do {describe(it.name.text for it in small[1:])}" if small[1:] else ""
            yield report(
                f"{small[0].title} has fewer nodes than the base size of {base}{others}",
                small[0].name.span,
                related=label_of(topology.block_sizes, "the base size comes first here"),
                consequence=REFUSED,
                help=f"start `BlockSizes` with {counts[small[0]] or 'its size'}, or add nodes",
                option="BlockSizes",
            )


@slurm_rule
def block_repeated(config: Config) -> Findings:
    """Two blocks, rings or toruses of one topology have the same name, or share a node.

    slurmctld refuses a name that it has seen, and toruses that overlap. It takes blocks or rings
    that overlap, and then counts the node in both.

    Bad:

        ==> topology.conf
        BlockName=b1 Nodes=n[1-2]
        BlockName=b1 Nodes=n[3-4]

    Good:

        ==> topology.conf
        BlockName=b1 Nodes=n[1-2]
        BlockName=b2 Nodes=n[3-4]
    """
    for topology, kind in _of_kinds(config, BLOCK, RING, TORUS):
        firsts: dict[str, Unit] = {}
        owners: dict[str, Unit] = {}
        for unit in topology.units:
            first = firsts.setdefault(unit.name.text, unit)
            shared = [node for node in unit.nodes if owners.setdefault(node, unit) is not unit]
            if first is not unit:
                yield error(
                    f"{unit.title} is defined twice",
                    unit.name.span,
                    related=(Label(first.name.span, "first here"),),
                    consequence=REFUSED,
                    help="join the two, or rename one",
                    option=unit.name.name,
                )
            elif shared:
                other = owners[shared[0]]
                yield graded(kind is TORUS)(
                    f"{unit.title} shares {describe(shared)} with {other.title}",
                    unit.node_lists[0].span,
                    related=(Label(other.node_lists[0].span, "also here"),),
                    consequence=REFUSED if kind is TORUS else "Slurm counts them in both",
                    help=f"keep each node in one {kind.unit}",
                    option=unit.name.name,
                )


@slurm_rule
def node_without_block(config: Config) -> Findings:
    """A topology of blocks, rings or toruses leaves out a node of a partition that uses it.

    Slurm logs it and starts. The node runs no job together with others.

    Bad:

        ==> slurm.conf
        TopologyPlugin=topology/block
        NodeName=n[1-5]
        PartitionName=batch Nodes=ALL
        ==> topology.conf
        BlockName=b1 Nodes=n[1-4]

    Good:

        ==> slurm.conf
        TopologyPlugin=topology/block
        NodeName=n[1-5]
        PartitionName=batch Nodes=ALL
        ==> topology.conf
        BlockName=b1 Nodes=n[1-5]
    """
    for topology, kind in _of_kinds(config, BLOCK, RING, TORUS):
        omitted = left_out(config, topology)
        placed = {node for unit in topology.units for node in unit.nodes} if omitted else set()
        # Slurm schedules a partition that lies wholly outside as if there were no topology.
        mixed = (
            it.nodes for it in partitions_on(config, topology) if placed.intersection(it.nodes)
        )
        if omitted := omitted & set[str]().union(*mixed):
            yield warning(
                f"no {kind.unit} in {topology.title} has {describe(omitted)}",
                config.node_lines[min(omitted)].span,
                consequence="they run no job together with the other nodes of their partition",
                help=f"add them to a {kind.unit}, or give them a partition of their own",
                option=kind.line,
            )


@slurm_rule
def ring_too_large(config: Config) -> Findings:
    """A ring has more than 16 nodes.

    slurmctld refuses to start.

    Bad, on Slurm 26.05:

        ==> topology.conf
        RingName=r1 Nodes=n[1-32]

    Good, on Slurm 26.05:

        ==> topology.conf
        RingName=r1 Nodes=n[1-16]
        RingName=r2 Nodes=n[17-32]
    """
    for topology, _ in _of_kinds(config, RING):
        for ring in (each for each in topology.units if len(each.nodes) > _LARGEST_RING):
            yield error(
                f"{ring.title} has {len(ring.nodes)} nodes, and a ring at most {_LARGEST_RING}",
                ring.node_lists[0].span,
                consequence=REFUSED,
                help="split it",
                option=ring.name.name,
            )


def _point(entry: Entry, key: str) -> list[int]:
    given = entry.below(key)
    return [(whole_number(given[0].get(axis)) or 0) if given else 0 for axis in _AXES]


def _misfits(torus: Entry) -> Iterator[tuple[Value, str]]:
    size, regions, placements = _point(torus, "dims"), *map(torus.below, ("regions", "placements"))
    if regions and (nodes := torus.get("nodes")):
        yield nodes, "cannot go with `regions`"
    for box in (torus, *regions, *placements):
        dims, nodes = _point(box, "dims"), box.get("nodes")
        if not all(dims):
            yield box.values["dims"], "needs `x`, `y` and `z` above 0"
        elif nodes and (count := len(hosts_of(nodes))) != math.prod(dims):
            yield nodes, f"has {plural(count, 'node')}, and `dims` makes {math.prod(dims)}"
        ends = {
            "dims": [a + b for a, b in zip(_point(box, "anchor"), dims, strict=True)],
            "anchor_spacing": _point(box, "anchor_spacing"),
            "anchor_seed": [each + 1 for each in _point(box, "anchor_seed")],
        }
        for key, end in ends.items():
            if key in box.values and any(a > b for a, b in zip(end, size, strict=True)):
                yield box.values[key], f"reaches beyond the torus of {'x'.join(map(str, size))}"


@slurm_rule
def torus_does_not_fit(config: Config) -> Findings:
    """The nodes, regions or placements of a torus do not fit its dimensions.

    slurmctld refuses to start.

    Bad, on Slurm 26.05:

        ==> topology.yaml
        - topology: pods
          torus3d:
            toruses:
              - { name: pod1, dims: { x: 2, y: 2, z: 2 }, nodes: "n[1-4]" }

    Good, on Slurm 26.05:

        ==> topology.yaml
        - topology: pods
          torus3d:
            toruses:
              - { name: pod1, dims: { x: 2, y: 2, z: 1 }, nodes: "n[1-4]" }
    """
    for topology, _ in _of_kinds(config, TORUS):
        for torus in topology.units if topology.lists_are_plain else ():
            if torus.entry and (misfit := next(_misfits(torus.entry), None)):
                value, what = misfit
                yield error(
                    f"`{value.name}` of the torus `{torus.name.text}` {what}",
                    value.key_span,
                    consequence=REFUSED,
                    help="change it, or the `dims` of the torus",
                    option=value.name,
                )
