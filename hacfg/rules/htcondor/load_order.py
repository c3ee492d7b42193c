"""Lines that do not do what they say, because of the order in which files are read."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Label, Source, in_words, per_source
from hacfg.htcondor.conditions import BadCondition, holds
from hacfg.htcondor.config import Config, Definition, Origin, split
from hacfg.htcondor.definitions import Decision
from hacfg.htcondor.families import Members, family_listed_by
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.read import Assignment, Branch, Directive, statements_of
from hacfg.htcondor.typos import words_in
from hacfg.htcondor.usage import plain
from hacfg.rules.htcondor.overrides import backup_suffix
from hacfg.rules.registry import Findings, htcondor_rule, warning

_ANY_NAME = "*"
_MOST_DECISIONS = 1000
# Words that any policy on jobs has, so that they do not show what it is about.
_COMMON_WORDS = {"JOBSTATUS", "TIME", "CURRENTTIME", "ENTEREDCURRENTSTATUS", "UNDEFINED", "MY"}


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


def _set_too_late(config: Config, decision: Decision) -> Definition | None:
    """The later line that would have turned a condition the other way."""
    span = decision.condition.span
    inside = _assigned_under(span.source).get(span.start, set())
    if inside & decision.names or (decision.truth and _ANY_NAME in inside):
        return None  # a default, or a guard
    before = [it for it in config.definitions[: decision.position] if it.key in decision.names]
    later = [it for it in config.definitions[decision.position :] if it.key in decision.names]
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
    reported = set()
    for decision in config.macros.decisions[:_MOST_DECISIONS]:
        line = _set_too_late(config, decision)
        if line and line not in reported:
            reported.add(line)
            name, truth = line.name.text, str(decision.truth).lower()
            yield warning(
                f"this condition is decided before `{name}` is set",
                decision.condition.span,
                f"it is {truth} when it is read",
                related=(Label(line.name.span, "this comes later"),),
                consequence="the other branch is taken than the final value would choose",
                help=f"set `{name}` in a file that is read earlier, or test it in a later one",
                option=name,
            )


def _replaced(config: Config) -> Iterator[tuple[list[Definition], Definition]]:
    """The user's lines that last made up a value, and the line that starts it afresh."""
    chains: dict[str, list[Definition]] = {}
    for line in config.definitions:
        chain = chains.setdefault(line.key, [])
        if line.certain and not line.extends:
            lost = [it for it in chain if it.given and it.certain and _may_report(config, it, line)]
            if lost and config.chains[line.key][0] is line:
                yield lost, line
            chain.clear()
        chain.append(line)


def _may_report(config: Config, lost: Definition, winner: Definition) -> bool:
    """Roles, security, backups and two lines of one file have rules of their own."""
    if re.match(r"(?i)ROLE|SECURITY", lost.metaknob or winner.metaknob or ""):
        return False
    source, are_lines = winner.name.span.source, lost.source is winner.source is Origin.FILE
    if config.image.generated:
        return lost.name.span.source is source or lost.source is Origin.METAKNOB
    return not backup_suffix(source.name) and not (are_lines and lost.name.span.source is source)


def _lost_items(config: Config, lost: Definition, kept: set[str]) -> list[str]:
    """Those of a list that a line set out to add, or that are still defined."""
    family = family_listed_by(lost.key)
    items = [it for it in split(lost.raw.text) if "$" not in it and it.upper() not in kept]
    if not family:
        return items if lost.extends and not config.image.generated else []
    members = Members(config, family)
    return [it for it in items if it.upper() in members.unlisted or members.is_defined(it)]


def _loses_policy(lost: Definition, winner: Definition, kept: set[str]) -> bool:
    """Replacing a policy is usual. It is a slip if the old one was built to be added to."""
    if (
        winner.raw.text.lower() in ("true", "false")
        or lost.source is winner.source is Origin.METAKNOB
    ):
        return False
    about = {it for it in words_in(lost.raw.text) if it[0].isalpha()} - _COMMON_WORDS - {lost.key}
    is_unrelated = bool(about - {"TRUE", "FALSE"}) and about.isdisjoint(kept)
    return is_unrelated and (lost.extends or lost.key.startswith("SYSTEM_PERIODIC_"))


@htcondor_rule
def value_overwritten(config: Config) -> Findings:
    """A later file starts a list or a policy afresh, and loses what an earlier one put into it.

    Overriding is usual, so this reports only what looks like a slip: a member that is still defined
    but no longer listed, a line or a metaknob that added to the value, or a periodic policy that
    gives way to one about something else. Setting it to nothing, true or false is taken as meant.

    Bad:

        ==> 10-cvmfs.conf
        HasCVMFS = true
        STARTD_ATTRS = HasCVMFS
        ==> 20-rack.conf
        Rack = 12
        STARTD_ATTRS = Rack

    Good:

        ==> 10-cvmfs.conf
        HasCVMFS = true
        STARTD_ATTRS = HasCVMFS
        ==> 20-rack.conf
        Rack = 12
        STARTD_ATTRS = $(STARTD_ATTRS) Rack
    """
    for lost, winner in _replaced(config):
        name, spec = winner.name.text, config.usage.spec(plain(winner.key))
        value = config.usage.value(winner.key)
        if not (spec and value and value.resolved and winner.raw.text):
            continue
        if spec.type == "list":
            kept = set(split(value.text.upper()))
            items = {item: line for line in lost for item in _lost_items(config, line, kept)}
            lost, what = list(items.values()), in_words(f"`{each}`" for each in list(items)[:5])
            fix = f"to keep both, write `{name} = $({name}), …`"
        else:
            kept, what = words_in(f"{value.text} {winner.raw.text}"), "an earlier policy"
            lost = [it for it in lost if spec.type == "expr" and _loses_policy(it, winner, kept)]
            fix = f"to keep both, join this one to `($({name}))` with `&&` or `||`"
        if lost:
            yield warning(
                f"this `{name}` drops {what}",
                winner.raw.span,
                "this starts it afresh",
                related=(Label(lost[0].raw.span, "this is lost"),),
                consequence="only the last value counts",
                help=fix if winner.source is Origin.FILE else "move the `use` line up",
                option=name,
            )
