"""Expressions that are sound, but do not group or count as they read."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from hacfg.diagnostics import Diagnostic, Label
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import COMPARISONS, LOGIC, ORDERINGS, Type
from hacfg.htcondor.config import Config
from hacfg.htcondor.pasting import torn_macros
from hacfg.htcondor.typed import Typed
from hacfg.htcondor.usage import TIGHT_FALLBACK_SINCE
from hacfg.rules.registry import Findings, htcondor_rule, warning
from hacfg.rules.reporting import describe_line, once_per_span
from hacfg.rules.typed_findings import as_written, flaw, quoted

_KIB_PER = {"KiB": 1, "MiB": 1024}
_FAR_APART = 50  # no margin in a limit is this wide
_EARLIEST_DATE = 10**8  # in 1973; as a duration, three years
_NOW, _FUTURE = ("time()", "CurrentTime", "MyCurrentTime"), re.compile("Expected|Expiration")
_FEW_MIB, _TOO_MANY_MIB = 64, 10**8


@htcondor_rule
@once_per_span
def macro_needs_brackets(config: Config) -> Findings:
    """A macro is pasted beside an operator that binds more tightly than its own.

    `$()` pastes text, and adds no brackets. With `A = x || y`, `$(A) && z` is `x || (y && z)`, so
    `z` is not required of all. The same befalls `START = $(START) && z` after a line with `||`,
    and `$(N) * 2` where `N` is a sum.

    Bad:

        ==> policy.conf
        START = Owner == "ann" || Owner == "bob"
        START = $(START) && TARGET.RequestCpus <= 8

    Good:

        ==> policy.conf
        START = Owner == "ann" || Owner == "bob"
        START = ($(START)) && TARGET.RequestCpus <= 8
    """
    for line in config.usage.lines:
        for torn in torn_macros(config, line):
            macro, pasted = torn.reference.text, torn.pasted
            yield warning(
                f"{describe_line(line, torn.option)} pastes `{macro}`, which has a `{torn.inner}`,"
                f" beside a `{torn.outer}`",
                torn.reference,
                related=(Label(pasted.raw.span, "what is pasted"),) if pasted.given else (),
                consequence=f"the `{torn.outer}` takes only a part of the macro",
                help=f"write `({macro})`",
                option=line.name.text,
            )


def _chained_comparison(typed: Typed, chain: Node) -> Iterator[Diagnostic]:
    if chain.signs[1:] and chain.signs[0] in ORDERINGS:
        problem = f"chains comparisons in {quoted(typed, chain)}"
        effect = "the second sees the result of the first, as 0 or 1"
        yield flaw(typed, chain, problem, effect, "write two, joined by `&&`")


def _misplaced_default(typed: Typed, node: Node) -> Iterator[Diagnostic]:
    first, last = node.parts[0], node.parts[-1]
    fix = "put brackets round `a ?: b`, and round each side that has an operator"
    if typed.constant(first) is not None:
        effect = f"from {TIGHT_FALLBACK_SINCE} `?:` binds first, and a constant needs no default"
        yield flaw(typed, node, f"gives a default to {quoted(typed, first)}", effect, fix)
    elif not last.bracketed and _starts_with_default(typed, last):
        problem = f"takes all of {quoted(typed, last)} for the default"
        effect = f"before {TIGHT_FALLBACK_SINCE} `?:` binds last, so a defined value skips the rest"
        yield flaw(typed, node, problem, effect, fix)


def _starts_with_default(typed: Typed, node: Node) -> bool:
    """In `0 > 2` or `false && x`, the constant was meant as the whole default."""
    if node.sign not in (*COMPARISONS, *LOGIC):
        return False
    first = node.parts[0]
    is_constant = typed.constant(first) is not None
    return is_constant or (not first.bracketed and _starts_with_default(typed, first))


def _lost_fraction(typed: Typed, chain: Node) -> Iterator[Diagnostic]:
    """`1 / 2`, or a ratio of integers that is compared with a fraction."""
    if any(typed.types[each] & Type.VALUE != Type.INT for each in chain.parts[:2]):
        return
    match [typed.constant(each) for each in chain.parts]:
        case [int(numerator), int(divisor), *_]:
            is_lost = 0 < numerator < divisor
        case [_, None] if (parent := typed.parents.get(id(chain))) and parent.sign in COMPARISONS:
            limits = map(typed.constant, parent.parts)
            is_lost = any(isinstance(each, float) and each % 1 for each in limits)
        case _:
            return
    if is_lost:
        problem = f"divides integers in {quoted(typed, chain)}"
        yield flaw(typed, chain, problem, "the fraction is dropped", "put the first in `real()`")


@htcondor_rule
@once_per_span
def misread_operator(config: Config) -> Findings:
    """An operator does not do what the expression suggests.

    `1 < x < 5` is always true. An integer divided by an integer has no fraction. `?:` binds last
    before 23.10, so that `x ?: 0 > 2` is `x ?: (0 > 2)`, and first from then on, so that
    `x > 2 ?: false` is `x > (2 ?: false)`.

    Bad:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = MemoryUsage / RequestMemory > 1.2

    Good:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = MemoryUsage > 1.2 * RequestMemory
    """
    for typed in as_written(config):
        for node in typed.nodes:
            if node.kind is Kind.FALLBACK:
                yield from _misplaced_default(typed, node)
            elif node.sign == "/":
                yield from _lost_fraction(typed, node)
            elif node.kind is Kind.CHAIN:
                yield from _chained_comparison(typed, node)


class _Quantity(NamedTuple):
    """An attribute in some unit, times a constant."""

    name: str
    unit: str
    factor: float = 1


def _quantity(typed: Typed, node: Node) -> _Quantity | None:
    if node.kind is Kind.CALL and node.name.lower() == "time":
        return _Quantity("time()", "date")
    if node.kind is Kind.FALLBACK:
        node = node.parts[0]
    if attribute := typed.attribute(node):
        return _Quantity(attribute.name, attribute.unit) if attribute.unit else None
    if node.kind is not Kind.CHAIN or not set(node.signs) <= {"*", "/"}:
        return None
    found, factor = [], 1.0
    for sign, part in zip(("*", *node.signs), node.parts, strict=True):
        value = typed.constant(part)
        if isinstance(value, int | float) and value > 0:
            factor = factor * value if sign == "*" else factor / value
        else:
            found.append(_quantity(typed, part) if sign == "*" else None)
    only = found[0] if len(found) == 1 and 0 < factor < math.inf else None
    return only._replace(factor=only.factor * factor) if only else None


def _is_backwards(typed: Typed, difference: Node) -> bool:
    """`QDate - time()`."""
    past, now = (_quantity(typed, each) for each in difference.parts)
    is_past = past and past.unit == "date" and not _FUTURE.search(past.name)
    return bool(is_past and now and now.name in _NOW)


def _unit_slip(typed: Typed, one: Node, sign: str, other: Node) -> tuple[str, str] | None:
    """What is amiss with a comparison, and the fix."""
    left, right, value = _quantity(typed, one), _quantity(typed, other), typed.constant(other)
    number = value if isinstance(value, int | float) else 0
    is_difference = one.kind is Kind.CHAIN and one.signs == ("-",)
    if is_difference and number > 0 and sign in ORDERINGS and _is_backwards(typed, one):
        return "subtracts the present from a date in the past", "swap the two"
    if not left:
        return None
    name, is_duration = (
        left.name,
        1 < number < _EARLIEST_DATE or (right and right.unit == "seconds"),
    )
    if (left.unit, left.factor) == ("date", 1) and is_duration:
        return f"compares the date `{name}` with a duration", f"write `time() - {name}`"
    is_not_mib = 1 < number <= _FEW_MIB or number >= _TOO_MANY_MIB
    if (left.unit, left.factor) == ("MiB", 1) and "Memory" in name and is_not_mib:
        return f"compares `{name}`, which is in MiB, with {number:,}", "write the limit in MiB"
    if right and left.unit in _KIB_PER and right.unit in _KIB_PER:
        ratio = (left.factor / _KIB_PER[left.unit]) / (right.factor / _KIB_PER[right.unit])
        if ratio >= (_FAR_APART if left.unit != right.unit else 1000):
            sides = f"`{name}` in {left.unit} with `{right.name}` in {right.unit}"
            return (
                f"compares {sides}, {ratio:,.0f} times apart",
                "a MiB is 1024 KiB: scale one side",
            )
    return None


@htcondor_rule
@once_per_span
def unit_mismatch(config: Config) -> Findings:
    """An expression compares quantities that are in different units.

    `Memory`, `RequestMemory` and `MemoryUsage` are in MiB, but `ImageSize`, `ResidentSetSize` and
    all disk sizes in KiB. `QDate` and `EnteredCurrentStatus` are dates, not ages.

    Bad:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = ResidentSetSize > 2 * RequestMemory

    Good:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = ResidentSetSize > 2 * RequestMemory * 1024
    """
    for typed in as_written(config):
        for node, one, sign, other in typed.comparisons():
            if slip := _unit_slip(typed, one, sign, other):
                yield flaw(
                    typed, node, slip[0], "the test nearly always comes out the same", slip[1]
                )
