"""Expressions that are sound, but do not group or divide as they read."""

from collections.abc import Iterator
from itertools import pairwise

from hacfg.diagnostics import Diagnostic, Label
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import COMPARISONS, LOGIC, ORDERINGS, Type
from hacfg.htcondor.config import Config
from hacfg.htcondor.pasting import torn_macros
from hacfg.htcondor.typed import Typed
from hacfg.htcondor.usage import TIGHT_FALLBACK_SINCE
from hacfg.rules.registry import Findings, htcondor_rule, warning
from hacfg.rules.reporting import describe_line, once_per_span
from hacfg.rules.typed_findings import as_written, flaw, quoted, swallowed, tests_comparison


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
    elif tests_comparison(typed, chain):
        problem = f"asks whether a whole comparison is undefined in {quoted(typed, chain)}"
        effect = "the comparison binds first, and its own result is lost"
        yield flaw(typed, chain, problem, effect, "add brackets, to say which is meant")


def _swallowing_choice(typed: Typed, test: Node) -> Diagnostic:
    problem = f"takes all of {quoted(typed, test)} for the test of a `? :`"
    effect = "`? :` binds last, so its result is a branch, which is not compared or added to"
    return flaw(typed, test, problem, effect, "put brackets round the `a ? b : c`")


def _split_alternatives(typed: Typed, chain: Node) -> Iterator[Diagnostic]:
    """`x == 1 || x == 2 && y`, where `y` seems to be meant for both."""
    tested = {id(it.node): it.name.name.upper() for it in typed.tests if it.sign in ("==", "=?=")}
    for before, after in pairwise(chain.parts):
        for alone, joined, edge in ((before, after, 0), (after, before, -1)):
            is_bare = joined.sign == "&&" and not joined.bracketed and id(alone) in tested
            if is_bare and tested[id(alone)] == tested.get(id(joined.parts[edge])):
                problem = f"joins only {quoted(typed, joined.parts[edge])} to the `&&` beside it"
                effect = f"`&&` binds first, so {quoted(typed, alone)} is enough by itself"
                yield flaw(typed, joined, problem, effect, "add brackets, to say which is meant")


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

    `1 < x < 5` is always true, and `x == 1 || x == 2 && y` is true for 1 whatever `y` is. An
    integer divided by an integer has no fraction. Before 23.10 `?:` binds last, so `x ?: 0 > 2` is
    `x ?: (0 > 2)`. From then on it binds first, so `x > 2 ?: false` is `x > (2 ?: false)`.
    `? :` always binds last, so `t > x is undefined ? 60 : x` gives 60 or `x`, and compares neither.

    Bad:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = MemoryUsage / RequestMemory > 1.2

    Good:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = MemoryUsage > 1.2 * RequestMemory
    """
    for typed in as_written(config):
        for node in typed.nodes:
            if test := swallowed(typed, node):  # it comes before any other finding on the test
                yield _swallowing_choice(typed, test)
            elif node.kind is Kind.FALLBACK:
                yield from _misplaced_default(typed, node)
            elif node.sign == "||":
                yield from _split_alternatives(typed, node)
            elif node.sign == "/":
                yield from _lost_fraction(typed, node)
            elif node.kind is Kind.CHAIN:
                yield from _chained_comparison(typed, node)
