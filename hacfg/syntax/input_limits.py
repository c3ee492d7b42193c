"""Checks a text against the limits before it is parsed, at a small part of the cost."""

import re

from hacfg.diagnostics import DiagnosticError, Source, Span, limits
from hacfg.diagnostics.limits import Budget, OverLimit

# An open string runs to its line's end, or each of its quotes would start the search anew.
STRING_OR_COMMENT = r"""(?s:'''.*?(?:'''(?!')|\Z))|"(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?|#[^\n]*+"""
_TOKEN = rf"[\w.:/-]++|{STRING_OR_COMMENT}|[^ \t]"
_BRACKET = re.compile(rf"{STRING_OR_COMMENT}|[][{{}}()]")
_STEPS = {**dict.fromkeys("{[(", 1), **dict.fromkeys("}])", -1)}
SHORTEN = "use host ranges, and look for a file that is included again and again"


def check_line_length(source: Source) -> None:
    text, most = source.text, limits.LINE_LENGTH
    if len(text) > most and (found := re.search(rf"(?m)^.{{{most + 1}}}", text)):
        message = f"this line is longer than {most:,} characters"
        raise OverLimit(message, source.span(found.start(), found.start() + 1), "split it")


def token_budget() -> Budget:
    return Budget(limits.TOKENS, "the site has more than {} words and signs", SHORTEN)


def count_tokens(source: Source) -> int:
    """It stops counting once past the limit."""
    return re.subn(_TOKEN, "", source.text, count=limits.TOKENS + 1)[1]


def check_nesting(source: Source) -> None:
    """Raises DiagnosticError, as for any other file that cannot be parsed."""
    depth = 0
    for found in _BRACKET.finditer(source.text):
        depth += _STEPS.get(found[0], 0)
        if depth > limits.NESTING:
            raise DiagnosticError(nested_too_deeply(source.span(*found.span())).diagnostic)


def nested_too_deeply(span: Span) -> OverLimit:
    message = f"blocks or brackets are nested too deeply: more than {limits.NESTING} levels"
    return OverLimit(message, span, "close those that were left open, or flatten them")
