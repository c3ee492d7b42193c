"""How daemons find and reach each other: collectors, the shared port and CCB."""

from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Address, IPv6Network

from hacfg.htcondor.own_macros import SUB_COLLECTOR
from hacfg.htcondor.pool import PoolHost
from hacfg.model.hostlist import is_numeric
from hacfg.model.htcondor import DEFAULT_PORT
from hacfg.model.topology import Network, is_ipv6
from hacfg.native.configuration import Section, Setting


def sub_collector_names(host: PoolHost) -> list[str]:
    count = host.pool.block.collectors if host.is_manager else 0
    return [f"COLLECTOR{number + 2}" for number in range(count)]


def managers(host: PoolHost) -> Iterator[Setting]:
    block, origin = host.pool.block, host.pool.block.at["managers"]
    yield Setting("CONDOR_HOST", ", ".join(host.managers), origin)
    if block.managers.foreign:
        endpoints = [name.text for name in block.managers.foreign]
    elif block.collectors and _only_executes(host):
        yield from _chosen_sub_collector(host)
        return
    else:
        endpoints = list(_endpoints(host))
    if endpoints != host.managers:
        yield Setting("COLLECTOR_HOST", ", ".join(endpoints), origin)


def _endpoints(host: PoolHost, *parameters: str) -> Iterator[str]:
    """Of the site's own managers. SSL checks a certificate against the name that was called."""
    pool, block = host.pool, host.pool.block
    for manager, name in zip(block.managers.hosts, host.managers, strict=True):
        needs_alias = "ssl" in block.methods and is_numeric(name)
        alias = [f"alias={pool.site.full_name(manager)}"] if needs_alias else []
        query = "&".join([*parameters, *alias])
        port = f":{block.port}" if query or block.port != DEFAULT_PORT else ""
        yield f"{name}{port}?{query}".removesuffix("?")


def this_host(host: PoolHost) -> str:
    """How a daemon calls its own host, so that it comes from an address that is admitted."""
    if not (network := host.pool.site.seen_on):
        return "$(FULL_HOSTNAME)"
    return "[$(IPV6_ADDRESS)]" if is_ipv6(network) else "$(IP_ADDRESS)"


def _only_executes(host: PoolHost) -> bool:
    """Any other host has daemons or users that must see the whole pool."""
    return host.executes and not (host.is_manager or host.has_schedd or host.is_client)


def _chosen_sub_collector(host: PoolHost) -> Iterator[Setting]:
    block, number = host.pool.block, "2"
    if block.collectors > 1 and is_ipv6(host.facts.network):
        number = f"$RANDOM_INTEGER(2, {block.collectors + 1})"
    elif block.collectors > 1:
        # Not at random: a reconfig would then move the CCB broker of the running jobs.
        octet = 'int(split("$(IPV4_ADDRESS:0.0.0.0)", ".")[3])'
        reason = "Hosts spread over the sub-collectors by the last byte of their address."
        yield Setting(SUB_COLLECTOR, f"2 + {octet} % {block.collectors}", reason=reason)
        number = f"$INT({SUB_COLLECTOR})"
    endpoints = _endpoints(host, f"sock=collector{number}")
    yield Setting("COLLECTOR_HOST", ", ".join(endpoints), block.at["collectors"])


def reachability(host: PoolHost) -> Iterator[Setting]:
    block = host.pool.block
    if host.has_daemons:
        yield Setting("SHARED_PORT_PORT", str(block.port), block.at["port"])
        if host.is_manager and block.port != DEFAULT_PORT:
            yield Setting("COLLECTOR_PORT", str(block.port), block.at["port"])
        if network := host.pool.site.seen_on:
            yield from _interface("NETWORK_INTERFACE", host, network)
        elif network := host.facts.network:
            yield from _own_network(host, network)
    if network := host.pool.site.seen_on:
        yield from _one_protocol(host, network)
    if private := host.private_network:
        reason = "Hosts with this name call each other on that network, and others on the first."
        yield Setting("PRIVATE_NETWORK_NAME", _name(host, private), block.at["network"], reason)
        if host.has_daemons and host.facts.network is not private:
            yield from _interface("PRIVATE_NETWORK_INTERFACE", host, private)


