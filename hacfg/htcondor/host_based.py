"""The access lists of `auth = host_based`, which trusts a host by its address."""

from collections.abc import Iterator
from ipaddress import ip_address
from itertools import product

from hacfg.htcondor.exact_hosts import (
    LOCAL_ADDRESSES,
    any_has_address_bug,
    exact_blocks,
    exact_entries,
)
from hacfg.htcondor.pool import Pool
from hacfg.htcondor.write import listing
from hacfg.model.hostlist import is_numeric, natural_order
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.topology import Facts
from hacfg.native.configuration import Setting

_EXECUTE_HOSTS = "Any job has its host's address, so that address may only offer slots."
_PATTERNS = "In this release a name without * admits every address (HTCONDOR-2805)."


def host_based_rights(pool: Pool) -> list[Setting]:
    block, has_bug = pool.block, any_has_address_bug(pool.site)
    by_address = block.network and block.managers.hosts
    managers = (
        host_entries(pool, by_address) if by_address else exact_entries(pool.site, pool.managers)
    )
    foreign = managers if block.managers.foreign else []
    everyone = [*_entries(pool.views, block.hosts), *foreign]
    has_two = pool.private_network and _all_at_least(pool, "23.9")
    this_host = LOCAL_ADDRESSES if has_bug or has_two else "$(FULL_HOSTNAME)"
    return [
        listing("ALLOW_READ", [*_entries(pool.all_views, block.hosts), *foreign]),
        listing("ALLOW_WRITE", everyone),
        *_daemons(pool, managers, foreign),
        listing("ALLOW_NEGOTIATOR", managers, _PATTERNS if has_bug else ""),
        listing("ALLOW_ADMINISTRATOR", [this_host] if foreign else managers),
    ]


def host_entries(pool: Pool, hosts: HostSet) -> list[str]:
    """Entries for these named hosts and no others. An address is preferred: it needs no DNS."""
    return list(dict.fromkeys(each for site in pool.views for each in _entries_on(site, hosts)))


def _entries_on(site: Site, hosts: HostSet) -> list[str]:
    declared = {host: site.addresses.get(host, "") for host in hosts}
    addresses = {host: ip_address(text) for host, text in declared.items() if is_numeric(text)}
    subnets = (facts.network.subnet for facts in site.facts_of(hosts) if facts.network)
    blocks, left = exact_blocks(site, addresses.values(), filter(None, subnets))
    unlisted = (host for host in hosts if host not in addresses or addresses[host] in left)
    return [*blocks, *natural_order(exact_entries(site, map(site.contact, unlisted)))]


def _all_at_least(pool: Pool, release: str) -> bool:
    versions = (facts.htcondor_version or pool.block.version for facts in pool.facts)
    return all(version.at_least(release) for version in versions)


def _daemons(pool: Pool, managers: list[str], foreign: list[str]) -> list[Setting]:
    """Whoever has a daemon's rights can signal any daemon, or pose as a schedd."""
    block = pool.block
    if not _all_at_least(pool, "9.0"):
        # A host's own daemons and CCB need these rights there.
        return [listing("ALLOW_DAEMON", [*_entries(pool.views, block.daemon_hosts), *foreign])]
    executing = ["$(ALLOW_DAEMON)", *_entries(pool.views, block.execute)]
    settings = [
        listing("ALLOW_DAEMON", [*managers, *_schedds(pool)]),
        listing("ALLOW_ADVERTISE_STARTD", executing, _EXECUTE_HOSTS),
        listing("ALLOW_ADVERTISE_MASTER", executing),
    ]
    return [*settings, listing("ALLOW_DAEMON_CREDD", executing)] if pool.credd_hosts else settings


def _schedds(pool: Pool) -> list[str]:
    """One by one, unless their subnet has no execute host or they have no names."""
    block = pool.block
    networks = (facts.network for _, facts, _ in _by_facts(pool.views, block.execute))
    shared = [network.subnet for network in networks if network and network.subnet]
    subnets, named = set(), []
    for _, facts, hosts in _by_facts(pool.views, block.schedds - block.managers.hosts):
        subnet = facts.network.subnet if facts.network else None
        if subnet and (hosts.dynamic or not any(map(subnet.overlaps, shared))):
            subnets.add(str(subnet))
        else:
            named.append(hosts)
    return [*natural_order(subnets), *host_entries(pool, HostSet.union(named))]


def _entries(views: list[Site], hosts: HostSet) -> list[str]:
    """Subnets where they are known, and names for the other hosts."""
    subnets, names = set(), list[str]()
    for site, facts, alike in _by_facts(views, hosts):
        if facts.network and facts.network.subnet:
            subnets.add(str(facts.network.subnet))
        else:
            names += map(site.contact, alike)
    return natural_order({*subnets, *exact_entries(views[0], names)})


def _by_facts(views: list[Site], hosts: HostSet) -> Iterator[tuple[Site, Facts, HostSet]]:
    for site, part in product(views, hosts.parts):
        yield from ((site, *each) for each in site.by_facts(part).items())
