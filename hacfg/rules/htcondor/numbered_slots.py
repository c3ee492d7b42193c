"""Lines that are written for static slots, on a host that has partitionable ones."""

import re

from hacfg.deployment import Deployment
from hacfg.htcondor import typos
from hacfg.htcondor.config import Config, Definition, Origin
from hacfg.htcondor.slot_types import slot_types, type_numbers
from hacfg.rules.dead_lines import DeadLines, dead_on_all_hosts, labels_of, names_of
from hacfg.rules.registry import Findings, rule, warning

_PARTITIONABLE_SINCE = "23.0"  # the slot of a host that defines none
_NUMBERED = re.compile(r"SLOT([1-9][0-9]{0,5})_(?![0-9])(\w+)")


def _slots(config: Config) -> tuple[int, list[range]]:
    """How many slots the host has, and the numbers of those that are surely partitionable."""
    kinds = [(each.count, config.flag(f"{each.name}_PARTITIONABLE")) for each in slot_types(config)]
    if not type_numbers(config) and config.version.at_least(_PARTITIONABLE_SINCE):
        even = config.get("NUM_SLOTS", "STARTD")
        kinds = [(even.integer if even else 1, not config.get("SLOT_TYPE_0_PARTITIONABLE"))]
    total, partitionable = 0, []
    for count, is_partitionable in kinds:
        if count is None:
            return 0, []
        partitionable += [range(total + 1, total + count + 1)] if is_partitionable else []
        total += count
    return total, partitionable


def _misaddressed(config: Config) -> DeadLines:
    numbered = [
        (int(found[1]), found[2] == "USER", line)
        for key, line in config.last.items()
        if line.source is Origin.FILE and line.certain and (found := _NUMBERED.fullmatch(key))
        if key not in typos.mentioned(config)
    ]
    total, partitionable = _slots(config) if numbered and config.whole else (0, [])
    if not partitionable:
        return  # a template often has lines for more static slots than a host has
    accounts: list[Definition] = []
    others: list[Definition] = []
    for number, is_account, line in numbered:
        is_divided = any(number in each for each in partitionable)
        if number > total or (is_account and is_divided):
            (accounts if is_account else others).append(line)
    child = f"SLOT{partitionable[0].start}_1_USER"
    if accounts and not (config.get(child, "STARTER") or config.get("NOBODY_SLOT_USER", "STARTER")):
        finding = warning(
            f"no job runs in the slot of {names_of(accounts)}",
            accounts[0].name.span,
            related=labels_of(accounts, "nor in this"),
            consequence="jobs run in dynamic slots, where those that need such an account share"
            " `nobody`",
            help=f"name the dynamic slots, as in `{child}`",
        )
        yield accounts[0], finding
    if others:
        finding = warning(
            f"the host has no slot for {names_of(others)}, as its last is slot {total}",
            others[0].name.span,
            related=labels_of(others, "nor for this"),
            consequence="a dynamic slot has the number of its parent, so no slot gets the setting",
            help="define more slots, or set it for a slot that the host has",
        )
        yield others[0], finding


@rule
def no_such_slot(deployment: Deployment) -> Findings:
    """A line is for a static slot, but the host has partitionable slots.

    Jobs run in the dynamic slots 1_1, 1_2 and so on, and these do not take `SLOT1_USER`. There is
    a slot 2 only if the host defines it: from 23.0, one that defines none has a single
    partitionable slot.

    Bad:

        ==> slots.conf
        use FEATURE : PartitionableSlot
        SLOT1_USER = run1
        SLOT2_USER = run2

    Good:

        ==> slots.conf
        use FEATURE : PartitionableSlot
        SLOT1_1_USER = run1
        SLOT1_2_USER = run2
    """
    return dead_on_all_hosts(deployment, _misaddressed)
