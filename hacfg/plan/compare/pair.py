"""Hosts that go from one group to another, and values that compare by what they mean."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from attrs import field, frozen

from hacfg.native.effect import Action
from hacfg.plan.change import Need
from hacfg.plan.state import GroupState, Hosts


@frozen
class Pair:
    old: GroupState
    new: GroupState
    hosts: Hosts

    @property
    def kept_services(self) -> list[str]:
        """Those that run before and after. The others start or stop anyway."""
        return list(filter(self.old.group.runs, self.new.group.services))

    def needs(self, action: Action, *services: str) -> tuple[Need, ...]:
        return tuple(Need(action, s, self.hosts) for s in self.kept_services if s in services)


@frozen
class Comparable:
    """A value as it is shown, which equals any other spelling of the same value."""

    normalised: Hashable
    text: str = field(eq=False)


class Difference(NamedTuple):
    key: str
    old: str | None
    new: str | None


def differing(old: Mapping[str, Comparable], new: Mapping[str, Comparable]) -> Iterator[Difference]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if before != after:
            yield Difference(key, before.text if before else None, after.text if after else None)
