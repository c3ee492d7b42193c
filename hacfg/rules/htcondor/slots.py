"""Slot types and resources that the startd cannot read, never makes, or has no room for."""

import re

from hacfg.diagnostics import Label, closest, in_words
from hacfg.htcondor.config import Config, Value, split
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.slot_types import (
    STANDARD,
    UNITS_SINCE,
    Request,
    Requests,
    SlotType,
    Unreadable,
    custom_resources,
    requests_of,
    slot_types,
    type_numbers,
)
from hacfg.htcondor.typos import has_misspelt
from hacfg.htcondor.usage import within
from hacfg.model.topology import Hardware
from hacfg.rules.registry import Findings, error, htcondor_host_rule, htcondor_rule, warning
from hacfg.rules.reporting import also_label, graded

_SURVIVES_SINCE = "24.2"  # the startd may go on without the slots
_OTHER_COUNT = r"-rep|-div|-sim|\$\("  # with these, discovery may offer more GPUs than there are
_REPEATS_COUNT_SINCE = "24.0"  # a device that is named twice is offered twice
_SLACK = 1e-4
_RESERVED = ("CPU", "CPUS", "DISK", "SWAP", "MEM", "MEMORY", "RAM")


def _effect(config: Config) -> str:
    if config.version.at_least(_SURVIVES_SINCE):
        return "the startd exits, or comes up with slots that are missing or broken"
    return "the startd exits as it starts"


def _unknown_resources(config: Config, slot: SlotType, asks: Requests) -> Findings:
    known = {*STANDARD, *custom_resources(config)}
    for name, ask in asks.items():
        if not name or name in known or not ask or not name.isidentifier():
            continue
        near = closest(name, known)
        if not (near or (ask.amount and config.whole)) or (name == "gpus" and not config.whole):
            continue
        if name == "gpus" and not ask.amount:
            continue  # a share of nothing, so that one file serves machines with and without
        fix = f"did you mean `{near}`?" if near else f"declare it: `MACHINE_RESOURCE_{name} = …`"
        if any(config.get(f"MACHINE_RESOURCE_{kind}{name}") for kind in ("", "INVENTORY_")):
            fix = "add it to `MACHINE_RESOURCE_NAMES`"
        elif name == "gpus":
            fix = "add `use FEATURE : GPUs`"
        at = slot.span.text.lower().find(name)
        # Later releases detect them by default.
        per_release = name == "gpus" and not config.version_is_given
        yield (error if ask.amount and config.whole and not per_release else warning)(
            f"`{slot.name}` asks for `{name}`, which the machine does not have",
            within(slot.span, at, at + len(name)) if at >= 0 else slot.span,
            consequence=_effect(config) if ask.amount else "the startd ignores it",
            help=fix,
            option=slot.name,
        )


def _starved(slot: SlotType, asks: Requests) -> Findings:
    """A slot has at least one CPU whatever its type says, but no more than 1 MiB of these."""
    empty = [name for name in ("memory", "disk") if asks.get(name, asks.get("")) == Request()]
    if empty and slot.value:
        yield graded(bool(slot.count and slot.value.certain))(
            f"`{slot.name}` gives its slots no {in_words(empty, 'or')}",
            slot.span,
            consequence="they get 1 MiB at most, so hardly any job fits them",
            help="give them a share, or `auto`; a macro that divides whole numbers rounds down",
            option=slot.name,
        )


@htcondor_rule
def bad_slot_type(config: Config) -> Findings:
    """The startd cannot read a slot type, or reads something else than it says.

    It takes `resource=amount` without blanks or arithmetic, and only resources that the machine
    has. Before 25.4 disk and swap must be shares, and `memory=4G` means 4 MiB. With none of the
    memory or disk, a slot is made but has no room for a job.

    Bad:

        ==> slots.conf
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_1 = cpus=2, memory=4G

    Good:

        ==> slots.conf
        NUM_SLOTS_TYPE_1 = 1
        SLOT_TYPE_1 = cpus=2, memory=4096
    """
    modern = config.version.at_least(UNITS_SINCE)
    for slot in slot_types(config):
        if not slot.value or TEMPLATE.search(slot.value.text) or "#" in slot.value.text:
            continue
        text, custom = slot.value.text, custom_resources(config)
        if config.whole and any(it.within.raw.span == slot.span for it in config.undefined):
            continue  # `undefined-macro` names the cause
        asks = requests_of(text, custom, modern)
        if isinstance(asks, Unreadable):
            problem, fix = asks.args
            in_other_releases = requests_of(text, custom, not modern)
            always = config.version_is_given or isinstance(in_other_releases, Unreadable)
            yield (error if always and slot.count and slot.value.certain else warning)(
                f"`{slot.name}` {problem}",
                slot.span,
                consequence="the startd refuses the type, or makes slots of the wrong size",
                help=fix,
                option=slot.name,
            )
        else:
            yield from _unknown_resources(config, slot, asks)
            yield from _starved(slot, asks)


