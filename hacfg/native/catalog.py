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
    unlimited: str | None = None
    also: tuple[str, ...] = ()
    values: str | None = None
    open: bool = False
    prefix: str = ""
    joiner: str = "="
    bare: bool = False
    digits: bool = False
    expr: bool = False
    literal: bool = False
    secret: bool = False
    alias: str | None = None
    repeats: str | None = None
    since: str | None = None
    deprecated: str | None = None
    ignored: str | None = None
    removed: str | None = None
    use: str | None = None
    takes: str | None = None  # for a change to come into effect

    def known_to(self, version: Version) -> bool:
        arrived = not self.since or version.at_least(self.since)
        return arrived and not (self.removed and version.at_least(self.removed))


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

    def __iter__(self) -> Iterator[str]:
        return (spelling for spelling, _ in self._lines.values())

    def __len__(self) -> int:
        return len(self._lines)


class Catalog:
    def __init__(self, product: str, path: Path) -> None:
        self.product, self.path = product, path
        self.table = cache(self._table)

    @cached_property
    def _texts(self) -> dict[str, str]:
        head, *rest = re.split(r"\n\[([\w-]+)\]\n", self.path.read_text(encoding="utf-8"))
        return {"": head, **dict(zip(rest[::2], rest[1::2], strict=True))}

    @cached_property
    def newest(self) -> Version:
        return Version(tomllib.loads(self._texts[""])["newest"])

    def _table(self, name: str) -> Table:
        return Table(self._texts[name])
