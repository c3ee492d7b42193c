"""The images that a change makes stale, and the hosts that must boot the new ones."""

from collections.abc import Iterator, Sequence
from posixpath import basename

from attrs import evolve

from hacfg.deployment.lasting import lasting_state
from hacfg.deployment.paths import is_within
from hacfg.diagnostics import in_words, plural
from hacfg.model.runs import grouped_by
from hacfg.munge.services import MUNGE
from hacfg.native.effect import Action
from hacfg.output.listing import ListedFolder
from hacfg.plan import compare
from hacfg.plan.change import Change, Kind, Need, merged_needs
from hacfg.plan.compare.htcondor.drains import Drains
from hacfg.plan.compare.pair import Pair
from hacfg.plan.images.use import hosts_using
from hacfg.plan.rollout.parts import differing_paths
from hacfg.plan.state import Hosts, State

_DISK, _IMAGE = "their own disks", "an image"
_OWN_DISKS = "until they do, a reboot undoes whatever a rollout has installed"
_BESIDES_FILES = {
    Kind.SERVICE: "the service {0.name}",
    Kind.SOFTWARE: "{0.name} {0.new}",
    Kind.ACCOUNT: "the account {0.name}",
    Kind.SECRET: "{0.name}",
    Kind.DIRECTORY: "{0.name}",
}
_WHOLE = "the whole folder"
_MOST_NAMED = 4


def with_images(changes: Sequence[Change], old: State, new: State) -> list[Change]:
    """The changes, and one for each image to rebuild. They must have their dangers already."""
    pairs = compare.pairs_of(old, new)
    changes = [*_turned(pairs), *changes]
    if not changes:
        return changes
    of_folder = grouped_by(pairs, lambda pair: pair.new.folder)
    folders = dict.fromkeys(side.folder for side in new.groups if side.folder.image)
    found = (_of_image(folder, of_folder.get(folder, ()), changes, old, new) for folder in folders)
    rebuilt = [change for change in found if change]
    # No daemon there has anything new to read. One that fetches its files has.
    waiting = frozenset().union(*(each.hosts - each.rebooted for each in rebuilt))
    waiting = waiting.difference(new.deployment.fetching.members)
    return [*(_without(waiting, change) for change in changes), *rebuilt]


def _is_turned(pair: Pair) -> bool:
    """A copy of a host's files does not show how it boots."""
    return pair.old.folder.image != pair.new.folder.image and not pair.old.is_copy


def _turned(pairs: Sequence[Pair]) -> Iterator[Change]:
    for is_on, some in grouped_by(
        filter(_is_turned, pairs), lambda pair: pair.new.folder.image
    ).items():
        hosts = frozenset().union(*(pair.hosts for pair in some))
        values = (_DISK, _IMAGE) if is_on else (_IMAGE, _DISK)
        yield Change(Kind.BOOT, "boot from", *values, hosts, reason="" if is_on else _OWN_DISKS)


def _without(waiting: Hosts, change: Change) -> Change:
    """A drain stays, since it is the controller's change that hits those jobs."""
    needs = (
        need if need.action is Action.DRAIN else evolve(need, hosts=need.hosts - waiting)
        for need in change.needs
    )
    return evolve(change, needs=merged_needs(needs)) if waiting else change


def _of_image(
    folder: ListedFolder, pairs: Sequence[Pair], changes: Sequence[Change], old: State, new: State
) -> Change | None:
    contents = {pair: _contents(pair, changes) for pair in pairs}
    stale = [pair for pair in pairs if contents[pair]]
    sides = [side for side in new.groups if side.folder is folder]
    added = frozenset(h for side in sides for h in side.group.hosts.members if h not in old.hosts)
    if pairs and not stale:
        return None
    used = [(change, hosts_using(change, pair)) for pair in stale for change in changes]
    rebooted = frozenset().union(*(hosts for _, hosts in used))
    names = sorted({name for pair in stale for name in contents[pair]}) or [_WHOLE]
    change = Change(
        kind=Kind.IMAGE,
        name=folder.name,
        old=None,
        new=_shortened(names),
        hosts=added.union(*(pair.hosts for pair in stale)),
        needs=merged_needs(need for pair in stale for need in _needs(pair, rebooted)),
        rebooted=rebooted,
        rebooted_at_once=frozenset().union(*(hosts for each, hosts in used if each.danger)),
    )
    # A host that has had a disk so far loses it at its next boot, whenever that is.
    losing = (p for p in stale if p.hosts & rebooted or _is_turned(p))
    if lost := sorted({text for pair in losing for text in _unsaved(pair)}):
        danger = f"a boot loses {in_words(lost)}, unless a disk or a share is mounted there"
        change = evolve(change, danger=danger)
    return Drains(old, new).added_to(change)


def _contents(pair: Pair, changes: Sequence[Change]) -> set[str]:
    """What the new image has, and these hosts lack."""
    if _is_turned(pair):
        return {_WHOLE}
    own = [change for change in changes if not change.hosts.isdisjoint(pair.hosts)]
    paths = differing_paths(pair.old, pair.new)
    others = (_BESIDES_FILES[c.kind].format(c) for c in own if c.kind in _BESIDES_FILES)
    return {*map(basename, paths), *others}


def _shortened(names: Sequence[str]) -> str:
    others = len(names) - _MOST_NAMED
    return in_words([*names[:_MOST_NAMED], plural(others, "other")] if others > 1 else names)


def _needs(pair: Pair, rebooted: Hosts) -> Iterator[Need]:
    for service in (each for each in pair.kept_services if each != MUNGE.name):
        action = Action.DRAIN if service == "slurmd" else Action.RESTART
        yield Need(action, service, pair.hosts & rebooted)


def _unsaved(pair: Pair) -> Iterator[str]:
    had = {each.what for each in lasting_state(pair.old.group)}
    for each in lasting_state(pair.new.group):
        if each.what in had and not any(
            is_within(each.path, storage.path) for storage in pair.new.folder.storage
        ):
            yield f"{each.what} in {each.path}"
