"""The address and names of every host of a site, for the /etc/hosts of a drill."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_address, ip_network
from itertools import chain

from hacfg.drill.hosts.network import Address
from hacfg.model.hostlist import is_numeric
from hacfg.model.hostnames import node_name
from hacfg.model.site import Site
from hacfg.model.topology import Network, Subnet

LOOPBACK = ip_address("127.0.0.1")
_SPARE = ip_network("198.18.0.0/15")  # set aside for tests by RFC 2544


class AddressTable:
    """Hosts that are not booted are in it too: Slurm stalls on each name that does not resolve."""

    def __init__(self, site: Site) -> None:
        declared = {host: ip_address(a) for host, a in site.addresses.items() if is_numeric(a)}
        self._taken = set(declared.values())
        self._free: dict[Subnet | None, Iterator[Address]] = {}
        self._names: dict[Address, list[str]] = {}
        self._addresses: dict[str, Address] = {}
        self.add(LOOPBACK, ["localhost"])
        self.add(ip_address("::1"), ["ip6-localhost"])
        for host, facts in site.facts.items():
            if isinstance(host, str):
                names = (site.full_name(host), host, node_name(host), site.contact_name(host))
                self.add(declared.get(host) or self.allocate(facts.network), filter(None, names))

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
