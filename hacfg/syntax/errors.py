"""Says what is wrong at the place where the parser stopped, and how to fix it."""

import re
import unicodedata

from hacfg.diagnostics import Code, Diagnostic, Source, Span, error
from hacfg.syntax.brackets import left_open, stray_closer, unbalanced
from hacfg.syntax.typos import TYPOS

_LONGEST_LINE = 500  # that is searched for typos, whose patterns backtrack


def explain(source: Source, offset: int) -> Diagnostic:
    span = source.span(offset, offset + 1)
    explainers = (_invisible, _open_string, stray_closer, left_open, _typo, unbalanced)
    return next(filter(None, (explainer(span) for explainer in explainers)), None) or _unexpected(
        span
    )


def _invisible(span: Span) -> Diagnostic | None:
    char = span.text
    if char in ("", "\n") or char.isprintable():
        return None
    name = unicodedata.name(char, "control character").lower()
    message = f"an invisible character: U+{ord(char):04X}, {name}"
    fix = "this is no text file, or a damaged one; save it as UTF-8"
    fix = fix if char == "\0" else "delete it, or type a plain space"
    return error(Code.SYNTAX_ERROR, message, span, help=fix)


def _open_string(span: Span) -> Diagnostic | None:
    number, column = span.position
    line = span.source.line(number)
    before, rest = line[: column - 1], line[column - 1 :]
    if rest.startswith("'''") and span.source.text.find("'''", span.start + 3) < 0:
        quote = "'''"
    elif re.match(r""""(?!(?:\\.|[^"\\])*+")|'(?![^']*')""", rest):
        quote = span.text
    else:
        return None
    if before.endswith('""'):
        return None  # a typo: three double quotes
    if curly := re.search("[“”‘’]", rest):
        marked = span.source.span(span.start + curly.start(), span.start + curly.end())
        return error(Code.SYNTAX_ERROR, "a curly quote", marked, help=f"use a straight {quote}")
    if not re.search(r"(?:^|[\s=,\[(])$", before[-1:]):
        fix = "delete it, or add the one that opens the string"
        return error(Code.SYNTAX_ERROR, "this quote closes no string", span, help=fix)
    fix = f"close it with {quote}; only '''strings''' may span lines"
    return error(Code.SYNTAX_ERROR, "this string never ends", span, help=fix)


def _typo(span: Span) -> Diagnostic | None:
    number, column = span.position
    line, line_start = span.source.line(number), span.start - column + 1
    if len(line) > _LONGEST_LINE or not span.text:
        return None
    for typo in TYPOS:
        for found in re.finditer(typo.pattern, line):
            if found.start() >= column or line[found.end() : column - 1].strip():
                continue
            if isinstance(typo.fix, str):
                fix = typo.fix
            elif span.secrets_nearby():  # the fix would repeat them
                return None
            else:
                fix = typo.fix(found)
            marked = span.source.span(*(line_start + edge for edge in found.span("at")))
            return error(Code.SYNTAX_ERROR, typo.message, marked, help=fix)
    return None


def _lone_word(end: Span) -> Span | None:
    number, column = end.position
    found = re.match(r"\s*([\w.]+)\s*(?:#|$)", end.source.line(number))
    start = end.start - column + 1
    return found and end.source.span(start + found.start(1), start + found.end(1))


def _unexpected(span: Span) -> Diagnostic:
    if brace := re.match(r"\s*\{", span.source.text[span.start :]):
        marked = span.source.span(span.start + brace.end() - 1, span.start + brace.end())
        fix = "put it on the line that names the block, with no `=`: `keyword name {`"
        return error(Code.SYNTAX_ERROR, "this `{` opens no block", marked, help=fix)
    if span.text in ("", "\n") and (alone := _lone_word(span)):
        fix = f"write `{alone.text} = value` for a setting, or `{alone.text} {{` for a block"
        return error(Code.SYNTAX_ERROR, "this word stands alone", alone, help=fix)
    token = re.match(r"[\w.:/-]{1,60}|\S", span.source.text[span.start :])
    what = f"`{token[0]}`" if token else "end of the line"
    if token and span.secrets_nearby():
        what = "text"
    return error(
        Code.SYNTAX_ERROR,
        f"unexpected {what}",
        span.source.span(span.start, span.start + (token.end() if token else 0)),
        help="write `key = value` or `keyword name { … }`, one to a line or with commas between",
    )