def _own_network(host: PoolHost, network: Network) -> Iterator[Setting]:
    if is_ipv6(network):
        yield Setting("PREFER_IPV4", "FALSE", network.at["subnet"])
    if not (network.inbound or host.private_network):
        yield Setting("PRIVATE_NETWORK_NAME", _name(host, network), network.at.head)
    if not network.inbound and not host.is_manager:
        reason = "Nothing can connect to this host, so the collectors broker its connections."
        yield Setting("CCB_ADDRESS", "$(COLLECTOR_HOST)", network.at["inbound"], reason)
    elif isinstance(network.subnet, IPv4Network) and network.subnet.prefixlen >= 8:
        patterns = ", ".join(_wildcards(network.subnet))
        yield Setting("NETWORK_INTERFACE", patterns, network.at["subnet"])


def _one_protocol(host: PoolHost, network: Network) -> Iterator[Setting]:
    """The protocol of the host's own network stays on, as commands call its name there."""
    reason = "Whatever NETWORK_INTERFACE says, daemons advertise an address of each protocol."
    if is_ipv6(network):
        yield Setting("PREFER_IPV4", "FALSE", network.at["subnet"], reason)
    elif network.subnet and host.has_daemons and not is_ipv6(host.profile.facts.network):
        yield Setting("ENABLE_IPV6", "FALSE", network.at["subnet"], reason)


def _name(host: PoolHost, network: Network) -> str:
    return f"{network.name}.{host.pool.domain}"


def _interface(option: str, host: PoolHost, network: Network) -> Iterator[Setting]:
    """Hosts share their files, so each has to find its address by the subnet."""
    if subnet := network.subnet:
        patterns = _wildcards(subnet) if subnet.version == 4 else _ipv6_wildcards(subnet)
        yield Setting(option, ", ".join(patterns), host.pool.block.at["network"])


def _wildcards(subnet: IPv4Network) -> list[str]:
    """NETWORK_INTERFACE takes no CIDR, so cover the subnet with patterns of whole octets.

    A wider one could pick an interface on the next subnet.
    """
    if subnet.prefixlen > 24:
        return [str(address) for address in subnet.hosts()]
    octets = -(-subnet.prefixlen // 8)
    parts = subnet.subnets(new_prefix=8 * octets)
    return [".".join([*str(part.network_address).split(".")[:octets], "*"]) for part in parts]


def _ipv6_wildcards(subnet: IPv6Network) -> list[str]:
    """Patterns of whole groups. They meet an address's text, in which `::` may hide some."""
    count = min(subnet.prefixlen // 16, 7)
    groups = [f"{int(group, 16):x}:" for group in subnet[0].exploded.split(":")[:count]]
    written_out = "".join(groups)
    before_ones = str(IPv6Address(written_out + ":".join("1" * (8 - count))))[: 2 * count - 15]
    before_zeros = str(IPv6Address(written_out + "0:" * (7 - count) + "1"))[:-1]
    starts = sorted({written_out, before_ones, before_zeros})
    return [f"{each}*" for each in starts if not each.startswith(tuple({*starts} - {each}))]


def sub_collectors(host: PoolHost) -> Section:
    settings, origin = [], host.pool.block.at["collectors"]
    for name in sub_collector_names(host):
        values = {
            name: "$(COLLECTOR)",
            f"{name}_ARGS": f"-sock {name.lower()}",
            f"{name}.COLLECTOR_NAME": name.lower(),
            f"{name}.CONDOR_VIEW_HOST": f"{this_host(host)}:$(SHARED_PORT_PORT)",
            # By default only slots are passed on, and `condor_off HOST` cannot find its master.
            f"{name}.CONDOR_VIEW_CLASSAD_TYPES": "Machine, StartD, DaemonMaster",
            f"{name}.CCB_RECONNECT_FILE": host.local_file(f"{name.lower()}.ccb_reconnect"),
        }
        settings += [Setting(key, value, origin) for key, value in values.items()]
    title = "Sub-collectors: behind the shared port, forwarding to this host's main collector"
    return Section(title, settings)
