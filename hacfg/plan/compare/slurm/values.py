"""What a value in Slurm's files means, so that two spellings of one value are equal.

Case and order count, unless the catalog says that they do not.
"""

import math
import re
from collections.abc import Hashable
from contextlib import suppress

from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm.nodes import gres_item
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import (
    UNLIMITED,
    boolean,
    c_integer,
    expand_hosts,
    list_items,
    retention,
    time_in_seconds,
)

NO_PLUGIN = ("none",)
_IMPLIED_FLAGS = {
    **dict.fromkeys(("RunInJob", "X11"), ("Alloc", "Contain")),
    **dict.fromkeys(("Contain", "ForceRequeueOnFail"), ("Alloc",)),
}


def normalised_text(table: str, name: str, text: str, version: Version | None = None) -> Hashable:
    """Text that Slurm cannot read as its type stands for itself."""
    spec = CATALOG.table(table).get(name)
    meaning = _meaning(spec, text, version or CATALOG.newest) if spec else None
    return text if meaning is None else meaning


def _meaning(spec: Spec, text: str, version: Version) -> Hashable | None:
    match spec.type:
        case "bool":
            return c_integer(text) if spec.digits else boolean(text)
        case "int" | "size" | "duration":
            return UNLIMITED if _is_unlimited(spec, text) else c_integer(text)
        case "float":
            return float(text) if re.fullmatch(r"[0-9]+\.?[0-9]*", text) else None
        case "time":
            return UNLIMITED if _is_unlimited(spec, text) else _time(spec, text)
        case "retention":
            return retention(text)
        case "path":
            return text.rstrip("/") or text
        case "enum" | "flags" | "list" | "hosts":
            return arranged(spec, [item(spec, each) for each in _split(spec, text)], version)
    return text.lower() if spec.any_case else text


def _is_unlimited(spec: Spec, text: str) -> bool:
    return text.upper() in ("UNLIMITED", "INFINITE", *spec.also)


def _time(spec: Spec, text: str) -> int | None:
    seconds = time_in_seconds(text)
    return seconds if seconds is None or spec.unit == "s" else math.ceil(seconds / 60)


def _split(spec: Spec, text: str) -> list[str]:
    if spec.type == "hosts":
        with suppress(ValueError):
            return list(expand_hosts(text))
    return [text] if spec.type == "enum" else list_items(text)


def item(spec: Spec, text: str) -> str:
    """One item of a list in its usual spelling. The argument of a flag keeps its case."""
    if spec.name == "Gres" and (gres := gres_item(text)).count is not None:
        return f"{gres.name}:{gres.type or ''}:{gres.no_consume}:{gres.count}"
    if not spec.values:
        return text.lower() if spec.any_case else text
    name, equals, argument = text.partition("=")
    table = CATALOG.table(spec.values)
    known = table.get(name) or table.get(spec.prefix + name)
    if known and (spec.any_case or known.name in (name, spec.prefix + name)):
        name = known.same_as or known.name
        if spec.values.endswith("-plugin"):  # Slurm has renamed the kinds of some plugins
            name = name.rpartition("/")[2]
    elif spec.any_case:
        name = name.lower()
    return name.removeprefix(spec.prefix) + equals + argument


def arranged(spec: Spec, items: list[str], version: Version) -> tuple[str, ...]:
    if spec.name == "PrologFlags":
        items = [*items, *(more for each in items for more in _IMPLIED_FLAGS.get(each, ()))]
    if spec.is_ordered_in(version):
        return tuple(items)
    if spec.type == "list":  # counts add up, as in `gpu:1,gpu:1`
        return tuple(sorted(items, key=_name))
    return tuple(sorted(dict.fromkeys(items), key=_name))


def _name(item: str) -> str:
    """Items of one name keep their order, since only one of them counts."""
    return item.partition("=")[0]
