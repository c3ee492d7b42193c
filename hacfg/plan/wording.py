"""The phrases of a plan, which its text and its Markdown share."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from attrs import evolve

from hacfg.diagnostics import in_words, plural
from hacfg.diagnostics.secrecy import masked
from hacfg.htcondor.services import CONDOR
from hacfg.model.runs import grouped_by
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need, Reworded, hosts_in
from hacfg.plan.folding import folded
from hacfg.plan.rollout import names as host_names
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.services import GRES_CONF

_HEADINGS = {"": "Hosts", "htcondor": "HTCondor", ACCOUNTS_CONF: "QOS and accounts"}
_ABOUT_FILES = (Kind.FILE, Kind.SECRET, Kind.DIRECTORY, Kind.ACCOUNT)
_LONGEST_WHOLE, _SHORTEST_RUN = 90, 3  # in characters, and in items
_WITHOUT_VERDICT = (Kind.HOST, Kind.ROLE, Kind.BOOT, Kind.SERVICE, Kind.DEFAULT)  # a step has it


def sections(changes: Sequence[Change]) -> Iterator[tuple[str, list[Change]]]:
    """Each row once: the dangerous ones first, and then the others by where they are."""

    def heading(change: Change) -> str:
        if change.kind in _ABOUT_FILES:
            return "Files and accounts"
        if change.kind is Kind.IMAGE:
            return "Images"
        title = _HEADINGS.get(change.file, change.file)
        return f"{title}: what the release changes" if change.kind is Kind.DEFAULT else title

    changes = folded(changes)
    if dangerous := [change for change in changes if change.danger]:
        yield "Dangers", dangerous
    others = (change for change in changes if not change.danger)
    yield from ((title, list(group)) for title, group in groupby(others, key=heading))


def sign(change: Change) -> str:
    if change.kind in (Kind.DEFAULT, Kind.IMAGE):
        return "~"
    return "+" if change.old is None else "-" if change.new is None else "~"


def subject(change: Change) -> str:
    if change.kind is Kind.HOST:
        return f"{plural(len(change.hosts), 'host')} {'added to' if change.new else 'removed from'}"
    if change.file == GRES_CONF and change.name == "Name":
        return "resources"
    if change.kind is Kind.LINE:
        return "effect unknown:"
    if change.kind is Kind.DEFAULT:
        return f"{change.name}:"
    if change.kind is Kind.IMAGE:
        return f"image of {change.name}:"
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
    if change.kind is Kind.LINE and change.old == change.new:
        return list(filter(None, texts[:1]))
    if change.kind in (Kind.OPTION, Kind.DEFAULT) and change.name != "Name":
        return _abridged(*("(not set)" if text is None else text for text in texts))
    return [text for text in texts if text is not None]


def _abridged(old: str, new: str) -> list[str]:
    """Long lists, with `…` for each run of items that both have."""
    if max(len(old), len(new)) <= _LONGEST_WHOLE or old == new:
        return [old, new]
    before, after = (text.split(", ") for text in (old, new))
    was, now = [], []
    for how, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        is_left_out = how == "equal" and end - start >= _SHORTEST_RUN
        was += ["…"] if is_left_out else before[start:end]
        now += ["…"] if is_left_out else after[new_start:new_end]
    return [", ".join(items).replace("…, …", "…") for items in (was, now)]


def shown(change: Change, text: str | None) -> str | None:
    lead = f"{change.name}="
    return None if text is None else masked(lead + text).removeprefix(lead)


def takes(change: Change) -> str:
    if change.kind is Kind.IMAGE:
        return _for_an_image(change)
    if change.file == ACCOUNTS_CONF and change.record:
        return "nothing is deleted" if change.new is None else "sacctmgr"
    if change.action is Action.NOTHING:
        return "" if change.kind in _WITHOUT_VERDICT else "nothing to reconfigure"
    if change.action is Action.RECONFIGURE:
        return "reconfigure"
    drained = hosts_in(need for need in change.needs if need.action is Action.DRAIN)
    drain = "drain" + ("" if drained == change.hosts else f" {host_names.in_words(drained)}")
    needs = _not_covered(restarts(change))
    stopped = [need for need in needs if _stops(change, need)]
    verbs = {
        "stop": stopped,
        "restart" if change.is_certain else "restart, to be safe:": [
            n for n in needs if n not in stopped
        ],
    }
    then = ", and ".join(f"{verb} {_daemons(change, some)}" for verb, some in verbs.items() if some)
    return f"{drain}, then {then}" if drained else then


def _for_an_image(change: Change) -> str:
    if not change.rebooted:
        return "rebuild, with no reboot"
    drain = "drain and " if change.action is Action.DRAIN else ""
    which = "" if change.rebooted == change.hosts else f" {host_names.in_words(change.rebooted)}"
    return f"rebuild, then {drain}reboot{which}"


def restarts(change: Change) -> list[Need]:
    """Each daemon once on each host: a drain stands for its restart too."""
    drained = {n.daemon: n.hosts for n in change.needs if n.action is Action.DRAIN}
    found = (
        evolve(n, hosts=n.hosts - drained.get(n.daemon, frozenset()))
        if n.action is Action.RESTART
        else n
        for n in change.needs
        if n.action >= Action.RESTART
    )
    return [need for need in found if need.hosts]


def _not_covered(needs: Sequence[Need]) -> list[Need]:
    """A master takes its daemons with it."""
    whole = hosts_in(need for need in needs if need.service == CONDOR.name and not need.part)
    found = (evolve(need, hosts=need.hosts - whole) if need.part else need for need in needs)
    return [need for need in found if need.hosts]


def _stops(change: Change, need: Need) -> bool:
    is_removal = change.kind in (Kind.HOST, Kind.SERVICE) or change.name.upper().endswith(
        "DAEMON_LIST"
    )
    return is_removal and bool(need.part)


def _daemons(change: Change, needs: Sequence[Need]) -> str:
    by_hosts = grouped_by(needs, lambda need: need.hosts)
    return ", and ".join(
        in_words([need.daemon for need in some])
        + ("" if hosts == change.hosts else f" on {host_names.in_words(hosts)}")
        for hosts, some in by_hosts.items()
    )


def count(changes: Sequence[Change], reworded: Sequence[Reworded]) -> str:
    if not changes and reworded:
        files = "1 file differs" if len(reworded) == 1 else f"{len(reworded)} files differ"
        return f"No change in effect; {files} in wording."
    if not changes:
        return "No changes."
    actions = [change.action for change in changes]
    parts = [
        f"{actions.count(a)} to {a.name.lower()}" for a in reversed(Action) if a and a in actions
    ]
    if dangerous := sum(bool(change.danger) for change in changes):
        parts.insert(0, f"{dangerous} dangerous")
    if unknown := sum(change.kind is Kind.LINE for change in changes):
        parts.append(f"{unknown} of unknown effect")
    total = f"{plural(len(changes), 'change')} on {plural(len(hosts_in(changes)), 'host')}"
    return f"{total}: {', '.join(parts)}." if parts else f"{total}."
