"""Reads the syntax that Slurm's files share into lines of `Key=value`. Opens no included file."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from attrs import frozen

from hacfg.diagnostics import Code, Mistake, error
from hacfg.syntax.tree import Text, Word

_PAIR = re.compile(r'\s*([A-Za-z0-9_.]+)\s*[-*+/]?=\s*(?:"([^"]*)"|(\S+))(?=\s|$)')
_INCLUDE = re.compile(r"(?i)\s*include\s+(\S+)\s*")
_UNCOMMENTED = re.compile(r"(?:\\.|\\$|[^\\#])*")


@frozen
class Pair:
    key: Word
    value: Text


@frozen
class Include:
    path: Text


Statement: TypeAlias = tuple[Pair, ...] | Include


@frozen
class _Line:
    """A logical line with its escapes removed, and where each of its characters stood."""

    text: str
    offsets: list[int] | range
    whole: Text

    def part(self, start: int, end: int) -> Text:
        first = self.offsets[min(start, len(self.offsets) - 1)]
        stop = self.offsets[end - 1] + 1 if end > start else first
        return Text(self.text[start:end], self.whole.span_of(first, stop))


def read(whole: Text) -> list[Statement]:
    """Raises at the first line that would stop a daemon from starting."""
    return [_statement(line) for line in _lines(whole) if line.text.strip()]


def _lines(whole: Text) -> Iterator[_Line]:
    text = ""
    offsets: list[int] = []
    for found in re.finditer(r"^.*$", whole.text, re.MULTILINE):
        if not text and "\\" not in found[0]:
            plain = found[0].partition("#")[0].rstrip()
            yield _Line(plain, range(found.start(), found.start() + len(plain)), whole)
            continue
        uncommented = _UNCOMMENTED.match(found[0])
        assert uncommented
        continues = False
        for char in re.finditer(r"\\?(.)", uncommented[0].rstrip()):
            continues = char[0] == "\\"
            if not continues:
                text += char[1]
                offsets.append(found.start() + char.start(1))
        if not continues:
            yield _Line(text, offsets, whole)
            text, offsets = "", []
    yield _Line(text, offsets, whole)


def _statement(line: _Line) -> Statement:
    if found := _INCLUDE.fullmatch(line.text):
        return Include(line.part(*found.span(1)))
    pairs, position, end = [], 0, len(line.text.rstrip())
    while position < end:
        found = _PAIR.match(line.text, position)
        if not found:
            rest = line.part(end - len(line.text[position:end].lstrip()), end)
            fix = 'write `Key=value`, with "double quotes" around a value that has spaces'
            raise Mistake(error(Code.SYNTAX_ERROR, "Slurm cannot read this", rest.span, help=fix))
        key = line.part(*found.span(1))
        pairs.append(Pair(Word(key.text, key.span), line.part(*found.span(found.lastindex or 0))))
        position = found.end()
    return tuple(pairs)
