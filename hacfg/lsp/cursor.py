"""What stands before the cursor. It goes by tokens alone, since a half-typed line has no tree."""

from __future__ import annotations

import re
from functools import cache

from attrs import frozen

from hacfg.diagnostics import Source, Span
from hacfg.syntax.input_limits import STRING_OR_COMMENT
from hacfg.syntax.parser import lark_parser
from hacfg.syntax.tree import Template, Text, Word

ASSIGNS = ("=", "+=")
OPERATORS = ("+", "-", "&")
_WORD_IN_STRING = re.compile(r"(?:[\w.:/-]|\[[0-9,-]+\])+")


@frozen
class Cursor:
    offset: int
    heads: tuple[tuple[str, ...], ...]  # of the blocks around it, outermost first
    statement: tuple[str, ...]  # the tokens of its statement so far
    word: Span  # that it touches, which may be empty
    string: Span | None = None
    in_comment: bool = False

    @classmethod
    def at(cls, source: Source, offset: int) -> Cursor:
        blocks, nothing = _OpenBlocks(), source.span(offset, offset)
        for token in _tokens().finditer(source.text):
            span, first = source.span(*token.span()), token[0][0]
            if span.start > offset or (span.start == offset and not token["word"]):
                break
            if token["word"] and offset <= span.end:
                return cls(offset, *blocks.place, span)
            if first == "#" and offset <= span.end:
                return cls(offset, *blocks.place, nothing, in_comment=True)
            if first in "\"'" and offset < span.end + (not is_closed(span)):
                words = _WORD_IN_STRING.finditer(source.text, span.start, span.end)
                touched = (each.span() for each in words if each.start() <= offset <= each.end())
                return cls(offset, *blocks.place, source.span(*next(touched, (offset,) * 2)), span)
            if first != "#":
                blocks.take(token[0])
        return cls(offset, *blocks.place, nothing)

    @property
    def typed(self) -> str:
        return self.word.text[: self.offset - self.word.start]

    def follows(self, sign: str) -> bool:
        """Whether the word comes straight after this, such as the `${` in a string."""
        return self.word.source.text.endswith(sign, 0, self.word.start)


def is_closed(string: Span) -> bool:
    return len(string.text) > 1 and string.text[0] == string.text[-1]


def value_of(token: str) -> Word | Text | Template:
    """A bare word or a closed string, as the parser would have it."""
    span = Source("", token).span(0, len(token))
    if token[0] == '"':
        return Template(token[1:-1], span)
    return Text(token.strip("'"), span) if token[0] == "'" else Word(token, span)


def is_word(text: str) -> bool:
    """Whether it can be written without quotes."""
    token = _tokens().fullmatch(text)
    return bool(token and token["word"])


@cache
def _tokens() -> re.Pattern[str]:
    word = lark_parser().get_terminal("WORD").pattern.to_regexp()
    return re.compile(rf"(?P<word>{word})|{STRING_OR_COMMENT}|\+=|[^ \t]")


class _OpenBlocks:
    """The open blocks and the open statement, token by token."""

    def __init__(self) -> None:
        self._heads: list[tuple[str, ...]] = []
        self._statement: list[str] = []
        self._brackets = 0

    @property
    def place(self) -> tuple[tuple[tuple[str, ...], ...], tuple[str, ...]]:
        overrides = self._statement[:1] == ["override"]  # what follows is a plain setting
        return tuple(self._heads), tuple(self._statement[overrides:])

    def take(self, token: str) -> None:
        if token == "{":
            self._heads.append(tuple(self._statement))
            self._restart()
        elif token == "}":
            del self._heads[-1:]
            self._restart()
        elif token in ASSIGNS and any(sign in self._statement for sign in ASSIGNS):
            self._restart(self._statement[-1], token)  # the statement before was left unfinished
        elif token not in ("\n", ","):
            self._statement.append(token)
            self._brackets += (token in ("[", "(")) - (token in ("]", ")"))
        elif self._brackets <= 0 and not (self._statement and self._statement[-1] in OPERATORS):
            self._restart()

    def _restart(self, *statement: str) -> None:
        self._statement, self._brackets = list(statement), 0
