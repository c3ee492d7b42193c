"""Writes a set of hosts in terms of the site's roles."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain

from hacfg.importer import literals
from hacfg.importer.document import list_text
from hacfg.model.hostlist import natural_order
from hacfg.model.runs import grouped_by, tags_by_host

_MAX_TERMS = 3  # with more terms, a list reads better than a sum
_MAX_SUPERSET_RATIO = 4  # `a - b` is plain only if a fair part of `a` is left


def sum_of(terms: Sequence[str]) -> str:
    return " + ".join(terms) if 0 < len(terms) <= _MAX_TERMS else list_text(terms)


class HostSets:
    """The cost of `simplest` depends on the hosts that it is given, not on the whole site."""

    def __init__(self, named: Mapping[str, Iterable[str]]) -> None:
        self._members = {name: frozenset(hosts) for name, hosts in named.items()}
        self._rank = {name: rank for rank, name in enumerate(named)}
        self._sets_with = tags_by_host(named.items())
        self._names_of = grouped_by(named, self._members.__getitem__)

    def simplest(self, hosts: Iterable[str], unusable: Container[str]) -> str:
        wanted = frozenset(hosts)
        if not wanted:
            return "[]"
        if exact := [name for name in self._names_of.get(wanted, ()) if name not in unusable]:
            return exact[0]
        choices = [self._terms(wanted, unusable)]
        for name in self._sets_with.get(min(wanted), ()):
            members = self._members[name]
            is_near = len(members) <= _MAX_SUPERSET_RATIO * len(wanted)
            if name not in unusable and is_near and wanted < members:
                others = self._terms(members - wanted, unusable)
                choices.append([name, *(f"- {term}" for term in others)])
        terms = min(choices, key=self._cost)
        return sum_of(terms) if terms is choices[0] else " ".join(terms)

    def _cost(self, terms: list[str]) -> tuple[int, int]:
        return len(terms), sum(term.removeprefix("- ") not in self._members for term in terms)

    def _terms(self, wanted: frozenset[str], unusable: Container[str]) -> list[str]:
        """The largest named sets that fit, and ranges for the rest."""
        overlap = Counter(chain.from_iterable(filter(None, map(self._sets_with.get, wanted))))
        inside = (name for name, count in overlap.items() if count == len(self._members[name]))
        left, names = set(wanted), []
        for name in sorted(inside, key=lambda name: (-overlap[name], self._rank[name])):
            if name not in unusable and self._members[name] <= left:
                names.append(name)
                left -= self._members[name]
        names.sort(key=self._rank.__getitem__)
        plain = literals.ranges(natural_order(wanted))
        terms = [*names, *literals.ranges(natural_order(left))]
        # A dynamic role stands for its hosts, and no range can name it.
        needs_names = not self._members.keys().isdisjoint(wanted)
        return terms if needs_names or len(terms) <= len(plain) else plain