def _overruled_count(config: Config) -> Findings:
    even, counts = config.known("NUM_SLOTS", "STARTD"), [it.count for it in slot_types(config)]
    made = sum(filter(None, counts))
    if even and even.given and made and None not in counts and even.integer not in (made, None):
        yield warning(
            f"`NUM_SLOTS` is {even.integer}, but the slot types make {made}",
            even.span,
            consequence="the startd ignores `NUM_SLOTS` once a type has slots",
            help="take it out, and set the number in `NUM_SLOTS_TYPE_<N>`",
            option=even.name,
        )


@htcondor_rule
def slot_type_unused(config: Config) -> Findings:
    """A slot type is described, but the startd makes no slot of it.

    `NUM_SLOTS_TYPE_<N>` is 0 unless it is set, and types are numbered from 1 to `MAX_SLOT_TYPES`.
    To keep a type for later, set its number of slots to 0. Once any type has slots, `NUM_SLOTS`
    has no effect.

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
    if not (config.whole and config.runs("STARTD")):
        return
    most = config.number("MAX_SLOT_TYPES", "STARTD")
    for number in type_numbers(config):
        name, counter = f"SLOT_TYPE_{number}", f"NUM_SLOTS_TYPE_{number}"
        count = config.get(counter, "STARTD")
        value = next((it for it in (config.get(name, "STARTD"), count) if it and it.given), None)
        beyond = most is not None and number > most
        if not value or (count and count.integer == 0 and number):
            continue
        if number == 0 or beyond or not (count or has_misspelt(config, [counter])):
            fix = "raise `MAX_SLOT_TYPES`" if beyond else f"set `{counter}`"
            yield graded(number == 0)(
                f"the startd makes no slot of `{name}`",
                value.span,
                consequence="the machine is divided without it" if number else _effect(config),
                help=fix if number else "number the types from 1",
                option=name,
            )
    yield from _overruled_count(config)


def _device_count(config: Config, value: Value) -> int | None:
    """How many devices a resource names that are not offline. None if it is no such list."""
    devices = value.items
    if not devices or not all(re.fullmatch(r"[\w/][\w/:.-]*", name) for name in devices):
        return None
    if len(devices) == 1 and devices[0][0].isdigit():
        return None  # a number with a unit, which `malformed-value` reports
    offline = config.get(f"OFFLINE_{value.name}", "STARTD")
    online = [name for name in devices if not (offline and name in split(offline.text))]
    return len(online if config.version.at_least(_REPEATS_COUNT_SINCE) else set(online))


def _declared_gpus(config: Config, hardware: list[Hardware]) -> list[int]:
    """Hardware without GPUs has none only if the site declares those of other hosts."""
    detectors = ("MACHINE_RESOURCE_INVENTORY_GPUS", "STARTD_DETECT_GPUS")
    detector = next(filter(None, (config.get(name, "STARTD") for name in detectors)), None)
    if not detector or re.search(_OTHER_COUNT, detector.text):
        return []
    is_program = detector.name.upper() == detectors[0]
    if is_program and "condor_gpu_discovery" not in detector.text:
        return []
    site = config.image.site
    is_complete = not is_program and site and any(it.gpus for it in site.hardware)
    return [sum(gpu.number for gpu in it.gpus) for it in hardware if it.gpus or is_complete]


def _declared(config: Config, resource: str) -> list[int]:
    """How much each kind of host has by the site's hardware."""
    hardware = [facts.hardware for facts in config.image.facts if facts.hardware]
    if resource == "gpus":
        return _declared_gpus(config, hardware)
    field = {"cpus": "cpu_count", "memory": "memory_mib"}.get(resource)
    return [size for each in hardware if field and (size := getattr(each, field))]


def _capacity(config: Config, resource: str) -> tuple[int | None, str, Value | None]:
    """How much the machine has, and what says so."""
    option = {"cpus": "NUM_CPUS", "memory": "MEMORY"}.get(resource, f"MACHINE_RESOURCE_{resource}")
    value = config.get(option, "STARTD")
    reserve = config.number("RESERVED_MEMORY", "STARTD") if resource == "memory" else None
    reserved = max(reserve or 0, 0)
    less = " less `RESERVED_MEMORY`" if reserved else ""
    if value and value.given:
        total = value.integer
        if total is None and resource not in STANDARD:
            total = _device_count(config, value)
        if total is None or (total <= 0 and resource == "memory"):  # the startd then detects it
            return None, "", None
        return total - reserved, f"`{value.name}`{less}", value
    sizes = _declared(config, resource)
    return (min(sizes) - reserved if sizes and config.whole else None), f"the hardware{less}", None


