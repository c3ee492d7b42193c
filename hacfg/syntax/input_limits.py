"""Checks a text against the limits before it is parsed, at a small part of the cost."""

import re
from itertools import accumulate, compress

from hacfg.diagnostics import DiagnosticError, Source, Span, limits
from hacfg.diagnostics.limits import Budget, OverLimit

# An open string runs to its line's end, or each of its quotes would start the search anew.
STRING_OR_COMMENT = r"""(?s:'''.*?(?:'''(?!')|\Z))|"(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?|#[^\n]*+"""
_TOKEN = re.compile(rf"[\w.:/-]++|{STRING_OR_COMMENT}|[^ \t]")
_BRACKET = re.compile(rf"{STRING_OR_COMMENT}|[][{{}}()]")
_LONG_LINE = re.compile(rf"(?m)^.{{{limits.LINE_LENGTH + 1}}}")
_STEPS = {**dict.fromkeys("{[(", 1), **dict.fromkeys("}])", -1)}
SHORTEN = "use host ranges, and look for a file that is included again and again"


def check_line_length(source: Source) -> None:
    text = source.text
    if len(text) > limits.LINE_LENGTH and (found := _LONG_LINE.search(text)):
        message = f"this line is longer than {limits.LINE_LENGTH:,} characters"
        raise OverLimit(message, source.span(found.start(), found.start() + 1), "split it")


def token_budget() -> Budget:
    return Budget(limits.TOKENS, "the site has more than {} words and signs", SHORTEN)


def count_tokens(source: Source) -> int:
    """It stops counting once past the limit."""
    return _TOKEN.subn("", source.text, limits.TOKENS + 1)[1]


def check_nesting(source: Source) -> None:
    """Raises DiagnosticError, as for any other file that cannot be parsed."""
    steps = filter(None, map(_STEPS.get, _BRACKET.findall(source.text)))
    too_deep = map(limits.NESTING.__lt__, accumulate(steps))
    brackets = (found for found in _BRACKET.finditer(source.text) if found[0] in _STEPS)
    if any(passed := list(too_deep)):
        first = source.span(*next(compress(brackets, passed)).span())
        raise DiagnosticError(nested_too_deeply(first).diagnostic)


def nested_too_deeply(span: Span) -> OverLimit:
    message = f"blocks or brackets are nested too deeply: more than {limits.NESTING} levels"
    return OverLimit(message, span, "close those that were left open, or flatten them")
