"""The phrases of a plan, which its text and its Markdown share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from hacfg.diagnostics import in_words, plural
from hacfg.diagnostics.secrecy import masked
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, hosts_in
from hacfg.plan.rollout import shell
from hacfg.plan.state import Hosts
from hacfg.slurm.services import GRES_CONF

_HEADINGS = {"": "Hosts", "htcondor": "HTCondor"}
_ABOUT_FILES = (Kind.FILE, Kind.SECRET, Kind.DIRECTORY, Kind.ACCOUNT)
_WITHOUT_VERDICT = (Kind.HOST, Kind.ROLE, Kind.SERVICE)  # the rollout starts and stops their units


def sections(changes: Sequence[Change]) -> Iterator[tuple[str, list[Change]]]:
    """Each change once: the dangerous ones first, and then the others by where they are."""

    def heading(change: Change) -> str:
        if change.kind in _ABOUT_FILES:
            return "Files and accounts"
        return _HEADINGS.get(change.file, change.file)

    if dangerous := [change for change in changes if change.danger]:
        yield "Dangers", dangerous
    others = (change for change in changes if not change.danger)
    yield from ((title, list(group)) for title, group in groupby(others, key=heading))


def sign(change: Change) -> str:
    return "+" if change.old is None else "-" if change.new is None else "~"


def subject(change: Change) -> str:
    if change.kind is Kind.HOST:
        return f"{plural(len(change.hosts), 'host')} {'added to' if change.new else 'removed from'}"
    if change.file == GRES_CONF and change.name == "Name":
        return "resources"
    if change.kind is Kind.RECORD:
        return change.record
    if change.kind is Kind.SERVICE:
        return f"{change.name} {'starts' if change.new else 'stops'}"
    if change.kind in _ABOUT_FILES:
        return f"{change.kind} {change.name}"
    return " ".join(filter(None, (change.record and f"{change.record}:", change.name)))


def values(change: Change) -> list[str]:
    """The old and the new value, or the only one of a thing that is added or removed."""
    texts = [shown(change, text) for text in (change.old, change.new)]
    if change.kind is Kind.SERVICE:
        return []
    if change.kind is Kind.OPTION and change.name != "Name":
        return ["(not set)" if text is None else text for text in texts]
    return [text for text in texts if text is not None]


def shown(change: Change, text: str | None) -> str | None:
    lead = f"{change.name}="
    return None if text is None else masked(lead + text).removeprefix(lead)


def takes(change: Change) -> str:
    if change.action is Action.NOTHING:
        return "" if change.kind in _WITHOUT_VERDICT else "nothing to reconfigure"
    if change.action is Action.RECONFIGURE:
        return "reconfigure"
    daemons: dict[Hosts, list[str]] = defaultdict(list)
    for need in (each for each in change.needs if each.action >= Action.RESTART):
        daemons[need.hosts].append(need.daemon)
    restarts = ", and ".join(
        in_words(names) + ("" if hosts == change.hosts else f" on {shell.in_words(hosts)}")
        for hosts, names in daemons.items()
    )
    drained = hosts_in(need for need in change.needs if need.action is Action.DRAIN)
    drain = "drain" + ("" if drained == change.hosts else f" {shell.in_words(drained)}")
    restart = f"restart {restarts}" if change.is_certain else f"restart, to be safe: {restarts}"
    return f"{drain}, then {restart}" if drained else restart


def count(changes: Sequence[Change]) -> str:
    if not changes:
        return "No changes."
    actions = [change.action for change in changes]
    parts = [
        f"{actions.count(a)} to {a.name.lower()}" for a in reversed(Action) if a and a in actions
    ]
    if dangerous := sum(bool(change.danger) for change in changes):
        parts.insert(0, f"{dangerous} dangerous")
    total = f"{plural(len(changes), 'change')} on {plural(len(hosts_in(changes)), 'host')}"
    return f"{total}: {', '.join(parts)}." if parts else f"{total}."
