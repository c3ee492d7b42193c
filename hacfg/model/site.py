"""A whole site, with every name resolved."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.model.declaration import Name, Places
from hacfg.model.failover import Timers
from hacfg.model.hostlist import is_numeric
from hacfg.model.hostset import HostSet, Unnamed
from hacfg.model.htcondor import HTCondor
from hacfg.model.munge import Munge
from hacfg.model.slurm import Slurm, SlurmAuth
from hacfg.model.topology import Allow, Facts, File, Hardware, Storage, User


@frozen
class Role:
    name: str
    hosts: HostSet
    unnamed: Unnamed
    span: Span


@frozen
class Companion:
    file: File
    origin: Path
    content: bytes


@frozen(kw_only=True, eq=False)
class Site:
    name: Name
    at: Places
    domain: str | None
    admin: str | None
    failover: int
    roles: tuple[Role, ...]
    facts: Mapping[str | Unnamed, Facts]
    addresses: Mapping[str, str]
    address_spans: Mapping[str, Span]
    named_sets: Mapping[str, HostSet]  # roles, groups and hardware types
    hardware: tuple[Hardware, ...]
    storage: tuple[Storage, ...]
    users: Mapping[str, User]
    companions: tuple[Companion, ...]
    allows: tuple[Allow, ...]
    htcondor: HTCondor | None
    slurm: Slurm | None
    munge: Munge

    @property
    def identity_domain(self) -> str:
        """The domain of HTCondor's identities. It need not be one that DNS knows."""
        return self.domain or self.name

    @property
    def timers(self) -> Timers:
        return Timers(self.failover)

    @property
    def munge_duties(self) -> list[HostSet]:
        """The sets whose hosts need munged."""
        slurm, pool = self.slurm, self.htcondor
        duties = [*slurm.duties()] if slurm and slurm.auth is SlurmAuth.MUNGE else []
        duties += pool.duties() if pool and "munge" in pool.methods else []
        return [hosts for _, hosts in duties]

    def facts_of(self, hosts: HostSet) -> list[Facts]:
        """The distinct facts among these hosts."""
        return list(dict.fromkeys(self.facts[host] for host in hosts.members))

    def hosts_named(self, names: Iterable[str]) -> HostSet:
        """The site's hosts among names from a native file, which may be short or full."""
        known = self._by_any_name
        return HostSet.of(known[name.lower()] for name in names if name.lower() in known)

    @cached_property
    def _by_any_name(self) -> dict[str, str]:
        hosts = [host for host in self.facts if isinstance(host, str)]
        short = {host.partition(".")[0].lower(): host for host in hosts}
        return short | {
            name.lower(): host for host in hosts for name in (self.full_name(host), host)
        }

    def full_name(self, host: str) -> str:
        domain = self.facts[host].domain
        return f"{host}.{domain}" if domain and "." not in host else host

    def contact_name(self, host: str) -> str | None:
        """The host's `address`, if that is a name and not a number."""
        address = self.addresses.get(host, "")
        return address if address and not is_numeric(address) else None

    def storage_of(self, path: str) -> Storage | None:
        """The file system that holds a path: the one mounted deepest."""
        holders = (storage for storage in self.storage if storage.holds(path))
        return max(holders, key=lambda storage: len(storage.path), default=None)
