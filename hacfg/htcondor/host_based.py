"""The access lists of `auth = host_based`, which trusts a host by its address."""

from hacfg.htcondor.pool import Pool
from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import HostSet
from hacfg.native.configuration import Setting

_THIS_HOST = "$(FULL_HOSTNAME)"
# From the first release up to the second, one IPv4 address in an ALLOW list matches them all
# (HTCONDOR-2805).
LOOSE_ADDRESSES = (("23.9", "23.10.19"), ("24.0", "24.0.3"), ("24.1", "24.3"))


def host_based_rights(pool: Pool) -> list[Setting]:
    block, managers = pool.block, [only_host(pool, name) for name in pool.managers]
    foreign = managers if block.managers.foreign else []
    everyone = [*_places(pool, block.hosts), *foreign]
    lists = {
        "READ": everyone,
        "WRITE": everyone,
        "DAEMON": [*_places(pool, block.daemon_hosts), *foreign],
        "NEGOTIATOR": managers,
        "ADMINISTRATOR": [only_host(pool, _THIS_HOST)] if foreign else managers,
    }
    reasons = {}
    if _has_loose_addresses(pool):
        reason = "In this release a name without * admits every address (HTCONDOR-2805)."
        reasons["NEGOTIATOR"] = reason
    return [
        Setting(f"ALLOW_{level}", ", ".join(dict.fromkeys(entries)), reason=reasons.get(level, ""))
        for level, entries in lists.items()
    ]


def only_host(pool: Pool, name: str) -> str:
    """An entry for one host. A pattern is compared with the peer's name, and not resolved."""
    is_address = name[-1].isdigit() or name.startswith("[")
    is_qualified = name == _THIS_HOST or ("." in name and not is_address)
    return f"*{name}" if _has_loose_addresses(pool) and is_qualified else name


def _has_loose_addresses(pool: Pool) -> bool:
    versions = {facts.htcondor_version or pool.block.version for facts in pool.facts}
    return any(
        version.at_least(broken) and not version.at_least(mended)
        for version in versions
        for broken, mended in LOOSE_ADDRESSES
    )


def _places(pool: Pool, hosts: HostSet) -> list[str]:
    """Subnets where they are known, and names for the other hosts."""
    places = set()
    for host in hosts.members:
        network = pool.site.facts[host].network
        if network and network.subnet:
            places.add(str(network.subnet))
        elif isinstance(host, str):
            places.add(only_host(pool, pool.contact(host)))
    return natural_order(places)
