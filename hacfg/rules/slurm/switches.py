"""The tree of switches in topology.conf."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain, filterfalse

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Label, Span, did_you_mean
from hacfg.model.hostlist import describe
from hacfg.model.runs import grouped_by
from hacfg.native.image import SLURM_DIR
from hacfg.rules.registry import Findings, error, slurm_host_rule, slurm_rule, warning
from hacfg.rules.reporting import REFUSED
from hacfg.slurm.config import Config, Switch
from hacfg.slurm.services import FILES, TOPOLOGY_CONF

_LINES_READ_BY = {
    "topology/tree": "SwitchName",
    "topology/block": "BlockName",
    "topology/ring": "RingName",
}


def _has_yaml(config: Config, group: HostGroup) -> bool:
    """Whether a topology.yaml takes the place of topology.conf."""
    file = FILES["topology.yaml"]
    exists = group.image.files.read(f"{SLURM_DIR}/{file.name}")
    return bool(exists) and not (file.since and config.before(file.since))


def _tree(config: Config) -> tuple[Switch, ...]:
    """No switches, if Slurm is known not to read them."""
    return config.switches if config.plugin("TopologyPlugin") in (None, "topology/tree") else ()


def _whole_tree(config: Config) -> tuple[Switch, ...]:
    return _tree(config) if config.topology and config.topology.whole else ()


@slurm_host_rule
def topology_conf_missing(config: Config, group: HostGroup) -> Findings:
    """TopologyPlugin needs a topology.conf, and the controller has none.

    slurmctld waits up to a minute for the file, and exits. From 25.05 a topology.yaml will do.

    Bad:

        ==> slurm.conf
        TopologyPlugin=topology/tree

    Good:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-4]
    """
    image, value = group.image, config.get("TopologyPlugin")
    plugin = config.plugin("TopologyPlugin") if value else None
    if not value or config.topology or plugin not in _LINES_READ_BY:
        return
    if _has_yaml(config, group) or not group.may_run("slurmctld"):
        return
    if image.generated or image.files.shows(f"{SLURM_DIR}/{TOPOLOGY_CONF}"):
        fix = "write one that lists every node, or delete this line"
        if image.generated and plugin == "topology/tree":
            fix = "give the nodes a `switch`, or delete this option"
        elif image.generated:
            fix = "ship one as a `file`, or delete this option"
        yield error(
            f"`TopologyPlugin` is {plugin}, but there is no topology.conf",
            value.span,
            consequence=REFUSED,
            help=fix,
            option=value.name,
        )
    else:
        image.caveats.skip("Slurm's topology.conf, which was not given")


@slurm_host_rule
def topology_plugin_mismatch(config: Config, group: HostGroup) -> Findings:
    """topology.conf has lines of another kind than `TopologyPlugin` reads.

    topology/tree reads only switches, topology/block only blocks, and topology/ring only rings. At
    any other line slurmctld refuses to start. A node's `switch` always gives `SwitchName` lines.

    Bad:

        ==> slurm.conf
        TopologyPlugin=topology/block
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-4]

    Good:

        ==> slurm.conf
        TopologyPlugin=topology/block
        ==> topology.conf
        BlockName=b1 Nodes=n[1-4]
    """
    value, plugin = config.get("TopologyPlugin"), config.plugin("TopologyPlugin")
    kind = _LINES_READ_BY.get(plugin or "")
    if not value or not kind or not config.topology or _has_yaml(config, group):
        return
    if other := next((line for line in config.topology.lines if line.name.name != kind), None):
        fix = f"write `{kind}` lines, or choose the plugin that reads these"
        if config.image.generated and other.name.name == "SwitchName":
            fix = f"delete this option; or drop each `switch`, and put `{kind}` lines in a `file`"
        yield error(
            f"`TopologyPlugin` is {plugin}, which cannot read topology.conf's `{other.name.name}`",
            value.span,
            related=(Label(other.span),),
            consequence=REFUSED,
            help=fix,
            option=value.name,
        )


@slurm_rule
def unknown_switch(config: Config) -> Findings:
    """A switch lists a child that has no SwitchName line.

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
    switches = _whole_tree(config)
    known = {switch.name for switch in switches}
    for switch in switches:
        if (unknown := set(switch.switches) - known) and (value := switch.get("Switches")):
            fix = "give each a `SwitchName` line, or take it out of the list"
            unlisted = known - set(switch.switches)
            yield error(
                f"`Switches` names {describe(unknown)}, which no `SwitchName` line defines",
                value.span,
                consequence=REFUSED,
                help=did_you_mean(min(unknown), unlisted, fix) if len(unknown) == 1 else fix,
                option=value.name,
            )


