"""A danger, and how to find the change that causes it."""

from collections.abc import Iterable, Sequence

from attrs import frozen

from hacfg.plan.change import Change, Kind
from hacfg.plan.state import State

_OF_A_HOST = (Kind.HOST, Kind.SERVICE, Kind.SOFTWARE)


@frozen
class Danger:
    cause: Change
    text: str
    loses_jobs: bool = False  # even if the rollout is followed


@frozen
class Transition:
    old: State
    new: State
    changes: Sequence[Change]

    def cause(self, options: Iterable[str], effect: Change, *, on_any_host: bool = False) -> Change:
        """The change that brings an effect about on its hosts.

        That is the first of these options to change, or else the hosts' duties or software. If
        nothing explains it, the effect itself has to stand for its cause.
        """
        near = [change for change in self.changes if not change.hosts.isdisjoint(effect.hosts)]
        among = [*near, *self.changes] if on_any_host else near
        named = (it for name in options for it in among if plain_name(it) == name.upper())
        others = (change for kind in _OF_A_HOST for change in near if change.kind is kind)
        return next(named, None) or next(others, effect)


def plain_name(change: Change) -> str:
    """In upper case, and without a prefix such as `SCHEDD.`."""
    return change.name.rpartition(".")[2].upper()
