"""Conditions, and which lines they let through. None is a truth that hacfg cannot tell."""

import re
from collections.abc import Callable
from operator import eq, ge, gt, le, lt, ne

from attrs import Factory, define

from hacfg.htcondor import defaults
from hacfg.htcondor.definitions import Macros
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.unrecorded import may_be_unchanged
from hacfg.model.version import Version

_VERSION = r"(?i)version\s*(>=|<=|==|!=|>|<|=)\s*v?([0-9]{1,4}(?:\.[0-9]{1,4}){1,2})[0-9.]*"
_COMPARISONS = {">=": ge, "<=": le, "==": eq, "=": eq, "!=": ne, ">": gt, "<": lt}
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?|-?\.[0-9]+")
_WORDS = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False}


class BadCondition(Exception):
    """HTCondor would stop. The argument is the condition as it saw it."""


def _both(first: bool | None, second: bool | None) -> bool | None:
    return False if first is False or second is False else first and second


def _not(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


@define
class _If:
    active: bool | None
    pending: bool | None  # it is reached, and no branch of it has been taken
    per_release: bool
    to_reach: tuple[str, ...] = ()  # the undecided conditions of the next branch's test
    conditions: tuple[str, ...] = ()  # and those of this branch


@define
class Branches:
    """The open `if`s of one file."""

    _open: list[_If] = Factory(lambda: [_If(True, False, False)])

    @property
    def active(self) -> bool | None:
        return self._open[-1].active

    @property
    def per_release(self) -> bool:
        return self._open[-1].per_release

    @property
    def conditions(self) -> tuple[str, ...]:
        """The undecided ones that the current line stands under."""
        return self._open[-1].conditions

    def follow(
        self, keyword: str, text: str, test: Callable[[bool | None], bool | None], per_release: bool
    ) -> None:
        """`test` judges the condition, and is told how sure it is that HTCondor gets to it."""
        if keyword == "endif":
            self._open.pop()
            return
        if keyword == "if":
            self._open.append(_If(False, self.active, self.per_release, self.conditions))
        top = self._open[-1]
        truth = keyword == "else" or top.pending is False or test(top.pending)
        top.active, top.pending = _both(top.pending, truth), _both(top.pending, _not(truth))
        top.per_release |= per_release
        top.conditions = top.to_reach
        if truth is None:
            top.conditions += (text,)
            top.to_reach += (f"not ({text})",)


def tested_in(condition: str) -> str:
    """The text after `if`, for one of `Branches.conditions`."""
    return condition[5:-1] if condition.startswith("not (") else condition


def template_nesting(line: str) -> int:
    """How many loops, conditions or stretches of code a line of Jinja, ERB or Go template opens."""
    opened = re.findall(r"(?:\{[%{]|<%)-?\s*(?:if|for|unless|range|with|case)\b|\bdo\s*[|%-]", line)
    closed = re.findall(r"(?:\{[%{]|<%)-?\s*end(?:if|for|with)?\b", line)
    unfinished = line.count("<%") + line.count("{#") - line.count("%>") - line.count("#}")
    return len(opened) - len(closed) + unfinished


def holds(condition: str, expander: Expander, macros: Macros) -> bool | None:
    """None if it depends on the machine, or on something out of sight."""
    expansion = expander.expand(condition)
    if not expansion.certain or expander.unseen():
        return None
    text = expansion.text.strip()
    truth = _truth(text.removeprefix("!").strip(), expander, macros)
    return None if truth is None else truth != text.startswith("!")


def version_test(condition: str, version: Version) -> bool | None:
    """None unless it is one such as `version >= 24.0`."""
    test = re.fullmatch(_VERSION, condition.removeprefix("!").strip())
    if not test or not Version(test[2]).at_least("6"):
        return None
    bound = Version(test[2]).numbers
    numbers = (*version.numbers, 9999, 9999)[: len(bound)]
    return bool(_COMPARISONS[test[1]](numbers, bound)) != condition.startswith("!")


def _truth(text: str, expander: Expander, macros: Macros) -> bool | None:
    if not text or text.lower() in _WORDS:
        return _WORDS.get(text.lower(), False)
    if _NUMBER.fullmatch(text):
        return float(text) != 0
    if (truth := version_test(text, macros.version)) is not None:
        return truth
    if test := re.fullmatch(r"(?i)defined\s+use\s+(\w+):?(\w*)", text):
        names = (name for name in defaults.metaknobs() if name.startswith(f"{test[1].upper()}:"))
        asked = [f"{test[1]}:{test[2]}"] if test[2] else names
        return any(defaults.metaknob(name, macros.version) is not None for name in asked)
    if test := re.fullmatch(r"(?i)defined(?:\s+([\w./]+))?", text, re.ASCII):
        return _defined(test[1], expander, macros) if test[1] else False
    raise BadCondition(text)


def _defined(name: str, expander: Expander, macros: Macros) -> bool | None:
    if name.lower() in _WORDS or _NUMBER.fullmatch(name):
        return True
    entry = expander.find(name)
    if not entry:
        return False if macros.whole else None
    if entry.detected:
        return None if name.upper() in ("IPV4_ADDRESS", "IPV6_ADDRESS", "TILDE") else True
    return bool(entry.text) if entry.certain and not may_be_unchanged(entry.text) else None
