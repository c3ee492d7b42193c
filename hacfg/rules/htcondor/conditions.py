"""Conditions whose outcome is settled, whatever the job or the machine."""

import re
from collections.abc import Iterator
from itertools import islice

from hacfg.deployment import Deployment
from hacfg.diagnostics import Diagnostic, in_words
from hacfg.htcondor.cases import OTHER_TEXT, cases, pins, splits, tests_of
from hacfg.htcondor.classad import contexts
from hacfg.htcondor.classad.names import attributes, attributes_of
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import LOGIC, Type, excludes, truth, union, word_for
from hacfg.htcondor.config import Config
from hacfg.htcondor.constant import Constant
from hacfg.htcondor.typed import Typed
from hacfg.rules.registry import Findings, htcondor_rule, rule, warning
from hacfg.rules.reporting import once_per_span
from hacfg.rules.typed_findings import Added, across_hosts, as_written, flaw, quoted

_MOST_NAMES = 50  # each takes two passes over the expression
_REMOVED, _HELD = 3, 5
_WHILE_HELD = ("HOLDREASON", "HOLDREASONCODE", "HOLDREASONSUBCODE")
_REMOVED_JOBS_SPARED_SINCE = "9.7"
_SETTLED = {"&&": (Type.TRUE, "cannot all hold", "||"), "||": (Type.FALSE, "cover all cases", "&&")}
_NEUTRAL: dict[Type, Constant] = {Type.STRING: OTHER_TEXT, Type.BOOL: False}
_STATUS = ("job", "JOBSTATUS")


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


def _out_of_turn(typed: Typed) -> Iterator[Diagnostic]:
    """A policy that holds only for jobs that it is not evaluated for."""
    if not (statuses := typed.context.statuses):
        return
    uses = typed.uses.get(_STATUS, [])
    of_holds = (typed.uses.get(("job", key), []) for key in _WHILE_HELD)
    not_held = pins(typed, [node for each in of_holds for node in each], None)
    by_status = {
        it: pins(typed, uses, it) | ({} if it == _HELD else not_held) for it in range(1, 8)
    }
    holding = [status for status, pinned in by_status.items() if not typed.fails(pinned)]
    if holding and not set(holding) & set(statuses):
        problem = f"can be true only if `JobStatus` is {in_words(map(str, holding), 'or')}"
        fix = f"`JobStatus` is {attributes_of('job')['JOBSTATUS'].values.description}"
        effect = "it is not evaluated for such jobs"
        yield flaw(typed, typed.tree, problem, effect, fix, comes_to=Type.FALSE)


def _bare_numbers(typed: Typed) -> Iterator[Diagnostic]:
    """`JobStatus == 1 || 2`, and a difference that lacks its comparison."""
    equations = {id(it.node) for it in typed.tests if type(it.value) is int and it.sign == "=="}
    for chain in (it for it in typed.nodes if it.sign in LOGIC):
        for before, part in zip((None, *chain.parts), chain.parts, strict=False):
            if (value := typed.constant(part)) is None:
                is_bare = part.kind is Kind.CHAIN and part.sign in ("-", "/")
            else:  # a 0 or a 1 may come from a macro that is a switch
                continues = chain.sign == "||" and id(before) in equations
                is_bare = value not in (0, 1) or (continues and value == 1)
            if is_bare and excludes(typed.types[part], ~Type.NUMBER & Type.VALUE):
                problem = f"takes the number {quoted(typed, part)} for a condition"
                fix = "give each condition a comparison of its own"
                yield flaw(typed, part, problem, "any number but 0 counts as true", fix)


def _absorbed(config: Config, typed: Typed) -> Iterator[Diagnostic]:
    """`START = $(START) || x`, where the value so far is HTCondor's default."""
    line, tree = typed.expression.option.definition, typed.tree
    if not (config.whole and line.extends and len(config.chains[line.key]) == 1 and tree.sign):
        return
    first = typed.constant(tree.parts[0])
    starts_it = re.match(rf"(?i)[(\s]*\$\({re.escape(line.key)}\)", line.raw.text)
    if starts_it and (tree.sign, first) in (("||", True), ("&&", False)):
        yield warning(
            f"`{line.name.text}` is always {str(first).lower()}, as its default is",
            line.raw.span,
            consequence=f"no earlier line sets it, so what follows `{tree.sign}` has no effect",
            help=f"leave out `$({line.name.text})`, or write `{'&&' if first else '||'}`",
            option=line.name.text,
        )


def _always(typed: Typed) -> Iterator[Diagnostic]:
    if not (effect := typed.context.always):
        return
    by_status = cases(typed, typed.uses.get(_STATUS, []), typed.context.statuses) or [typed.types]
    if all(truth(each[typed.tree]) is Type.TRUE for each in by_status):
        yield flaw(typed, typed.tree, "is true whenever it is evaluated", effect, "narrow it")


@htcondor_rule
@once_per_span
def constant_condition(config: Config) -> Findings:
    """A condition can never be true, or never be false.

    No `Owner` equals two names, and every `Owner` differs from one of two. `JobStatus == 1 || 2`
    is always true. `SYSTEM_PERIODIC_RELEASE` sees only held jobs, and `SYSTEM_PERIODIC_HOLD` none.
    A plain `True` or `False` is taken to be meant, unless it would hold or remove every job, or the
    like.

    Bad:

        ==> policy.conf
        START = ClockMin > 18 * 60 && ClockMin < 8 * 60

    Good:

        ==> policy.conf
        START = ClockMin > 18 * 60 || ClockMin < 8 * 60
    """
    for typed in as_written(config):
        yield from _contradictions(typed)
        yield from _out_of_turn(typed)
        yield from _always(typed)
        yield from _bare_numbers(typed)
        yield from _absorbed(config, typed)


