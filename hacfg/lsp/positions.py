"""Between the compiler's offsets and an editor's positions, and between two versions of a text."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, takewhile

from attrs import frozen
from lsprotocol import types

from hacfg.diagnostics import Source, Span


@frozen
class PositionCodec:
    """Editors count columns in UTF-16 or UTF-8 units. Line ends need no care: they start lines."""

    width: Callable[[str], int]

    def position(self, source: Source, offset: int) -> types.Position:
        line, column = source.position(min(offset, len(source.text)))
        return types.Position(line - 1, self.width(source.line(line)[: column - 1]))

    def range(self, span: Span) -> types.Range:
        return types.Range(*(self.position(span.source, at) for at in (span.start, span.end)))

    def offset(self, source: Source, position: types.Position) -> int:
        """A position past the end of its line, or of the text, stands for that end."""
        lines = source.text.split("\n")
        if position.line >= len(lines):
            return len(source.text)
        widths = accumulate(map(self.width, lines[position.line]))
        column = sum(1 for _ in takewhile(position.character.__ge__, widths))
        return sum(map(len, lines[: position.line])) + position.line + column


def differences(old: Source, new: str) -> Iterator[tuple[Span, str]]:
    """The runs of lines that differ, each with what takes its place."""
    before, after = _lines(old.text), _lines(new)
    starts = [0, *accumulate(map(len, before))]
    for kind, first, end, new_first, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield old.span(starts[first], starts[end]), "".join(after[new_first:new_end])


def moved(span: Span, newer: Source) -> Span:
    """Where a span of the last good text is by now. In lines that have changed, it is a guess."""
    start = span.start
    for old, new in differences(span.source, newer.text) if span.source.text != newer.text else ():
        if old.end <= span.start:
            start += len(new) - len(old.text)
        elif old.start <= span.start:
            start += old.start - span.start + max(new.find(span.text), 0)
    end = start + len(span.text)
    return newer.span(start, end if newer.text[start:end] == span.text else start)


def _lines(text: str) -> list[str]:
    """`splitlines` would also split at a form feed."""
    *whole, last = text.split("\n")
    return [*(f"{line}\n" for line in whole), last]
