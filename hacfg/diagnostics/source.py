"""Texts, and stretches of them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from attrs import field, frozen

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

    def line(self, number: int) -> str:
        start = self._line_starts[number - 1]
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

    def within(self, start: int, end: int) -> Span:
        """By offsets from its own start."""
        return Span(self.source, self.start + start, self.start + end)

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def starred(self) -> Span:
        """The same place in a copy that has stars there, for a secret that only its use shows."""
        shown = self.source.shown.text
        text = secrecy.starred(shown, [secrecy.Found(self.start, self.end, "")])
        return Span(Source(self.source.name, text), self.start, self.end)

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

    use: Span


NOWHERE = Span.of_file("")
