"""Merges the statements of many hosts: what all share once, and the rest in `on` blocks."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from hacfg.importer.htcondor.statements import Statement

ScriptIndices = tuple[int, ...]  # positions among the scripts
T = TypeVar("T", int, tuple[int, int])


class _Floors(Generic[T]):
    """For one script: the places that its next statement has to come after."""

    def __init__(self, lowest: T) -> None:
        self._barrier: T = lowest
        self._highest: T = lowest
        self._by_name: dict[str, T] = {}

    def of(self, statement: Statement) -> T:
        if statement.is_opaque:
            return self._highest
        floors: list[T] = [self._by_name.get(name, self._barrier) for name in statement.touches]
        return max(self._barrier, max(floors, default=self._barrier))

    def raise_to(self, place: T, statement: Statement) -> None:
        self._highest = max(self._highest, place)
        self._by_name |= dict.fromkeys(statement.touches, place)
        if statement.is_opaque:
            self._barrier = place


def arrange(scripts: Sequence[Iterable[Statement]]) -> list[tuple[ScriptIndices, list[Statement]]]:
    """Blocks, the widest first. An audience gets a second one only where order calls for it."""
    merged = _merged(scripts)
    audiences = sorted(dict.fromkeys(each for _, each in merged), key=lambda each: -len(each))
    ranks = {audience: rank for rank, audience in enumerate(audiences)}
    floors = [_Floors((0, 0)) for _ in scripts]
    blocks: dict[tuple[int, int], list[Statement]] = defaultdict(list)
    for statement, audience in merged:
        round_, rank = max(floors[script].of(statement) for script in audience)
        own_rank = ranks[audience]
        place = round_ + (own_rank < rank), own_rank
        blocks[place].append(statement)
        for script in audience:
            floors[script].raise_to(place, statement)
    return [(audiences[rank], blocks[round_, rank]) for round_, rank in sorted(blocks)]


def _merged(scripts: Sequence[Iterable[Statement]]) -> list[tuple[Statement, ScriptIndices]]:
    """One sequence, in which each script has its own order wherever that matters."""
    merged: list[tuple[Statement, list[int]]] = []
    places: dict[Statement, list[int]] = defaultdict(list)
    for number, script in enumerate(scripts):
        floors = _Floors(-1)
        for statement in script:
            known = places[statement]
            later = known[bisect_right(known, floors.of(statement)) :]
            place = next((at for at in later if merged[at][1][-1] != number), len(merged))
            if place == len(merged):
                known.append(place)
                merged.append((statement, []))
            merged[place][1].append(number)
            floors.raise_to(place, statement)
    return [(statement, tuple(audience)) for statement, audience in merged]
