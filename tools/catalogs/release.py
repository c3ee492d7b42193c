"""The release that was read, and how a catalog records the changes in it."""

from typing import Any

from attrs import field, frozen

from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from tools.catalogs.catalog_file import CatalogFile

_FIRST = "8.2"  # of the tables of defaults: a plain value holds from it on


@frozen
class Release:
    version: Version
    newest: Version  # of the catalog, before the refresh

    @property
    def series(self) -> str:
        return self.version.text.rpartition(".")[0]

    @property
    def is_new(self) -> bool:
        return self.version.series > self.newest.series

    @property
    def is_old(self) -> bool:
        return self.version.series < self.newest.series

    @property
    def label(self) -> str:
        """The series; or the patch release, if the catalog already covers the series."""
        return self.series if self.is_new or not self.version.numbers[2] else self.version.text

    def earlier_since(self, spec: Spec) -> dict[str, str]:
        """An earlier `since`, if this release has the entry before its recorded one."""
        is_early = spec.since and not self.version.at_least(spec.since)
        return {"since": self.label} if is_early else {}

    def has_removed(self, spec: Spec) -> bool:
        return bool(spec.removed and self.version.at_least(spec.removed))

    def value_in(self, entry: object) -> Any:
        """What an entry of defaults.toml or metaknobs.toml says of this release. False is none."""
        return _value_at(_history(entry), self.version)

    def with_value(self, entry: object, value: object) -> dict[str, object]:
        """The entry with a value from this release on. Later series keep what they had."""
        history = _history(entry)
        changed = history | {self.label: value}
        if self.is_old:
            major, minor = self.version.series
            following = f"{major}.{minor + 1}"
            changed.setdefault(following, _value_at(history, Version(f"{following}.0")))
        steps: dict[str, object] = {}
        previous: object = False
        for since in sorted(changed, key=lambda each: Version(each).numbers):
            if not is_same(changed[since], previous):
                previous = steps[since] = changed[since]
        return steps


def is_same(one: object, other: object) -> bool:
    """Tells False, which means no value, from the number 0."""
    return one == other and type(one) is type(other)


def _history(entry: object) -> dict[str, object]:
    return entry if isinstance(entry, dict) else {_FIRST: entry}


def _value_at(history: dict[str, object], version: Version) -> object:
    return next((history[since] for since in reversed(history) if version.at_least(since)), False)


@frozen
class Refresh:
    """Edits that are not yet saved, and questions for the maintainer."""

    release: Release
    catalogs: list[CatalogFile]
    questions: list[str] = field(factory=list)
