"""Text that ends up in a value by accident: the next line, a comment, or quotes."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Span
from hacfg.htcondor.classad.syntax import Flaw, parse
from hacfg.htcondor.config import Config, Definition, Origin
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.usage import Option, Usage, unquoted, within
from hacfg.rules.registry import Findings, htcondor_rule
from hacfg.rules.reporting import once, severity_of_line, subject

# `invalid-value` already says what a comment or quotes do to these.
_TYPED = ("int", "float", "size", "duration", "bool", "enum", "flags", "log-size", "period")
_ASSIGNMENT = re.compile(r"(?<![\w.])([\w.]++)([ \t]*+)@?=(?![=?!])")
_STATEMENT = re.compile(r"(?im)^[ \t]*+((?:use[ \t]+\w+|include(?:[ \t]+\w+)?)[ \t]*:)")
_COMMENT = re.compile(r"(?:^|(?<=[\s,]))#.*")
_COMMENT_LINE = re.compile(r"\n[ \t]*+(#[^\n]*+)\Z")
_QUOTE = re.compile("(?:^|(?<=[\\s,]))[\"'\u201c\u2018]")
_LONGEST_NAME = 80


def _is_plain(line: Definition) -> bool:
    return not line.operator.endswith("@=") and not TEMPLATE.search(line.raw.text)


def _code(written: str) -> str:
    """Blanks out strings, comments and records, in all of which a `=` is at home."""
    text = re.sub(r"(?m)(?<!\S)#.*", lambda found: " " * len(found[0]), unquoted(written))
    return re.sub(r"(?s)\[.*(?:\]|\Z)", lambda found: "[".ljust(len(found[0])), text)


def _option_ending(usage: Usage, word: str) -> str | None:
    """The option at the end of a word, as in `example.orgUID_DOMAIN`."""
    tail = re.split(r"[a-z]", word)[-1][-_LONGEST_NAME:]
    for ending in (tail[start:] for start in range(len(tail))):
        distinct = "_" in ending or ending in ("START", "RANK", "PREEMPT", "SUSPEND")
        if distinct and ending[0].isalpha() and usage.spec(ending):
            return ending
    return None


def _swallowed_name(usage: Usage, line: Definition, found: re.Match[str]) -> str | None:
    word, spaced = found[1], bool(found[2])
    option = usage.reader(line)
    before = found.string[max(found.start() - 200, 0) : found.start()].rstrip(" \t")
    free_text = not option or option.is_foreign or (option.type in (None, "string"))
    free_text = free_text and not (option and (option.is_vital or option.is_expression))
    if line.key.startswith("SLOT_TYPE_") and "_" not in word and word != "START":
        return None
    if free_text and not spaced and (not option or option.is_foreign or "_" not in word):
        return None
    if before.endswith("\n"):
        continues = re.search(r"[&|(!?:]\s*\\\s*\Z", before) and "_" not in word
        known = usage.spec(word) or word.upper() in usage.advertised
        listed = spaced and option and option.type in ("list", "path")
        return word if (known or listed) and not continues else None
    if re.search(r"[&|(!?:]\Z", before):
        return None  # a `=` that should be `==`
    if word.upper() in usage.advertised or (len(word) > 10 and usage.spec(word)):
        return word
    return _option_ending(usage, word)


def swallowed(usage: Usage, line: Definition) -> Iterator[tuple[str, Span]]:
    """The statements that have become part of a line's value."""
    written = line.raw.span.text
    if not _is_plain(line) or not ("=" in written or "\n" in written):
        return
    code = _code(written)
    for found in _ASSIGNMENT.finditer(code):
        if name := _swallowed_name(usage, line, found):
            yield name, within(line.raw.span, found.end(1) - len(name), found.end(1))
    for found in _STATEMENT.finditer(code):
        if found.start():
            yield f"{found[1]} …", within(line.raw.span, *found.span(1))


def trailing_comment(line: Definition) -> Span | None:
    if not _is_plain(line) or inner_comment(line) or "#" not in line.raw.text:
        return None
    written = line.raw.span.text
    code = re.sub(r"(?<=\n)[ \t]*#.*", lambda found: " " * len(found[0]), written)
    found = _COMMENT.search(unquoted(code))
    return found and within(line.raw.span, *found.span())


def inner_comment(line: Definition) -> Span | None:
    found = _is_plain(line) and _COMMENT_LINE.search(line.raw.span.text)
    if not found or found[1].endswith("\\"):
        return None
    return within(line.raw.span, *found.span(1))


def _stray_text(usage: Usage, option: Option) -> tuple[str, bool]:
    """What stray words do to an option, and whether that is sure to matter."""
    if option.is_expression:
        value = usage.value(option.definition.key)
        broken = bool(value and isinstance(parse(value.text, True), Flaw))
        return f"`{option.name}` {'does not parse' if broken else 'is changed by it'}", broken
    if option.type == "list":
        tolerant = re.search("ALLOW|DENY|METHODS|INTERFACE", option.plain)
        return f"`{option.name}` takes each word for an item", option.is_vital and not tolerant
    return f"`{option.name}` holds the stray text", option.is_vital or option.type == "path"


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
            yield severity_of_line(line, True)(
                f"`{name}` has become part of the value of `{line.name.text}`",
                span,
                consequence=f"`{line.name.text}` is garbled, and `{name}` has no effect",
                help="take the backslash off the line before"
                if joined
                else f"start a new line before `{name}`",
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
        if not (span and option) or (option.type in _TYPED and not option.is_expression):
            continue
        if option.is_foreign and not span.text.startswith("# "):
            continue
        effect, harms = _stray_text(usage, option)
        yield severity_of_line(line, harms)(
            f"this comment is part of the value of {subject(line, option)}",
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
            f"this comment ends {subject(line, option)}, and adds its last character to it",
            span,
            consequence=effect,
            help="move the comment above the assignment, and leave no backslash on its last line",
        )


def _quotes(usage: Usage, option: Option) -> Findings:
    value = usage.value(option.definition.key)
    text = _COMMENT.sub("", value.text) if value and not TEMPLATE.search(value.text) else ""
    quote = _QUOTE.search(text) if option.type == "list" else _QUOTE.match(text)
    if not quote or re.match(r".[A-Za-z]:\\", text) or "(" in text.replace("$(", ""):
        return  # Windows takes quotes around a program, and a few lists may be expressions
    for line in usage.parts(option):
        found = _QUOTE.search(line.raw.span.text) if line.source is Origin.FILE else None
        if found and not any(swallowed(usage, line)):
            what = "path" if option.type == "path" else "name"
            yield severity_of_line(line, option.is_vital or option.type == "path")(
                f"the quotes are part of the value of {subject(line, option)}",
                within(line.raw.span, found.start(), len(line.raw.span.text)),
                consequence=f"HTCondor takes them for part of the {what}",
                help="take the quotes off: only ClassAd expressions have strings",
            )
            return


@htcondor_rule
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
    usage = config.usage
    literal = (
        option
        for option in usage.options
        if (option.is_vital or option.type in ("path", "list")) and option.type not in _TYPED
        if not (option.is_expression or option.is_foreign or option.plain == "TRUST_DOMAIN")
    )
    yield from once(finding for option in literal for finding in _quotes(usage, option))
