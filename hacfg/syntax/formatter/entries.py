"""A file's tokens, nested by their brackets, with the comments that the syntax tree leaves out."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from attrs import Factory, define

from hacfg.diagnostics import Source
from hacfg.syntax.brackets import CLOSING
from hacfg.syntax.parser import tokens_of

_OPERATORS = ("+", "-", "&")


@define
class Break:
    """A line break after an operator, with the comments there."""

    comment: str = ""
    comments: list[str] = Factory(list)


@define
class Entry:
    """A statement, or an item of a list. With no parts, it is a comment on a line of its own."""

    parts: list[str | Nest | Break] = Factory(list)
    comment: str = ""
    breaks_before: int = 0


@define
class Nest:
    opening: str
    entries: list[Entry] = Factory(list)
    comment: str = ""  # after the opening bracket
    is_multiline: bool = False


def entries_of(source: Source) -> list[Entry]:
    return _nest("", chain("\n", _with_comments(source))).entries


def _with_comments(source: Source) -> Iterator[str]:
    """Whatever the lexer skips, besides blanks, is a comment."""
    text, done = source.text, 0
    for token in tokens_of(source):
        yield from filter(None, (text[done : token.start_pos].strip(), str(token)))
        done = token.end_pos or 0
    yield from filter(None, [text[done:].strip()])


def _nest(opening: str, tokens: Iterator[str]) -> Nest:
    nest, breaks, is_open = Nest(opening), 0, False
    for token in tokens:
        if token == CLOSING.get(opening):
            break
        if token == "\n":
            nest.is_multiline, breaks = True, breaks + 1
            is_open = is_open and _continues(nest.entries[-1])
        elif token == ",":
            is_open = False
        elif token.startswith("#"):
            _add_comment(nest, token, breaks, is_open)
            breaks = 0
        else:
            if not is_open:
                nest.entries.append(Entry(breaks_before=breaks))
            elif breaks and not isinstance(nest.entries[-1].parts[-1], Break):
                nest.entries[-1].parts.append(Break())
            part = _nest(token, tokens) if token in CLOSING else token
            nest.entries[-1].parts.append(part)
            nest.is_multiline |= isinstance(part, Nest) and part.is_multiline
            breaks, is_open = 0, True
    return nest


def _continues(entry: Entry) -> bool:
    return isinstance(entry.parts[-1], Break) or entry.parts[-1] in _OPERATORS


def _add_comment(nest: Nest, text: str, breaks: int, is_open: bool) -> None:
    last = nest.entries[-1] if nest.entries else None
    if last and is_open and _continues(last):
        pause = last.parts[-1]
        if not isinstance(pause, Break):
            last.parts.append(pause := Break())
        if breaks:
            pause.comments.append(text)
        else:
            pause.comment = text
    elif breaks:
        nest.entries.append(Entry(comment=text, breaks_before=breaks))
    else:
        (last or nest).comment = text
