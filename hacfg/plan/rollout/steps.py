"""The steps of a rollout. `shell.py` prints them, and the playbook runs them."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from hacfg.diagnostics import ErrorWithHelp
from hacfg.model.hostset import Member
from hacfg.plan.moves import Location
from hacfg.plan.state import Hosts

Verb = tuple[str, ...]  # a function in sh/, and its arguments

STATE_FOLDER = "/var/lib/hacfg"
KEEP: Verb = ("keep",)
IN_IMAGE: Verb = ("in-image",)  # the verbs after it leave the host's files alone
WAIT_FOR_JOBS = "To wait for the jobs, run the playbook with -e hacfg_drain=SECONDS."


def words_of(verbs: Iterable[Verb]) -> list[str]:
    return [word for verb in verbs for word in (",", *verb)][1:]


@frozen
class Run:
    """Verbs that some hosts run at the same time."""

    hosts: Hosts
    verbs: tuple[Verb, ...]
    seconds: int = 0  # that they may take, besides the waits for daemons
    may_fail: bool = False  # nothing later depends on it

    @property
    def words(self) -> list[str]:
        return words_of(self.verbs)


@frozen
class Carry:
    """Takes a file or folder to another host, through the admin's machine."""

    source: Location
    target: Member

    @property
    def arrives_at(self) -> str:
        return f"{STATE_FOLDER}/carried/{self.source.path.rpartition('/')[2]}"


@frozen
class ByHand:
    instruction: str


@frozen
class Rebuild(ByHand):
    """The image that a folder goes into."""

    folder: str


@frozen
class Boot(ByHand):
    """Hosts boot their image as it is by then, or else are switched off."""

    hosts: Hosts
    is_off: bool = False


Command = Run | Carry | ByHand


@frozen
class Step:
    title: str
    commands: Sequence[Command]
    note: str = ""
    brief: Sequence[Command] = ()  # for a reader, if the commands repeat themselves


def step(title: str, *commands: Iterable[Command], note: str = "") -> Iterator[Step]:
    """Yields one step, or none if there is no command."""
    if listed := [command for each in commands for command in each]:
        yield Step(title, listed, note)


def hosts_of(steps: Iterable[Step], verb: str = "") -> Hosts:
    """Those that run any verb, or this one."""
    runs = (it for each in steps for it in each.commands if isinstance(it, Run))
    chosen = (run for run in runs if not verb or verb in (each[0] for each in run.verbs))
    return frozenset().union(*(run.hosts for run in chosen))


@frozen(kw_only=True)
class Rollout:
    checks: Sequence[Step]  # that change nothing
    emptying: Sequence[Step]  # of hosts that must have no jobs
    by_hand: Sequence[Step]
    changing: Sequence[Step]  # these need the files to be staged
    images: Sequence[Step]  # these come last, and are for whoever makes the images
    recovery: Sequence[Run]  # for after a step that fails
    indispensable: Hosts  # any of them that kept its files would be cut off

    @property
    def steps(self) -> list[Step]:
        """Without `images`, which may wait."""
        return [*self.checks, *self.emptying, *self.by_hand, *self.changing]

    @property
    def commands(self) -> list[Command]:
        return [command for each in self.steps for command in each.commands]

    @property
    def hosts(self) -> Hosts:
        return hosts_of(self.steps)


class Unsafe(ErrorWithHelp):
    """No order of steps is safe for the hosts as they are now."""
