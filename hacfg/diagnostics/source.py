"""Texts, and stretches of them."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property

from attrs import field

from hacfg.records import frozen


@frozen(eq=False)
class Source:
    name: str
    text: str = field(repr=False)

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

    def span(self, start: int, end: int) -> Span:
        return Span(self, start, end)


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

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)


NOWHERE = Span.of_file("")
