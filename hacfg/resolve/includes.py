"""Reads a site's file and all that it includes into one list of statements."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import evolve

from hacfg.diagnostics import (
    AlreadyReported,
    Code,
    Mistake,
    Report,
    Source,
    Span,
    did_you_mean,
    error,
    warning,
)
from hacfg.resolve.constants import Constants
from hacfg.syntax.files import read_source
from hacfg.syntax.parser import parse
from hacfg.syntax.tree import Block, Include, Let, Statement, Text


class Loader:
    def __init__(self, constants: Constants, report: Report) -> None:
        self._constants = constants
        self._report = report
        self._open: list[Path] = []
        self.complete = True  # without a file, every name that it declares would seem unknown

    def load(self, source: Source) -> list[Statement]:
        statements: list[Statement] = []
        self._open.append(Path(source.name).resolve())
        try:
            statements = self._body(parse(source))
        except Mistake as mistake:
            self._report.add(mistake.diagnostic)
            self.complete = False
        self._open.pop()
        return statements

    def _body(self, body: Iterable[Statement]) -> list[Statement]:
        for statement in body:  # first, so that an include's path may use them
            if isinstance(statement, Let):
                self._constants.declare(statement)
        statements: list[Statement] = []
        for statement in body:
            if isinstance(statement, Include):
                statements += self._include(statement)
            elif isinstance(statement, Block):
                statements.append(evolve(statement, body=tuple(self._body(statement.body))))
            elif not isinstance(statement, Let):
                statements.append(statement)
        return statements

    def _include(self, include: Include) -> list[Statement]:
        with self._report.recovering():
            return [
                statement for source in self._sources(include) for statement in self.load(source)
            ]
        self.complete = False
        return []

    def _sources(self, include: Include) -> Iterator[Source]:
        wanted = self._constants.expand(include.path)
        if not isinstance(wanted, Text):
            raise AlreadyReported
        for path in self._matches(wanted):
            try:
                source = read_source(path)
            except OSError as failure:
                raise unreadable(path, failure, wanted.span) from None
            if path.resolve() in self._open:
                message = f"`{path}` includes itself"
                raise Mistake(error(Code.CYCLE, message, wanted.span, help="delete this include"))
            yield source

    def _matches(self, pattern: Text) -> list[Path]:
        path = beside(pattern.span, pattern.text)
        if not glob.has_magic(pattern.text) or "\0" in pattern.text or path.is_file():
            return [path]
        folder = beside(pattern.span, ".")
        names = glob.glob(pattern.text, root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [folder / name for name in sorted(names)]
        if not paths:
            message, fix = f"no file matches `{path}`", "paths are relative to the including file"
            self._report.add(warning(Code.EMPTY_INCLUDE, message, pattern.span, help=fix))
        return [path for path in paths if path.resolve() != self._open[-1]]


def beside(span: Span, path: str) -> Path:
    """A path as the file that mentions it sees it."""
    return Path(span.source.name).parent / path


def unreadable(path: Path, failure: OSError, span: Span) -> Mistake:
    fix = "paths are relative to the file that names them"
    if isinstance(failure, FileNotFoundError) and path.parent.is_dir():
        fix = did_you_mean(path.name, (sibling.name for sibling in path.parent.glob("*"))) or fix
    message = f"cannot read `{path}`: {failure.strerror}"
    return Mistake(error(Code.UNREADABLE_FILE, message, span, help=fix))
