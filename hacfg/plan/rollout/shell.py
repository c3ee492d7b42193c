"""A rollout as commands for an admin's shell. Whatever comes from a site is quoted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from shlex import join, quote

from attrs import Factory, frozen

from hacfg.diagnostics import in_words as listed
from hacfg.model.hostset import Member, name_of
from hacfg.native.secrets import SITE_SECRET, file_name
from hacfg.output.layout import INVENTORY, PLAYBOOK
from hacfg.output.rollout.groups import IMAGES
from hacfg.output.rollout.ranges import for_clustershell
from hacfg.plan.change import Kind
from hacfg.plan.rollout.consent import beyond_the_playbook, danger_names
from hacfg.plan.rollout.names import folded, in_words
from hacfg.plan.rollout.pace import DEFAULT_WAVE
from hacfg.plan.rollout.servers import all_servers
from hacfg.plan.rollout.steps import ByHand, Carry, Command, Rollout, Run, Step, hosts_of
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import State

# What a verb comes to on Windows, with its arguments. The others need nothing there.
_ON_WINDOWS = {
    "install": "install what manifest.toml lists",
    "upgrade": "run the installer of {1}",
    "start": "sc config condor start= auto && net start condor",
    "stop": "net stop condor",
    "restart": "net stop condor & net start condor",
    "disable": "net stop condor && sc config condor start= disabled",
    "reload": "condor_reconfig",
    "announce": "condor_reconfig",
    "drain-startd": "condor_off -peaceful -startd, and wait until it has exited",
    "drain-schedd": "wait until no parallel job runs",
    "switch-off": "condor_off -fast -daemon {0}",
    "switch-on": "condor_on",
    "copy": "copy {0} to {1}",
    "take-secret": "replace {0} with the new one",
    "set-aside": "move {0} away",
}


@frozen
class PrintedStep:
    title: str
    commands: Sequence[str]  # one that starts with # is for a person
    note: str = ""
    by_hand: Mapping[str, ByHand] = Factory(dict)  # what some of those lines stand for
    brief: Sequence[str] = ()  # for a reader, if the commands repeat themselves


@frozen(kw_only=True, eq=False)
class Printer:
    work: Work
    rollout: Rollout
    source: Path  # of the site
    output: Path
    rotating: Sequence[str] = ()

    def steps(self) -> Iterator[PrintedStep]:
        rollout = self.rollout
        yield from self._make_secrets()
        yield from self._printed(rollout.checks)
        # What is done by hand may change what preflight finds, or wipe the host.
        first = [*rollout.emptying, *rollout.by_hand] if rollout.by_hand else []
        yield from self._printed(first)
        if self._installs:
            yield self._stage()
        yield from self._printed([*([] if first else rollout.emptying), *rollout.changing])
        yield from self._printed(rollout.images)
        yield from self._last_check()

    def after_playbook(self) -> Iterator[PrintedStep]:
        """The last of the steps, which are for the images."""
        if self.rollout.images:
            yield from self._printed(self.rollout.images)
            yield from self._last_check()

    def _last_check(self) -> Iterator[PrintedStep]:
        if self._has_linux_hosts:
            note = "It should find nothing left to tell a daemon."
            yield PrintedStep("Check the hosts, and record what they have", [self._playbook], note)

    def recovery(self) -> list[str]:
        return [line for run in self.rollout.recovery for line in self._lines(run)]

    def playbook(self) -> str | None:
        """The one command that takes all the steps but those `after_playbook`, if there is one."""
        work = self.work
        if not self._installs or beyond_the_playbook(work, self.rollout):
            return None
        tells_images = not self.rollout.hosts.isdisjoint(work.new.images)
        if tells_images and work.reimaged:
            return None  # it would fail those that are yet to boot
        drains = any(each.seconds == work.pace.drain for each in self._runs)
        variables = {
            "replace_keys": "true" if self._replaces_keys else "",
            "accept": ",".join(danger_names(work.changes)),
            "drain": str(work.pace.drain) if drains else "",
            "wave": work.pace.wave if work.pace.wave != DEFAULT_WAVE else "",
        }
        flags = (f" -e {quote(f'hacfg_{name}={text}')}" for name, text in variables.items() if text)
        is_limited = self.rollout.images and not tells_images
        return self._playbook + (self._without_images if is_limited else "") + "".join(flags)

    @property
    def _without_images(self) -> str:
        """They may be many, and some not booted yet."""
        return f" --limit {quote(f'!{IMAGES}')}" if self.work.new.images else ""

    @cached_property
    def _replaces_keys(self) -> bool:
        """By a rotation, or since a host gets another file of the folder at the same path."""
        old, new = self.work.old.hosts, self.work.new.hosts
        pairs = {(old[host].folder, side.folder) for host, side in new.items() if host in old}
        secrets = (product(before.secrets, after.secrets) for before, after in pairs)
        return bool(self.rotating) or any(
            was.path == now.path and file_name(was) != file_name(now)
            for was, now in chain.from_iterable(secrets)
        )

    @property
    def _runs(self) -> list[Run]:
        return [each for each in self.rollout.commands if isinstance(each, Run)]

    @property
    def _playbook(self) -> str:
        files = [str(self.output / name) for name in (INVENTORY, PLAYBOOK)]
        keys = ' -e hacfg_keys="$KEYS"' if _secrets(self.work.new) else ""
        return f"ansible-playbook -i {join(files)} --become{keys}"

    def _make_secrets(self) -> Iterator[PrintedStep]:
        command = f'hacfg keys {quote(str(self.source))} --dir "$KEYS"'
        if added := _secrets(self.work.new) - _secrets(self.work.old):
            note = "If the cluster runs already, copy its keys to that folder first."
            if own := sorted(file for kind, _, file in added if kind == SITE_SECRET):
                note += f" Put {listed(own)} there yourself."
            yield PrintedStep("Make the new secrets", [command], note)
        if self.rotating:
            flags = "".join(f" --rotate {name}" for name in self.rotating)
            yield PrintedStep("Make the new keys", [command + flags])

    def _stage(self) -> PrintedStep:
        is_upgrade = any(change.kind is Kind.SOFTWARE for change in self.work.changes)
        flags = " --tags stage" if is_upgrade else " --tags stage,preflight"
        flags += self._without_images
        flags += " -e hacfg_replace_keys=true" if self._replaces_keys else ""
        note = "They wait in /var/lib/hacfg/staged, where no daemon reads them."
        return PrintedStep("Send the files, and check the hosts", [self._playbook + flags], note)

    def _printed(self, steps: Iterable[Step]) -> Iterator[PrintedStep]:
        for each in steps:
            if lines := [line for command in each.commands for line in self._lines(command)]:
                by_hand = {
                    f"# {it.instruction}": it for it in each.commands if isinstance(it, ByHand)
                }
                brief = [line for command in each.brief for line in self._lines(command)]
                yield PrintedStep(each.title, lines, " ".join(self._notes(each)), by_hand, brief)

    def _notes(self, step: Step) -> Iterator[str]:
        yield from [step.note] if step.note else []
        if gone := hosts_of([step]).difference(self.work.new.hosts, self._may_be_off):
            yield f"If {in_words(gone)} is dead and will stay so, leave out its commands."

    def _lines(self, command: Command) -> Iterator[str]:
        match command:
            case ByHand(instruction):
                yield f"# {instruction}"
            case Carry(source, target) if {source.host, target} & self._windows:
                yield f"# carry {source.path} from {name_of(source.host)} to {name_of(target)}"
            case Carry(source, target):
                yield "hacfg step carry " + join(
                    [name_of(source.host), source.path, name_of(target)]
                )
            case Run(hosts, verbs):
                words, windows = join(command.words), hosts & self._windows
                unnamed = {host for host in hosts - windows if not isinstance(host, str)}
                named = hosts - windows - unnamed
                may_be_off = named & self._may_be_off
                for how, those in (("on", named - may_be_off), ("on-any", may_be_off)):
                    if those:
                        yield f"hacfg step {how} {quote(for_clustershell([folded(those)]))} {words}"
                yield from (
                    [f"# on {in_words(unnamed)}: hacfg step on HOST {words}"] if unnamed else []
                )
                for name, *arguments in verbs if windows else ():
                    if name in _ON_WINDOWS:
                        yield f"# on {in_words(windows)}: {_ON_WINDOWS[name].format(*arguments)}"

    @cached_property
    def _may_be_off(self) -> frozenset[Member]:
        """A host that leaves may be dead. Whether a server is, only the admin can say."""
        old, new = self.work.old, self.work.new
        leading = all_servers(old) | old.running("slurmdbd")
        return new.may_be_off.union(old.hosts.keys() - new.hosts.keys() - leading)

    @cached_property
    def _windows(self) -> frozenset[Member]:
        return self.work.new.on_windows | self.work.old.on_windows.difference(self.work.new.hosts)

    @property
    def _installs(self) -> bool:
        """Whether there is anything to send, and any host to send it to."""
        new = self.work.new
        has_targets = not (self._windows | new.images).issuperset(new.hosts)
        return has_targets and bool(self.rollout.steps or not self.rollout.images)

    @property
    def _has_linux_hosts(self) -> bool:
        return not self._windows.issuperset(self.work.new.hosts)


def _secrets(state: State) -> set[tuple[str, str, str]]:
    secrets = (each for side in state.groups for each in side.folder.secrets)
    return {(each.kind, each.identity, each.file) for each in secrets}
