"""`qos` and `account` blocks."""

from collections.abc import Iterator

from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.topology import Topology
from hacfg.slurm.accounts import ACCOUNTS_CONF, ROOT


def blocks(sources: Sources, writer: StatementWriter, topology: Topology) -> Iterator[Item]:
    file = sources.file(ACCOUNTS_CONF)
    for line in file.lines if file else ():
        block = Block(f"{line.table} {literals.word(line.name.text)}")
        if (parent := line.get("Parent")) and parent.text != ROOT:
            block.items.append(Setting("parent", literals.word(parent.text)))
        entries = writer.entries(line.table, (it for it in line.values if it is not parent))
        block.items += (writer.statement(line.table, entry, topology) for entry in entries)
        yield block
