"""The address and names of every host of a site, for the /etc/hosts of a drill."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_address, ip_network
from itertools import chain

from hacfg.drill.hosts.network import Address
from hacfg.model.hostlist import is_numeric
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import Member
from hacfg.model.site import Site
from hacfg.model.topology import Network, Subnet

LOOPBACK = ip_address("127.0.0.1")
_SPARE = ip_network("198.18.0.0/15")  # set aside for tests by RFC 2544


class AddressTable:
    """Hosts that are not booted are in it too: Slurm stalls on each name that does not resolve."""

    def __init__(self, site: Site) -> None:
        self._site = site
        declared = (address for table in site.address_tables for address in table.values())
        self._taken = set(map(ip_address, filter(is_numeric, declared)))
        self._free: dict[Subnet | None, Iterator[Address]] = {}
        self._names: dict[Address, list[str]] = {}
        self._addresses: dict[str, Address] = {}
        self._further: dict[Member, dict[Network, Address]] = {}
        self.add(LOOPBACK, ["localhost"])
        self.add(ip_address("::1"), ["ip6-localhost"])
        for host, facts in site.facts.items():
            if isinstance(host, str):
                names = (site.full_name(host), host, node_name(host))
                self.enter(site.addresses.get(host), facts.network, names)
                self._further[host] = self.further(host)

    def further(self, member: Member) -> dict[Network, Address]:
        """The addresses of its interfaces. Each host of a dynamic role gets new ones."""
        return self._further.get(member) or {
            network: self.enter(self._site.interface_address(member, network), network)
            for network in self._site.facts[member].interfaces
        }

    def enter(
        self, given: str | None, network: Network | None, names: Iterable[str] = ()
    ) -> Address:
        """Adds the `address` that a site gives, which may be a name or missing."""
        is_number = given and is_numeric(given)
        address = ip_address(given) if given and is_number else self.allocate(network)
        self.add(address, [*names, given] if given and not is_number else names)
        return address

    def allocate(self, network: Network | None) -> Address:
        subnet = network.subnet if network else None
        every: Iterator[Address] = chain(subnet.hosts() if subnet else (), _SPARE.hosts())
        address = next(a for a in self._free.setdefault(subnet, every) if a not in self._taken)
        self._taken.add(address)
        return address

    def add(self, address: Address, names: Iterable[str]) -> None:
        self._taken.add(address)
        known = self._names.setdefault(address, [])
        for name in names:
            if name not in known:
                known.append(name)
            self._addresses.setdefault(name.lower(), address)

    def find(self, name: str) -> Address | None:
        return ip_address(name) if is_numeric(name) else self._addresses.get(name.lower())

    def as_hosts_file(self) -> str:
        return "".join(
            f"{address} {' '.join(names)}\n" for address, names in self._names.items() if names
        )
