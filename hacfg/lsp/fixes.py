"""Turns a finding's "did you mean" into an edit of just the word that is wrong."""

import re
from typing import NamedTuple

from rapidfuzz.distance import OSA

from hacfg.diagnostics import Diagnostic, Source, Span, closest
from hacfg.lsp.positions import moved

# A finding may mark more than the word: a head, a string, a path, a list. Widest first.
_WORDS = (r"[^\"']+", r"[^\"'/]+", r"[\w.:/-]+", r"[\w.-]+", r"\w+")


class Fix(NamedTuple):
    span: Span
    text: str


def fix_for(finding: Diagnostic, newest: Source) -> Fix | None:
    """In the newest text, which the check may be a keystroke behind."""
    if not (fix := _suggested(finding)):
        return None
    span = moved(fix.span, newest)
    return Fix(span, fix.text) if span.text and span.line_text == fix.span.line_text else None


def _suggested(finding: Diagnostic) -> Fix | None:
    """None also if the wrong word is not there to replace, as when a constant stands for it."""
    suggestion, span = re.match(r"did you mean `([^`]+)`\?", finding.help or ""), finding.span
    if not suggestion:
        return None
    meant = suggestion[1]
    if span.text.partition(".")[0] == meant != span.text:  # a host, with a domain that it lacks
        return Fix(span, meant)
    words = (word for pattern in _WORDS for word in re.finditer(pattern, span.text))
    typos = [word for word in words if word[0] != meant and _is_typo(word[0], meant)]
    if not typos:
        return None
    wrong = min(typos, key=lambda word: OSA.distance(word[0].lower(), meant.lower()))
    return Fix(span.within(*wrong.span()), meant)


def _is_typo(word: str, meant: str) -> bool:
    """A plugin's prefix may have been left out, or the spaces around an operator."""
    prefixed = "".join(meant.rpartition("/")[:2]) + word
    return any(closest(each, [meant, meant.replace(" ", "")]) for each in (word, prefixed))
