"""Reads HTCondor's config language into statements, quirks included. Expands and runs nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from attrs import frozen

from hacfg.diagnostics import Code, Diagnostic, DiagnosticError, Source, error, per_source
from hacfg.native.limits import HTCONDOR_LINES, refuse_long
from hacfg.native.lookalikes import lookalike_fix
from hacfg.syntax.tree import Text, Word

_BLANKS = " \t\r\f\v"
_NAME = r"[A-Za-z0-9_./]+"
_ASSIGNMENT = re.compile(
    rf"(?P<name>(?:{_NAME}+|\$\([^()=]*\))++)(?P<junk>[^=:]*?)(?P<sign>@=|[=:])\s*", re.ASCII
)
_KEYWORD = re.compile(r"(?i):?(if|elif|else|endif)(?:\s++(?!=)|$)", re.ASCII)
_DIRECTIVE = re.compile(r"(?i)@?(use|include|error|warning)\b(?!\.)([^:=]*):\s*", re.ASCII)
_SECTION = re.compile(r"\[[^\s=:]*")
_PHYSICAL_LINE = re.compile(r"[^\n]*\n|[^\n]+")
BYTE_ORDER_MARK = "\ufeff"


@frozen
class Assignment:
    name: Word
    value: Text
    junk: str = ""  # between the name and `=`; HTCondor skips it, before 25.11 the `+` of `+=` too
    sign: str = "="  # or `:` or `@=`


@frozen
class Directive:
    """`use`, `include`, `error` or `warning`: what stands before the colon, and after it."""

    keyword: Word
    qualifier: str
    argument: Text


@frozen
class Branch:
    """`if`, `elif`, `else` or `endif`."""

    keyword: Word
    condition: Text


@frozen
class Unreadable:
    """A line that would stop a daemon from starting."""

    line: Text
    finding: Diagnostic
    always: bool = False  # even in a branch that is not taken


Statement: TypeAlias = Assignment | Directive | Branch


@frozen
class _Line:
    """A logical line, with its continuations joined."""

    text: str
    start: int
    end: int
    whole: Text

    def part(self, start: int, end: int | None = None) -> Text:
        text = self.text[start:end]
        joined = self.end - self.start != len(self.text)
        stop = self.end if joined and end is None else self.start + start + len(text)
        return Text(text, self.whole.span_of(min(self.start + start, stop), stop))

    def word(self, start: int, end: int) -> Word:
        return Word(self.text[start:end], self.part(start, end).span)

    def mistake(self, message: str, fix: str) -> DiagnosticError:
        return DiagnosticError(error(Code.SYNTAX_ERROR, message, self.part(0).span, help=fix))

    def unreadable(self, message: str, fix: str, always: bool = False) -> Unreadable:
        return Unreadable(self.part(0), self.mistake(message, fix).diagnostic, always)


def read(whole: Text) -> list[Statement]:
    refuse_long(whole, HTCONDOR_LINES)
    return readable(scan(whole))


def readable(scanned: Iterable[Statement | Unreadable]) -> list[Statement]:
    """Raises at the first line that would stop a daemon from starting."""
    statements: list[Statement] = []
    for statement in scanned:
        if isinstance(statement, Unreadable):
            raise DiagnosticError(statement.finding)
        statements.append(statement)
    return statements


@per_source
def statements_of(source: Source) -> tuple[Statement | Unreadable, ...]:
    """A whole file, read once however many hosts have it."""
    whole = Text(source.text, source.span(0, len(source.text)))
    return (*scan(whole), *_unfinished(whole))


def _unfinished(whole: Text) -> Iterator[Unreadable]:
    """HTCondor trims a line only if a newline ends it."""
    before, _, last = whole.text.rpartition("\n")
    indented = last.strip() and last[0] in _BLANKS
    padded_terminator = last.startswith("@") and last[-1] in _BLANKS and ":" not in last
    continued = before.rstrip(_BLANKS).endswith("\\")
    if (indented or padded_terminator) and not continued:
        line = _Line(last, len(whole.text) - len(last), len(whole.text), whole)
        message = "HTCondor cannot skip the blanks around a last line that has no newline"
        yield line.unreadable(message, "end the file with a newline", always=True)


def scan(whole: Text) -> Iterator[Statement | Unreadable]:
    """Carries on after a bad line. A branch that does not nest comes as unreadable."""
    opened: list[tuple[_Line, bool]] = []  # each open `if`, and whether its `else` has come
    if whole.text.startswith(BYTE_ORDER_MARK):
        mark = _Line(BYTE_ORDER_MARK, 0, 1, whole)
        yield mark.unreadable("HTCondor cannot read a byte order mark", "save the file without it")
    lines = _lines(whole)
    for line in lines:
        if _SECTION.fullmatch(line.text):
            continue
        try:
            statement = _statement(line, lines)
            if isinstance(statement, Branch):
                _nest(statement, line, opened)
            yield statement
            if isinstance(statement, Branch):
                _require_condition(statement, line)
        except DiagnosticError as mistake:
            yield Unreadable(line.part(0), mistake.diagnostic, bool(_KEYWORD.match(line.text)))
    if opened:
        line = opened[-1][0]
        yield line.unreadable("this `if` has no `endif`", "add `endif`", always=True)


def lines_of(value: Text) -> list[Text]:
    """The lines of a value, each with its own place."""
    if not value.long:
        return [value]
    return [line.part(0) for line in _lines(Text(value.span.text, value.span))][1:-1]


def _lines(whole: Text) -> Iterator[_Line]:
    joined: list[str] | None = None
    start = end = 0
    for found in _PHYSICAL_LINE.finditer(whole.text, whole.text.startswith(BYTE_ORDER_MARK)):
        text = found[0].rstrip("\n").strip(_BLANKS)
        if joined is None:
            if not text or text.startswith("#"):
                continue
            joined, start = [], found.start() + found[0].index(text)
        elif not found[0].endswith("\n") and whole.text is whole.span.source.text:
            text = found[0]  # the last line of a file is not trimmed without its newline
        elif text.startswith("#"):
            text = text[-1]  # a comment inside a continuation leaks its last character
        end = found.start() + len(found[0].rstrip()) if text else end
        if text.endswith("\\") and found[0].endswith("\n"):
            joined.append(text[:-1])
        else:
            yield _Line("".join([*joined, text]).rstrip(_BLANKS), start, end, whole)
            joined = None
    if joined and any(joined):
        yield _Line("".join(joined).rstrip(_BLANKS), start, end, whole)


def _statement(line: _Line, following: Iterator[_Line]) -> Statement:
    if found := _KEYWORD.match(line.text):
        return Branch(line.word(*found.span(1)), line.part(found.end()))
    if found := _DIRECTIVE.match(line.text):
        return Directive(line.word(*found.span(1)), found[2].strip(), line.part(found.end()))
    found = _ASSIGNMENT.match(line.text)
    if not found or line.text[found.end("name")] not in f"{_BLANKS}=:":
        fix = "write `NAME = value`; a name has letters, digits, `_` and dots"
        raise line.mistake("HTCondor cannot read this line", lookalike_fix(line.text) or fix)
    value = line.part(found.end())
    if found["sign"] == "@=":
        value = _until(f"@{value.text}", line, following)
    return Assignment(line.word(*found.span("name")), value, found["junk"].strip(), found["sign"])


def _until(terminator: str, opening: _Line, following: Iterator[_Line]) -> Text:
    body: list[str] = []
    for line in following:
        if line.text == terminator:
            return Text("\n".join(body), opening.whole.span_of(opening.start, line.end), long=True)
        body.append(line.text)
    raise opening.mistake("this value never ends", f"end it with a line `{terminator}`")


def _nest(branch: Branch, line: _Line, opened: list[tuple[_Line, bool]]) -> None:
    keyword = branch.keyword.text.lower()
    if keyword == "if":
        opened.append((line, False))
        return
    if not opened:
        raise line.mistake(f"this `{keyword}` has no `if`", "delete it, or add the `if`")
    opening, past_else = opened[-1]
    if keyword == "endif":
        opened.pop()
    elif past_else:
        raise line.mistake(f"this `{keyword}` comes after `else`", "put `else` last")
    else:
        opened[-1] = opening, keyword == "else"


def _require_condition(branch: Branch, line: _Line) -> None:
    keyword = branch.keyword.text.lower()
    if keyword in ("if", "elif") and not branch.condition.text:
        raise line.mistake(f"this `{keyword}` has no condition", "write `if defined NAME`")
