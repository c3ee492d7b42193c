"""Changes that can lose jobs or data, or lock people out, and why."""

from attrs import evolve

from hacfg.model.runs import grouped_by
from hacfg.plan.change import Change
from hacfg.plan.dangers import accounts, duties, moved, options, power, purging, releases
from hacfg.plan.dangers.danger import Transition
from hacfg.plan.state import State

_FINDERS = (options, duties, moved, purging, power, releases, accounts)


def marked(changes: list[Change], old: State, new: State) -> list[Change]:
    """The changes with their dangers. A danger that none of them explains gets one of its own."""
    transition = Transition(old, new, changes)
    found = [danger for finder in _FINDERS for danger in finder.dangers(transition)]
    by_cause = grouped_by(found, lambda danger: danger.cause)
    return [
        evolve(
            change,
            danger="; ".join(dict.fromkeys(each.text for each in by_cause.get(change, ()))),
            loses_jobs=any(each.loses_jobs for each in by_cause.get(change, ())),
        )
        for change in dict.fromkeys((*changes, *by_cause))
    ]
