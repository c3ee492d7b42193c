"""Isolated bridges, with a veth pair for each link of a host, and addresses for an admin."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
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
        {accepted}
    }}
}}
"""


@frozen
class Link:
    """One cable of a host."""

    bridge: int  # 0 joins the first addresses of all hosts, and each further network has its own
    address: Address
    prefix: int
    only_from: tuple[Address, ...] | None = None  # who may open connections; None for anyone


Links = tuple[Link, ...]  # those of one host, in the order of their bridges


class Bridges:
    def __init__(self, namespaces: OuterNamespaces, hosts: Sequence[Links]) -> None:
        self._namespaces, self._hosts = namespaces, hosts
        setup = ["link set lo up"]
        for bridge in sorted({link.bridge for links in hosts for link in links}):
            setup.append(f"link add br{bridge} address {_mac(1, bridge, 0)} up type bridge")
        for version in {first.address.version for first, *_ in hosts}:
            setup.append(f"address add {_ADMIN[version]} dev br0{_at_once(version)}")
        setup += [f"route replace {first.address} dev br0" for first, *_ in hosts]
        self._ip(namespaces.pid, setup)

    def connect(self, links: Links, pid: int) -> None:
        cables, setup = [], ["link set lo up"]
        for link in links:
            device, at_once = f"eth{link.bridge}", _at_once(link.address.version)
            # It must not change at a restart, since the peers have cached it.
            mac = _mac(0, link.bridge, self._hosts.index(links))
            veth = f"type veth peer name {device} address {mac} netns {pid}"
            cables.append(f"link add {self._port(links, link)} master br{link.bridge} up {veth}")
            setup += [
                f"link set {device} addrgenmode none",
                f"address add {link.address}/{link.prefix} dev {device} noprefixroute{at_once}",
                f"link set {device} up",
            ]
        self._ip(self._namespaces.pid, cables)
        if any(link.only_from is not None for link in links):
            self._drop_inbound(pid, links)
        self._ip(pid, [*setup, *self._routes(links)])

    def disconnect(self, links: Links) -> None:
        self._ip(self._namespaces.pid, (f"link delete {self._port(links, it)}" for it in links))

    def set_cables(self, links: Links, *, plugged: bool, bridge: int | None = None) -> None:
        """All of a host's, or the one to a bridge."""
        ports = (self._port(links, link) for link in links if bridge in (None, link.bridge))
        state = "up" if plugged else "down"
        self._ip(self._namespaces.pid, (f"link set {port} {state}" for port in ports))

    def _port(self, links: Links, link: Link) -> str:
        return f"port{self._hosts.index(links)}-{link.bridge}"

    def _routes(self, links: Links) -> Iterator[str]:
        """Only to the booted hosts, so that any other is unreachable at once.

        ARP requests for thousands of hosts would fill a table that the real machine shares.
        """
        versions = {link.bridge: link.address.version for link in links}
        ways = {_ADMIN[versions[0]]: "dev eth0"}
        for peer in (each for each in self._hosts if each != links):
            first = peer[0].address
            for link in peer:
                if versions.get(link.bridge) == link.address.version:
                    ways[link.address] = f"dev eth{link.bridge}"
                elif versions[0] == link.address.version == first.version:  # as by a router
                    ways.setdefault(link.address, f"via {first} dev eth0 onlink")
        return (f"route add {address} {way}" for address, way in ways.items())

    def _drop_inbound(self, pid: int, links: Links) -> None:
        accepted = []
        for link in links:
            version = link.address.version
            ip = "ip6" if version == 6 else "ip"
            rule = f"{ip} daddr {link.address}"
            if link.only_from is not None:
                callers = (
                    str(a) for a in (*link.only_from, *_ADMIN.values()) if a.version == version
                )
                rule += f" {ip} saddr {{ {', '.join(callers)} }}"
            accepted.append(f"{rule} accept")
        rules = _NO_INBOUND.format(accepted="\n".join(accepted))
        _configure(pid, [*self._namespaces.network_tool("nft", "nftables"), "-f", "-"], rules)

    def _ip(self, pid: int, lines: Iterable[str]) -> None:
        command = [*self._namespaces.network_tool("ip", "iproute2"), "-batch", "-"]
        _configure(pid, command, "".join(f"{line}\n" for line in lines))


def _mac(kind: int, bridge: int, host: int) -> str:
    return (bytes([2, kind]) + bridge.to_bytes(2) + host.to_bytes(2)).hex(":")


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
