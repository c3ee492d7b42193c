"""Finds the blocks that are alike, and those of other kinds that go with them by name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from hacfg.importer.cells import Row

MIN_ROWS = 10  # fewer read better as they are
_JOINABLE = ("partition", "account", "qos")
_MIN_OVERLAP = 0.75
_AFFIX = re.compile(r"[_.-]")


@frozen(eq=False)
class Family:
    """Blocks of one form, each with the label `prefix + name + suffix`."""

    prefix: str
    suffix: str
    rows: Mapping[str, Row]  # by name

    def only(self, names: Sequence[str]) -> "Family":
        return Family(self.prefix, self.suffix, {name: self.rows[name] for name in names})


def tables_among(rows: Sequence[Row]) -> Iterator[list[Family]]:
    """The families of each table. All have the same names, and no block is in two."""
    while families := _families(rows):
        best = max((_joined(first, families) for first in families), key=_merit)
        yield best
        taken = {row for family in best for row in family.rows.values()}
        rows = [row for row in rows if row not in taken]


def _merit(table: Sequence[Family]) -> tuple[int, int]:
    return sum(len(it.rows) for it in table), -sum(len(it.prefix + it.suffix) for it in table)


def _families(rows: Sequence[Row]) -> list[Family]:
    found: dict[tuple[object, str, str], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        for prefix, name, suffix in _readings(row):
            found[row.form, prefix, suffix].setdefault(name, row)
    return [Family(*key[1:], own) for key, own in found.items() if len(own) >= MIN_ROWS]


def _readings(row: Row) -> Iterator[tuple[str, str, str]]:
    """`p_lab1` may be that name, or `lab1` with a prefix."""
    label = row.label
    marks = [each.start() for each in _AFFIX.finditer(label)] if row.kind in _JOINABLE else []
    for start in (0, *(at + 1 for at in marks[:1])):
        for end in (len(label), *marks[-1:]):
            if start < end:
                yield label[:start], label[start:end], label[end:]


def _joined(first: Family, families: Sequence[Family]) -> list[Family]:
    table, names = [first], list(first.rows)
    taken = set(first.rows.values())
    others = filter(_is_joinable, families) if _is_joinable(first) else ()
    for other in sorted(others, key=lambda it: -len(it.rows.keys() & first.rows.keys())):
        shared = [name for name in names if name in other.rows and other.rows[name] not in taken]
        if len(shared) >= max(MIN_ROWS, _MIN_OVERLAP * len(names)):
            table, names = [*table, other], shared
            taken.update(other.rows[name] for name in shared)
    return [family.only(names) for family in table]


def _is_joinable(family: Family) -> bool:
    return next(iter(family.rows.values())).kind in _JOINABLE
