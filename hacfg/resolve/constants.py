"""`let`: puts constants in the place of their names, and cooks double-quoted strings."""

import re
from collections.abc import Iterable

from attrs import evolve

from hacfg.diagnostics import (
    AlreadyReported,
    Code,
    Mistake,
    Report,
    Span,
    declared_twice,
    did_you_mean,
    error,
)
from hacfg.syntax.tree import (
    Assign,
    Block,
    Broken,
    Chain,
    Let,
    ListOf,
    Statement,
    Template,
    Text,
    Value,
    Word,
)

_ESCAPES = {"\\": "\\", '"': '"', "'": "'", "$": "$", "n": "\n", "t": "\t"}
_SPECIAL = re.compile(r"\\(?P<escape>.)|\$\{(?P<name>[^}]*)(?P<closed>\})?")
_RESERVED = ("true", "false", "unset", "unlimited")
_LARGEST = 1_000_000  # characters or items; a few doublings would otherwise fill the memory
# Any other block's label declares a name, and stays as it is.
_LABEL_IS_A_VALUE = ("site", "hosts", "on", "file", "use", "verbatim")


class Constants:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.declared: dict[str, Let] = {}
        self._values: dict[str, Value] = {}
        self._sizes: dict[str, int] = {}
        self._open: list[str] = []

    def declare(self, let: Let) -> None:
        name, span = let.key.text, let.key.span
        if name in _RESERVED:
            message = f"`{name}` is a word of the language"
            self._report.add(error(Code.DUPLICATE_NAME, message, span, help="pick another name"))
        elif (first := self.declared.setdefault(name, let)) is not let:
            fix = "keep one; a constant has one value in the whole site"
            self._report.add(declared_twice(f"the constant `{name}`", span, first.key.span, fix))

    def substitute(self, statements: Iterable[Statement]) -> tuple[Statement, ...]:
        for let in self.declared.values():  # an unused constant is checked too
            self.expand(let.key)
        return tuple(map(self._in_statement, statements))

    def _in_statement(self, statement: Statement) -> Statement:
        match statement:
            case Assign(key, value, appends, defines):
                return Assign(key, self.expand(value), appends, defines)
            case Block(key, label, parent, body):
                if label and (key.text in _LABEL_IS_A_VALUE or not isinstance(label, Word)):
                    label = self.expand(label)
                return Block(key, label, parent, tuple(map(self._in_statement, body)))
        return statement

    def expand(self, value: Value) -> Value:
        match value:
            case Word(name) if name in self.declared:
                with self._report.recovering():
                    return evolve(self._value_of(name, value.span), span=value.span)
                return Broken(value.span)
            case Template():
                return self._cook(value)
            case ListOf(items, span):
                return ListOf(tuple(map(self.expand, items)), span)
            case Chain(terms, operators, span):
                return Chain(tuple(map(self.expand, terms)), operators, span)
        return value

    def _value_of(self, name: str, use: Span) -> Value:
        if name in self._open:
            route = " -> ".join([*self._open[self._open.index(name) :], name])
            message = f"the constant `{name}` is defined by itself: {route}"
            fix = f'give one of them a value of its own; for the text, write "{name}"'
            raise Mistake(error(Code.CYCLE, message, use, help=fix))
        if name not in self._values:
            let = self.declared[name]
            self._open.append(name)
            self._values[name] = self.expand(let.value)
            self._open.pop()
            self._sizes[name] = self._size(let.value)
            if self._sizes[name] > _LARGEST:
                self._values[name], self._sizes[name] = Broken(use), 0
                raise _too_large(let.value.span)
        return self._values[name]

    def _size(self, value: Value) -> int:
        match value:
            case ListOf(parts) | Chain(parts):
                return sum(map(self._size, parts))
            case Word(name):
                return self._sizes.get(name, 1)
        return 1

    def _cook(self, template: Template) -> Value:
        pieces, done, broken = [], 0, False
        for found in _SPECIAL.finditer(template.text):
            base = template.span.start + template.span.text.index('"') + 1
            span = template.span.source.span(base + found.start(), base + found.end())
            piece = None
            with self._report.recovering():
                piece = self._escape(found, span) if found["escape"] else self._name(found, span)
            broken = broken or piece is None
            pieces += [template.text[done : found.start()], piece or ""]
            done = found.end()
            if found["escape"] and piece is None:  # a Windows path would give one error per `\`
                break
        if sum(map(len, pieces)) > _LARGEST:
            self._report.add(_too_large(template.span).diagnostic)
            broken = True
        if broken:
            return Broken(template.span)
        return Text("".join(pieces) + template.text[done:], template.span)

    def _escape(self, found: re.Match[str], span: Span) -> str:
        if found["escape"] not in _ESCAPES:
            fix = "double the backslash, or use a 'raw string', which has no escapes"
            raise Mistake(error(Code.SYNTAX_ERROR, f"unknown escape `{found[0]}`", span, help=fix))
        return _ESCAPES[found["escape"]]

    def _name(self, found: re.Match[str], span: Span) -> str:
        name, literal = found["name"], "for the text itself, write `\\${`"
        if not found["closed"]:
            message = "this `${` is never closed"
            raise Mistake(error(Code.SYNTAX_ERROR, message, span, help=f"add `}}`; {literal}"))
        if name not in self.declared:
            fix = did_you_mean(name, self.declared, f"declare it with `let`; {literal}")
            raise Mistake(
                error(Code.UNKNOWN_NAME, f"no constant is named `{name}`", span, help=fix)
            )
        value = self._value_of(name, span)
        if isinstance(value, Broken):
            raise AlreadyReported
        if not isinstance(value, Word | Text):
            message = f"`{name}` holds several values, so it cannot be part of a string"
            raise Mistake(error(Code.WRONG_TYPE, message, span, help="use it outside the quotes"))
        return value.text


def _too_large(span: Span) -> Mistake:
    message = f"this value grows past {_LARGEST:,} characters or items"
    return Mistake(error(Code.WRONG_TYPE, message, span, help="use fewer constants in it"))
