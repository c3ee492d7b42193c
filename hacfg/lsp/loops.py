"""The names that the loops around the cursor give, such as `node.rack`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hacfg.diagnostics import Span
from hacfg.lsp.cursor import value_of
from hacfg.lsp.outline import FRONT_END_ERRORS, Outline
from hacfg.resolve.loops import columns_of
from hacfg.resolve.sandbox import beside
from hacfg.syntax.table import column_name, headings_in
from hacfg.syntax.tree import Text


class LoopName(NamedTuple):
    name: str
    table: Path | None  # None in a loop over a list

    def is_spelt(self, word: str) -> bool:
        row, dot, column = word.partition(".")
        return self.name == row + dot + column_name(column)


def loop_names(heads: Sequence[Sequence[str]], near: Span, outline: Outline) -> Iterator[LoopName]:
    for head in heads:
        match head:
            case ["for", name, "in", over] if table := _table(over, near, outline):
                yield from (
                    LoopName(f"{name}.{it}", table) for it in _columns(table, outline, near)
                )
            case ["for", name, "in", *_]:
                yield LoopName(name, None)


def _table(token: str, near: Span, outline: Outline) -> Path | None:
    path = outline.expanded(value_of(token))
    return beside(near, path.text) if isinstance(path, Text) else None


def _columns(table: Path, outline: Outline, near: Span) -> list[str]:
    """Those that the site uses already tell the header from a title above it."""
    used = {column for loop in outline.loops for column in columns_of(loop).values()}
    with suppress(*FRONT_END_ERRORS):
        return headings_in(str(table), outline.sandbox.read(table, near), used, near)
    return []
