"""The addresses of hosts on further networks, which only a manifest records."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from attrs import evolve

from hacfg.htcondor.services import CONDOR
from hacfg.model.hostlist import fold, is_numeric, natural_order
from hacfg.model.runs import grouped_by
from hacfg.model.site import owners_in
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.state import State

CHOOSING_AN_INTERFACE = ("NETWORK_INTERFACE", "PRIVATE_NETWORK_INTERFACE")


def interfaces_of(state: State) -> dict[str, dict[str, str]]:
    """By network, and then by host."""
    found: dict[str, dict[str, str]] = {}
    for folder in dict.fromkeys(group.folder for group in state.groups):
        for network, addresses in folder.interfaces.items():
            found.setdefault(network, {}).update(addresses)
    return found


def interface_owners(*states: State) -> dict[str, str]:
    return owners_in(table for state in states for table in interfaces_of(state).values())


def interface_changes(old: State, new: State) -> Iterator[Change]:
    """Of the hosts that both sides have."""
    was, now = interfaces_of(old), interfaces_of(new)
    for network in sorted(was.keys() | now.keys()):
        yield from _changes(
            f"interface {network}", was.get(network, {}), now.get(network, {}), old, new
        )


def _changes(
    name: str, before: dict[str, str], after: dict[str, str], old: State, new: State
) -> Iterator[Change]:
    """One each for the hosts that gain the interface, that lose it, and whose address moves."""
    differing = {host for host, _ in before.items() ^ after.items()}
    kept = natural_order(host for host in differing if host in old.hosts and host in new.hosts)
    for (had, has), hosts in grouped_by(kept, lambda h: (h in before, h in after)).items():
        was = ",".join(fold(map(before.__getitem__, hosts))) if had else None
        now = ",".join(fold(map(after.__getitem__, hosts))) if has else None
        change = Change(Kind.ADDRESS, name, was, now, frozenset(hosts))
        if had and has:
            advertised = (host for host in hosts if _is_advertised(old, host, before[host]))
            change = evolve(change, reason="the host must be given the new address")
            if bound := new.running(CONDOR.name).intersection(advertised):
                reason = f"{change.reason}, which HTCondor's daemons take only as they start"
                needs = (Need(Action.RESTART, CONDOR.name, bound),)
                change = evolve(change, needs=needs, reason=reason)
        yield change


def _is_advertised(state: State, host: str, address: str) -> bool:
    """Whether HTCondor's daemons may be called there. A name on either side leaves it open."""
    side = state.hosts[host]
    config = side.group.htcondor if side.htcondor_daemons else None
    values = (config.get(option, "MASTER") for option in CHOOSING_AN_INTERFACE) if config else ()
    patterns = [each for value in values if value and value.given for each in value.items or ()]
    return any(
        fnmatchcase(address, each) or not (is_numeric(address) and is_numeric(each.rstrip("*")))
        for each in patterns
    )
