"""Secrets whose content changes, which no tree shows."""

from collections.abc import Iterable, Iterator, Mapping

from attrs import evolve

from hacfg.deployment.units import UNITS, readers_of_file, readers_of_secret
from hacfg.diagnostics import ErrorWithHelp
from hacfg.model.hostset import Member
from hacfg.model.runs import grouped_by
from hacfg.native.configuration import Secret
from hacfg.native.effect import Action
from hacfg.native.secrets import JWT_KEY, ROTATE_THERE, ROTATIONS
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import GroupState, Hosts, State

_OLD, _NEW = "the one in use", "a new one"
_VOIDS_TOKENS = "every token that the old key signed is void"


def holders(state: State, kinds: tuple[str, ...]) -> dict[Secret, Hosts]:
    found: dict[Secret, Hosts] = {}
    for side in state.groups:
        for secret in (each for each in side.folder.secrets if each.kind in kinds):
            found[secret] = found.get(secret, frozenset()).union(side.group.hosts.members)
    return found


def paths(state: State, kind: str) -> dict[Member, str]:
    return {host: it.path for it, hosts in holders(state, (kind,)).items() for host in hosts}


def rotated(state: State, names: Iterable[str]) -> dict[Secret, Hosts]:
    found: dict[Secret, Hosts] = {}
    for name in names:
        if not holders(state, ROTATIONS[name][:1]):
            raise ErrorWithHelp(f"this site has no {name} key", f"leave out `--rotate {name}`")
        found |= holders(state, ROTATIONS[name])
        if any(secret.foreign for secret in found):
            raise ErrorWithHelp(f"the {name} key is that of another site's slurmdbd", ROTATE_THERE)
    return found


def replacements(replaced: Mapping[Secret, Hosts], old: State, new: State) -> Iterator[Change]:
    for secret, hosts in replaced.items():
        kept = [host for host in hosts if host in old.hosts]
        for side, alike in grouped_by(kept, new.hosts.__getitem__).items():
            needs = tuple(_needs(secret, side, alike, old))
            change = Change(Kind.SECRET, secret.path, _OLD, _NEW, frozenset(alike), needs=needs)
            yield evolve(change, reason=_VOIDS_TOKENS) if secret.kind == JWT_KEY else change


def _needs(secret: Secret, side: GroupState, hosts: list[Member], old: State) -> Iterator[Need]:
    """A site's own secret is read by the services that read its folder, or a file that names it."""
    naming = (path for path, text in (side.files or {}).items() if secret.path.encode() in text)
    of_files = (service for path in (secret.path, *naming) for service in readers_of_file(path))
    for service in filter(side.group.runs, readers_of_secret(secret.kind) or of_files):
        action = Action.RECONFIGURE if UNITS[service].reloads else Action.RESTART
        yield Need(action, service, old.running(service).intersection(hosts))


def is_replacement(change: Change) -> bool:
    return change.kind is Kind.SECRET and change.new == _NEW


def replaced_on(work: Work, path_on: Mapping[Member, str]) -> Hosts:
    """The hosts whose secret at their path gets another content."""
    replaced = filter(is_replacement, work.changes)
    return frozenset(h for c in replaced for h in c.hosts if path_on.get(h) == c.name)


def leader(work: Work) -> Member | None:
    """The controller that is in control."""
    if work.observed:
        return work.observed.leader
    return next(iter(work.old.deployment.primary_first("slurmctld")), None)


def rotations(work: Work) -> dict[str, Hosts]:
    """The keys that change on a server at work, each with all the hosts that must then follow."""
    first = leader(work)
    controllers = frozenset([first]) if first else work.old.running("slurmctld")
    found = {}
    for name, kinds in ROTATIONS.items():
        servers = frozenset(work.old.hosts_of("COLLECTOR")) if name == "pool" else controllers
        if servers & replaced_on(work, paths(work.new, kinds[0])):
            found[name] = frozenset().union(*holders(work.new, kinds).values())
    return found
