"""Puts what a loop's names stand for into a value."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from attrs import evolve

from hacfg.diagnostics import Code, LoopSpan, Report, Span, error, limits
from hacfg.syntax.tree import (
    Broken,
    Cell,
    Chain,
    ListOf,
    Template,
    Text,
    Value,
    Word,
    uses_in,
)

# What each name stands for where it is used. The key of a whole string is in its quotes.
Scope: TypeAlias = Mapping[str, Callable[[Span], Value]]

_MACRO = r"\$[\w$]*\("


def key_of(value: Word | Template) -> str:
    return value.text if isinstance(value, Word) else f'"{value.text}"'


def is_empty(value: Value) -> bool:
    return isinstance(value, Cell) and not value.text


class Binder:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.characters = limits.Budget(
            limits.LOOP_CHARACTERS, "the loops come to more than {} characters", "nest fewer loops"
        )

    def bound(self, value: Value, scope: Scope, keywords: Sequence[str]) -> Value:
        """It is an empty cell if it has nothing but those. `keywords` are of the blocks around."""
        match value:
            case Word() | Template() if key_of(value) in scope:
                return self._use(scope[key_of(value)](value.span), keywords)
            case Template():
                uses = {name: at for name, at in uses_in(value) if name in scope}
                parts = {name: self._use(scope[name](at), keywords) for name, at in uses.items()}
                if parts and all(map(is_empty, parts.values())):
                    return next(iter(parts.values()))
                parts = {name: self._in_string(part) for name, part in parts.items()}
                span = _made_of(parts.values(), value.span)
                return Template(value.text, span, parts) if parts else value
            case ListOf(items):
                every = [self.bound(item, scope, keywords) for item in items]
                given = tuple(item for item in every if not is_empty(item))
                return (
                    ListOf(given, _made_of(given, value.span)) if given or not every else every[0]
                )
            case Chain(terms, operators):
                every = [self.bound(term, scope, keywords) for term in terms]
                if all(map(is_empty, every)):
                    return every[0]
                sets = tuple(ListOf((), term.span) if is_empty(term) else term for term in every)
                return Chain(sets, operators, _made_of(every, value.span))
        return value

    def _use(self, value: Value, keywords: Sequence[str]) -> Value:
        if not isinstance(value, Word | Text):
            return value
        self.characters.spend(len(value.text), value.span)
        if not isinstance(value, Cell):
            return value
        if "htcondor" in keywords and re.search(_MACRO, value.text):
            message = "a cell is data, but HTCondor would expand the macro in this one"
            return self._refused(value, message, "write the macro in the statement instead")
        if "verbatim" in keywords and value.text.endswith("\\"):
            message = "this cell's last `\\` would join two lines of native text"
            return self._refused(value, message, "delete it")
        return value

    def _in_string(self, value: Value) -> Value:
        if isinstance(value, Cell) and re.search(r"[\0-\x08\n-\x1f\x85\u2028\u2029]", value.text):
            message = "a cell that is part of a string cannot hold a line break or a control code"
            return self._refused(value, message, "put its text on one line")
        return value

    def _refused(self, cell: Cell, message: str, fix: str) -> Broken:
        self._report.add(error(Code.WRONG_TYPE, message, cell.span, help=fix))
        return Broken(cell.span)


def _made_of(parts: Iterable[Value], written: Span) -> Span:
    """A place that leads through each cell or item to the statement."""
    span = written
    for source in reversed([*_sources(parts)][: limits.NESTING]):
        span = evolve(source, use=span)
    return span


def _sources(parts: Iterable[Value]) -> Iterator[LoopSpan]:
    return (source for part in parts for source in part.span.sources)