def _tree_errors(config: Config) -> Iterator[tuple[Switch, str, str, Span | None]]:
    firsts: dict[str, Switch] = {}
    for switch in _tree(config):
        nodes, children = switch.get("Nodes"), switch.get("Switches")
        if (first := firsts.setdefault(switch.name, switch)) is not switch:
            yield switch, "is defined twice", "join the lines, or rename one", first.span
        elif nodes and children:
            fix = "give the nodes a leaf switch of their own"
            yield switch, "has both `Nodes` and `Switches`", fix, None
        elif not nodes and not children and config.before("25.05"):
            yield switch, "has neither `Nodes` nor `Switches`", "give it one, or delete it", None
    try:
        TopologicalSorter({name: each.switches for name, each in firsts.items()}).prepare()
    except CycleError as cycle:
        route = cycle.args[1][::-1]
        yield firsts[route[0]], f"is below itself: {' -> '.join(route)}", "break the loop", None


@slurm_rule
def switches_not_a_tree(config: Config) -> Findings:
    """A switch is defined twice, is below itself, or has both nodes and switches below it.

    slurmctld refuses to start. Before 25.05 it also does for a switch with nothing below it.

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
    for switch, what, fix, other in _tree_errors(config):
        yield error(
            f"`SwitchName={switch.name}` {what}",
            switch.span,
            related=(Label(other, "first here"),) if other else (),
            consequence=REFUSED,
            help=fix,
            option="SwitchName",
        )


def _roots(config: Config) -> dict[str, frozenset[str]]:
    """The topmost switches above each node. Nothing, if the tree has errors or is optional."""
    by_name = {switch.name: switch for switch in _whole_tree(config)}
    children = {child for switch in by_name.values() for child in switch.switches}
    is_optional = "topooptional" in config.flags("TopologyParam")
    if not by_name or is_optional or not config.knows_all_nodes:
        return {}
    lists = (value for each in by_name.values() if (value := each.get("Nodes")))
    unreadable = any(value.hosts is None or "{" in value.text for value in lists)
    if unreadable or children - by_name.keys() or any(_tree_errors(config)):
        return {}
    above = {name: frozenset(() if name in children else [name]) for name in by_name}
    order = TopologicalSorter({name: each.switches for name, each in by_name.items()})
    roots: dict[str, frozenset[str]] = {}
    for name in reversed(list(order.static_order())):
        for child in by_name[name].switches:
            above[child] |= above[name]
        for earlier, nodes in grouped_by(by_name[name].nodes, roots.get).items():
            roots.update(dict.fromkeys(nodes, above[name].union(earlier or ())))
    for line in config.nodes:  # a switch may name a node by its NodeHostname
        pairs = zip(line.names, line.hostnames, strict=False) if line.get("NodeHostname") else ()
        for node, host in pairs:
            if host in roots:
                roots.setdefault(node, roots[host])
    return roots


@slurm_rule
def node_without_switch(config: Config) -> Findings:
    """topology.conf leaves out a node of a partition.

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
    roots = _roots(config)
    shared = {each.nodes for each in config.partitions if roots and len(each.nodes) > 1}
    # From 25.05 a node's own line may place it.
    omitted = set(filterfalse(roots.__contains__, chain(*shared)))
    if omitted := {node for node in omitted if not config.node_lines[node].get("Topology")}:
        fix = "add them to the `Nodes` of a `SwitchName` line"
        yield warning(
            f"no switch in topology.conf has {describe(omitted)}",
            config.node_lines[min(omitted)].span,
            consequence="a job that needs one of them together with other nodes is rejected",
            help="give them a `switch`" if config.image.generated else fix,
            option="SwitchName",
        )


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
    roots = _roots(config)
    split: dict[str, set[frozenset[str]]] = {}
    for partition in config.partitions if roots else ():
        sides = set(filter(None, map(roots.get, partition.nodes)))
        spans_nodes = (most := partition.get("MaxNodes")) is None or most.integer != 1
        if sides and spans_nodes and not frozenset.intersection(*sides):
            split[partition.name] = sides
    if split:
        tops = describe({top for sides in split.values() for side in sides for top in side})
        how = "`switch` block" if config.image.generated else "`SwitchName` line with `Switches`"
        yield warning(
            f"no switch in topology.conf is above all the nodes of {describe(split)}",
            next(each.span for each in config.partitions if each.name in split),
            consequence="a job that needs nodes on both sides of the gap is rejected",
            help=f"join {tops} with a {how}, unless jobs must not span them",
            option="SwitchName",
        )
