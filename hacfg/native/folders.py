"""Sorts hosts into folders, and gives the folders names that last.

A name is worked out from the folder's hosts and the topology, and never from options or files:

1. The site is lowered without those. Each class of hosts is named for how it differs from a plain
   host of its role: one with no facts of its own, which is named nowhere else. The other hosts play
   no part in that, so adding, removing or reordering them renames nothing.
2. Where options or files split a class, each part is named for its hosts.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import sha256
from itertools import count, repeat

from attrs import evolve, frozen

from hacfg.model.hostset import HostSet, Member, named
from hacfg.model.runs import grouped_by, grouped_by_tag, tags_by_host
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
    "image": "image",
}
_LONGEST_RANGE = 40


def folders_of(
    site: Site, lowerings: Sequence[Lowering], lowerings_for: Callable[[Site], Sequence[Lowering]]
) -> list[Folder]:
    profiles = _Profiles(site, lowerings)
    without_options = cache(lambda: _Profiles(site, lowerings_for(site.without_options())))
    folders: list[tuple[Role, str, Bundle, Sequence[Member]]] = []
    for role in site.roles:
        hosts, plain = profiles.of(role)
        if hosts.keys() <= {plain}:  # the usual case, which needs no second lowering
            folders += [(role, role.name, profiles.bundle(p), each) for p, each in hosts.items()]
        else:
            bundles: dict[Member, Bundle] = {}
            for profile, members in hosts.items():
                bundles.update(zip(members, repeat(profiles.bundle(profile))))
            classes = without_options().classes(role)
            folders += [(role, *each) for each in _split(site, role, classes, bundles)]
    return [
        Folder(name, role.name, names := named(members), len(names) < len(members), bundle)
        for role, name, bundle, members in sorted(folders, key=lambda each: each[1])
        if not bundle.is_empty
    ]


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


class _Profiles:
    """The profiles of a site's hosts, as some lowerings tell them apart."""

    def __init__(self, site: Site, lowerings: Sequence[Lowering]) -> None:
        self._site = site
        distinctions = [pair for lowering in lowerings for pair in lowering.distinctions()]
        words = _unique(word for word, _ in distinctions)
        self._words = {hosts: word for (_, hosts), word in zip(distinctions, words, strict=True)}
        self._rank = {hosts: rank for rank, hosts in enumerate(self._words)}
        # Most sets are made of whole roles, whose hosts then need not be looked at one by one.
        parts = [(hosts, part) for hosts in self._words for part in hosts.parts]
        roles = {role.hosts for role in site.roles}
        self._sets_of_role = tags_by_host((hosts, [part]) for hosts, part in parts if part in roles)
        self._sets_of = tags_by_host(
            (hosts, (*part, *part.unnamed)) for hosts, part in parts if part not in roles
        )

        def bundle(profile: Profile) -> Bundle:
            joined = Bundle.join([lowering.lower(profile) for lowering in lowerings])
            return evolve(joined, is_image=True) if profile.facts.image else joined

        self.bundle = cache(bundle)

    def of(self, role: Role) -> tuple[dict[Profile, list[Member]], Profile]:
        """The role's hosts by profile, and the profile of a plain host."""
        shared = self._sets_of_role.get(role.hosts, ())

        def profile(facts: Facts, sets: Iterable[HostSet] | None) -> Profile:
            relevant = Facts(**{fact: getattr(facts, fact) for fact in _FACTS})
            return Profile(relevant, frozenset((*shared, *(sets or ()))))

        hosts: dict[Profile, list[Member]] = defaultdict(list)
        for facts, alike in self._site.by_facts(role.hosts).items():
            for sets, members in grouped_by_tag(alike.members, self._sets_of).items():
                hosts[profile(facts, sets)] += members
        return hosts, profile(self._site.facts[role.unnamed], self._sets_of.get(role.unnamed))

    def classes(self, role: Role) -> dict[str, list[Member]]:
        """The hosts that differ from a plain one in the same ways, by a name that says how."""
        hosts, plain = self.of(role)
        classes: dict[Profile, list[Member]] = defaultdict(list)
        for profile, members in hosts.items():
            classes[self._simplified(profile, plain)] += members
        causes = {profile: list(self._differences(profile, plain)) for profile in classes}
        words = {profile: [cause.word for cause in each] for profile, each in causes.items()}
        # If a plain host would get nothing, the duties that all the others have are left out.
        with_files = [each for p, each in causes.items() if not self.bundle(p).is_empty]
        if with_files and self.bundle(plain).is_empty:
            duties = (cause for cause in with_files[0] if not cause.fact)
            implied = [duty for duty in duties if all(duty in each for each in with_files)]
            words = {p: [c.word for c in each if c not in implied] for p, each in causes.items()}
            words[plain] = [f"no-{duty.word}" for duty in implied]
        names = _unique(_with_words(role.name, *words[profile]) for profile in classes)
        return dict(zip(names, classes.values(), strict=True))

    def _simplified(self, profile: Profile, plain: Profile) -> Profile:
        """The profile without those differences from the plain one that change nothing."""
        bundle = self.bundle(profile)
        for difference in reversed(list(self._differences(profile, plain))):
            plainer = difference.undo(profile, plain)
            if self.bundle(plainer) == bundle:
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


