"""Conditions whose outcome is settled, whatever the job or the machine."""

import re
from collections.abc import Iterator
from itertools import islice

from hacfg.diagnostics import Diagnostic, did_you_mean, in_words
from hacfg.htcondor.cases import OTHER_TEXT, cases, pins, splits, tests_of
from hacfg.htcondor.classad.names import Attribute, attributes, attributes_of
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import IDENTITY, LOGIC, Type, excludes, truth, union, word_for
from hacfg.htcondor.config import Config
from hacfg.htcondor.constant import Constant, apply
from hacfg.htcondor.typed import Test, Typed
from hacfg.rules.registry import Findings, htcondor_rule, warning
from hacfg.rules.reporting import once_per_span
from hacfg.rules.typed_findings import as_written, flaw, quoted

_MOST_NAMES = 50  # each takes two passes over the expression
_REMOVED = 3
_REMOVED_JOBS_SPARED_SINCE = "9.7"
_UNEQUAL = ("!=", "=!=")
_SETTLED = {"&&": (Type.TRUE, "cannot all hold", "||"), "||": (Type.FALSE, "cover all cases", "&&")}
_NEUTRAL: dict[Type, Constant] = {Type.STRING: OTHER_TEXT, Type.BOOL: False}
_STATUS = ("job", "JOBSTATUS")


def _why_not(typed: Typed, test: Test, attribute: Attribute) -> str | None:
    """What to write instead, if the attribute never has the value."""
    values, value = attribute.values, test.value
    if not isinstance(value, str):
        low, high = values.range or (value, value)
        within = (apply(test.sign, each, value) for each in range(int(low), int(high) + 1))
        is_outside = not low <= value <= high and (test.sign in _UNEQUAL or not any(within))
        return f"it is {values.words}" if is_outside else None
    if attribute.type is not Type.STRING or test.sign[0] in "<>" or not value:
        return None
    spelt = next((it for it in (*values.among, *values.usual) if it.lower() == value.lower()), None)
    if spelt:
        is_covered = any(each.value == spelt for each in typed.tests)
        exact = test.sign in IDENTITY and not is_covered
        return f'`{test.sign}` minds the letter case: write `"{spelt}"`' if exact else None
    if values.among:
        return did_you_mean(value, values.among, f"it is {in_words(values.among[:7], 'or')}")
    return None if re.fullmatch(values.form, value, re.DOTALL) else f"it is {values.words}"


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
    for typed in config.usage.typed:
        for test in typed.tests:
            attribute = typed.attribute(test.name)
            if attribute and (fix := _why_not(typed, test, attribute)):
                holds = test.sign in _UNEQUAL
                problem = f"tests {quoted(typed, test.node)}, but `{attribute.name}` is never that"
                effect = f"the test is {'always' if holds else 'never'} true"
                result = (Type.TRUE if holds else Type.FALSE) | Type.UNDEFINED
                yield flaw(typed, test.node, problem, effect, fix, comes_to=result)


def _contradictions(typed: Typed) -> Iterator[Diagnostic]:
    chains = [it for it in reversed(typed.nodes) if it.sign in LOGIC]  # the innermost first
    for name, split in splits(typed) if chains else ():
        for chain in chains:
            can_be, (lacking, how, other) = union(it[chain] for it in split), _SETTLED[chain.sign]
            if lacking in typed.types[chain] and lacking not in can_be:
                problem = f"has tests of `{name.name}` that {how}"
                effect = f"{quoted(typed, chain)} is never {word_for(lacking)}"
                fix = f"did you mean `{other}` for `{chain.sign}`?"
                yield flaw(typed, chain, problem, effect, fix, comes_to=can_be)
                return
    yield from _out_of_turn(typed)


def _out_of_turn(typed: Typed) -> Iterator[Diagnostic]:
    """A policy that holds only for jobs that it is not evaluated for."""
    uses, statuses = typed.uses.get(_STATUS), typed.context.statuses
    if not uses or not statuses:
        return
    held = [s for s in range(1, 8) if not typed.fails(pins(typed, uses, s))]
    if held and not set(held) & set(statuses):
        problem = f"is true only if `JobStatus` is {in_words(map(str, held), 'or')}"
        fix = f"`JobStatus` is {attributes_of('job')['JOBSTATUS'].values.words}"
        effect = "it is not evaluated for such jobs"
        yield flaw(typed, typed.tree, problem, effect, fix, comes_to=Type.FALSE)


def _bare_numbers(typed: Typed) -> Iterator[Diagnostic]:
    """`JobStatus == 1 || 2`, and a difference that lacks its comparison."""
    numeric_tests = {id(it.node) for it in typed.tests if type(it.value) is int and it.sign == "=="}
    for chain in (it for it in typed.nodes if it.sign in LOGIC):
        for at, part in enumerate(chain.parts):
            value = typed.constant(part)
            if value is None:
                is_bare = part.kind is Kind.CHAIN and part.sign in ("-", "/")
            else:  # a 0 or a 1 may come from a macro that is a switch
                continues = (
                    chain.sign == "||" and at > 0 and id(chain.parts[at - 1]) in numeric_tests
                )
                is_bare = value not in (0, 1) or (continues and value == 1)
            if is_bare and excludes(typed.types[part], ~Type.NUMBER & Type.VALUE):
                problem = f"takes the number {quoted(typed, part)} for a condition"
                fix = "give each condition a comparison of its own"
                yield flaw(typed, part, problem, "any number but 0 counts as true", fix)


