"""Sorts hosts into folders, and gives the folders names that last.

A folder's name says how its hosts differ from a plain host of their role: one that is added to
the role with no facts of its own, and is named nowhere else. The other hosts play no part in it,
so adding, removing or reordering them renames nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count

from attrs import evolve, frozen

from hacfg.model.hostset import HostSet, Member, named
from hacfg.model.runs import grouped_by_tag, tags_by_host
from hacfg.model.site import Role, Site
from hacfg.model.topology import Facts
from hacfg.native.configuration import Bundle, Folder
from hacfg.native.profile import Lowering, Profile

# The facts that can change a file, and how each reads in a folder's name.
_FACTS = {
    "os": "{.name}",
    "hardware": "{.name}",
    "network": "{.name}",
    "domain": "{}",
    "htcondor_version": "htcondor-{}",
    "slurm_version": "slurm-{}",
    "munge_version": "munge-{}",
}


@frozen
class _Difference:
    """One way in which a profile departs from its role's plain one."""

    word: str
    fact: str | None = None
    hosts: HostSet | None = None

    def undo(self, profile: Profile, plain: Profile) -> Profile:
        if self.hosts is not None:
            return evolve(profile, sets=profile.sets ^ {self.hosts})
        assert self.fact
        facts = evolve(profile.facts, **{self.fact: getattr(plain.facts, self.fact)})
        return evolve(profile, facts=facts)


def folders_of(site: Site, lowerings: Sequence[Lowering]) -> list[Folder]:
    sorter = _Sorter(site, lowerings)
    folders = [folder for role in site.roles for folder in sorter.folders(role)]
    return sorted(folders, key=lambda folder: folder.name)


class _Sorter:
    def __init__(self, site: Site, lowerings: Sequence[Lowering]) -> None:
        self._site, self._lowerings = site, lowerings
        distinctions = [pair for lowering in lowerings for pair in lowering.distinctions()]
        words = _told_apart(word for word, _ in distinctions)
        self._words = {hosts: word for (_, hosts), word in zip(distinctions, words, strict=True)}
        self._rank = {hosts: rank for rank, hosts in enumerate(self._words)}
        # Most sets are made of whole roles, whose hosts then need no look one by one.
        parts = [(hosts, part) for hosts in self._words for part in hosts.parts]
        roles = {role.hosts for role in site.roles}
        self._sets_of_role = tags_by_host((hosts, [part]) for hosts, part in parts if part in roles)
        self._sets_of = tags_by_host(
            (hosts, (*part, *part.unnamed)) for hosts, part in parts if part not in roles
        )
        self._bundle = cache(self._lower)

    def _lower(self, profile: Profile) -> Bundle:
        return Bundle.join([lowering.lower(profile) for lowering in self._lowerings])

    def folders(self, role: Role) -> Iterator[Folder]:
        shared = self._sets_of_role.get(role.hosts, ())
        profile_of = cache(lambda facts, sets: _profile(facts, (*shared, *(sets or ()))))
        plain = profile_of(self._site.facts[role.unnamed], self._sets_of.get(role.unnamed))
        essence = cache(lambda profile: self._essence(profile, plain))
        classes: dict[Profile, list[Member]] = defaultdict(list)
        for facts, alike in self._site.by_facts(role.hosts).items():
            for sets, members in grouped_by_tag(alike.members, self._sets_of).items():
                classes[essence(profile_of(facts, sets))] += members
        causes = {
            profile: list(self._differences(profile, plain))
            for profile in classes
            if not self._bundle(profile).is_empty
        }
        # If a plain host would get nothing, the duties that all the others have go without saying.
        implied = set()
        if causes and self._bundle(plain).is_empty:
            implied = {d for d in set.intersection(*map(set, causes.values())) if not d.fact}
        suffixes = {
            profile: "+".join(each.word for each in differences if each not in implied)
            for profile, differences in causes.items()
        }
        names = _told_apart(f"{role.name}@{s}" if s else role.name for s in suffixes.values())
        for profile, name in zip(suffixes, names, strict=True):
            hosts = named(classes[profile])
            dynamic = len(hosts) < len(classes[profile])
            yield Folder(name, role.name, hosts, dynamic, self._bundle(profile))

    def _essence(self, profile: Profile, plain: Profile) -> Profile:
        """The profile without those differences from the plain one that change nothing."""
        bundle = self._bundle(profile)
        for difference in reversed(list(self._differences(profile, plain))):
            plainer = difference.undo(profile, plain)
            if self._bundle(plainer) == bundle:
                profile = plainer
        return profile

    def _differences(self, profile: Profile, plain: Profile) -> Iterator[_Difference]:
        for hosts in sorted(profile.sets ^ plain.sets, key=self._rank.__getitem__):
            prefix = "" if profile.among(hosts) else "no-"
            yield _Difference(prefix + self._words[hosts], hosts=hosts)
        for fact, pattern in _FACTS.items():
            value = getattr(profile.facts, fact)
            if value != getattr(plain.facts, fact):
                yield _Difference(pattern.format(value) if value else f"no-{fact}", fact=fact)


def _profile(facts: Facts, sets: tuple[HostSet, ...]) -> Profile:
    essential = Facts(**{fact: getattr(facts, fact) for fact in _FACTS})
    return Profile(essential, frozenset(sets))


def _told_apart(words: Iterable[str]) -> list[str]:
    """The words, fit for a file name, with a number on each that came before."""
    taken: dict[str, str] = {}
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for word in words:
        name = word = re.sub(r"[^\w.@+-]", "-", word, flags=re.ASCII)
        while name.lower() in taken:
            name = f"{word}-{next(numbers[word])}"
        taken[name.lower()] = name
    return list(taken.values())
