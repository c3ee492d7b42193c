"""Findings in loops: each shows its cell and its statement, and many rows make few findings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from attrs import evolve

from hacfg.diagnostics.diagnostic import Diagnostic, Label
from hacfg.diagnostics.source import LoopSpan, Span, values_in_loops
from hacfg.diagnostics.wording import plural

_MOST_SHOWN = 10  # findings of one rule about one statement


def by_statement(findings: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    groups: dict[object, list[Diagnostic]] = defaultdict(list)
    for each in findings:
        at = each.span.statement
        is_repeated = isinstance(each.span, LoopSpan) or at.start in values_in_loops(at.source)
        key = (each.rule, each.severity, at.source.name, at.start) if is_repeated else object()
        groups[key].append(each)
    for group in groups.values():
        few = [it for alike in _by_mistake(group) for it in _once_if_in_every_row(alike)]
        if rest := few[_MOST_SHOWN:]:
            more = f" (and {plural(len(rest), 'more finding')} like it)"
            few[_MOST_SHOWN - 1 :] = [_joined(few[_MOST_SHOWN - 1 :], more)]
        yield from map(with_statement, sorted(few, key=lambda each: each.span.start))


def with_statement(finding: Diagnostic) -> Diagnostic:
    """For a cell, with the statement that uses it and the other rows that have the same cell."""
    if not isinstance(span := finding.span, LoopSpan):
        return finding
    others = (Label(each, "with this") for each in span.sources[1:])
    used = Label(span.statement, f"used here, for row {span.row}" if span.row else "used here")
    related = (*others, used, *finding.related)
    repeats = _places([finding])[1:]
    plain = Span(span.source, span.start, span.end)
    return evolve(finding, span=plain, related=related, repeats=repeats, statement=span.statement)


def _by_mistake(findings: Sequence[Diagnostic]) -> Iterable[list[Diagnostic]]:
    """Each row's first finding, then its second. With no row, those that differ only in names."""
    alike: dict[object, list[Diagnostic]] = defaultdict(list)
    in_row = Counter[int]()
    for each in findings:
        if isinstance(each.span, LoopSpan) and (row := each.span.row):
            in_row[row] += 1
            alike[in_row[row]].append(each)
        else:
            alike[re.sub(r"`[^`]*`|\S*\d\S*", "", each.message)].append(each)
    return alike.values()


def _once_if_in_every_row(findings: list[Diagnostic]) -> list[Diagnostic]:
    """Then the mistake is the statement's."""
    span = findings[0].span
    if not isinstance(span, LoopSpan):
        more = f" (and {len(findings) - 1:,} more like it)"
        return [_joined(findings, more)] if findings[1:] else findings
    places = _places(findings)
    if max(len(places), len(findings)) < max(span.passes, 2):
        return findings
    whole = _joined(findings, "")
    label = f"for all {plural(span.passes, 'row' if span.row else 'item')}"
    related = (Label(places[0], "such as this"), *whole.related)
    return [evolve(whole, span=span.statement, label=label, related=related, repeats=())]


def _places(findings: Sequence[Diagnostic]) -> tuple[Span, ...]:
    spans = (span for each in findings for span in (*each.span.in_each_row(), *each.repeats))
    return tuple(dict.fromkeys(spans))


def _joined(findings: Sequence[Diagnostic], more: str) -> Diagnostic:
    first = findings[0]
    hosts = tuple(dict.fromkeys(chain.from_iterable(each.hosts for each in findings)))
    return evolve(first, message=first.message + more, hosts=hosts, repeats=_places(findings)[1:])
