"""What a list of changes asks of each service, and of which hosts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import Factory, evolve, frozen

from hacfg.model.hostset import Member
from hacfg.model.runs import grouped_by
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need, hosts_in, merged_needs
from hacfg.plan.moves import Move, moves
from hacfg.plan.rollout.names import as_nodes
from hacfg.plan.rollout.pace import Pace
from hacfg.plan.rollout.parts import Part, differing_parts, part_of, part_of_service
from hacfg.plan.rollout.steps import IN_IMAGE, KEEP, Run, Verb
from hacfg.plan.state import Hosts, State

PRODUCTS = {Part.MUNGE: "munge", Part.SLURM: "Slurm", Part.HTCONDOR: "HTCondor"}
_UPGRADE_SECONDS = 7200
_GRACE = 60  # seconds for a job that has slipped in, if the hosts were idle at the start


@frozen(kw_only=True)
class Observed:
    """What only a look at the hosts can tell."""

    down: Mapping[str, Hosts] = Factory(dict)  # by service, where it should run and does not
    leader: Member | None = None  # the controller that is in control
    left_out: Hosts = frozenset()  # they take no part
    due: tuple[Need, ...] = ()  # whatever the files say
    rotating: frozenset[str] = frozenset()  # the keys whose rotation was begun, and not finished


@frozen(eq=False)
class Work:
    old: State
    new: State
    changes: Sequence[Change]
    pace: Pace = Pace()
    observed: Observed | None = None

    @cached_property
    def moves(self) -> list[Move]:
        return moves(self.old, self.new)

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        # A node's drain for a reboot goes with that, and must not join the other drains.
        needs = merged_needs(
            need
            for change in self.changes
            for need in change.needs
            if (change.kind, need.service) != (Kind.IMAGE, "slurmd")
        )
        if not self.observed:
            return needs
        # One host's stale file says nothing of the daemons on hosts that are up to date.
        own = (evolve(n, hosts=n.hosts & self.affected(part_of_service(n.service))) for n in needs)
        return merged_needs([*own, *self.observed.due])

    def needing(self, action: Action, service: str) -> Hosts:
        """The hosts on which a service needs this action, or a heavier one."""
        return hosts_in(n for n in self.needs if n.service == service and n.action >= action)

    @cached_property
    def _differing(self) -> dict[Part, Hosts]:
        found: dict[Part, set[Member]] = {part: set() for part in Part}
        for after in self.new.groups:
            for before, hosts in grouped_by(after.group.hosts.members, self.old.hosts.get).items():
                for part in differing_parts(before, after):
                    found[part].update(hosts)
        for change in (each for each in self.changes if each.kind is Kind.SECRET):
            for side, hosts in grouped_by(change.hosts, self.new.hosts.get).items():
                for secret in side.folder.secrets if side else ():
                    if secret.path == change.name:
                        found[part_of(secret.path, secret.kind)].update(hosts)
        return {part: frozenset(hosts) for part, hosts in found.items()}

    def differing(self, *parts: Part) -> Hosts:
        """The hosts that have something of these parts to install."""
        return frozenset().union(*(self._differing[part] for part in parts))

    def affected(self, part: Part) -> Hosts:
        """The hosts at which anything has changed that the daemons of a part may read."""
        hosts = self.differing(part, Part.OTHER)
        if part is Part.SLURM:
            hosts |= self.differing(Part.MUNGE)
            if hosts & self.new.running("slurmctld"):
                hosts |= self.fetching | self.left_out  # whose files are not known
        return hosts

    @cached_property
    def fetching(self) -> Hosts:
        return frozenset(self.new.deployment.fetching.members)

    @property
    def left_out(self) -> Hosts:
        return self.observed.left_out if self.observed else frozenset()

    @cached_property
    def stale_images(self) -> list[Change]:
        return [change for change in self.changes if change.kind is Kind.IMAGE]

    @cached_property
    def rebooted(self) -> Hosts:
        return frozenset().union(*(each.rebooted for each in self.stale_images))

    @cached_property
    def may_lose_state(self) -> Hosts:
        """As they boot. No step says that their jobs go on."""
        return hosts_in(change for change in self.stale_images if change.danger)

    @cached_property
    def reimaged(self) -> Hosts:
        """The hosts that boot a new image, in place of all other steps for their daemons."""
        return self.rebooted | self.new.images.difference(self.old.hosts)

    @cached_property
    def _images(self) -> Hosts:
        """With those that leave the site."""
        return self.new.images | self.old.images.difference(self.new.hosts)

    def down(self, service: str) -> Hosts:
        return self.observed.down.get(service, frozenset()) if self.observed else frozenset()

    def starting(self, service: str) -> Hosts:
        return (self.new.running(service) - self.old.running(service)) | self.down(service)

    def stopping(self, service: str) -> Hosts:
        return self.old.running(service) - self.new.running(service)

    def of(self, kind: Kind, name: str, file: str = "") -> list[Change]:
        key = (kind, name.lower(), file)
        return [each for each in self.changes if (each.kind, each.name.lower(), each.file) == key]

    def changing_software(self, software: str) -> Hosts:
        return hosts_in(self.of(Kind.SOFTWARE, software))

    @cached_property
    def _releases(self) -> dict[Part, dict[Member, str]]:
        """Leaves out hosts that get a new system, which comes with its packages."""
        reinstalled = self.changing_software("os")
        return {
            part: {
                host: change.new or ""
                for change in self.of(Kind.SOFTWARE, product)
                for host in change.hosts - reinstalled
            }
            for part, product in PRODUCTS.items()
        }

    def upgrading(self, part: Part) -> Hosts:
        return frozenset(self._releases[part])

    def upgrades(self, host: Member) -> list[tuple[Part, str]]:
        return [(part, wanted[host]) for part, wanted in self._releases.items() if host in wanted]

    def install(self, part: Part, host: Member) -> list[Verb]:
        """Packages come first, so that no host holds a file that its release refuses."""
        if host in self._images:
            return []
        if release := self._releases[part].get(host):
            return [("upgrade", part, release), ("preflight",), ("install", part), KEEP]
        return (
            [("install", part)]
            if host in self._differing[part] or host in self._differing[Part.OTHER]
            else []
        )

    @property
    def drain_seconds(self) -> int:
        return self.pace.drain or _GRACE

    def drain(self, nodes: Hosts, desk: Iterable[Member]) -> Iterator[Run]:
        """Of Slurm's nodes. `desk` is the host that runs `scontrol`."""
        seconds = self.drain_seconds
        if nodes:
            yield from self.run(desk, ("drain", as_nodes(nodes), str(seconds)), seconds=seconds)

    def run(
        self, hosts: Iterable[Member], *verbs: Verb, seconds: int = 0, may_fail: bool = False
    ) -> Iterator[Run]:
        present = frozenset(hosts) - self.left_out
        seconds += _UPGRADE_SECONDS * sum(verb[0] == "upgrade" for verb in verbs)
        if verbs and (installed := present - self._images):
            yield Run(installed, verbs, seconds, may_fail)
        if verbs and (images := present & self._images):
            yield Run(images, (IN_IMAGE, *verbs), seconds, may_fail)

    def run_each(
        self,
        hosts: Iterable[Member],
        verbs_of: Callable[[Member], Iterable[Verb]],
        *,
        seconds: int = 0,
        may_fail: bool = False,
    ) -> Iterator[Run]:
        """One command for each distinct list of verbs. None is for a host that is `reimaged`."""
        live = frozenset(hosts) - self.reimaged
        for verbs, alike in sorted(grouped_by(live, lambda host: _tidy(verbs_of(host))).items()):
            acting = frozenset(alike) - self._images if verbs == (KEEP,) else alike
            yield from self.run(acting, *verbs, seconds=seconds, may_fail=may_fail)

    def bring_up(
        self, part: Part, hosts: Iterable[Member], *verbs: Verb, may_fail: bool = False
    ) -> Iterator[Run]:
        """Installs a part, and then runs the verbs."""
        return self.run_each(hosts, lambda h: (*self.install(part, h), *verbs), may_fail=may_fail)


def _tidy(verbs: Iterable[Verb]) -> tuple[Verb, ...]:
    """Without a `keep` that follows another."""
    listed = list(verbs)
    return tuple(v for at, v in enumerate(listed) if not (at and v == listed[at - 1] == KEEP))