def _absorbed(config: Config, typed: Typed) -> Iterator[Diagnostic]:
    """`START = $(START) || x`, where the value so far is HTCondor's default."""
    line, tree = typed.expression.option.definition, typed.tree
    if not (config.whole and line.extends and len(config.chains[line.key]) == 1 and tree.signs):
        return
    first = typed.constant(tree.parts[0])
    starts_it = re.match(rf"(?i)[(\s]*\$\({re.escape(line.key)}\)", line.raw.text)
    if starts_it and (tree.signs[0], first) in (("||", True), ("&&", False)):
        yield warning(
            f"`{line.name.text}` is always {str(first).lower()}, as its default is",
            line.raw.span,
            consequence=f"no earlier line sets it, so what follows `{tree.signs[0]}` has no effect",
            help=f"leave out `$({line.name.text})`, or write `{'&&' if first else '||'}`",
            option=line.name.text,
        )


@htcondor_rule
@once_per_span
def constant_condition(config: Config) -> Findings:
    """A condition can never be true, or never be false.

    No `Owner` equals two names, and every `Owner` differs from one of two. `JobStatus == 1 || 2`
    is always true. `SYSTEM_PERIODIC_RELEASE` sees only held jobs, and `SYSTEM_PERIODIC_HOLD` none.
    A plain `True` or `False` is taken to be meant.

    Bad:

        ==> policy.conf
        START = ClockMin > 18 * 60 && ClockMin < 8 * 60

    Good:

        ==> policy.conf
        START = ClockMin > 18 * 60 || ClockMin < 8 * 60
    """
    for typed in as_written(config):
        yield from _contradictions(typed)
        yield from _bare_numbers(typed)
        yield from _absorbed(config, typed)


def _neutral(typed: Typed, uses: list[Node]) -> Constant | None:
    """The value that stands for "did not ask", if a job may well lack the attribute."""
    scope, key, ads, attribute = typed.reference(uses[0])
    if "job" not in ads or key in typed.site.added("job"):
        return None
    if built_in := attributes_of("job").get(key):
        # A count is left out when it is 0, but the other policies act on jobs that have one.
        zero = 0 if typed.context.admits or key.startswith("REQUEST") else None
        return _NEUTRAL.get(built_in.type, zero) if built_in.optional else None
    if attribute or key in attributes() or (not scope and "machine" in ads):
        return None
    kinds = {type(test.value) for test in tests_of(typed, uses)}
    parents = (typed.parents.get(id(each)) for each in uses)
    kinds |= {bool for parent in parents if parent and parent.sign == "!"}
    return False if kinds == {bool} else OTHER_TEXT if kinds == {str} else None


def _unguarded(typed: Typed, uses: list[Node]) -> Iterator[Diagnostic]:
    if typed.is_guarded(uses) or (neutral := _neutral(typed, uses)) is None:
        return
    context, name = typed.context, uses[0].name
    lacking, having = (truth(it[typed.tree]) for it in cases(typed, uses, [None, neutral]))
    wanted = Type.BOOL if context.total else Type.TRUE
    if having & wanted and not lacking & wanted:
        effect = (
            "such a job is turned away" if context.admits else "it is never true for such a job"
        )
        default = '""' if neutral == OTHER_TEXT else str(neutral).lower()
        problem, fix = f"is undefined for a job without `{name}`", f"write `({name} ?: {default})`"
        yield flaw(typed, uses[0], problem, "the startd exits" if context.total else effect, fix)


@htcondor_rule
@once_per_span
def missing_attribute_unguarded(config: Config) -> Findings:
    """A policy is undefined for every job that lacks an attribute which most jobs lack.

    A job that asks for no GPU has no `RequestGPUs`, so `RequestGPUs <= 2` is undefined for it, not
    true, and so is `IsExempt != true`. `START` then keeps the job idle, a submit requirement
    refuses it, and a hold policy spares it. If `WANT_VACATE` is undefined the startd exits. An
    attribute that `SUBMIT_ATTRS` or a transform sets is taken to be there.

    Bad:

        ==> policy.conf
        SUBMIT_REQUIREMENT_NAMES = FewGpus
        SUBMIT_REQUIREMENT_FewGpus = TARGET.RequestGPUs <= 2

    Good:

        ==> policy.conf
        SUBMIT_REQUIREMENT_NAMES = FewGpus
        SUBMIT_REQUIREMENT_FewGpus = (TARGET.RequestGPUs ?: 0) <= 2
    """
    for typed in config.usage.typed:
        if typed.context.gives is Type.BOOL:
            for uses in islice(typed.uses.values(), _MOST_NAMES):
                yield from _unguarded(typed, uses)


@htcondor_rule
@once_per_span
def hold_catches_removed_jobs(config: Config) -> Findings:
    """Before 9.7, a hold policy is also true for jobs that have been removed.

    Those releases evaluate it for every job that is not held. A job that is removed, or has
    completed, goes on hold again if it is still in the queue then, and so never leaves.

    Bad, on HTCondor 9.0:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = NumJobStarts > 10

    Good, on HTCondor 9.0:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = JobStatus == 1 && NumJobStarts > 10
    """
    if config.version.at_least(_REMOVED_JOBS_SPARED_SINCE):
        return
    for typed in config.usage.typed:
        is_hold = _REMOVED in typed.context.statuses and typed.expression.certain and typed.names
        if is_hold and not typed.fails(pins(typed, typed.uses.get(_STATUS, []), _REMOVED)):
            effect = f"before {_REMOVED_JOBS_SPARED_SINCE} they go on hold, and stay in the queue"
            fix = "start it with `JobStatus != 3 && JobStatus != 4 &&`, and bracket the rest"
            yield flaw(typed, typed.tree, "is also true for removed jobs", effect, fix)
