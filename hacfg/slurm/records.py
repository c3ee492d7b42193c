"""The node, partition and switch records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from hacfg.model import hostlist
from hacfg.model.overrides import breadth
from hacfg.model.runs import grouped_by_tag, tags_by_host
from hacfg.model.slurm import SlurmOn
from hacfg.model.topology import Facts, Hardware
from hacfg.native.configuration import NativeFile, Record, Section, Setting, optional
from hacfg.slurm import gres
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay
from hacfg.slurm.spelling import PER_NODE
from hacfg.slurm.write import conf_file


def nodes(cluster: Cluster) -> Iterator[Record]:
    """One line for all the nodes that are alike."""
    overrides = tags_by_host((block, block.hosts) for block in _widest_first(cluster))
    own_names = _per_node_names(cluster)
    described = _from_verbatim(cluster, "NodeName")
    alike: dict[tuple[Setting, ...], list[str]] = defaultdict(list)
    for facts, members in cluster.site.by_facts(cluster.block.nodes).items():
        left = filterfalse(described.__contains__, members) if described else members
        for blocks, names in grouped_by_tag(left, overrides).items():
            alike[_shape(cluster, facts, blocks or ())] += names
    lines = {shape: hostlist.natural_order(names) for shape, names in alike.items()}
    for shape in sorted(lines, key=lambda shape: hostlist.natural_key(lines[shape][0])):
        yield _node_record(cluster, lines[shape], shape, own_names)


def _widest_first(cluster: Cluster) -> list[SlurmOn]:
    slurm = cluster.block
    return sorted(slurm.overrides, key=lambda on: breadth(on.hosts & slurm.nodes), reverse=True)


def _shape(cluster: Cluster, facts: Facts, overrides: Iterable[SlurmOn]) -> tuple[Setting, ...]:
    defaults = []
    if hardware := facts.hardware:
        defaults = [
            optional("CPUs", hardware.cpu_count, hardware.at["cpus"]),
            optional("Sockets", hardware.sockets, hardware.at["sockets"]),
            optional("CoresPerSocket", _cores(hardware), hardware.at["cores_per_socket"]),
            optional("ThreadsPerCore", hardware.threads_per_core, hardware.at["threads_per_core"]),
            optional("RealMemory", hardware.memory_mib, hardware.at["memory"]),
            optional("Gres", ",".join(gres.summary(cluster, hardware)), hardware.at.head),
        ]
    changes = [change for block in overrides for change in cluster.options.of(block)]
    changes.sort(key=lambda change: change.name.lower())
    settings = overlay([*defaults, optional("Features", ",".join(facts.features))], changes)
    return tuple(each for each in settings if each.name not in PER_NODE)


def _cores(hardware: Hardware) -> int | None:
    """Given sockets but no cores, Slurm takes one core in each and discards the CPU count."""
    if hardware.cores_per_socket or not (hardware.cpus and hardware.sockets):
        return hardware.cores_per_socket
    each, threads = hardware.cpus // hardware.sockets, hardware.threads_per_core or 1
    return each if each % threads else each // threads  # `cpus` counts cores or threads


def _per_node_names(cluster: Cluster) -> dict[str, dict[str, str]]:
    """For each option that gives every node a name of its own: those names, by node."""
    nodes = cluster.block.nodes
    names = {option: dict[str, str]() for option in PER_NODE}
    names["NodeAddr"] = cluster.node_addresses
    for block in _widest_first(cluster):
        for change in cluster.options.of(block):
            if change.name in PER_NODE:
                given = ",".join(change.items).split(",") if change.items else block.hosts & nodes
                names[change.name].update(zip(block.hosts & nodes, given, strict=True))
    return names


def _node_record(
    cluster: Cluster, nodes: list[str], shape: tuple[Setting, ...], names: dict[str, dict[str, str]]
) -> Record:
    settings = [Setting("NodeName", cluster.ordered_list(nodes), cluster.block.at["nodes"])]
    for option, by_node in names.items():
        own = list(map(by_node.get, nodes, nodes)) if by_node else nodes
        if own != nodes:
            settings.append(Setting(option, cluster.ordered_list(own)))
    return Record((*settings, *shape))


def _from_verbatim(cluster: Cluster, key: str) -> set[str]:
    """The nodes or partitions that the site has insisted on writing itself."""
    heads = [line.settings[0] for line in cluster.options.lines if isinstance(line, Record)]
    return {name for head in heads if head.name == key for name in hostlist.expand_all(head.value)}


def partitions(cluster: Cluster) -> Iterator[Record]:
    real = [partition for partition in cluster.block.partitions if partition.nodes is not None]
    described = _from_verbatim(cluster, "PartitionName")
    for partition in sorted(real, key=lambda partition: partition.name):
        if partition.name not in described:
            defaults = [
                Setting("PartitionName", partition.name, partition.at.head),
                Setting("Nodes", cluster.host_list(partition.nodes or ()), partition.at["nodes"]),
                optional("Default", len(real) == 1 and not described and "YES"),
            ]
            yield Record(tuple(overlay(defaults, cluster.options.of(partition))))


def topology_conf(cluster: Cluster) -> NativeFile:
    leaves: dict[str, list[str]] = defaultdict(list)
    for facts, hosts in cluster.site.by_facts(cluster.block.nodes).items():
        if facts.switch:
            leaves[facts.switch] += hosts
    upper = {str(switch.name): switch.children for switch in cluster.block.switches}

    def lines(key: str, children: dict[str, list[str]]) -> Iterator[Record]:
        for name in hostlist.natural_order(children):
            yield Record(
                (Setting("SwitchName", name), Setting(key, cluster.host_list(children[name])))
            )

    sections = [
        Section("Leaf switches", lines("Nodes", leaves)),
        Section("Upper levels", lines("Switches", upper)),
    ]
    return conf_file("topology.conf", sections)
