"""What the playbook does only when it is told to, and what it leaves to the printed steps."""

import re
from collections.abc import Iterable, Iterator

from hacfg.model.hostset import name_of
from hacfg.plan.change import Change, Kind
from hacfg.plan.rollout.names import in_words
from hacfg.plan.rollout.steps import ByHand, Carry, Rollout
from hacfg.plan.rollout.work import Work


def danger_name(change: Change) -> str:
    """What `hacfg_accept` calls it. A host's name for it must be the one that a plan prints."""
    is_about_hosts = change.kind is Kind.HOST or change.name == "NodeName"
    subject = "hosts" if is_about_hosts else change.record if change.kind is Kind.RECORD else ""
    return re.sub(r"[^\w.]+", "-", subject or change.name, flags=re.ASCII).strip("-")


def danger_names(changes: Iterable[Change]) -> list[str]:
    """The playbook reboots no host, so an image's danger is not its own."""
    return sorted({danger_name(c) for c in changes if c.danger and c.kind is not Kind.IMAGE})


def beyond_the_playbook(work: Work, rollout: Rollout) -> str | None:
    """The first thing that a rollout takes and the playbook does not do."""
    return next(_beyond(work, rollout), None)


def _beyond(work: Work, rollout: Rollout) -> Iterator[str]:
    yield from (f"new packages of {c.name}" for c in work.changes if c.kind is Kind.SOFTWARE)
    yield from (f"a step by hand: {each.title}" for each in rollout.by_hand)
    for command in rollout.commands:
        if isinstance(command, ByHand):
            yield f"a step by hand, {command.instruction}"
        elif isinstance(command, Carry):
            source, target = name_of(command.source.host), name_of(command.target)
            yield f"a copy of {command.source.path} from {source} to {target}"
    if (
        leaving := {host for host in rollout.hosts if host in work.old.hosts}
        - work.new.hosts.keys()
    ):
        yield f"steps on {in_words(leaving)}, which the site no longer has"
    if windows := rollout.hosts & work.new.on_windows - work.left_out:
        yield f"steps on Windows, on {in_words(windows)}"
