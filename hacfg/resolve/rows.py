"""A table's rows as passes of a loop: in one order however it is sorted, and like hosts at once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from operator import and_

from attrs import field, frozen

from hacfg.diagnostics import LoopSpan, Span, limits
from hacfg.model.hostlist import natural_key, natural_order
from hacfg.resolve import hooks
from hacfg.resolve.hosts import without_prefix
from hacfg.resolve.loop_names import Scope, key_of
from hacfg.syntax.table import Table
from hacfg.syntax.tree import (
    Assign,
    Block,
    Cell,
    Column,
    Statement,
    Template,
    Word,
    uses_in,
    values_in,
)

_IPV4_LINES = re.compile(rf"(?:(?:{hooks.IPV4.pattern})?\n)*+")


class Rows:
    def __init__(self, table: Table, columns: Mapping[str, str]) -> None:
        """`columns` has the column that each name, such as `row.rack`, stands for."""
        self.table, self._columns = table, columns

    def as_written(self) -> Iterator[Scope]:
        return (self._scope([row]) for row in range(len(self.table)))

    def in_order(self, body: Sequence[Statement]) -> list[Scope]:
        """Hosts that differ only in their names and addresses take one pass together."""
        together, alone = self._like_hosts(body)
        texts = list(self.table.columns.values())
        alone = sorted(alone, key=lambda row: [natural_key(column[row]) for column in texts])
        return [*together, *(self._scope([row]) for row in alone)]

    def _scope(self, rows: Sequence[int], hosts: Sequence[str] = ()) -> dict[str, partial[Cell]]:
        cell = partial(self._cell, rows, hosts)
        return {name: partial(cell, column) for name, column in self._columns.items()}

    def _cell(self, rows: Sequence[int], hosts: Sequence[str], column: str, use: Span) -> Cell:
        return Cell(self.table.columns[column][rows[0]], self.span(rows, hosts, column, use))

    def span(self, rows: Sequence[int], hosts: Sequence[str], column: str, use: Span) -> LoopSpan:
        at, table = self.table.span(rows[0], column), self.table
        place = (at.source, at.start, at.end, use, len(table), table.number(rows[0]))
        return _RowsSpan(*place, self, rows, hosts, column) if rows[1:] else LoopSpan(*place)

    def _like_hosts(self, body: Sequence[Statement]) -> tuple[list[Scope], Iterable[int]]:
        """Their passes, and the rows that are left: those with a range, a list or a mistake."""
        every = range(len(self.table))
        own = _names_and_addresses(body)
        texts = [self._texts(value) for value in own]
        if not own or not all(texts):
            return [], every
        names, *given = texts
        addresses = [[*map(without_prefix, it)] if "/" in "".join(it) else it for it in given]
        is_plain = _are_hosts(names)
        for column in addresses:
            is_plain = map(and_, is_plain, _are_addresses(column))
        row_of = dict(reversed([*compress(zip(names, every, strict=True), is_plain)]))  # the first

        others = (value for _, value in values_in(body) if not any(value is it for it in own))
        used = (self._columns.get(name) for value in others for name, _ in uses_in(value))
        shared = [self.table.columns[column] for column in dict.fromkeys(used) if column]
        likeness = list(zip(*shared, *(map(bool, each) for each in (names, *addresses))))  # noqa: B905
        alike: dict[object, list[int]] = defaultdict(list)
        for row in map(row_of.__getitem__, natural_order(row_of)):
            alike[likeness[row]].append(row)
        columns = dict(zip(own, (names, *addresses), strict=True))
        passes = [self._together(rows, names, columns) for rows in alike.values()]
        return passes, sorted({*every} - {*row_of.values()})

    def _together(
        self, rows: list[int], names: list[str], own: Mapping[Word | Template, list[str]]
    ) -> Scope:
        hosts = list(map(names.__getitem__, rows))
        scope = self._scope(rows, hosts)
        for value, texts in own.items():
            cell = scope[next(uses_in(value))[0]]
            scope[key_of(value)] = partial(_column, cell, list(map(texts.__getitem__, rows)))
        return scope

    def _texts(self, value: Word | Template) -> list[str]:
        """For each row. None at all, unless it is made of this table's cells and plain text."""
        names = [name for name, _ in uses_in(value)]
        if not names or not all(name in self._columns for name in names):
            return []
        columns = [self.table.columns[self._columns[name]] for name in names]
        if isinstance(value, Word):
            return columns[0]
        form = re.sub(r"\$\{[^}]*\}", "\0", value.text)
        if not re.fullmatch(r"[\w.:\0-]+", form) or not all(map(all, columns)):
            return []
        return list(map(form.replace("\0", "{}").format, *columns))


def _column(cell: partial[Cell], texts: list[str], use: Span) -> Cell:
    return Column(texts[0], cell(use).span, texts)


@frozen
class _RowsSpan(LoopSpan):
    """The first of some rows' cells. The others' places are worked out only for a finding."""

    _table: Rows = field(eq=False, repr=False)
    _rows: Sequence[int] = field(eq=False, repr=False)
    _hosts: Sequence[str] = field(eq=False, repr=False)
    _column: str

    def of_host(self, host: str) -> Span:
        return self._in(self._rows[self._hosts.index(host)])

    def in_each_row(self) -> list[Span]:
        return list(map(self._in, self._rows))

    def _in(self, row: int) -> Span:
        return self._table.span([row], (), self._column, self.use)


def _names_and_addresses(body: Sequence[Statement]) -> list[Word | Template]:
    """The label and the addresses of a body that is one `hosts` block, perhaps in its role."""
    match body:
        case [Block(Word("role"), body=inner)]:
            return _names_and_addresses(inner)
        case [Block(Word("hosts"), label, body=facts)]:
            inside = [it for each in facts if isinstance(each, Block) for it in each.body]
            settings = [each for each in (*facts, *inside) if isinstance(each, Assign)]
            values = [label, *(each.value for each in settings if each.key.text == "address")]
            own = [value for value in values if isinstance(value, Word | Template)]
            is_flat = all(isinstance(each, Assign | Block) for each in (*facts, *inside))
            adds = any(each.appends for each in settings if each.key.text == "address")
            return own if own == values and is_flat and not adds else []
    return []


def _are_hosts(names: list[str]) -> Iterable[bool]:
    is_short = map(limits.NAME_LENGTH.__ge__, map(len, names))
    return map(and_, map(bool, map(hooks.HOST_NAME.fullmatch, names)), is_short)


def _are_addresses(texts: list[str]) -> Iterable[bool]:
    if _IPV4_LINES.fullmatch(text := "\n".join([*texts, ""])) and text.count("\n") == len(texts):
        return [True] * len(texts)
    return (not it or (len(it) <= limits.NAME_LENGTH and hooks.is_address(it)) for it in texts)
