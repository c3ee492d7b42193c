"""Finds the bracket that is missing or spare. The parser notices only far below it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from hacfg.diagnostics import Code, Diagnostic, Label, Source, Span, error
from hacfg.syntax.input_limits import STRING_OR_COMMENT

CLOSING = {"{": "}", "[": "]", "(": ")"}
_MARK = re.compile(
    rf"(?m)(?P<indent>^[ \t]*+)(?=[^\n#])|{STRING_OR_COMMENT}|(?P<bracket>[][{{}}()])"
)
_STATEMENT = r"\s*(?:\}|[\w.]+\s*\+?=\s|[a-z]+ [^#]*\{)"


class _Line(NamedTuple):
    """One with code on it."""

    indent: int
    start: Span  # its first character
    opened: tuple[Span, ...]  # the brackets that are open there


def stray_closer(span: Span) -> Diagnostic | None:
    """For a `]` or `)` at which the parser stopped."""
    if span.text not in ("]", ")"):
        return None
    _, opened = _scan(span.source, span.start)
    if opened and opened[-1].text != "{":
        return None
    fix = f"delete it, or add its `{'[' if span.text == ']' else '('}`"
    return error(Code.SYNTAX_ERROR, f"this `{span.text}` closes nothing", span, help=fix)


def left_open(span: Span) -> Diagnostic | None:
    """For a list or parenthesis that has run on into the next statement."""
    if not re.match(_STATEMENT, span.line_text):
        return None
    lines, _ = _scan(span.source, span.start)
    if not lines or not lines[-1].opened or (last := lines[-1].opened[-1]).text == "{":
        return None
    return _never_closed([], last)


def unbalanced(span: Span) -> Diagnostic | None:
    """A bracket that is still open where it has to be closed, or a brace that is closed twice."""
    lines, opened = _scan(span.source, span.start)
    if not opened:
        return _spare_brace(lines, span) if span.text == "}" else None
    last = opened[-1]
    if not span.text:
        return _never_closed(lines, last)
    if last.text == "{":
        return None
    message = "expected `,` or `]`" if last.text == "[" else "expected `)`"
    fix = "put commas between items, quote those that hold other signs, and close the bracket"
    return error(Code.SYNTAX_ERROR, message, span, related=(Label(last, "opened here"),), help=fix)


def _scan(source: Source, end: int) -> tuple[list[_Line], tuple[Span, ...]]:
    """The lines that start up to `end`, and the brackets that are open there."""
    lines: list[_Line] = []
    opened: tuple[Span, ...] = ()
    for found in _MARK.finditer(source.text, 0, end + 1):
        if found["indent"] is not None:
            start = source.span(found.end(), found.end() + 1)
            lines.append(_Line(len(found[0].expandtabs()), start, opened))
        elif found["bracket"] and found.start() < end:
            opened = (*opened, source.span(*found.span())) if found[0] in CLOSING else opened[:-1]
    return lines, opened


def _never_closed(lines: list[_Line], last: Span) -> Diagnostic:
    opener, related = next(_left_by_indentation(lines), (last, ()))
    message, fix = f"this `{opener.text}` is never closed", f"add `{CLOSING[opener.text]}`"
    return error(Code.SYNTAX_ERROR, message, opener, related=related, help=fix)


def _left_by_indentation(lines: list[_Line]) -> Iterator[tuple[Span, tuple[Label, ...]]]:
    """Open braces, each with a line that is indented as if it were closed."""
    heads: dict[Span, _Line] = {}
    for before, line in pairwise(lines):
        heads.update((each, before) for each in line.opened if each not in heads)
        if not line.opened or line.opened[-1].text != "{":
            continue
        brace = line.opened[-1]
        head, closes = heads[brace], line.start.text == "}"
        is_one_line = before is head and _rest_of_line(brace).strip("{ \t")
        is_laid_out = is_one_line or before.indent > head.indent
        if is_laid_out and line.indent + closes <= head.indent:
            yield brace, (Label(line.start, "by its indentation, it ends before this line"),)


def _spare_brace(lines: list[_Line], closer: Span) -> Diagnostic:
    heads: dict[int, _Line] = {}  # the latest line of each indentation
    for line in lines:
        head = heads.get(line.indent)
        if line.start.text == "}" and head and head.opened == line.opened:
            text = _rest_of_line(head.start).rstrip()
            if re.fullmatch(r"[a-z][^={}]*", text):
                message, fix = "this block has no `{`", "add one at the end of this line"
                marked, end = head.start.within(0, len(text)), Label(line.start, "it ends here")
                return error(Code.SYNTAX_ERROR, message, marked, related=(end,), help=fix)
        heads[line.indent] = line
    fix = "delete it, or an earlier `}` that ends its block too soon"
    return error(Code.SYNTAX_ERROR, "this `}` closes nothing", closer, help=fix)


def _rest_of_line(span: Span) -> str:
    return span.line_text[span.position[1] - 1 :].partition("#")[0]
