"""`let`: puts constants in the place of their names, and expands double-quoted strings."""

import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from attrs import evolve

from hacfg.diagnostics import (
    AlreadyReported,
    Code,
    DiagnosticError,
    Report,
    Span,
    declared_twice,
    did_you_mean,
    error,
    limits,
)
from hacfg.diagnostics.limits import Budget, OverLimit
from hacfg.resolve.chains import Chains
from hacfg.syntax.input_limits import nested_too_deeply
from hacfg.syntax.tree import (
    Assign,
    Block,
    Broken,
    Cell,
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
_RESERVED = ("true", "false", "unset", "unlimited")
# Any other block's label declares a name, and stays as it is.
_LABEL_IS_A_VALUE = ("site", "hosts", "on", "file", "secret", "use", "verbatim")


class _Size(NamedTuple):
    """Of a value once it is written out. In memory, its uses of constants are shared."""

    items: int = 1
    characters: int = 0
    depth: int = 0


class Constants:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.declared: dict[str, Let] = {}
        self._chains = Chains[Value]("constants")
        self._sizes: dict[str, _Size] = {}
        message, fix = "what the constants stand for grows past {}", "look for one that doubles"
        self._items = Budget(limits.EXPANSION_ITEMS, f"{message} items", fix)
        self._characters = Budget(limits.EXPANSION, f"{message} characters", fix)

    def declare(self, let: Let) -> None:
        name, span = let.key.text, let.key.span
        if name in _RESERVED:
            message = f"`{name}` is a word of the language"
            self._report.add(error(Code.DUPLICATE_NAME, message, span, help="pick another name"))
        elif (first := self.declared.setdefault(name, let)) is not let:
            fix = "keep one; a constant has one value in the whole site"
            self._report.add(declared_twice(f"the constant `{name}`", span, first.key.span, fix))

    def work_out_all(self) -> None:
        """An unused constant is checked too, and none sees the names of a loop that uses it."""
        for let in self.declared.values():
            self._follow(let.key.text, let.key.span)

    def substitute(self, statements: Iterable[Statement]) -> tuple[Statement, ...]:
        """Each statement is a copy, so that a file included twice gives distinct ones."""
        for let in self.declared.values():  # an unused constant is checked too
            self._follow(let.key.text, let.key.span)
        return tuple(map(self._in_statement, statements))

    def _in_statement(self, each: Statement) -> Statement:
        if isinstance(each, Assign):
            value = self.expand(each.value)
            return Assign(each.key, value, each.appends, each.defines, each.overrides)
        if not isinstance(each, Block):
            return each
        body = tuple(map(self._in_statement, each.body))
        return Block(each.key, self.label_of(each), self.parent_of(each), body)

    def label_of(self, block: Block) -> Value | None:
        is_name = isinstance(block.label, Word) and block.key.text not in _LABEL_IS_A_VALUE
        return block.label if is_name or not block.label else self.expand(block.label)

    def parent_of(self, block: Block) -> Word | None:
        if not isinstance(block.parent, Template):
            return block.parent
        name = self.expand(block.parent)
        return Word(name.text, name.span) if isinstance(name, Text) else None

    def expand(self, value: Value) -> Value:
        match value:
            case Cell():
                return value
            case Word() if value.text not in self.declared:
                return value
            case Word(name):
                with self._report.recovering():
                    return evolve(self._value_of(name, value.span), span=value.span)
                return Broken(value.span)
            case Template():
                return self._interpolate(value)
            case ListOf(items, span):
                return ListOf(tuple(map(self.expand, items)), span)
            case Chain(terms, operators, span):
                return Chain(tuple(map(self.expand, terms)), operators, span)
        return value

    def _value_of(self, name: str, use: Span) -> Value:
        if route := self._chains.cycle_to(name):
            message = f"the constant `{name}` is defined by itself: {route}"
            fix = f'give one of them a value of its own; for the text, write "{name}"'
            raise DiagnosticError(error(Code.CYCLE, message, use, help=fix))
        value = self._follow(name, use)
        self._items.spend(self._sizes[name].items, use)
        self._characters.spend(self._sizes[name].characters, use)
        return value

    def _follow(self, name: str, use: Span) -> Value:
        return self._chains.follow(name, use, partial(self._work_out, self.declared[name]))

    def _work_out(self, let: Let) -> Value:
        value = self.expand(let.value)
        size = self._sizes[let.key.text] = self._size_of(let.value, value)
        if size.depth > limits.NESTING:
            raise nested_too_deeply(let.value.span)
        return value

    def _size_of(self, written: Value, expanded: Value) -> _Size:
        match written, expanded:
            case Word(name), _ if name in self._sizes:
                return self._sizes[name]
            case (ListOf(parts), ListOf(results)) | (Chain(parts), Chain(results)):
                sizes = map(self._size_of, parts, results)
                items, characters, depths = zip(_Size(), *sizes, strict=True)
                return _Size(sum(items), sum(characters), max(depths) + 1)
            case _, Word(text) | Text(text):
                return _Size(characters=len(text))
        return _Size()

    def _interpolate(self, template: Template) -> Value:
        pieces, done, broken = [], 0, False
        for found, span in template.specials():
            piece = None
            with self._report.recovering():
                piece = self._replacement(found, span, template)
            broken = broken or piece is None
            pieces += [template.text[done : found.start()], piece or ""]
            done = found.end()
            if found["escape"] and piece is None:  # a Windows path would give one error per `\`
                break
        if sum(map(len, pieces)) > limits.VALUE_SIZE:
            message = f"this string grows past {limits.VALUE_SIZE:,} characters"
            raise OverLimit(message, template.span, "use fewer constants in it")
        if broken:
            return Broken(template.span)
        return Text("".join(pieces) + template.text[done:], template.span)

    def _replacement(self, found: re.Match[str], span: Span, template: Template) -> str:
        """For an escape, or a `${constant}`."""

        def refusal(rule: Code, message: str, fix: str | None) -> DiagnosticError:
            return DiagnosticError(error(rule, message, span, help=fix))

        if found["escape"] in _ESCAPES:
            return _ESCAPES[found["escape"]]
        if found["escape"]:
            fix = "double the backslash, or use a 'raw string', which has no escapes"
            raise refusal(Code.SYNTAX_ERROR, f"unknown escape `{found[0]}`", fix)
        name, literal = found["name"], "for the text itself, write `\\${`"
        if not found["closed"]:
            raise refusal(Code.SYNTAX_ERROR, "this `${` is never closed", f"add `}}`; {literal}")
        if name not in self.declared and name not in template.bound:
            hint = did_you_mean(name, self.declared, f"declare it with `let`; {literal}")
            raise refusal(Code.UNKNOWN_NAME, f"no constant is named `{name}`", hint)
        value = template.bound.get(name) or self._value_of(name, span)
        if isinstance(value, Broken):
            raise AlreadyReported
        if not isinstance(value, Word | Text):
            message = f"`{name}` holds several values, so it cannot be part of a string"
            raise refusal(Code.WRONG_TYPE, message, "use it outside the quotes")
        return value.text
