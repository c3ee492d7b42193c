"""Work on many hosts, a run of like ones at a time.

Neighbours are nearly always alike. Given lookups written in C, such as `dict.get`, these run no
Python for each host.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

Host = TypeVar("Host")
Tag = TypeVar("Tag")


def runs(
    hosts: Sequence[Host], *lookups: Callable[[Host], Any]
) -> Iterator[tuple[tuple[Any, ...], Iterator[Host]]]:
    """Each stretch of neighbours on which all lookups agree, after their answers."""
    answers = zip(*(map(lookup, hosts) for lookup in lookups), strict=True)
    return groupby(hosts, partial(next, answers))


def grouped_by(hosts: Iterable[Host], lookup: Callable[[Host], Tag]) -> dict[Tag, list[Host]]:
    groups: dict[Tag, list[Host]] = {}
    for answer, run in groupby(hosts, lookup):
        groups.setdefault(answer, []).extend(run)
    return groups


def grouped_by_tag(hosts: Iterable[Host], tags: Mapping[Host, Tag]) -> dict[Tag | None, list[Host]]:
    """Under None are those that have no tag. Often no host has one."""
    if tags:
        return grouped_by(hosts, tags.get)
    return {None: every} if (every := list(hosts)) else {}


def tags_by_host(sets: Iterable[tuple[Tag, Iterable[Host]]]) -> dict[Host, tuple[Tag, ...]]:
    """For each host that is in any of the sets, the tags of those sets, in order."""
    tags: dict[Host, tuple[Tag, ...]] = {}
    for tag, hosts in sets:
        for earlier, alike in grouped_by_tag(hosts, tags).items():
            tags.update(dict.fromkeys(alike, (*(earlier or ()), tag)))
    return tags
