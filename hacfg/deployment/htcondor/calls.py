"""The connections of an HTCondor pool."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from attrs import evolve

from hacfg.deployment.connections import Connection, Party, calls_to, party_of, some_of
from hacfg.deployment.htcondor.listeners import SHARED_PORT, free_listener, listener_of
from hacfg.deployment.layout import Layout
from hacfg.deployment.listener import ANY, Listener
from hacfg.htcondor.config import Config
from hacfg.htcondor.services import CALLS, CONDOR
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import DEFAULT_PORT, Flock, HTCondor

_HOW_TO_NARROW = ". `LOWPORT` and `HIGHPORT` narrow this"
# What else a manager runs, and how the README calls it.
_BESIDE_THE_COLLECTOR = {
    "NEGOTIATOR": "the negotiator",
    "HAD": "the election",
    "REPLICATION": "replication",
}


def is_brokered(config: Config) -> bool:
    """Whether its hosts are reached through CCB, and so take no calls."""
    return config.get("CCB_ADDRESS") is not None


def htcondor_connections(layout: Layout) -> list[Connection]:
    if not (pool := layout.site.htcondor):
        return []
    everyone = Party(pool.hosts, "every HTCondor host")
    found = [*_to_managers(layout, pool, everyone), *_to_others(layout, pool, everyone)]
    flocking = _flocking(layout, pool, pool.flock) if pool.flock else ()
    return [*found, *_remaining(layout, everyone, found), *flocking]


def _to_managers(layout: Layout, pool: HTCondor, everyone: Party) -> Iterator[Connection]:
    for name in pool.managers.foreign:
        found = re.fullmatch(r"(.*?)(?::([0-9]+))?(?:\?.*)?", name.text)
        assert found
        manager = Party(HostSet(), is_outside=True, name=found[1])
        ports = found[2] or str(DEFAULT_PORT)
        yield Connection(everyone, manager, ports, "the other site's collector")
    managers, every = party_of(layout, "managers"), layout.deployment.htcondor
    configs = layout.htcondor_on(managers.hosts)
    uses = ["the collectors" if len(managers.hosts) > 1 else "the collector"]
    uses += ["CCB"] if any(map(is_brokered, every)) else []
    apart: list[Connection] = []
    for daemon, use in _BESIDE_THE_COLLECTOR.items():
        if not any(daemon in config.daemons for config in configs):
            continue
        if all(listener_of(each, daemon) == listener_of(each, "COLLECTOR") for each in configs):
            uses.append(use)
        else:
            users = party_of(layout, "schedds", "clients")  # as with `condor_userprio`
            callers = users if daemon == "NEGOTIATOR" else managers
            apart += _to(layout, callers, managers, partial(listener_of, name=daemon), use)
    by_tcp = (config.get("UPDATE_COLLECTOR_WITH_TCP", "STARTD") for config in every)
    udp = any(value and value.boolean is False for value in by_tcp)

    def collector(config: Config) -> Listener:
        return evolve(listener_of(config, "COLLECTOR"), udp=udp)

    yield from _to(layout, everyone, managers, collector, ", ".join(uses))
    yield from apart


def _to_others(layout: Layout, pool: HTCondor, everyone: Party) -> Iterator[Connection]:
    foreign = Party(HostSet(), "the other site's managers", is_outside=True)
    for call in CALLS:
        callers = party_of(layout, *call.callers) if call.callers else everyone
        servers, listener = party_of(layout, call.servers), partial(listener_of, name=call.daemon)
        yield from _to(layout, callers, servers, listener, call.purpose)
        if pool.managers.foreign and call.foreign_purpose:
            yield from _to(layout, foreign, servers, listener, call.foreign_purpose)
        if call.daemon == "SCHEDD":
            yield from _beside_schedds(layout, servers)
        if call.daemon == "STARTD" and pool.parallel:
            some = pool.parallel.hosts
            hosts = servers if some is None else some_of(servers, some)
            yield Connection(hosts, hosts, ANY, "parallel jobs: MPI, or whatever else they use")


def _flocking(layout: Layout, pool: HTCondor, flock: Flock) -> Iterator[Connection]:
    def theirs(what: str) -> Party:
        return Party(HostSet(), f"the other pools' {what}", is_outside=True)

    def to(callers: str, servers: Party, daemon: str, purpose: str) -> Iterator[Connection]:
        listener = partial(listener_of, name=daemon)
        return _to(layout, theirs(callers), servers, listener, f"flocking: {purpose}")

    managers, execute = party_of(layout, "managers"), party_of(layout, "execute")
    schedds = some_of(party_of(layout, "schedds"), pool.flocking_hosts)
    for each in flock.managers:
        manager, port = Party(HostSet(), is_outside=True, name=each.host), each.port or DEFAULT_PORT
        yield Connection(schedds, manager, str(port), "flocking: their collector")
    if flock.to:
        claims = "flocking: claims, at their shared port if that is another"
        yield Connection(schedds, theirs("execute hosts"), str(DEFAULT_PORT), claims)
        yield from to("managers", schedds, "SCHEDD", "negotiation")
        yield from to("execute hosts", schedds, "SHADOW", "the files of jobs")
        if any(map(is_brokered, layout.htcondor_on(schedds.hosts))):
            yield from to("managers and execute hosts", managers, "COLLECTOR", "CCB")
    if flock.from_:
        yield from to("submit hosts", managers, "COLLECTOR", "the collector")
        yield from to("submit hosts", execute, "STARTD", "claims")
        back = "flocking: negotiation and files, at their schedd's ports if those are others"
        callers = party_of(layout, "managers", "execute")
        yield Connection(callers, theirs("submit hosts"), str(DEFAULT_PORT), back)


def _beside_schedds(layout: Layout, schedds: Party) -> Iterator[Connection]:
    """Those that a schedd's own port does not cover, where it is not the shared one."""
    hosts = HostSet.union(
        config.image.host_set
        for config in layout.htcondor_on(schedds.hosts)
        if {listener_of(config, name).program for name in ("SCHEDD", "SHADOW")} != {SHARED_PORT}
    )
    callers, shadow = party_of(layout, "managers", "execute"), partial(listener_of, name="SHADOW")
    yield from _to(layout, callers, some_of(schedds, hosts), shadow, "each job's shadow")
    for queue in layout.queues:
        # The address of that port lies in the shared spool, so a standby takes it for its own.
        purpose = "root's commands on a standby, which use the schedd's second port"
        second = partial(free_listener, name="SCHEDD")
        yield from _to(layout, Party(queue.hosts), Party(queue.hosts & hosts), second, purpose)


