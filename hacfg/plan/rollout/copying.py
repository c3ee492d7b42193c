"""Copies a daemon's state to its new place. The old copy stays."""

from collections.abc import Iterator

from hacfg.plan.moves import Move
from hacfg.plan.rollout.steps import Carry, Command
from hacfg.plan.rollout.work import Work

COPY_SECONDS = 3600


def copy(work: Work, move: Move) -> Iterator[Command]:
    source = move.old.path
    if move.old.host != move.new.host:
        yield (carry := Carry(move.old, move.new.host))
        source = carry.arrives_at
    yield from work.run([move.new.host], ("copy", source, move.new.path), seconds=COPY_SECONDS)
