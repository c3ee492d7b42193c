"""Keeps each statement on its side of every Include that could not be read."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping

from hacfg.importer import literals
from hacfg.importer.document import Comment, Item, Setting, wrapped
from hacfg.importer.draft import Draft
from hacfg.importer.slurm.names import is_path
from hacfg.importer.tables import tabulated
from hacfg.slurm.config import File, Value
from hacfg.slurm.write import INCLUDE

_WHY = "hacfg could not read this file. It may replace what stands above it, not what is below."


class Parts:
    """The parts into which those lines cut slurm.conf, counted from 0."""

    def __init__(self, file: File) -> None:
        self._includes = kept = [each for each in file.unseen if _is_plain(each.path)]
        self._parts: dict[Value, int] = {}
        for values, cuts in (
            (file.settings, [each.settings_before for each in kept]),
            ([line.name for line in file.lines], [each.records_before for each in kept]),
        ):
            if cuts:
                self._parts |= {it: bisect_right(cuts, index) for index, it in enumerate(values)}

    def of(self, value: Value | None) -> int:
        return self._parts.get(value, 0) if value else 0

    def arranged(
        self, items: Iterable[Item], origins: Mapping[Item, Value], draft: Draft
    ) -> Iterator[Item]:
        parts, part = [list[Item]() for _ in range(len(self._includes) + 1)], 0
        for item in items:
            part = part if isinstance(item, Comment) else self.of(origins.get(item))
            parts[part].append(item)
        yield from tabulated(parts[0], draft)
        for include, own in zip(self._includes, parts[1:], strict=True):
            yield Setting(
                INCLUDE, literals.string(posixpath.normpath(include.path)), comments=wrapped(_WHY)
            )
            yield from (Comment(), *tabulated(own, draft))


def _is_plain(path: str) -> bool:
    """Slurm refuses the others, and the report shows that their lines are gone."""
    return is_path(posixpath.normpath(path)) and not re.search(r'[*"%]|/=', path)
