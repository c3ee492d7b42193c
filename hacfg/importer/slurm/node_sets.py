"""NodeSets as groups, and the `nodes` of a partition in terms of them."""

from collections.abc import Iterator

from hacfg.diagnostics import in_words
from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.slurm.modernise import Option
from hacfg.importer.slurm.names import is_name
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.topology import Topology
from hacfg.model.hostlist import describe
from hacfg.slurm.config import Partition
from hacfg.slurm.nodes import NodeGroup
from hacfg.slurm.values import host_patterns


class NodeSets:
    """A node that is added later joins what it would have: `ALL`, and the sets of its features."""

    def __init__(self, sources: Sources, writer: StatementWriter) -> None:
        self._writer, self._draft, config = writer, writer.draft, sources.config
        self._everyone = config.node_lines
        # Nodes that join by themselves, or are declared out of sight, belong to native sets too.
        self._has_unlisted_nodes = not sources.slurm.whole or bool(config.get("MaxNodeCount"))
        self._sets = {each.name: each for each in config.node_sets}
        used = {name for each in config.partitions for name in _listed(each)}
        typed = {name for it in config.partitions if is_name(it.name) for name in _listed(it)}
        excluded = config.get("SuspendExcNodes")
        named = {item.partition(":")[0] for item in excluded.items} if excluded else set()
        named |= {name for it in config.partitions if not is_name(it.name) for name in _listed(it)}
        self._groups: dict[str, str] = {}
        self._built: set[str] = set()  # those that a build writes again
        lost, empty = list[str](), list[str]()
        for name, each in self._sets.items():
            feature = self._feature(each)
            if each.nodes or (feature and name in used):
                self._groups[name] = self._draft.unique_name(name)
            is_whole = feature and not _listed(each) and self._groups.get(name) == name
            if is_whole and name in typed and name.lower() != "all":
                self._built.add(name)
            elif self._has_unlisted_nodes or name in named or (each.get("Feature") and each.nodes):
                writer.keep_native(each.record)
            else:
                (lost if name in self._groups else empty).append(name)
        if empty:
            self._draft.note(f"NodeSets that have no nodes are left out: {in_words(empty)}")
        if lost:
            self._draft.note(
                f"these NodeSets become groups, which commands cannot name: {in_words(lost)}"
            )

    def _feature(self, node_set: NodeGroup) -> str | None:
        """Its feature, if that is among the facts of every node that has it."""
        value, hosts = node_set.get("Feature"), self._draft.hosts
        if not (value and is_name(value.text)):
            return None
        holders = (node for node in node_set.nodes if value.text in self._everyone[node].features)
        return value.text if all("features" in hosts[node].facts for node in holders) else None

    def groups(self, topology: Topology) -> Iterator[Item]:
        for name, group in self._groups.items():
            each = self._sets[name]
            feature, comments = self._feature(each), self._writer.comments(each.record.name)
            by_feature = [Setting("feature", literals.word(feature or ""))]
            if _is_all(each):
                settings = [Setting("hosts", topology.nodes(self._everyone))]
            elif not feature:
                settings = [Setting("hosts", topology.listed(each.nodes))]
            elif value := each.get("Nodes"):
                part = self._draft.unique_name(f"with_{feature}")
                yield Block(f"group {part}", [*by_feature])
                own = (node for node in value.hosts or () if node in self._everyone)
                settings = [Setting("hosts", f"{part} + {topology.listed(own)}")]
            else:
                settings = by_feature
            yield Block(f"group {group}", [*settings], comments=comments)

    def membership(self, partition: Partition, topology: Topology) -> Iterator[Item]:
        sets = [name for name in dict.fromkeys(_listed(partition)) if name in self._sets]
        terms = [self._groups[name] for name in sets if name in self._groups]
        value = partition.get("Nodes")
        own = [node for node in (value and value.hosts) or () if node in self._everyone]
        if _is_all(partition):
            terms = [topology.nodes(self._everyone)]
        elif own or not terms:
            terms.insert(0, topology.listed(own))
        yield Setting("nodes", " + ".join(terms))
        is_open = _is_all(partition) or partition.undefined or not self._built.issuperset(sets)
        if value and self._has_unlisted_nodes and is_open:
            yield self._writer.setting("partition", Option("Nodes", (value.text,)))
        elif partition.undefined:
            message = f"{describe(partition.undefined)} in the partition `{partition.name}`"
            yield self._draft.note(f"{message}: left out, as they are not nodes")


def _listed(group: NodeGroup) -> list[str]:
    value = group.get("Nodes")
    return list(host_patterns(value.text)) if value else []


def _is_all(group: NodeGroup) -> bool:
    return [name.upper() for name in _listed(group)] == ["ALL"]
