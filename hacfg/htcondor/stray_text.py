"""Finds the assignments, comments and quotes that have become part of a value."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Span
from hacfg.htcondor.definitions import Definition, Origin
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.usage import Option, Usage, unquoted, within
from hacfg.htcondor.value_encoder import CHECKED_TYPES

_ASSIGNMENT = re.compile(r"(?<![\w.])([\w.]++)([ \t]*+)@?=(?![=?!])")
_STATEMENT = re.compile(r"(?im)^[ \t]*+((?:use[ \t]+\w+|include(?:[ \t]+\w+)?)[ \t]*:)")
_COMMENT = re.compile(r"(?:^|(?<=[\s,]))#.*")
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
    free_text = not option or option.is_passed_on or (option.type in (None, "string"))
    free_text = free_text and not (option and (option.is_vital or option.is_expression))
    if line.key.startswith("SLOT_TYPE_") and "_" not in word and word != "START":
        return None
    if free_text and not spaced and (not option or option.is_passed_on or "_" not in word):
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
    found = _is_plain(line) and re.search(r"\n[ \t]*+(#[^\n]*+)\Z", line.raw.span.text)
    if not found or found[1].endswith("\\"):
        return None
    return within(line.raw.span, *found.span(1))


def stray_quote(usage: Usage, option: Option) -> tuple[Definition, Span] | None:
    """The line that puts a quote into a path, a domain or a list, and its text from there."""
    is_text = option.is_vital or option.type in ("path", "list")
    may_quote = option.is_expression or option.is_passed_on or option.plain == "TRUST_DOMAIN"
    if not is_text or may_quote or option.type in CHECKED_TYPES:
        return None
    value = usage.value(option.definition.key)
    text = _COMMENT.sub("", value.text) if value and not TEMPLATE.search(value.text) else ""
    quote = _QUOTE.search(text) if option.type == "list" else _QUOTE.match(text)
    if not quote or re.match(r".[A-Za-z]:\\", text) or "(" in text.replace("$(", ""):
        return None  # Windows takes quotes around a program, and a few lists may be expressions
    for line in usage.parts(option):
        found = _QUOTE.search(line.raw.span.text) if line.source is Origin.FILE else None
        if found and not any(swallowed(usage, line)):
            return line, within(line.raw.span, found.start(), len(line.raw.span.text))
    return None


def has_stray_text(usage: Usage, option: Option) -> bool:
    lines = (line for line in usage.parts(option) if line.source is Origin.FILE)
    return bool(stray_quote(usage, option)) or any(
        trailing_comment(line) or inner_comment(line) or any(swallowed(usage, line))
        for line in lines
    )
