"""Reads a table as a spreadsheet or an inventory saved it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress, islice
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve, frozen

from hacfg.diagnostics import (
    Code,
    DiagnosticError,
    Label,
    Source,
    Span,
    did_you_mean,
    error,
    in_words,
    limits,
    secrecy,
)
from hacfg.diagnostics.limits import OverLimit
from hacfg.syntax.files import decode_site

if TYPE_CHECKING:
    import _csv

_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_MOST_LISTED = 20


def column_name(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.strip().lower())


class Wanted(NamedTuple):
    """A column that a loop uses."""

    use: Span  # the first
    names: set[str]  # its own and those of its options, if they speak of a secret


@frozen(eq=False)
class TableSource(Source):
    """An export may hold anything, so only the columns in use are ever shown."""

    delimiter: str = ","
    columns: Mapping[int, Wanted] = {}

    def cells_at(self, offset: int) -> Iterator[tuple[int, int]]:
        """Where each cell of a row starts and ends, which `csv` does not tell."""
        cell = re.compile(rf' *(?:"(?:[^"]|"")*+")?[^{self.delimiter}\n]*')
        while found := cell.match(self.text, offset):
            yield found.span()
            if not self.text.startswith(self.delimiter, found.end()):
                return
            offset = found.end() + 1

    @cached_property
    def shown(self) -> Source:
        pieces, end = [], -1
        while end < len(self.text):
            for at, (start, end) in enumerate(self.cells_at(end + 1)):  # noqa: B020
                text, column = self.text[start:end], self.columns.get(at)
                if not column or any(secrecy.holds_secret(name, text) for name in column.names):
                    text = re.sub(r"\S", "*" if column else ".", text)
                pieces += [text, self.text[end : end + 1]]
        return Source(self.name, secrecy.masked("".join(pieces)))


class _Header(NamedTuple):
    delimiter: str
    row: int  # counted from 1, as are lines
    line: int
    names: list[str]


class Table:
    """The columns in use, less the rows that are blank in all of them. Raises DiagnosticError."""

    def __init__(self, name: str, data: bytes, wanted: Mapping[str, Wanted], at: Span) -> None:
        text = _text(name, data, at)
        if text.count("\n") > limits.TABLE_LINES:
            message = f"`{name}` has more than {limits.TABLE_LINES:,} lines"
            raise OverLimit(message, at, "check that it is the file you mean")
        header = _header(name, text, wanted, at)
        self._places = {column: header.names.index(column) for column in wanted}
        used = {place: wanted[column] for column, place in self._places.items()}
        self.source = TableSource(name, text, header.delimiter, used)
        self._header, self._at = header, at
        self._cells: dict[int, list[tuple[int, int]]] = {}
        for column, place in self._places.items():
            if column in header.names[place + 1 :]:
                raise self._twice(column, place, header.names.index(column, place + 1))
        self._check_quotes()
        self._rows, self._lines, records = self._records()
        self.columns = {
            column: list(map(str.strip, map(itemgetter(place), records)))
            for column, place in self._places.items()
        }
        self._drop_blank_rows()

    def __len__(self) -> int:
        return len(self._rows)

    def number(self, row: int) -> int:
        """As a spreadsheet counts."""
        return self._rows[row]

    def span(self, row: int, column: str) -> Span:
        return self._span(self._lines[row], self._places[column])

    def _span(self, line: int, place: int) -> Span:
        if line not in self._cells:
            every = self.source.cells_at(self.source.offset_of(line))
            self._cells[line] = list(islice(every, len(self._header.names)))
        cells = self._cells[line]
        start, end = cells[place] if place < len(cells) else [cells[-1][1]] * 2
        text = self.source.text[start:end]
        start += len(text) - len(text.lstrip())
        return Span(self.source, start, start + len(text.strip()))

    def _records(self) -> tuple[list[int], list[int], list[Sequence[str] | Mapping[int, str]]]:
        """The number and the first line of each row below the header, and its cells."""
        header, width = self._header, len(self._header.names)
        reader = _reader(self.source.text, header.delimiter)
        heading = next(islice(reader, header.row - 1, None))
        rows, lines, line = [], [], reader.line_num + 1
        records: list[Sequence[str] | Mapping[int, str]] = []
        try:
            for row, cells in enumerate(reader, header.row + 1):
                if any(cells) and cells != heading:  # joined exports repeat it
                    if "".join(cells[width:]).strip():
                        raise self._too_wide(row, line, len(cells))
                    rows.append(row)
                    lines.append(line)
                    records.append(cells if len(cells) >= width else self._padded(cells))
                line = reader.line_num + 1
                if len(rows) > limits.TABLE_ROWS:
                    message = f"`{self.source.name}` has more than {limits.TABLE_ROWS:,} rows"
                    raise OverLimit(message, self._at, "give several hosts one row, with a range")
        except csv.Error:
            message = f"a cell of this row has more than {csv.field_size_limit():,} characters"
            raise self._ill_formed(line, message, "shorten it") from None
        return rows, lines, records

    def _padded(self, cells: list[str]) -> dict[int, str]:
        """Spreadsheets leave out the empty cells at a row's end."""
        return {at: cells[at] if at < len(cells) else "" for at in self._places.values()}

    def _drop_blank_rows(self) -> None:
        if not all(kept := list(map(any, zip(*self.columns.values(), strict=True)))):
            self._rows, self._lines = [*compress(self._rows, kept)], [*compress(self._lines, kept)]
            self.columns = {name: [*compress(it, kept)] for name, it in self.columns.items()}

    def _check_quotes(self) -> None:
        """A quote that is left open would take the rows below it into one cell."""
        delimiter, first = self._header.delimiter, self._header.line
        if '"' not in (text := self.source.text[self.source.offset_of(first) :]):
            return
        reader = _reader(re.sub(rf'(?m)" +(?={delimiter}|$)', '"', text), delimiter, strict=True)
        line = first
        try:
            for _ in reader:
                line = first + reader.line_num
        except csv.Error:
            message = "a quote in this row is not closed at the end of its cell"
            fix = 'put the whole cell in quotes, and write each `"` inside it twice'
            raise self._ill_formed(line, message, fix) from None

    def _too_wide(self, row: int, line: int, cells: int) -> DiagnosticError:
        message = f"row {row} has {cells} cells, but the header has {len(self._header.names)}"
        fix = f"put a cell that holds a {_DELIMITERS[self._header.delimiter]} in double quotes, "
        return self._ill_formed(line, message, fix + "and give every column a heading")

    def _ill_formed(self, line: int, message: str, fix: str) -> DiagnosticError:
        """Its cells may be in the wrong columns, so none is shown."""
        source = evolve(self.source, columns={})
        start = source.offset_of(line)
        span = source.span(start, start + len(source.line(line)))
        related = (Label(self._at, "read here"),)
        return DiagnosticError(error(Code.SYNTAX_ERROR, message, span, related=related, help=fix))

    def _twice(self, column: str, *places: int) -> DiagnosticError:
        first, again = (self._span(self._header.line, place) for place in places)
        message = f"columns {places[0] + 1} and {places[1] + 1} are both named `{column}`"
        related = (Label(first, "and here"), Label(self.source.columns[places[0]].use, "used here"))
        fix = "rename one; case, blanks and `-` do not tell headings apart"
        return DiagnosticError(
            error(Code.DUPLICATE_NAME, message, again, related=related, help=fix)
        )


