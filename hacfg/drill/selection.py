"""Chooses the hosts that a drill boots: every server, and a sample of the other hosts."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count, islice

from attrs import Factory, define, evolve, frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.deployment.slurm.daemons import database_server, has_second_munged, slurmdbd_host
from hacfg.drill.addresses import LOOPBACK, AddressTable
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.duties import PoolDuties, SlurmDuties
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.hosts.network import Address, Link, Links
from hacfg.drill.slurm.access import Access
from hacfg.model.hostlist import describe, is_numeric
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import HostSet, Member, Unnamed, name_of
from hacfg.model.topology import Facts, Network, Storage
from hacfg.output.listing import ListedFolder
from hacfg.slurm.services import SLURMDBD_CONF


@frozen(eq=False, kw_only=True)
class HostSpec:
    """A host to boot. A database server that is not the site's has only names and an address."""

    name: str
    full_name: str
    address: Address
    further: Mapping[Network, Address] = Factory(dict)  # those of its interfaces
    member: Member | None = None
    group: HostGroup | None = None
    folder: ListedFolder | None = None
    facts: Facts = Factory(Facts)
    storage: tuple[Storage, ...] = ()
    former_storage: tuple[str, ...] = ()  # the paths of what only an earlier tree has

    @property
    def node(self) -> str:
        """Its name in Slurm."""
        return node_name(self.name)

    @property
    def takes_connections(self) -> bool:
        return not self.facts.network or self.facts.network.inbound

    def on(self, network: Network | None) -> HostSpec:
        """As a scheduler sees it that talks on this network."""
        if not network or network not in self.further:
            return self
        return evolve(
            self, address=self.further[network], facts=evolve(self.facts, network=network)
        )


@define(eq=False)
class HostSelection:
    """`htcondor` and `slurm` are the site's, unless the drill cannot boot their managers."""

    addresses: AddressTable
    htcondor: PoolDuties | None
    slurm: SlurmDuties | None
    hosts: list[HostSpec] = Factory(list)
    databases: list[HostSpec] = Factory(list)
    notes: list[str] = Factory(list)

    @property
    def systems(self) -> set[str]:
        """Those that the site gives the hosts which get files."""
        return {each.facts.system.name for each in self.hosts if each.folder}

    def links(self, host: HostSpec) -> Links:
        """A host whose own network is a further one of others has its address on two bridges."""
        networks = dict.fromkeys(network for each in self.hosts for network in each.further)
        further = (
            self._link(bridge, host.on(network))
            for bridge, network in enumerate(networks, start=1)
            if host.on(network).facts.network is network
        )
        return (self._link(0, host), *further)

    def _link(self, bridge: int, host: HostSpec) -> Link:
        network = host.facts.network
        subnet = network.subnet if network else None
        on_subnet = subnet and host.address in subnet
        prefix = subnet.prefixlen if subnet and on_subnet else host.address.max_prefixlen
        peers = (each.on(network) for each in self.hosts)
        neighbours = tuple(each.address for each in peers if each.facts.network is network)
        return Link(bridge, host.address, prefix, None if host.takes_connections else neighbours)

    def add_databases(self, deployment: Deployment) -> None:
        """Finds the hosts on which slurmdbd looks for MariaDB, and adds one that is not booted."""
        if not self.slurm:
            return
        config = deployment.slurm_of("slurmdbd")
        server = config.assumed("StorageHost", SLURMDBD_CONF) if config else self._other(deployment)
        if not server:
            return
        if config and database_server(config) is None:
            self.addresses.add(LOOPBACK, [] if is_numeric(server) else [server])
            self.databases = [h for h in self.hosts if self.slurm.accounting.has_member(h.member)]
            return
        address = self.addresses.find(server) or self.addresses.allocate(None)
        self.databases = [h for h in self.hosts if address in (h.address, *h.further.values())]
        if not self.databases:
            name = "database-server" if is_numeric(server) else server
            self.addresses.add(address, [name])
            self.hosts.insert(0, HostSpec(name=name, full_name=name, address=address))
            self.databases = self.hosts[:1]

    def _other(self, deployment: Deployment) -> str | None:
        """The host of another site's slurmdbd, where a stand-in runs beside its database."""
        if not ((config := deployment.slurm_of("slurmctld")) and (name := slurmdbd_host(config))):
            return None
        if has_second_munged(config):
            message = "the cluster calls slurmdbd through a second munged, which a drill lacks"
            raise DrillSetupError(message, "drill a copy of the site without AccountingStoragePass")
        self.notes.append(
            f"{name} is a stand-in for another site's slurmdbd: it has the same keys, SlurmUser and"
            " release, and no backup. Nothing shows that the real one does"
        )
        return name


def select_hosts(built: BuiltSite, also: Iterable[Member] = ()) -> HostSelection:
    """`also` are booted whatever the sample is, if they can be."""
    return _HostSelector(built, also).selection


