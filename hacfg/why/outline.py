"""The site as it was written. The model keeps only what won, with its constants put in."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from attrs import evolve, frozen

from hacfg.diagnostics import Report, Source, Span
from hacfg.resolve.blocks import name_of
from hacfg.resolve.constants import Constants
from hacfg.resolve.includes import Loader
from hacfg.resolve.loops import Loops
from hacfg.resolve.overriding import replaced_at, replaced_by
from hacfg.resolve.sandbox import ReadSandbox
from hacfg.syntax.tree import Assign, Block, For, Statement, Template, Value, uses_in
from hacfg.why.answer import Line

Layer: TypeAlias = Sequence[Block]  # blocks that merge
Layers: TypeAlias = Sequence[Layer]  # each overrides those before it

_HOST_SETS = ("managers", "execute", "submit", "clients", "hosts", "nodes", "controllers")
_HOST_SETS_OF_STORAGE = ("mounted_on", "served_by")
_MOST_LINES = 8  # of one statement


@frozen
class KeyHistory:
    """The assignments to one key across layers of blocks."""

    kept: Sequence[Assign]
    lost: Sequence[Assign]
    extending: Sequence[Block]  # the blocks that inherit what is kept


class Outline:
    def __init__(self, source: Source) -> None:
        self.constants = Constants(Report())
        self._written = Loader(self.constants, Report()).load(source)
        loops = Loops(self.constants, ReadSandbox.of(source), Report())
        self._top = self._with_names(loops.unrolled(self._written, {}))

    def _with_names(self, body: Iterable[Statement]) -> tuple[Statement, ...]:
        """A name in double quotes is put together, so that its block can be looked up."""
        return tuple(self._with_name(it) if isinstance(it, Block) else it for it in body)

    def _with_name(self, block: Block) -> Block:
        is_made = isinstance(block.label, Template) and block.label.bound
        label = self.constants.label_of(block) if is_made else block.label
        parent = self.constants.parent_of(block)
        return Block(block.key, label, parent, self._with_names(block.body))

    def blocks(self, keyword: str, within: Iterable[Block] | None = None) -> list[Block]:
        body = self._top if within is None else [s for block in within for s in block.body]
        return [each for each in body if isinstance(each, Block) and each.key.text == keyword]

    def named(self, keyword: str, name: str, within: Iterable[Block] | None = None) -> list[Block]:
        return [each for each in self.blocks(keyword, within) if (name_of(each) or "") == name]

    def extends_chain(self, keyword: str, name: str, within: Layer | None = None) -> Layers:
        layer = self.named(keyword, name, within)
        parent = layer[0].parent if layer else None
        return [*(self.extends_chain(keyword, parent.text, within) if parent else ()), layer]

    def at(self, span: Span, within: Span | None = None) -> list[Line]:
        """The statement that holds a span. A file that is included twice needs `within`."""
        holders = [pair for pair in self._placed if _holds(_extent(pair[0]), span.statement)]
        if within:
            holders.sort(key=lambda pair: not (pair[1] and _holds(pair[1].head, within.statement)))
        lines = self.cite(*holders[0]) if holders else lines_of(span.statement)
        return list(distinct_lines([*lines, *_cells(span)]))

    def within_text(self, span: Span, text: str, index: int, within: Span | None) -> list[Line]:
        """The line of a long string that became line `index` of a passage, and reads `text`."""
        whole, cells = self.at(span, within), _cells(span)
        span = span.statement
        lines = lines_of(span, whole[0].block, most=None)
        opens_alone = not span.text.partition("\n")[0].strip("'\" \t")
        alike = [
            (abs(at - opens_alone - index), it) for at, it in enumerate(lines) if text in it.text
        ]
        return [min(alike, key=lambda pair: pair[0])[1], *cells] if alike else whole

    def cite(self, statement: Assign | Block, parent: Block | None = None) -> list[Line]:
        """Its lines, and those of the constants and groups that it names."""
        parent = parent or self._parents.get(id(statement), self._parents.get(id(statement.key)))
        lines = lines_of(_extent(statement), _title(parent) if parent else None)
        is_assign = isinstance(statement, Assign)
        value = statement.value if isinstance(statement, Assign) else statement.label
        names_hosts = is_assign and statement.key.text in (*_HOST_SETS, *_HOST_SETS_OF_STORAGE)
        lines += _cells(value.span) if value else ()
        lines += self._named_by(value, names_hosts, set()) if value else ()
        return list(distinct_lines(lines))

    def _named_by(self, value: Value, names_hosts: bool, seen: set[str]) -> Iterator[Line]:
        for name, _ in uses_in(value):
            if name in seen:
                continue
            seen.add(name)
            if let := self.constants.declared.get(name):
                yield from lines_of(let.key.span.to(let.value.span))
                yield from self._named_by(let.value, names_hosts, seen)
            for group in self.named("group", name) if names_hosts else ():
                for hosts in (each for each in group.body if isinstance(each, Assign)):
                    yield from lines_of(_extent(hosts), _title(group))
                    yield from self._named_by(hosts.value, names_hosts, seen)

    def replaced(self, value: Span) -> list[Assign]:
        """The statements that an `override` with this value takes the place of."""
        return [it for at, lost in self._replaced.items() if _is_same(at, value) for it in lost]

    @cached_property
    def _replaced(self) -> dict[Span, list[Assign]]:
        return replaced_at(self._top)

    @cached_property
    def _placed(self) -> list[tuple[Assign | Block, Block | None]]:
        return list(_walk(self._written, None))

    @cached_property
    def _parents(self) -> dict[int, Block | None]:
        """By the id of a statement, and by that of its key, which `of_host`'s copy shares."""
        pairs = _walk(self._top, None)
        return {id(it): parent for statement, parent in pairs for it in (statement, statement.key)}


