"""Reads a table as a spreadsheet or an inventory saved it."""

import csv
import io
import re
from collections.abc import Collection

from attrs import frozen

from hacfg.diagnostics import Code, DiagnosticError, LoopSpan, Source, Span, error
from hacfg.syntax.tree import Cell


def column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


@frozen
class Table:
    source: Source
    columns: dict[str, int]
    rows: list[tuple[int, list[str]]]

    def cell(self, row: int, column: str, use: Span) -> Cell:
        start, cells = self.rows[row]
        at = self.columns[column]
        start += sum(map(len, cells[:at])) + at
        text = cells[at] if at < len(cells) else ""
        return Cell(text.strip(), LoopSpan(self.source, start, start + len(text), use))


def read_table(source: Source, wanted: Collection[str], at: Span) -> Table:
    for delimiter in ",;\t":
        stream = io.StringIO(source.text)
        reader = csv.reader(stream, delimiter=delimiter)
        for header in reader:
            columns = {column_name(heading): at for at, heading in enumerate(header)}
            if columns.keys() >= set(wanted):
                rows, start = [], stream.tell()
                for cells in reader:
                    if "".join(cells).strip():
                        rows.append((start, cells))
                    start = stream.tell()
                return Table(source, columns, rows)
    message = f"no row of `{source.name}` has the columns {', '.join(wanted)}"
    raise DiagnosticError(error(Code.UNKNOWN_NAME, message, at, help="add a header"))
