"""Turns many like blocks into a CSV table and a loop."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from attrs import define

from hacfg.diagnostics import Diagnostic
from hacfg.importer import literals
from hacfg.importer.attachments import Attachment, Attachments
from hacfg.importer.cells import Cell, Place, Row, as_row
from hacfg.importer.document import Block, Item, Line, Series, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.families import Family, tables_among
from hacfg.model.hostlist import natural_order

# The kinds of block that a table may hold, and the name of that table.
_TABLES = {
    "hosts": "hosts",
    "partition": "partitions",
    "account": "accounts",
    "qos": "qos",
    "on": "node-options",
    "switch": "switches",
    "block": "blocks",
    "group": "groups",
}
_OF_PARTITIONS = {"nodes", "Default"}


@define(eq=False)
class Loop(Series):
    """Its items are the `for`, and then the blocks that have been taken out of the table again."""

    _attachments: Attachments
    _path: str
    _header: list[str]
    _rows: list[tuple[list[str], list[Item]]]  # the cells, and the blocks that they stand for

    @property
    def kept_comments(self) -> Iterator[str]:
        return (text for _, blocks in self._rows for block in blocks for text in block.comments)

    def give_up(self, refusals: Sequence[tuple[Diagnostic, Item | None]]) -> bool:
        """Writes out the rows that the compiler refuses: a block has simpler forms to try."""
        loop, file = self.items[0], str(self._attachments.site_file.parent / self._path)
        lines = {finding.line for finding, _ in refusals if finding.file == file}
        own = set(loop.walk())
        has_bad_body = 1 in lines or any(item in own for _, item in refusals)
        numbered = list(enumerate(self._rows, 2))
        refused = [row for line, row in numbered if has_bad_body or line in lines]
        if not refused:
            return False
        self._rows = [row for line, row in numbered if not (has_bad_body or line in lines)]
        self.items += (block for _, blocks in refused for block in blocks)
        self._attachments.files[self._path] = Attachment(_as_csv(self._header, self._rows))
        if not self._rows:
            loop.is_omitted = True
            del self._attachments.files[self._path]
        return True


def tabulated(items: Sequence[Item], draft: Draft, stem: str | None = None) -> list[Item]:
    """Each loop stands where the last of its blocks did, below the template that they extend."""
    if not draft.attachments.are_written:
        return list(items)
    rows = [row for row in map(as_row, items) if row and _fits_a_table(row)]
    blocks = [row.label for row in rows if row.kind == "block"]
    if blocks != natural_order(blocks):  # their order counts, and must not hang on that of rows
        rows = [row for row in rows if row.kind != "block"]
    place = {item: index for index, item in enumerate(items)}
    result: list[Item | None] = list(items)
    tables = list(tables_among(rows))
    titles = [stem or _title(table) for table in tables]
    for table, title in zip(tables, titles, strict=True):
        places = [place[row.item] for family in table for row in family.rows.values()]
        for index in places:
            result[index] = None
        table.sort(key=lambda family: place[_first(family).item])
        result[max(places)] = _loop(
            table, draft, _told_apart(title, table) if titles.count(title) > 1 else title
        )
    return [item for item in result if item]


def _fits_a_table(row: Row) -> bool:
    """A template does not, and the default partition is one to see at a glance."""
    keys = {key for _, key in row.cells}
    return row.kind in _TABLES and (row.kind != "partition" or keys & _OF_PARTITIONS == {"nodes"})


def _first(family: Family) -> Row:
    return next(iter(family.rows.values()))


def _title(table: Sequence[Family]) -> str:
    kinds = {_first(family).kind for family in table}
    return next(name for kind, name in _TABLES.items() if kind in kinds)


def _told_apart(title: str, table: Sequence[Family]) -> str:
    """By the word with which all its labels start, if there is one."""
    word, *others = {re.split("[^A-Za-z]", row.label)[0] for row in table[0].rows.values()}
    return f"{title}-{word.lower()}" if word and not others else title


def _loop(table: Sequence[Family], draft: Draft, stem: str) -> Loop:
    names = list(table[0].rows)
    columns = _Columns(draft.loop_variable, names)
    body = [_statement(family, columns) for family in table]
    blocks = [[family.rows[name].item for family in table] for name in names]
    remarks = [" ".join(text for block in own for text in block.comments) for own in blocks]
    if any(remarks):
        columns.add(["comment"], remarks)
    cells = map(list, zip(*columns.cells.values(), strict=True))
    header, rows = list(columns.cells), list(zip(cells, blocks, strict=True))
    path = draft.attachments.add(f"{stem}.csv", _as_csv(header, rows))
    loop = Block(f"for {columns.variable} in {literals.string(path)}", body)
    return Loop([loop], draft.attachments, path, header, rows)


class _Columns:
    def __init__(self, variable: str, names: list[str]) -> None:
        self.variable, self.names = variable, names
        self.cells = {"name": names}

    def add(self, titles: Sequence[str], cells: list[str]) -> str:
        """Under the first title that is free. Returns how the loop's body names the column."""
        last = (f"{titles[-1]}_{number}" for number in range(2, len(self.cells) + 3))
        title = next(each for each in (*titles, *last) if each not in self.cells)
        self.cells[title] = cells
        return f"{self.variable}.{title}"

    def name_within(self, prefix: str, suffix: str) -> str:
        name = f"{self.variable}.name"
        return f'"{prefix}${{{name}}}{suffix}"' if prefix or suffix else name


def _statement(family: Family, columns: _Columns) -> Item:
    first, rows = _first(family), family.rows.values()
    head = f"{first.kind} {columns.name_within(family.prefix, family.suffix)}"
    block = Block(f"{head} extends {first.parent}" if first.parent else head)
    inner = {"": block}
    places = dict.fromkeys(place for row in rows for place in row.cells)
    for place in sorted(places, key=lambda place: bool(place[0])):
        within, key = place
        if within not in inner:
            block.items.append(inner.setdefault(within, Block(within)))
        cells = [row.cells.get(place) for row in rows]
        inner[within].items.append(Setting(key, _value(first.kind, place, cells, columns)))
    return block if block.items or first.kind != "hosts" else Line(head)


def _value(kind: str, place: Place, cells: Sequence[Cell | None], columns: _Columns) -> str:
    """The same in every row, or made of the row's name, or else a column."""
    within, key = place
    if cells[0] and len(set(cells)) == 1:
        return cells[0].spelling
    texts = [cell.text if cell else "" for cell in cells]
    if (affixes := _affixes(texts, columns.names)) and (key[0].isupper() or not any(affixes)):
        return columns.name_within(*affixes)
    title = re.sub(r"\W", "_", f"{within.partition(' ')[2]} {key}".strip().lower())
    return columns.add([title, f"{kind}_{title}"], texts)


def _affixes(texts: Sequence[str], names: Sequence[str]) -> tuple[str, str] | None:
    """What stands before and after the name, if that is the same in each text."""
    prefix, found, suffix = texts[0].partition(names[0])
    is_plain = found and re.fullmatch(r"[\w.=/-]*", prefix + suffix, re.ASCII)
    fits = (text == prefix + name + suffix for text, name in zip(texts, names, strict=True))
    return (prefix, suffix) if is_plain and all(fits) else None


def _as_csv(header: Sequence[str], rows: Sequence[tuple[list[str], object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(cells for cells, _ in rows)])
    return text.getvalue().encode(errors="replace")
