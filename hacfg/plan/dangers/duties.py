"""Hosts, partitions and daemons that go, or that others must find anew."""

import re
from collections.abc import Iterator

from hacfg.htcondor.config import split
from hacfg.model.hostlist import describe
from hacfg.model.hostset import Member, name_of
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind
from hacfg.plan.dangers.addresses import is_same_server, of_new_address, of_new_network
from hacfg.plan.dangers.danger import Danger, Transition, plain_name
from hacfg.plan.state import GroupState, State

_KILLS_JOBS = "Slurm jobs that still run there are killed"
_OF_A_REMOVED_RECORD = {
    "PartitionName": "its jobs are killed, queued ones too, and scripts that name it fail",
    "NodeName": _KILLS_JOBS,
}
_ENDS_PARALLEL_JOBS = (
    "parallel jobs do not survive a restart of their schedd, so the rollout waits for them to end"
)


def dangers(transition: Transition) -> Iterator[Danger]:
    old, new = transition.old, transition.new
    yield from of_new_network(transition)
    for change in transition.changes:
        yield from (Danger(change, text) for text in _of_change(change, old, new))
        if plain_name(change) == "DAEMON_LIST" or change.kind in (Kind.HOST, Kind.SERVICE):
            yield from _of_lost_duties(change, old, new)
        drained = (n.hosts for n in change.needs if (n.action, n.part) == (Action.DRAIN, "SCHEDD"))
        if any(not hosts.isdisjoint(new.hosts_of("SCHEDD")) for hosts in drained):
            yield Danger(change, _ENDS_PARALLEL_JOBS)


def _of_change(change: Change, old: State, new: State) -> Iterator[str]:
    match change.kind:
        case Kind.RECORD if change.new is None and change.name in _OF_A_REMOVED_RECORD:
            yield _OF_A_REMOVED_RECORD[change.name]
        case Kind.ACCOUNT if change.old and change.new:
            yield "hosts that disagree on it refuse each other, and its files need a new owner"
        case Kind.ADDRESS if change.old and change.new:
            yield from of_new_address(change, old)
        case Kind.OPTION if change.name.upper() in ("SLURMCTLDHOST", "CONDOR_HOST"):
            before, after = _primary(change.old), _primary(change.new)
            if before and after and not is_same_server(before, after, old, new):
                yield f"the primary changes from {before} to {after}"


def _primary(servers: str | None) -> str:
    first = next(iter(split(servers or "")), "")
    return first[1:].partition("]")[0] if first.startswith("[") else re.split(r"[(:]", first)[0]


def _of_lost_duties(change: Change, old: State, new: State) -> Iterator[Danger]:
    gone = [host for host in change.hosts if host in old.hosts]
    if change.kind is Kind.HOST and not old.running("slurmd").isdisjoint(gone):
        yield Danger(change, _KILLS_JOBS)
    if change.kind is Kind.SERVICE and change.name != "condor":
        return

    def losing(daemon: str) -> list[Member]:
        had = (host for host in gone if daemon in old.hosts[host].htcondor_daemons)
        return [h for h in had if h not in new.hosts or daemon not in new.hosts[h].htcondor_daemons]

    if losing("STARTD"):
        yield Danger(change, "HTCondor jobs that still run there are evicted")
    queues = set(map(_shared_spool, new.groups)) - {None}
    if hosts := [host for host in losing("SCHEDD") if _shared_spool(old.hosts[host]) not in queues]:
        text = f"the queue on {describe(map(name_of, hosts))} goes, with the jobs in it"
        yield Danger(change, text, loses_jobs=True)


def _shared_spool(side: GroupState) -> str | None:
    """The spool of a schedd that any of several hosts may run."""
    config = side.group.htcondor if "SCHEDD" in side.htcondor_daemons else None
    spool = config.get("SPOOL", "SCHEDD") if config and config.get("MASTER_HA_LIST") else None
    return spool.text if spool else None
