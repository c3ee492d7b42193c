"""The order in which each key is replaced while the cluster works. docs/keys.md has the reasons.

A rotation goes before the other changes, and installs nothing but its secrets.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from posixpath import basename

from attrs import evolve, frozen

from hacfg.deployment.units import readers_of_secret
from hacfg.model.hostset import Member, name_of
from hacfg.native.secrets import POOL_KEY, ROTATIONS, TOKEN
from hacfg.plan.rollout import keys
from hacfg.plan.rollout.steps import KEEP, Run, Step, Unsafe, Verb, step
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import Hosts

_RING_SINCE = "24.05"
_STEPS_HOLD_KEYS_SINCE = "25.11"
_ASKS_PER_SECOND = 100  # that hosts may put to the controller while they wait for the moment


def _kept_paths(work: Work, kind: str) -> dict[Member, str]:
    """Of the hosts that have such a secret, and keep it where it is."""
    before, after = (keys.paths(state, kind) for state in (work.old, work.new))
    return {host: path for host, path in after.items() if before.get(host) == path}


@frozen(eq=False)
class Rotation(ABC):
    work: Work
    name: str  # one of `ROTATIONS`

    @cached_property
    def key(self) -> dict[Member, str]:
        return _kept_paths(self.work, ROTATIONS[self.name][0])

    @cached_property
    def token(self) -> dict[Member, str]:
        return _kept_paths(self.work, TOKEN) if POOL_KEY in ROTATIONS[self.name] else {}

    @property
    def hosts(self) -> Hosts:
        return frozenset([*self.key, *self.token])

    def services(self, host: Member) -> list[str]:
        """Those that hold the key in memory."""
        work, readers = self.work, readers_of_secret(ROTATIONS[self.name][0])
        return [s for s in readers if host in work.old.running(s) and host not in work.down(s)]

    def run(
        self,
        hosts: Iterable[Member],
        verbs_of: Callable[[Member], Iterable[Verb]],
        seconds: int = 0,
    ) -> Iterator[Run]:
        return self.work.run_each(hosts, lambda host: (*verbs_of(host), KEEP), seconds=seconds)

    def checks(self) -> Iterator[Step]:
        return iter(())

    @abstractmethod
    def steps(self) -> Iterator[Step]: ...


@frozen(eq=False)
class AtOneMoment(Rotation):
    """For daemons that hold one key: munged, and Slurm's before 24.05."""

    leader: Member

    def checks(self) -> Iterator[Step]:
        nodes = self.work.run(self.hosts & self.work.old.running("slurmd"), ("can-watch",))
        return step("Check that the nodes can ask the controller when to switch keys", nodes)

    def steps(self) -> Iterator[Step]:
        interval = 2 + len(self.hosts) // _ASKS_PER_SECOND
        notice = 2 * interval + 8

        def verb(*words: str) -> Callable[[Member], list[Verb]]:
            return lambda host: [(*words, self.key[host], *self.services(host))]

        yield from step(
            f"Have each host wait for the moment to take the new {self.name} key",
            self.run(self.hosts - {self.leader}, verb("watch-controller", str(interval))),
            note="They wait for an hour, and change nothing unless the next step follows.",
        )
        yield from step(
            "Switch all hosts at one moment",
            self.run([self.leader], verb("lead-switch", str(notice)), notice),
            note="No job starts for five seconds. A command or job step that starts in the very "
            "moment may fail.",
        )
        yield from step(
            "Switch any host that has missed it", self.run(self.hosts, verb("catch-up"))
        )


