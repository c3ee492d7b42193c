"""ClassAd expressions that do not parse, or call a function that is not there."""

import re

from hacfg.diagnostics import Span, did_you_mean
from hacfg.htcondor.classad.contexts import ON_MATCH
from hacfg.htcondor.classad.names import functions
from hacfg.htcondor.classad.syntax import Kind, Node, ParseFailure, parse
from hacfg.htcondor.config import Config
from hacfg.htcondor.stray_text import inner_comment, swallowed, trailing_comment
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.htcondor.usage import UNITS_UNTIL, Expression
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once_per_span, severity_of_line

_STARTD_GOES_ON_SINCE = "25.10"
_OCTAL_REFUSED_SINCE = "8.8"
_OPERATORS = {"and": "&&", "or": "||", "not": "!"}
_SWAPPED = {"=>": ">=", "=<": "<=", "<>": "!=", "===": "=?=", "!==": "=!=", "=!": "!="}


def _has_other_cause(config: Config, expression: Expression, failure: ParseFailure) -> bool:
    """Whether one of the rules on lines and macros reports the real cause."""
    usage, parts = config.usage, expression.parts
    if failure.found == "$" or any(each.within in parts for each in config.literal):
        return True
    if any(trailing_comment(it) or inner_comment(it) or any(swallowed(usage, it)) for it in parts):
        return True
    undefined = config.undefined if config.whole else ()
    return any(each.within in parts and each.breaks_expression for each in undefined)


def _fix(expression: Expression, failure: ParseFailure) -> str:
    text, found, first = expression.text, failure.found, expression.option.definition
    before = text[: failure.offset].rstrip()
    around = text[max(failure.offset - 2, 0) : failure.offset + 3]
    words = {found.lower(), before[-4:].lower().strip(" (")}
    is_text = re.fullmatch(r"[\w\s/\\.,:@*~+-]+", text)
    hints = [
        *((old in around, f"write `{new}` for `{old}`") for old, new in _SWAPPED.items()),
        (found == "=", "write `==` to compare, or `=?=` if a side may be undefined"),
        *((old in words, f"write `{new}` for `{old}`") for old, new in _OPERATORS.items()),
        (found in (";", "#"), "end the line before it; a comment needs a line of its own"),
        (found.lower() == "in", "write `member(value, list)`"),
        (not found.isascii(), "use plain ASCII quotes, signs and blanks"),
        (
            re.fullmatch(r"(?i)[0-9.]+[kmgtb]i?b?|[kmgt]i?b", found),
            f"write a plain number: a unit is one letter, and only before {UNITS_UNTIL}",
        ),
        (re.fullmatch("0[0-9]+", found), "write the number without a leading zero"),
        (
            first.extends and found in ("&&", "||", ")") and not before.strip("( "),
            f"`$({first.name.text})` is empty here: write `$({first.name.text}:true)`, or `:false`",
        ),
        (found and is_text, "if it is text, put it in double quotes"),
        (failure.unclosed or found in (")", "}", "]"), "check the brackets, quotes and operands"),
        (not found, "finish it; a line that goes on must end in a backslash"),
    ]
    otherwise = "put an operator between any two values, and text in double quotes"
    return next((hint for applies, hint in hints if applies), otherwise)


def _span_of(expression: Expression, failure: ParseFailure) -> Span:
    """The flaw is in the expanded text, so look for it in the lines by what stands around it."""
    text, start, end = expression.text, failure.offset, failure.offset + len(failure.found)
    for left, right in ((12, 12), (12, 0), (0, 12), (4, 0)) if failure.found else ():
        before, after = text[max(start - left, 0) : start], text[end : end + right]
        for span in expression.places if (before + after).strip() else ():
            if span.text.count(context := before + failure.found + after) == 1:
                at = span.start + span.text.index(context) + len(before)
                return span.source.span(at, at + len(failure.found))
    return expression.places[0]


