"""Slurm's share of an imported site."""

import re
from collections.abc import Iterator

from attrs import fields

from hacfg.importer import literals
from hacfg.importer.attempt import Attempt
from hacfg.importer.document import Block, Comment, Item, Setting, Verbatim, one_or_list
from hacfg.importer.draft import Draft
from hacfg.importer.originals import Originals
from hacfg.importer.slurm import accounts, sources
from hacfg.importer.slurm.failover import add_failover
from hacfg.importer.slurm.modernise import Entry, Option, global_entries
from hacfg.importer.slurm.names import is_name, is_path
from hacfg.importer.slurm.node_sets import NodeSets
from hacfg.importer.slurm.nodes import Nodes
from hacfg.importer.slurm.option_files import block_values, fits_a_block
from hacfg.importer.slurm.partitions import Partitions
from hacfg.importer.slurm.servers import Servers
from hacfg.importer.slurm.settings import Settings
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.slurm.switches import Switches
from hacfg.importer.tables import tabulated
from hacfg.importer.topology import Topology
from hacfg.model.hostset import HostSet, name_of
from hacfg.model.slurm import Rest, Slurm
from hacfg.slurm.config import Value
from hacfg.slurm.defaults import default
from hacfg.slurm.rest import SLURMRESTD, TOKEN_OPTIONS
from hacfg.slurm.services import (
    ENABLE_CONFIGLESS,
    FILES,
    OPTION_FILES,
    SERVICES,
    SLURM_CONF,
    SLURMDBD_CONF,
)
from hacfg.slurm.tables import OF_BLOCK

_ONLY_ON_DEBIAN = re.compile(r"slurm-llnl|slurm-wlm|-linux-gnu|^/var/lib/slurm/slurm")


