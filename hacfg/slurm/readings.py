"""What an option is in one release and on one line, with defaults and unread files allowed for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import frozen

from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.config import UNLIMITED, Config, File, Record, Value
from hacfg.slurm.defaults import default
from hacfg.slurm.leniency import choice
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import boolean, c_integer, time_in_seconds

_FILE_OF = {table: name for name, table in TABLES.items()}
_NO_LIMIT = ("unlimited", "infinite", "none", "-1")
_NUMBERS = ("int", "size", "duration", "time", "float")


@frozen
class Scope:
    """A config in one release, and perhaps one of its node, partition or other lines."""

    config: Config
    version: Version
    line: Record | None = None


@frozen
class Reading:
    text: str
    value: Value | None  # None: it is left at its default


@frozen
class Option:
    table: str
    name: str
    flag: str = ""  # it stands for the argument of this flag

    @classmethod
    def parse(cls, text: str) -> Option:
        """From `Name`, `table:Name` or `Name.flag`."""
        table, _, name = text.rpartition(":")
        return cls(table or "slurm", *name.split("."))

    @property
    def spec(self) -> Spec:
        return CATALOG.table(self.table)[self.name]

    @property
    def is_on_lines(self) -> bool:
        return self.table not in _FILE_OF

    def words(self, spelling: str = "", text: str | None = None) -> str:
        """Names it for a message, with its text if that is given."""
        name, assigned = spelling or self.name, "" if text is None else f"={text}"
        words = f"`{self.flag}{assigned}` in `{name}`" if self.flag else f"`{name}{assigned}`"
        if self.is_on_lines:
            return f"a {self.table if self.table in ('node', 'partition') else 'line'}'s {words}"
        return words if self.table == "slurm" else f"{_FILE_OF[self.table]}'s {words}"

    def read(self, scope: Scope) -> Reading | None:
        """None if the files do not show it, or the release does not know it."""
        config, line = scope.config, scope.line if self.is_on_lines else None
        file = file_with(config, self.table)
        value = line.get(self.name) if line else file.get(self.name) if file else None
        if value:
            if not CATALOG.table(self.table)[value.spelling].known_to(scope.version):
                return None
            text = value.flags.get(self.flag.lower(), "") if self.flag else value.text
            return Reading(text, value if text or not self.flag else None)
        if not file or not config.shows_options(file) or file.may_misspell(self.name):
            return None
        if self.flag:
            return Reading("", None)
        if line:
            return Reading(default(self.table, self.name, scope.version), None)
        return Reading(config.default(self.name, file.name, scope.version), None)

    def number(self, text: str) -> float | None:
        """A time is in seconds."""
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
        if spec.type == "bool":
            return str(boolean(text))
        if self.flag or spec.type in _NUMBERS:
            return text.lower() if (number := self.number(text)) is None else str(float(number))
        return (text if "/" in text or not text else spec.prefix + text).lower()

    def understands(self, item: str, version: Version) -> bool:
        """A misspelt item has a finding of its own, and may have been meant as any other."""
        spec = self.spec
        if spec.type == "bool":
            return boolean(item) is not None
        if not spec.values or self.flag:
            return spec.type not in _NUMBERS or self.number(item) is not None
        chosen = choice(spec, item) or choice(spec, item.partition(":")[0])
        return chosen.known_to(version) if chosen else spec.open


def file_with(config: Config, table: str) -> File | None:
    """The file that has the options, or the lines, of a table of the catalog."""
    if table in _FILE_OF:
        return config.file(_FILE_OF[table])
    return next((file for file in config.all_files if table in file.by_table), None) or config.slurm


def lines_of(config: Config, table: str) -> Sequence[Record]:
    file = file_with(config, table)
    return file.by_table.get(table, ()) if file else ()
