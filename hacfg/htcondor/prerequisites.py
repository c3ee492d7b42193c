"""Options that count only with, or without, another, as prerequisites.toml has them."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from attrs import field, frozen

from hacfg.htcondor import constant, typos
from hacfg.htcondor.config import Config, Definition, Origin, split
from hacfg.htcondor.families import is_in_release, unprefixed
from hacfg.htcondor.name_patterns import NAME, alternatives, name_in
from hacfg.htcondor.readers import readers_of_line
from hacfg.htcondor.usage import plain


@frozen(eq=False)
class Row:
    option: tuple[str, ...] = field(converter=alternatives)
    name: str = ".*"
    matches: str | None = None
    needs: tuple[str, ...] = field(converter=alternatives, default="")
    off_by: tuple[str, ...] = field(converter=alternatives, default="")
    guards: tuple[str, ...] = field(converter=alternatives, default="")
    since: str = "0.0"
    until: str | None = None
    loss: str = "the line has no effect"
    fix: str | None = None


@cache
def _tables() -> dict[str, list[Row]]:
    text = Path(__file__).with_name("prerequisites.toml").read_text(encoding="utf-8")
    tables = tomllib.loads(text).items()
    return {name: [Row(guards=row.pop("if", ""), **row) for row in rows] for name, rows in tables}


@lru_cache(maxsize=4096)
def _rows_about(table: str, name: str) -> list[tuple[Row, str, str]]:
    """Each row, with the condition on the option itself, and what stands for <NAME> in it."""
    return [
        (row, pattern, member)
        for row in _tables()[table]
        for pattern in row.option
        if (member := name_in(name, pattern.partition("=")[0])) is not None
        if re.fullmatch(row.name, member)
    ]


@frozen
class Case:
    """A row, and a line of the user's that it is about."""

    config: Config
    row: Row
    line: Definition
    word: str  # of its value that the row is about, if any
    member: str

    def filled(self, conditions: tuple[str, ...]) -> list[str]:
        return [each.replace(NAME, self.member) for each in conditions]

    def holds(self, condition: str) -> bool | None:
        """None if it is not known. An expression may come out true, so it counts as set."""
        config = self.config
        if condition.startswith("!"):
            truth = self.holds(condition[1:])
            return None if truth is None else not truth
        if condition.startswith("$"):
            return condition[1:] in typos.mentioned(config) or (False if config.whole else None)
        name, _, word = condition.partition("=")
        if name != unprefixed(self.line.key) and name in _prefixed(config):
            return None  # one daemon or slot has a value of its own
        value = config.get(name, next(iter(readers_of_line(self.line.key)), None))
        if not (config.whole or (value and value.given)):
            return None
        if not value:
            return False
        if not word:
            return not (value.certain and constant.boolean(value.text) is False)
        return _has(value.text, word) if value.certain else None

    def applies(self, pattern: str) -> bool:
        row, value = self.row, self.config.usage.value(self.line.key)
        if row.matches and not (value and re.search(row.matches, value.text, re.IGNORECASE)):
            return False
        return all(map(self.holds, self.filled((pattern, *row.guards))))


@lru_cache(maxsize=4)
def _prefixed(config: Config) -> set[str]:
    return {plain(key) for key in config.last if plain(key) != key} | config.macros.prefixed


def _has(text: str, word: str) -> bool:
    if word in ("true", "false", "0"):
        return constant.boolean(text) is (word == "true")
    return word.upper() in split(text.upper())


def cases(config: Config, table: str) -> Iterator[Case]:
    version = config.version
    for key, line in config.last.items():
        if line.source is not Origin.FILE or not line.certain:
            continue
        for row, pattern, member in _rows_about(table, unprefixed(key)):
            case = Case(config, row, line, pattern.partition("=")[2], member)
            is_current = version.at_least(row.since) and not (
                row.until and version.at_least(row.until)
            )
            if is_current and is_in_release(config, key) and case.applies(pattern):
                yield case
