"""Ordered sets of hosts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, filterfalse
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias, cast

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.model.hostlist import describe, fold, natural_order

_FEW_PARTS = 8


class Unnamed(NamedTuple):
    """A host of a role that the site does not name.

    It is real if the role is dynamic. Otherwise it stands for a host that may be added later, so
    that folder names do not change when one is.
    """

    role: str
    dynamic: bool


Member: TypeAlias = str | Unnamed  # a host of a set


def name_of(host: Member) -> str:
    """For a message: a dynamic role stands for its hosts."""
    return host if isinstance(host, str) else host.role


def named(hosts: Iterable[Member]) -> tuple[str, ...]:
    is_name: Callable[[Any], bool] = str.__instancecheck__  # no Python runs for each host
    return cast(tuple[str, ...], tuple(filter(is_name, hosts)))


@frozen(eq=False)
class HostSet:
    """Hosts in the order given. Compares by identity, so that it can key a profile cheaply.

    A union only remembers its parts, until its names are needed.
    """

    _own: Collection[str] = ()  # each once
    unnamed: frozenset[Unnamed] = frozenset()
    _parts: tuple[HostSet, ...] = ()

    @classmethod
    def of(cls, names: Iterable[str], unnamed: Iterable[Unnamed] = ()) -> HostSet:
        return cls(dict.fromkeys(names), frozenset(unnamed))

    @classmethod
    def of_distinct(cls, hosts: Sequence[Member]) -> HostSet:
        names = named(hosts)
        others = hosts if len(names) < len(hosts) else ()
        return cls(names, frozenset(host for host in others if isinstance(host, Unnamed)))

    @classmethod
    def union(cls, sets: Iterable[HostSet]) -> HostSet:
        every = dict.fromkeys(part for hosts in sets for part in hosts.parts)
        parts = tuple(it for it in every if it._own or it.unnamed or isinstance(it, FeatureSet))
        return cls((), frozenset().union(*(part.unnamed for part in parts)), parts)

    @property
    def parts(self) -> tuple[HostSet, ...]:
        """Sets that are no unions. They may overlap."""
        return self._parts or (self,)

    @property
    def by_feature(self) -> list[FeatureSet]:
        """The groups by feature that it holds whole."""
        return [part for part in self.parts if isinstance(part, FeatureSet)]

    @cached_property
    def _names(self) -> Collection[str]:
        first, *others = self.parts
        return self._index if others else first._own

    @cached_property
    def _index(self) -> dict[str, None]:
        if len(self._parts) == 1:
            return self._parts[0]._index
        if isinstance(self._own, dict):
            return self._own
        return dict.fromkeys(chain.from_iterable(part._own for part in self.parts))

    def __or__(self, other: HostSet) -> HostSet:
        return HostSet.union((self, other))

    def __sub__(self, other: HostSet) -> HostSet:
        left = (part for part in self.parts if part not in other._shared_parts)
        names = HostSet.union(left)._names
        kept = filterfalse(other._index.__contains__, names) if names else ()
        return HostSet(tuple(kept), self.unnamed - other.unnamed)

    def __and__(self, other: HostSet) -> HostSet:
        names = filter(other._index.__contains__, self._names) if self.meets(other) else ()
        return HostSet(tuple(names), self.unnamed & other.unnamed)

    @cached_property
    def _shared_parts(self) -> frozenset[HostSet]:
        return frozenset(self.parts)

    def meets(self, other: HostSet) -> bool:
        """Whether their intersection has any host."""
        if any(host.dynamic for host in self.unnamed & other.unnamed):
            return True
        if not self._shared_parts.isdisjoint(part for part in other.parts if part._own):
            return True
        small, large = sorted((self, other), key=attrgetter("at_most"))
        # Its parts are indexed once, while each new union would need an index of its own.
        parts = large.parts if len(large.parts) <= _FEW_PARTS else [large]
        return bool(small.at_most) and any(
            not p._index.keys().isdisjoint(small._index.keys()) for p in parts
        )

    @cached_property
    def at_most(self) -> int:
        """At least its size, without working a union out."""
        return sum(len(part._own) for part in self.parts)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        """The number of named hosts."""
        return len(self._names)

    def __bool__(self) -> bool:
        return bool(self.at_most or self.dynamic)

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def has_member(self, host: Member | None) -> bool:
        """Like `in`, but also for a role's unnamed hosts."""
        return host in self or host in self.unnamed

    @property
    def dynamic(self) -> list[Unnamed]:
        return sorted(host for host in self.unnamed if host.dynamic)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self._names)

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """The named hosts as ranges, in natural order."""
        return tuple(fold(natural_order(self.names)))

    @property
    def members(self) -> list[Member]:
        """Every real host: the named ones, and one for each dynamic role."""
        return [*self._names, *self.dynamic]

    @property
    def first(self) -> str:
        return next(iter(self))

    @property
    def in_words(self) -> str:
        return describe(map(name_of, self.members))


@frozen(eq=False, kw_only=True)
class FeatureSet(HostSet):
    """The hosts of a `group` by feature. A union keeps even an empty one, as nodes may join it."""

    name: str
    feature: str
    span: Span


@lru_cache(maxsize=1024)
def host_set_of(names: tuple[str, ...], *unnamed: Unnamed) -> HostSet:
    """The same set for the same distinct hosts, so that what is known of it is kept."""
    return HostSet(names, frozenset(unnamed))
