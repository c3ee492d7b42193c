"""A block as the cells of a row, where a table can say just what the block does."""

import re
from collections.abc import Iterator, Mapping

from attrs import frozen

from hacfg.importer.document import Block, Item, Line, Setting

_HEAD = re.compile(r"(\w+) (.+?)(?: extends (\S+))?")
_BARE = r"[\w.:/-]*(?:\[[0-9,-]+\][\w.:/-]*)+|[\w.:/-]+"
_ITEM = re.compile(rf"""({_BARE})|"([^"\\\s,\[\]]+)\"""", re.ASCII)
_STRING = re.compile(r""""([^"\\]+)"|'([^']+)'""")
_PROSE = ("Comment", "Description", "Organization", "Reason")

Place = tuple[str, str]  # the head of the inner block that holds a setting, or "", and its key


@frozen
class Cell:
    text: str
    spelling: str  # in the language


@frozen(eq=False)
class Row:
    item: Item
    kind: str
    label: str
    parent: str | None
    cells: Mapping[Place, Cell]

    @property
    def form(self) -> tuple[object, ...]:
        """What no cell can vary."""
        return self.kind, self.parent, *dict.fromkeys(inner for inner, _ in self.cells if inner)


class _NoCell(Exception):
    pass


def as_row(item: Item) -> Row | None:
    head = item.head if isinstance(item, Block) else item.text if isinstance(item, Line) else ""
    if item.is_omitted or not (found := _HEAD.fullmatch(head)):
        return None
    try:
        cells = dict(_cells(item, "")) if isinstance(item, Block) else {}
        return Row(item, found[1], _text(found[2]), found[3], cells)
    except _NoCell:
        return None


def _cells(block: Block, inner: str) -> Iterator[tuple[Place, Cell]]:
    for item in block.items:
        if item.comments or item.is_omitted:
            raise _NoCell
        if isinstance(item, Setting) and item.operator == "=" and not item.remark:
            yield (inner, item.key), Cell(_text(item.value, item.key), item.value)
        elif isinstance(item, Block) and item.items and not inner:
            yield from _cells(item, item.head)
        else:
            raise _NoCell


def _text(spelling: str, key: str = "") -> str:
    """A cell is left out if it is empty, loses the blanks round it, and is split for a list."""
    if found := _STRING.fullmatch(spelling):
        text = found[1] or found[2]
        may_split = " " in text and key not in _PROSE
        may_name_a_group = key.endswith("Nodes")
        if text != text.strip() or not text.isprintable() or may_split or may_name_a_group:
            raise _NoCell
        return text
    is_list = spelling.startswith("[") and spelling.endswith("]")
    parts = spelling[1:-1].split(", ") if is_list else spelling.split(" + ")
    items = [found[1] or found[2] for part in parts if (found := _ITEM.fullmatch(part))]
    if len(items) < len(parts) or "unset" in items:
        raise _NoCell
    return " ".join(items)
