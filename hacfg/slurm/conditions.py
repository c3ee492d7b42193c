"""Conditions on Slurm's settings, as the catalog of constraints writes them.

    SlurmSchedLogFile                    it is written, and not empty
    SuspendTimeout changed               it is written, and is not the default
    SelectType is select/linear          the value in effect is this; also `is not`
    PrologFlags has Contain|X11          one of its items or flags is. In both, `*` is a wildcard
    FirstJobId > MaxJobId                also `>=`, `<` and `<=`, with an option or a number
    SchedulerParameters.bf_window > 0    the argument of a flag

`A|B` names either option, and ` or ` joins conditions. An option is of slurm.conf, unless it starts
with another table of the catalog: `slurmdbd:`, `cgroup:`, `node:`, `partition:` and so on. Times
are compared in seconds. A condition that the files do not decide is None.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache

from attrs import evolve, frozen

from hacfg.diagnostics import Span, in_words
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.config import UNLIMITED, Config, File, Record, Value
from hacfg.slurm.defaults import default
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import boolean, c_integer, list_items, time_in_seconds

_FILE_OF = {table: name for name, table in TABLES.items()}
_ORDERS = {
    ">": (operator.gt, "above"),
    ">=": (operator.ge, "not below"),
    "<": (operator.lt, "below"),
    "<=": (operator.le, "not above"),
}
_SYNTAX = re.compile(r"(\S+)(?: (changed|is not|is|has|[<>]=?)(?: (\S+))?)?")
_NO_LIMIT = ("unlimited", "infinite", "none", "-1")


@frozen
class Scope:
    """Where conditions are judged: in a release, and perhaps on one node or partition line."""

    config: Config
    version: Version
    line: Record | None = None


@frozen
class Reading:
    """What an option is in a scope."""

    text: str
    value: Value | None  # None: it is left at its default


@frozen
class Option:
    table: str
    name: str
    flag: str = ""  # it stands for the argument of this flag

    @classmethod
    def parse(cls, text: str) -> list[Option]:
        table, _, names = text.rpartition(":")
        return [cls(table or "slurm", *name.split(".")) for name in names.split("|")]

    @property
    def spec(self) -> Spec:
        return CATALOG.table(self.table)[self.name]

    @property
    def is_on_lines(self) -> bool:
        return self.table not in _FILE_OF

    def words(self, what: str = "") -> str:
        name = f"`{self.flag}` in `{self.name}`" if self.flag else f"`{what or self.name}`"
        if self.is_on_lines:
            return f"a {self.table}'s {name}"
        return name if self.table == "slurm" else f"{_FILE_OF[self.table]}'s {name}"

    def read(self, scope: Scope) -> Reading | None:
        """None if the files do not show it, or the release does not know it."""
        config, line = scope.config, scope.line if self.is_on_lines else None
        file = file_with(config, self.table)
        value = line.get(self.name) if line else file.get(self.name) if file else None
        if value:
            is_read = CATALOG.table(self.table)[value.spelling].known_to(scope.version)
            reading = Reading(value.text, value) if is_read else None
        elif not file or not config.shows_options(file):
            reading = None
        elif line:
            reading = Reading(default(self.table, self.name, scope.version), None)
        else:
            reading = Reading(config.default(self.name, file.name, scope.version), None)
        if reading and self.flag:
            argument = value.flags.get(self.flag.lower()) if value else None
            return Reading(argument or "", value if argument else None)
        return reading

    def number(self, text: str) -> float | None:
        if text.lower() in _NO_LIMIT:
            return UNLIMITED
        spec = CATALOG.table(self.spec.values or "")[self.flag] if self.flag else self.spec
        if spec.type == "time":
            return time_in_seconds(text)
        if spec.type == "float":
            return float(text) if re.fullmatch(r"[0-9]{1,20}(\.[0-9]{0,20})?", text) else None
        number = c_integer(text)
        return number * 60 if number and spec.unit == "min" else number

    def normal(self, text: str) -> str:
        """One spelling for all that mean the same."""
        spec = self.spec
        if spec.type == "bool" and not self.flag:
            return str(boolean(text))
        if self.flag or spec.type in ("int", "size", "duration", "time", "float"):
            return text if (number := self.number(text)) is None else str(float(number))
        return (text if "/" in text or not text else spec.prefix + text).lower()

    def understands(self, item: str, version: Version) -> bool:
        """A misspelt item has a finding of its own, and may have been meant as any other."""
        if not self.spec.values or self.spec.open or self.flag or not item:
            return True
        table = CATALOG.table(self.spec.values)
        spec = table.get(item) or table.get(self.normal(item)) or table.get(item.partition(":")[0])
        return bool(spec and spec.known_to(version))


@frozen
class Fact:
    """Why a condition holds."""

    words: str
    places: tuple[tuple[Value, Span], ...] = ()  # none if it holds by default


@frozen
class Test:
    option: Option
    verb: str  # empty for "is written"
    operands: tuple[str, ...]

    @property
    def other(self) -> Option | None:
        """What it is compared with, unless that is a number."""
        is_option = self.verb in _ORDERS and not self.operands[0].isdecimal()
        return Option.parse(self.operands[0])[0] if is_option else None

    @property
    def words(self) -> str:
        option = self.option
        if self.verb == "is":
            return in_words((option.words(f"{option.name}={it}") for it in self.operands), "or")
        listed = in_words((f"`{each}`" for each in self.operands), "or")
        if self.verb == "has":
            return f"{listed} in {option.words()}"
        if self.verb == "is not":
            return f"{option.words()} other than {listed}"
        if self.verb in _ORDERS:
            bound = self.other.words() if self.other else self.operands[0]
            return f"{option.words()} {_ORDERS[self.verb][1]} {bound}"
        return option.words()

    def judge(self, scope: Scope) -> Fact | bool | None:
        """A fact if it holds, False if not. An option of other lines holds if it does on any."""
        table = self.option.table
        if self.option.is_on_lines and not (scope.line and scope.line.table == table):
            lines, file = lines_of(scope.config, table), file_with(scope.config, table)
            found = any_of(self.judge(evolve(scope, line=line)) for line in lines)
            return found if found or (file and file.whole) else None
        if not (reading := self.option.read(scope)):
            return None
        if self.verb in _ORDERS:
            return self._compare(reading, scope)
        if self.verb == "has":
            return self._find_item(reading, scope)
        option, text = self.option, reading.text
        if self.verb in ("is", "is not"):
            if not all(option.understands(each, scope.version) for each in list_items(text)):
                return None
            is_listed = self._matches(text)
            return is_listed == (self.verb == "is") and _fact(option, reading, shown=True)
        usual = default(option.table, option.name, scope.version) if self.verb else ""
        is_usual = bool(usual) and option.normal(text) == option.normal(usual)
        return bool(reading.value and text and not is_usual) and _fact(option, reading)

    def _matches(self, text: str) -> bool:
        normal = self.option.normal
        return any(fnmatchcase(normal(text), normal(each)) for each in self.operands)

    def _find_item(self, reading: Reading, scope: Scope) -> Fact | bool | None:
        option, value = self.option, reading.value
        items = [item.lstrip("=").partition("=")[0] for item in list_items(reading.text)]
        understood = [item for item in items if option.understands(item, scope.version)]
        for item in understood:
            if self._matches(item):
                places = ((value, value.span_of(item)),) if value else ()
                return Fact(f"`{item}` in {option.words(value.spelling if value else '')}", places)
        return False if understood == items else None

    def _compare(self, reading: Reading, scope: Scope) -> Fact | bool | None:
        other = self.other
        bound = other.read(scope) if other else Reading(self.operands[0], None)
        if not bound:
            return None
        if not reading.text or not bound.text:
            return False
        left = self.option.number(reading.text)
        right = other.number(bound.text) if other else int(bound.text)
        if left is None or right is None:
            return None
        holds, order = _ORDERS[self.verb]
        if not holds(left, right):
            return False
        first = _fact(self.option, reading, shown=True)
        if not other:
            return first
        second = _fact(other, bound, shown=True)
        return Fact(f"{first.words} is {order} {second.words}", first.places + second.places)


def _fact(option: Option, reading: Reading, *, shown: bool = False) -> Fact:
    value = reading.value
    name = value.spelling if value else option.name
    if shown and option.flag:
        words = f"`{option.flag}={reading.text}` in `{name}`"
    else:
        words = option.words(f"{name}={reading.text}" if shown else name)
    if not value:
        return Fact(f"the default {words}")
    return Fact(words, ((value, value.span_of(option.flag) if option.flag else value.span),))


@frozen
class Condition:
    """It holds if any of its tests does."""

    tests: tuple[Test, ...]

    @property
    def options(self) -> Iterator[Option]:
        return (it for test in self.tests for it in (test.option, test.other) if it)

    @property
    def words(self) -> str:
        return in_words((test.words for test in self.tests), "or")

    def judge(self, scope: Scope) -> Fact | bool | None:
        return any_of(test.judge(scope) for test in self.tests)


@cache
def condition(text: str) -> Condition:
    tests = []
    for part in text.split(" or "):
        found = _SYNTAX.fullmatch(part)
        assert found, text
        operands = tuple(found[3].split("|")) if found[3] else ()
        tests += [Test(option, found[2] or "", operands) for option in Option.parse(found[1])]
    return Condition(tuple(tests))


def any_of(verdicts: Iterable[Fact | bool | None]) -> Fact | bool | None:
    result: bool | None = False
    for verdict in verdicts:
        if verdict:
            return verdict
        if verdict is None:
            result = None
    return result


def file_with(config: Config, table: str) -> File | None:
    """The file that has the options, or the lines, of a table of the catalog."""
    if table in _FILE_OF:
        return config.by_name.get(_FILE_OF[table])
    return next((file for file in config.files if table in file.by_table), None) or config.slurm


def lines_of(config: Config, table: str) -> Sequence[Record]:
    file = file_with(config, table)
    return file.by_table.get(table, ()) if file else ()
