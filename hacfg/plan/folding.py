"""Makes one row of like changes, such as those from one edit to a template of 40 partitions."""

import re
from collections.abc import Hashable, Iterator, Sequence

from attrs import evolve

from hacfg.diagnostics import plural
from hacfg.model.hostlist import compact
from hacfg.model.runs import grouped_by
from hacfg.plan.change import Change, Kind, hosts_in, merged_needs

_FOLDED = (Kind.OPTION, Kind.RECORD)
_MOST_ROWS = 6  # for one option, before rows with different values are folded too
_OWN_NAME = "<name>"
_PLURALS = {"switch": "switches", "qos": "QOS"}


def folded(changes: Sequence[Change]) -> list[Change]:
    """Only for showing. Each row stands where the first of its changes stood."""
    return [row for like in grouped_by(changes, _subject).values() for row in _rows(like)]


def _subject(change: Change) -> Hashable:
    """Equal for changes of one option with one verdict."""
    if change.kind not in _FOLDED:
        return change
    table = change.record.partition(" ")[0]
    verdict = change.action, change.is_certain, bool(change.danger)
    return change.file, table, change.name, change.new is None, verdict


def _rows(like: Sequence[Change]) -> Iterator[Change]:
    if len(like) == 1:
        yield like[0]
        return
    alike = grouped_by(like, _texts)
    if len(alike) <= _MOST_ROWS:
        yield from (_row(some) for some in alike.values())
        return
    row = _row(like)
    example = f"the values differ: these are of {_own_name(like[0]) or 'the first'}"
    yield evolve(
        row, reason="; ".join(filter(None, (row.reason, f"{example}, and the JSON has all")))
    )


def _row(like: Sequence[Change]) -> Change:
    first = like[0]
    if len(like) == 1:
        return first
    row = evolve(
        first,
        record=_records(like),
        hosts=hosts_in(like),
        needs=merged_needs(need for each in like for need in each.needs),
        loses_jobs=any(each.loses_jobs for each in like),
    )
    dangers = dict.fromkeys(_texts(each)[3] or "" for each in like)
    if len({each.danger for each in like}) > 1:
        row = evolve(row, danger="; ".join(dangers))
    if len(set(map(_texts, like))) > 1 or len({(c.old, c.new, c.reason) for c in like}) == 1:
        return row
    old, new, reason, _ = _texts(first)
    return evolve(row, old=old, new=new, reason=reason or "")


def _records(like: Sequence[Change]) -> str:
    table = like[0].record.partition(" ")[0]
    names = list(dict.fromkeys(each.record.partition(" ")[2] for each in like))
    if len(names) == 1:
        return like[0].record
    counted = f"{len(names)} {_PLURALS[table]}" if table in _PLURALS else plural(len(names), table)
    return f"{counted} ({compact(names)})"


def _own_name(change: Change) -> str:
    """Of its partition or the like, or else of its only host."""
    host = next(iter(change.hosts)) if len(change.hosts) == 1 else ""
    return change.record.partition(" ")[2] or (host if isinstance(host, str) else "")


def _texts(change: Change) -> tuple[str | None, ...]:
    """With a placeholder for its own name."""
    texts = change.old, change.new, change.reason, change.danger
    if not (name := _own_name(change)):
        return texts
    own = re.compile(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])")
    return tuple(text and own.sub(_OWN_NAME, text) for text in texts)
