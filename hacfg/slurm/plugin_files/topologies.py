"""The topologies that Slurm builds, whether from topology.conf or from topology.yaml."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.slurm.config import Config, File, Partition, Value
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.plugin_files.yaml_file import Document, Entry
from hacfg.slurm.references import has_topology_yaml
from hacfg.slurm.services import TOPOLOGY_CONF, TOPOLOGY_YAML

DEFAULT = "default"  # the name of the only topology, where there is no topology.yaml


@frozen
class Kind:
    """A plugin, and its words for what it is made of."""

    plugin: str
    unit: str
    line: str | None  # in topology.conf
    list_key: str  # in topology.yaml
    name_key: str


TREE = Kind("tree", "switch", "SwitchName", "switches", "switch")
BLOCK = Kind("block", "block", "BlockName", "blocks", "block")
RING = Kind("ring", "ring", "RingName", "rings", "ring")
TORUS = Kind("torus3d", "torus", None, "toruses", "name")
KINDS = {f"topology/{kind.plugin}": kind for kind in (TREE, BLOCK, RING, TORUS)}


@frozen(eq=False)
class Unit:
    """A switch, block, ring or torus."""

    name: Value
    node_lists: Sequence[Value]
    child_list: Value | None = None
    entry: Entry | None = None  # in topology.yaml

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        """As listed, whether slurm.conf has them or not."""
        return tuple(node for value in self.node_lists for node in hosts_of(value))

    @cached_property
    def children(self) -> tuple[str, ...]:
        return hosts_of(self.child_list)

    @property
    def title(self) -> str:
        joiner = ": " if self.entry else "="
        return f"`{self.name.name}{joiner}{self.name.text}`"


@frozen(eq=False, kw_only=True)
class Topology:
    name: str
    kind: Kind | None  # None if it is flat
    file: str
    span: Span
    whole: bool
    units: Sequence[Unit] = ()
    block_sizes: Value | None = None
    is_default: bool = False  # it says so

    @property
    def title(self) -> str:
        return self.file if self.file == TOPOLOGY_CONF else f"`{self.name}` of {self.file}"

    @property
    def lists_are_plain(self) -> bool:
        """Whether the nodes of every unit are known. From 24.11 a list may hold a function."""
        lists = (value for unit in self.units for value in unit.node_lists)
        return self.whole and all(it.hosts is not None and "{" not in it.text for it in lists)


def topologies(config: Config) -> Sequence[Topology]:
    """The cluster's default first. Where the plugin is unknown, the lines tell the kind."""
    if document := yaml_of(config):
        return _of_document(document)
    plugin = config.plugin("TopologyPlugin")
    if not config.topology or (plugin is not None and plugin not in KINDS):
        return ()
    return _of_conf(config.topology, KINDS.get(plugin or ""))


def yaml_of(config: Config) -> Document | None:
    """The topology.yaml that takes the place of topology.conf."""
    return config.plugin_files.documents.get(TOPOLOGY_YAML) if has_topology_yaml(config) else None


def partitions_on(config: Config, topology: Topology) -> list[Partition]:
    default = topologies(config)[0].name
    chosen = ((each, each.get("Topology")) for each in config.partitions)
    return [each for each, name in chosen if (name.text if name else default) == topology.name]


def host_names(config: Config) -> dict[str, str]:
    """A topology may name a node by its NodeHostname. These are the nodes of such names."""
    lines = (line for line in config.nodes if line.get("NodeHostname"))
    return {h: n for line in lines for h, n in zip(line.hostnames, line.names, strict=False)}


def left_out(config: Config, topology: Topology) -> set[str]:
    """The nodes that it does not place, of partitions with several. Empty if that is unknown."""
    if not (topology.units and topology.lists_are_plain and config.knows_all_nodes):
        return set()
    listed = {node for unit in topology.units for node in unit.nodes}
    listed |= {node for host, node in host_names(config).items() if host in listed}
    shared = {each.nodes for each in partitions_on(config, topology) if len(each.nodes) > 1}
    # From 25.05 a node's own line may place it.
    omitted = set[str]().union(*shared) - listed
    return {node for node in omitted if not config.node_lines[node].get("Topology")}


@lru_cache(maxsize=16)
def _of_conf(file: File, chosen: Kind | None) -> list[Topology]:
    found = []
    for kind in [chosen] if chosen else KINDS.values():
        lines = file.records(kind.line) if kind.line else ()
        units = [
            Unit(it.name, [*filter(None, [it.get("Nodes")])], it.get("Switches")) for it in lines
        ]
        # Lines of another kind, or with a misspelt key, are a mistake of their own.
        if units or (chosen and file.written <= {(file.table, "BlockSizes")}):
            topology = Topology(
                name=DEFAULT,
                kind=kind,
                file=TOPOLOGY_CONF,
                span=file.span,
                whole=file.whole,
                units=units,
                block_sizes=file.get("BlockSizes") if kind is BLOCK else None,
            )
            found.append(topology)
    return found


@lru_cache(maxsize=16)
def _of_document(document: Document) -> list[Topology]:
    found = (_of_entry(entry, document) for entry in document.entries)
    return sorted(found, key=lambda topology: not topology.is_default)


def _of_entry(entry: Entry, document: Document) -> Topology:
    name, is_default = entry.get("topology"), entry.get("cluster_default")
    kind = next((each for each in KINDS.values() if entry.below(each.plugin)), None)
    units = [
        Unit(unit_name, _node_lists(unit), unit.get("children"), unit)
        for unit in (entry.below(kind.plugin, kind.list_key) if kind else ())
        if kind and (unit_name := unit.get(kind.name_key))
    ]
    return Topology(
        name=name.text if name else "",
        kind=kind,
        file=TOPOLOGY_YAML,
        span=name.span if name else entry.span,
        whole=document.whole,
        units=units,
        block_sizes=next((each.get("block_sizes") for each in entry.below("block")), None),
        is_default=bool(is_default and is_default.boolean),
    )


def _node_lists(unit: Entry) -> list[Value]:
    return [value for each in (unit, *unit.below("regions")) if (value := each.get("nodes"))]
