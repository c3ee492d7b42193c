"""Finds what differs in meaning between two states."""

from collections.abc import Iterator

from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.plan.change import Change
from hacfg.plan.compare import hosts, htcondor, installed, munge, slurm
from hacfg.plan.compare.pair import Pair
from hacfg.plan.state import State


def changes(old: State, new: State, site: Site) -> Iterator[Change]:
    pairs = [
        Pair(before, after, frozenset(members))
        for after in new.groups
        for before, members in grouped_by(after.group.hosts.members, old.hosts.get).items()
        if before
    ]
    in_slurm = list(slurm.changes(pairs, old, new))
    yield from hosts.added_and_removed(old, new, in_slurm)
    yield from hosts.addresses(old, new, besides=in_slurm)
    yield from installed.accounts(old, new)
    yield from installed.changes(pairs, site)
    yield from htcondor.changes(pairs, site)
    for pair in pairs:
        yield from hosts.duties_and_software(pair)
        yield from munge.changes(pair)
