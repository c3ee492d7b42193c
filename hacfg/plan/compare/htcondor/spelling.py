"""Which differences of letter case, order and notation HTCondor does not see in a value."""

import re
from collections.abc import Hashable

from hacfg.htcondor import constant
from hacfg.htcondor.config import split
from hacfg.htcondor.defaults import PACKAGE_FOLDER
from hacfg.htcondor.names import BUILT_IN
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.htcondor.usage import plain
from hacfg.htcondor.value_encoder import log_size

_ACCESS_LIST = re.compile(r"(?:HOST)?(?:ALLOW|DENY)_\w+")
_SET_OF_NAMES = re.compile(r"\w+_(?:ATTRS|EXPRS)|\w*DAEMON_LIST")
_SET_OF_EXACT_WORDS = ("QUEUE_SUPER_USERS", "VALID_SPOOL_FILES")
_NUMBERS = ("int", "float", "size", "duration", "period", "log-size")
# Strings, and the bodies of functions such as $ENV(), keep their case.
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*"|\$\w+\([^()]*\))|[\w.]+|=[?!]=|[<>=!]=|&&|\|\||\S')
_REFERENCE = re.compile(r"\$\w*\(")


def normalised(name: str, text: str, is_attribute: bool = False) -> Hashable:
    """Equal for two spellings of one value. A value of no known type has only one spelling."""
    spec, key = BUILT_IN.find(name), plain(name.upper())
    kind = "expr" if is_attribute else spec and spec.type
    if is_unrecorded(text):  # whatever the type, it may have taken in a boolean
        text = re.sub(r"(?i)\b(?:true|false)\b", lambda found: found[0].lower(), text)
    if key == "LOCAL_CONFIG_DIR":  # only some packages name their own folder
        return tuple(folder for folder in split(text) if folder != PACKAGE_FOLDER)
    if kind == "list":
        return _list(key, split(text))
    if kind == "flags":
        return split(text.lower())
    if kind == "script":
        return tuple(line.strip() for line in text.splitlines() if line.strip()[:1] not in "#")
    if kind == "log-size" and (size := log_size(text)):
        return size
    if kind not in ("expr", "bool", "enum", *_NUMBERS):
        return text
    is_constant = not (spec and spec.literal) and not _REFERENCE.search(text)
    if is_constant and (value := constant.evaluate(text)) is not None:
        return repr(value) if kind in ("expr", "enum") else value  # `1 =?= true` is false
    return tokens(text)


def _list(key: str, items: tuple[str, ...]) -> Hashable:
    if _ACCESS_LIST.fullmatch(key):  # users and hosts match in any case, but `+netgroup` does not
        return frozenset(item if item.startswith("+") else item.lower() for item in items)
    if _SET_OF_NAMES.fullmatch(key):
        return frozenset(map(str.lower, items))
    if key in _SET_OF_EXACT_WORDS:
        return frozenset(items)
    return tuple(map(str.lower, items)) if key.endswith("_METHODS") else items


def tokens(expression: str) -> tuple[str, ...]:
    return tuple(found[1] or found[0].lower() for found in _TOKEN.finditer(expression))
