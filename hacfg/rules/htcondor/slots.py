"""Slot types and resources that the startd cannot read, never makes, or has no room for."""

import re
from collections.abc import Iterator

from attrs import frozen

from hacfg.diagnostics import Label, Span, closest, in_words
from hacfg.htcondor.config import Config, Value
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.usage import undotted, within
from hacfg.rules.registry import Findings, error, htcondor_host_rule, htcondor_rule, warning

_SURVIVES_SINCE = "24.2"  # the startd may go on without the slots
_UNITS_SINCE = "25.4"  # also amounts of disk and swap, and blanks in a list that has commas
_STANDARD = {"cpus": "cpus", "ram": "memory", "memory": "memory", "swap": "swap"}
_STANDARD |= {"virtualmemory": "swap", "disk": "disk"}
_DECIMAL = r"(?:[0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})"
_AUTOMATIC = ("auto", "automatic", "min", "minimal")
_SLACK = 1e-4
_RESERVED = ("CPU", "CPUS", "DISK", "SWAP", "MEM", "MEMORY", "RAM")


@frozen
class _Request:
    """What one slot takes of one resource. `auto` is a share of what is left."""

    amount: float = 0
    share: float = 0
    auto: bool = False


_Requests = dict[str, _Request | None]  # by resource


@frozen
class _SlotType:
    name: str
    count: int | None
    value: Value | None
    span: Span
    backfill: bool = False


class _Unreadable(Exception):
    """Its arguments are the problem and the fix."""


def _numbers(config: Config) -> list[int]:
    keys = (undotted(each.key) for each in config.definitions if "_TYPE_" in each.key)
    found = (re.fullmatch(r"(?:SLOT|NUM_SLOTS)_TYPE_([0-9]{1,4})", key) for key in keys)
    return sorted({int(each[1]) for each in found if each})


def _slot_types(config: Config) -> Iterator[_SlotType]:
    """Those of which the startd makes slots, or may."""
    for number in _numbers(config):
        name, count = f"SLOT_TYPE_{number}", config.get(f"NUM_SLOTS_TYPE_{number}", "STARTD")
        value, backfill = config.get(name, "STARTD"), config.get(f"{name}_BACKFILL", "STARTD")
        given = value or count
        made = count.integer != 0 if count else not config.whole
        if given and made and 0 < number <= (config.number("MAX_SLOT_TYPES", "STARTD") or 10):
            apart = bool(backfill and backfill.boolean is not False)
            yield _SlotType(name, count.integer if count else None, value, given.span, apart)


def _custom_resources(config: Config) -> set[str]:
    keys = (undotted(key) for key in config.last)
    found = (re.fullmatch(r"MACHINE_RESOURCE_(?:INVENTORY_)?(\w+)", key) for key in keys)
    names = {each[1].lower() for each in found if each} - {"names"}
    detectors = ("STARTD_DETECT_GPUS", "MACHINE_RESOURCE_INVENTORY_GPUS")
    return names | {"gpus"} if any(config.get(name, "STARTD") for name in detectors) else names


def _items(text: str, modern: bool) -> list[str]:
    separators = r"\n" if "\n" in text else "," if modern and "," in text else r"[,\s]"
    return [item.strip() for item in re.split(separators, text) if item.strip()]


def _request(resource: str, text: str, modern: bool) -> _Request | None:
    """None if it is not known."""
    if text in _AUTOMATIC:
        return _Request(auto=True) if text.startswith("auto") else None
    if "$" in text and not re.search(r"\)[-+*]|[-+*]\$", text):
        return None
    found = re.fullmatch(rf"({_DECIMAL})(?:\s*(%)|\s*/\s*({_DECIMAL})|\s*([kmgtp])?i?b?)", text)
    if not found or (found[3] and not float(found[3])):
        fix = "write a number, `25%`, `1/4` or `auto`; compute an expression with `$INT(MACRO)`"
        raise _Unreadable("has an amount that is not a number or a share", fix)
    number, unit = float(found[1]), found[4]
    if found[2] or found[3]:
        return _Request(share=number / float(found[3] or 100))
    if number and not resource:
        raise _Unreadable("has a number without a resource", "write `cpus=4`, with no blanks")
    if number and resource in ("disk", "swap") and not modern:
        problem = f"gives {resource} as an amount, which needs {_UNITS_SINCE}"
        raise _Unreadable(problem, f"write a share, such as `{resource}=25%`")
    if resource == "memory" and unit in ("g", "t"):
        if not modern:
            problem = f"asks for {found[1]} MiB, as a unit is ignored before {_UNITS_SINCE}"
            raise _Unreadable(problem, "write the memory as a number of MiB")
        number *= 1024 if unit == "g" else 1024**2
    return _Request(amount=number)


