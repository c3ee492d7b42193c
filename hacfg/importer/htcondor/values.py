"""An option's native value in the language's own spelling: with units, as a list, or quoted."""

import re

from hacfg.htcondor import constant
from hacfg.htcondor.config import split
from hacfg.htcondor.value_encoder import log_size
from hacfg.importer import literals
from hacfg.importer.document import list_text
from hacfg.model import units
from hacfg.native.catalog import Spec

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,17})\.[0-9]{1,18}")
_PRODUCT = re.compile(r"\(?[1-9][0-9]{0,9}(?: *\* *[1-9][0-9]{0,9}){1,4}\)?")
_ITEM = re.compile(r"(?!\+$)(?:[\w.:/@*=?+-]|\$\([\w.]+\))+", re.ASCII)
_IDENTIFIER = re.compile(r"[A-Za-z_][\w:]*", re.ASCII)
# Blanks are known to separate the items of these, as commas do.
_BLANK_SEPARATED = re.compile(
    r"(?i)(?:.*\.)?(?:(?:ALLOW|DENY|FLOCK)_\w+|\w+_(?:ATTRS|NAMES|METHODS|USERS)|\w*DAEMON_LIST)"
)


def encode_value(spec: Spec, text: str) -> tuple[str, str]:
    """The operator and the value."""
    is_list = spec.type in ("list", "flags") and not _INTEGER.fullmatch(text)
    if is_list and (items := _items(spec, text)):
        appends = items[0].upper() == f"$({spec.name.upper()})" and len(items) > 1
        # In a list of hosts, a bare word could name a role.
        bare = not re.fullmatch(r"(?i)(?:.*\.)?(?:ALLOW|DENY|FLOCK)_\w+", spec.name)
        words = [
            literals.word(each) if bare and _IDENTIFIER.fullmatch(each) else literals.string(each)
            for each in items[appends:]
        ]
        return ("+=" if appends else "="), list_text(words) if appends or words[1:] else words[0]
    return "=", _scalar(spec, text) or quoted(text)


def quoted(text: str) -> str:
    if "\n" not in text or "'''" in text:
        return literals.string(text)
    return "\n".join(["'''", *(f"    {line}".rstrip() for line in text.split("\n")), "  '''"])


def exact(text: str) -> str:
    """Keeps the spelling, for a macro that another value uses as text."""
    if text in ("TRUE", "FALSE"):
        return text.lower()
    return text if _INTEGER.fullmatch(text) else quoted(text)


def _items(spec: Spec, text: str) -> list[str]:
    items = split(text)
    is_clear = spec.type == "flags" or _BLANK_SEPARATED.fullmatch(spec.name)
    added = re.sub(rf"(?i)^\$\({re.escape(spec.name)}\)", "", text)
    has_commas = all(len(each.split()) <= 1 for each in added.split(","))
    return list(items) if (is_clear or has_commas) and all(map(_ITEM.fullmatch, items)) else []


def _scalar(spec: Spec, text: str) -> str | None:
    if text.lower() in ("true", "false") and spec.type in (None, "bool", "expr"):
        return text.lower()
    if spec.type == "enum" and _IDENTIFIER.fullmatch(text):
        return literals.word(text)
    if _DECIMAL.fullmatch(text) and spec.type in (None, "float", "expr"):
        return text
    if _PRODUCT.fullmatch(text) and spec.type in ("size", "duration") and not spec.literal:
        text = str(constant.integer(text))
    if spec.type == "log-size" and (size := log_size(text)):
        return literals.size(size)
    if spec.type == "flags" or (spec.type == "list" and spec.unit):
        return None
    return _quantity(spec, int(text)) if _INTEGER.fullmatch(text) else None


def _quantity(spec: Spec, number: int) -> str:
    if number > 0 and spec.type in ("duration", "period"):
        unit = {"min": "m", None: "s"}.get(spec.unit, spec.unit or "s")
        seconds = number * units.SECONDS_PER[unit]
        tidy = units.format_duration(int(seconds))
        is_tidy = seconds.denominator == 1 and len(re.findall("[a-z]", tidy)) <= 2
        return tidy if is_tidy else f"{number}{unit}"
    if number > 0 and spec.type in ("size", "log-size"):
        size = number * units.BYTES_PER[spec.unit or "B"]
        return str(number) if size % 1024 else literals.size(size)
    return str(number)
