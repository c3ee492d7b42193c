"""Finds what differs in meaning between two states."""

from collections import defaultdict
from collections.abc import Iterator

from hacfg.model.hostset import Member
from hacfg.model.site import Site
from hacfg.plan.change import Change, merged
from hacfg.plan.compare import hosts, htcondor, installed, munge, slurm
from hacfg.plan.compare.pair import Pair
from hacfg.plan.state import Setup, State


def changes(old: State, new: State, site: Site) -> list[Change]:
    return merged(_changes(old, new, site))


def _changes(old: State, new: State, site: Site) -> Iterator[Change]:
    staying: dict[tuple[Setup, Setup], list[Member]] = defaultdict(list)
    for host, setup in new.hosts.items():
        if host in old.hosts:
            staying[old.hosts[host], setup].append(host)
    pairs = [
        Pair(before, after, frozenset(members)) for (before, after), members in staying.items()
    ]
    in_slurm = list(slurm.changes(pairs, old, new))
    yield from hosts.come_and_go(old, new, in_slurm)
    yield from hosts.addresses(old, new, besides=in_slurm)
    yield from installed.accounts(old, new)
    for pair in pairs:
        yield from hosts.duties_and_software(pair)
        yield from htcondor.changes(pair, site)
        yield from munge.changes(pair)
        yield from installed.changes(pair)
