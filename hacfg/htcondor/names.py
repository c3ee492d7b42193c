"""What HTCondor takes a name for: an option, perhaps with a prefix, or one that it composes."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from attrs import evolve

from hacfg.diagnostics import closest
from hacfg.model.version import Version
from hacfg.native.catalog import Catalog, Spec
from hacfg.native.releases import Releases

CATALOG = Catalog("HTCondor", Path(__file__).with_name("options.toml"))


def _exists(version: Version) -> bool:
    return version.numbers[0] not in range(11, 23)  # 23.0 followed 10.9


RELEASES = Releases(CATALOG, "10.0", "25", _exists, "10.0 to 10.9, or 23.0 to 25.x")

_PLACEHOLDER = re.compile(r"<(\w+)>")
_FREE = {"NAME": re.compile(r"[\w.]*"), "N": re.compile(r"[0-9]*")}
_SLOT = re.compile(r"(?i)SLOT(?:_TYPE_)?[0-9]+_(?=.)")


class Names:
    """HTCondor's names, and with them a site's own macros and daemons."""

    def __init__(self, macros: Iterable[str], daemons: Iterable[str]) -> None:
        self._macros = {name.lower(): name for name in macros}
        self._daemons = [*CATALOG.table("SUBSYS"), *daemons]
        self._prefixes = {name.lower() for name in self._daemons}
        self._in_capitals = cache(lambda kind: [*map(str.upper, self._choices(kind))])
        self._all_of = cache(lambda pattern: list(self._instances(pattern, "")))
        self.pattern_of = lru_cache(maxsize=4096)(self._compose)
        self.find = lru_cache(maxsize=4096)(self._find)

    def _find(self, name: str) -> Spec | None:
        """The catalog's entry, under the name as the site wrote it."""
        spec = CATALOG.table("options").get(name)
        if not spec and name.lower() in self._macros:
            return Spec(name=name)
        spec = spec or self.pattern_of(name)
        if not spec and (rest := self.unprefixed(name)) != name:
            spec = self.find(rest)
        return evolve(spec, name=name) if spec and spec.name != name else spec

    def unprefixed(self, name: str) -> str:
        prefix, _, rest = name.partition(".")
        if rest and prefix.lower() in self._prefixes:
            return rest
        slot = _SLOT.match(name)
        return name[slot.end() :] if slot else name

    def is_guessed(self, name: str) -> bool:
        """Whether it is known only by a pattern such as `<NAME>_LIMIT`, which many names fit."""
        spec = not CATALOG.table("options").get(name) and self.pattern_of(name)
        if not spec and (rest := self.unprefixed(name)) != name:
            return self.is_guessed(rest)
        return bool(spec and spec.name.startswith("<NAME>"))

    def _compose(self, name: str) -> Spec | None:
        """The entry of [patterns] that a name fits best."""
        patterns, upper = CATALOG.table("patterns"), name.upper()
        prefix, dot, _ = name.partition(".")
        if not name.isascii() or (dot and prefix.lower() in self._prefixes):
            return None  # a wildcard must not swallow the prefix
        for pattern, longest, parts in _by_precision():
            if longest in upper and self._fits(upper, 0, *parts):
                return patterns[pattern]
        return None

    def _fits(self, name: str, at: int, fixed: str, kind: str = "", *rest: str) -> bool:
        """Whether the name's end is this text, a word of that kind, and so on."""
        if not name.startswith(fixed, at):
            return False
        at += len(fixed)
        if not kind:
            return at == len(name)
        if kind in _FREE:
            run = _FREE[kind].match(name, at)
            ends: Iterable[int] = range(at + 1, run.end() + 1) if run else ()
        else:
            ends = [at + len(word) for word in self._in_capitals(kind) if name.startswith(word, at)]
        return any(self._fits(name, end, *rest) for end in ends)

    def _choices(self, placeholder: str) -> Iterable[str]:
        return self._daemons if placeholder == "SUBSYS" else CATALOG.table(placeholder)

    def near(self, name: str) -> Iterator[str]:
        """Valid names that this one could be a typo for."""
        prefix, dot, rest = name.partition(".")
        if dot and (daemon := closest(prefix, self._daemons)):
            known = [rest] if self.find(rest) else self.near(rest)
            yield from (f"{daemon}.{each}" for each in known)
        if slot := _SLOT.match(name):
            yield from (slot[0] + each for each in self._macros.values())
        yield from CATALOG.table("options")
        yield from self._macros.values()
        for pattern in CATALOG.table("patterns"):
            free = any(f"<{placeholder}>" in pattern for placeholder in _FREE)
            yield from self._instances(pattern, name) if free else self._all_of(pattern)

    def _instances(self, pattern: str, name: str) -> Iterator[str]:
        found = _PLACEHOLDER.search(pattern)
        if not found:
            yield pattern
        elif len(_PLACEHOLDER.findall(pattern)) <= 2:
            parts = name.split("_")[1:]
            free = {"NAME": parts if found.start() else [], "N": re.findall("[0-9]+", name)}
            for choice in free[found[1]] if found[1] in free else self._choices(found[1]):
                yield from self._instances(pattern.replace(found[0], choice, 1), name)


BUILT_IN = Names((), ())


@lru_cache(maxsize=64)
def names_with(daemons: tuple[str, ...]) -> Names:
    """The built-in names, for a site that also has these daemons."""
    return Names((), daemons)


@cache
def _by_precision() -> list[tuple[str, str, list[str]]]:
    """Each pattern, its longest fixed part, and its fixed parts and placeholders by turns."""
    split = {pattern: _PLACEHOLDER.split(pattern) for pattern in CATALOG.table("patterns")}
    ordered = sorted(split.items(), key=lambda pair: -sum(map(len, pair[1][::2])))
    return [(pattern, max(parts[::2], key=len), parts) for pattern, parts in ordered]
