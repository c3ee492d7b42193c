"""Expands macros as a daemon would, but always terminates, and says when it cannot tell."""

from __future__ import annotations

import re
from collections.abc import Callable

from attrs import define, frozen

from hacfg.htcondor import functions
from hacfg.htcondor.definitions import Entry, Macros
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.native.limits import MACRO_DEPTH, MACRO_GROWTH, MACRO_TOTAL

_ID = r"A-Za-z0-9_./"
REFERENCE = re.compile(
    rf"\$\$\w*"  # `$$(X)` is left for the job
    rf"|\$(?P<env>ENV)?\((?P<name>[{_ID}]*+)"
    rf"(?::(?P<default>(?:\([^)]{{0,999}}+\)|[{_ID}$ ,\\:]){{0,999}}+))?\)"
    rf"|\$(?P<function>{functions.NAMES})\((?P<body>[^)]{{0,9999}}+)\)"
)
TEMPLATE = re.compile(r"\{\{(?=(?:(?!\{\{).){0,999}?\}\})|\{%|<%", re.DOTALL)

# These stand for a `$` that must not be expanded again: that of $(DOLLAR), and of an unknown.
_DOLLAR, _KEPT = "\ufdd0", "\ufdd1"
_CONSTANTS = frozenset({"MINUTE", "HOUR"})
_PASSES = 10
_STEP = 64  # what a reference costs, besides its characters


@frozen
class Expansion:
    marked: str
    resolved: bool  # it is known but for the stand-ins of what is not recorded
    given: bool = False  # the user's files, or the machine, contributed to it

    @property
    def certain(self) -> bool:
        return self.resolved and not is_unrecorded(self.marked)

    @property
    def text(self) -> str:
        return self.marked.replace(_DOLLAR, "$").replace(_KEPT, "$")


@define
class _Progress:
    distrusts_defaults: bool  # a default that an unseen file may replace counts as unknown
    certain: bool
    given: bool
    size: int = 0


@define
class Allowance:
    """How much text expanders may make. Past it, references stay as they are written."""

    longest: int = MACRO_GROWTH
    spent: int = 0
    excess: str | None = None  # the first limit that was passed

    def grants(self, size: int, whole_size: int) -> bool:
        """`size` more characters, for a value that then has `whole_size`."""
        if whole_size > self.longest:
            self.passed(f"this expands to more than {MACRO_GROWTH:,} characters")
        elif self.spent + size > MACRO_TOTAL * self.longest:
            self.passed(f"macros expand to more than {MACRO_TOTAL * MACRO_GROWTH:,} characters")
        else:
            self.spent += size
            return True
        return False

    def passed(self, limit: str) -> None:
        self.excess = self.excess or limit