def _effect(config: Config, expression: Expression) -> str:
    context = expression.context
    if context is ON_MATCH:
        return context.lost
    if context.exits or (context.in_ad and not config.version.at_least(_STARTD_GOES_ON_SINCE)):
        return "the daemon that reads it does not start"
    if context.in_ad:
        return "the startd runs without it"
    if expression.option.advertised:
        return "the attribute is left out of the ad"
    if not expression.parts:
        return "the statement is skipped; if it is `REQUIREMENTS`, so is all the rest"
    return context.lost or "the daemon that reads it ignores it, or exits"


@htcondor_rule
@once_per_span
def bad_expression(config: Config) -> Findings:
    """A policy, an advertised attribute, or an expression in a transform does not parse.

    If it is `START` or another policy the startd exits, or from 25.10 runs without it. An attribute
    is left out of the ad with only a line in a log. The usual causes are `=` for `==`, a bracket
    too few, and a path or other text without quotes. From 23.9 a number cannot have a unit, as in
    `4G`.

    Bad:

        ==> policy.conf
        Scratch = /scratch/condor
        STARTD_ATTRS = $(STARTD_ATTRS) Scratch

    Good:

        ==> policy.conf
        Scratch = "/scratch/condor"
        STARTD_ATTRS = $(STARTD_ATTRS) Scratch
    """
    for expression in config.usage.expressions:
        failure, option = expression.tree, expression.option
        if not isinstance(failure, ParseFailure) or _has_other_cause(config, expression, failure):
            continue
        if not expression.certain and failure.found != "=":  # no macro could fix a lone `=`
            continue
        octal = bool(re.fullmatch("0[0-7]+", failure.found))
        if octal and not config.version.at_least(_OCTAL_REFUSED_SINCE):
            continue
        once_valid = octal or isinstance(parse(expression.text, True), Node)
        per_release = once_valid and not config.version_is_given
        yield severity_of_line(option.definition, not per_release)(
            f"`{option.name}` is not a ClassAd expression: {failure.description}",
            _span_of(expression, failure),
            consequence=_effect(config, expression),
            help=_fix(expression, failure),
        )


def _bad_calls(config: Config, expression: Expression, tree: Node) -> Findings:
    option, known = expression.option, functions()
    for call in (it for it in tree.walk() if it.kind is Kind.CALL and not is_unrecorded(it.name)):
        function = known.get(call.name.upper())
        if function and (not function.since or config.version.at_least(function.since)):
            continue
        if function:
            problem, fix = f"which is new in {function.since}", "upgrade HTCondor, or do without it"
            sure = config.version_is_given
        elif config.get("CLASSAD_USER_LIBS") or config.get("CLASSAD_USER_PYTHON_MODULES"):
            config.image.caveats.skip("ClassAd functions that a library of the site's may add")
            continue
        else:
            near = did_you_mean(call.name, (each.name for each in known.values()))
            problem, sure = "which is not a ClassAd function", config.whole or bool(near)
            fix = near or "see the manual's list of functions"
            if call.name.lower() in _OPERATORS:
                fix = f"write `{_OPERATORS[call.name.lower()]}` for `{call.name}`"
        yield severity_of_line(option.definition, sure)(
            f"`{option.name}` calls `{call.name}`, {problem}",
            expression.locate(call),
            consequence="the call gives `error`, which is neither true nor false",
            help=fix,
        )


@htcondor_rule
@once_per_span
def unknown_function(config: Config) -> Findings:
    """An expression calls a function that the release does not have.

    It parses, so the daemon starts. The call then gives `error`: a `START` that depends on it runs
    no job, and a policy never fires. Nothing is reported if `CLASSAD_USER_LIBS` adds functions.

    Bad:

        ==> policy.conf
        START = stringListMembr(Owner, "ann,bob")

    Good:

        ==> policy.conf
        START = stringListMember(Owner, "ann,bob")
    """
    for expression in config.usage.expressions:
        if isinstance(expression.tree, Node):
            yield from _bad_calls(config, expression, expression.tree)
