"""The conditions of `if` and `elif`."""

import re
from operator import eq, ge, gt, le, lt, ne

from hacfg.htcondor import defaults
from hacfg.htcondor.definitions import Macros
from hacfg.htcondor.macros import Expander
from hacfg.model.version import Version

_VERSION = re.compile(
    r"(?i)version\s*(>=|<=|==|!=|>|<|=)\s*v?([0-9]{1,4}(?:\.[0-9]{1,4}){1,2})[0-9.]*"
)
_COMPARISONS = {">=": ge, "<=": le, "==": eq, "=": eq, "!=": ne, ">": gt, "<": lt}
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?|-?\.[0-9]+")
_WORDS = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False}


class BadCondition(Exception):
    """HTCondor would stop. The argument is the condition as it saw it."""


def holds(condition: str, expander: Expander, macros: Macros) -> bool | None:
    """None if it depends on the machine, or on something out of sight."""
    expansion = expander.expand(condition)
    if not expansion.certain or expander.unseen():
        return None
    text = expansion.text.strip()
    truth = _truth(text.removeprefix("!").strip(), expander, macros)
    return None if truth is None else truth != text.startswith("!")


def _truth(text: str, expander: Expander, macros: Macros) -> bool | None:
    if not text or text.lower() in _WORDS:
        return _WORDS.get(text.lower(), False)
    if _NUMBER.fullmatch(text):
        return float(text) != 0
    if (test := _VERSION.fullmatch(text)) and Version(test[2]).at_least("6"):
        bound = Version(test[2]).numbers
        numbers = (*macros.version.numbers, 9999, 9999)[: len(bound)]
        return bool(_COMPARISONS[test[1]](numbers, bound))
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
    return bool(entry.text) if entry.certain else None
