"""The statements of a site file that is being drafted, and their unformatted lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import wrap

from attrs import Factory, define

from hacfg.diagnostics.render import printable
from hacfg.syntax.formatter.layout import WIDTH

_MAX_ON_ONE_LINE = 3


@define(eq=False, kw_only=True)
class Item:
    comments: Sequence[str] = ()  # above it, without their `#`
    fallback: Item | None = None  # a simpler form, in case the compiler refuses this one
    is_omitted: bool = False  # not written, unless a comparison shows that it is needed

    def walk(self) -> Iterator[Item]:
        """Itself, and all that it holds."""
        yield self


@define(eq=False)
class Setting(Item):
    key: str  # with `define`, for a macro
    value: str  # as the language spells it
    operator: str = "="
    remark: str = ""  # a comment at the end of its line


@define(eq=False)
class Line(Item):
    """A statement that stands alone, such as `use "POLICY:Desktop"`."""

    text: str


@define(eq=False)
class Verbatim(Item):
    text: str
    may_indent: bool = False  # otherwise its lines stand as they are


@define(eq=False)
class Comment(Item):
    """Only its `comments`. With none, it is a blank line."""


class _Holder(Item):
    items: list[Item]

    def walk(self) -> Iterator[Item]:
        yield self
        yield from (inner for item in self.items for inner in item.walk())

    def replace_all(self, successors: Mapping[Item, Item]) -> None:
        """Replaces items at any depth."""
        for item in self.items:
            if isinstance(item, _Holder):
                item.replace_all(successors)
        self.items[:] = [successors.get(item, item) for item in self.items]


@define(eq=False)
class Block(_Holder):
    head: str
    items: list[Item] = Factory(list)


@define(eq=False)
class Series(_Holder):
    """Statements that stand in its place, with nothing round them."""

    items: list[Item]


def wrapped(text: str) -> list[str]:
    """Comment lines for a sentence of hacfg's own."""
    return wrap(text, WIDTH - 8, break_long_words=False, break_on_hyphens=False)


SiteLine = tuple[str, Item | None]  # a line, and what it belongs to


def laid_out(items: Sequence[Item], indent: str = "") -> list[SiteLine]:
    lines: list[SiteLine] = []
    for paragraph in _paragraphs(_written(items), indent):
        if lines:
            lines.append(("", None))
        for item in paragraph:
            texts = [f"{indent}# {printable(line)}".rstrip() for line in item.comments]
            lines += [(text, item) for text in texts] + list(_lines(item, indent))
    return lines


def _written(items: Sequence[Item]) -> list[Item]:
    runs = (_written(item.items) if isinstance(item, Series) else [item] for item in items)
    return [item for run in runs for item in run if not item.is_omitted]


def _paragraphs(items: Sequence[Item], indent: str) -> Iterator[list[Item]]:
    """Runs of like one-line statements stand together. A comment begins a paragraph."""
    run = 0

    def kind(item: Item) -> object:
        nonlocal run
        if isinstance(item, Block) and not _on_one_line(item, indent):
            return item
        run += bool(item.comments) or isinstance(item, Comment)
        if isinstance(item, Block):
            return run, item.head.partition(" ")[0]
        return item if isinstance(item, Comment | Verbatim) else run

    for _, group in groupby(items, key=kind):
        paragraph = list(group)
        if paragraph[0].comments or not isinstance(paragraph[0], Comment):
            yield paragraph


def _on_one_line(block: Block, indent: str) -> str | None:
    parts = []
    for item in _written(block.items):
        inner = _on_one_line(item, "") if isinstance(item, Block) else None
        if inner and inner.startswith("interface "):
            parts.append(inner)
            continue
        if not isinstance(item, Setting) or item.comments or item.remark or "\n" in item.value:
            return None
        parts.append(f"{item.key} {item.operator} {item.value}")
    line = f"{indent}{block.head} " + (f"{{ {', '.join(parts)} }}" if parts else "{}")
    return line if len(parts) <= _MAX_ON_ONE_LINE and len(line) <= WIDTH else None


def _lines(item: Item, indent: str) -> Iterator[SiteLine]:
    match item:
        case Setting(key, value, operator, remark):
            comment = f"  # {printable(remark)}" if remark else ""
            text = f"{indent}{key} {operator} {value}{comment}"
            yield from ((line, item) for line in text.split("\n"))
        case Line(text):
            yield indent + text, item
        case Verbatim(text, may_indent):
            inner = f"{indent}  " if may_indent else ""
            yield f"{indent}verbatim '''", item
            yield from ((inner + line, item) for line in text.split("\n"))
            yield f"{indent}'''", item
        case Block() if line := _on_one_line(item, indent):
            yield line, item
        case Block(head, items):
            yield f"{indent}{head} {{", item
            yield from laid_out(items, indent + "  ")
            yield f"{indent}}}", item


def list_text(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def one_or_list(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else list_text(items)
