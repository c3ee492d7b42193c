"""Expressions that mistake the values or the unit of an attribute."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hacfg.diagnostics import Diagnostic, did_you_mean, in_words
from hacfg.htcondor.classad.inference import outcomes
from hacfg.htcondor.classad.names import Values
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import IDENTITY, ORDERINGS, Type
from hacfg.htcondor.config import Config
from hacfg.htcondor.constant import Constant, apply
from hacfg.htcondor.typed import Typed
from hacfg.rules.htcondor.attributes import Vocabulary
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once_per_span
from hacfg.rules.typed_findings import as_written, flaw, quoted

_UNEQUAL = ("!=", "=!=")
_KIB_PER = {"KiB": 1, "MiB": 1024}
_FAR_APART = 50  # no margin in a limit is this wide
_EARLIEST_DATE = 10**8  # in 1973; as a duration, three years
_FEW_MIB = 64  # of memory, which was meant in GiB
_TOO_MUCH = {"MiB": 10**8, "KiB": 10**10}  # for one job, so it was meant in bytes
_SCALE = "convert it: a GiB is 1024 MiB, and a MiB 1024 KiB"
_NOW, _FUTURE = ("time()", "CurrentTime", "MyCurrentTime"), re.compile("Expected|Expiration")


def _what_it_is(values: Values, sign: str, value: Constant) -> str | None:
    """None unless the comparison is pointless, as the attribute never has such a value."""
    if not isinstance(value, str):
        if not values.range or values.range[0] <= value <= values.range[1]:
            return None
        may_hold = sign in ORDERINGS and any(apply(sign, end, value) for end in values.range)
        return None if may_hold else f"it is {values.description}"
    if values.among and value and value.lower() not in map(str.lower, values.among):
        return did_you_mean(value, values.among, f"it is {in_words(values.among[:7], 'or')}")
    fits = not value or re.fullmatch(values.form, value, re.DOTALL)
    return None if fits else f"it is {values.description}"


def _other_case(typed: Typed, values: Values, value: Constant) -> str | None:
    spellings = (it for it in (*values.among, *values.usual) if it.lower() == str(value).lower())
    spelt = next(spellings, None)
    is_covered = not spelt or any(each.value == spelt for each in typed.tests)
    return None if is_covered else f'`=?=` and `=!=` mind the letter case: write `"{spelt}"`'


def _impossible_tests(words: Vocabulary, typed: Typed) -> Iterator[Diagnostic]:
    for node, one, sign, other in typed.comparisons():
        attribute, value, fix = typed.attribute(one), typed.constant(other), None
        if not attribute or attribute.values == Values():
            continue
        if other.name.lower() in attribute.values.words:
            is_known = words.knows(other.name) or words.is_macro(typed.expression, other)
            fix = None if is_known else f"it is {attribute.values.description}"
        elif value is not None and isinstance(value, str) == (Type.STRING in attribute.type):
            fix = _what_it_is(attribute.values, sign, value)
            fix = fix or (_other_case(typed, attribute.values, value) if sign in IDENTITY else None)
        if fix:
            holds = sign in _UNEQUAL and value is not None
            problem = f"tests {quoted(typed, node)}, but `{attribute.name}` is never that"
            effect = f"the test is {'always' if holds else 'never'} true"
            result = (Type.TRUE if holds else Type.FALSE) | Type.UNDEFINED
            if isinstance(value, str) and sign in ORDERINGS:
                effect, result = "the test always comes out the same", typed.types[node]
            yield flaw(typed, node, problem, effect, fix, comes_to=result)


def _impossible_results(typed: Typed) -> Iterator[Diagnostic]:
    if not (like := typed.context.like):
        return
    for node in (each for each in outcomes(typed.tree) if typed.types[each] & like.type):
        value = typed.constant(node)
        if value is not None and (fix := _what_it_is(like.values, "==", value)):
            problem = f"gives {quoted(typed, node)}, which `{like.name}` cannot be"
            yield flaw(typed, node, problem, "HTCondor cannot use the value", fix)


@htcondor_rule
@once_per_span
def impossible_value(config: Config) -> Findings:
    """An expression compares an attribute with a value that it never has.

    `Busy` is an `Activity`, not a `State`. `OpSys` is `LINUX` on every distribution, and `Owner`
    has no domain. `==` knows no wildcards, and `=?=` minds the letter case.

    Bad:

        ==> policy.conf
        PREEMPT = State == "Busy" && TotalJobRunTime > 86400

    Good:

        ==> policy.conf
        PREEMPT = Activity == "Busy" && TotalJobRunTime > 86400
    """
    words = Vocabulary(config)
    for typed in config.usage.typed:
        yield from _impossible_tests(words, typed)
        yield from _impossible_results(typed)


class _Quantity(NamedTuple):
    """An attribute in some unit, times a constant."""

    name: str
    unit: str
    factor: float = 1


def _quantity(typed: Typed, node: Node) -> _Quantity | None:
    if node.kind is Kind.CALL and node.name.lower() == "time":
        return _Quantity("time()", "date")
    if node.parts and (node.kind is Kind.FALLBACK or node.name.lower() == "quantize"):
        node = node.parts[0]
    if attribute := typed.attribute(node):
        return _Quantity(attribute.name, attribute.unit) if attribute.unit else None
    if node.kind is Kind.CHAIN and node.sign in ("+", "-"):
        return _shifted_date(typed, node)
    if node.kind is not Kind.CHAIN or not set(node.signs) <= {"*", "/"}:
        return None
    found, factor = [], 1.0
    for sign, part in zip(("*", *node.signs), node.parts, strict=True):
        value = typed.constant(part)
        if isinstance(value, int | float) and value > 0:
            factor = factor * value if sign == "*" else factor / value
        else:
            found.append(_quantity(typed, part) if sign == "*" else None)
    only = found[0] if len(found) == 1 else None
    factor *= only.factor if only else 0
    return only._replace(factor=factor) if only and 1e-15 < factor < 1e15 else None


def _shifted_date(typed: Typed, chain: Node) -> _Quantity | None:
    """A date moved by constants is a date, and one date less another is a duration."""
    first, *rest = chain.parts
    date = _quantity(typed, first)
    if not date or (date.unit, date.factor) != ("date", 1):
        return None
    if all(isinstance(it := typed.constant(each), int) and it < _EARLIEST_DATE for each in rest):
        return date
    other = _quantity(typed, rest[0]) if chain.signs == ("-",) else None
    return _Quantity(typed.text(chain)[:50], "seconds") if other and other.unit == "date" else None


def _is_backwards(typed: Typed, difference: Node) -> bool:
    """`QDate - time()`."""
    past, now = (_quantity(typed, each) for each in difference.parts)
    is_past = past and past.unit == "date" and not _FUTURE.search(past.name)
    return bool(is_past and now and now.name in _NOW)


def _size_slip(typed: Typed, left: _Quantity, other: Node) -> str | None:
    """Says what the other side is, if that is a size in another unit than the left one."""
    right, value = _quantity(typed, other), typed.constant(other)
    if right and right.unit in _KIB_PER:
        ratio = (left.factor / _KIB_PER[left.unit]) / (right.factor / _KIB_PER[right.unit])
        is_far = max(ratio, 1 / ratio) >= (_FAR_APART if left.unit != right.unit else 1000)
        scaled = "" if right.factor == 1 else "a multiple of "
        return f"{scaled}`{right.name}`, which is in {right.unit}" if is_far else None
    if not isinstance(value, int | float) or left.factor != 1:
        return None
    is_few = left.unit == "MiB" and "Memory" in left.name and 1 < value <= _FEW_MIB
    is_many = value >= _TOO_MUCH[left.unit] and left.name not in ("Disk", "TotalDisk")
    return f"{value:,}" if is_few or is_many else None


def _unit_slip(typed: Typed, one: Node, sign: str, other: Node) -> tuple[str, str] | None:
    """What is amiss with a comparison, and the fix."""
    left, right, value = _quantity(typed, one), _quantity(typed, other), typed.constant(other)
    number = value if isinstance(value, int | float) else 0
    is_difference = one.kind is Kind.CHAIN and one.signs == ("-",)
    if is_difference and number > 0 and sign in ORDERINGS and _is_backwards(typed, one):
        return "subtracts the present from a date in the past", "swap the two"
    if not left:
        return None
    if left.unit in _KIB_PER and (what := _size_slip(typed, left, other)):
        return f"compares `{left.name}`, which is in {left.unit}, with {what}", _SCALE
    is_duration = 1 < number < _EARLIEST_DATE or (right and right.unit == "seconds")
    if (left.unit, left.factor) == ("date", 1) and is_duration:
        return f"compares the date `{left.name}` with a duration", f"write `time() - {left.name}`"
    if left.name == "RemoteUserPrio" and right and right.unit == left.unit and sign[0] == "<":
        return "lets a user preempt one of better priority", "a smaller value is better: write `>`"
    return None


def _unit_slips(typed: Typed) -> Iterator[Diagnostic]:
    for node, one, sign, other in typed.comparisons():
        if slip := _unit_slip(typed, one, sign, other):
            yield flaw(
                typed, node, slip[0], "the test does not draw the line where it seems to", slip[1]
            )
    like = typed.context.like
    if like and like.unit in _KIB_PER:
        for node in outcomes(typed.tree):
            if what := _size_slip(typed, _Quantity(like.name, like.unit), node):
                problem = f"is in {like.unit}, but gives {what}"
                yield flaw(typed, node, problem, "the size is far from what was meant", _SCALE)


@htcondor_rule
@once_per_span
def unit_mismatch(config: Config) -> Findings:
    """An expression compares quantities that are in different units.

    `Memory`, `RequestMemory` and `MemoryUsage` are in MiB, but `ImageSize`, `ResidentSetSize` and
    all disk sizes in KiB. `QDate` and `EnteredCurrentStatus` are dates, not ages. The better of
    two user priorities is the smaller.

    Bad:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = ResidentSetSize > 2 * RequestMemory

    Good:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = ResidentSetSize > 2 * RequestMemory * 1024
    """
    for typed in as_written(config):
        yield from _unit_slips(typed)
