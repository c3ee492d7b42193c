"""State that a daemon would not find after a change, whichever option or host moved it."""

from collections.abc import Iterator
from enum import Enum

from attrs import evolve, frozen

from hacfg.deployment.paths import is_within, normalized
from hacfg.diagnostics import Report
from hacfg.htcondor.load import load
from hacfg.model.hostset import Member
from hacfg.model.runs import grouped_by
from hacfg.plan.state import State


class Kept(Enum):
    """What a daemon keeps on disk, in the plan's words."""

    SLURM_STATE = "Slurm's saved state"
    SPOOL = "the schedd's spool"
    QUEUE_LOG = "the job queue"
    PRIORITIES = "the users' priorities"


@frozen
class Location:
    host: Member
    path: str


@frozen
class Move:
    what: Kept
    old: Location
    new: Location


def moves(old: State, new: State) -> list[Move]:
    """One for each copy that must be made: a path on shared storage is copied once."""
    found = [*_of_slurm(old, new), *_of_schedds(old, new), *_of_negotiators(old, new)]

    def destination(move: Move) -> object:
        return move.what, move.new.path if new.is_shared(move.new.path) else move.new

    # If one host uses a shared place already, as after a rollout that was cut short, it is current.
    return [
        group[0]
        for group in grouped_by(found, destination).values()
        if not any(_stays(move, new) for move in group)
    ]


def _stays(move: Move, new: State) -> bool:
    is_seen = move.old.host == move.new.host or new.is_shared(move.new.path)
    return is_seen and move.old.path == move.new.path


def _of_slurm(old: State, new: State) -> Iterator[Move]:
    before, after = (each.deployment.primary_first("slurmctld") for each in (old, new))
    if not (before and after):
        return
    source = next((host for host in before if host in after), before[0])
    target = source if source in after else after[0]
    if (was := state_folder(old, source)) and (now := state_folder(new, target)):
        yield Move(Kept.SLURM_STATE, Location(source, was), Location(target, now))


def state_folder(state: State, controller: Member) -> str | None:
    paths = state.hosts[controller].group.services["slurmctld"].state
    return next((normalized(each.path) for each in paths if each.certain), None)


def _of_schedds(old: State, new: State) -> Iterator[Move]:
    before = set(old.hosts_of("SCHEDD"))
    for host in (host for host in new.hosts_of("SCHEDD") if host in before):
        spool = _move(Kept.SPOOL, old, host, new, host)
        log = _move(Kept.QUEUE_LOG, old, host, new, host)
        yield from [spool] if spool else []
        if log and not (spool and _goes_with(log, spool)):
            yield log


def _goes_with(file: Move, folder: Move) -> bool:
    inside = file.old.path.removeprefix(folder.old.path)
    return is_within(file.old.path, folder.old.path) and file.new.path == folder.new.path + inside


def _of_negotiators(old: State, new: State) -> Iterator[Move]:
    unseen = {host for host, side in old.hosts.items() if side.is_copy and not side.htcondor}
    before = old.hosts_of("NEGOTIATOR")
    after = [host for host in new.hosts_of("NEGOTIATOR") if host not in unseen]
    staying = [host for host in before if host in after]
    for host in after if before else ():
        source = host if host in before else (staying or before)[0]
        if source != host and staying and _replicates(old, source):
            continue
        if move := _move(Kept.PRIORITIES, old, source, new, host):
            yield move


def _replicates(state: State, manager: Member) -> bool:
    config = state.hosts[manager].group.htcondor
    return bool(config and config.as_if_whole().flag("HAD_USE_REPLICATION"))


OPTIONS = {
    Kept.SPOOL: ("SPOOL", "SCHEDD"),
    Kept.QUEUE_LOG: ("JOB_QUEUE_LOG", "SCHEDD"),
    Kept.PRIORITIES: ("ACCOUNTANT_DATABASE_FILE", "NEGOTIATOR"),
}


def _move(what: Kept, old: State, source: Member, new: State, target: Member) -> Move | None:
    was, now = _path(what, old, source), _path(what, new, target)
    return Move(what, Location(source, was), Location(target, now)) if was and now else None


def _path(what: Kept, state: State, host: Member) -> str | None:
    config = state.hosts[host].group.htcondor
    value = config and config.as_if_whole().get(*OPTIONS[what])
    if config and value and "$" in value.text and isinstance(host, str):  # as in $(HOSTNAME)
        config = load(evolve(config.image, hosts=(host,)), Report())
        value = config and config.as_if_whole().get(*OPTIONS[what])
    return normalized(value.text) if value else None
