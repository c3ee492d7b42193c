"""The syntax tree. Every node knows where it was written."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

from attrs import field, frozen

from hacfg.diagnostics import Span

_SPECIAL = re.compile(r"\\(?P<escape>.)|\$\{(?P<name>[^}]*)(?P<closed>\})?")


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
        found = list(re.finditer(r"(?:\[[^][]*+\]|[^,\s])++", self.text))
        if len(found) == 1 and found[0][0] == self.text:
            return [self]
        whole = Text(self.text, self.span)
        return [Cell("".join(each[0].split()), whole.span_of(*each.span())) for each in found]


@frozen
class Column(Cell):
    """The names or the addresses of like rows, one in each and all well formed."""

    texts: Sequence[str] = field(eq=False)


@frozen
class Text:
    """A string that is taken as it stands. `long` marks the triple-quoted kind."""

    text: str
    span: Span
    long: bool = False

    def span_of(self, start: int, end: int) -> Span:
        """Where part of the text was written, or the whole string if it was put together."""
        base = self._start
        return self.span if base is None else self.span.within(base + start, base + end)

    @cached_property
    def _start(self) -> int | None:
        offset = self.span.text.find(self.text)
        return None if offset < 0 else offset


@frozen
class Template:
    """A double-quoted string, with its escapes and `${constants}` still in it."""

    text: str
    span: Span
    bound: Mapping[str, Value] = field(factory=dict, eq=False)  # by the loops around it

    def specials(self) -> Iterator[tuple[re.Match[str], Span]]:
        """Each escape and `${name}`."""
        written = self.span.statement
        base = written.text.index('"') + 1
        for found in _SPECIAL.finditer(self.text):
            yield found, written.within(base + found.start(), base + found.end())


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
    parent: Word | Template | None  # a Word, once constants are put in
    body: tuple[Statement, ...]

    @property
    def head(self) -> Span:
        if not self.label:
            return self.key.span
        return self.label.span.at_statement(self.key.span.to(self.label.span))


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


def terms_of(value: Value) -> Iterator[Value]:
    """The words and strings of a value."""
    if isinstance(value, ListOf | Chain):
        for part in value.items if isinstance(value, ListOf) else value.terms:
            yield from terms_of(part)
    else:
        yield value


def uses_in(value: Value) -> Iterator[tuple[str, Span]]:
    """Each name that may be a constant's or a loop's."""
    for term in terms_of(value):
        if type(term) is Word:
            yield term.text, term.span
        elif isinstance(term, Template):
            yield from ((found["name"], at) for found, at in term.specials() if found["closed"])


def values_in(body: Iterable[Statement]) -> Iterator[tuple[str, Value]]:
    """Every word and string at any depth, after the key or the keyword that it is given to."""
    for each in body:
        if isinstance(each, Assign):
            yield from ((each.key.text, term) for term in terms_of(each.value))
        elif isinstance(each, Block):
            for part in filter(None, (each.label, each.parent)):
                yield from ((each.key.text, term) for term in terms_of(part))
        elif isinstance(each, For):
            yield from (("for", term) for term in terms_of(each.over))
        if isinstance(each, Block | For):
            yield from values_in(each.body)
