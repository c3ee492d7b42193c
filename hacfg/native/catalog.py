"""Option catalogs: every name that a scheduler knows, with its type and its releases.

docs/extending.md describes the format. A catalog keeps one entry to a line, so a run parses only
the few lines that the site needs.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

from attrs import frozen

from hacfg.model.version import Version


@frozen(kw_only=True)
class Spec:
    """What a catalog says of an option, or of one of its values."""

    name: str
    type: str | None = None
    unit: str | None = None
    min: float | None = None
    max: float | None = None
    bits: int | None = None  # of the parser's integer, if that is wider than `max` needs
    fatal: bool = False  # outside that range or its values; Slurm corrects or ignores others
    if_invalid: str | None = None  # what a bad value does, where no daemon refuses it
    unlimited: str | None = None
    also: tuple[str, ...] = ()
    values: str | None = None
    grammar: str | None = None  # what its text must look like: a row of the scheduler's grammars
    open: bool = False
    prefix: str = ""
    joiner: str = "="
    bare: bool = False
    digits: bool = False
    expr: bool = False
    literal: bool = False
    secret: bool = False
    required: bool = False  # in its file, line or mapping
    plugins: str = ""  # those that know the key, with spaces between; one must be loaded
    alias: str | None = None
    repeats: str | None = None
    since: str | None = None
    deprecated: str | None = None
    ignored: str | None = None
    removed: str | None = None
    use: str | None = None
    same_as: str | None = None  # the newer spelling of just the same thing
    default: str | None = None  # by release: `50; 23.11: 16`
    any_case: bool = False
    exact_case: bool = False  # of a flag that Slurm finds only as it is spelt here
    any_order: bool | str = False  # or the first release in which order does not count
    inherited: bool = True  # from a DEFAULT line
    archive: str | None = None  # the option that keeps the records which this one purges
    takes: str | None = None  # for a change to come into effect
    danger: str | None = None
    danger_if: str | None = None  # "lowered", or an item is "removed"; else any change is one
    danger_since: str | None = None
    loses_jobs: bool = False

    def known_to(self, version: Version) -> bool:
        arrived = not self.since or version.at_least(self.since)
        return arrived and not (self.removed and version.at_least(self.removed))

    def is_read_by(self, version: Version) -> bool:
        return self.known_to(version) and not (self.ignored and version.at_least(self.ignored))

    def default_in(self, version: Version) -> str:
        """Empty if it has none, or none is recorded."""
        first, *changes = (self.default or "").split("; ")
        later = (change.partition(": ") for change in changes)
        return [first, *(text for release, _, text in later if version.at_least(release))][-1]

    def is_ordered_in(self, version: Version) -> bool:
        since = self.any_order
        return not (version.at_least(since) if isinstance(since, str) else since)


class Table(Mapping[str, Spec]):
    """Looks names up without regard to case, as both schedulers do."""

    def __init__(self, text: str) -> None:
        entries = re.findall(r'\n"?([^"\s]++)"? = (\{.*+)', f"\n{text}")
        self._lines = {entry[0].lower(): entry for entry in entries}
        self._specs: dict[str, Spec] = {}

    def __getitem__(self, name: str) -> Spec:
        key = name.lower()
        if key not in self._specs:
            spelling, line = self._lines[key]
            fields = tomllib.loads(f"fields = {line}")["fields"]
            self._specs[key] = Spec(name=spelling, **{**fields, "also": (*fields.get("also", ()),)})
        return self._specs[key]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.lower() in self._lines

    def usual_name(self, name: str) -> str:
        """As the catalog spells it, or the name for which it is an alias."""
        spelling, line = self._lines.get(name.lower(), (name, ""))
        return (self[name].alias or spelling) if "alias" in line else spelling

    def __iter__(self) -> Iterator[str]:
        return (spelling for spelling, _ in self._lines.values())

    def __len__(self) -> int:
        return len(self._lines)


def table_texts(path: Path) -> dict[str, str]:
    """The tables of a TOML file by name, not yet parsed. What comes before them is under ""."""
    head, *rest = re.split(r"\n\[([\w-]+)\]\n", path.read_text(encoding="utf-8"))
    return {"": head, **dict(zip(rest[::2], rest[1::2], strict=True))}


class Catalog:
    def __init__(self, product: str, path: Path, rest: Catalog | None = None) -> None:
        """`rest` has the tables that few runs need."""
        self.product, self.path, self.rest = product, path, rest
        self.table = cache(self._table)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return table_texts(self.path)

    @cached_property
    def newest(self) -> Version:
        return Version(tomllib.loads(self._texts[""])["newest"])

    def _table(self, name: str) -> Table:
        if self.rest and name not in self._texts:
            return self.rest.table(name)
        return Table(self._texts[name])
