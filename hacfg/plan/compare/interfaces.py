"""The addresses of hosts on further networks, which only a manifest records."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from hacfg.htcondor.services import CONDOR
from hacfg.model.hostlist import fold, is_numeric, natural_order
from hacfg.model.runs import grouped_by
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.state import State

_CHOOSING = ("NETWORK_INTERFACE", "PRIVATE_NETWORK_INTERFACE")


def interfaces_of(state: State) -> dict[str, dict[str, str]]:
    """By network, and then by host."""
    found: dict[str, dict[str, str]] = {}
    for folder in dict.fromkeys(group.folder for group in state.groups):
        for network, addresses in folder.interfaces.items():
            found.setdefault(network, {}).update(addresses)
    return found


def interface_changes(old: State, new: State) -> Iterator[Change]:
    """Of the hosts that both sides have."""
    was, now = interfaces_of(old), interfaces_of(new)
    for network in sorted(was.keys() | now.keys()):
        before, after = was.get(network, {}), now.get(network, {})
        differing = {host for host, _ in before.items() ^ after.items()}
        hosts = natural_order(host for host in differing if host in old.hosts and host in new.hosts)
        for some in grouped_by(hosts, lambda h: (h in before, h in after)).values():
            yield _change(network, some, before, after, old, new)


def _change(
    network: str,
    hosts: list[str],
    before: dict[str, str],
    after: dict[str, str],
    old: State,
    new: State,
) -> Change:
    was, now = (
        ",".join(fold(map(side.__getitem__, hosts))) if hosts[0] in side else None
        for side in (before, after)
    )
    running = new.running(CONDOR.name)
    bound = frozenset(
        h for h in hosts if was and now and h in running and is_advertised(old, h, before[h])
    )
    reason = "the host must be given the new address" if was and now else ""
    if bound:
        reason += ", which HTCondor's daemons take only as they start"
    needs = (Need(Action.RESTART, CONDOR.name, bound),) if bound else ()
    name = f"interface {network}"
    return Change(Kind.ADDRESS, name, was, now, frozenset(hosts), needs=needs, reason=reason)


def is_advertised(state: State, host: str, address: str) -> bool:
    """Whether HTCondor's daemons may be called there. A name on either side leaves it open."""
    side = state.hosts[host]
    config = side.group.htcondor if side.htcondor_daemons else None
    values = (config.get(option, "MASTER") for option in _CHOOSING) if config else ()
    patterns = [each for value in values if value and value.given for each in value.items or ()]
    return any(
        fnmatchcase(address, each) or not (is_numeric(address) and is_numeric(each.rstrip("*")))
        for each in patterns
    )
