"""Merges the statements of many hosts: what all share once, and the rest in `on` blocks."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from hacfg.importer.htcondor.statements import Statement

Owners = tuple[int, ...]  # the indices of the sequences that have a statement
T = TypeVar("T", int, tuple[int, int])


class _OrderConstraints(Generic[T]):
    """For one sequence: the positions that its next statement has to come after."""

    def __init__(self, lowest: T) -> None:
        self._barrier: T = lowest
        self._highest: T = lowest
        self._by_name: dict[str, T] = {}

    def of(self, statement: Statement) -> T:
        if statement.is_opaque:
            return self._highest
        latest: list[T] = [self._by_name.get(name, self._barrier) for name in statement.touches]
        return max(self._barrier, max(latest, default=self._barrier))

    def record(self, position: T, statement: Statement) -> None:
        self._highest = max(self._highest, position)
        self._by_name |= dict.fromkeys(statement.touches, position)
        if statement.is_opaque:
            self._barrier = position


def arrange(sequences: Sequence[Iterable[Statement]]) -> list[tuple[Owners, list[Statement]]]:
    """Blocks, the most widely shared first. Owners get a second only if the order requires it."""
    merged = _merged(sequences)
    owner_sets = sorted(dict.fromkeys(each for _, each in merged), key=lambda each: -len(each))
    ranks = {owners: rank for rank, owners in enumerate(owner_sets)}
    constraints = [_OrderConstraints((0, 0)) for _ in sequences]
    blocks: dict[tuple[int, int], list[Statement]] = defaultdict(list)
    for statement, owners in merged:
        round_, rank = max(constraints[sequence].of(statement) for sequence in owners)
        own_rank = ranks[owners]
        position = round_ + (own_rank < rank), own_rank
        blocks[position].append(statement)
        for sequence in owners:
            constraints[sequence].record(position, statement)
    return [(owner_sets[rank], blocks[round_, rank]) for round_, rank in sorted(blocks)]


def _merged(sequences: Sequence[Iterable[Statement]]) -> list[tuple[Statement, Owners]]:
    """One sequence, which keeps the order of each of these wherever that matters."""
    merged: list[tuple[Statement, list[int]]] = []
    positions: dict[Statement, list[int]] = defaultdict(list)
    for number, sequence in enumerate(sequences):
        constraints = _OrderConstraints(-1)
        for statement in sequence:
            known = positions[statement]
            later = known[bisect_right(known, constraints.of(statement)) :]
            position = next((at for at in later if merged[at][1][-1] != number), len(merged))
            if position == len(merged):
                known.append(position)
                merged.append((statement, []))
            merged[position][1].append(number)
            constraints.record(position, statement)
    return [(statement, tuple(owners)) for statement, owners in merged]