def _resource(name: str, custom: set[str]) -> str:
    """The startd takes any beginning of a standard name."""
    standard = (meant for spelling, meant in _STANDARD.items() if spelling.startswith(name))
    return name if name in custom else next(standard, name)


def _read_item(item: str, custom: set[str], modern: bool) -> tuple[str, _Request | None]:
    """The resource is empty for a share of all those that are not named."""
    name, equals, amount = (part.strip() for part in item.lower().partition("="))
    if not equals:
        return "", _request("", name, modern)
    if not (name and amount):
        raise _Unreadable("has a `=` without a name or an amount", "write `cpus=4`, with no blanks")
    resource = _resource(name, custom)
    return resource, _request(resource, amount.partition(":")[0].strip(), modern)


def _read(text: str, custom: set[str], modern: bool) -> _Requests | _Unreadable:
    items = _items(text, modern)
    # A stray `=` is the likelier cause of a problem, so those items are read first.
    items.sort(key=lambda item: not (item.startswith("=") or item.endswith("=")))
    try:
        return dict(_read_item(item, custom, modern) for item in items)
    except _Unreadable as unreadable:
        return unreadable


def _effect(config: Config) -> str:
    if config.version.at_least(_SURVIVES_SINCE):
        return "the startd exits, or comes up with slots that are missing or broken"
    return "the startd exits as it starts"


def _unknown_resources(config: Config, slot: _SlotType, asks: _Requests) -> Findings:
    known = {*_STANDARD, *_custom_resources(config)}
    for name, ask in asks.items():
        if not name or name in known or not ask or not name.isidentifier():
            continue
        near = closest(name, known)
        if not (near or (ask.amount and config.whole)) or (name == "gpus" and not config.whole):
            continue
        if name == "gpus" and not ask.amount:
            continue  # a share of nothing, so that one file serves machines with and without
        fix = f"did you mean `{near}`?" if near else f"declare it: `MACHINE_RESOURCE_{name} = …`"
        at = slot.span.text.lower().find(name)
        # Later releases detect them by default.
        per_release = name == "gpus" and not config.version_is_given
        yield (error if ask.amount and config.whole and not per_release else warning)(
            f"`{slot.name}` asks for `{name}`, which the machine does not have",
            within(slot.span, at, at + len(name)) if at >= 0 else slot.span,
            consequence=_effect(config) if ask.amount else "the startd ignores it",
            help="add `use FEATURE : GPUs`" if name == "gpus" else fix,
            option=slot.name,
        )


@htcondor_rule
def bad_slot_type(config: Config) -> Findings:
    """The startd cannot read a slot type, or reads something else than it says.

    It takes `resource=amount` without blanks or arithmetic, and only resources that the machine
    has. Before 25.4 disk and swap must be shares, and `memory=4G` means 4 MiB.

    Bad:

        ==> slots.conf
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_1 = cpus=2, memory=4G

    Good:

        ==> slots.conf
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_1 = cpus=2, memory=4096
    """
    modern = config.version.at_least(_UNITS_SINCE)
    for slot in _slot_types(config):
        if not slot.value or TEMPLATE.search(slot.value.text) or "#" in slot.value.text:
            continue
        text, custom = slot.value.text, _custom_resources(config)
        if config.whole and any(it.within.raw.span == slot.span for it in config.undefined):
            continue  # `undefined-macro` names the cause
        asks = _read(text, custom, modern)
        if isinstance(asks, _Unreadable):
            problem, fix = asks.args
            in_other_releases = _read(text, custom, not modern)
            always = config.version_is_given or isinstance(in_other_releases, _Unreadable)
            yield (error if always and slot.count and slot.value.certain else warning)(
                f"`{slot.name}` {problem}",
                slot.span,
                consequence="the startd refuses the type, or makes slots of the wrong size",
                help=fix,
                option=slot.name,
            )
        else:
            yield from _unknown_resources(config, slot, asks)


