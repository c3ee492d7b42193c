"""State that a daemon would not find again, blamed on whichever change moved it."""

import re
from collections.abc import Iterator

from hacfg.deployment.slurm.daemons import slurmdbd_host
from hacfg.model.hostset import name_of
from hacfg.model.runs import grouped_by
from hacfg.plan.change import Change, Kind
from hacfg.plan.dangers.danger import Danger, Transition
from hacfg.plan.moves import OPTIONS, Kept, Location, Move, moves
from hacfg.plan.state import State
from hacfg.slurm.services import SERVICES, SLURM_CONF, SLURMDBD_CONF

_EMPTY_QUEUE = "unless it is copied while the schedd is stopped, the queue starts empty"
_UNLESS_COPIED = {
    Kept.SLURM_STATE: "unless the state is copied while slurmctld is stopped, it starts with an "
    "empty queue and kills the running jobs",
    Kept.SPOOL: _EMPTY_QUEUE,
    Kept.QUEUE_LOG: _EMPTY_QUEUE,
    Kept.PRIORITIES: "unless they are copied before the negotiator starts, they start afresh",
}
_OTHER_DATABASE = (
    "slurmdbd finds no history, account or limit there, unless the database is moved too"
)
_OTHER_SLURMDBD = (
    "unless it has the same database, the cluster's history, users and limits stay behind"
)
_OTHER_ID = ", and slurmctld exits until the file `clustername` is removed from its state"


def dangers(transition: Transition) -> Iterator[Danger]:
    found = moves(transition.old, transition.new)
    by_cause = grouped_by(found, lambda move: (_cause(transition, move), move.what))
    for (cause, what), (move, *others) in by_cause.items():
        old, new = (_in_words(each, move) for each in (move.old, move.new))
        more = (
            ", and likewise on other hosts"
            if any(it.new.path != move.new.path for it in others)
            else ""
        )
        is_shown = (cause.old, cause.new) == (old, new)
        route = "" if is_shown else f"{what.value} must go from {old} to {new}{more}: "
        yield Danger(cause, route + _UNLESS_COPIED[what])
    yield from _of_database(transition)
    yield from _of_other_slurmdbd(transition)


def _in_words(location: Location, move: Move) -> str:
    is_local = move.old.host == move.new.host
    return location.path if is_local else f"{name_of(location.host)}:{location.path}"


def _cause(transition: Transition, move: Move) -> Change:
    stays = move.old.host == move.new.host
    if move.what is Kept.SLURM_STATE:
        option, file = SERVICES["slurmctld"].state or "", SLURM_CONF
        options = [option, "SlurmctldHost"] if stays else ["SlurmctldHost", option]
    else:
        (option, daemon), file = OPTIONS[move.what], "htcondor"
        sides = (transition.old, move.old), (transition.new, move.new)
        macros = [name for side in sides for name in _macros(*side, option, daemon)]
        options = macros if stays else ["CONDOR_HOST", "DAEMON_LIST"]
    hosts = frozenset((move.old.host, move.new.host))
    old, new = (_in_words(each, move) for each in (move.old, move.new))
    effect = Change(Kind.OPTION, option, old, new, hosts, file)
    return transition.cause(options, effect, on_any_host=not stays)


def _macros(state: State, location: Location, option: str, daemon: str) -> list[str]:
    """An option, and then each macro that its value takes in."""
    config, names = state.hosts[location.host].group.htcondor, [option]
    for name in names:  # which grows
        value = config and config.as_if_whole().get(name, daemon)
        used = re.findall(r"\$\w*\(([\w.]+)", value.raw.upper()) if value else ()
        names += [each for each in dict.fromkeys(used) if each not in names]
    return names


def _of_database(transition: Transition) -> Iterator[Danger]:
    old, new = transition.old.database, transition.new.database
    if not (old and new and old != new):
        return
    options = (
        ["StorageHost", "AccountingStorageHost", "DbdHost"] if old.server != new.server else []
    )
    was, now = (f"{name_of(each.server)}:{each.name}" for each in (old, new))
    hosts = transition.old.running("slurmdbd") | transition.new.running("slurmdbd")
    effect = Change(Kind.OPTION, "StorageLoc", was, now, hosts, SLURMDBD_CONF)
    yield Danger(transition.cause([*options, "StorageLoc"], effect), _OTHER_DATABASE)


def _of_other_slurmdbd(transition: Transition) -> Iterator[Danger]:
    """To or from another site's, whose database no tree shows."""
    old, new = transition.old, transition.new
    before, after = (each.deployment.slurm_of("slurmctld") for each in (old, new))
    if not (before and after) or (old.running("slurmdbd") and new.running("slurmdbd")):
        return
    was, now = slurmdbd_host(before), slurmdbd_host(after)
    if was and now and was != now:
        # In these releases each database makes up an id for the cluster, which the state records.
        keeps_id = after.version.at_least("25.11") or not after.version.at_least("24.11")
        option = "AccountingStorageHost"
        effect = Change(Kind.OPTION, option, was, now, new.running("slurmctld"), SLURM_CONF)
        text = _OTHER_SLURMDBD + ("" if keeps_id else _OTHER_ID)
        yield Danger(transition.cause([option], effect), text)