class SlurmImport:
    def __init__(self, files: Originals, draft: Draft) -> None:
        self._draft, self._files = draft, files
        self._sources = chosen = sources.choose(files, draft)
        self._writer = writer = StatementWriter(chosen, draft)
        self._entries = list(global_entries(chosen.config, chosen.slurm, chosen.target))
        self._texts = {each.name: each.text for each in self._entries if isinstance(each, Option)}
        self._servers = Servers(chosen, draft)
        self._nodes = Nodes(chosen, writer)
        self._servers.add_accounting(self._texts)
        self._clients = self._servers.clients()
        self._sets = NodeSets(chosen, writer)
        self._partitions = Partitions(chosen, writer, self._sets)
        self._nodes.add_hardware()
        self._switches = Switches(chosen, writer)
        self._add_facts()
        sources.note_unimported(chosen, draft)
        self._settings: dict[str, Settings] = {}  # by the name of their file

    def _option(self, name: str) -> str:
        return self._texts.get(name, default("slurm", name, self._sources.target))

    def _add_facts(self) -> None:
        draft, controllers = self._draft, self._servers.controllers
        draft.comments = self._writer.comments(self._origin("ClusterName"))
        if is_name(name := self._option("ClusterName")):
            draft.name = draft.name or name.lower()
        if any(map(_ONLY_ON_DEBIAN.search, self._texts.values())):
            draft.likely_os = "debian12"
        if controllers[1:] and is_path(state := self._option("StateSaveLocation")):
            draft.share(state, controllers)
        if not self._files.slurm_version:
            draft.add_releases("slurm_version", self._sources.target)

    def blocks(self, topology: Topology) -> list[Item]:
        slurm, servers, writer = Block("slurm"), self._servers, self._writer
        add_failover(self._sources, self._draft)
        groups = tabulated(list(self._sets.groups(topology)), self._draft)
        slurm.items += [
            *self._fields(topology),
            *self._other_duties(topology),
            *self._rest(topology),
            *self._accounting(topology),
            *self._switches.blocks(topology),
            *accounts.blocks(self._sources, writer),
            *self._partitions.blocks(topology),
            *self._nodes.overrides(topology),
            *(self._option_file(name, topology) for name in OPTION_FILES),
            *self._verbatim(),
            Comment(),
        ]
        self._add_settings(SLURM_CONF, "slurm", self._entries, slurm, topology)
        slurm.items = list(writer.parts.arranged(slurm.items, writer.origins, self._draft))
        nodes = self._sources.config.node_lines
        everyone = [*servers.controllers, *servers.accounting, *nodes, *self._clients]
        return [
            *groups,
            *self._nodes.companions(servers.controllers, topology),
            *self._switches.companions(everyone, topology),
            slurm,
        ]

    def reconcile(self, attempt: Attempt) -> bool:
        deployment = attempt.compiled.deployment
        if not deployment:
            return False
        built = {file.name: file for config in deployment.slurm for file in config.all_files}
        return sum(each.reconcile(built.get(name)) for name, each in self._settings.items()) > 0

    def _add_settings(
        self, file: str, table: str, entries: list[Entry], to: Block, topology: Topology
    ) -> None:
        has_defaults = self._sources.is_generated and not FILES[file].opaque
        self._settings[file] = Settings(table, to, is_generated=has_defaults)
        self._settings[file].add(entries, self._writer, topology)

    def _fields(self, topology: Topology) -> Iterator[Item]:
        version, nodes = literals.string(self._sources.target.text), self._sources.config.node_lines
        yield Setting("version", version, comments=sources.version_mark(self._sources, self._draft))
        controllers = topology.in_order(self._servers.controllers)
        yield self._field("controllers", controllers, "SlurmctldHost")
        if is_path(state := self._option("StateSaveLocation")):
            yield self._field("state", literals.string(state), "StateSaveLocation")
        if nodes:
            first = next(iter(nodes.values())).record.name
            yield self._writer.placed(Setting("nodes", topology.nodes(nodes)), first)
        if self._sources.network:
            yield Setting("network", self._sources.network)
        if self._option("AuthType").removeprefix("auth/") == "slurm":
            yield Setting("auth", "slurm")
        account, origin = self._option("SlurmUser"), self._origin("SlurmUser")
        if is_name(account) and (account != "slurm" or self._writer.parts.of(origin)):
            yield self._writer.placed(Setting("run_as", literals.word(account)), origin)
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

    def _rest(self, topology: Topology) -> Iterator[Item]:
        services = self._files.deployment.services(SLURMRESTD) if self._files.manifest else ()
        if hosts := [name_of(host) for service in services for host in service.group.hosts]:
            block = Block("rest", [Setting("hosts", topology.listed(hosts))])
            ports = (it.bound[0] for each in services for it in each.listeners if it.bound)
            if (port := next(ports, None)) not in (None, fields(Rest).port.default):
                block.items.append(Setting("port", str(port)))
            yield block

    def _origin(self, name: str) -> Value | None:
        options = (each for each in self._entries if isinstance(each, Option))
        return next((each.origin for each in options if each.name == name), None)

    def _field(self, key: str, value: str, option: str) -> Item:
        """For an option that has become a field."""
        origin = self._origin(option)
        setting = Setting(key, value, comments=self._writer.comments(origin))
        return self._writer.placed(setting, origin)

    def _accounting(self, topology: Topology) -> Iterator[Item]:
        servers, file = self._servers, self._sources.file(SLURMDBD_CONF)
        block = Block("accounting", comments=servers.accounting_marks)
        self._writer.placed(block, self._origin("AccountingStorageHost"))
        if servers.foreign:
            names = [literals.string(f"[{it}]" if ":" in it else it) for it in servers.foreign]
            block.items.append(Setting("hosts", one_or_list(names)))
            yield block
        if not servers.accounting:
            return
        block.items.append(Setting("hosts", topology.in_order(servers.accounting)))
        block.items += filter(None, [servers.password_file()])
        if file:
            values = (value for value in file.settings if value.name != "StoragePass")
            entries = self._writer.entries("slurmdbd", values)
            block.items.append(Comment())
            self._add_settings(SLURMDBD_CONF, "slurmdbd", entries, block, topology)
        else:  # the assumed slurmdbd.conf takes the tokens that slurmctld does
            tokens = (Option(it, (self._texts[it],)) for it in TOKEN_OPTIONS if it in self._texts)
            block.items += (self._writer.setting("slurmdbd", each) for each in tokens)
        yield block

    def _option_file(self, block_name: str, topology: Topology) -> Block:
        """A block that holds all of one file, such as `cgroup`."""
        name = OPTION_FILES[block_name].name
        block, file = Block(block_name), self._sources.file(name)
        if file and not fits_a_block(file, self._sources):
            return Block(block_name, is_omitted=True)
        if not file and block_name in self._texts.get("TaskPlugin", ""):
            block.comments = self._draft.assume(f"nodes have no {name}, since none was given")
        elif not file:
            block.comments = [f"The imported files had no {name}, and no use for one."]
        table = OF_BLOCK[block_name].table_name
        entries = self._writer.entries(table, block_values(file) if file else ())
        self._add_settings(name, table, entries, block, topology)
        is_needed = file and FILES[name].opaque
        block.is_omitted = not is_needed and all(item.is_omitted for item in block.items)
        return block

    def _verbatim(self) -> Iterator[Item]:
        file, writer = self._sources.slurm, self._writer
        for record in file.lines:
            if record.table not in ("node", "partition", "nodeset") and not record.is_default:
                writer.keep_native(record)
        if writer.native_lines:
            lost = Comment(comments=["hacfg cannot write these lines:", *writer.native_lines])
            yield Verbatim("\n".join(writer.native_lines), may_indent=True, fallback=lost)
