"""Turns the rows of Slurm's catalog of constraints into the findings of a rule."""

import re

from hacfg.diagnostics import Diagnostic, Label, Span, in_words
from hacfg.rules.registry import Findings
from hacfg.rules.reporting import FILE_REFUSED, graded
from hacfg.slurm.config import Config
from hacfg.slurm.constraints import Constraint, Violation, constraints

_WITHOUT_EFFECT = "slurm-option-without-effect"
_OWNER = re.compile(r"\b(?:a \w+|\w+\.conf)'s ")
_IN_OPTION = re.compile(r" in `\w+`")


def refusal(daemon: str | None) -> str:
    """The consequence of a row's `refused_by`."""
    return FILE_REFUSED if daemon == "all" else f"{daemon} refuses to start"


def constraint_findings(config: Config, rule: str) -> Findings:
    """One for each row, however many lines break it, and one for each place."""
    blamed: set[Span] = set()
    for row in constraints()[rule]:
        finding = _finding(config, rule, row)
        if finding and finding.span not in blamed:
            blamed.add(finding.span)
            yield finding


def _finding(config: Config, rule: str, row: Constraint) -> Diagnostic | None:
    found = list(row.violations(config, config.version))
    if not found:
        return None
    (value, span), *related = found[0].places
    elsewhere = dict.fromkeys(each.places[0][1] for each in found)
    message, fix = map(_without_repeats, _words(rule, row, found[0]))
    is_certain = config.certainly(lambda version: any(row.violations(config, version)))
    effect = row.then or refusal(row.refused_by)
    return graded(is_certain and (row.error or bool(row.refused_by)))(
        message,
        span,
        related=tuple(Label(place) for _, place in related if place != span),
        repeats=tuple(elsewhere)[1:],
        consequence=effect if config.since(row.since) else f"from {row.since}, {effect}",
        help=row.fix or fix,
        option=value.name,
    )


def _words(rule: str, row: Constraint, violation: Violation) -> tuple[str, str]:
    """The message, and the fix for a row that has none."""
    first, *others = violation.facts
    context = f", with {in_words(fact.words for fact in others)}" if others else ""
    subject = f"{first.words}{context}," if context else first.words
    is_idle = rule == _WITHOUT_EFFECT
    if violation.unmet:
        unmet = in_words(each.words for each in violation.unmet)
        verb = "has no effect without" if is_idle else "needs"
        return f"{subject} {verb} {unmet}", f"set {unmet}, or leave this out"
    if violation.excluded:
        excluded = in_words(fact.words for fact in violation.excluded)
        verb = "has no effect with" if is_idle else "cannot go with"
        return f"{subject} {verb} {excluded}", "change one of the two"
    if row.says:
        return f"{first.words} {row.says}", "change it"
    if first.is_sentence:
        return first.words + context, "change one of them"
    return f"{subject} {'is refused' if row.refused_by else 'does not work'}", "change it"


def _without_repeats(text: str) -> str:
    """Says once whose the options are, and once which option has the flags."""
    for owner in set(_OWNER.findall(text)):
        before, _, after = text.partition(owner)
        text = before + owner + after.replace(owner, "")
    if len(set(places := _IN_OPTION.findall(text))) == 1:
        text = text.replace(places[0], "", len(places) - 1)
    return text
