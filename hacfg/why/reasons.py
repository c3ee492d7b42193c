"""Why hacfg writes what it does, from reasons.toml."""

import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from attrs import frozen

from hacfg.model.hostset import Member
from hacfg.why.answer import Kind, Origin
from hacfg.why.fields import Fields
from hacfg.why.outline import each_once

T = TypeVar("T")


@frozen
class Derivation:
    origin: Origin
    overridden: tuple[Origin, ...]  # lines that gave its fields other values


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("reasons.toml").read_text(encoding="utf-8"))


def _entry(table: str, name: str) -> dict[str, Any]:
    entries, name = _tables().get(table, {}).items(), name.upper()
    return next((entry for key, entry in entries if fnmatchcase(name, key.upper())), {})


def derivation(
    fields: Fields, host: Member, table: str, name: str, value: str, subject: str | None = None
) -> Derivation:
    """Of a value that hacfg wrote. `subject` is the name of the block that its line is about."""
    entry = _entry(table, name)
    found = list(filter(None, (fields.find(each, host, subject) for each in entry.get("from", ()))))
    origin = Origin(
        Kind.DERIVED if found else Kind.DEFAULT,
        name,
        value,
        entry.get("why"),
        _distinct(each.field for each in found),
        each_once(line for each in found for line in each.lines),
    )
    return Derivation(origin, _distinct(lost for each in found for lost in each.overridden))


def built_in(table: str, name: str) -> str | None:
    """A program's own default, where no other part of hacfg needs to know it."""
    value: str | None = _tables()["built-in"].get(table, {}).get(name)
    return value


def _distinct(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
