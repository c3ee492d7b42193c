"""Finds the secrets in a text, or in the value of an option."""

from string import ascii_lowercase, ascii_uppercase

from hacfg.diagnostics.secrecy import values
from hacfg.diagnostics.secrecy.assignments import by_name
from hacfg.diagnostics.secrecy.forms import by_form
from hacfg.diagnostics.secrecy.found import Found
from hacfg.diagnostics.secrecy.names import kind_of, strength_of

_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)  # `str.lower` may change the length


def scan(text: str, *, is_program: bool = False) -> list[Found]:
    """Both the certain and the suspect, in reading order. They may overlap."""
    lowered = text.lower() if text.isascii() else text.translate(_LOWER)
    return sorted({*by_form(text, lowered), *by_name(text, lowered, is_program=is_program)})


def secrets_in(text: str, *, is_program: bool = False) -> list[Found]:
    return [found for found in scan(text, is_program=is_program) if found.certain]


def scan_option(name: str, value: str) -> list[Found]:
    """The certain secrets in a value that a reader has parted from its name."""
    bare, strength = value.strip("\"' \t\n"), strength_of(name)
    if values.is_secret(bare[1:] if values.is_like_a_variable(bare) else bare, strength):
        start = value.index(bare)
        return [Found(start, start + len(bare), kind_of(name))]
    return secrets_in(value)


def holds_secret(name: str, value: str) -> bool:
    return bool(scan_option(name, value))


def may_hold_secret(text: str) -> bool:
    return bool(scan(text))
