"""Parses ClassAd expressions. Where releases differ, it takes what any of them takes.

It evaluates nothing, so the tree has no precedence: `a + b * c` is one chain. Comparisons and
the operators that bind more loosely each have a chain of their own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

DEEPEST = 100
LONGEST = 200_000

_KEYWORDS = frozenset({"true", "false", "undefined", "error"})
_EQUALITY = frozenset({"==", "!=", "=?=", "=!=", "is", "isnt"})
_LOGIC = frozenset({"||", "&&", "|", "^", "&", "?:"})
_ARITHMETIC = frozenset({"<", "<=", ">", ">=", "<<", ">>", ">>>", "+", "-", "*", "/", "%"})
_CLOSING = {"(": ")", "{": "}", "[": "]"}

# In a config a backslash escapes only a quote, and not the one that ends the line.
_OLD_STRING = r'"(?:[^"\\]|\\"(?!\n|\Z)|\\)*+"'
_NEW_STRING = r'(?:"(?:[^"\\]|\\.)*+"\s*+)++'
_TOKEN = r"""(?:\s|//[^\n]*|/\*.*?\*/)*+(?:
    (?P<hole>(?:\w*+\$\$?\w*+\((?:[^()]|\([^()]*+\))*+\))++\w*+)
  | (?P<number>(?:[0-9]*+\.[0-9]++|[0-9]++(?![.]))(?:[eE][-+]?[0-9]++)?(?P<unit>\w*+))
  | (?P<word>[A-Za-z_]\w*+|'(?:[^'\\]|\\.)*+')
  | (?P<string>STRING)
  | (?P<sign>=[?!]=|>>>|<<|>>|[<>=!]=|&&|\|\||\?\s*+:|/(?!\*)|[-+*%<>!~^&|?:;,.=(){}\[\]])
  | (?P<end>\Z)
  | (?P<stray>[0-9.]+|.))"""


class Kind(Enum):
    LITERAL = auto()
    STRING = auto()
    HOLE = auto()  # a macro that is not expanded, taken for one operand
    NAME = auto()  # `Memory`; also `TARGET.Memory` and `a.b.c`
    CALL = auto()
    EQUALITY = auto()  # its parts are the sides
    RECORD = auto()  # `[a = 1]`, within which names may be its own
    OTHER = auto()


class Node(NamedTuple):
    kind: Kind
    start: int
    end: int
    name: str = ""  # of an attribute, with its dots and quotes; or of a function
    parts: tuple[Node, ...] = ()

    def walk(self, into_records: bool = True) -> Iterator[Node]:
        """Itself and all below it, from left to right."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if into_records or node.kind is not Kind.RECORD:
                pending += reversed(node.parts)


class ParseFailure(NamedTuple):
    """Why a text is no expression."""

    offset: int
    found: str  # empty at the end of the text
    unclosed: bool = False  # `found` is a bracket or a quote that nothing closes


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class _Refused(Exception):
    def __init__(self, failure: ParseFailure | None) -> None:
        self.failure = failure


@lru_cache(maxsize=1024)
def parse(text: str, units: bool = False) -> Node | ParseFailure | None:
    """None if it is too long or too deep to tell. With `units`, `4G` is a number."""
    if len(text) > LONGEST:
        return None
    result = _parse(text, _OLD_STRING, units)
    if isinstance(result, ParseFailure) and '"' in text:
        other = _parse(text, _NEW_STRING, units)
        return result if isinstance(other, ParseFailure) else other
    return result


def _parse(text: str, string: str, units: bool) -> Node | ParseFailure | None:
    try:
        return _Parser(_tokens(text, string, units)).whole()
    except _Refused as refusal:
        return refusal.failure
    except RecursionError:  # the caller was already deep in the stack
        return None


def _tokens(text: str, string: str, units: bool) -> Iterator[_Token]:
    pattern = re.compile(_TOKEN.replace("STRING", string), re.VERBOSE | re.DOTALL | re.ASCII)
    for found in pattern.finditer(text):
        kind = found.lastgroup or "end"
        word, start = found[kind], found.start(kind)
        if kind == "number" and not _is_number(word, found["unit"], units):
            kind = "stray"
        elif kind == "word" and word.lower() in _EQUALITY:
            kind, word = "sign", word.lower()
        elif kind == "sign" and word[0] == "?" and word[-1] == ":":
            word = "?:"
        yield _Token(kind, word, start)


def _is_number(word: str, unit: str, units: bool) -> bool:
    digits = word.removesuffix(unit)
    if digits.isdigit() and digits[0] == "0" and len(digits) > 1:
        return False  # daemons refuse what looks octal
    return not unit or (units and len(unit) == 1 and unit.upper() in "BKMGT")


