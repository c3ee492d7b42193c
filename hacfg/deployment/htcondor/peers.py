"""Which hosts form a pool, and what they elect or lock."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from attrs import Factory, frozen

from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.endpoints import THIS_HOST, Endpoint, endpoints, host_names, is_this_host
from hacfg.htcondor.master import Daemon, MasterHost
from hacfg.model.hostlist import describe, is_numeric
from hacfg.model.hostnames import is_loopback, same_host, short


def hosts_of(hosts: Iterable[MasterHost]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain(*(host.config.image.hosts for host in hosts))))


def described(*hosts: MasterHost) -> str:
    names = hosts_of(hosts)
    return describe(names) if names else hosts[0].config.image.name


@frozen(eq=False)
class Peers:
    """The hosts of one pool whose files were given."""

    hosts: list[MasterHost]
    _found: dict[str, MasterHost | None] = Factory(dict)

    @property
    def configs(self) -> list[Config]:
        return [host.config for host in self.hosts]

    def running(self, kind: str) -> list[MasterHost]:
        return [host for host in self.hosts if host.running(kind)]

    def find(self, name: str, caller: MasterHost) -> MasterHost | None:
        """The host that `caller` reaches under a name."""
        if name == THIS_HOST or is_loopback(name):
            return caller
        if name not in self._found:
            self._found[name] = next((host for host in self.hosts if host.is_called(name)), None)
        return self._found[name]


def _managers(host: MasterHost) -> set[str]:
    """The names that tie a host to its pool."""
    names = set(host_names(host.collector_list))
    if host.running("HAD"):
        names.update(host_names(host.config.get("HAD_LIST", "HAD")))
    if host.running("COLLECTOR") or any(name in host.names_like(name) for name in names):
        names |= host.names
    return {name for name in names if "$" not in name and not is_this_host(name)}


def pools_of(configs: Iterable[Config]) -> list[Peers]:
    """Hosts that name a manager in common form a pool. An image with no hosts is its own pool."""
    hosts = [config.master for config in configs]
    named = {h: _managers(h) for h in hosts if h.config.image.hosts or h.config.image.unnamed}
    full_names = defaultdict(set)
    for name in {name for names in named.values() for name in names if "." in name}:
        full_names[short(name)].add(name)
    parents: dict[MasterHost | str, MasterHost | str] = {}

    def root(member: MasterHost | str) -> MasterHost | str:
        while (parent := parents.get(member, member)) != member:
            parents[member] = parents.get(parent, parent)
            member = parent
        return member

    for host, names in named.items():
        for name in names:
            meant = full_names.get(name, ())
            parents[root(host)] = root(next(iter(meant)) if len(meant) == 1 else name)
    members = defaultdict(list)
    for host in hosts:
        members[root(host)].append(host)
    return [Peers(each) for each in members.values()]


def same_hosts(one: Iterable[Endpoint], other: Iterable[Endpoint]) -> bool | None:
    """Whether two lists have the same hosts in the same order. None if aliases might hide it."""
    first, second = [it.host for it in one], [it.host for it in other]
    if not first or not second or THIS_HOST in (*first, *second):
        return None
    if len(first) != len(second):
        return False
    odd = [(a, b) for a, b in zip(first, second, strict=True) if not same_host(a, b)]
    moved = any(same_host(a, b) for a, _ in odd for b in second)
    replaced = len(odd) < len(first) and any(is_numeric(a) == is_numeric(b) for a, b in odd)
    return False if moved or replaced else None if odd else True


@frozen(eq=False)
class Election:
    """One HAD on one host."""

    host: MasterHost
    had: Daemon

    @property
    def listed(self) -> Value | None:
        return self.had.get("HAD_LIST")

    @cached_property
    def candidates(self) -> tuple[Endpoint, ...]:
        return endpoints(self.listed)

    @property
    def controllee(self) -> str | None:
        value = self.had.get("HAD_CONTROLLEE")
        if not value:
            return "NEGOTIATOR" if self.host.config.whole else None
        return value.text.upper() if value.certain else None

    @property
    def timeout(self) -> int | None:
        return self.had.number("HAD_CONNECTION_TIMEOUT")


def elections(*hosts: MasterHost) -> Iterator[Election]:
    return (Election(host, had) for host in hosts for had in host.running("HAD"))


@frozen(eq=False)
class Lock:
    """A daemon of MASTER_HA_LIST, which runs on the host that holds its lock."""

    config: Config
    daemon: Daemon
    listed: Value

    def setting(self, suffix: str) -> Value | None:
        own = self.config.get(f"HA_{self.daemon.name}_{suffix}", "MASTER")
        return own or self.config.get(f"HA_{suffix}", "MASTER")

    def _seconds(self, suffix: str, default: int) -> int | None:
        value = self.setting(suffix)
        if not value:
            return default if self.config.whole else None
        if value.certain and not value.text[0].isdigit():
            return default
        return value.integer

    @property
    def hold(self) -> int | None:
        return self._seconds("LOCK_HOLD_TIME", 3600)

    @property
    def poll(self) -> int | None:
        return self._seconds("POLL_PERIOD", 300)

    @property
    def folder(self) -> str | None:
        url = self.setting("LOCK_URL")
        if not (url and url.certain and url.text.startswith("file:/")):
            return None
        return "/" + url.text.removeprefix("file:").strip("/")


def locks(config: Config) -> Iterator[Lock]:
    listed, daemons = config.known("MASTER_HA_LIST", "MASTER"), config.master.daemons
    for name in dict.fromkeys((listed and listed.items) or ()):
        if listed and (daemon := daemons.get(name.upper())):
            yield Lock(config, daemon, listed)


def queues(config: Config) -> Iterator[Lock]:
    return (lock for lock in locks(config) if lock.daemon.kind == "SCHEDD")
