"""Texts, and stretches of them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from attrs import evolve, field, frozen

from hacfg.diagnostics import secrecy

_NEARBY = 2000  # characters
F = TypeVar("F", bound=Callable[..., object])


@frozen(eq=False)
class Source:
    name: str
    text: str = field(repr=False)
    results: dict[object, Any] = field(factory=dict, init=False, repr=False)  # of `per_source`

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both counted from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset_of(self, line: int) -> int:
        return self._line_starts[line - 1]

    def line(self, number: int) -> str:
        start = self.offset_of(number)
        end = self.text.find("\n", start)
        return self.text[start : None if end < 0 else end]

    @cached_property
    def shown(self) -> Source:
        """With stars for what may be a secret, and all else in its place. Quote only this."""
        text = secrecy.masked(self.text)
        return self if text == self.text else Source(self.name, text)

    def span(self, start: int, end: int) -> Span:
        return Span(self, start, end)


def per_source(function: F) -> F:
    """Caches on the first argument, so that an editor's old texts take their results with them."""

    @wraps(function)
    def cached(source: Source, *arguments: object) -> object:
        if (key := (function, arguments)) not in source.results:
            source.results[key] = function(source, *arguments)
        return source.results[key]

    return cast(F, cached)


@frozen
class Span:
    source: Source
    start: int
    end: int

    @classmethod
    def of_file(cls, path: object) -> Span:
        """A whole file, for findings that have no line."""
        return cls(Source(str(path), ""), 0, 0)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def position(self) -> tuple[int, int]:
        return self.source.position(self.start)

    @property
    def line_text(self) -> str:
        """The whole line on which it starts."""
        return self.source.line(self.position[0])

    @property
    def sources(self) -> list[LoopSpan]:
        """The cells and list items that a loop has put in here."""
        return []

    @property
    def statement(self) -> Span:
        """The place in the site's own text."""
        return self

    def at_statement(self, statement: Span) -> Span:
        return statement

    def of_host(self, host: str) -> Span:
        """Like rows of a table are read together, and then share one span."""
        return self

    def in_each_row(self) -> list[Span]:
        return [self]

    def within(self, start: int, end: int) -> Span:
        """By offsets from its own start."""
        return Span(self.source, self.start + start, self.start + end)

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.statement.end)

    def starred(self) -> Span:
        """The same place in a copy that has stars there, for a secret that only its use shows."""
        return Span(_starred(self.source, [self]), self.start, self.end)

    def secrets_nearby(self) -> list[str]:
        """The words that `shown` hides on its first lines."""
        source = self.source
        if source.shown is source:
            return []
        start = max(source.text.rfind("\n", 0, self.start) + 1, self.start - _NEARBY)
        end = source.text.find("\n", self.end)
        end = min(len(source.text) if end < 0 else end, self.start + _NEARBY)
        runs = re.finditer(r"\*+", source.shown.text[start:end])
        words = (source.text[start + run.start() : start + run.end()] for run in runs)
        return [word for word in words if word.strip("*")]


@frozen
class LoopSpan(Span):
    """A cell of a table or an item of a list, as one statement of a loop uses it."""

    use: Span  # another of these, if the value is made of several
    passes: int  # of its loop
    row: int  # of a cell, as a spreadsheet counts; 0 for an item

    @property
    def sources(self) -> list[LoopSpan]:
        return [self, *self.use.sources]

    @property
    def statement(self) -> Span:
        return self.use.statement

    def at_statement(self, statement: Span) -> Span:
        return evolve(self, use=self.use.at_statement(statement))

    def within(self, start: int, end: int) -> Span:
        return evolve(self, start=self.start + start, end=self.start + end)

    def starred(self) -> Span:
        own = [it for it in self.sources if it.source is self.source]
        return evolve(self, source=_starred(self.source, own), use=self.statement.starred())


def _starred(source: Source, spans: Iterable[Span]) -> Source:
    found = [secrecy.Found(span.start, span.end, "") for span in spans]
    return Source(source.name, secrecy.starred(source.shown.text, found))


@per_source
def values_in_loops(source: Source) -> set[int]:
    """Where they start. Whoever writes a loop out adds them."""
    return set()


NOWHERE = Span.of_file("")