def _split(
    site: Site, role: Role, classes: Mapping[str, list[Member]], bundles: Mapping[Member, Bundle]
) -> Iterator[tuple[str, Bundle, list[Member]]]:
    """Divides each class among the bundles that its hosts really get."""
    others = []
    for name, members in classes.items():
        parts = grouped_by(members, bundles.__getitem__)
        words = _words_for(site, role, members, parts.values()) if len(parts) > 1 else [""]
        for word, (bundle, part) in zip(words, parts.items(), strict=True):
            if word:
                others.append((_with_words(name, word), bundle, part))
            else:
                yield name, bundle, part
    names = _unique([*classes, *(name for name, _, _ in others)])[len(classes) :]
    yield from ((name, *other[1:]) for name, other in zip(names, others, strict=True))


def _words_for(
    site: Site, role: Role, members: Sequence[Member], parts: Iterable[Sequence[Member]]
) -> Iterator[str]:
    """For each part of a class, its group or range. Nothing for one that has most of the hosts."""
    whole = HostSet.of_distinct(members)
    groups: dict[frozenset[Member], str] = {}
    for name, hosts in sorted(site.named_sets.items()):
        if role.unnamed not in hosts.unnamed and 0 < len(some := hosts & whole) < len(members):
            groups.setdefault(frozenset(some), name)
    # Those in groups are not counted, so that a group may grow to any size and rename nothing.
    counted = set(members).difference(*groups) or set(members)
    if role.unnamed in counted:
        counted = {role.unnamed}
    for part in parts:
        lead = 2 * len(counted.intersection(part)) - len(counted)
        if group := groups.get(frozenset(part)):
            yield group
        elif lead > 0 or (lead == 0 and max(named(counted)) in part):
            yield ""
        else:
            yield _range_word(HostSet.of_distinct(part))


def _range_word(hosts: HostSet) -> str:
    """`n[1-2,7]` gives `n1-2_7`, which no shell or .gitattributes takes for a pattern."""
    word = re.sub(r"[][]", "", ",".join(hosts.patterns)).replace(",", "_")
    if len(word) > _LONGEST_RANGE:
        return f"{word[: _LONGEST_RANGE - 9]}-{sha256(word.encode()).hexdigest()[:8]}"
    return word


def _with_words(name: str, *words: str) -> str:
    return f"{name}{'+' if '@' in name else '@'}{'+'.join(words)}" if words else name


def _unique(words: Iterable[str]) -> list[str]:
    """The words, fit for a file name, with a number on each that came before."""
    taken: dict[str, str] = {}
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for word in words:
        name = word = re.sub(r"[^\w.@+-]", "-", word, flags=re.ASCII)
        while name.lower() in taken:
            name = f"{word}-{next(numbers[word])}"
        taken[name.lower()] = name
    return list(taken.values())
