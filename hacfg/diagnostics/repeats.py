"""Findings about something that stands twice. Each shows both places."""

from hacfg.diagnostics.codes import Code
from hacfg.diagnostics.diagnostic import Diagnostic, Label, error
from hacfg.diagnostics.source import Span


def declared_twice(what: str, again: Span, first: Span, fix: str) -> Diagnostic:
    return _twice(Code.DUPLICATE_NAME, f"{what} is declared twice", again, first, fix)


def given_twice(key: str, again: Span, first: Span) -> Diagnostic:
    fix = "keep one, or write `override` before the one that wins; to add to a list, write `+=`"
    return _twice(Code.DUPLICATE_KEY, f"`{key}` is given twice", again, first, fix)


def _twice(rule: Code, message: str, again: Span, first: Span, fix: str) -> Diagnostic:
    related = () if first == again else (Label(first, "first here"),)
    return error(rule, message, again, "again here", related=related, help=fix)
