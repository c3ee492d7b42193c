"""Partitions, with templates from DEFAULT lines and from what they share."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.slurm.names import is_name
from hacfg.importer.slurm.node_sets import NodeSets
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.templates import Heir, templates_for
from hacfg.importer.topology import Topology
from hacfg.model.runs import grouped_by
from hacfg.slurm.config import Record


class Partitions:
    def __init__(self, sources: Sources, writer: StatementWriter, sets: NodeSets) -> None:
        self._writer, self._draft, self._file = writer, writer.draft, sources.slurm
        self._sets, config = sets, sources.config
        self._partitions = {each.record: each for each in config.partitions}
        self._last = {each.name: each for each in config.partitions}
        marked = [e for e in self._last.values() if (v := e.get("Default")) and v.boolean]
        self._default = marked[-1] if marked else None
        if marked[1:]:
            last = marked[-1].name
            self._draft.note(f"of the partitions with `Default=YES`, Slurm takes the last: {last}")
        if list(self._last) != sorted(self._last):
            self._draft.note("partitions are written, and so listed by `sinfo`, in order of name")
        if any(value.text.upper() == "ALL" for value in config.partition_values("AllocNodes")):
            self._draft.note("`AllocNodes=ALL` is not written: Slurm would take `ALL` for a host")
        names = ("base" if number == 1 else f"base{number}" for number in count(1))
        self._template_names = (name for name in names if name not in self._last)

    def blocks(self, topology: Topology) -> Iterator[Item]:
        lines = dict(self._lines(topology))
        real = (heir for heir, record in lines.items() if not record.is_default)
        before: dict[Heir, list[Heir]] = defaultdict(list)
        for siblings in grouped_by(real, lambda heir: heir.parent).values():
            for template, first in templates_for(siblings, self._template_names.__next__):
                before[first].append(template)
        for heir, record in lines.items():
            for each in (*before[heir], heir):
                parent = f" extends {each.parent}" if each.parent else ""
                block = Block(f"partition {literals.word(each.name)}{parent}", each.items)
                block.comments = self._writer.comments(record.name) if each is heir else ()
                yield self._writer.placed(block, record.name)

    def _lines(self, topology: Topology) -> Iterator[tuple[Heir, Record]]:
        template, lines = None, [line for line in self._file.lines if line.table == "partition"]
        while lines and lines[-1].is_default:  # no partition would extend it
            self._draft.note("a `PartitionName=DEFAULT` line below all partitions is left out")
            lines.pop()
        for record in lines:
            partition = self._partitions.get(record)
            if not partition:
                if options := self._options(record, topology):
                    parent, template = template, next(self._template_names)
                    yield Heir(template, parent, options), record
            elif partition is not self._last[name := partition.name]:
                self._draft.note(f"the partition `{name}` has two lines: the last is kept")
            elif not is_name(name):
                self._writer.keep_native(record)
            else:
                items = list(self._sets.membership(partition, topology))
                if partition is self._default or len(self._last) == 1:  # as hacfg makes a sole one
                    items.append(Setting("Default", str(partition is self._default).lower()))
                yield Heir(name, template, [*items, *self._options(record, topology)]), record

    def _options(self, record: Record, topology: Topology) -> list[Item]:
        plain = (value for value in record.own.values() if value.name not in ("Nodes", "Default"))
        entries = self._writer.entries("partition", plain)
        return [self._writer.statement("partition", entry, topology) for entry in entries]
