"""How daemons find and reach each other: collectors, the shared port and CCB."""

from collections.abc import Iterator
from ipaddress import IPv4Network

from hacfg.htcondor.own_macros import SUB_COLLECTOR
from hacfg.htcondor.pool import PoolHost
from hacfg.model.htcondor import DEFAULT_PORT
from hacfg.native.configuration import Section, Setting


def sub_collector_names(host: PoolHost) -> list[str]:
    count = host.pool.block.collectors if host.is_manager else 0
    return [f"COLLECTOR{number + 2}" for number in range(count)]


def managers(host: PoolHost) -> Iterator[Setting]:
    pool, block, origin = host.pool, host.pool.block, host.pool.block.at["managers"]
    yield Setting("CONDOR_HOST", ", ".join(pool.managers), origin)
    if block.managers.foreign:
        endpoints = [name.text for name in block.managers.foreign]
    elif block.collectors and _only_executes(host):
        yield from _chosen_sub_collector(host)
        return
    else:
        port = "" if block.port == DEFAULT_PORT else f":{block.port}"
        endpoints = [name + port for name in pool.managers]
    if endpoints != pool.managers:
        yield Setting("COLLECTOR_HOST", ", ".join(endpoints), origin)


def _only_executes(host: PoolHost) -> bool:
    """Any other host has daemons or users that must see the whole pool."""
    return host.executes and not (host.is_manager or host.has_schedd or host.is_client)


def _chosen_sub_collector(host: PoolHost) -> Iterator[Setting]:
    block, network, number = host.pool.block, host.facts.network, "2"
    if block.collectors > 1 and network and network.subnet and network.subnet.version == 6:
        number = f"$RANDOM_INTEGER(2, {block.collectors + 1})"
    elif block.collectors > 1:
        # Not at random: a reconfig would then move the CCB broker of the running jobs.
        octet = 'int(split("$(IPV4_ADDRESS:0.0.0.0)", ".")[3])'
        reason = "Hosts spread over the sub-collectors by the last byte of their address."
        yield Setting(SUB_COLLECTOR, f"2 + {octet} % {block.collectors}", reason=reason)
        number = f"$INT({SUB_COLLECTOR})"
    endpoints = (f"{name}:{block.port}?sock=collector{number}" for name in host.pool.managers)
    yield Setting("COLLECTOR_HOST", ", ".join(endpoints), block.at["collectors"])


def reachability(host: PoolHost) -> Iterator[Setting]:
    block, network = host.pool.block, host.facts.network
    if not host.has_daemons:
        return
    yield Setting("SHARED_PORT_PORT", str(block.port), block.at["port"])
    if host.is_manager and block.port != DEFAULT_PORT:
        yield Setting("COLLECTOR_PORT", str(block.port), block.at["port"])
    if not network:
        return
    if network.subnet and network.subnet.version == 6:
        yield Setting("PREFER_IPV4", "FALSE", network.at["subnet"])
    if not network.inbound:
        yield Setting("PRIVATE_NETWORK_NAME", f"{network.name}.{host.pool.domain}", network.at.head)
    if not network.inbound and not host.is_manager:
        reason = "Nothing can connect to this host, so the collectors broker its connections."
        yield Setting("CCB_ADDRESS", "$(COLLECTOR_HOST)", network.at["inbound"], reason)
    elif isinstance(network.subnet, IPv4Network) and network.subnet.prefixlen >= 8:
        patterns = ", ".join(_wildcards(network.subnet))
        yield Setting("NETWORK_INTERFACE", patterns, network.at["subnet"])


def _wildcards(subnet: IPv4Network) -> list[str]:
    """NETWORK_INTERFACE takes no CIDR, so cover the subnet with patterns of whole octets.

    A wider one could pick an interface on the next subnet.
    """
    if subnet.prefixlen > 24:
        return [str(address) for address in subnet.hosts()]
    octets = -(-subnet.prefixlen // 8)
    parts = subnet.subnets(new_prefix=8 * octets)
    return [".".join([*str(part.network_address).split(".")[:octets], "*"]) for part in parts]


def sub_collectors(host: PoolHost) -> Section:
    settings, origin = [], host.pool.block.at["collectors"]
    for name in sub_collector_names(host):
        values = {
            name: "$(COLLECTOR)",
            f"{name}_ARGS": f"-sock {name.lower()}",
            f"{name}.COLLECTOR_NAME": name.lower(),
            f"{name}.CONDOR_VIEW_HOST": "$(FULL_HOSTNAME):$(SHARED_PORT_PORT)",
            # By default only slots are passed on, and `condor_off HOST` cannot find its master.
            f"{name}.CONDOR_VIEW_CLASSAD_TYPES": "Machine, StartD, DaemonMaster",
            f"{name}.CCB_RECONNECT_FILE": host.local_file(f"{name.lower()}.ccb_reconnect"),
        }
        settings += [Setting(key, value, origin) for key, value in values.items()]
    title = "Sub-collectors: behind the shared port, forwarding to this host's main collector"
    return Section(title, settings)