@htcondor_rule
def slot_type_unused(config: Config) -> Findings:
    """A slot type is described, but the startd makes no slot of it.

    `NUM_SLOTS_TYPE_<N>` is 0 unless it is set, and types are numbered from 1 to `MAX_SLOT_TYPES`.
    To keep a type for later, set its number of slots to 0.

    Bad:

        ==> slots.conf
        use ROLE : Execute
        SLOT_TYPE_1 = cpus=100%

    Good:

        ==> slots.conf
        use ROLE : Execute
        SLOT_TYPE_1 = cpus=100%
        NUM_SLOTS_TYPE_1 = 1
    """
    for number in _numbers(config) if config.whole and config.runs("STARTD") else ():
        name, counter = f"SLOT_TYPE_{number}", f"NUM_SLOTS_TYPE_{number}"
        value, count, most = (config.get(it, "STARTD") for it in (name, counter, "MAX_SLOT_TYPES"))
        beyond = number > ((most.integer or number) if most else 10)
        if not value or not value.given or (count and count.integer == 0 and number):
            continue
        if number == 0 or beyond or not count:
            fix = "raise `MAX_SLOT_TYPES`" if beyond else f"set `{counter}`"
            yield (warning if number else error)(
                f"the startd makes no slot of `{name}`",
                value.span,
                consequence="the machine is divided without it" if number else _effect(config),
                help=fix if number else "number the types from 1",
                option=name,
            )


def _capacity(config: Config, resource: str) -> tuple[int | None, str, Value | None]:
    """How much the machine has, and what says so."""
    option = {"cpus": "NUM_CPUS", "memory": "MEMORY"}.get(resource, f"MACHINE_RESOURCE_{resource}")
    value = config.get(option, "STARTD")
    reserve = config.number("RESERVED_MEMORY", "STARTD") if resource == "memory" else None
    reserved = max(reserve or 0, 0)
    less = " less `RESERVED_MEMORY`" if reserved else ""
    if value and value.given:
        total = value.integer
        return (total - reserved if total and total > 0 else None), f"`{option}`{less}", value
    hardware = [facts.hardware for facts in config.image.facts if facts.hardware]
    field = {"cpus": "cpu_count", "memory": "memory_mib"}.get(resource)
    sizes = [size for each in hardware if field and (size := getattr(each, field))]
    return (min(sizes) - reserved if sizes and config.whole else None), f"the hardware{less}", None


def _shortage(resource: str, asks: list[tuple[int, _Request]], total: int | None) -> str | None:
    """Rounds down as the startd does, which gives every slot at least one CPU and one MiB."""
    least = 1 if resource in ("cpus", "memory") else 0
    shares = sum(count * ask.share for count, ask in asks)
    waiting = sum(count for count, ask in asks if ask.auto)
    if total is None:
        if shares > 1 + _SLACK:
            return f"{shares * 100:.4g}% of the {resource}"
        more = any(ask.amount or (ask.auto and least) for _, ask in asks)
        return f"more than all of the {resource}" if more and shares >= 1 else None
    fixed = (it for it in asks if not it[1].auto)
    taken = sum(count * max(int(ask.amount + ask.share * total), least) for count, ask in fixed)
    if taken + waiting * least <= total:
        return None
    unit = {"cpus": "CPUs", "memory": "MiB of memory"}.get(resource, resource)
    return f"{'at least ' if waiting * least else ''}{taken + waiting * least:,} {unit}"


