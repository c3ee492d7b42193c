"""The syntax tree. Every node knows where it was written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

from attrs import frozen

from hacfg.diagnostics import Span


@frozen
class Word:
    """A bare token. The field that it is given to decides what it means."""

    text: str
    span: Span


@frozen
class Cell(Word):
    """From a table. It is read like a bare token, but may hold any text, and is only ever data."""

    def items(self) -> list[Cell]:
        """For a list. The commas of a range are the range's."""
        texts = re.findall(r"(?:\[[^][]*+\]|[^,\s])++", self.text)
        return [self] if texts == [self.text] else [Cell(text, self.span) for text in texts]


@frozen
class Text:
    """A string that is taken as it stands. `long` marks the triple-quoted kind."""

    text: str
    span: Span
    long: bool = False

    def span_of(self, start: int, end: int) -> Span:
        """Where part of the text was written, or the whole string if it was put together."""
        base = self._start
        return self.span if base is None else Span(self.span.source, base + start, base + end)

    @cached_property
    def _start(self) -> int | None:
        offset = self.span.text.find(self.text)
        return None if offset < 0 else self.span.start + offset


@frozen
class Template:
    """A double-quoted string, with its escapes and `${constants}` still in it."""

    text: str
    span: Span


@frozen
class ListOf:
    items: tuple[Value, ...]
    span: Span


@frozen
class Chain:
    """`a + b - c`: one operator fewer than there are terms."""

    terms: tuple[Value, ...]
    operators: tuple[Word, ...]
    span: Span


@frozen
class Broken:
    """Stands where a value could not be worked out. The reason has been reported."""

    span: Span


Value: TypeAlias = Word | Text | Template | ListOf | Chain | Broken


@frozen
class Assign:
    key: Word
    value: Value
    appends: bool = False
    defines: bool = False
    overrides: bool = False

    @property
    def unsets(self) -> bool:
        return type(self.value) is Word and self.value.text == "unset"

    @property
    def is_option(self) -> bool:
        """Capitals mark the scheduler's own options; lower case is topology."""
        return self.defines or self.key.text[0].isupper()


@frozen
class Let:
    key: Word
    value: Value


@frozen
class Include:
    path: Value


@frozen
class Block:
    key: Word
    label: Value | None
    parent: Word | None
    body: tuple[Statement, ...]

    @property
    def head(self) -> Span:
        return self.key.span.to(self.label.span) if self.label else self.key.span


@frozen
class For:
    name: Word
    over: Value  # a table's path, or a list
    body: tuple[Statement, ...]


Statement: TypeAlias = Assign | Let | Include | Block | For


def items_of(value: Value) -> Iterator[Value]:
    """The items of a list, nested lists spliced in. Any other value is a list of itself."""
    if isinstance(value, ListOf):
        for item in value.items:
            yield from items_of(item)
    elif isinstance(value, Cell):
        yield from value.items()
    else:
        yield value
