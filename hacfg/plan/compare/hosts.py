"""Hosts that come, go or move, and their duties and software."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import evolve

from hacfg.model.hostlist import fold, natural_order
from hacfg.model.hostset import Member
from hacfg.model.version import Version
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.htcondor import daemons_of
from hacfg.plan.compare.pair import Pair
from hacfg.plan.state import Hosts, State

SLURM_SERVICES = ("slurmdbd", "slurmctld", "slurmd", "sackd")


def come_and_go(old: State, new: State, in_slurm: Sequence[Change]) -> Iterator[Change]:
    """Also gives back `in_slurm`, less the news of nodes that come or go with their hosts."""
    nodes = [each for each in in_slurm if each.kind is Kind.RECORD and each.name == "NodeName"]
    told: set[Member] = set()
    for state, other in ((new, old), (old, new)):
        by_role: dict[str, list[Member]] = defaultdict(list)
        for host, setup in state.hosts.items():
            if host not in other.hosts:
                by_role[setup.folder.role or "unknown"].append(host)
        for role, hosts in by_role.items():
            told.update(hosts)
            before, after = (None, role) if state is new else (role, None)
            own = [each for each in nodes if not each.hosts.isdisjoint(hosts)]
            shapes = [f"{each.new}" for each in own if each.new]
            yield Change(
                kind=Kind.HOST,
                name="role",
                old=before,
                new=after,
                hosts=frozenset(hosts),
                needs=tuple(need for each in own for need in each.needs),
                is_certain=all(each.is_certain for each in own),
                reason=f"Slurm gets nodes with {'; and with '.join(shapes)}" if shapes else "",
            )
    for change in in_slurm:
        is_a_node = change.kind is Kind.RECORD and change.name == "NodeName"
        if untold := change.hosts - told if is_a_node else change.hosts:
            yield evolve(change, hosts=untold)


def addresses(old: State, new: State, besides: Sequence[Change]) -> Iterator[Change]:
    """Those that slurm.conf does not tell of."""
    told = {host for change in besides if change.kind is Kind.ADDRESS for host in change.hosts}
    moved = {
        host: (old.addresses[host], address)
        for host, address in new.addresses.items()
        if old.addresses.get(host, address) != address and host not in told
    }
    if moved:
        yield address_change(frozenset(moved), moved)


def address_change(hosts: Hosts, moved: dict[str, tuple[str, str]]) -> Change:
    pairs = [moved[host] for host in natural_order(moved)]
    before, after = (",".join(fold(side)) for side in zip(*pairs, strict=True))
    return Change(
        kind=Kind.ADDRESS,
        name="address",
        old=before,
        new=after,
        hosts=hosts,
        reason="the host, and DNS, must be given the new address",
    )


def duties_and_software(pair: Pair) -> Iterator[Change]:
    old, new, hosts = pair.old, pair.new, pair.hosts
    if old.folder.role != new.folder.role:
        yield Change(
            kind=Kind.ROLE, name="role", old=old.folder.role, new=new.folder.role, hosts=hosts
        )
    for service in set(old.services) ^ set(new.services):
        before, after = ("runs" if service in each.services else None for each in (old, new))
        yield Change(kind=Kind.SERVICE, name=service, old=before, new=after, hosts=hosts)
    was, now = old.software, new.software
    reinstalled = was.system and now.system and was.system != now.system
    if was.system and now.system and reinstalled:
        yield Change(
            kind=Kind.SOFTWARE,
            name="os",
            old=was.system.name,
            new=now.system.name,
            hosts=hosts,
            needs=pair.needs(Action.DRAIN, *new.services),
        )
    yield from _release(pair, "Slurm", was.slurm, now.slurm, *SLURM_SERVICES)
    yield from _release(pair, "HTCondor", was.htcondor, now.htcondor, "condor")
    if not reinstalled:  # a system brings its own
        yield from _release(pair, "munge", was.munge, now.munge, "munge")


def _release(
    pair: Pair, product: str, old: Version | None, new: Version | None, *services: str
) -> Iterator[Change]:
    if old and new and not (old.at_least(new.text) and new.at_least(old.text)):
        evicts = product == "HTCondor" and "STARTD" in daemons_of(pair.old)
        needs = pair.needs(Action.DRAIN if evicts else Action.RESTART, *services)
        yield Change(
            kind=Kind.SOFTWARE,
            name=product,
            old=old.text,
            new=new.text,
            hosts=pair.hosts,
            needs=needs,
        )
