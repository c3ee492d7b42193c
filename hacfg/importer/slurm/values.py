"""Slurm's values as the language spells them: with units, as lists, and without quotes."""

import re
from collections.abc import Sequence

from hacfg.importer import literals
from hacfg.importer.document import list_text, one_or_list
from hacfg.model.units import BYTES_PER, format_duration
from hacfg.native.catalog import Spec
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import boolean, c_integer, list_items, time_in_seconds

_SECONDS_IN = {"s": 1, "min": 60}
_NO_LIMIT = ("unlimited", "infinite")
_RETENTION = re.compile(r"(?i)([0-9]{1,5})(?:(h)ours?|(d)ays?|months?)?")


def encode_value(spec: Spec | None, texts: Sequence[str]) -> str:
    if len(texts) > 1:
        return list_text([literals.string(text) for text in texts])
    (text,) = texts
    return (spec and text and _typed(spec, text)) or _plain(text)


def _plain(text: str) -> str:
    """Bare only where no reader could take it for a size, a time or a boolean."""
    is_safe = re.fullmatch(r"[0-9]+(?:-[0-9]+)?|(?!(?:true|false)$)[A-Za-z][\w-]*", text, re.ASCII)
    return literals.word(text) if is_safe else literals.string(text)


def _typed(spec: Spec, text: str) -> str | None:
    match spec.type:
        case "bool" if (truth := boolean(text)) is not None:
            return str(truth).lower()
        case "int" | "size" | "duration":
            return _number(spec, text)
        case "float" if re.fullmatch(r"[0-9]+\.[0-9]+", text):
            return text
        case "time":
            return _time(spec, text)
        case "retention" if found := _RETENTION.fullmatch(text):
            count, unit = int(found[1]), (found[2] or found[3] or "months").lower()
            return f"{count}{unit}" if count else None
        case "enum":
            return _choice(spec, text)
        case "flags":
            return one_or_list([_choice(spec, item) for item in list_items(text)])
        case "list":
            return one_or_list([_item(spec, item) for item in list_items(text)])
        case "path" | "hosts":
            return literals.string(text)
    return None


def _item(spec: Spec, text: str) -> str:
    if spec.unit and text[0].isdigit():
        return _number(Spec(name=spec.name, unit=spec.unit), text) or literals.string(text)
    return literals.string(text) if text[0] == "/" else literals.word(text)


def _choice(spec: Spec, text: str) -> str:
    choices = CATALOG.table(spec.values or "")
    choice = choices.get(text) or choices.get(spec.prefix + text)
    return literals.word(choice.name if choice else text)


def _number(spec: Spec, text: str) -> str | None:
    if text.lower() in _NO_LIMIT:
        return "unlimited" if (spec.unlimited or "").lower() in _NO_LIMIT else None
    number = c_integer(text)
    if number is None or number <= 0 or not spec.unit:
        return None if number is None else str(number)
    if spec.unit in BYTES_PER:
        return literals.size(number * BYTES_PER[spec.unit])
    if spec.unit in _SECONDS_IN:
        return format_duration(number * _SECONDS_IN[spec.unit])
    return f"{number}{spec.unit}"


def _time(spec: Spec, text: str) -> str | None:
    if text.lower() in (*_NO_LIMIT, "-1"):
        return "unlimited" if spec.unlimited else None
    seconds = time_in_seconds(text)
    if seconds is None:
        return None
    return format_duration(seconds) if seconds else "0"
