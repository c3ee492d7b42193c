"""The controllers, the accounting hosts and the clients."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from hacfg.importer import literals
from hacfg.importer.document import Setting
from hacfg.importer.draft import Draft, DraftHost, Duty
from hacfg.importer.originals import CannotImport
from hacfg.importer.slurm.names import is_address, is_host, is_path
from hacfg.importer.slurm.sources import Sources, includes
from hacfg.model.hostlist import is_numeric
from hacfg.model.hostnames import is_loopback, short
from hacfg.native.image import SLURM_DIR
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.config import Config, File
from hacfg.slurm.parse import Run, parse
from hacfg.slurm.services import SLURM_CONF, SLURMDBD_CONF

_PASSWORD_FILE = f"{SLURM_DIR}/dbpass.conf"
_DAEMON_DUTIES = {Duty.CONTROLLER, Duty.ACCOUNTING, Duty.NODE}

_HOST_LIKE = re.compile(r"\.|[0-9]$|^(?:login|submit)$")


class Servers:
    def __init__(self, sources: Sources, draft: Draft) -> None:
        self._sources, self._draft = sources, draft
        self._nodes = {short(node): node for node in sources.config.node_lines}
        self.controllers = list(dict.fromkeys(self._controllers()))
        self.accounting: list[str] = []
        self.foreign: list[str] = []  # another site's slurmdbd, as slurm.conf names it
        self.accounting_marks: list[str] = []

    def _host(self, name: str, duty: Duty) -> DraftHost:
        """A node has to keep the name of its NodeName line."""
        if not is_host(name):
            message = f"`{name}` cannot be the name of the {duty.value} host"
            raise CannotImport(message, "give it a host name of letters, digits, `-`, `_` and dots")
        known = None if is_numeric(name) else self._nodes.get(short(name))
        return self._draft.host(known or name, duty)

    def _controllers(self) -> Iterator[str]:
        for controller in self._sources.config.controllers:
            for name in controller.name.split(","):
                host, address = self._host(name, Duty.CONTROLLER), controller.address or ""
                is_a_node = host.name in self._sources.config.node_lines
                is_own = not is_a_node and self._sources.network not in host.interfaces
                if is_address(address) and address != host.name and is_own:
                    host.address = address
                yield host.name

    def add_accounting(self, options: Mapping[str, str]) -> None:
        """Call it after the nodes have their addresses. `options` are those of slurm.conf."""
        file = self._sources.file(SLURMDBD_CONF)
        uses_it = options.get("AccountingStorageType", "").endswith("slurmdbd")
        if not file and not uses_it:
            return
        names = [options.get(f"AccountingStorage{role}") for role in ("Host", "BackupHost")]
        if not file and names[0] and self._is_another_sites(given := list(filter(None, names))):
            self.foreign = given
            return
        for role in ("Host", "BackupHost"):
            own = file.get(f"Dbd{role}") if file else None
            names = [options.get(f"AccountingStorage{role}"), own.text if own else None]
            if role == "Host" or any(names):
                self.accounting.append(self._accounting_host([name for name in names if name]))
        self.accounting = list(dict.fromkeys(self.accounting))
        if not file:
            what = "hacfg's own slurmdbd.conf will do, since none was given"
            self.accounting_marks += self._draft.assume(what)

    def _is_another_sites(self, names: list[str]) -> bool:
        """Of a slurmdbd whose slurmdbd.conf was not given."""
        sources = self._sources
        if sources.originals.manifest:
            return True
        if accounts := sources.file(ACCOUNTS_CONF):
            return bool(accounts.get("ForeignDatabase"))
        folders = (host for each in sources.configs for host in each.image.hosts)
        own = {*map(short, (*self._draft.hosts, *folders))}
        if any(is_loopback(it) or it in self._by_address or short(it) in own for it in names):
            return False
        if not all(map(is_address, names)):
            return False
        what = f"another site runs the slurmdbd on {names[0]}, since no slurmdbd.conf was given"
        self.accounting_marks += self._draft.assume(what)
        return True

    @cached_property
    def _by_address(self) -> dict[str | None, str]:
        hosts = self._draft.hosts.values()
        return {it: host.name for host in hosts for it in (host.address, *host.interfaces.values())}

    def _accounting_host(self, names: list[str]) -> str:
        """slurm.conf may know it by an address, and slurmdbd.conf as `localhost`."""
        names = [name for name in names if not is_loopback(name)] or self.controllers[:1]
        known = [self._by_address[name] for name in names if name in self._by_address]
        named = [*known, *(name for name in names if not is_numeric(name))]
        if not named:
            named = ["slurmdbd" if not self.accounting else "slurmdbd-backup"]
            self.accounting_marks += self._draft.assume(f"{names[0]} is called {named[0]}")
        host = self._host(named[0], Duty.ACCOUNTING)
        if is_numeric(names[0]) and is_address(names[0]) and host.duties == {Duty.ACCOUNTING}:
            host.address = host.address or names[0]
        return host.name

    def password_file(self) -> Setting | None:
        config = self._sources.config_with(SLURMDBD_CONF)
        if not (config and config.slurmdbd):
            what = f"{_PASSWORD_FILE} holds the line that gives slurmdbd its password"
            marks = self._draft.assume(what)
            return Setting("password_file", literals.string(_PASSWORD_FILE), comments=marks)
        if path := next(_password_includes(config.slurmdbd, config), None):
            return Setting("password_file", literals.string(path))
        if not config.slurmdbd.get("StoragePass"):
            return None
        note = self._draft.note(
            f"slurmdbd's password is not copied: move its line to {_PASSWORD_FILE} on the"
            " accounting hosts, with mode 0600 and SlurmUser as the owner"
        )
        return Setting("password_file", literals.string(_PASSWORD_FILE), comments=note.comments)

    def clients(self) -> list[str]:
        """The hosts that have a slurm.conf and no other duty."""
        manifest, names = self._sources.originals.manifest, list[str]()
        for folder in manifest.folders.values() if manifest else ():
            if any(file.path == f"{SLURM_DIR}/{SLURM_CONF}" for file in folder.files):
                names += folder.member_names
        configs = () if manifest else self._sources.configs
        folders = [name for each in configs if each.slurm for name in each.image.hosts]
        # Where a node has a folder of its own, the folders are not those of roles.
        is_by_host = any(short(name) in self._nodes for name in folders)
        names += (n for n in folders if is_host(n) and (is_by_host or _HOST_LIKE.search(n)))
        hosts = [each for each in map(self._draft.host, names) if not each.duties & _DAEMON_DUTIES]
        for host in hosts:
            host.duties.add(Duty.CLIENT)
        return list(dict.fromkeys(host.name for host in hosts))


def _password_includes(file: File, config: Config) -> Iterator[str]:
    """The included files that could not be read, or that hold only the password."""
    for path, source in includes(file, config):
        parts = parse(source, file.table, config.image.generated).parts if source else []
        names = {value.name for part in parts if isinstance(part, Run) for value in part.settings}
        if is_path(path) and (not source or names == {"StoragePass"}):
            yield path
