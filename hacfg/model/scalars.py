"""The first step in reading any value, for topology fields and native options alike."""

import re

from hacfg.diagnostics import AlreadyReported, Code, Diagnostic, error
from hacfg.syntax.tree import Broken, Cell, Chain, ListOf, Text, Value, Word

INTEGER = re.compile(r"-?[0-9]{1,20}")
_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


class InvalidValue(Exception):
    """A value that is not of the kind wanted. Whoever knows the key makes it a diagnostic."""

    def __init__(self, value: Value, wanted: str, fix: str | None = None) -> None:
        super().__init__(wanted)
        self.value, self.wanted, self.fix = value, wanted, fix

    def about(self, key: str, rule: Code) -> Diagnostic:
        message = f"`{key}` takes {self.wanted}, not {_shown(self.value)}"
        return error(rule, message, self.value.span, help=self.fix or f"write {self.wanted}")


def _shown(value: Value) -> str:
    match value:
        case ListOf():
            return "a list"
        case Chain():
            return "an expression"
        case Word(text) | Text(text) if "\n" in text:
            return "several lines"
        case Word(text) | Text(text) if text:
            return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"
    return "an empty string"


def text_of(value: Value, wanted: str) -> str:
    """The text of a bare token or a string."""
    match value:
        case Word(text) | Text(text):
            return text
        case Broken():
            raise AlreadyReported
        case Chain():
            fix = "`+`, `-` and `&` work on host sets only; quote other text"
            raise InvalidValue(value, wanted, fix)
    raise InvalidValue(value, wanted, "give one value, without brackets")


def number_text(value: Value, wanted: str) -> str:
    """An export may write a column of whole numbers as `20.0`."""
    text = text_of(value, wanted)
    return text.removesuffix(".0") if isinstance(value, Cell) else text


def matching(value: Value, pattern: str, wanted: str, fix: str | None = None) -> str:
    text = text_of(value, wanted)
    if not re.fullmatch(pattern, text, re.ASCII):
        raise InvalidValue(value, wanted, fix)
    return text


def boolean(value: Value) -> bool:
    text = text_of(value, "`true` or `false`")
    if text in ("true", "false"):
        return text == "true"
    meant = truth_of(text)
    if isinstance(value, Cell) and meant is not None:  # a spreadsheet saves `true` as `TRUE`
        return meant
    fix = None if meant is None else f"write `{str(meant).lower()}`"
    raise InvalidValue(value, "`true` or `false`", fix)


def truth_of(text: str) -> bool | None:
    """What a boolean in any usual spelling means."""
    return True if text.lower() in _TRUE else False if text.lower() in _FALSE else None
