"""Which lines of which gres.conf each node reads.

Each node may have a gres.conf of its own. One on another host is taken to stand for those of the
nodes whose own were not given.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from operator import itemgetter

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.model.hostlist import labels
from hacfg.model.hostnames import short
from hacfg.model.runs import runs
from hacfg.slurm.config import Config, NodeLine
from hacfg.slurm.devices import GresLines, lines_by_node


@frozen
class GresReaders:
    """Nodes of one NodeName line that read the same lines of one gres.conf."""

    config: Config
    node: NodeLine
    lines: GresLines
    names: list[str]
    certain: bool  # that this is their gres.conf, and not a copy on another host

    @property
    def may_have_another_file(self) -> bool:
        """A file that names no nodes, in a cluster whose GPUs differ, is likely one node's own."""
        config = self.config
        if self.certain or any(line.nodes is not None for line in config.gres_lines):
            return False
        return len({node.gres for node in config.nodes if node.gpus}) > 1

    def count(self, name: str) -> int:
        """How many of a resource slurm.conf gives each of them."""
        return sum(each.count or 0 for each in self.node.gres if each.name == name)


def _short_names(lists: Iterable[Sequence[str]]) -> Iterator[str]:
    """A list whose names are all short already costs no Python for each."""
    return chain.from_iterable(some if labels(some) is some else map(short, some) for some in lists)


def _nodes_by_config(deployment: Deployment) -> Iterator[tuple[Config, list[str], bool]]:
    """Each distinct pair of files, the nodes to judge by it, and whether it is surely theirs."""
    alike: dict[object, list[Config]] = {}
    controllers = {each.local_slurm for each in deployment.groups if each.may_run("slurmctld")}
    with_gres = {c for c in deployment.distinct_slurm if c.gres or any(n.gres for n in c.nodes)}
    for config, first in deployment.slurm_alike.items():
        fetches = not config.gres and config.is_configless and config not in controllers
        if config.slurm and not fetches and first in with_gres:
            alike.setdefault((config.slurm, config.gres, config.plausible), []).append(config)
    if not alike:
        return
    with_own_file = set(_short_names(each.image.hosts for each in deployment.slurm if each.gres))
    any_has_file = any(each.gres for each in deployment.slurm)
    for configs in alike.values():
        config = configs[0]
        nodes = list(chain.from_iterable(it.names[: len(it.hostnames)] for it in config.nodes))
        node_hosts = list(_short_names(it.hostnames[: len(it.names)] for it in config.nodes))
        hosts = set(_short_names(each.image.hosts for each in configs))
        own = compress(zip(node_hosts, nodes, strict=True), map(hosts.__contains__, node_hosts))
        yield config, list(map(itemgetter(1), sorted(own))), True
        central = [each for each in configs if each in controllers]
        # Images that are named after roles show no node's file, but may show a typical one.
        typical = config.gres and hosts.isdisjoint(node_hosts)
        if typical or (central and (config.gres or not any_has_file)):
            uncovered = set(node_hosts) - hosts - with_own_file
            rest = list(compress(nodes, map(uncovered.__contains__, node_hosts)))
            yield (central or configs)[0], rest, bool(central) and config.is_configless


def gres_readers(deployment: Deployment) -> Iterator[GresReaders]:
    for config, nodes, certain in _nodes_by_config(deployment):
        lines = lines_by_node(config.gres)
        alike: dict[tuple[NodeLine, GresLines], list[str]] = {}
        for (node, own), run in runs(nodes, config.node_lines.get, lines.get):
            alike.setdefault((node, own or lines[None]), []).extend(run)
        for (node, own), names in alike.items():
            yield GresReaders(config, node, own, names, certain)
