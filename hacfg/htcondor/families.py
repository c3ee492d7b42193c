"""Lists of names and their members, as families.toml has them."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from attrs import field, frozen

from hacfg.htcondor import typos
from hacfg.htcondor.config import Config, Definition, Value, split
from hacfg.htcondor.name_patterns import NAME, alternatives, name_in
from hacfg.htcondor.names import BUILT_IN, CATALOG
from hacfg.htcondor.usage import plain


@frozen(eq=False)
class Family:
    lists: tuple[str, ...] = field(converter=alternatives)
    loss: str
    needs: tuple[str, ...] = field(converter=alternatives, default="")
    options: tuple[str, ...] = field(converter=alternatives, default="")
    unless: tuple[str, ...] = field(converter=alternatives, default="")
    reader: str = ""
    without_list: bool = False

    @cached_property
    def _beginnings(self) -> tuple[str, ...]:
        return tuple({each.partition(NAME)[0].rstrip("_") for each in self.options})

    def names_in(self, option: str) -> list[str]:
        """The members that an option may belong to, the shortest first."""
        if not option.upper().startswith(self._beginnings):
            return []
        if any(option.upper() == each.replace(f"_{NAME}", "") for each in self.options):
            return []  # SYSTEM_PERIODIC_REMOVE_REASON is for the policy that has no name
        found = (name_in(option, pattern) for pattern in self.options)
        return sorted(filter(None, found), key=len)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("families.toml").read_text(encoding="utf-8"))


@cache
def families() -> list[Family]:
    return [Family(**row) for row in _data()["family"]]


def composed_readers() -> dict[str, str]:
    return dict(_data()["readers"])


def unprefixed(name: str) -> str:
    """Without a daemon's prefix. The dot in GROUP_QUOTA_a.b ends none."""
    prefix, dot, rest = name.partition(".")
    return rest if dot and not BUILT_IN.pattern_of(name) and prefix else name


def is_in_release(config: Config, key: str) -> bool:
    """An option that the release lacks is reported as such, and as nothing else."""
    spec = config.usage.spec(plain(key))
    return not spec or spec.known_to(config.version)


@lru_cache(maxsize=4096)
def family_listed_by(key: str) -> Family | None:
    name = plain(key)
    return next(
        (it for it in families() for own in it.lists if name_in(name, own) is not None), None
    )


@lru_cache(maxsize=4096)
def family_of_member(key: str) -> Family | None:
    name = unprefixed(key)
    family = next((each for each in families() if each.names_in(name)), None)
    # GROUP_QUOTA_ROUND_ROBIN_RATE is no group's, but MACHINE_RESOURCE_GPUS is a resource's.
    is_fixed = name in CATALOG.table("options") and not name.endswith("_GPUS")
    return None if is_fixed else family


@frozen(eq=False)
class Members:
    """One family in one config."""

    config: Config
    family: Family

    @cached_property
    def lists(self) -> list[Value]:
        """With those for one daemon or slot, and the defaults."""
        config, family = self.config, self.family
        keys = [key for key in config.last if family_listed_by(key) is family]
        values = map(config.usage.value, dict.fromkeys([*keys, *family.lists]))
        return [each for each in values if each]

    @cached_property
    def listed(self) -> dict[str, tuple[str, Value]]:
        """By upper-case name: how it is spelt, and in which list."""
        items = ((item, value) for value in self.lists for item in split(value.text))
        names = ((re.sub(r"(?i)^(?:\+|MY\.)", "", item), value) for item, value in items)
        return {n.upper(): (n, value) for n, value in names if re.fullmatch(r"[\w.-]+", n)}

    @cached_property
    def unlisted(self) -> dict[str, list[Definition]]:
        """The lines of each member that no list has, by its upper-case name."""
        found: dict[str, list[Definition]] = {}
        for key, line in self.config.last.items():
            is_member = line.raw.text and family_of_member(key) is self.family
            if is_member and is_in_release(self.config, key):
                names = self.family.names_in(unprefixed(key))
                if self.listed.keys().isdisjoint(names):
                    found.setdefault(names[0], []).append(line)
        return found

    @cached_property
    def spare(self) -> dict[str, Definition]:
        """What a listed name that is not defined may be a slip for, by upper-case name."""
        if self.family.needs != (NAME,):
            return {name: lines[0] for name, lines in self.unlisted.items()}
        lines = (it for it in self.config.usage.lines if not self.config.usage.reader(it))
        return {it.key: it for it in lines if it.key not in self.listed}

    @cached_property
    def _assigned(self) -> set[str]:
        """In any branch, as a condition may come out otherwise for the daemon."""
        keys = {key for key, _ in typos.assignments(self.config)} | self.config.last.keys()
        return keys | set(map(plain, keys))

    def is_defined(self, name: str) -> bool:
        """With any prefix, and even as nothing, which is how a member is switched off."""
        keys = [each.replace(NAME, name.upper()) for each in self.family.needs]
        if any(key in self.family.lists for key in keys):
            return False  # the name is NAMES
        return not keys or any(key in self._assigned or self.config.get(key) for key in keys)


def families_in(config: Config) -> Iterator[Members]:
    """Those of which the user's files set a list or a member."""
    keys = (key for key, line in config.last.items() if line.given)
    used = dict.fromkeys(family_listed_by(key) or family_of_member(key) for key in keys)
    return (Members(config, family) for family in used if family)
