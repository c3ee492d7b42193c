"""Diagnostics as text for people."""

from collections.abc import Iterator

from hacfg.diagnostics.diagnostic import Diagnostic, Label, Severity
from hacfg.diagnostics.wording import plural

_COLOURS = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.NOTE: "1;32"}
_FRAME, _BOLD = "1;34", "1"
_LONGEST_LINE = 160
_MOST_REPEATS = 3


def as_text(diagnostic: Diagnostic, *, colour: bool = False, hosts: str = "") -> str:
    """`hosts` is shown for a finding whose place does not say whom it concerns."""
    return "\n".join(_Renderer(diagnostic, colour).lines(hosts))


class _Renderer:
    def __init__(self, diagnostic: Diagnostic, colour: bool) -> None:
        self._found = diagnostic
        self._colour = colour
        self._accent = _COLOURS[diagnostic.severity]
        labels = (Label(diagnostic.span, diagnostic.label), *diagnostic.related)
        labels += tuple(_repeats(diagnostic))
        self._labels = [label for label in labels if label.span.source.text]
        self._gutter = max([2, *(len(str(label.span.position[0])) for label in self._labels)])

    def lines(self, hosts: str) -> Iterator[str]:
        found, margin = self._found, " " * self._gutter
        heading = self._paint(f"{found.severity}[{found.rule}]", self._accent)
        yield heading + self._paint(f": {found.message}", _BOLD)
        if found.file and found.line is None:
            yield f"{margin}{self._paint('-->', _FRAME)} {printable(found.file)}"
        yield from self._excerpts(margin)
        if found.consequence:
            yield f"{margin} {self._paint('=', _FRAME)} {printable(found.consequence)}"
        if hosts:
            yield f"{margin}{self._paint('on:', _BOLD)}   {printable(hosts)}"
        if found.help:
            yield f"{margin}{self._paint('help:', _BOLD)} {printable(found.help)}"

    def _excerpts(self, margin: str) -> Iterator[str]:
        bar = self._paint("|", _FRAME)
        last_source, last_code = None, None
        for label in self._labels:
            source, (line, column) = label.span.source, label.span.position
            if source is not last_source:
                place = printable(f"{source.name}:{line}:{column}")
                yield f"{margin}{self._paint('-->', _FRAME)} {place}"
                yield f"{margin} {bar}"
            text, indent, width = _excerpt(label)
            code = f"{self._paint(str(line).rjust(self._gutter), _FRAME)} {bar} {text}".rstrip()
            if code != last_code:
                yield code
            primary = label is self._labels[0]
            marks = f"{('^' if primary else '-') * width} {label.text}".rstrip()
            painted = self._paint(marks, self._accent if primary else _FRAME)
            yield f"{margin} {bar} {' ' * indent}{painted}"
            last_source, last_code = source, code

    def _paint(self, text: str, style: str) -> str:
        text = printable(text)
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour else text


def _repeats(diagnostic: Diagnostic) -> Iterator[Label]:
    shown, unshown = diagnostic.repeats[:_MOST_REPEATS], diagnostic.repeats[_MOST_REPEATS:]
    for span in shown:
        more = f", and in {plural(len(unshown), 'more place')}" if unshown else ""
        yield Label(span, f"here too{more if span is shown[-1] else ''}")


def _excerpt(label: Label) -> tuple[str, int, int]:
    """The label's first line as shown, where its marks begin, and how many there are."""
    number, column = label.span.position
    line = label.span.source.shown.line(number)
    end = column - 1 + label.span.end - label.span.start
    before, marked, after = map(printable, (line[: column - 1], line[column - 1 : end], line[end:]))
    if len(line) > _LONGEST_LINE:
        keep = _LONGEST_LINE // 3
        before = before if len(before) <= keep else "..." + before[-keep:]
        marked, after = (it if len(it) <= keep else it[:keep] + "..." for it in (marked, after))
    return before + marked + after, len(before), max(len(marked), 1)


def printable(text: str) -> str:
    """Text from a site or a daemon must not drive the terminal."""
    text = text.replace("\t", "    ")
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
