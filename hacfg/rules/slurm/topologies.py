"""Which topologies Slurm builds, and the names by which slurm.conf refers to them."""

from collections.abc import Iterator
from itertools import pairwise

from hacfg.deployment import Deployment
from hacfg.deployment.absences import absent, slurm_paths
from hacfg.diagnostics import Label, did_you_mean, in_words
from hacfg.native.image import SLURM_DIR
from hacfg.rules.registry import Findings, error, rule, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.config import Config, Value
from hacfg.slurm.plugin_files.topologies import (
    BLOCK,
    DEFAULT,
    KINDS,
    TREE,
    Topology,
    topologies,
    yaml_of,
)
from hacfg.slurm.services import RESOURCES_YAML, TOPOLOGY_CONF, TOPOLOGY_YAML


@rule
def topology_conf_missing(deployment: Deployment) -> Findings:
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
    for absence in absent(deployment, slurm_paths(deployment)):
        reference, group = absence.reference, absence.group
        if reference.option != "TopologyPlugin" or reference.use.by != "slurmctld":
            continue
        plugin = group.slurm.plugin(reference.option) if group.slurm else None
        fix = "write one that lists every node, or delete this line"
        if group.image.generated and plugin == "topology/tree":
            fix = "give the nodes a `switch`, or delete this option"
        elif group.image.generated:
            fix = "ship one as a `file`, or delete this option"
        yield error(
            f"`TopologyPlugin` is {plugin}, but there is no {reference.path}",
            reference.span,
            consequence=REFUSED,
            help=fix,
            hosts=group.image.hosts,
            option=reference.option,
        )


@slurm_rule
def topology_plugin_mismatch(config: Config) -> Findings:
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
    kind, file = KINDS.get(plugin or ""), config.topology
    if not (value and kind and kind.line and file) or yaml_of(config):
        return
    others = [line.name for line in file.lines if line.name.name != kind.line]
    others += file.all("BlockSizes") if kind is not BLOCK else ()
    for other in others[:1]:
        fix = f"write `{kind.line}` lines, or choose the plugin that reads these"
        if config.image.generated and other.name == "SwitchName":
            own = f"put `{kind.line}` lines in a `file`"
            fix = f"delete this option; or drop each `switch`, and {own}"
        yield error(
            f"`TopologyPlugin` is {plugin}, which cannot read topology.conf's `{other.name}`",
            value.span,
            related=(Label(other.span),),
            consequence=REFUSED,
            help=fix,
            option=value.name,
        )


@slurm_rule
def topology_empty(config: Config) -> Findings:
    """topology.conf has no switch, block or ring for its plugin, or topology.yaml no topology.

    From 25.11 slurmctld refuses to start. Before, it logs an error and has no topology.

    Bad:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        ==> topology.conf
        # SwitchName=s1 Nodes=n[1-4]

    Good:

        ==> slurm.conf
        TopologyPlugin=topology/tree
        ==> topology.conf
        SwitchName=s1 Nodes=n[1-4]
    """
    if (document := yaml_of(config)) and document.whole and not document.entries:
        fix = "describe one, or delete the file"
        yield error("topology.yaml has no topology", document.span, consequence=REFUSED, help=fix)
    for each in topologies(config):
        if each.file == TOPOLOGY_CONF and each.whole and each.kind and not each.units:
            is_fatal = config.since("25.11")
            yield graded(is_fatal)(
                f"topology.conf has no `{each.kind.line}` line for `TopologyPlugin`",
                each.span,
                consequence=REFUSED if is_fatal else "Slurm logs an error, and has no topology",
                help="write those that hold the nodes, or delete `TopologyPlugin`",
                option="TopologyPlugin",
            )


@slurm_rule
def topology_ambiguous(config: Config) -> Findings:
    """Two topologies of topology.yaml have the same name, or are both the cluster's default.

    Slurm uses one of them, and logs nothing.

    Bad, on Slurm 25.05:

        ==> topology.yaml
        - { topology: one, cluster_default: true, flat: true }
        - { topology: two, cluster_default: true, flat: true }

    Good, on Slurm 25.05:

        ==> topology.yaml
        - { topology: one, cluster_default: true, flat: true }
        - { topology: two, flat: true }
    """
    every, firsts = topologies(config) if yaml_of(config) else (), dict[str, Topology]()
    for each in every:
        first = firsts.setdefault(each.name, each)
        if each.name and first is not each:
            message, fix = f"topology.yaml has two topologies named `{each.name}`", "rename one"
        elif each.is_default and each is not (first := every[0]):
            message = f"`{first.name}` and `{each.name}` both have `cluster_default`"
            fix = "keep it on one, and name the other in a partition's `Topology`"
        else:
            continue
        effect = "Slurm uses only one of them"
        yield warning(
            message, each.span, related=(Label(first.span),), consequence=effect, help=fix
        )


