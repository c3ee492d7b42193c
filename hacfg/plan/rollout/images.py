"""Hosts that boot from an image. Its maker rebuilds it and reboots them; the steps say when."""

from collections.abc import Iterator, Sequence
from itertools import chain

from hacfg.diagnostics import in_words as listed
from hacfg.model.hostset import Member
from hacfg.model.runs import grouped_by
from hacfg.munge.services import MUNGE
from hacfg.native.effect import Action
from hacfg.native.secrets import file_name
from hacfg.plan.change import Change, Kind, hosts_in
from hacfg.plan.rollout.keys import rotations
from hacfg.plan.rollout.names import in_words
from hacfg.plan.rollout.parts import differing_paths
from hacfg.plan.rollout.steps import Boot, ByHand, Command, Rebuild, Run, Step, Verb, step
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import GroupState, Hosts
from hacfg.slurm.services import SLURM_CONF

_SHORT_CHECKSUM = 12
_NO_REBOOT = "No host needs a reboot, as nothing there uses what changes."
_DIFFERENT_FILE = "Until its next boot, slurmctld logs that a node has a different slurm.conf."
_NOT_YET = "Reboot no host before its step."
_OR_IN_PLACE = (
    "If your provisioner can update running hosts, jobs may go on instead: have it do so, and run "
    "`hacfg step on HOSTS in-image , restart slurmd , keep`."
)
_IN_FILES = (Kind.HOST, Kind.RECORD, Kind.OPTION, Kind.FILE)
_NEW_NODES_LAST = "A node on the old image could not pass messages on to them."


def locked_out(work: Work) -> Hosts:
    """Those that the servers would refuse on the old image, and that must so be empty by then."""
    holders = rotations(work).values() if work.rebooted else ()
    endangered = (each.rebooted_at_once for each in work.stale_images)
    return work.rebooted & frozenset().union(*holders, *endangered)


def rebuild(work: Work) -> Iterator[Step]:
    changes = work.stale_images
    commands = (
        Rebuild(f"rebuild the image of {in_words(c.hosts)} with the folder {c.name}", c.name)
        for c in changes
    )
    title = "Rebuild the image" + ("s" if changes[1:] else "")
    return step(title, commands, note=" ".join(_rebuild_notes(work, changes)))


def _rebuild_notes(work: Work, changes: Sequence[Change]) -> Iterator[str]:
    hosts = hosts_in(changes)
    software = (c for c in work.changes if c.kind is Kind.SOFTWARE and c.hosts & hosts)
    if releases := sorted({f"{change.name} {change.new}" for change in software}):
        yield f"Install {listed(releases)} there."
    if files := sorted(set(_new_secrets(work, hosts))):
        yield (
            f"Its hosts also need {listed(files)} from $KEYS. Whoever can fetch an image can read "
            "it, so hand out secrets at boot."
        )
    if not work.reimaged:
        yield _NO_REBOOT
    elif locked_out(work) or not work.reimaged.isdisjoint(work.new.running("slurmctld")):
        yield _NOT_YET
    waiting = (hosts - work.reimaged) & work.new.running("slurmd") - work.fetching
    if waiting and any(change.file == SLURM_CONF for change in work.changes):
        yield _DIFFERENT_FILE


def _new_secrets(work: Work, hosts: Hosts) -> Iterator[str]:
    changed = {change.name for change in work.changes if change.kind is Kind.SECRET}
    for side, alike in grouped_by(hosts, work.new.hosts.__getitem__).items():
        is_new = work.old.images.isdisjoint(alike)
        yield from (file_name(s) for s in side.folder.secrets if is_new or s.path in changed)


def reboot(work: Work, hosts: Hosts, desk: Sequence[Member] = ()) -> Iterator[Command]:
    """Waits for their jobs, has them boot the new image, and checks that they have.

    Without a `desk`, Slurm's nodes among them are empty already, and stay drained.
    """
    hosts, seconds = hosts - work.left_out, work.drain_seconds
    nodes = hosts & work.old.running("slurmd") & work.new.running("slurmd")
    yield from work.drain(nodes, desk)
    for daemon, verb in (("STARTD", "drain-startd"), ("SCHEDD", "drain-schedd")):
        needs = (n for n in work.needs if (n.action, n.part) == (Action.DRAIN, daemon))
        yield from work.run(hosts & hosts_in(needs), (verb, str(seconds)), seconds=seconds)
    # A shutdown would stop it gracefully, which evicts its jobs.
    yield from work.run(hosts.intersection(work.old.hosts_of("SCHEDD")), ("switch-off", "SCHEDD"))
    for verb, those in (("reboot", hosts & work.rebooted), ("boot", hosts - work.rebooted)):
        if those:
            yield Boot(f"{verb} {in_words(those)} from the image, and wait for ssh", those)
    yield from _check(work, hosts)
    yield from work.run(desk if nodes else (), ("resume",))


