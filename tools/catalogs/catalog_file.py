"""A catalog file, edited line by line so that every other line stays as it is."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import fields_dict

from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from tools.catalogs.literals import key, literal
from tools.catalogs.upstream import RefreshError

_NAME = re.compile(r'"?([^"\s#]+)"? = ')
_FIELD_ORDER = list(fields_dict(Spec))


class CatalogFile:
    def __init__(self, checkout: Path, name: str) -> None:
        self.name, self._path = name, checkout / name
        try:
            text = self._path.read_text(encoding="utf-8")
            self._document = tomllib.loads(text)
        except (OSError, tomllib.TOMLDecodeError) as problem:
            raise RefreshError(f"cannot read {self._path}: {problem}") from None
        self._lines = text.splitlines()
        self.changes: list[str] = []

    @property
    def newest(self) -> Version:
        return Version(self._document["newest"])

    @property
    def tables(self) -> list[str]:
        """As they were before any edit."""
        return list(self._document)

    def entries(self, table: str) -> dict[str, Any]:
        """As they were before any edit."""
        return dict(self._document.get(table, {}))

    def specs(self, table: str) -> dict[str, Spec]:
        """By upper-case name, as they were before any edit."""
        return {name.upper(): Spec(name=name, **each) for name, each in self.entries(table).items()}

    def set_newest(self, release: str) -> None:
        index = next(i for i, line in enumerate(self._lines) if line.startswith("newest = "))
        self._lines[index] = f"newest = {literal(release)}"
        self.changes.append(self._lines[index])

    def add_table(self, table: str) -> None:
        """In order of upper-case names."""
        heads = ((i, line) for i, line in enumerate(self._lines) if line.startswith("["))
        later = (i for i, line in heads if line.strip('["]').upper() > table.upper())
        at = next(later, len(self._lines) + 1) - 1
        self._lines[at:at] = ["", f"[{key(table)}]"]

    def amend(self, table: str, name: str, changed: Mapping[str, Any]) -> None:
        """Adds an entry, or sets some of its fields. None drops a field."""
        old = self.entries(table).get(name, {})
        fields = list(old)
        for new in sorted(changed.keys() - old.keys(), key=_FIELD_ORDER.index):
            later = _FIELD_ORDER[_FIELD_ORDER.index(new) :]
            fields.insert(next((i for i, f in enumerate(fields) if f in later), len(fields)), new)
        merged = {**old, **changed}
        entry = {field: merged[field] for field in fields if merged[field] is not None}
        said = (f"no {f}" if v is None else f"{f} = {literal(v)}" for f, v in changed.items())
        self.put(table, name, entry, ", ".join(said))

    def put(self, table: str, name: str, value: object, what: str) -> None:
        names = self._names(table)
        line = f"{key(name)} = {literal(value)}"
        same = next((i for i, each in names.items() if each == name.upper()), None)
        if same is None:
            earlier = (i for i, each in names.items() if each < name.upper())
            self._lines.insert(max(earlier, default=self._head(table)) + 1, line)
        else:
            self._lines[same] = line
        self.changes.append(f"[{table}] {name}{' (new)' if same is None else ''}: {what}")

    def save(self) -> None:
        if self.changes:
            self._path.write_text("\n".join(self._lines) + "\n", encoding="utf-8")

    def _head(self, table: str) -> int:
        if f"[{key(table)}]" not in self._lines:
            raise RefreshError(f"{self.name} has no table [{table}]")
        return self._lines.index(f"[{key(table)}]")

    def _names(self, table: str) -> dict[int, str]:
        """The upper-case name on each of a table's lines."""
        names = {}
        for index in range(self._head(table) + 1, len(self._lines)):
            if self._lines[index].startswith("["):
                break
            if found := _NAME.match(self._lines[index]):
                names[index] = found[1].upper()
        return names