def _reader(text: str, delimiter: str, *, strict: bool = False) -> _csv.Reader:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _text(name: str, data: bytes, at: Span) -> str:
    if data.startswith(_WORKBOOKS):
        message = f"`{name}` is a spreadsheet's workbook or an archive, not a table in text"
        fix = 'save the sheet as "CSV UTF-8"; a new file name does not convert it'
        raise DiagnosticError(error(Code.UNREADABLE_FILE, message, at, help=fix))
    try:
        return decode_site(name, data, keeps_comments=True).text
    except DiagnosticError as failure:
        span = failure.diagnostic.span
        hidden = evolve(span, source=TableSource(name, span.source.text))
        raise DiagnosticError(evolve(failure.diagnostic, span=hidden)) from None


def _header(name: str, text: str, wanted: Mapping[str, Wanted], at: Span) -> _Header:
    """The first row that has the columns, by the delimiter that gives it the most cells."""
    found = [_likeliest_header(text, delimiter, wanted) for delimiter in _DELIMITERS]
    best = max(found, key=lambda it: (len(wanted.keys() & it.names), -it.line, len(it.names)))
    if missing := [column for column in wanted if column not in best.names]:
        raise _no_header(name, text, best, {column: wanted[column] for column in missing}, at)
    return best


def _likeliest_header(text: str, delimiter: str, wanted: Mapping[str, Wanted]) -> _Header:
    reader, line = _reader(text, delimiter), 1
    best, most = _Header(delimiter, 0, 0, []), 0
    with suppress(csv.Error):  # another delimiter may suit it
        for row, cells in enumerate(islice(reader, limits.TITLE_ROWS + 1), 1):
            names = list(map(column_name, cells))
            if (count := len(wanted.keys() & names)) > most:
                best, most = _Header(delimiter, row, line, names), count
            if most == len(wanted):
                break
            line = reader.line_num + 1
    return best


def _no_header(
    name: str, text: str, nearest: _Header, missing: Mapping[str, Wanted], at: Span
) -> DiagnosticError:
    listed = in_words([f"`{column}`" for column in missing][:_MOST_LISTED], "or")
    if not nearest.names:
        message = f"no row of `{name}` has a column {listed}"
        message = message if text.strip() else f"`{name}` is empty, and has no column {listed}"
        fix = "start it with a row of headings, separated by commas, semicolons or tabs"
        return DiagnosticError(error(Code.UNKNOWN_NAME, message, at, help=fix))
    first, *others = missing
    known: Sequence[str] = [each for each in nearest.names if each][:1000]
    fix = f"its header, in row {nearest.row}, has {in_words(known[:_MOST_LISTED])}"
    related = tuple(Label(missing[column].use, "also missing") for column in others[:_MOST_LISTED])
    message, span = f"`{name}` has no column {listed}", missing[first].use
    hint = did_you_mean(first, known, fix)
    return DiagnosticError(error(Code.UNKNOWN_NAME, message, span, related=related, help=hint))
