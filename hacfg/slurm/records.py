"""The node and partition records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import filterfalse

from hacfg.model import hostlist
from hacfg.model.overrides import breadth
from hacfg.model.runs import grouped_by_tag, tags_by_host
from hacfg.model.slurm import Partition, SlurmOn
from hacfg.model.topology import Facts, Hardware
from hacfg.native.configuration import Record, Setting, optional
from hacfg.slurm import gres
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.file import canonical
from hacfg.slurm.node_sets import NodeSets
from hacfg.slurm.overlay import overlay
from hacfg.slurm.value_encoder import PER_NODE

Values = Mapping[str, str]


@lru_cache(maxsize=1)  # slurm.conf and cgroup.conf both ask
def nodes(cluster: Cluster) -> tuple[Record, ...]:
    """One line for all the nodes that are alike."""
    overrides = tags_by_host((block, block.hosts) for block in _widest_first(cluster))
    own_names = _per_node_names(cluster)
    described = _from_verbatim(cluster, "NodeName")
    alike: dict[tuple[tuple[Setting, ...], bool], list[str]] = defaultdict(list)
    for facts, members in cluster.site.by_facts(cluster.block.nodes).items():
        left = filterfalse(described.__contains__, members) if described else members
        for blocks, names in grouped_by_tag(left, overrides).items():
            # No address stands for "no BcastAddr", so nodes without one need a line of their own.
            broadcasts = names[0] in own_names["BcastAddr"]
            alike[_shape(cluster, facts, blocks or ()), broadcasts] += names
    lines = [(hostlist.natural_order(names), shape) for (shape, _), names in alike.items()]
    lines.sort(key=lambda line: hostlist.natural_key(line[0][0]))
    return tuple(_node_record(cluster, names, shape, own_names) for names, shape in lines)


def node_values(cluster: Cluster) -> list[Values]:
    """The options of each node line of slurm.conf, the site's verbatim ones included."""
    lines = (_values(line, "node") for line in nodes(cluster))
    return [*lines, *_verbatim(cluster, "node")]


@lru_cache(maxsize=1)
def partition_values(cluster: Cluster) -> list[Values]:
    """The options that the site gives each partition, without those that hacfg adds."""
    own = (overlay((), cluster.options.of(each)) for each in _own_partitions(cluster))
    lines = (_values(Record(tuple(settings)), "partition") for settings in own)
    return [*lines, *_verbatim(cluster, "partition")]


def _values(line: Record, table: str) -> Values:
    return {canonical(table, each.name): each.value for each in line.settings}


def _verbatim(cluster: Cluster, table: str) -> Iterator[Values]:
    key, inherited = f"{table.title()}Name", dict[str, str]()
    for line in cluster.options.lines:
        if isinstance(line, Record) and line.settings[0].name == key:
            if line.settings[0].value.upper() == "DEFAULT":
                inherited |= _values(line, table)
            else:
                yield {**inherited, **_values(line, table)}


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
    names = {option: dict[str, str]() for option in PER_NODE}
    names["NodeAddr"] = cluster.node_addresses
    for block in _widest_first(cluster):
        for change in cluster.options.of(block):
            if change.name not in PER_NODE:
                continue
            nodes, by_node = block.hosts & cluster.block.nodes, names[change.name]
            if change.items:
                by_node.update(zip(nodes, ",".join(change.items).split(","), strict=True))
            else:
                names[change.name] = {n: name for n, name in by_node.items() if n not in nodes}
    # An address that is the node's own name needs saying only beside another NodeHostname.
    addresses = cluster.site.addresses
    names["NodeAddr"] |= {
        node: node
        for node in names["NodeHostname"]
        if addresses.get(node) == node and node not in names["NodeAddr"]
    }
    return names


def _node_record(
    cluster: Cluster, nodes: list[str], shape: tuple[Setting, ...], names: dict[str, dict[str, str]]
) -> Record:
    """As in Slurm, a hostname defaults to the name, and an address to the hostname."""

    def own(option: str, others: list[str]) -> list[str]:
        return list(map(names[option].get, nodes, others)) if names[option] else others

    hostnames = own("NodeHostname", nodes)
    addresses = own("NodeAddr", hostnames)
    lists = {
        "NodeAddr": addresses if addresses != hostnames else None,
        "NodeHostname": hostnames if hostnames != nodes else None,
        "BcastAddr": own("BcastAddr", nodes) if nodes[0] in names["BcastAddr"] else None,
    }
    head = Setting("NodeName", cluster.ordered_list(nodes), cluster.block.at["nodes"])
    listed = (Setting(name, cluster.ordered_list(each)) for name, each in lists.items() if each)
    return Record((head, *listed, *shape))


def _from_verbatim(cluster: Cluster, key: str) -> set[str]:
    """The nodes or partitions that the site writes itself, in `verbatim`."""
    heads = [line.settings[0] for line in cluster.options.lines if isinstance(line, Record)]
    return {name for head in heads if head.name == key for name in hostlist.expand_all(head.value)}


def _own_partitions(cluster: Cluster) -> list[Partition]:
    described = _from_verbatim(cluster, "PartitionName")
    real = (each for each in cluster.block.partitions if each.nodes is not None)
    return sorted((each for each in real if each.name not in described), key=lambda it: it.name)


def partitions(cluster: Cluster) -> Iterator[Record]:
    own = _own_partitions(cluster)
    is_sole = len(own) == 1 and not _from_verbatim(cluster, "PartitionName")
    lists = {each: each.nodes for each in own if each.nodes is not None}
    verbatim = (_from_verbatim(cluster, key) for key in ("NodeSet", "NodeName"))
    node_sets = NodeSets(cluster, lists.values(), *verbatim)
    yield from node_sets.lines()
    for partition, hosts in lists.items():
        defaults = [
            Setting("PartitionName", partition.name, partition.at.head),
            Setting("Nodes", node_sets.listed(hosts), partition.at["nodes"]),
            optional("Default", is_sole and "YES"),
        ]
        settings = overlay(defaults, cluster.options.of(partition))
        yield Record(tuple(filterfalse(_admits_every_host, settings)))


def _admits_every_host(setting: Setting) -> bool:
    """`AllocNodes=ALL` is left out: Slurm would take `ALL` for a host, and admit no other."""
    return setting.name == "AllocNodes" and setting.value.upper() == "ALL"