class _HostSelector:
    def __init__(self, built: BuiltSite, also: Iterable[Member]) -> None:
        self._built = built
        self._site = site = built.site
        self._groups = {m: group for group in built.deployment.groups for m in group.hosts.members}
        self.selection = HostSelection(AddressTable(site), built.htcondor, built.slurm)
        self._pool = site.htcondor
        self._leave_out_what_cannot_run()
        for member in self._chosen(also):
            self.selection.hosts.append(self._spec_of(member))
        self.selection.add_databases(built.deployment)

    def _is_windows(self, member: Member) -> bool:
        return self._site.facts[member].system.is_windows

    def _leave_out_what_cannot_run(self) -> None:
        selection, pool = self.selection, self._pool
        if windows := [name_of(member) for member in self._groups if self._is_windows(member)]:
            selection.notes.append(f"cannot boot Windows hosts: {describe(windows)}")
        if pool and (pool.managers.foreign or any(map(self._is_windows, pool.managers.hosts))):
            whose = "another site's" if pool.managers.foreign else "on Windows"
            selection.notes.append(f"HTCondor is not drilled: its managers are {whose}")
            selection.htcondor = self._pool = None
        elif pool and pool.flock:
            selection.notes.append("flocking is not drilled: the other pools are not booted")

    def _chosen(self, also: Iterable[Member]) -> list[Member]:
        members = HostSet.union(self._duties).members
        candidates = dict.fromkeys(each for each in members if not self._is_windows(each))
        chosen = [each for each in dict.fromkeys([*self._servers(), *also]) if each in candidates]
        seen = set(map(self._kind, chosen))
        for member in candidates:
            if (kind := self._kind(member)) not in seen:
                seen.add(kind)
                chosen.append(member)
        for hosts in self._hosts_of_parallel_jobs(chosen):
            if sum(member in hosts for member in chosen) == 1:
                others = (m for m in hosts if m not in chosen or isinstance(m, Unnamed))
                chosen += islice(filter(candidates.__contains__, others), 1)
        return chosen

    @cached_property
    def _duties(self) -> list[HostSet]:
        pool, slurm = self._pool, self._site.slurm
        duties = [hosts for block in (slurm, pool) if block for _, hosts in block.duties()]
        if pool and pool.parallel and pool.parallel.hosts:
            duties.append(pool.parallel.hosts & pool.execute)
        return duties

    def _kind(self, member: Member) -> Hashable:
        """Hosts with the same key would behave alike, so one of them is enough."""
        facts = self._site.facts[member]
        sets = (*self._duties, *(storage.mounted_on for storage in self._site.storage))
        among = tuple(hosts.has_member(member) for hosts in sets)
        takes_jobs = self._access(member) is not None
        networks = (facts.network, *facts.interfaces)
        return self._groups[member].image.name, facts.hardware, networks, among, takes_jobs

    def _access(self, member: Member) -> Access | None:
        return self._built.slurm_access.get(node_name(name_of(member)))

    def _hosts_of_parallel_jobs(self, chosen: list[Member]) -> Iterator[list[Member]]:
        pool, slurm = self._pool, self._site.slurm
        if pool and pool.parallel:
            yield (pool.parallel.hosts or pool.execute).members
        spanning = (each for each in map(self._access, chosen) if each and each.spans_nodes)
        if slurm and (access := next(spanning, None)):
            yield [node for node in slurm.nodes.members if self._access(node) == access]

    def _servers(self) -> Iterator[str]:
        if slurm := self._site.slurm:
            yield from slurm.accounting.own if slurm.accounting else ()
            yield from slurm.controllers
        if pool := self._pool:
            yield from pool.managers.hosts
            for queue in pool.queues:
                yield from queue.hosts
            scheduler = pool.parallel.scheduler.text if pool.parallel else ""
            named = self._site.named_sets.get(scheduler) or HostSet.of([scheduler])
            yield from named & pool.submit if len(named) == 1 else ()

    def _spec_of(self, member: Member) -> HostSpec:
        facts, addresses = self._site.facts[member], self.selection.addresses
        if isinstance(member, str):
            name, full_name = member, self._site.full_name(member)
            address = addresses.find(full_name)
            assert address
        else:
            stem = member.role.replace("_", "-")
            taken = {each.name for each in self.selection.hosts}
            names = (f"{stem}-{number}" for number in count(1))
            name = next(each for each in names if each not in taken and not addresses.find(each))
            full_name = f"{name}.{facts.domain}" if facts.domain else name
            address = addresses.allocate(facts.network)
            if not facts.network or facts.network.inbound:  # behind NAT, no DNS would know it
                addresses.add(address, (full_name, name))
        group = self._groups[member]
        posix = (each for each in self._site.storage if each.path.startswith("/"))
        storage = (s for s in posix if member in (*s.mounted_on.members, *s.served_by.members))
        return HostSpec(
            name=name,
            full_name=full_name,
            address=address,
            further=addresses.further(member),
            member=member,
            group=group,
            folder=self._built.manifest.folders[group.image.name],
            facts=facts,
            storage=tuple(storage),
        )
