"""Ordered sets of hosts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from attrs import field, frozen

from hacfg.model.hostlist import describe


class Unnamed(NamedTuple):
    """A host of a role that the site does not name.

    It is real if the role is dynamic. Otherwise it is the host that may be added one day, and
    the yardstick by which folders get names that last.
    """

    role: str
    dynamic: bool


def name_of(host: str | Unnamed) -> str:
    """For a message: a dynamic role stands for its hosts."""
    return host if isinstance(host, str) else host.role


@frozen(eq=False)
class HostSet:
    """Hosts in the order given. Compares by identity, so that it can key a profile cheaply."""

    _names: Mapping[str, None] = field(factory=dict)
    unnamed: frozenset[Unnamed] = frozenset()

    @classmethod
    def of(cls, names: Iterable[str], unnamed: Iterable[Unnamed] = ()) -> HostSet:
        return cls(dict.fromkeys(names), frozenset(unnamed))

    @classmethod
    def union(cls, sets: Iterable[HostSet]) -> HostSet:
        sets = list(sets)
        if len(sets) == 1:
            return cls(sets[0]._names, sets[0].unnamed)
        return cls.of(chain(*sets), chain(*(hosts.unnamed for hosts in sets)))

    def __or__(self, other: HostSet) -> HostSet:
        return HostSet.union((self, other))

    def __sub__(self, other: HostSet) -> HostSet:
        names = (name for name in self._names if name not in other._names)
        return HostSet.of(names, self.unnamed - other.unnamed)

    def __and__(self, other: HostSet) -> HostSet:
        names = (name for name in self._names if name in other._names)
        return HostSet.of(names, self.unnamed & other.unnamed)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        """The number of named hosts."""
        return len(self._names)

    def __bool__(self) -> bool:
        return bool(self._names or self.dynamic)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    @property
    def dynamic(self) -> list[Unnamed]:
        return sorted(host for host in self.unnamed if host.dynamic)

    @property
    def members(self) -> list[str | Unnamed]:
        """Every real host: the named ones, and one for each dynamic role."""
        return [*self._names, *self.dynamic]

    @property
    def first(self) -> str:
        return next(iter(self._names))

    @property
    def in_words(self) -> str:
        return describe(map(name_of, self.members))
