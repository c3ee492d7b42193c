"""The slot types of a startd, and what each asks of the machine's resources."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.htcondor.config import Config, Value, split
from hacfg.htcondor.usage import undotted

UNITS_SINCE = "25.4"  # also amounts of disk and swap, and blanks in a list that has commas
STANDARD = {"cpus": "cpus", "ram": "memory", "memory": "memory", "swap": "swap"}
STANDARD |= {"virtualmemory": "swap", "disk": "disk"}
_DECIMAL = r"(?:[0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})"
_AUTOMATIC = ("auto", "automatic", "min", "minimal")


@frozen
class Request:
    """What one slot takes of one resource. `auto` is a share of what is left."""

    amount: float = 0
    share: float = 0
    auto: bool = False


Requests = dict[str, Request | None]  # by resource


@frozen
class SlotType:
    name: str
    count: int | None
    value: Value | None
    span: Span
    backfill: bool = False


class Unreadable(Exception):
    """Its arguments are the problem and the fix."""


def type_numbers(config: Config) -> list[int]:
    keys = (undotted(each.key) for each in config.definitions if "_TYPE_" in each.key)
    found = (re.fullmatch(r"(?:SLOT|NUM_SLOTS)_TYPE_([0-9]{1,4})", key) for key in keys)
    return sorted({int(each[1]) for each in found if each})


def slot_types(config: Config) -> Iterator[SlotType]:
    """Those of which the startd makes slots, or may."""
    for number in type_numbers(config):
        name, count = f"SLOT_TYPE_{number}", config.get(f"NUM_SLOTS_TYPE_{number}", "STARTD")
        value, backfill = config.get(name, "STARTD"), config.get(f"{name}_BACKFILL", "STARTD")
        given = value or count
        made = count.integer != 0 if count else not config.whole
        if given and made and 0 < number <= (config.number("MAX_SLOT_TYPES", "STARTD") or 10):
            apart = bool(backfill and backfill.boolean is not False)
            yield SlotType(name, count.integer if count else None, value, given.span, apart)


def custom_resources(config: Config) -> set[str]:
    keys = (undotted(key) for key in config.last)
    found = (re.fullmatch(r"MACHINE_RESOURCE_(?:INVENTORY_)?(\w+)", key) for key in keys)
    names = {each[1].lower() for each in found if each and config.get(each[0], "STARTD")}
    names.discard("names")
    detectors = ("STARTD_DETECT_GPUS", "MACHINE_RESOURCE_INVENTORY_GPUS")
    if any(config.get(name, "STARTD") for name in detectors):
        names.add("gpus")
    chosen = config.known("MACHINE_RESOURCE_NAMES", "STARTD")
    return names & set(split(chosen.text.lower())) if chosen else names


def _items(text: str, modern: bool) -> list[str]:
    separators = r"\n" if "\n" in text else "," if modern and "," in text else r"[,\s]"
    return [item.strip() for item in re.split(separators, text) if item.strip()]


def _request(resource: str, text: str, modern: bool) -> Request | None:
    """None if it is not known."""
    if text in _AUTOMATIC:
        return Request(auto=True) if text.startswith("auto") else None
    if "$" in text and not re.search(r"\)[-+*]|[-+*]\$", text):
        return None
    found = re.fullmatch(rf"({_DECIMAL})(?:\s*(%)|\s*/\s*({_DECIMAL})|\s*([kmgtp])?i?b?)", text)
    if not found or (found[3] and not float(found[3])):
        fix = "write a number, `25%`, `1/4` or `auto`; compute an expression with `$INT(MACRO)`"
        raise Unreadable("has an amount that is not a number or a share", fix)
    number, unit = float(found[1]), found[4]
    if found[2] or found[3]:
        return Request(share=number / float(found[3] or 100))
    if number and not resource:
        raise Unreadable("has a number without a resource", "write `cpus=4`, with no blanks")
    if number and resource in ("disk", "swap") and not modern:
        problem = f"gives {resource} as an amount, which needs {UNITS_SINCE}"
        raise Unreadable(problem, f"write a share, such as `{resource}=25%`")
    if resource == "memory" and unit in ("g", "t"):
        if not modern:
            problem = f"asks for {found[1]} MiB, as a unit is ignored before {UNITS_SINCE}"
            raise Unreadable(problem, "write the memory as a number of MiB")
        number *= 1024 if unit == "g" else 1024**2
    return Request(amount=number)


def _resource(name: str, custom: set[str]) -> str:
    """The startd takes any beginning of a standard name."""
    standard = (meant for spelling, meant in STANDARD.items() if spelling.startswith(name))
    return name if name in custom else next(standard, name)


def _read_item(item: str, custom: set[str], modern: bool) -> tuple[str, Request | None]:
    """The resource is empty for a share of all those that are not named."""
    name, equals, amount = (part.strip() for part in item.lower().partition("="))
    if not equals:
        return "", _request("", name, modern)
    if not (name and amount):
        raise Unreadable("has a `=` without a name or an amount", "write `cpus=4`, with no blanks")
    if "=" in amount.partition(":")[0]:
        fix = "put a comma between all resources, or give each a line of its own"
        raise Unreadable("has two resources that are read as one amount", fix)
    resource = _resource(name, custom)
    return resource, _request(resource, amount.partition(":")[0].strip(), modern)


def requests_of(text: str, custom: set[str], modern: bool) -> Requests | Unreadable:
    items = _items(text, modern)
    # A stray `=` is the likelier cause of a problem, so those items are read first.
    items.sort(key=lambda item: not (item.startswith("=") or item.endswith("=")))
    try:
        return dict(_read_item(item, custom, modern) for item in items)
    except Unreadable as unreadable:
        return unreadable


def options_asked_for(config: Config) -> set[str]:
    """Those that would declare a resource of which a slot type takes an amount."""
    modern = config.version.at_least(UNITS_SINCE)
    read = (requests_of(it.value.text, set(), modern) for it in slot_types(config) if it.value)
    asks = (ask for each in read if not isinstance(each, Unreadable) for ask in each.items())
    names = [name.upper() for name, ask in asks if ask and ask.amount]
    return {f"MACHINE_RESOURCE_{kind}{name}" for name in names for kind in ("", "INVENTORY_")}
