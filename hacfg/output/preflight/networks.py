"""The checks of a host's further networks, and of its way to the servers on them."""

from collections.abc import Iterator

from hacfg.model.hostset import HostSet
from hacfg.model.topology import Facts, Network
from hacfg.output.preflight.check import Check, fail_if
from hacfg.output.preflight.checked_group import CheckedGroup


def of_host(checked: CheckedGroup, facts: Facts) -> Iterator[Check]:
    site, networks = checked.site, (facts.network, *facts.interfaces)
    servers: list[tuple[Network, HostSet]] = []
    if checked.slurm and (slurm := site.slurm) and slurm.network:
        accounting = slurm.accounting.own if slurm.accounting else HostSet()
        is_caller = checked.group.runs("slurmctld") or not checked.group.runs("slurmdbd")
        servers.append((slurm.network, slurm.controllers | accounting if is_caller else accounting))
    # Without the network, a host calls the managers on their own.
    pool = site.htcondor if checked.htcondor else None
    if pool and pool.network and pool.network in networks:
        servers.append((pool.network, pool.managers.hosts))
    for network in facts.interfaces:
        is_used = any(network is each for each, _ in servers)
        yield "interface", fail_if(is_used), network.name, *_subnet(network)
    for network, hosts in servers:
        source = _subnet(network) if network in networks else ()
        for address in filter(None, (site.interface_address(each, network) for each in hosts)):
            yield "route_to", address, *source


def _subnet(network: Network) -> tuple[str, ...]:
    return (str(network.subnet),) if network.subnet else ()
