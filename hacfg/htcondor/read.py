"""Reads HTCondor's config language into statements, quirks included. Expands and runs nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeAlias

from attrs import frozen

from hacfg.diagnostics import Code, Mistake, error
from hacfg.syntax.tree import Text, Word

_BLANKS = " \t\r\f\v"
_NAME = r"[A-Za-z0-9_./]+"
_ASSIGNMENT = re.compile(
    rf"(?P<name>(?:{_NAME}|\$\([^()=]*\))+)(?P<junk>[^=:]*?)(?P<sign>@=|[=:])\s*"
)
_KEYWORD = re.compile(r"(?i)(if|elif|else|endif)(?:\s+(?![=\s])|$)")
_DIRECTIVE = re.compile(r"(?i)(use|include|error|warning)\b(?!\.)([^:=]*):\s*")


@frozen
class Assignment:
    name: Word
    value: Text
    junk: str = ""  # between the name and `=`; HTCondor skips it, the `+` of `+=` too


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
        return Text(text, self.whole.span_of(self.start + start, stop))

    def word(self, end: int) -> Word:
        return Word(self.text[:end], self.part(0, end).span)

    def mistake(self, message: str, fix: str) -> Mistake:
        return Mistake(error(Code.SYNTAX_ERROR, message, self.part(0).span, help=fix))


def read(whole: Text) -> list[Statement]:
    """Raises at the first line that would stop a daemon from starting."""
    statements: list[Statement] = []
    opened: list[tuple[_Line, bool]] = []  # each open `if`, and whether its `else` has come
    lines = _lines(whole)
    for line in lines:
        if line.text.startswith("[") and "=" not in line.text:
            continue
        statements.append(statement := _statement(line, lines))
        if isinstance(statement, Branch):
            _nest(statement, line, opened)
    if opened:
        raise opened[-1][0].mistake("this `if` has no `endif`", "add `endif`")
    return statements


def _lines(whole: Text) -> Iterator[_Line]:
    joined, start, end = None, 0, 0
    for found in re.finditer(r"[^\n]*\n|[^\n]+", whole.text):
        text = found[0].rstrip("\n").strip(_BLANKS)
        if joined is None:
            if not text or text.startswith("#"):
                continue
            joined, start = "", found.start() + found[0].index(text)
        elif text.startswith("#"):
            text = text[-1]  # a comment inside a continuation leaks its last character
        end = found.start() + len(found[0].rstrip()) if text else end
        if text.endswith("\\") and found[0].endswith("\n"):
            joined += text[:-1]
        else:
            yield _Line((joined + text).rstrip(_BLANKS), start, end, whole)
            joined = None
    if joined:
        yield _Line(joined.rstrip(_BLANKS), start, end, whole)


def _statement(line: _Line, following: Iterator[_Line]) -> Statement:
    if found := _KEYWORD.match(line.text):
        return Branch(line.word(found.end(1)), line.part(found.end()))
    if found := _DIRECTIVE.match(line.text):
        return Directive(line.word(found.end(1)), found[2].strip(), line.part(found.end()))
    found = _ASSIGNMENT.match(line.text)
    if not found or (found["junk"] and found["junk"][0] not in _BLANKS):
        fix = "write `NAME = value`; a name has letters, digits, `_` and dots"
        raise line.mistake("HTCondor cannot read this line", fix)
    value = line.part(found.end())
    if found["sign"] == "@=":
        value = _until(f"@{value.text}", line, following)
    return Assignment(line.word(found.end("name")), value, found["junk"].strip())


def _until(terminator: str, opening: _Line, following: Iterator[_Line]) -> Text:
    body: list[str] = []
    for line in following:
        if line.text == terminator:
            return Text("\n".join(body), opening.whole.span_of(opening.start, line.end), long=True)
        body.append(line.text)
    raise opening.mistake("this value never ends", f"end it with a line `{terminator}`")


def _nest(branch: Branch, line: _Line, opened: list[tuple[_Line, bool]]) -> None:
    keyword = branch.keyword.text.lower()
    if keyword in ("if", "elif") and not branch.condition.text:
        raise line.mistake(f"this `{keyword}` has no condition", "write `if defined NAME`")
    if keyword == "if":
        opened.append((line, False))
        return
    if not opened:
        raise line.mistake(f"this `{keyword}` has no `if`", "delete it, or add the `if`")
    opening, past_else = opened.pop()
    if keyword != "endif":
        if past_else:
            raise line.mistake(f"this `{keyword}` comes after `else`", "put `else` last")
        opened.append((opening, keyword == "else"))
