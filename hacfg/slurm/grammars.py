"""The forms that Slurm's values must have: grammars.toml, and the test of a text against one."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from attrs import field, frozen

from hacfg.model.version import Version
from hacfg.native.catalog import table_texts

_LONGEST_NUMBER = 18


@frozen(eq=False, kw_only=True)
class Check:
    """One demand on a value."""

    items: str | None = None  # the pattern of an item, if the demand is on each
    when: str | None = None  # it is only for a text that matches this
    given: Mapping[str, str] = field(factory=dict)  # and only where these options match
    since: str | None = None
    before: str | None = None
    must: str | None = None  # matches all of the text
    never: str | None = None  # matches no part of it
    within: tuple[int, int] | None = None  # holds each number in it
    rises_by: int | None = None  # the least by which a range such as `1-3` does
    once: bool = False  # no two items give one name different values
    says: str  # what is wrong, after the name of the option
    refused_by: str | None = None  # a daemon, or "all"
    then: str | None = None  # or else the consequence
    error: bool = False  # which is sure
    fix: str | None = None

    @property
    def is_error(self) -> bool:
        return self.error or bool(self.refused_by)

    def applies_to(self, version: Version) -> bool:
        arrived = not self.since or version.at_least(self.since)
        return arrived and not (self.before and version.at_least(self.before))

    def first_failure(self, text: str) -> str | None:
        """The item that fails, or all of the text."""
        parts = _pattern(self.items).findall(text) if self.items else [text]
        if self.once:
            return _given_again(parts)
        return next((part for part in parts if not self._passes(part)), None)

    def _passes(self, text: str) -> bool:
        if self.when and not matches(self.when, text):
            return True
        if self.must and not matches(self.must, text):
            return False
        if self.never and _pattern(self.never).search(text):
            return False
        return self._numbers_pass(text)

    def _numbers_pass(self, text: str) -> bool:
        if self.within:
            low, high = self.within
            if not all(low <= _number(each) <= high for each in re.findall("[0-9]+", text)):
                return False
        if self.rises_by is None:
            return True
        ranges = re.findall("(?<![0-9])([0-9]++)-([0-9]++)", text)
        return all(_number(end) - _number(start) >= self.rises_by for start, end in ranges)


def _given_again(items: list[str]) -> str | None:
    first: dict[str, str] = {}
    for item in items:
        name, _, value = item.lower().partition("=")
        if first.setdefault(name, value) != value:
            return item
    return None


def _number(digits: str) -> int:
    """Python refuses to convert very many digits."""
    return int(digits.lstrip("0")[:_LONGEST_NUMBER] or 0)


@frozen
class Grammar:
    example: str | None
    checks: tuple[Check, ...]  # only the first that fails is reported
    judges_empty: bool  # elsewhere, an empty value is as good as none


@cache
def _texts() -> dict[str, str]:
    return table_texts(Path(__file__).with_name("grammars.toml"))


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(_texts()[name])


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(Template(text).substitute(_table("parts")), re.IGNORECASE | re.DOTALL)


def matches(pattern: str, text: str) -> bool:
    return bool(_pattern(pattern).fullmatch(text))


def names() -> list[str]:
    return [name for name in _texts() if name not in ("", "parts")]


@cache
def grammar(name: str) -> Grammar:
    table, checks = _table(name), tuple(Check(**row) for row in _rows(name))
    return Grammar(table.get("example"), checks, table.get("judges_empty", False))


def _rows(name: str) -> Iterator[dict[str, Any]]:
    """A row with `like` stands for those of another grammar, which take its other keys."""
    table = _table(name)
    shared = {"items": table["items"]} if "items" in table else {}
    for row in table.get("checks", ()):
        own = shared | {key: value for key, value in row.items() if key != "like"}
        yield from (own | other for other in _rows(row["like"])) if "like" in row else (own,)
