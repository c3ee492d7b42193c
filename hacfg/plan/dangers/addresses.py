"""New addresses and networks. An address is a danger only where a scheduler talks on it."""

import re
from collections.abc import Iterator

from hacfg.htcondor.config import split
from hacfg.model.hostlist import is_numeric
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import named
from hacfg.plan.change import Change
from hacfg.plan.compare.interfaces import CHOOSING_AN_INTERFACE, interface_owners, interfaces_of
from hacfg.plan.dangers.danger import Danger, Transition, plain_name
from hacfg.plan.state import State

_CONTROLLER_MOVES = "a controller moves: every host must learn of it at once"
_HOSTS_DISAGREE = (
    "until all hosts have changed, a job between a changed and an unchanged one may be refused or"
    " run as nobody: let no new job start meanwhile"
)
_JOBS_ARE_REFUSED = (
    "hosts that have changed refuse the addresses from which the others call, so running jobs lose"
    " their output and run again: let them finish first"
)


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


def of_new_network(transition: Transition) -> Iterator[Danger]:
    """HTCondor's hosts change one by one, and then call from their other address."""
    changes = transition.changes
    moving = [each for each in changes if each.name.upper() in CHOOSING_AN_INTERFACE]
    if not (moving and interface_owners(transition.old, transition.new)):
        return
    lists = (each for each in changes if re.match(r"ALLOW_(?!READ)", plain_name(each)))
    refuses = any({*split(each.old or "")} - {*split(each.new or "")} for each in lists)
    yield Danger(moving[0], _JOBS_ARE_REFUSED if refuses else _HOSTS_DISAGREE, loses_jobs=refuses)


def is_same_server(before: str, after: str, old: State, new: State) -> bool:
    """Also if one is the address of an interface of the other."""
    owners = interface_owners(old, new)
    if before not in owners and after not in owners:
        return before == after
    hosts = (owners.get(each, each) for each in (before, after))
    return len({host if is_numeric(host) else node_name(host) for host in hosts}) == 1
