"""Says what is wrong at the place where the parser stopped, and how to fix it."""

import re
import unicodedata

from hacfg.diagnostics import Code, Diagnostic, Source, Span, error
from hacfg.syntax.brackets import left_open, stray_closer, unbalanced
from hacfg.syntax.typos import TYPOS

_LONGEST_LINE = 500  # that is searched for typos, whose patterns backtrack


def explain(source: Source, offset: int) -> Diagnostic:
    span = source.span(offset, offset + 1)
    for explainer in (_invisible, _open_string, stray_closer, left_open, _typo, unbalanced):
        if finding := explainer(span):
            return finding
    return _unexpected(span)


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
    column = span.position[1]
    before, rest = span.line_text[: column - 1], span.line_text[column - 1 :]
    if rest.startswith("'''") and span.source.text.find("'''", span.start + 3) < 0:
        quote = "'''"
    elif re.match(r""""(?!(?:\\.|[^"\\])*+")|'(?![^']*')""", rest):
        quote = span.text
    else:
        return None
    if before.endswith('""'):
        return None  # a typo: three double quotes
    if curly := re.search("[“”‘’]", rest):
        marked = span.within(*curly.span())
        return error(Code.SYNTAX_ERROR, "a curly quote", marked, help=f"use a straight {quote}")
    if not re.search(r"(?:^|[\s=,\[(])$", before[-1:]):
        fix = "delete it, or add the one that opens the string"
        return error(Code.SYNTAX_ERROR, "this quote closes no string", span, help=fix)
    fix = f"close it with {quote}; only '''strings''' may span lines"
    return error(Code.SYNTAX_ERROR, "this string never ends", span, help=fix)


def _typo(span: Span) -> Diagnostic | None:
    line, column = span.line_text, span.position[1]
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
            marked = _in_line(span, *found.span("at"))
            return error(Code.SYNTAX_ERROR, typo.message, marked, help=fix)
    return None


def _in_line(span: Span, start: int, end: int) -> Span:
    line_start = span.start - span.position[1] + 1
    return span.source.span(line_start + start, line_start + end)


def _unexpected(span: Span) -> Diagnostic:
    if brace := re.match(r"\s*\{", span.source.text[span.start :]):
        marked = span.within(brace.end() - 1, brace.end())
        fix = "put it on the line that names the block, with no `=`: `keyword name {`"
        return error(Code.SYNTAX_ERROR, "this `{` opens no block", marked, help=fix)
    if span.text in ("", "\n") and (word := re.match(r"\s*([\w.]+)\s*(?:#|$)", span.line_text)):
        alone = _in_line(span, *word.span(1))
        fix = f"write `{alone.text} = value` for a setting, or `{alone.text} {{` for a block"
        return error(Code.SYNTAX_ERROR, "this word stands alone", alone, help=fix)
    token = re.match(r"[\w.:/-]{1,60}|\S", span.source.text[span.start :])
    what = f"`{token[0]}`" if token else "end of the line"
    if token and span.secrets_nearby():
        what = "text"
    marked = span.within(0, token.end() if token else 0)
    fix = "write `key = value` or `keyword name { … }`, one to a line or with commas between"
    return error(Code.SYNTAX_ERROR, f"unexpected {what}", marked, help=fix)
