"""Conditions that do not come out as they read."""

from collections import defaultdict

from hacfg.diagnostics import Label, Source, per_source
from hacfg.htcondor import constant, typos
from hacfg.htcondor.conditions import BadCondition, holds
from hacfg.htcondor.config import Config, Definition
from hacfg.htcondor.definitions import DETECTED, Decision
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.read import Assignment, Branch, Directive, statements_of
from hacfg.rules.dead_lines import some_of
from hacfg.rules.registry import Findings, htcondor_rule, warning

_ANY_NAME = "*"
_MOST_DECISIONS = 200


@per_source
def _assigned_under(source: Source) -> dict[int, set[str]]:
    """By the start of a condition, the names that any branch of its `if` assigns."""
    found: dict[int, set[str]] = {}
    open_ifs: list[set[str]] = [set()]
    for statement in statements_of(source):
        if isinstance(statement, Assignment):
            open_ifs[-1].add(statement.name.text.upper())
        elif isinstance(statement, Directive) and statement.keyword.text.lower() == "include":
            open_ifs[-1].add(_ANY_NAME)
        elif isinstance(statement, Branch):
            keyword = statement.keyword.text.lower()
            if keyword == "if":
                open_ifs.append(set())
            if keyword == "endif" and open_ifs[1:]:
                inner = open_ifs.pop()
                open_ifs[-1] |= inner
            else:
                found[statement.condition.span.start] = open_ifs[-1]
    return found


def _assigned_by(decision: Decision) -> set[str]:
    span = decision.condition.span
    return _assigned_under(span.source).get(span.start, set())


def _set_too_late(
    config: Config, decision: Decision, positions: dict[str, list[int]]
) -> Definition | None:
    """The later line that would have turned a condition the other way."""
    inside = _assigned_by(decision)
    if inside & decision.names or (decision.truth and _ANY_NAME in inside):
        return None  # a default, or a guard
    places = sorted(at for name in decision.names for at in positions[name])
    before = [config.definitions[at] for at in places if at < decision.position]
    later = [config.definitions[at] for at in places if at >= decision.position]
    line = later[-1] if later else None
    if not (line and line.certain and line.given and line.raw.text) or line.extends:
        return None
    if any(each.name.span.source is line.name.span.source for each in before):
        return None  # a variable that its file uses again
    try:
        final = holds(decision.condition.text, Expander(config.macros, ()), config.macros)
    except BadCondition:
        return None
    return line if final is (not decision.truth) else None


@htcondor_rule
def condition_too_early(config: Config) -> Findings:
    """An `if` tests a macro that is set only after it.

    A reference in a value gets the macro's last value, but a condition is decided as its line is
    read. config.d is read in the order of its names, and condor_config.local after it. An `if` that
    gives the macro a default is not reported.

    Bad:

        ==> 10-gpus.conf
        if defined HAS_GPUS
          use FEATURE : GPUs
        endif
        ==> 90-host.conf
        HAS_GPUS = true

    Good:

        ==> 00-host.conf
        HAS_GPUS = true
        ==> 10-gpus.conf
        if defined HAS_GPUS
          use FEATURE : GPUs
        endif
    """
    decisions, positions, reported = config.macros.decisions, defaultdict(list), set()
    for at, each in enumerate(config.definitions if decisions else ()):
        positions[each.key].append(at)
    for decision in decisions[:_MOST_DECISIONS]:
        line = _set_too_late(config, decision, positions)
        if line and line not in reported:
            reported.add(line)
            name, truth = line.name.text, str(decision.truth).lower()
            affected = sorted(_assigned_by(decision) - {_ANY_NAME})
            subject = f"the condition for {some_of(affected)}" if affected else "this condition"
            yield warning(
                f"{subject} is decided before `{name}` is set",
                decision.condition.span,
                f"it is {truth} when it is read",
                related=(Label(line.name.span, "this comes later"),),
                consequence="the other branch is taken than the final value would choose",
                help=f"set `{name}` in a file that is read earlier, or test it in a later one",
                option=name,
            )


def _misreading(config: Config, decision: Decision, name: str) -> tuple[str, str, str] | None:
    """The macro that a condition overlooks, how, and a fix."""
    usage, line = config.usage, config.last.get(name)
    if usage.names.find(name) or name in DETECTED:
        return None
    if line:
        is_false = line.given and constant.boolean(line.raw.text) is False
        # Where its value is used as well, the test only asks whether there is one.
        if is_false and decision.condition.text.upper().split()[-2:] == ["DEFINED", name]:
            problem = f"`{line.name.text}` is false, but this only asks whether it is defined"
            meant = line.name.text
            return None if usage.reader(line) else (meant, problem, f"test `$({meant})`")
        return None
    spare = (it.key for it in usage.lines if it.key not in typos.mentioned(config))
    own = (config.last[key].name.text for key in spare if not usage.names.find(key))
    near = typos.within_edits(name, own, min(len(name) // 6, 2))
    if config.whole and not config.get(name):
        built_in = (*sorted(DETECTED), *CATALOG.table("options"))
        near += typos.within_edits(name, built_in, min(len(name) // 8, 2))
    for meant in near:
        if not typos.differ_in_number(meant.upper(), name):
            return meant, f"nothing sets `{name}`", f"did you mean `{meant}`?"
    return None


@htcondor_rule
def condition_overlooks_macro(config: Config) -> Findings:
    """An `if` misspells its macro, or takes one that is false for true.

    A macro that nothing sets is false, and HTCondor says nothing. `if defined X` is true for any
    value, even `false`.

    Bad:

        ==> pool.conf
        DRAINING = false
        if defined DRAINING
          START = false
        endif

    Good:

        ==> pool.conf
        DRAINING = false
        if $(DRAINING)
          START = false
        endif
    """
    for decision in config.macros.decisions[:_MOST_DECISIONS]:
        for name in sorted(decision.names - _assigned_by(decision)):
            if found := _misreading(config, decision, name):
                meant, problem, fix = found
                line = config.last.get(meant.upper())
                yield warning(
                    problem,
                    decision.condition.span,
                    f"it is {str(decision.truth).lower()}",
                    related=(Label(line.name.span, "set here"),) if line and line.given else (),
                    consequence="the macro's value does not choose the branch",
                    help=fix,
                    option=meant,
                )
