"""An isolated bridge, with a veth pair for each host, and addresses of its own for an admin."""

import subprocess
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv6Address

from attrs import frozen

from hacfg.drill.errors import DrillSetupError
from hacfg.drill.hosts.namespaces import PATH, OuterNamespaces

Address = IPv4Address | IPv6Address

# By IP version. They are set aside for tests, by RFC 2544 and RFC 5180.
_ADMIN: dict[int, Address] = {4: IPv4Address("198.19.255.254"), 6: IPv6Address("2001:2::fffe")}

_NO_INBOUND = """
table inet no_inbound {{
    chain input {{
        type filter hook input priority 0; policy drop
        iifname lo accept
        ct state established,related accept
        icmpv6 type {{ nd-neighbor-solicit, nd-neighbor-advert }} accept
        {neighbours}
    }}
}}
"""


@frozen
class Interface:
    address: Address
    prefix: int
    only_from: tuple[Address, ...] | None = None  # who may open connections; None for anyone


class Bridge:
    def __init__(self, namespaces: OuterNamespaces, interfaces: Sequence[Interface]) -> None:
        self._namespaces, self._interfaces = namespaces, interfaces
        setup = ["link set lo up", "link add br0 address 02:01:00:00:00:00 up type bridge"]
        for version in {each.address.version for each in interfaces}:
            setup.append(f"address add {_ADMIN[version]} dev br0{_at_once(version)}")
        setup += [f"route replace {each.address} dev br0" for each in interfaces]
        self._ip(namespaces.pid, setup)

    def connect(self, interface: Interface, pid: int) -> None:
        """Adds routes only to the booted hosts, so that any other is unreachable at once.

        ARP requests for thousands of hosts would fill a table that the real machine shares.
        """
        number, address = self._interfaces.index(interface), interface.address
        admin, at_once = _ADMIN[address.version], _at_once(address.version)
        # It must not change at a restart, since the peers have cached it.
        mac = "02:00:" + number.to_bytes(4).hex(":")
        veth = f"type veth peer name eth0 address {mac} netns {pid}"
        self._ip(self._namespaces.pid, [f"link add port{number} master br0 up {veth}"])
        if interface.only_from is not None:
            self._drop_inbound(pid, (*interface.only_from, admin))
        peers = [p.address for p in self._interfaces if p.address.version == address.version]
        setup = [
            "link set lo up",
            "link set eth0 addrgenmode none",
            f"address add {address}/{interface.prefix} dev eth0 noprefixroute{at_once}",
            "link set eth0 up",
            *(f"route add {peer} dev eth0" for peer in (*peers, admin) if peer != address),
        ]
        self._ip(pid, setup)

    def disconnect(self, interface: Interface) -> None:
        self._ip(self._namespaces.pid, [f"link delete port{self._interfaces.index(interface)}"])

    def set_cable(self, interface: Interface, *, plugged: bool) -> None:
        port = f"port{self._interfaces.index(interface)}"
        self._ip(self._namespaces.pid, [f"link set {port} {'up' if plugged else 'down'}"])

    def _drop_inbound(self, pid: int, neighbours: Iterable[Address]) -> None:
        accepted = (f"{'ip6' if a.version == 6 else 'ip'} saddr {a} accept" for a in neighbours)
        rules = _NO_INBOUND.format(neighbours="\n".join(accepted))
        _configure(pid, [*self._namespaces.network_tool("nft", "nftables"), "-f", "-"], rules)

    def _ip(self, pid: int, lines: Iterable[str]) -> None:
        command = [*self._namespaces.network_tool("ip", "iproute2"), "-batch", "-"]
        _configure(pid, command, "".join(f"{line}\n" for line in lines))


def _at_once(version: int) -> str:
    """An IPv6 address would first wait a second for a duplicate to answer."""
    return " nodad" if version == 6 else ""


def _configure(pid: int, command: Sequence[str], script: str) -> None:
    done = subprocess.run(
        ["nsenter", f"--target={pid}", "--net", *command],
        input=script,
        env={"PATH": PATH},
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    if done.returncode:
        fix = "the kernel needs veth and bridge, and nf_tables with conntrack for `inbound = false`"
        raise DrillSetupError(f"cannot set up the network: {done.stderr.strip()}", fix)
