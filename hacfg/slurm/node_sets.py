"""Groups by feature as NodeSets, in which Slurm also finds the nodes that join by themselves."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from hacfg.model.hostset import FeatureSet, HostSet
from hacfg.native.configuration import Record, Setting
from hacfg.slurm.cluster import Cluster


def nodes_among(cluster: Cluster, hosts: HostSet) -> HostSet:
    """A login host may well have a node's feature, and is not meant by it."""
    nodes = cluster.block.nodes
    return HostSet.union(it & nodes if isinstance(it, FeatureSet) else it for it in hosts.parts)


class NodeSets:
    def __init__(
        self, cluster: Cluster, lists: Iterable[HostSet], taken: set[str], verbatim: Collection[str]
    ) -> None:
        """`taken` are the names of the site's own NodeSets, and `verbatim` its own nodes."""
        self._cluster, self._verbatim = cluster, HostSet.of(verbatim)
        self._host_list = cache(cluster.host_list)  # many partitions may share one
        awake = (it.partition(":")[0] for it in (cluster.given("SuspendExcNodes") or "").split(","))
        named = (cluster.site.named_sets.get(name, HostSet()) for name in awake)
        groups = {group for hosts in (*lists, *named) for group in hosts.by_feature}
        free = (it for it in groups if it.name not in taken and it.name.upper() != "ALL")
        self._groups = dict.fromkeys(sorted(free, key=lambda group: group.name))

    def lines(self) -> Iterator[Record]:
        for group in self._groups:
            feature = Setting("Feature", group.feature, group.span)
            yield Record((Setting("NodeSet", group.name, group.span), feature))

    def listed(self, hosts: HostSet) -> str:
        """The line of a verbatim node need not have the features that the site gives its host."""
        groups = [group for group in hosts.by_feature if group in self._groups]
        parts = (part & self._verbatim if part in groups else part for part in hosts.parts)
        others = self._host_list(nodes_among(self._cluster, HostSet.union(parts)).names)
        return ",".join(filter(None, (*sorted(group.name for group in groups), others)))
