"""Slurm's share of an imported site."""

import re
from collections.abc import Iterator

from attrs import fields

from hacfg.importer import literals
from hacfg.importer.attempt import Attempt
from hacfg.importer.document import Block, Comment, Item, Setting, Verbatim
from hacfg.importer.draft import Draft
from hacfg.importer.originals import Originals
from hacfg.importer.slurm import sources
from hacfg.importer.slurm.modernise import Entry, Option, global_entries
from hacfg.importer.slurm.names import is_name, is_path
from hacfg.importer.slurm.nodes import Nodes
from hacfg.importer.slurm.partitions import Partitions
from hacfg.importer.slurm.servers import Servers
from hacfg.importer.slurm.settings import Settings
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.slurm.switches import Switches
from hacfg.importer.topology import Topology
from hacfg.model.hostset import HostSet
from hacfg.model.slurm import Slurm
from hacfg.slurm.defaults import default
from hacfg.slurm.services import ENABLE_CONFIGLESS, OPTION_FILES, SERVICES, SLURMDBD_CONF, TABLES

_ONLY_ON_DEBIAN = re.compile(r"slurm-llnl|slurm-wlm|-linux-gnu|^/var/lib/slurm/slurm")


class SlurmImport:
    def __init__(self, files: Originals, draft: Draft) -> None:
        self._draft, self._files = draft, files
        self._sources = chosen = sources.choose(files)
        self._writer = writer = StatementWriter(chosen, draft)
        self._entries = list(global_entries(chosen.config, chosen.slurm, chosen.target))
        self._texts = {each.name: each.text for each in self._entries if isinstance(each, Option)}
        self._servers = Servers(chosen, draft)
        self._nodes = Nodes(chosen, writer)
        self._servers.add_accounting(self._texts)
        self._clients = self._servers.clients()
        self._partitions = Partitions(chosen, writer)
        self._nodes.add_hardware()
        self._switches = Switches(chosen, writer)
        self._add_facts()
        sources.note_unimported(chosen, draft)
        self._settings: dict[str, Settings] = {}  # by the catalog's table

    def _option(self, name: str) -> str:
        return self._texts.get(name, default("slurm", name, self._sources.target))

    def _add_facts(self) -> None:
        draft, controllers = self._draft, self._servers.controllers
        draft.comments = self._comments("ClusterName")
        if is_name(name := self._option("ClusterName")):
            draft.name = draft.name or name.lower()
        if any(map(_ONLY_ON_DEBIAN.search, self._texts.values())):
            draft.likely_os = "debian12"
        if controllers[1:] and is_path(state := self._option("StateSaveLocation")):
            draft.share(state, controllers)
        if not self._files.slurm_version:
            draft.add_releases("slurm_version", self._sources.target)

    def blocks(self, topology: Topology) -> list[Item]:
        slurm, servers = Block("slurm"), self._servers
        slurm.items += [
            *self._fields(topology),
            *self._other_duties(topology),
            *self._accounting(topology),
            *self._switches.blocks(),
            *self._partitions.blocks(topology),
            *self._nodes.overrides(topology),
            *(self._option_file(name, topology) for name in OPTION_FILES),
            *self._verbatim(),
            Comment(),
        ]
        self._add_settings("slurm", self._entries, slurm, topology)
        nodes = self._sources.config.node_lines
        everyone = [*servers.controllers, *servers.accounting, *nodes, *self._clients]
        return [
            *self._nodes.companions(servers.controllers, topology),
            *self._switches.companions(everyone, topology),
            slurm,
        ]

    def reconcile(self, attempt: Attempt) -> bool:
        deployment = attempt.compiled.deployment
        if not deployment:
            return False
        built = {file.table: file for config in deployment.slurm for file in config.files}
        return sum(each.reconcile(built.get(table)) for table, each in self._settings.items()) > 0

    def _add_settings(
        self, table: str, entries: list[Entry], to: Block, topology: Topology
    ) -> None:
        self._settings[table] = Settings(table, to, is_generated=self._sources.is_generated)
        self._settings[table].add(entries, self._writer, topology)

    def _fields(self, topology: Topology) -> Iterator[Item]:
        version, nodes = literals.string(self._sources.target.text), self._sources.config.node_lines
        yield Setting("version", version, comments=sources.version_mark(self._sources, self._draft))
        controllers = topology.in_order(self._servers.controllers)
        yield Setting("controllers", controllers, comments=self._comments("SlurmctldHost"))
        if is_path(state := self._option("StateSaveLocation")):
            comments = self._comments("StateSaveLocation")
            yield Setting("state", literals.string(state), comments=comments)
        if nodes:
            yield Setting("nodes", topology.set_of(nodes))
        if self._option("AuthType").removeprefix("auth/") == "slurm":
            yield Setting("auth", "slurm")
        if (account := self._option("SlurmUser")) != "slurm" and is_name(account):
            yield Setting("run_as", literals.word(account))
        yield from self._configless()
        if self._clients:
            yield Setting("clients", topology.set_of(self._clients))
        elif not self._files.manifest:
            marks = self._draft.assume("no login host needs slurm.conf, since none is named")
            yield Setting("clients", "[]", comments=marks)

    def _configless(self) -> Iterator[Item]:
        if ENABLE_CONFIGLESS not in self._option("SlurmctldParameters").lower():
            return
        if not self._files.manifest:
            what = "nodes have a slurm.conf of their own, though they could fetch it"
            yield Setting("configless", "false", comments=self._draft.assume(what))
        elif any(group.served_by for group in self._files.deployment.groups):
            yield Setting("configless", "true")

    def _other_duties(self, topology: Topology) -> Iterator[Item]:
        """The hosts of each service whose duty is a plain set of hosts in the `slurm` block."""
        folders = self._files.manifest.folders.values() if self._files.manifest else ()
        sets = {each.name for each in fields(Slurm) if each.type is HostSet}
        for name, service in SERVICES.items():
            hosts = [host for f in folders if name in f.services for host in f.member_names]
            if hosts and service.duty in sets:
                yield Setting(service.duty, topology.set_of(hosts))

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
            block.items.append(Comment())
            self._add_settings("slurmdbd", entries, block, topology)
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
        self._add_settings(table, entries, block, topology)
        block.is_omitted = all(item.is_omitted for item in block.items)
        return block

    def _verbatim(self) -> Iterator[Item]:
        file, writer = self._sources.slurm, self._writer
        for record in file.lines:
            if record.table not in ("node", "partition", "nodeset") and not record.is_default:
                writer.keep_native(record)
        for path, source in sources.includes(file, self._sources.config):
            if not source:
                writer.keep_include(path)
        if writer.native_lines:
            lost = Comment(comments=["hacfg cannot write these lines:", *writer.native_lines])
            yield Verbatim("\n".join(writer.native_lines), may_indent=True, fallback=lost)
