"""`for`: writes a body out for each row of a table, or each item of a list."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from attrs import evolve

from hacfg.diagnostics import (
    AlreadyReported,
    Code,
    DiagnosticError,
    LoopSpan,
    Report,
    Span,
    declared_twice,
    error,
    limits,
    secrecy,
)
from hacfg.diagnostics.limits import Budget
from hacfg.diagnostics.source import values_in_loops
from hacfg.resolve import ranges
from hacfg.resolve.constants import Constants
from hacfg.resolve.gather import RANKED
from hacfg.resolve.loop_names import Binder, Scope, is_empty
from hacfg.resolve.rows import Rows
from hacfg.resolve.sandbox import ReadSandbox, beside
from hacfg.syntax.table import Table, Wanted, column_name
from hacfg.syntax.tree import (
    Assign,
    Block,
    Broken,
    Cell,
    For,
    ListOf,
    Statement,
    Template,
    Text,
    Value,
    Word,
    items_of,
    uses_in,
    values_in,
)

Keywords: TypeAlias = tuple[str, ...]  # of the blocks that a statement stands in

# Such a block says nothing once its empty cells are left out. Any other still declares its name.
_VOID_IF_EMPTIED = ("interface", "gpu", "gres")
_IN_ORDER = {*RANKED, ("group", "hosts"), ("flock", "to")}  # a group may be of servers
_NESTED = "nest fewer loops, or give several hosts one row with a range"


class Loops:
    """Constants stay as they are written, so that no cell is ever taken for one."""

    def __init__(self, constants: Constants, sandbox: ReadSandbox, report: Report) -> None:
        self._constants, self._sandbox, self._report = constants, sandbox, report
        self._binder = Binder(report)
        self._open: dict[str, Span] = {}  # the names of the loops that are being written out
        self._rows: dict[tuple[Span, Path], Rows] = {}
        self._words = Budget(limits.LOOP_WORDS, "the loops come to more than {} words", _NESTED)
        fix = "read each table in one loop, and leave out the columns that are not used"
        self._bytes = Budget(limits.TABLE_BYTES, "the tables have more than {} bytes", fix)
        self._tables = Budget(limits.INCLUDES, "the loops read more than {} tables", fix)
        self.complete = True  # without a table, every name that it declares would seem unknown
        self.idle: list[Statement] = []  # of loops with no pass, in their blocks, to be checked

    def unrolled(
        self, body: Sequence[Statement], scope: Scope, around: Keywords = ()
    ) -> Iterator[Statement]:
        for each in body:
            if isinstance(each, For):
                yield from self._recovering(each, scope, around)
            elif isinstance(each, Block):
                yield from self._block(each, scope, (*around, each.key.text))
            elif isinstance(each, Assign) and scope:
                if not is_empty(value := self._binder.bound(each.value, scope, around)):
                    yield Assign(each.key, value, each.appends, each.defines, each.overrides)
            else:
                yield each

    def _block(self, block: Block, scope: Scope, around: Keywords) -> Iterator[Block]:
        key, body = block.key, tuple(self.unrolled(block.body, scope, around))
        label = block.label and self._binder.bound(block.label, scope, around)
        is_asked_for = key.text != "interface" and isinstance(label, Cell)  # its count is missing
        if scope and block.body and not (body or is_asked_for) and key.text in _VOID_IF_EMPTIED:
            return
        if label and is_empty(label):
            if not any(value.span.sources for _, value in values_in(body)):
                return
            if key.text != "gpu":  # whose type is optional
                yield from self._unnamed(key, label)
                return
            label = None
        elif isinstance(label, Cell) and key.text == "verbatim":
            message, fix = "a cell is data, and cannot be native text", "set an option to it"
            self._report.add(error(Code.WRONG_TYPE, message, label.span.statement, help=fix))
            return
        yield Block(key, label, self._parent(block, scope, around), body)

    def _parent(self, block: Block, scope: Scope, around: Keywords) -> Word | Template | None:
        parent = block.parent and self._binder.bound(block.parent, scope, around)
        if isinstance(parent, Text):
            return Word(parent.text, parent.span)
        return parent if isinstance(parent, Word | Template) and not is_empty(parent) else None

    def _unnamed(self, key: Word, label: Value) -> Iterator[Block]:
        message = f"this cell is empty, so its row's `{key.text}` has no name"
        fix = "fill it in, or empty the other cells that the block uses"
        self._report.add(error(Code.MISSING_FIELD, message, label.span, help=fix))
        if key.text == "hosts":  # then a host that seems unknown may be this one
            yield Block(key, Broken(label.span), None, ())

    def _recovering(self, loop: For, scope: Scope, around: Keywords) -> list[Statement]:
        name, outer = loop.name, self._open
        with self._report.recovering():
            if first := outer.get(name.text):
                fix = "give each loop a name of its own"
                raise DiagnosticError(declared_twice(f"`{name.text}`", name.span, first, fix))
            self._open = {**outer, name.text: name.span}
            try:
                return list(self._loop(loop, scope, around))
            finally:
                self._open = outer
        self.complete = False
        return []

    def _loop(self, loop: For, scope: Scope, around: Keywords) -> Iterator[Statement]:
        over = self._constants.expand(self._binder.bound(loop.over, scope, around))
        names: Collection[str]
        if isinstance(over, Text):
            rows = self._rows_of(loop, over)
            names, count = columns_of(loop), len(rows.table)
            self._words.spend(count, loop.over.span)
            ordered = [each for each in loop.body if _order_matters(each, around)]
            others = [each for each in loop.body if not _order_matters(each, around)]
            if others:
                yield from self._passes(loop, others, rows.in_order(others), scope, around)
            if ordered:
                yield from self._passes(loop, ordered, list(rows.as_written()), scope, around)
        else:
            items = self._items(loop, over)
            names, count = [loop.name.text], len(items)
            passes = [{loop.name.text: partial(_item, each, count)} for each in items]
            yield from self._passes(loop, loop.body, passes, scope, around)
        if not count:
            body = tuple(
                self._passes(loop, loop.body, [dict.fromkeys(names, Broken)], scope, around)
            )
            for keyword in reversed(around):
                body = (Block(Word(keyword, loop.name.span), None, None, body),)
            self.idle += body

    def _passes(
        self,
        loop: For,
        body: Sequence[Statement],
        passes: Sequence[Scope],
        outer: Scope,
        around: Keywords,
    ) -> Iterator[Statement]:
        """An inner loop counts again for each of its own passes."""
        values = [value for _, value in values_in(body)]
        for value in values:
            values_in_loops(value.span.source).add(value.span.start)
        texts = [value.text for value in values if isinstance(value, Word | Text | Template)]
        self._words.spend(len(passes) * (1 + len(texts) + _count(body)), loop.over.span)
        self._binder.characters.spend(len(passes) * sum(map(len, texts)), loop.over.span)
        for own in passes:
            yield from self.unrolled(body, {**outer, **own}, around)

    def _items(self, loop: For, over: Value) -> list[Value]:
        name = loop.name
        if let := self._constants.declared.get(name.text):
            fix = "give the loop another name; a constant has one value in the whole site"
            raise DiagnosticError(declared_twice(f"`{name.text}`", name.span, let.key.span, fix))
        if isinstance(over, Broken):
            raise AlreadyReported
        is_constant = isinstance(loop.over, Word) and loop.over.text in self._constants.declared
        is_range = isinstance(over, Word) and "[" in over.text
        if not (isinstance(over, ListOf | Cell) or is_range or is_constant or over.span.sources):
            message = "`for` takes a table's path in quotes, a list or a range"
            fix = 'write "nodes.csv", [a, b] or rack[1-4]; `on` says something of a set\'s hosts'
            raise DiagnosticError(error(Code.WRONG_TYPE, message, over.span, help=fix))
        return [each for item in items_of(over) for each in _spelt_out(item)]

    def _rows_of(self, loop: For, over: Text) -> Rows:
        at = loop.over.span
        path = beside(at, over.text)
        if (key := (at, path)) not in self._rows:
            self._tables.spend(1, at)
            data = self._sandbox.read(path, over.span)
            self._bytes.spend(len(data), at)
            self._rows[key] = Rows(table_of(loop, str(path), data), columns_of(loop))
        return self._rows[key]


def columns_of(loop: For) -> dict[str, str]:
    """The column that each name in a loop over a table stands for, in the order of first use."""
    return {name: column for name, column, *_ in _column_uses(loop)}


def table_of(loop: For, name: str, data: bytes) -> Table:
    """Raises DiagnosticError or OverLimit."""
    wanted: dict[str, Wanted] = {}
    for _, column, key, span in _column_uses(loop):
        names = wanted.setdefault(column, Wanted(span, set())).names
        names.update(filter(secrecy.strength_of, (column, key)))
    if not wanted:
        message = f"this loop uses no column of `{name}`"
        fix = f"write `{loop.name.text}.COLUMN` for a cell; to loop over one text, put it in a list"
        raise DiagnosticError(error(Code.UNKNOWN_NAME, message, loop.name.span, help=fix))
    return Table(name, data, wanted, loop.over.span)


def _column_uses(loop: For) -> Iterator[tuple[str, str, str, Span]]:
    """Each name and its column, and the key that it is given to."""
    for key, value in values_in(loop.body):
        for name, span in uses_in(value):
            row, _, heading = name.partition(".")
            if row == loop.name.text and heading:
                yield name, column_name(heading), key, span


def _order_matters(statement: Statement, around: Keywords) -> bool:
    """Whether it is, or holds, a statement of HTCondor's, the next server, or a Slurm `block`."""
    key = statement.key.text if isinstance(statement, Assign | Block) else ""
    if isinstance(statement, Assign):
        field = (*around[-1:], key)
        is_native = "htcondor" in around and statement.is_option
        return is_native or field in _IN_ORDER
    if key == "block" or ("htcondor" in around and key in ("use", "verbatim")):
        return True
    body = statement.body if isinstance(statement, Block | For) else ()
    inside = (*around, key) if key else around
    return any(_order_matters(each, inside) for each in body)


def _count(body: Sequence[Statement]) -> int:
    return len(body) + sum(_count(each.body) for each in body if isinstance(each, Block))


def _spelt_out(item: Value) -> list[Value]:
    if not isinstance(item, Word) or "[" not in item.text:
        return [item]
    try:
        return [evolve(item, text=name) for name in ranges.expand(item.text, item.span)]
    except ValueError as reason:
        message, fix = f"`{item.text}` is not a range: {reason}", "fix it, or put it in quotes"
        raise DiagnosticError(error(Code.WRONG_TYPE, message, item.span, help=fix)) from None


def _item(item: Value, count: int, use: Span) -> Value:
    at = item.span
    if isinstance(at, LoopSpan):  # of a cell that is a list
        return evolve(item, span=evolve(at, use=use))
    return evolve(item, span=LoopSpan(at.source, at.start, at.end, use, count, row=0))