def _terms(typed: Typed) -> set[str]:
    """What the `&&` at the top joins, as text, but for the tests of JobStatus."""
    pending, terms = [typed.tree], set()
    for node in pending:
        if node.sign == "&&":
            pending += node.parts
        elif {it.name.upper() for it in node.walk() if it.name} - {"JOBSTATUS", "MY.JOBSTATUS"}:
            terms.add("".join(typed.text(node).lower().split()))
    return terms


@htcondor_rule
@once_per_span
def policies_undo_each_other(config: Config) -> Findings:
    """A policy is true whenever the one that it reverses is.

    A job is then held and released, or suspended and continued, over and over.

    Bad:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = JobStatus == 1 && NumJobStarts > 5
        SYSTEM_PERIODIC_RELEASE = JobStatus == 5 && NumJobStarts > 5

    Good:

        ==> policy.conf
        SYSTEM_PERIODIC_HOLD = JobStatus == 1 && NumJobStarts > 5
        SYSTEM_PERIODIC_RELEASE = JobStatus == 5 && NumJobStarts <= 5
    """
    policies = [it for it in config.usage.typed if it.context.gives is Type.BOOL]
    for second in (it for it in policies if it.context.undoes and it.expression.certain):
        undone = contexts.of_option(second.context.undoes)
        firsts = (it for it in policies if it.context == undone and it.expression.certain)
        terms = _terms(second)
        if first := next((it for it in firsts if terms and terms <= _terms(it)), None):
            problem = f"is true whenever `{first.expression.option.name}` is"
            effect, fix = "jobs go back and forth without end", "make the two exclude each other"
            yield flaw(second, second.tree, problem, effect, fix)


def _neutral(typed: Typed, uses: list[Node]) -> Constant | None:
    """The value that stands for "did not ask", if a job may well lack the attribute."""
    scope, key, ads, attribute = typed.reference(uses[0])
    if "job" not in ads:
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


def _loses_other_terms(typed: Typed, uses: list[Node]) -> bool:
    """Whether a rank is a sum that the attribute's absence voids. Alone, it would count as 0."""
    tree, places = typed.tree, set(map(id, uses))
    if tree.kind is not Kind.CHAIN or tree.sign not in ("+", "-"):
        return False
    if not typed.fails(pins(typed, uses, None)):
        return False
    others = [it for it in tree.parts if places.isdisjoint(map(id, it.walk()))]
    is_subtracted = "-" in tree.signs and tree.parts[0] in others
    return is_subtracted or any(typed.constant(each) is None for each in others)


def _absence_matters(typed: Typed, uses: list[Node], neutral: Constant) -> bool:
    if typed.context.gives is Type.TRUTH:
        return _loses_other_terms(typed, uses)
    wanted = Type.BOOL if typed.context.total else Type.TRUE
    lacking, having = (truth(it[typed.tree]) for it in cases(typed, uses, [None, neutral]))
    # Other attributes come with something that another term may test, as GridResource does.
    is_choice = neutral is False or typed.reference(uses[0]).key.startswith("REQUEST")
    fails_some = is_choice and having is Type.TRUE and Type.UNDEFINED in lacking
    return fails_some or bool(having & wanted and not lacking & wanted)


def _unguarded(typed: Typed, added: Added) -> Iterator[Diagnostic]:
    context = typed.context
    if context.gives not in (Type.BOOL, Type.TRUTH):
        return
    effect = "such a job is turned away" if context.admits else "it then counts as false"
    if context.gives is Type.TRUTH:
        effect = "the other terms of the sum are lost with it"
    for (_, key), uses in islice(typed.uses.items(), _MOST_NAMES):
        is_safe = ("job", key) in added or typed.is_guarded(uses)
        if is_safe or (neutral := _neutral(typed, uses)) is None:
            continue
        if _absence_matters(typed, uses, neutral):
            name, default = uses[0].name, '""' if neutral == OTHER_TEXT else str(neutral).lower()
            problem, fix = (
                f"can be undefined for a job without `{name}`",
                f"write `({name} ?: {default})`",
            )
            yield flaw(
                typed, uses[0], problem, "the startd exits" if context.total else effect, fix
            )


@rule
def missing_attribute_unguarded(deployment: Deployment) -> Findings:
    """A policy is undefined for a job that lacks an attribute which most jobs lack.

    A job that asks for no GPU has no `RequestGPUs`, so `RequestGPUs <= 2` is undefined for it, not
    true, and so is `IsExempt != true`. `START` then keeps the job idle, a submit requirement
    refuses it, and a hold policy spares it. If `WANT_VACATE` is undefined the startd exits. A rank
    that is a sum is undefined as a whole, whatever its other terms are. An attribute that
    `SUBMIT_ATTRS` or a transform sets, on any host, is taken to be there.

    Bad:

        ==> policy.conf
        SUBMIT_REQUIREMENT_NAMES = FewGpus
        SUBMIT_REQUIREMENT_FewGpus = TARGET.RequestGPUs <= 2

    Good:

        ==> policy.conf
        SUBMIT_REQUIREMENT_NAMES = FewGpus
        SUBMIT_REQUIREMENT_FewGpus = (TARGET.RequestGPUs ?: 0) <= 2
    """
    return across_hosts(deployment, _unguarded)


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
