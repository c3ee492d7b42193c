"""Partitions with templates from DEFAULT lines, and groups from NodeSets."""

from collections.abc import Iterable, Iterator
from itertools import count

from hacfg.diagnostics import in_words
from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.slurm.modernise import Option
from hacfg.importer.slurm.names import is_name
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.topology import Topology
from hacfg.model.hostlist import describe
from hacfg.slurm.config import Partition, Record, Value
from hacfg.slurm.values import host_patterns

_TEMPLATE_MIN_SAVING = 6  # settings that it saves, where the files have no DEFAULT line


class Partitions:
    def __init__(self, sources: Sources, writer: StatementWriter) -> None:
        self._writer, self._draft, self._file = writer, writer.draft, sources.slurm
        config = sources.config
        self._partitions = {each.record: each for each in config.partitions}
        self._last = {each.name: each for each in config.partitions}
        marked = [e for e in self._last.values() if (v := e.get("Default")) and v.boolean]
        self._default = marked[-1] if marked else None
        if marked[1:]:
            last = marked[-1].name
            self._draft.note(f"of the partitions with `Default=YES`, Slurm takes the last: {last}")
        # Nodes that join by themselves, or are declared out of sight, belong to native sets too.
        self._has_unlisted_nodes = not self._file.whole or bool(config.get("MaxNodeCount"))
        self._sets = {each.name: each for each in config.node_sets}
        self._groups: dict[str, str] = {}
        self._add_groups()
        names = ("base" if number == 1 else f"base{number}" for number in count(1))
        self._template_names = (name for name in names if name not in self._last)

    def _add_groups(self) -> None:
        excluded = self._file.get("SuspendExcNodes")
        in_use = {item.partition(":")[0] for item in excluded.items} if excluded else set()
        empty = []
        for name, each in self._sets.items():
            if each.nodes:
                self._groups[name] = self._draft.add_group(name, each.nodes)
            if self._has_unlisted_nodes or name in in_use or not all(map(is_name, self._last)):
                self._writer.keep_native(each.record)
            elif not each.nodes:
                empty.append(name)
        if empty:
            self._draft.note(f"NodeSets that have no nodes are left out: {in_words(empty)}")

    def blocks(self, topology: Topology) -> Iterator[Item]:
        template, shared = None, self._shared()
        if shared:
            template = next(self._template_names)
            yield Block(f"partition {template}", self._options(shared.values(), topology))
        for record in (line for line in self._file.lines if line.table == "partition"):
            own = [value for key, value in record.own.items() if key not in shared]
            options = self._options(own, topology)
            parent = f" extends {template}" if template else ""
            partition = self._partitions.get(record)
            if not partition:
                name = template = next(self._template_names) if options else template
            elif partition is not self._last[name := partition.name]:
                self._draft.note(f"the partition `{name}` has two lines: the last is kept")
                continue
            elif not is_name(name):
                self._writer.keep_native(record)
                continue
            else:
                options = [*self._membership(partition, topology), *options]
            if options and name:
                comments = self._writer.comments(record.name)
                yield Block(f"partition {literals.word(name)}{parent}", options, comments=comments)

    def _shared(self) -> dict[str, Value]:
        """The options that all partitions have in common, if they are worth a template."""
        records: list[Record] = list(self._partitions)
        if len(records) < 2 or self._file.defaults("PartitionName"):
            return {}
        shared = {
            key: value
            for key, value in records[0].own.items()
            if key not in ("nodes", "default")
            and all(key in each.own and each.own[key].text == value.text for each in records)
        }
        return shared if len(shared) * (len(records) - 1) >= _TEMPLATE_MIN_SAVING else {}

    def _options(self, values: Iterable[Value], topology: Topology) -> list[Item]:
        plain = (value for value in values if value.name not in ("Nodes", "Default"))
        entries = self._writer.entries("partition", plain)
        return [self._writer.statement("partition", entry, topology) for entry in entries]

    def _membership(self, partition: Partition, topology: Topology) -> Iterator[Item]:
        listed = partition.get("Nodes")
        patterns = host_patterns(listed.text) if listed else []
        sets = [name for name in patterns if name in self._sets]
        covered = {node for name in sets for node in self._sets[name].nodes}
        rest = [node for node in partition.nodes if node not in covered]
        terms = [self._groups[name] for name in dict.fromkeys(sets) if name in self._groups]
        others = topology.set_of(rest) if rest or not terms else None
        yield Setting("nodes", " + ".join([others, *terms] if others else terms))
        is_all = bool(listed and listed.text.upper() == "ALL")
        if listed and self._has_unlisted_nodes and (sets or is_all or partition.undefined):
            yield self._writer.setting("partition", Option("Nodes", (listed.text,)))
        elif partition.undefined:
            message = f"{describe(partition.undefined)} in the partition `{partition.name}`"
            yield self._draft.note(f"{message}: left out, as they are not nodes")
        if partition is self._default or len(self._last) == 1:  # hacfg makes a sole one the default
            yield Setting("Default", str(partition is self._default).lower())