def key_history(layers: Layers, key: str) -> KeyHistory:
    kept: list[Assign] = []
    lost: list[Assign] = []
    extending: list[Block] = []
    for layer in layers:
        body = (each for block in layer for each in block.body if isinstance(each, Assign))
        own = [each for each in body if each.key.text.lower() == key.lower()]
        if override := next((each for each in own if each.overrides), None):
            lost += (replaced := replaced_by(override, own))
            own = [each for each in own if each not in replaced]
        own.sort(key=lambda each: each.appends)
        if own and not own[0].appends:
            lost, kept, extending = lost + kept, [], []
        extending += (block for block in layer if kept and block.parent)
        kept += own
    return KeyHistory(kept, lost, extending)


def lines_of(span: Span, block: str | None = None, most: int | None = _MOST_LINES) -> list[Line]:
    source, first = span.source.shown, span.position[0]
    numbers = range(first, source.position(max(span.end - 1, span.start))[0] + 1)[:most]
    return [Line(source.name, number, source.line(number).strip(), block) for number in numbers]


def distinct_lines(lines: Iterable[Line]) -> tuple[Line, ...]:
    """Each line once, though several statements may share it."""
    firsts: dict[tuple[str, int], Line] = {}
    for line in lines:
        firsts.setdefault((line.file, line.line), line)
    return tuple(firsts.values())


def _walk(
    body: Iterable[Statement], parent: Block | None
) -> Iterator[tuple[Assign | Block, Block | None]]:
    for statement in body:
        if isinstance(statement, Assign | Block):
            yield statement, parent
        if isinstance(statement, Block):
            yield from _walk(statement.body, statement)
        elif isinstance(statement, For):
            yield from _walk(statement.body, parent)


def _extent(statement: Assign | Block) -> Span:
    if isinstance(statement, Block):
        return statement.head.statement
    return statement.key.span.to(statement.value.span)


def _holds(outer: Span, inner: Span) -> bool:
    """Compares sources by name, since the compiler has its own copies of them."""
    return outer.source.name == inner.source.name and outer.start <= inner.start < outer.end


def _is_same(one: Span, other: Span) -> bool:
    return _holds(one, other) and _holds(one.statement, other.statement)


def _title(block: Block) -> str:
    return " ".join(block.head.statement.text.split())


def _cells(span: Span) -> list[Line]:
    return [line for source in span.sources for line in lines_of(source)]


def of_host(block: Block, host: str) -> Block:
    """With the cells of this host's own row, if like rows were read together."""
    body = tuple(
        of_host(each, host) if isinstance(each, Block) else _setting_of_host(each, host)
        for each in block.body
    )
    label = block.label and evolve(block.label, span=block.label.span.of_host(host))
    return evolve(block, label=label, body=body)


def _setting_of_host(setting: Statement, host: str) -> Statement:
    assert isinstance(setting, Assign)
    return evolve(setting, value=evolve(setting.value, span=setting.value.span.of_host(host)))
