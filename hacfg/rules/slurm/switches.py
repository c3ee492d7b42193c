"""The trees of switches in topology.conf and topology.yaml."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from hacfg.diagnostics import Label, Span, did_you_mean
from hacfg.model.hostlist import describe
from hacfg.model.runs import grouped_by
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.config import Config
from hacfg.slurm.plugin_files.topologies import (
    TREE,
    Topology,
    Unit,
    host_names,
    left_out,
    partitions_on,
    topologies,
)
from hacfg.slurm.services import TOPOLOGY_CONF

_LONGEST_NAME = 64


def _trees(config: Config) -> list[Topology]:
    return [each for each in topologies(config) if each.kind is TREE]


@slurm_rule
def unknown_switch(config: Config) -> Findings:
    """A switch lists a child that is not defined.

    slurmctld refuses to start.

    Bad:

        ==> topology.conf
        SwitchName=leaf1 Nodes=n[1-4]
        SwitchName=spine Switches=leaf[1-2]

    Good:

        ==> topology.conf
        SwitchName=leaf1 Nodes=n[1-4]
        SwitchName=spine Switches=leaf1
    """
    for tree in (each for each in _trees(config) if each.whole):
        known = {switch.name.text for switch in tree.units}
        named = {child for switch in tree.units for child in switch.children}
        if len(named - known) <= len(tree.units) - len(known):
            continue  # those that are defined twice were meant to have these names
        for switch in tree.units:
            if (unknown := set(switch.children) - known) and (value := switch.child_list):
                line = "`switch` entry" if switch.entry else "`SwitchName` line"
                fix = f"give each a {line}, or take it out of the list"
                unlisted = known - set(switch.children)
                yield error(
                    f"`{value.name}` names {describe(unknown)}, which no {line} defines",
                    value.span,
                    consequence=REFUSED,
                    help=did_you_mean(min(unknown), unlisted, fix) if len(unknown) == 1 else fix,
                    option=value.name,
                )


def _tree_errors(config: Config, tree: Topology) -> Iterator[tuple[Unit, str, str, Span | None]]:
    firsts: dict[str, Unit] = {}
    for switch in tree.units:
        nodes, children = switch.node_lists, switch.child_list
        if (first := firsts.setdefault(switch.name.text, switch)) is not switch:
            yield switch, "is defined twice", "join the lines, or rename one", first.name.span
        elif nodes and children:
            both = f"has both `{nodes[0].name}` and `{children.name}`"
            yield switch, both, "give the nodes a leaf switch of their own", None
        elif not nodes and not children and config.before("25.05"):
            yield switch, "has neither `Nodes` nor `Switches`", "give it one, or delete it", None
        elif len(switch.name.text) > _LONGEST_NAME and not switch.entry and config.since("24.11"):
            yield switch, f"has a name of more than {_LONGEST_NAME} characters", "shorten it", None
    try:
        TopologicalSorter({name: each.children for name, each in firsts.items()}).prepare()
    except CycleError as cycle:
        route = cycle.args[1][::-1]
        yield firsts[route[0]], f"is below itself: {' -> '.join(route)}", "break the loop", None


@slurm_rule
def switches_not_a_tree(config: Config) -> Findings:
    """A switch is defined twice, is below itself, or has both nodes and switches below it.

    slurmctld refuses to start. Before 25.05 it also does for a switch with nothing below it. In
    topology.yaml it starts, and ignores the children of a switch that has nodes.

    Bad:

        ==> topology.conf
        SwitchName=s1 Nodes=n[1-2]
        SwitchName=s2 Nodes=n[3-4] Switches=s1

    Good:

        ==> topology.conf
        SwitchName=s1 Nodes=n[1-2]
        SwitchName=s2 Nodes=n[3-4]
        SwitchName=top Switches=s[1-2]
    """
    for tree in _trees(config):
        for switch, what, fix, other in _tree_errors(config, tree):
            is_tolerated = bool(
                switch.entry and switch.node_lists and switch.children and not other
            )
            yield graded(not is_tolerated)(
                f"{switch.title} {what}",
                switch.name.span,
                related=(Label(other, "first here"),) if other else (),
                consequence="Slurm ignores its children" if is_tolerated else REFUSED,
                help=fix,
                option=switch.name.name,
            )


def _children(tree: Topology) -> set[str]:
    return {child for switch in tree.units for child in switch.children}


def _roots(config: Config, tree: Topology) -> dict[str, frozenset[str]]:
    """The topmost switches above each node. Nothing, if the tree has errors or is optional."""
    by_name = {switch.name.text: switch for switch in tree.units}
    children = _children(tree)
    is_optional = "topooptional" in config.flags("TopologyParam")
    if is_optional or not (config.knows_all_nodes and tree.lists_are_plain):
        return {}
    if children - by_name.keys() or any(_tree_errors(config, tree)):
        return {}
    above = {name: frozenset(() if name in children else [name]) for name in by_name}
    order = TopologicalSorter({name: each.children for name, each in by_name.items()})
    roots: dict[str, frozenset[str]] = {}
    for name in reversed(list(order.static_order())):
        for child in by_name[name].children:
            above[child] |= above[name]
        for earlier, nodes in grouped_by(by_name[name].nodes, roots.get).items():
            roots.update(dict.fromkeys(nodes, above[name].union(earlier or ())))
    return {node: roots[host] for host, node in host_names(config).items() if host in roots} | roots


@slurm_rule
def node_without_switch(config: Config) -> Findings:
    """A tree of switches leaves out a node of a partition.

    Slurm logs it and starts. A job that needs that node together with others is rejected.

    Bad:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        NodeName=n[1-5]
        PartitionName=batch Nodes=ALL
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-4]

    Good:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        NodeName=n[1-5]
        PartitionName=batch Nodes=ALL
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-5]
    """
    for tree in _trees(config):
        if (omitted := left_out(config, tree)) and _roots(config, tree):
            fix = "add them to the `nodes` of a switch"
            if tree.file == TOPOLOGY_CONF:
                fix = "add them to the `Nodes` of a `SwitchName` line"
            yield warning(
                f"no switch in {tree.title} has {describe(omitted)}",
                config.node_lines[min(omitted)].span,
                consequence="a job that needs one of them together with other nodes is rejected",
                help="give them a `switch`" if _is_lowered(config, tree) else fix,
                option="SwitchName",
            )


def _is_lowered(config: Config, tree: Topology) -> bool:
    return config.image.generated and tree.file == TOPOLOGY_CONF


@slurm_rule
def no_common_switch(config: Config) -> Findings:
    """No switch is above all the nodes of a partition.

    A job runs below one switch, so one that needs nodes on both sides of the gap is rejected.
    Separate fabrics in separate partitions are fine.

    Bad:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        NodeName=n[1-4]
        PartitionName=batch Nodes=ALL
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-2]
        SwitchName=s2 Nodes=n[3-4]

    Good:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        NodeName=n[1-4]
        PartitionName=batch Nodes=ALL
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-2]
        SwitchName=s2 Nodes=n[3-4]
        SwitchName=top Switches=s[1-2]
    """
    for tree in _trees(config):
        has_one_top = len({it.name.text for it in tree.units} - _children(tree)) == 1
        roots = {} if has_one_top else _roots(config, tree)
        split: dict[str, set[frozenset[str]]] = {}
        for partition in partitions_on(config, tree) if roots else ():
            sides = set(filter(None, map(roots.get, partition.nodes)))
            spans_nodes = (most := partition.get("MaxNodes")) is None or most.integer != 1
            if sides and spans_nodes and not frozenset.intersection(*sides):
                split[partition.name] = sides
        if split:
            tops = describe({top for sides in split.values() for side in sides for top in side})
            how = "switch that has them as `children`"
            if tree.file == TOPOLOGY_CONF:
                is_lowered = _is_lowered(config, tree)
                how = "`switch` block" if is_lowered else "`SwitchName` line with `Switches`"
            yield warning(
                f"no switch in {tree.title} is above all the nodes of {describe(split)}",
                next(each.span for each in config.partitions if each.name in split),
                consequence="a job that needs nodes on both sides of the gap is rejected",
                help=f"join {tops} with a {how}, unless jobs must not span them",
                option="SwitchName",
            )
