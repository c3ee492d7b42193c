"""Hosts that are added, removed or moved, and their duties and software."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from attrs import evolve

from hacfg.htcondor.services import CONDOR
from hacfg.model.hostlist import fold, natural_order
from hacfg.model.hostset import Member
from hacfg.model.version import Version
from hacfg.munge.services import MUNGE
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.interfaces import interface_changes
from hacfg.plan.compare.pair import Pair
from hacfg.plan.state import Hosts, State
from hacfg.slurm.services import SERVICES


def added_and_removed(old: State, new: State, in_slurm: Sequence[Change]) -> Iterator[Change]:
    """Also yields `in_slurm`, less the nodes that are added or removed with their hosts."""
    nodes = [each for each in in_slurm if each.kind is Kind.RECORD and each.name == "NodeName"]
    reported: set[Member] = set()
    for state, other in ((new, old), (old, new)):
        by_role: dict[str, list[Member]] = defaultdict(list)
        for host, side in state.hosts.items():
            if host not in other.hosts:
                by_role[side.folder.role or "unknown"].append(host)
        for role, hosts in by_role.items():
            reported.update(hosts)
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
        if unreported := change.hosts - reported if is_a_node else change.hosts:
            yield evolve(change, hosts=unreported)


def addresses(old: State, new: State, besides: Sequence[Change]) -> Iterator[Change]:
    """The changed addresses that no change of slurm.conf shows, and those of interfaces."""
    reported = {host for change in besides if change.kind is Kind.ADDRESS for host in change.hosts}
    moved = {
        host: (old.addresses[host], address)
        for host, address in new.addresses.items()
        if old.addresses.get(host, address) != address and host not in reported
    }
    if moved:
        yield address_change(frozenset(moved), moved)
    yield from interface_changes(old, new)


def address_change(hosts: Hosts, moved: dict[str, tuple[str, str]]) -> Change:
    pairs = [moved[host] for host in natural_order(moved)]
    before, after = (",".join(fold(side)) for side in zip(*pairs, strict=True))
    reason = "the host, and DNS, must be given the new address"
    return Change(Kind.ADDRESS, "address", before, after, hosts, reason=reason)


def duties_and_software(pair: Pair) -> Iterator[Change]:
    old, new, hosts = pair.old, pair.new, pair.hosts
    if old.folder.role != new.folder.role:
        yield Change(Kind.ROLE, "role", old.folder.role, new.folder.role, hosts)
    for service in old.group.services.keys() ^ new.group.services.keys():
        before, after = ("runs" if each.group.runs(service) else None for each in (old, new))
        yield Change(Kind.SERVICE, service, before, after, hosts)
    was, now = old.group.image, new.group.image
    reinstalled = was.system and now.system and was.system != now.system
    if was.system and now.system and reinstalled:
        needs = pair.needs(Action.DRAIN, *new.group.services)
        yield Change(Kind.SOFTWARE, "os", was.system.name, now.system.name, hosts, needs=needs)
    # A build gives every host the site's releases, whether or not it has the software.
    if new.folder.slurm_versions:
        yield from _release(pair, "Slurm", was.slurm_version, now.slurm_version, *SERVICES)
    if new.folder.htcondor_versions:
        yield from _release(
            pair, "HTCondor", was.htcondor_version, now.htcondor_version, CONDOR.name
        )
    if new.folder.munge_versions and not reinstalled:  # a system brings its own
        yield from _release(pair, "munge", was.munge_version, now.munge_version, MUNGE.name)


def _release(
    pair: Pair, product: str, old: Version | None, new: Version | None, *services: str
) -> Iterator[Change]:
    if old and new and not (old.at_least(new.text) and new.at_least(old.text)):
        needs = pair.needs(Action.RESTART, *services)
        yield Change(Kind.SOFTWARE, product, old.text, new.text, pair.hosts, needs=needs)