class Expander:
    """For one daemon, and one state of the table."""

    def __init__(
        self, macros: Macros, prefixes: tuple[str, ...] = (), allowance: Allowance | None = None
    ) -> None:
        self._allowance = allowance or Allowance()
        self._macros, self._prefixes = macros, prefixes
        self._done: dict[str, Expansion] = {}
        self._open: list[Entry] = []
        self.asked: set[str] = set()  # upper-case names
        self.cycles: list[tuple[Entry, ...]] = []

    def find(self, name: str) -> Entry | None:
        self.asked.add(key := name.upper())
        return self._macros.find(key, self._prefixes)

    def expand(self, text: str) -> Expansion:
        """Text that is no macro's value, such as a condition or a file's name."""
        return self._expand(text, _Progress(False, not TEMPLATE.search(text), False))

    def value(self, entry: Entry) -> Expansion:
        if entry.detected:
            return Expansion(entry.text or f"{_KEPT}({entry.name})", entry.certain, given=True)
        if entry.name not in self._done:
            certain = entry.certain and not TEMPLATE.search(entry.text)
            if "$" not in entry.text:
                self._done[entry.name] = Expansion(entry.text, certain, entry.given)
            else:
                progress = _Progress(entry.given and not self._macros.whole, certain, entry.given)
                self._open.append(entry)
                self._done[entry.name] = self._expand(entry.text, progress)
                self._open.pop()
        return self._done[entry.name]

    def _expand(self, text: str, progress: _Progress) -> Expansion:
        # A pass can put a new reference together, as in $(A_$(B)), or uncover one in a default.
        for _ in range(_PASSES):
            before, progress.size = text, len(text)
            if "$" in text:
                text = REFERENCE.sub(lambda found: self._replace(found, progress), text)
            if text == before:
                return Expansion(text, progress.certain, progress.given)
        return Expansion(text.replace("$", _KEPT), False, progress.given)

    def _replace(self, found: re.Match[str], progress: _Progress) -> str:
        if found["function"]:
            text = self._call(found["function"], found["body"], progress)
        elif found["name"] is None:
            return found[0]
        elif found["env"]:
            text = None
        elif found["name"].upper() == "DOLLAR":
            text = _DOLLAR
        else:
            text = self._macro(found["name"], progress)
            text = (found["default"] or "") if text == "" and self._is_empty(found) else text
        size = len(text or "")
        if text is None or not self._allowance.grants(size + _STEP, progress.size + size):
            progress.certain = False
            return found[0].replace("$", _KEPT)
        progress.size += size
        return text

    def _is_empty(self, found: re.Match[str]) -> bool:
        """As it is written: a value that only expands to nothing does not call up the default."""
        entry = self.find(found["name"])
        return not (entry and entry.text)

    def _macro(self, name: str, progress: _Progress) -> str | None:
        entry = self.find(name)
        if not entry:
            return "" if self._macros.whole or not progress.distrusts_defaults or not name else None
        if entry in self._open:
            self.cycles.append(tuple(self._open[self._open.index(entry) :]))
            return None
        if len(self._open) > MACRO_DEPTH:
            self._allowance.passed(f"macros refer to each other more than {MACRO_DEPTH} deep")
            return None
        if not (entry.certain or entry.text):
            progress.given |= entry.detected
            return None
        value = self.value(entry)
        if progress.distrusts_defaults and not value.given and name.upper() not in _CONSTANTS:
            return None
        progress.certain &= value.resolved
        progress.given |= value.given
        return value.marked

    def _call(self, function: str, body: str, progress: _Progress) -> str | None:
        inner = _Progress(progress.distrusts_defaults, "$" not in body, progress.given)

        def lookup(name: str) -> str | None:
            if not self.find(name):
                inner.certain &= self._macros.whole or not re.fullmatch(r"[A-Za-z_][\w.]*", name)
                return None
            text = self._macro(name, inner)
            inner.certain &= text is not None and not is_unrecorded(text)
            return text or ""

        result = functions.call(function, body, lookup)
        progress.given = inner.given
        return result if inner.certain else None

    def unseen(self) -> bool:
        """Whether it has asked for a name that only a file out of sight could define."""
        return not self._macros.whole and not all(map(self.find, list(self.asked)))


def splice(
    text: str, names: set[str], find: Callable[[str], Entry | None], allowance: Allowance
) -> tuple[str, bool]:
    """Puts in what a macro's references to itself stand for now. Says whether that is certain."""
    certain, size = True, len(text)

    def replace(found: re.Match[str]) -> str:
        nonlocal certain, size
        name = found["name"]
        if found["function"] and found["function"][0] == "F" and found["body"].upper() in names:
            certain = False
            return found[0].replace("$", _KEPT)
        if name is None or found["env"] or name.upper() not in names:
            return found[0]
        entry = find(name)
        size += len(entry.text) if entry else 0
        fits = allowance.grants(0, size)
        certain &= fits and (entry is None or entry.certain)
        if not fits or (entry and entry.detected and not entry.certain):
            return found[0].replace("$", _KEPT)
        return (entry and entry.text) or found["default"] or ""

    return REFERENCE.sub(replace, text), certain
