"""topology.conf: a tree of switches, or blocks."""

from collections.abc import Iterator

from hacfg.model import hostlist
from hacfg.native.configuration import NativeFile, Record, Section, Setting
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.services import TOPOLOGY_CONF
from hacfg.slurm.write import conf_file


def topology_plugin(cluster: Cluster) -> str | None:
    if cluster.block.blocks:
        return "topology/block"
    return "topology/tree" if cluster.has_switches else None


def topology_conf(cluster: Cluster) -> NativeFile:
    return conf_file(TOPOLOGY_CONF, _blocks(cluster) if cluster.block.blocks else _tree(cluster))


def _blocks(cluster: Cluster) -> list[Section]:
    def lines() -> Iterator[Record]:
        for block in cluster.block.blocks:
            nodes = Setting("Nodes", cluster.host_list(block.nodes), block.at["nodes"])
            yield Record((Setting("BlockName", block.name, block.at.head), nodes))

    return [Section("Blocks", lines())]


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
