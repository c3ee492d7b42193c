"""The one order in which hosts go from one state to the other."""

from collections.abc import Iterator, Sequence

from hacfg.model.hostset import Member
from hacfg.plan.change import Kind
from hacfg.plan.compare.htcondor import extra_drop_ins
from hacfg.plan.rollout import images, rotation
from hacfg.plan.rollout.htcondor import HTCondorRollout
from hacfg.plan.rollout.keys import rotations
from hacfg.plan.rollout.names import in_words
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.slurm import SlurmRollout
from hacfg.plan.rollout.steps import KEEP, ByHand, Rollout, Run, Step, hosts_of, step
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import Hosts


def rollout(work: Work) -> Rollout:
    """Raises Unsafe, but only of hosts that were observed."""
    rotating, whole = rotation.planned(work), work
    work = rotation.remaining(work, rotating)
    slurm = SlurmRollout(work)
    htcondor = HTCondorRollout(work, slurm)
    checks = [*slurm.checks(), *htcondor.checks(), *(s for r in rotating for s in r.checks())]
    emptying = [*slurm.emptying(), *htcondor.emptying()]
    changing = [*(s for r in rotating for s in r.steps()), *slurm.changing(), *htcondor.changing()]
    changing += _other_files(work, changing)
    rebuilding, waiting = list(images.rebuild(work)), work.reimaged - slurm.rebooted
    last = list(images.afterwards(work, waiting - htcondor.rebooted, slurm.desk))
    # Otherwise the images can wait until all else is done.
    is_urgent = bool(slurm.rebooted or htcondor.rebooted or images.locked_out(work))
    return Rollout(
        checks=checks,
        emptying=[*rebuilding, *emptying] if is_urgent else emptying,
        by_hand=[*_by_hand(work), *_set_aside_drop_ins(work)],
        changing=changing,
        images=last if is_urgent else [*rebuilding, *last],
        recovery=[
            *_undo(work, hosts_of([*emptying, *changing]) | hosts_of(last, "drain-startd")),
            *slurm.recovery(),
        ],
        indispensable=slurm.indispensable.union(*rotations(whole).values()),
    )


def _by_hand(work: Work) -> Iterator[Step]:
    servers = work.old.running("slurmctld") | work.old.running("slurmdbd")
    for change in work.changes:
        # An image has its system and its accounts, but no address.
        hosts = in_words(change.hosts - (set() if change.kind is Kind.ADDRESS else work.new.images))
        if not hosts:
            continue
        if change.kind is Kind.ADDRESS and change.old and change.new:
            how = ByHand(f"on {hosts}: change the address there, and in DNS")
            yield Step(f"Give {hosts} the address {change.new}", [how])
        elif change.kind is Kind.SOFTWARE and change.name == "os":
            how = ByHand(f"on {hosts}: install the system, and the schedulers' packages")
            note = "Take hosts that back each other up one at a time."
            yield Step(
                f"Install {change.new} on {hosts}", [how], note if change.hosts & servers else ""
            )
        elif change.kind is Kind.ACCOUNT and change.old and change.new:
            how = ByHand(f"on {hosts}: stop its daemons, renumber it, and hand it its files")
            yield Step(f"Give the account {change.name} {change.new}", [how])


def _set_aside_drop_ins(work: Work) -> Iterator[Step]:
    hosts_with: dict[str, list[Member]] = {}
    for before in work.old.groups:
        members = before.group.hosts.members
        after = work.new.hosts.get(members[0])
        for path in extra_drop_ins(before, after) if after and not after.folder.image else ():
            hosts_with.setdefault(path, []).extend(members)
    return step(
        "Set aside the drop-ins that the site does not have",
        *(work.run(hosts, ("set-aside", path)) for path, hosts in sorted(hosts_with.items())),
    )


def _other_files(work: Work, earlier: Sequence[Step]) -> Iterator[Step]:
    hosts = work.differing(Part.OTHER) - hosts_of(earlier, "install") - work.new.images
    return step("Install the files that no daemon reads", work.run(hosts, ("install", "all"), KEEP))


def _undo(work: Work, hosts: Hosts) -> Iterator[Run]:
    """slurmdbd and the controllers in their order, since those that follow wait for them."""
    old = work.old.deployment
    first = dict.fromkeys([*old.primary_first("slurmdbd"), *old.primary_first("slurmctld")])
    for host in (host for host in first if host in hosts):
        yield from work.run([host], ("undo",))
    yield from work.run(hosts.difference(first), ("undo",))
