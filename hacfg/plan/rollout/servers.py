"""The hosts that lead a scheduler, or may take over."""

from hacfg.deployment.state import Holds
from hacfg.htcondor.endpoints import host_names
from hacfg.model.hostnames import short
from hacfg.model.hostset import Member, name_of
from hacfg.plan.compare.interfaces import interface_owners
from hacfg.plan.rollout.parts import Part
from hacfg.plan.state import Hosts, State


def servers(state: State, part: Part) -> Hosts:
    if part is Part.SLURM:
        return state.running("slurmctld")
    return frozenset([*managers(state), *queue_locks(state)])


def all_servers(state: State) -> Hosts:
    return servers(state, Part.SLURM) | servers(state, Part.HTCONDOR)


def managers(state: State) -> list[Member]:
    """The primary first."""
    hosts = list(dict.fromkeys([*state.hosts_of("NEGOTIATOR"), *state.hosts_of("COLLECTOR")]))
    config = state.hosts[hosts[0]].group.htcondor if hosts else None
    listed = config.as_if_whole().get("CONDOR_HOST") if config else None
    owners = interface_owners(state)
    names = [short(owners.get(name, name)) for name in host_names(listed)]
    return sorted(hosts, key=lambda h: [*names, short(name_of(h))].index(short(name_of(h))))


def queue_locks(state: State) -> dict[Member, str]:
    """For each host of a queue that any of several may run, the lock that they share."""
    return {
        host: each.path
        for host in state.hosts_of("SCHEDD")
        if (config := state.hosts[host].group.htcondor) and config.get("MASTER_HA_LIST")
        for each in state.hosts[host].group.services["condor"].state
        if each.holds is Holds.LOCK
    }
