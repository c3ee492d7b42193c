"""`for`: writes a body out for each row of a table, or each item of a list."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from attrs import evolve

from hacfg.diagnostics import AlreadyReported, Code, LoopSpan, Report, Span, error
from hacfg.resolve.constants import Constants
from hacfg.resolve.sandbox import ReadSandbox, beside
from hacfg.syntax.files import decode_site
from hacfg.syntax.table import column_name, read_table
from hacfg.syntax.tree import (
    Assign,
    Block,
    Broken,
    Cell,
    Chain,
    For,
    ListOf,
    Statement,
    Template,
    Text,
    Value,
    Word,
    items_of,
)


def _names(node: Statement | Value | None) -> Iterator[str]:
    match node:
        case Word(text):
            yield text
        case Template(text):
            yield from re.findall(r"\$\{([^}]*)\}", text)
        case ListOf(parts) | Chain(parts):
            for part in parts:
                yield from _names(part)
        case Assign():
            yield from _names(node.value)
        case Block():
            for each in (node.label, node.parent, *node.body):
                yield from _names(each)
        case For():
            for each in (node.over, *node.body):
                yield from _names(each)


def _item(item: Value, use: Span) -> Value:
    return evolve(item, span=LoopSpan(item.span.source, item.span.start, item.span.end, use))


class Loops:
    def __init__(self, constants: Constants, sandbox: ReadSandbox, report: Report) -> None:
        self._constants, self._sandbox, self._report = constants, sandbox, report
        self.complete = True

    def unrolled(self, body: Sequence[Statement]) -> Iterator[Statement]:
        for each in body:
            if isinstance(each, For):
                with self._report.recovering():
                    yield from self._loop(each)
                    continue
                self.complete = False
            elif isinstance(each, Block):
                block = self._constants.in_head(each, tuple(self.unrolled(each.body)))
                if block.body or not each.body or block.key.text != "interface":
                    yield block
            elif isinstance(each, Assign):
                value = self._constants.expand(each.value)
                if not isinstance(value, Cell) or value.text:
                    yield Assign(each.key, value, each.appends, each.defines, each.overrides)

    def _loop(self, loop: For) -> Iterator[Statement]:
        over, name, bound = self._constants.expand(loop.over), loop.name.text, self._constants.bound
        if isinstance(over, Broken):
            raise AlreadyReported
        if isinstance(over, Text):
            path = beside(over.span, over.text)
            source = decode_site(str(path), self._sandbox.read(path, over.span))
            used = (each for each in _names(loop) if each.startswith(f"{name}."))
            columns = {each: column_name(each.partition(".")[2]) for each in used}
            table = read_table(source, columns.values(), over.span)
            for row in range(len(table.rows)):
                bound.update({key: partial(table.cell, row, it) for key, it in columns.items()})
                yield from self.unrolled(loop.body)
            for key in columns:
                bound.pop(key, None)
        elif isinstance(over, ListOf | Cell):
            for item in items_of(over):
                bound[name] = partial(_item, item)
                yield from self.unrolled(loop.body)
            bound.pop(name, None)
        else:
            message = "`for` takes a table's path in quotes, or a list"
            self._report.add(error(Code.WRONG_TYPE, message, over.span, help='write "nodes.csv"'))
