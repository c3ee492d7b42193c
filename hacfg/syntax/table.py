"""Reads a table as a spreadsheet or an inventory saved it."""

from __future__ import annotations

import csv
import heapq
import io
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from itertools import compress, count, islice
from operator import and_, attrgetter, itemgetter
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

    @cached_property
    def _cell(self) -> str:
        return rf' *+(?:"(?:[^"]|"")*+")?[^{self.delimiter}\n]*+'

    def cells_at(self, offset: int) -> Iterator[tuple[int, int]]:
        """Where a row's cells start and end, up to the last in use. `csv` does not tell."""
        cell = re.compile(self._cell)
        for _ in range(max(self.columns, default=0) + 1):
            found = cell.match(self.text, offset)
            assert found
            yield found.span()
            if not self.text.startswith(self.delimiter, found.end()):
                return
            offset = found.end() + 1

    @cached_property
    def shown(self) -> Source:
        dotted = re.sub(rf"[^\s{self.delimiter}]+", lambda run: "." * len(run[0]), self.text)
        pieces, done = [], 0
        for row in re.finditer(rf"(?m)^{self._cell}(?:{self.delimiter}{self._cell})*+", self.text):
            for at, (start, end) in enumerate(self.cells_at(row.start())):
                if column := self.columns.get(at):
                    text = self.text[start:end]
                    is_secret = any(secrecy.holds_secret(name, text) for name in column.names)
                    pieces += [dotted[done:start], re.sub(r"\S", "*", text) if is_secret else text]
                    done = end
        return Source(self.name, secrecy.masked("".join(pieces) + dotted[done:]))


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
        self._has_tall_cells = False  # with line breaks
        self._rows, records = self._records()
        self.columns = {
            column: list(map(str.strip, map(itemgetter(place), records)))
            for column, place in self._places.items()
        }
        if not all(kept := list(map(any, zip(*self.columns.values(), strict=True)))):
            self._rows = [*compress(self._rows, kept)]
            self.columns = {name: [*compress(it, kept)] for name, it in self.columns.items()}

    def __len__(self) -> int:
        return len(self._rows)

    def number(self, row: int) -> int:
        """As a spreadsheet counts."""
        return self._rows[row]

    def span(self, row: int, column: str) -> Span:
        return self._span(self._line_of(self._rows[row]), self._places[column])

    def _span(self, line: int, place: int) -> Span:
        if line not in self._cells:
            self._cells[line] = list(self.source.cells_at(self.source.offset_of(line)))
        cells = self._cells[line]
        start, end = cells[place] if place < len(cells) else [cells[-1][1]] * 2
        text = self.source.text[start:end]
        start += len(text) - len(text.lstrip())
        return Span(self.source, start, start + len(text.strip()))

    def _line_of(self, row: int) -> int:
        return self._first_lines[row - 1] if self._has_tall_cells else row

    @cached_property
    def _first_lines(self) -> list[int]:
        reader = _reader(self.source.text, self._header.delimiter)
        return [1, *(reader.line_num + 1 for _ in reader)]

    def _records(self) -> tuple[list[int], Sequence[Sequence[str] | Mapping[int, str]]]:
        """The numbers of the rows below the header that have any text, and their cells."""
        header, reader = self._header, _reader(self.source.text, self._header.delimiter)
        try:
            every = list(reader)
        except csv.Error:
            message = f"a cell of this row has more than {csv.field_size_limit():,} characters"
            raise self._ill_formed(reader.line_num, message, "shorten it") from None
        self._has_tall_cells = reader.line_num > len(every)
        heading, below = every[header.row - 1], every[header.row :]
        # Exports that were joined repeat the header.
        kept = list(map(and_, map(any, below), map(heading.__ne__, below)))
        rows, records = [*compress(count(header.row + 1), kept)], [*compress(below, kept)]
        if len(rows) > limits.TABLE_ROWS:
            message = f"`{self.source.name}` has more than {limits.TABLE_ROWS:,} rows"
            raise OverLimit(message, self._at, "give several hosts one row, with a range")
        is_even = {*map(len, records)} <= {len(heading)}
        return rows, records if is_even else list(map(self._fitted, rows, records))

    def _fitted(self, row: int, cells: list[str]) -> dict[int, str]:
        """Spreadsheets leave out the empty cells at a row's end, or add some."""
        width, delimiter = len(self._header.names), _DELIMITERS[self._header.delimiter]
        if "".join(cells[width:]).strip():
            message = f"row {row} has {len(cells)} cells, but the header has {width}"
            fix = f"put a cell that holds a {delimiter} in quotes, and give every column a heading"
            raise self._ill_formed(self._line_of(row), message, fix)
        return {at: cells[at] if at < len(cells) else "" for at in self._places.values()}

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
    best = _likeliest_header(text, wanted.keys())
    if missing := [column for column in wanted if column not in best.names]:
        raise _no_header(name, text, best, {column: wanted[column] for column in missing}, at)
    return best


def _likeliest_header(text: str, wanted: Set[str]) -> _Header:
    """The first row with the most of these columns, by the delimiter that gives it most cells."""
    best, best_rank = _Header(",", 0, 0, []), (0, 0, 0)
    rows = (_rows_at_top(text, delimiter) for delimiter in _DELIMITERS)
    for each in heapq.merge(*rows, key=attrgetter("line")):
        if best_rank[0] == len(wanted) and each.line > best.line:
            break
        if (rank := (len(wanted & {*each.names}), -each.line, len(each.names))) > best_rank:
            best, best_rank = each, rank
    return best


def _rows_at_top(text: str, delimiter: str) -> Iterator[_Header]:
    reader, line = _reader(text, delimiter), 1
    with suppress(csv.Error):  # another delimiter may suit it
        for row, cells in enumerate(islice(reader, limits.TITLE_ROWS + 1), 1):
            yield _Header(
                delimiter, row, line, list(map(column_name, cells[: limits.TABLE_COLUMNS]))
            )
            line = reader.line_num + 1


def headings_in(name: str, data: bytes, known: Set[str], at: Span) -> list[str]:
    """The columns that a loop could use, given those that it does. Raises DiagnosticError."""
    text = _text(name, data, at)
    header = _likeliest_header(text, known)
    if not header.names:  # a title has fewer cells than the header
        rows = (row for each in _DELIMITERS for row in islice(_rows_at_top(text, each), 20))
        header = max(rows, key=lambda row: sum(map(bool, row.names)), default=header)
    return list(filter(None, header.names))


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
