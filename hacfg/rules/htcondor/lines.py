"""Text that ends up in a value by accident: the next line, a comment, or quotes."""

import re

from hacfg.htcondor.classad.syntax import ParseFailure, parse
from hacfg.htcondor.config import Config, Origin
from hacfg.htcondor.grammars import grammar_of
from hacfg.htcondor.stray_text import inner_comment, stray_quote, swallowed, trailing_comment
from hacfg.htcondor.usage import Option, Usage
from hacfg.htcondor.value_encoder import CHECKED_TYPES
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import describe_line, once_per_span, severity_of_line


def _is_ruined(usage: Usage, option: Option) -> bool:
    """Whether stray text is sure to matter in an option that is no expression."""
    grammar, value = grammar_of(option), usage.value(option.definition.key)
    if grammar and value and value.certain and grammar.surely_refuses(value.text):
        return True
    return option.is_vital or option.type == "path"


def _stray_text(usage: Usage, option: Option) -> tuple[str, bool]:
    """What stray words do to an option, and whether that is sure to matter."""
    if option.is_expression:
        value = usage.value(option.definition.key)
        broken = bool(value and isinstance(parse(value.text, True), ParseFailure))
        return f"`{option.name}` {'does not parse' if broken else 'is changed by it'}", broken
    harms = _is_ruined(usage, option)
    if option.type == "list":
        tolerant = re.search("ALLOW|DENY|METHODS|INTERFACE", option.plain)
        return f"`{option.name}` takes each word for an item", harms and not tolerant
    return f"`{option.name}` holds the stray text", harms


@htcondor_rule
def lines_run_together(config: Config) -> Findings:
    """An assignment has become part of the value before it.

    A template has lost a newline, or a line ends in a backslash, which joins the next line to it
    whatever that holds. The first option gets a garbled value, and the second is never set.

    Bad:

        ==> pool.conf
        UID_DOMAIN = demo.testFILESYSTEM_DOMAIN = demo.test

    Good:

        ==> pool.conf
        UID_DOMAIN = demo.test
        FILESYSTEM_DOMAIN = demo.test
    """
    usage = config.usage
    for line in config.definitions:
        if line.source is not Origin.FILE or usage.is_script(line):
            continue
        for name, span in swallowed(usage, line):
            joined = not span.source.line(span.position[0])[: span.position[1] - 1].strip()
            fix = f"start a new line before `{name}`"
            yield severity_of_line(line, True)(
                f"`{name}` has become part of the value of `{line.name.text}`",
                span,
                consequence=f"`{line.name.text}` is garbled, and `{name}` has no effect",
                help="take the backslash off the line before" if joined else fix,
            )
            break


@htcondor_rule
def comment_in_value(config: Config) -> Findings:
    """A `#` after a value does not start a comment.

    HTCondor knows only comments that have a line to themselves. Any other is part of the value: it
    breaks an expression or a path, and each of its words joins a list.

    Bad:

        ==> pool.conf
        CONDOR_HOST = cm.demo.test  # the manager

    Good:

        ==> pool.conf
        # the manager
        CONDOR_HOST = cm.demo.test
    """
    usage = config.usage
    for line in usage.lines:
        span = trailing_comment(line)
        option = span and usage.reader(line)
        if not (span and option) or (option.type in CHECKED_TYPES and not option.is_expression):
            continue  # `invalid-value` says what a comment does to a typed value
        if option.is_passed_on and not span.text.startswith("# "):
            continue
        effect, harms = _stray_text(usage, option)
        yield severity_of_line(line, harms)(
            f"this comment is part of the value of {describe_line(line, option)}",
            span,
            consequence=effect,
            help="put the comment on a line of its own",
        )


@htcondor_rule
def comment_in_continuation(config: Config) -> Findings:
    r"""A comment between continued lines cuts the value short.

    Unless the comment ends in a backslash too, the value ends there and gains the comment's last
    character. The next line then stands alone.

    Bad:

        ==> pool.conf
        DAEMON_LIST = MASTER, \
        # STARTD

    Good:

        ==> pool.conf
        DAEMON_LIST = MASTER, \
        # STARTD, \
          SCHEDD
    """
    usage = config.usage
    for line in usage.lines:
        span = inner_comment(line)
        option = span and usage.reader(line)
        if not (span and option) or (option.type == "list" and span.text.endswith(",")):
            continue
        effect, harms = _stray_text(usage, option)
        yield severity_of_line(line, harms)(
            f"this comment ends {describe_line(line, option)}, and adds its last character to it",
            span,
            consequence=effect,
            help="move the comment above the assignment, and leave no backslash on its last line",
        )


@htcondor_rule
@once_per_span
def quotes_in_value(config: Config) -> Findings:
    """A path, a domain or a list is in quotes.

    HTCondor keeps the quotes, and then looks for a file or a host whose name starts with one.

    Bad:

        ==> pool.conf
        CONDOR_HOST = "cm.demo.test"

    Good:

        ==> pool.conf
        CONDOR_HOST = cm.demo.test
    """
    for option in config.usage.options:
        if found := stray_quote(config.usage, option):
            line, span = found
            what = "path" if option.type == "path" else "name"
            yield severity_of_line(line, _is_ruined(config.usage, option))(
                f"the quotes are part of the value of {describe_line(line, option)}",
                span,
                consequence=f"HTCondor takes them for part of the {what}",
                help="take the quotes off: only ClassAd expressions have strings",
            )