def _over_capacity(config: Config, slots: list[_SlotType]) -> Findings:
    custom, modern = _custom_resources(config), config.version.at_least(_UNITS_SINCE)
    sure = (slot for slot in slots if not slot.value or slot.value.certain)
    texts = ((slot, slot.value.text if slot.value else "auto") for slot in sure)
    results = ((slot, _read(text, custom, modern)) for slot, text in texts)
    read = [(slot, asks) for slot, asks in results if not isinstance(asks, _Unreadable)]
    own_disks = any(re.fullmatch(r"SLOT[0-9]+_EXECUTE", key) for key in config.last)
    for resource in ("cpus", "memory", "swap", *(() if own_disks else ("disk",)), *sorted(custom)):
        unnamed = _Request(auto=True)
        asked = ((slot, asks.get(resource, asks.get("", unnamed))) for slot, asks in read)
        takers = [(slot, ask) for slot, ask in asked if ask and (slot.value or config.whole)]
        total, source, value = _capacity(config, resource)
        wanted = _shortage(resource, [(slot.count or 0, ask) for slot, ask in takers], total)
        if not wanted:
            continue
        *others, last = (slot for slot, _ in takers)
        labels = [Label(slot.span, f"{slot.count} of these") for slot in others]
        labels += [Label(value.span, "the machine's total")] if value and total else []
        knob = "the hardware" if config.image.generated else source.partition(" less")[0]
        yield error(
            f"the slots of {in_words(f'`{slot.name}`' for slot, _ in takers)} need {wanted}"
            + (f", but {source} gives {total:,}" if total is not None else ""),
            last.span,
            related=tuple(labels),
            consequence=_effect(config),
            help="make the slots fewer or smaller" + (f", or correct {knob}" if total else ""),
            option=last.name,
        )
        return  # one share often overdraws every resource


@htcondor_host_rule
def slots_do_not_fit(config: Config) -> Findings:
    """The slots need more CPUs, memory or other resources than the machine has.

    Each slot needs at least one CPU and some memory, even if its type says `auto`. The startd
    exits; from 24.2 it may go on with slots missing or marked as broken. The machine's size comes
    from `NUM_CPUS` and `MEMORY`, or from the site's hardware. Without either, only shares are
    added up. Backfill slots are counted apart.

    Bad:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on work { SLOT_TYPE_1 = "cpus=2", NUM_SLOTS_TYPE_1 = 3 } }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on work { SLOT_TYPE_1 = "cpus=2", NUM_SLOTS_TYPE_1 = 2 } }
    """
    if config.whole and not config.runs("STARTD") and config.daemons != ("MASTER",):
        return
    types = list(_slot_types(config))
    even = config.get("NUM_SLOTS", "STARTD")
    if not types and config.whole and even and even.given:
        types = [_SlotType("NUM_SLOTS", even.integer, None, even.span)]
    counted = [slot for slot in types if slot.count and slot.count > 0]
    texts = (slot.value.text for slot in counted if slot.value)
    amounts = any(re.search(r"=[0-9]+(?![0-9.%/])", text) for text in texts)
    if amounts and not all(_capacity(config, each)[0] for each in ("cpus", "memory")):
        config.image.caveats.skip("whether the slots fit, as the machine's size is not known")
    for backfill in (False, True):
        if group := [slot for slot in counted if slot.backfill == backfill]:
            yield from _over_capacity(config, group)


@htcondor_rule
def resource_name_reserved(config: Config) -> Findings:
    """A machine resource has the name of one that the startd counts by itself.

    The startd then exits at each start. In a site, each `gres` of an execute host becomes a
    machine resource.

    Bad:

        hardware big { gres disk { count = 4 } }
        on n1 { hardware = big }
        htcondor { version = "24.0", managers = head1, execute = work }

    Good:

        hardware big { gres scratch { count = 4 } }
        on n1 { hardware = big }
        htcondor { version = "24.0", managers = head1, execute = work }
    """
    if not config.runs("STARTD"):
        return
    chosen = config.get("MACHINE_RESOURCE_NAMES", "STARTD")
    listed = [name.upper() for name in chosen.items or ()] if chosen else _RESERVED
    for name in _RESERVED:
        if name in listed and (value := config.get(f"MACHINE_RESOURCE_{name}", "STARTD")):
            or_else = f", or write `{value.name} = unset`" if config.image.generated else ""
            yield error(
                f"{value.name} names a resource that HTCondor reserves",
                config.span_of(value),
                option=value.name,
                consequence="the startd does not start",
                help=f"give the resource another name{or_else}",
            )
