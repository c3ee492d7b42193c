"""A whole site, with every name resolved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path

from attrs import evolve, field, frozen

from hacfg.diagnostics import Span
from hacfg.model.declaration import BlockSpans, Name
from hacfg.model.failover import Timers
from hacfg.model.hostlist import is_numeric, labels
from hacfg.model.hostset import HostSet, Member, Unnamed, host_set_of
from hacfg.model.htcondor import HTCondor
from hacfg.model.munge import Munge
from hacfg.model.runs import Tag, grouped_by
from hacfg.model.slurm import Slurm, SlurmAuth
from hacfg.model.topology import Allow, Facts, File, Hardware, Network, SecretFile, Storage, User
from hacfg.model.version import Version


@frozen
class Role:
    name: str
    hosts: HostSet
    unnamed: Unnamed
    span: Span


@frozen
class InterfaceAddresses:
    """The addresses that hosts have on one further network, and where each was given."""

    addresses: dict[str, str] = field(factory=dict)
    spans: dict[str, Span] = field(factory=dict)
    # The interfaces with no address. A role's hosts inherit that of its unnamed host.
    bare: dict[Member, Span] = field(factory=dict)


@frozen
class Companion:
    file: File
    origin: Path
    content: bytes


@frozen(kw_only=True, eq=False)
class Site:
    name: Name
    at: BlockSpans
    domain: str | None
    admin: str | None
    failover: int
    roles: tuple[Role, ...]
    facts: Mapping[Member, Facts]
    addresses: dict[str, str]
    address_spans: dict[str, Span]
    interfaces: Mapping[Network, InterfaceAddresses]
    named_sets: Mapping[str, HostSet]  # roles, groups and hardware types
    hardware: tuple[Hardware, ...]
    storage: tuple[Storage, ...]
    users: Mapping[str, User]
    companions: tuple[Companion, ...]
    secrets: tuple[SecretFile, ...]
    allows: tuple[Allow, ...]
    htcondor: HTCondor | None
    slurm: Slurm | None
    munge: Munge
    seen_on: Network | None = None  # in a result of `on`
    _by_facts: dict[HostSet, Mapping[Facts, HostSet]] = field(init=False, factory=dict)
    _views: dict[Network, Site] = field(init=False, factory=dict)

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

    def on(self, network: Network | None) -> Site:
        """The site as a scheduler sees it that talks on this network, where hosts have it."""
        if not network or network is self.seen_on or network not in self.interfaces:
            return self
        if network not in self._views:
            self._views[network] = evolve(
                self,
                seen_on=network,
                facts=_moved(self.facts, network),
                addresses={**self.addresses, **self.interfaces[network].addresses},
            )
        return self._views[network]

    @property
    def for_slurm(self) -> Site:
        return self.on(self.slurm.network if self.slurm else None)

    @cached_property
    def for_htcondor(self) -> Site:
        """With the addresses that the daemons advertise.

        Those are on the pool's network only if all their callers have it. If not, they stay on
        each host's own, and the pool's is what HTCondor calls a private network.
        """
        pool = self.htcondor
        if not (pool and pool.network) or pool.managers.foreign or pool.flock:
            return self
        return self if self.lacking(pool.network, pool.hosts) else self.on(pool.network)

    def lacking(self, network: Network, among: HostSet) -> HostSet:
        """Those that have it neither as their own nor by an interface."""
        kinds = (each for part in among.parts for each in self.by_facts(part).items())
        sets = (hosts for facts, hosts in kinds if not _has(facts, network))
        unnamed = (each for each in among.unnamed if not _has(self.facts[each], network))
        return HostSet.union([*sets, HostSet.of((), unnamed)])

    def interface_address(self, host: Member, network: Network | None) -> str | None:
        table = self.interfaces.get(network) if network else None
        return table.addresses.get(host) if table and isinstance(host, str) else None

    @property
    def address_tables(self) -> list[Mapping[str, str]]:
        """The hosts' own addresses, and then those on each further network."""
        return [self.addresses, *(each.addresses for each in self.interfaces.values())]

    def without_options(self) -> Site:
        """The same hosts and duties, with no option, companion file or secret of the site's own."""
        pool, slurm = self.htcondor, self.slurm
        if slurm:
            accounting = slurm.accounting and evolve(slurm.accounting, options=())
            slurm = evolve(slurm, accounting=accounting, partitions=(), overrides=())
            slurm = evolve(slurm, options=(), verbatim=())
        pool = pool and evolve(pool, statements=(), flock=None)
        bare = evolve(self, htcondor=pool, slurm=slurm, munge=Munge(), companions=(), secrets=())
        bare._by_facts.update(self._by_facts)
        return bare

    def facts_of(self, hosts: HostSet) -> list[Facts]:
        """The distinct facts among these hosts."""
        return list(dict.fromkeys(facts for part in hosts.parts for facts in self.by_facts(part)))

    def by_facts(self, hosts: HostSet) -> Mapping[Facts, HostSet]:
        hosts = hosts if len(hosts.parts) > 1 else hosts.parts[0]
        if hosts not in self._by_facts:
            groups = grouped_by(hosts, self.facts.__getitem__)
            dynamic = grouped_by(hosts.dynamic, self.facts.__getitem__)
            alike = {
                facts: host_set_of(tuple(groups.get(facts, ())), *dynamic.get(facts, ()))
                for facts in {**groups, **dynamic}
            }
            self._by_facts.update({some: {facts: some} for facts, some in alike.items()})
            self._by_facts[hosts] = alike
        return self._by_facts[hosts]

    def slurm_versions(self, hosts: HostSet) -> list[Version]:
        assert self.slurm
        return [facts.slurm_version or self.slurm.version for facts in self.facts_of(hosts)]

    def names_by(self, hosts: HostSet, fact: Callable[[Facts], Tag]) -> dict[Tag, list[str]]:
        """The named hosts by one of their facts, such as their hardware."""
        names: dict[Tag, list[str]] = {}
        for facts, some in self.by_facts(hosts).items():
            if some.names:
                names.setdefault(fact(facts), []).extend(some.names)
        return names

    def hosts_named(self, names: Iterable[str]) -> HostSet:
        """The site's hosts among names from a native file, which may be short or full.

        The address of an interface counts as a name, since it stands where one would.
        """
        names = tuple(names)
        if (known := host_set_of(names)) in self._by_facts:
            return known
        if all(map(self.facts.__contains__, names)):
            return HostSet.of(names)
        return HostSet.of(filter(None, map(self._host_named, names)))

    def _host_named(self, name: str) -> str | None:
        name = name.lower()
        hosts = self.hosts_with_short_name(name.partition(".")[0])[::-1]
        exact = (host for host in hosts if name in (host.lower(), self.full_name(host).lower()))
        host = next(exact, hosts[0] if hosts and "." not in name else None)
        return host or self.interface_owners.get(name)

    @cached_property
    def interface_owners(self) -> Mapping[str, str]:
        return owners_in(each.addresses for each in self.interfaces.values())

    def hosts_with_short_name(self, label: str) -> list[str]:
        """Those whose name, in lower case and without its domain, is this."""
        is_own = label in self.facts and "." not in label
        return [*([label] if is_own else []), *self.irregular_names.get(label, ())]

    @cached_property
    def irregular_names(self) -> Mapping[str, list[str]]:
        """The hosts that have a dot or a capital, by their label."""
        hosts, found = [*chain(*(role.hosts for role in self.roles))], defaultdict(list)
        if (short := labels(hosts)) is not hosts:
            for label, host in zip(short, hosts, strict=True):
                if label != host:
                    found[label].append(host)
        return found

    def full_name(self, host: str) -> str:
        domain = self.facts[host].domain
        return f"{host}.{domain}" if domain and "." not in host else host

    def endpoint(self, host: str, port: int) -> str:
        address = self.addresses.get(host) or self.full_name(host)
        return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

    def contact(self, host: str) -> str:
        """A name if it can be, but a host's own name does not lead to a further network."""
        further = self.interface_address(host, self.seen_on)
        return further or self.contact_name(host) or self.full_name(host)

    def contact_name(self, host: str) -> str | None:
        """The host's `address`, if that is a name and not a number."""
        address = self.addresses.get(host, "")
        return address if address and not is_numeric(address) else None

    def storage_of(self, path: str) -> Storage | None:
        """The file system that holds a path: the one mounted deepest."""
        holders = (storage for storage in self.storage if storage.holds(path))
        return max(holders, key=lambda storage: len(storage.path), default=None)


def owners_in(tables: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """The hosts of some tables of addresses, by their address in lower case."""
    pairs = (zip(map(str.lower, table.values()), table, strict=True) for table in tables)
    return dict(chain.from_iterable(pairs))


def _moved(facts: Mapping[Member, Facts], network: Network) -> dict[Member, Facts]:
    """By identity, since hashing facts runs Python for each host."""
    identities = list(map(id, facts.values()))
    distinct = dict(zip(identities, facts.values(), strict=True))
    moved = {identity: _on(network, each) for identity, each in distinct.items()}
    return dict(zip(facts, map(moved.__getitem__, identities), strict=True))


def _has(facts: Facts, network: Network) -> bool:
    return facts.network is network or network in facts.interfaces


def _on(network: Network, facts: Facts) -> Facts:
    return evolve(facts, network=network) if network in facts.interfaces else facts