def _shortage(resource: str, asks: list[tuple[int, Request]], total: int | None) -> str | None:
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
    unit = {"cpus": "CPUs", "memory": "MiB of memory", "gpus": "GPUs"}.get(resource, resource)
    return f"{'at least ' if waiting * least else ''}{taken + waiting * least:,} {unit}"


def _over_capacity(config: Config, slots: list[SlotType]) -> Findings:
    custom, modern = custom_resources(config), config.version.at_least(UNITS_SINCE)
    sure = (slot for slot in slots if not slot.value or slot.value.certain)
    texts = ((slot, slot.value.text if slot.value else "auto") for slot in sure)
    results = ((slot, requests_of(text, custom, modern)) for slot, text in texts)
    read = [(slot, asks) for slot, asks in results if not isinstance(asks, Unreadable)]
    own_disks = any(re.fullmatch(r"SLOT[0-9]+_EXECUTE", key) for key in config.last)
    for resource in ("cpus", "memory", "swap", *(() if own_disks else ("disk",)), *sorted(custom)):
        unnamed = Request(auto=True)
        asked = ((slot, asks.get(resource, asks.get("", unnamed))) for slot, asks in read)
        takers = [(slot, ask) for slot, ask in asked if ask and (slot.value or config.whole)]
        total, source, value = _capacity(config, resource)
        wanted = _shortage(resource, [(slot.count or 0, ask) for slot, ask in takers], total)
        if not wanted:
            continue
        *others, last = (slot for slot, _ in takers)
        labels = [Label(slot.span, f"{slot.count} of these") for slot in others]
        labels += [Label(value.span, "the machine's total")] if value else []
        knob = "the hardware" if config.image.generated else source.partition(" less")[0]
        yield error(
            f"the slots of {in_words(f'`{slot.name}`' for slot, _ in takers)} need {wanted}"
            + (f", but {source} gives {total:,}" if total is not None else ""),
            last.span,
            related=tuple(labels),
            consequence=_effect(config),
            help="make the slots fewer or smaller"
            + ("" if total is None else f", or correct {knob}"),
            option=last.name,
        )
        return  # one share often overdraws every resource


@htcondor_host_rule
def slots_do_not_fit(config: Config) -> Findings:
    """The slots need more CPUs, memory or other resources than the machine has.

    Each slot needs at least one CPU and some memory, even if its type says `auto`. The startd
    exits; from 24.2 it may go on with slots missing or marked as broken. The machine's size comes
    from `NUM_CPUS`, `MEMORY` and `MACHINE_RESOURCE_<NAME>`, or from the site's hardware, with its
    GPUs. Without either, only shares are added up. Backfill slots are counted apart.

    Bad:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on work { SLOT_TYPE_1 = "cpus=2", NUM_SLOTS_TYPE_1 = 3 } }

    Good:

        htcondor { version = "24.0", managers = head, execute = work }
        htcondor { on work { SLOT_TYPE_1 = "cpus=2", NUM_SLOTS_TYPE_1 = 2 } }
    """
    if config.whole and not config.runs("STARTD") and config.daemons != ("MASTER",):
        return
    left, source, memory = _capacity(config, "memory")
    if left is not None and left <= 0 and (reserve := config.get("RESERVED_MEMORY", "STARTD")):
        yield error(
            f"{source} leaves no memory for slots",
            reserve.span,
            related=also_label(reserve.span, memory, "the machine's total"),
            consequence="the startd exits as it starts",
            help="reserve less; the unit is MiB",
            option=reserve.name,
        )
        return
    types = list(slot_types(config))
    cpus, _, stated = _capacity(config, "cpus")
    if cpus == 0 and stated and not (types or config.version.at_least(_SURVIVES_SINCE)):
        yield graded(config.version_is_given and config.whole and stated.certain)(
            f"`{stated.name}` is 0, which leaves no CPU for a slot",
            stated.span,
            consequence=_effect(config),
            help="take the line out to have the CPUs counted",
            option=stated.name,
        )
        return
    even = config.get("NUM_SLOTS", "STARTD")
    if not types and config.whole and even and even.given:
        types = [SlotType("NUM_SLOTS", even.integer, None, even.span)]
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