class _Parser:
    def __init__(self, tokens: Iterator[_Token]) -> None:
        self._tokens, self._next = tokens, next(tokens)
        self._end = self._depth = 0
        self._open: list[_Token] = []

    def whole(self) -> Node:
        node = self._expression()
        if self._next.kind != "end":
            raise self._refusal()
        return node

    def _refusal(self) -> _Refused:
        token = self._next
        if token.kind == "end" and self._open:
            return _Refused(ParseFailure(self._open[-1].start, self._open[-1].text, unclosed=True))
        return _Refused(ParseFailure(token.start, token.text, unclosed=token.text in ('"', "'")))

    def _take(self) -> _Token:
        token, self._next = self._next, next(self._tokens, self._next)
        self._end = token.start + len(token.text)
        return token

    def _takes(self, *signs: str) -> bool:
        return self._next.text in signs and bool(self._take())

    def _expect(self, sign: str) -> None:
        if not self._takes(sign):
            raise self._refusal()

    def _word(self) -> str:
        if self._next.kind not in ("word", "hole") or self._next.text.lower() in _KEYWORDS:
            raise self._refusal()
        return self._take().text

    def _joined(self, kind: Kind, parts: list[Node]) -> Node:
        return parts[0] if len(parts) == 1 else Node(kind, parts[0].start, self._end, "", (*parts,))

    def _expression(self) -> Node:
        self._depth += 1
        if self._depth > DEEPEST:
            raise _Refused(None)
        parts = [self._comparison()]
        while True:
            if self._takes("?"):
                parts.append(self._expression())
                self._expect(":")
            elif not self._takes(*_LOGIC):
                break
            parts.append(self._comparison())
        self._depth -= 1
        return self._joined(Kind.OTHER, parts)

    def _comparison(self) -> Node:
        sides = [self._sum()]
        while self._takes(*_EQUALITY):
            sides.append(self._sum())
        return self._joined(Kind.EQUALITY, sides)

    def _sum(self) -> Node:
        terms = [self._term()]
        while self._takes(*_ARITHMETIC):
            terms.append(self._term())
        return self._joined(Kind.OTHER, terms)

    def _term(self) -> Node:
        start = self._next.start
        while self._takes("-", "+", "!", "~"):
            pass
        signed, node = self._next.start != start, self._operand()
        while self._next.text in (".", "["):
            if self._takes("."):
                node = self._selection(node, self._word())
            else:
                node = self._joined(Kind.OTHER, [node, self._bracketed()])
        return Node(Kind.OTHER, start, self._end, "", (node,)) if signed else node

    def _selection(self, node: Node, field: str) -> Node:
        if node.kind is not Kind.NAME:
            return node if node.kind is Kind.HOLE else node._replace(end=self._end)
        kind = Kind.HOLE if "$" in field else Kind.NAME
        return Node(kind, node.start, self._end, f"{node.name}.{field}")

    def _operand(self) -> Node:
        kind, text, start = self._next
        if text == "(":
            return self._bracketed()
        if text in _CLOSING:
            parts = self._members()
            return Node(Kind.RECORD if text == "[" else Kind.OTHER, start, self._end, "", parts)
        if kind in ("number", "string", "hole") or text.lower() in _KEYWORDS:
            self._take()
            leaf = {"string": Kind.STRING, "hole": Kind.HOLE}.get(kind, Kind.LITERAL)
            return Node(leaf, start, self._end)
        rooted, name = self._takes("."), self._word()
        if self._next.text == "(" and not rooted:
            parts = self._members()
            return Node(Kind.CALL, start, self._end, name, parts)
        return Node(Kind.HOLE if "$" in name else Kind.NAME, start, self._end, name)

    def _bracketed(self) -> Node:
        self._open.append(self._take())
        node = self._expression()
        self._expect(_CLOSING[self._open[-1].text])
        self._open.pop()
        return node

    def _members(self) -> tuple[Node, ...]:
        """Of a list, a record or a call. Only a record may end in a separator."""
        self._open.append(opening := self._take())
        closing, members = _CLOSING[opening.text], []
        separators = {"(": (",", ";"), "{": (",",), "[": (";",)}[opening.text]
        while not self._takes(closing):
            if opening.text == "[":
                if self._takes(";"):
                    continue
                self._word()
                self._expect("=")
            members.append(self._expression())
            separated, ends = self._takes(*separators), self._next.text == closing
            if not (separated or ends) or (separated and ends and opening.text != "["):
                raise self._refusal()
        self._open.pop()
        return tuple(members)