def _named(config: Config) -> dict[str, Topology | None] | None:
    """Each topology by its name. None if they are not all in sight."""
    every = topologies(config)
    if document := yaml_of(config):
        return {each.name: each for each in reversed(every)} if document.whole else None
    image = config.image
    if image.generated or image.files.shows(f"{SLURM_DIR}/{TOPOLOGY_YAML}"):
        return {DEFAULT: every[0] if len(every) == 1 else None}
    image.caveats.skip("what `Topology` names: Slurm's topology.yaml was not given")
    return None


def _uses(config: Config) -> Iterator[tuple[Value, str, list[str]]]:
    """A partition or a resource names a topology, and a node its place in each of several."""
    yield from ((value, value.text, []) for value in config.partition_values("Topology"))
    for value in filter(None, dict.fromkeys(line.get("Topology") for line in config.nodes)):
        for name, *place in (item.split(":") for item in value.items):
            yield value, name, place
    resources = config.plugin_files.documents.get(RESOURCES_YAML)
    for each in resources.entries if resources and config.since("25.11") else ():
        mode, topology = each.get("mode"), each.get("topology")
        # Slurm drops the topology of a resource that has no variables.
        if mode and topology and mode.text.upper() == "MODE_3" and each.below("variables"):
            yield topology, topology.text, []


def _bad_place(topology: Topology, place: list[str]) -> tuple[str, str] | None:
    """Below a switch that exists, a node may name new ones. It may also start a ring."""
    units = {unit.name.text: unit for unit in topology.units}
    if not (place and topology.whole and topology.kind in (TREE, BLOCK)):
        return None
    assert topology.kind
    first = place[0] if topology.kind is TREE else ":".join(place)
    if first not in units:
        fix = did_you_mean(first, units) or f"define it in {topology.file}"
        return f"the {topology.kind.unit} `{first}`, which {topology.title} does not have", fix
    for parent, child in pairwise(place) if topology.kind is TREE else ():
        if child not in units and parent in units and units[parent].nodes:
            return f"a new switch below `{parent}`, which has nodes", f"end it at `{parent}`"
    if place[-1] in units and units[place[-1]].children:
        return f"`{place[-1]}`, which is no leaf switch", "name a switch that has nodes"
    return None


@slurm_rule
def unknown_topology(config: Config) -> Findings:
    """A partition, node or resource names a topology, switch or block that does not exist.

    slurmctld refuses to start. Topologies get their names in topology.yaml. Without that file
    there is one, which is named `default`.

    Bad, on Slurm 25.05:

        ==> slurm.conf
        NodeName=n[1-4]
        PartitionName=batch Nodes=ALL Topology=fabric

    Good, on Slurm 25.05:

        ==> slurm.conf
        NodeName=n[1-4]
        PartitionName=batch Nodes=ALL Topology=fabric
        ==> topology.yaml
        - { topology: fabric, flat: true }
    """
    uses = list(_uses(config)) if config.has_release_for(TOPOLOGY_YAML) else []
    if not uses or (named := _named(config)) is None:
        return
    # A site may have the file from elsewhere.
    is_sure = bool(yaml_of(config)) or not config.is_from_a_site
    problems: dict[str, tuple[Value, str]] = {}
    for value, name, place in uses:
        if name and name not in named and yaml_of(config):
            known = in_words((f"`{each}`" for each in sorted(named)), "or")
            fix = did_you_mean(name, named) or f"name {known}, or define it there"
            problems.setdefault(f"`{name}`, which topology.yaml does not have", (value, fix))
        elif name and name not in named:
            fix = "define it in a topology.yaml, or delete this"
            problems.setdefault(f"`{name}`, but there is no topology.yaml", (value, fix))
        elif (topology := named.get(name)) and (bad := _bad_place(topology, place)):
            problems.setdefault(bad[0], (value, bad[1]))
    for what, (value, fix) in problems.items():
        yield graded(is_sure)(
            f"`{value.name}` names {what}",
            value.span,
            consequence=REFUSED,
            help=fix,
            option=value.name,
        )
