"""Finds what differs in meaning between two states.

Each file that differs on a host is accounted for in one of three ways. A config is read by its
comparer, which yields the changes in it, and each line that its reader did not take in is a change
whose effect is unknown. Any other file is a change by its content. What remains has no effect.
"""

from collections.abc import Iterator, Sequence

from hacfg.model.runs import grouped_by
from hacfg.plan.change import Change, Reworded
from hacfg.plan.compare import hosts, htcondor, installed, munge, slurm, unread
from hacfg.plan.compare.files import differing_files, has_effect
from hacfg.plan.compare.htcondor.drains import Drains
from hacfg.plan.compare.pair import Pair
from hacfg.plan.state import State


def changes(old: State, new: State) -> Iterator[Change]:
    pairs = pairs_of(old, new)
    in_slurm = list(slurm.changes(pairs, old, new))
    found = [
        *hosts.added_and_removed(old, new, in_slurm),
        *hosts.addresses(old, new, besides=in_slurm),
        *installed.accounts(old, new),
        *htcondor.changes(pairs, old, new),
        *(change for pair in pairs for change in hosts.duties_and_software(pair)),
        *(change for pair in pairs for change in munge.changes(pair)),
    ]
    found += [*unread.changes(pairs, found), *installed.changes(pairs, found)]
    return map(Drains(old, new).added_to, found)


def reworded(old: State, new: State, changes: Sequence[Change]) -> list[Reworded]:
    """The files that differ, but from which none of the changes comes."""
    found = [
        (file.path, pair.hosts)
        for pair in pairs_of(old, new)
        for file in differing_files(pair)
        if not has_effect(file, pair, changes)
    ]
    by_path = sorted(grouped_by(found, lambda each: each[0]).items())
    return [Reworded(path, frozenset().union(*(on for _, on in some))) for path, some in by_path]


def pairs_of(old: State, new: State) -> list[Pair]:
    return [
        Pair(before, after, frozenset(members))
        for after in new.groups
        for before, members in grouped_by(after.group.hosts.members, old.hosts.get).items()
        if before
    ]