def _check(work: Work, hosts: Hosts) -> Iterator[Run]:
    """These only read, so they need no `in-image`."""
    found: dict[tuple[Verb, ...], Hosts] = {}
    pairs = grouped_by(hosts, lambda host: (work.old.hosts.get(host), work.new.hosts[host]))
    for (old, new), alike in pairs.items():
        releases = (("has-release", *each) for each in work.upgrades(alike[0]))
        if verbs := (*releases, *_checks(old, new)):
            found[verbs] = found.get(verbs, frozenset()).union(alike)
    return (Run(found[verbs], verbs) for verbs in sorted(found))


def _checks(old: GroupState | None, new: GroupState) -> Iterator[Verb]:
    """One file that has changed tells the new image from the old. Folders share slurm.conf."""
    paths = differing_paths(old, new)
    if changed := [file for file in new.folder.files if file.path in paths]:
        telling = max(changed, key=lambda file: file.path.endswith(f"/{SLURM_CONF}"))
        yield "has", telling.path, telling.sha256[:_SHORT_CHECKSUM]
    yield from (("check", name) for name in new.folder.services if name != MUNGE.name)


def afterwards(work: Work, hosts: Hosts, desk: Sequence[Member]) -> Iterator[Step]:
    """`hosts` are those that no scheduler has rebooted in its own turn."""
    rebooted, added = hosts & work.rebooted - work.left_out, hosts - work.rebooted - work.left_out
    workers = rebooted & work.old.running("slurmd").union(work.old.hosts_of("STARTD"))
    at_once = rebooted & locked_out(work)
    yield from step(f"Reboot {in_words(at_once)}", reboot(work, at_once, desk))
    yield from _in_waves("Reboot", work, rebooted - workers - at_once, desk)
    note = _OR_IN_PLACE if _can_change_in_place(work, workers) else ""
    yield from _in_waves("Drain and reboot", work, workers - at_once, desk, note)
    note = _NEW_NODES_LAST if workers and added & work.new.running("slurmd") else ""
    yield from step(f"Boot {in_words(added)}", reboot(work, added), note=note)
    yield from _no_longer_images(work)


def _can_change_in_place(work: Work, hosts: Hosts) -> bool:
    """Whether new files and a restart of slurmd are all that these need."""
    own = (c for c in work.changes if c.kind is not Kind.IMAGE and not c.hosts.isdisjoint(hosts))
    others = (n for n in work.needs if n.service != "slurmd" or n.action is Action.DRAIN)
    return all(change.kind in _IN_FILES for change in own) and hosts.isdisjoint(hosts_in(others))


def _in_waves(
    verb: str, work: Work, hosts: Hosts, desk: Sequence[Member], note: str = ""
) -> Iterator[Step]:
    waves = {wave: list(reboot(work, wave, desk)) for wave in work.pace.waves(hosts)}
    if not waves:
        return
    (first, *later), brief = waves, []
    if later and len({tuple(_shape(c, wave) for c in waves[wave]) for wave in waves}) == 1:
        others = listed([f"for {in_words(wave)}" for wave in later])
        brief = [*waves[first], ByHand(f"then the same {others}")]
    title = f"{verb} {in_words(hosts)}" + (", in waves" if later else "")
    yield Step(title, list(chain(*waves.values())), note, brief)


def _shape(command: Command, wave: Hosts) -> object:
    """Equal for commands that differ only in their wave."""
    if not isinstance(command, Run):
        return None
    verbs = tuple(verb for verb in command.verbs if verb[0] != "drain")
    return command.hosts == wave or command.hosts, verbs


def _no_longer_images(work: Work) -> Iterator[Step]:
    former = work.old.images - work.new.images
    if gone := former.difference(work.new.hosts):
        how = Boot(f"switch off {in_words(gone)}, or give them another image", gone, is_off=True)
        yield Step("Retire the hosts that leave", [how], "A boot would start their daemons again.")
    if installed := former - gone:
        hosts = in_words(installed)
        yield Step(
            f"Have {hosts} boot from their own disks",
            [ByHand(f"on {hosts}: install the system and the packages, unless a disk has them")],
            "Drain a host before you reboot it. The last step then gives it its files.",
        )