@frozen(eq=False)
class ThroughRing(Rotation):
    """slurm.jwks holds both keys for a while."""

    leader: Member
    outlasts_jobs: bool

    def checks(self) -> Iterator[Step]:
        runs = self.work.run_each(self.hosts, lambda host: [("no-foreign-ring", self.key[host])])
        return step("Check that no host has a slurm.jwks of its own", runs)

    def steps(self) -> Iterator[Step]:
        # The controller is the first to drop the old key, and only once no host signs with it.
        if self.leader in keys.replaced_on(self.work, self.key):
            begin = [("rotating", self.name)]
            yield from self._round("Have Slurm accept the new key as well", "accept-key", begin)
            yield from self._outlast("cannot verify the new key")
            yield from self._round("Have Slurm sign with the new key", "sign-with-key")
            yield from self._outlast("sign with the old key")
        end = [("rotated", self.name)]
        yield from self._round("Have Slurm refuse the old key", "drop-other-keys", last=end)

    def _round(
        self, title: str, verb: str, first: Iterable[Verb] = (), last: Iterable[Verb] = ()
    ) -> Iterator[Step]:
        def verbs(host: Member) -> list[Verb]:
            return [*first, (verb, self.key[host]), *self._read_again(host), *last]

        others = self.hosts - {self.leader}
        return step(title, self.run([self.leader], verbs), self.run(others, verbs))

    def _read_again(self, host: Member) -> Iterator[Verb]:
        """A reload keeps the socket at which commands and job steps have their messages signed."""
        for service in self.services(host):
            stands_by = service == "slurmctld" and host != self.leader
            yield "restart" if stands_by or service == "slurmdbd" else "reload", service

    def _outlast(self, which: str) -> Iterator[Step]:
        seconds = self.work.drain_seconds
        wait = self.work.run(
            [self.leader], ("outlast-step-managers", str(seconds)), seconds=seconds
        )
        title = f"Wait for any jobs that manage their own steps, and so {which}"
        return step(title, wait if self.outlasts_jobs else ())


@frozen(eq=False)
class OverBridge(Rotation):
    """The pool's new key has a second name for a while, and each token has a twin for it."""

    def steps(self) -> Iterator[Step]:
        key, token, begin, end = self.key, self.token, ("rotating", "pool"), ("rotated", "pool")

        def take(host: Member) -> list[Verb]:
            return [("take-secret", paths[host]) for paths in (key, token) if host in paths]

        def leave(host: Member) -> list[Verb]:
            return [("remove-bridge-token", token[host]), *([] if host in key else [end])]

        yield from step(
            "Add the pool's new key under a second name",
            self.run(key, lambda host: [begin, ("add-bridge-key", key[host])]),
        )
        yield from step(
            "Have each host use a token for that name",
            self.run(token, lambda host: [begin, ("add-bridge-token", token[host])]),
        )
        yield from step(
            "Replace the pool's key and tokens",
            self.run(key, take),
            self.run(token.keys() - key.keys(), take),
            note="Any other token of the old key, such as a user's, is void from here on.",
        )
        yield from step("Have each host use its new token", self.run(token, leave))
        yield from step(
            "Remove the second name", self.run(key, lambda _: [("remove-bridge-keys",), end])
        )


def planned(work: Work) -> list[Rotation]:
    """Raises Unsafe. Where no controller serves, or an image has it, a key goes as files do."""
    begun = work.observed.rotating if work.observed else frozenset()
    found = (_rotation(work, name) for name in ROTATIONS if name in {*keys.rotations(work), *begun})
    return [each for each in found if each and each.key and each.hosts.isdisjoint(work.new.images)]


def _rotation(work: Work, name: str) -> Rotation | None:
    if name == "jwt":
        return None  # only servers hold it, and a restart of each is all that it takes
    if name == "pool":
        return OverBridge(work, name)
    leader, controllers = keys.leader(work), work.old.deployment.primary_first("slurmctld")
    config = work.old.hosts[leader].group.slurm if leader in controllers else None
    if not (leader and config and leader in _kept_paths(work, ROTATIONS[name][0])):
        return None
    if name == "munge":
        is_used = any("munge" in config.assumed(option) for option in ("AuthType", "CredType"))
        return AtOneMoment(work, name, leader) if is_used else None
    if any(basename(each.path) == "slurm.jwks" for each in work.old.hosts[leader].folder.secrets):
        return None  # the site's own, so no daemon reads slurm.key
    if leader != controllers[0]:
        message = f"{name_of(leader)} is a backup, and would give up control to read the new key"
        raise Unsafe(message, f"start slurmctld on {name_of(controllers[0])} first")
    releases = (each.group.slurm.version for each in work.old.groups if each.group.slurm)
    if all(release.at_least(_RING_SINCE) for release in releases):
        # A job manages its steps only under PrologFlags=Contain, which other flags imply.
        outlasts = config.version.at_least(_STEPS_HOLD_KEYS_SINCE) and config.flags("PrologFlags")
        return ThroughRing(work, name, leader, bool(outlasts))
    return AtOneMoment(work, name, leader)


def remaining(work: Work, rotations: Iterable[Rotation]) -> Work:
    """What is left to do after them."""
    done = {path for each in rotations for path in (*each.key.values(), *each.token.values())}
    changes = [c for c in work.changes if not (keys.is_replacement(c) and c.name in done)]
    return evolve(work, changes=changes) if done else work
