"""Reads the syntax that Slurm's files share into lines of `Key=value`. Opens no included file."""

import re
from array import array
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from attrs import define, frozen

from hacfg.diagnostics import Code, Diagnostic, DiagnosticError, Span, error
from hacfg.native.limits import SLURM_LINES, refuse_long
from hacfg.native.lookalikes import lookalike_fix
from hacfg.syntax.tree import Text, Word

# To Slurm a no-break space is no blank.
PAIR = re.compile(r'\s*([A-Za-z0-9_.]+)\s*[-*+/]?=\s*(?:"([^"]*)"|(\S+))(?=\s|$)', re.ASCII)
_INCLUDE = re.compile(r"(?i)\s*include\s+(\S+)\s*", re.ASCII)
_BLANKS = " \t\n\r\f\v"
_UNCOMMENTED = re.compile(r"(?:\\.|\\$|[^\\#]++)*+")
_STRETCH = re.compile(r"\\?(.[^\\]*)")  # up to the next escape; or a final backslash alone


@frozen
class Pair:
    key: Word
    value: Text


@frozen
class Include:
    path: Text


Statement: TypeAlias = tuple[Pair, ...] | Include


@define(eq=False)
class Line:
    """A logical line with its escapes removed, and where each of its characters stood."""

    text: str
    offsets: Sequence[int]
    whole: Text

    def span(self, start: int, end: int) -> Span:
        first = self.offsets[min(start, len(self.offsets) - 1)]
        stop = self.offsets[end - 1] + 1 if end > start else first
        return self.whole.span_of(first, stop)

    def part(self, start: int, end: int) -> Text:
        return Text(self.text[start:end], self.span(start, end))

    def include(self) -> Include | None:
        found = _INCLUDE.fullmatch(self.text)
        return Include(self.part(*found.span(1))) if found else None

    def pairs(self) -> tuple[list[re.Match[str]], int | None]:
        """The leading matches of PAIR, and where they stop if that is before the end."""
        pairs: list[re.Match[str]] = []
        position, end = 0, len(self.text.rstrip(_BLANKS))
        while position < end:
            found = PAIR.match(self.text, position)
            if not found:
                return pairs, position
            pairs.append(found)
            position = found.end()
        return pairs, None

    def rest(self, position: int) -> Text:
        end = len(self.text.rstrip(_BLANKS))
        return self.part(end - len(self.text[position:end].lstrip(_BLANKS)), end)


def read(whole: Text) -> list[Statement]:
    """Raises at the first line that would stop a daemon from starting."""
    refuse_long(whole, SLURM_LINES)
    return [_statement(line) for line in lines(whole)]


def lines(whole: Text) -> Iterator[Line]:
    """The logical lines that are not blank."""
    for text, offsets in _joined(whole.text):
        if text.strip(_BLANKS):
            yield Line(text, offsets, whole)


def _joined(whole: str) -> Iterator[tuple[str, Sequence[int]]]:
    chars: list[str] = []
    offsets = array("I")
    for found in re.finditer(r"^.*$", whole, re.MULTILINE):
        if not chars and "\\" not in found[0]:
            plain = found[0].partition("#")[0].rstrip(_BLANKS)
            yield plain, range(found.start(), found.start() + len(plain))
            continue
        uncommented = _UNCOMMENTED.match(found[0])
        assert uncommented
        continues = False
        for stretch in _STRETCH.finditer(uncommented[0].rstrip(_BLANKS)):
            continues = stretch[0] == "\\"
            if not continues:
                chars.append(stretch[1])
                offsets.extend(range(*(found.start() + at for at in stretch.span(1))))
        if not continues:
            yield "".join(chars), offsets
            chars, offsets = [], array("I")
    yield "".join(chars), offsets


def unreadable(span: Span, fix: str | None = None) -> Diagnostic:
    fix = lookalike_fix(span.text) or fix
    fix = fix or 'write `Key=value`, with "double quotes" around a value that has spaces'
    key = re.match(r"[A-Za-z]\w*(?=\s*[:=])", span.text)
    message = f"Slurm cannot read this setting of `{key[0]}`" if key else "Slurm cannot read this"
    return error(Code.SYNTAX_ERROR, message, span, help=fix)


def checked_pairs(line: Line) -> list[re.Match[str]]:
    """Raises unless the whole line is pairs."""
    pairs, stop = line.pairs()
    if stop is not None:
        raise DiagnosticError(unreadable(line.rest(stop).span))
    return pairs


def _statement(line: Line) -> Statement:
    return line.include() or tuple(
        Pair(Word(it[1], line.span(*it.span(1))), line.part(*it.span(it.lastindex or 0)))
        for it in checked_pairs(line)
    )
