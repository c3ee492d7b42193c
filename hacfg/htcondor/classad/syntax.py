"""Parses ClassAd expressions. Where releases differ, it takes what any of them takes.

Operators that bind alike make one chain, so that `a || b || c` is flat however long it is.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

DEEPEST = 100
# Words that pass for keywords. Each is the name of an attribute, and so is undefined.
WORDS_FOR_PRESENT = ("defined", "exists", "present", "set")
WORDS_FOR_ABSENT = ("null", "nil", "undef")
LONGEST = 200_000

_KEYWORDS = frozenset({"true", "false", "undefined", "error"})
_LEVELS = (
    "||", "&&", "|", "^", "&", "== != =?= =!=", "< <= > >=", "<< >> >>>", "+ -", "* / %"
)  # fmt: skip
BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_WORD_SIGNS = {"is": "=?=", "isnt": "=!="}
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
    UNARY = auto()  # its signs are as written, and its part is the operand
    CHAIN = auto()  # its signs stand between its parts
    CHOICE = auto()  # `a ? b : c ? d : e`: tests and values by turns, then the last value
    FALLBACK = auto()  # `a ?: b`
    LIST = auto()
    RECORD = auto()  # `[a = 1]`, within which names may be its own
    FIELD = auto()  # of a record
    ELEMENT = auto()  # `a[1]`, or a field of what is not a name


class Node(NamedTuple):
    kind: Kind
    start: int
    end: int
    name: str = ""  # of an attribute, with its dots and quotes; or of a function or a field
    parts: tuple[Node, ...] = ()
    signs: tuple[str, ...] = ()
    bracketed: bool = False  # the brackets are outside `start` and `end`

    @property
    def sign(self) -> str:
        """The first, if it has any."""
        return self.signs[0] if self.signs else ""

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

    @property
    def description(self) -> str:
        if self.unclosed:
            return f"a `{self.found}` is not closed"
        if self.found.startswith('"'):
            return "a string is out of place"
        return f"`{self.found[:30]}` is out of place" if self.found else "it ends too soon"


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class _Refused(Exception):
    def __init__(self, failure: ParseFailure | None) -> None:
        self.failure = failure


@lru_cache(maxsize=1024)
def parse(
    text: str, units: bool = False, loose_fallback: bool = False
) -> Node | ParseFailure | None:
    """None if it is too long or too deep to tell.

    With `units`, `4G` is a number. With `loose_fallback`, `?:` binds last, and otherwise first.
    """
    result = _parse(_Parser.expression, text, _OLD_STRING, units, loose_fallback)
    if isinstance(result, ParseFailure) and '"' in text:
        other = _parse(_Parser.expression, text, _NEW_STRING, units, loose_fallback)
        return result if isinstance(other, ParseFailure) else other
    return result


def parse_records(text: str) -> Node | ParseFailure | None:
    """A list of the records that follow each other, as old routes and transforms do."""
    return _parse(_Parser.records, text, _NEW_STRING, units=True, loose_fallback=True)


def _parse(
    rule: Callable[[_Parser], Node], text: str, string: str, units: bool, loose_fallback: bool
) -> Node | ParseFailure | None:
    if len(text) > LONGEST:
        return None
    try:
        return _Parser(_tokens(text, string, units), loose_fallback).whole(rule)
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
        elif kind == "word" and word.lower() in _WORD_SIGNS:
            kind, word = "sign", _WORD_SIGNS[word.lower()]
        elif kind == "sign" and word[0] == "?" and word[-1] == ":":
            word = "?:"
        yield _Token(kind, word, start, found.end())


def _is_number(word: str, unit: str, units: bool) -> bool:
    digits = word.removesuffix(unit)
    if digits.isdigit() and digits[0] == "0" and len(digits) > 1:
        return False  # daemons refuse what looks octal
    return not unit or (units and len(unit) == 1 and unit.upper() in "BKMGT")


class _Operand(NamedTuple):
    node: Node
    start: int  # with its brackets
    end: int


def _chained(operands: list[_Operand], signs: list[str]) -> Node:
    """Splits at the signs that bind most loosely."""
    if not signs:
        return operands[0].node
    loosest = min(BINDING[sign] for sign in signs)
    cuts = [at for at, sign in enumerate(signs) if BINDING[sign] == loosest]
    bounds = pairwise([-1, *cuts, len(signs)])
    parts = (_chained(operands[a + 1 : b + 1], signs[a + 1 : b]) for a, b in bounds)
    own = (signs[at] for at in cuts)
    return Node(Kind.CHAIN, operands[0].start, operands[-1].end, "", (*parts,), (*own,))


class _Parser:
    def __init__(self, tokens: Iterator[_Token], loose_fallback: bool) -> None:
        self._tokens, self._next = tokens, next(tokens)
        self._loose_fallback = loose_fallback
        self._end = self._depth = 0
        self._open: list[_Token] = []

    def whole(self, rule: Callable[[_Parser], Node]) -> Node:
        node = rule(self)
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
        self._end = token.end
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

    def _joined(self, kind: Kind, start: int, parts: list[Node]) -> Node:
        return parts[0] if len(parts) == 1 else Node(kind, start, self._end, "", (*parts,))

    def records(self) -> Node:
        records = []
        while self._next.text == "[":
            records.append(self._operand())
        return Node(Kind.LIST, 0, self._end, "", (*records,))

    def expression(self) -> Node:
        self._depth += 1
        if self._depth > DEEPEST:
            raise _Refused(None)
        start, parts = self._next.start, [self._alternative()]
        while self._takes("?"):
            parts.append(self.expression())
            self._expect(":")
            parts.append(self._alternative())
        self._depth -= 1
        return self._joined(Kind.CHOICE, start, parts)

    def _alternative(self) -> Node:
        start, node = self._next.start, self._chain()
        rest = [self.expression()] if self._takes("?:") else []
        return self._joined(Kind.FALLBACK, start, [node, *rest])

    def _chain(self) -> Node:
        operands: list[_Operand] = []
        signs: list[str] = []
        while True:
            start = self._next.start
            operands.append(_Operand(self._term(), start, self._end))
            if self._next.text not in BINDING:
                return _chained(operands, signs)
            signs.append(self._take().text)

    def _term(self) -> Node:
        start, signs = self._next.start, self._signs()
        inner, parts = self._next.start, [self._postfix()]
        while not self._loose_fallback and self._takes("?:"):
            parts.append(self._signed(self._next.start, self._signs(), self._postfix()))
        return self._signed(start, signs, self._joined(Kind.FALLBACK, inner, parts))

    def _signs(self) -> tuple[str, ...]:
        signs = []
        while self._next.text in ("-", "+", "!", "~"):
            signs.append(self._take().text)
        return tuple(signs)

    def _signed(self, start: int, signs: tuple[str, ...], node: Node) -> Node:
        return Node(Kind.UNARY, start, self._end, "", (node,), signs) if signs else node

    def _postfix(self) -> Node:
        start, node = self._next.start, self._operand()
        while self._next.text in (".", "["):
            if self._takes("."):
                node = self._selection(start, node, self._word())
            else:
                node = self._joined(Kind.ELEMENT, start, [node, self._bracketed()])
        return node

    def _selection(self, start: int, node: Node, field: str) -> Node:
        if node.kind is not Kind.NAME:
            return Node(Kind.ELEMENT, start, self._end, "", (node,))
        kind = Kind.HOLE if "$" in field else Kind.NAME
        return Node(kind, node.start, self._end, f"{node.name}.{field}")

    def _operand(self) -> Node:
        kind, text, start, _ = self._next
        if text == "(":
            return self._bracketed()._replace(bracketed=True)
        if text in _CLOSING:
            parts = self._members()
            return Node(Kind.RECORD if text == "[" else Kind.LIST, start, self._end, "", parts)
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
        node = self.expression()
        self._expect(_CLOSING[self._open[-1].text])
        self._open.pop()
        return node

    def _members(self) -> tuple[Node, ...]:
        """Of a list, a record or a call. Only a record may end in a separator."""
        self._open.append(opening := self._take())
        closing, members = _CLOSING[opening.text], []
        separators = {"(": (",", ";"), "{": (",",), "[": (";",)}[opening.text]
        while not self._takes(closing):
            if opening.text == "[" and self._takes(";"):
                continue
            members.append(self._field() if opening.text == "[" else self.expression())
            separated, ends = self._takes(*separators), self._next.text == closing
            if not (separated or ends) or (separated and ends and opening.text != "["):
                raise self._refusal()
        self._open.pop()
        return tuple(members)

    def _field(self) -> Node:
        start, name = self._next.start, self._word()
        self._expect("=")
        value = self.expression()
        return Node(Kind.FIELD, start, self._end, name, (value,))
