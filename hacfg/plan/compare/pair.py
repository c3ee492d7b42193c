"""Hosts that go from one setup to another, and values that compare by what they mean."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from attrs import field, frozen

from hacfg.native.effect import Action
from hacfg.plan.change import Need
from hacfg.plan.state import Hosts, Setup


@frozen
class Pair:
    old: Setup
    new: Setup
    hosts: Hosts

    @property
    def lasting_services(self) -> list[str]:
        """Those that run before and after. The others start or stop anyway."""
        return [service for service in self.new.services if service in self.old.services]

    def needs(self, action: Action, *services: str) -> tuple[Need, ...]:
        return tuple(Need(action, s, self.hosts) for s in self.lasting_services if s in services)


@frozen
class Meaning:
    essence: Hashable
    text: str = field(eq=False)


class Difference(NamedTuple):
    key: str
    old: str | None
    new: str | None


def differing(old: Mapping[str, Meaning], new: Mapping[str, Meaning]) -> Iterator[Difference]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if before != after:
            yield Difference(key, before.text if before else None, after.text if after else None)
