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
from hacfg.why.outline import distinct_lines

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
    """The origin of a value that hacfg wrote. `subject` names the block that its line is about."""
    entry = _entry(table, name)
    found = list(filter(None, (fields.find(each, host, subject) for each in entry.get("from", ()))))
    origin = Origin(
        Kind.DERIVED if found else Kind.DEFAULT,
        name,
        value,
        entry.get("why"),
        _distinct(each.field for each in found),
        distinct_lines(line for each in found for line in each.lines),
    )
    return Derivation(origin, _distinct(lost for each in found for lost in each.overridden))


def _distinct(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
