"""What a site declares, and where. A site with errors has one too."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hacfg.diagnostics import AlreadyReported, DiagnosticError, Report, Span
from hacfg.diagnostics.limits import OverLimit
from hacfg.diagnostics.secrecy import KnownSecrets
from hacfg.lsp.sandbox import EditorSandbox
from hacfg.model.hostset import HostSet
from hacfg.model.scalars import InvalidValue
from hacfg.model.site import Site
from hacfg.resolve import hooks, ranges, resolve
from hacfg.resolve.blocks import name_of
from hacfg.resolve.constants import Constants
from hacfg.resolve.expansion import written_out
from hacfg.resolve.includes import Loader
from hacfg.resolve.names import evaluate, site_hosts
from hacfg.resolve.sandbox import SiteFile
from hacfg.resolve.site import TOP_LEVEL
from hacfg.syntax.files import real
from hacfg.syntax.tree import Assign, Block, Column, For, Statement, Value, Word

# The ways in which the front end gives up on a text. The diagnostics say why.
FRONT_END_ERRORS = (
    AlreadyReported,
    DiagnosticError,
    OSError,
    OverLimit,
    RecursionError,
    InvalidValue,
)


class Declared(NamedTuple):
    keyword: str
    name: str
    span: Span


class Outline:
    def __init__(self, sandbox: EditorSandbox) -> None:
        self.sandbox, self.is_whole = sandbox, False
        constants = Constants(Report())
        self.constants = constants.declared
        self._source: SiteFile | None = None
        self._statements: list[Statement] = []
        with suppress(*FRONT_END_ERRORS):
            loader, self._source = Loader(constants, Report()), sandbox.first_file()
            self._statements = loader.load(self._source)
            self.is_whole = loader.complete
        self.includes: dict[Path, Span] = dict(sandbox.named_at)  # before any companion file

    @cached_property
    def site(self) -> Site | None:
        with suppress(*FRONT_END_ERRORS), ranges.counted_together():
            return resolve(self._source, Report()) if self._source else None
        return None

    @cached_property
    def loops(self) -> list[For]:
        return [each for each in _flattened(self._statements) if isinstance(each, For)]

    @cached_property
    def _unrolled(self) -> Sequence[Statement]:
        """With what the loops declare, if they can be written out."""
        with suppress(*FRONT_END_ERRORS), ranges.counted_together():
            if self.loops and self._source:
                return written_out(self._source, Constants(Report()), TOP_LEVEL, Report()) or ()
        return ()

    def _blocks(self) -> Iterator[Block]:
        """Each as it is written, and those of loops for each row too."""
        yield from (it for it in _flattened(self._statements, loops=False) if isinstance(it, Block))
        rows = (each for each in _flattened(self._unrolled) if isinstance(each, Block))
        yield from (each for each in rows if each.label and each.label.span.sources)

    def declared(self, keywords: Collection[str], name: str | None = None) -> list[Declared]:
        of_kind = (each for each in self._declared if each.keyword in keywords)
        return [each for each in of_kind if name in (None, each.name)]

    @cached_property
    def _declared(self) -> list[Declared]:
        found = [Declared("let", n, let.key.span) for n, let in self.constants.items()]
        for block in self._blocks():
            if block.label and (name := name_of(block)):
                found.append(Declared(block.key.text, name, block.label.span))
        for each in _flattened(self._statements):
            if isinstance(each, Assign) and each.defines:
                found.append(Declared("define", each.key.text, each.key.span))
        return found

    @cached_property
    def secrets(self) -> KnownSecrets:
        """Of the constants, which others may take in."""
        spans = (let.value.span for let in self.constants.values())
        return KnownSecrets(word for span in spans for word in span.secrets_nearby())

    def expanded(self, value: Value) -> Value:
        constants = Constants(Report())  # of its own, since each use counts against a limit
        constants.declared = self.constants
        with suppress(*FRONT_END_ERRORS):
            return constants.expand(value)
        return value

    def hosts(self, value: Value) -> HostSet | None:
        """What a value stands for, if it is a host set."""
        if site := self.site:
            with suppress(*FRONT_END_ERRORS):
                return evaluate(self.expanded(value), lambda term: site_hosts(term, site))
        return None

    def lines_declaring(self, word: Word) -> Iterator[Span]:
        """The `hosts` lines of the hosts that a name or a range stands for."""
        wanted = self.hosts(word) or HostSet()
        for each in self._blocks() if wanted else ():
            if each.key.text == "hosts" and isinstance(each.label, Column):
                yield from map(
                    each.label.span.of_host, filter(wanted.__contains__, each.label.texts)
                )
            elif each.key.text == "hosts" and each.label:
                with suppress(*FRONT_END_ERRORS):
                    label = self.expanded(each.label)
                    if evaluate(label, lambda it: HostSet.of(hooks.host_names(it))).meets(wanted):
                        yield each.label.span

    def assignments_in(self, file: Path) -> list[Assign]:
        assignments = [each for each in _flattened(self._statements) if isinstance(each, Assign)]
        sources = {each.key.span.source for each in assignments}
        own = {source for source in sources if real(source.name) == file}
        return [each for each in assignments if each.key.span.source in own]


def _flattened(statements: Iterable[Statement], *, loops: bool = True) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        if isinstance(statement, Block) or (loops and isinstance(statement, For)):
            yield from _flattened(statement.body, loops=loops)
