"""The changes that a rehearsal refuses, since it could only pretend to make them."""

from collections.abc import Iterator

from hacfg.drill.errors import DrillSetupError
from hacfg.drill.rehearsal.trees import Trees
from hacfg.drill.selection import HostSelection
from hacfg.plan import Plan
from hacfg.plan.change import Kind
from hacfg.plan.rollout.steps import Boot, Rebuild

_APART = "make that a change of its own, and rehearse the rest"


def check(trees: Trees, selection: HostSelection) -> None:
    for what, fix in _beyond(trees, selection):
        raise DrillSetupError(f"cannot rehearse {what}", fix)


def check_no_step_is_by_hand(plan: Plan) -> None:
    """For the plan of the booted hosts, which has no step for Windows or for a dynamic role."""
    for step in plan.rollout:
        played = {line for line, it in step.by_hand.items() if isinstance(it, Rebuild | Boot)}
        if line := next((c for c in step.commands if c.startswith("#") and c not in played), None):
            message = f"cannot rehearse a step by hand: {step.title} ({line.lstrip('# ')})"
            raise DrillSetupError(message, _APART)


def _beyond(trees: Trees, selection: HostSelection) -> Iterator[tuple[str, str]]:
    booted = {host.member for host in selection.hosts}
    if trees.new.htcondor and not selection.htcondor:
        yield "a pool whose managers cannot be booted", "a drill boots the site's own Linux hosts"
    if not any(change.hosts & booted for change in trees.plan.changes):
        yield "a change that reaches no host that can be booted", "a drill boots Linux hosts"
    for change in (each for each in trees.plan.changes if each.hosts & booted):
        if change.kind is Kind.SOFTWARE:
            what = f"{change.name} going from {change.old} to {change.new}"
            yield f"{what}: all hosts run the packages of one root", _APART
        elif change.kind is Kind.IMAGE and change.danger:
            yield f"a new image: {change.danger}", "declare the `storage` that is mounted there"
        elif change.rebooted & {host.member for host in selection.databases}:
            yield "a new image for the database's server, which would boot without MariaDB", _APART
        elif change.kind is Kind.ADDRESS and change.old:
            what = f"the new address {change.new}" if change.new else f"the end of {change.name}"
            yield f"{what}: a host keeps the one that it boots with", _APART