def _remaining(layout: Layout, everyone: Party, found: list[Connection]) -> Iterator[Connection]:
    """The fixed ports that no other connection names, such as a master's."""
    left: dict[str, list[Listener]] = {}
    found = [each for each in found if each.callers.hosts or each.callers.is_outside]
    for service in layout.deployment.services(CONDOR.name):
        config = service.group.htcondor
        for listener in service.listeners if config and not is_brokered(config) else ():
            named = (each.servers.hosts for each in found if each.ports == listener.ports)
            if listener.bound and not any(hosts.meets(listener.hosts) for hosts in named):
                left.setdefault(listener.program, []).append(listener)
    for program, listeners in left.items():
        servers = Party(HostSet.union(each.hosts for each in listeners))
        purpose = "the master: administration" if program == SHARED_PORT else f"`{program}`"
        yield from calls_to(everyone, servers, listeners, purpose, all_listen=True)


def _to(
    layout: Layout,
    callers: Party,
    servers: Party,
    listener: Callable[[Config], Listener],
    purpose: str,
) -> Iterator[Connection]:
    configs = layout.htcondor_on(servers.hosts)
    listeners = [listener(config) for config in configs if not is_brokered(config)]
    all_listen = len(listeners) == len(configs)
    for each in calls_to(callers, servers, listeners, purpose, all_listen=all_listen):
        yield evolve(each, purpose=purpose + _HOW_TO_NARROW) if each.ports == ANY else each
