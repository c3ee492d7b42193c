"""A new address is a danger only where a scheduler talks on its network."""

from collections.abc import Iterator

from hacfg.model.hostlist import is_numeric
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import named
from hacfg.plan.change import Change
from hacfg.plan.compare.interfaces import interfaces_of
from hacfg.plan.state import State

_CONTROLLER_MOVES = "a controller moves: every host must learn of it at once"


def of_new_address(change: Change, old: State) -> Iterator[str]:
    config, tables = old.deployment.slurm_of("slurmctld"), interfaces_of(old)
    controllers = {each.address for each in config.controllers if each.address} if config else set()
    if not (network := change.name.partition(" ")[2]):  # it is the hosts' own
        for host in named(change.hosts & old.running("slurmctld")):
            if controllers.isdisjoint(table.get(host) for table in tables.values()):
                yield _CONTROLLER_MOVES
        return
    addresses = {tables[network][host] for host in named(change.hosts)}
    nodes = (address for line in config.nodes for address in line.addresses) if config else ()
    if not addresses.isdisjoint(controllers):
        yield _CONTROLLER_MOVES
    if change.needs or not addresses.isdisjoint(nodes):
        yield "running jobs lose the connections that they have at the old address"


def is_same_server(before: str, after: str, old: State, new: State) -> bool:
    """Also if one is the address of an interface of the other."""
    tables = (table for state in (old, new) for table in interfaces_of(state).values())
    owners = {address: host for table in tables for host, address in table.items()}
    if before not in owners and after not in owners:
        return before == after
    hosts = (owners.get(each, each) for each in (before, after))
    return len({host if is_numeric(host) else node_name(host) for host in hosts}) == 1
