"""Slurm's share of an imported site."""

from collections.abc import Iterator

from hacfg.importer import literals
from hacfg.importer.attempt import Attempt
from hacfg.importer.document import Block, Comment, Item, Setting, Verbatim
from hacfg.importer.draft import Draft
from hacfg.importer.originals import Originals
from hacfg.importer.slurm import fields, sources
from hacfg.importer.slurm.modernise import Entry, Option
from hacfg.importer.slurm.nodes import Nodes
from hacfg.importer.slurm.partitions import Partitions
from hacfg.importer.slurm.servers import Servers
from hacfg.importer.slurm.settings import Settings
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.slurm.switches import Switches
from hacfg.importer.topology import Topology
from hacfg.slurm.services import OPTION_FILES, SLURMDBD_CONF, TABLES

# What follows from the topology, beyond the options that a site may not set.
_IMPLIED = {
    "slurm": (
        *("ClusterName", "AuthType", "CredType"),
        *("AccountingStorageType", "GresTypes", "TopologyPlugin"),
    ),
    "slurmdbd": ("AuthType", "StorageType"),
}
_DECLARED = ("node", "partition", "nodeset")


class SlurmImport:
    def __init__(self, files: Originals, draft: Draft) -> None:
        self._draft, self._sources = draft, sources.choose(files)
        self._writer = writer = StatementWriter(self._sources, draft)
        self._entries = fields.global_entries(self._sources, writer)
        self._texts = {each.name: each.text for each in self._entries if isinstance(each, Option)}
        self._servers = Servers(self._sources, writer)
        self._nodes = Nodes(self._sources, writer)
        self._servers.add_accounting(self._texts)
        self._clients = self._servers.clients()
        self._partitions = Partitions(self._sources, writer)
        self._nodes.add_hardware()
        self._switches = Switches(self._sources, writer)
        fields.add_facts(self._sources, self._texts, self._servers.controllers, draft)
        draft.comments = self._comments("ClusterName")
        sources.note_unimported(self._sources, draft)
        self._reconcilable: dict[str, tuple[Block, Settings]] = {}  # by the catalog's table

    def blocks(self, topology: Topology) -> list[Item]:
        slurm, servers = Block("slurm"), self._servers
        slurm.items += [
            *self._fields(topology),
            *self._accounting(topology),
            *self._switches.blocks(),
            *self._partitions.blocks(topology),
            *self._nodes.overrides(topology),
            *(self._option_file(name, topology) for name in OPTION_FILES),
            *self._verbatim(),
            Comment(),
            *self._settings("slurm", self._entries, slurm, topology),
        ]
        nodes = self._sources.config.node_lines
        everyone = [*servers.controllers, *servers.accounting, *nodes, *self._clients]
        return [
            *self._nodes.companions(servers.controllers, topology),
            *self._switches.companions(topology.set_of(everyone)),
            slurm,
        ]

    def reconcile(self, attempt: Attempt) -> bool:
        deployment = attempt.compiled.deployment
        if not deployment:
            return False
        built = {file.table: file for config in deployment.slurm for file in config.files}
        changed = False
        for table, (block, settings) in self._reconcilable.items():
            if settings.reconcile(block, built.get(table)):
                block.is_omitted, changed = False, True
        return changed

    def _settings(
        self, table: str, entries: list[Entry], block: Block, topology: Topology
    ) -> list[Item]:
        implied = None if self._sources.is_generated else _IMPLIED.get(table, ())
        settings = Settings(table, entries, implied, self._writer, topology)
        self._reconcilable[table] = block, settings
        return settings.items

    def _fields(self, topology: Topology) -> Iterator[Item]:
        version, nodes = literals.string(self._sources.target.text), self._sources.config.node_lines
        yield Setting("version", version, comments=sources.version_mark(self._sources, self._draft))
        controllers = topology.in_order(self._servers.controllers)
        yield Setting("controllers", controllers, comments=self._comments("SlurmctldHost"))
        if state := fields.state_folder(self._sources, self._texts):
            comments = self._comments("StateSaveLocation")
            yield Setting("state", literals.string(state), comments=comments)
        if nodes:
            yield Setting("nodes", topology.set_of(nodes))
        yield from fields.choices(self._sources, self._texts, self._draft)
        if self._clients:
            yield Setting("clients", topology.set_of(self._clients))
        elif not self._sources.originals.manifest:
            marks = self._draft.assume("no login host needs slurm.conf, since none is named")
            yield Setting("clients", "[]", comments=marks)

    def _comments(self, name: str) -> list[str]:
        """The comments of an option that has become a field."""
        options = (each for each in self._entries if isinstance(each, Option))
        return self._writer.comments(next((o.origin for o in options if o.name == name), None))

    def _accounting(self, topology: Topology) -> Iterator[Item]:
        servers, file = self._servers, self._sources.file(SLURMDBD_CONF)
        if not servers.accounting:
            return
        block = Block("accounting", comments=servers.accounting_marks)
        block.items.append(Setting("hosts", topology.in_order(servers.accounting)))
        block.items += filter(None, [servers.password_file()])
        if file:
            values = (value for value in file.settings if value.name != "StoragePass")
            entries = self._writer.entries("slurmdbd", values)
            block.items += [Comment(), *self._settings("slurmdbd", entries, block, topology)]
        yield block

    def _option_file(self, block_name: str, topology: Topology) -> Block:
        """A block that holds all of one file, such as `cgroup`."""
        name = OPTION_FILES[block_name].name
        block, file, table = Block(block_name), self._sources.file(name), TABLES[name]
        if not file and block_name in self._texts.get("TaskPlugin", ""):
            block.comments = self._draft.assume(f"nodes have no {name}, since none was given")
        elif not file:
            block.comments = [f"The imported files had no {name}, and no use for one."]
        entries = self._writer.entries(table, file.settings if file else ())
        block.items += self._settings(table, entries, block, topology)
        block.is_omitted = all(item.is_omitted for item in block.items)
        return block

    def _verbatim(self) -> Iterator[Item]:
        file, writer = self._sources.slurm, self._writer
        for record in file.lines:
            if record.table not in _DECLARED and not record.is_default:
                writer.keep_native(record)
        for path, source in sources.includes(file, self._sources.config):
            if not source:
                writer.keep_include(path)
        if writer.native_lines:
            lost = Comment(comments=["hacfg cannot write these lines:", *writer.native_lines])
            yield Verbatim("\n".join(writer.native_lines), may_indent=True, fallback=lost)
