"""topology.conf: a tree of switches, or blocks."""

from collections.abc import Iterator

from hacfg.model import hostlist
from hacfg.model.slurm import NodeBlock
from hacfg.native.configuration import NativeFile, Record, Section, Setting
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.node_sets import nodes_among
from hacfg.slurm.options import BLOCK_SIZES
from hacfg.slurm.overlay import overlay
from hacfg.slurm.services import TOPOLOGY_CONF
from hacfg.slurm.write import conf_file

_TREE, _BLOCK = "topology/tree", "topology/block"


def topology_plugin(cluster: Cluster) -> str | None:
    """Of a site that has both, the blocks, unless it chooses the switches."""
    if cluster.has_switches and (
        not cluster.block.blocks or cluster.given("TopologyPlugin") == _TREE
    ):
        return _TREE
    return _BLOCK if cluster.block.blocks else None


def topology_conf(cluster: Cluster) -> NativeFile:
    sections = _blocks if topology_plugin(cluster) == _BLOCK else _tree
    return conf_file(TOPOLOGY_CONF, sections(cluster))


def _blocks(cluster: Cluster) -> list[Section]:
    """In the site's order, since Slurm joins neighbours into the larger sizes."""

    def line(block: NodeBlock) -> Record:
        head = Setting("BlockName", block.name, block.at.head)
        nodes = cluster.host_list(nodes_among(cluster, block.nodes))
        return Record((head, Setting("Nodes", nodes, block.at["nodes"])) if nodes else (head,))

    return [
        Section("Blocks", map(line, cluster.block.blocks)),
        Section("Their sizes", overlay((), cluster.options.of(BLOCK_SIZES))),
    ]


def _tree(cluster: Cluster) -> list[Section]:
    by_switch = cluster.site.names_by(cluster.block.nodes, lambda facts: facts.switch)
    leaves = {str(switch): nodes for switch, nodes in by_switch.items() if switch}
    upper = {str(switch.name): switch.children for switch in cluster.block.switches}

    def lines(key: str, children: dict[str, list[str]]) -> Iterator[Record]:
        for name in hostlist.natural_order(children):
            listed = Setting(key, cluster.host_list(children[name]))
            yield Record((Setting("SwitchName", name), listed))

    return [
        Section("Leaf switches", lines("Nodes", leaves)),
        Section("Upper levels", lines("Switches", upper)),
    ]
