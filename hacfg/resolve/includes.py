"""Reads a site's file and all that it includes into one list of statements."""

import os
from collections.abc import Sequence
from glob import has_magic
from pathlib import Path

from hacfg.diagnostics import (
    AlreadyReported,
    Code,
    DiagnosticError,
    Report,
    Source,
    Span,
    error,
    limits,
    warning,
)
from hacfg.diagnostics.limits import Budget, OverLimit
from hacfg.resolve.constants import Constants
from hacfg.resolve.globs import Globs
from hacfg.resolve.sandbox import ReadSandbox, beside
from hacfg.syntax.files import decode_site
from hacfg.syntax.input_limits import (
    SHORTEN,
    check_line_length,
    count_tokens,
    nested_too_deeply,
    token_budget,
)
from hacfg.syntax.tree import (
    Assign,
    Block,
    Broken,
    For,
    Include,
    Let,
    Statement,
    Text,
    Value,
    uses_in,
)

_ONE_VALUE = ("a constant has one value in the whole site", "write the value where it is used")
_READ_FIRST = (
    "an `include` is read before any loop runs",
    'name each file, or a glob: "racks/*.hac"',
)


class _File:
    def __init__(self, source: Source) -> None:
        check_line_length(source)
        self.source = source
        self.real = os.path.realpath(source.name)  # with no links, it tells a cycle
        self.tokens = count_tokens(source)


class Loader:
    """Reads and parses a file once, but counts it as often as it is included."""

    _sandbox: ReadSandbox
    _globs: Globs

    def __init__(self, constants: Constants, report: Report) -> None:
        self._constants = constants
        self._report = report
        self._open: list[str] = []
        self._files: dict[Path, _File] = {}
        self._parsed: dict[Source, Sequence[Statement]] = {}
        self._matched: dict[tuple[Span, str], list[Path]] = {}
        self._includes = Budget(limits.INCLUDES, "the site includes more than {} files", SHORTEN)
        self._size = Budget(limits.SITE_BYTES, "the site is longer than {} characters", SHORTEN)
        self._tokens = token_budget()
        self._loops: list[str] = []  # the names of those that are open
        self.has_loops = self.has_overrides = False
        self.complete = True  # without a file, every name that it declares would seem unknown

    def load(self, source: Source) -> list[Statement]:
        """From a site's first file."""
        self._sandbox = ReadSandbox.of(source)
        self._globs = Globs(self._sandbox)
        return self._load(self._counted(_File(source), Span.of_file(source.name)), depth=0)

    def _counted(self, file: _File, span: Span) -> _File:
        self._size.spend(len(file.source.text), span)
        self._tokens.spend(file.tokens, span)
        return file

    def _load(self, file: _File, depth: int) -> list[Statement]:
        self._open.append(file.real)
        statements = self._body(self._parse(file.source), depth)
        self._open.pop()
        return statements

    def _parse(self, source: Source) -> Sequence[Statement]:
        if source not in self._parsed:
            try:
                self._parsed[source] = self._sandbox.parse(source)
            except DiagnosticError as failure:
                self._report.add(failure.diagnostic)
                self._parsed[source], self.complete = (), False
        return self._parsed[source]

    def _body(self, body: Sequence[Statement], depth: int) -> list[Statement]:
        for statement in body:  # first, so that an include's path may use them
            if isinstance(statement, Let):
                varies = self._varies(statement.value, _ONE_VALUE)
                self._constants.declare(Let(statement.key, varies or statement.value))
        statements: list[Statement] = []
        for each in body:
            if isinstance(each, Assign):
                statements.append(each)
                self.has_overrides |= each.overrides
            elif isinstance(each, Block):
                if depth >= limits.NESTING:
                    raise nested_too_deeply(each.head)
                inner = tuple(self._body(each.body, depth + 1))
                statements.append(Block(each.key, each.label, each.parent, inner))
            elif isinstance(each, For):
                statements.append(self._loop(each, depth))
            elif isinstance(each, Include):
                statements += self._include(each, depth)
        return statements

    def _loop(self, loop: For, depth: int) -> For:
        if depth >= limits.NESTING:
            raise nested_too_deeply(loop.name.span)
        self.has_loops = True
        self._loops.append(loop.name.text)
        body = tuple(self._body(loop.body, depth + 1))
        self._loops.pop()
        return For(loop.name, loop.over, body)

    def _varies(self, value: Value, refusal: tuple[str, str]) -> Broken | None:
        """Reports a value that uses the name of a loop around it."""
        for name, span in uses_in(value) if self._loops else ():
            if name.partition(".")[0] in self._loops:
                message = f"{refusal[0]}, so it cannot use the loop's `{name}`"
                self._report.add(error(Code.WRONG_TYPE, message, span, help=refusal[1]))
                return Broken(value.span)
        return None

    def _include(self, include: Include, depth: int) -> list[Statement]:
        with self._report.recovering():
            wanted = self._varies(include.path, _READ_FIRST) or self._constants.expand(include.path)
            if not isinstance(wanted, Text):
                raise AlreadyReported
            if (key := (wanted.span, wanted.text)) not in self._matched:
                self._matched[key] = self._matches(wanted)
            self._includes.spend(len(self._matched[key]), wanted.span)
            files = [self._file(path, wanted.span) for path in self._matched[key]]
            return [statement for file in files for statement in self._load(file, depth)]
        self.complete = False
        return []

    def _file(self, path: Path, span: Span) -> _File:
        if path not in self._files:
            self._files[path] = _File(decode_site(str(path), self._sandbox.read(path, span)))
        if self._files[path].real in self._open:
            message = f"`{path}` includes itself"
            raise DiagnosticError(error(Code.CYCLE, message, span, help="delete this include"))
        if len(self._open) > limits.INCLUDE_DEPTH:
            message = f"includes are nested more than {limits.INCLUDE_DEPTH} deep"
            raise OverLimit(message, span, "include the files side by side, from one file")
        return self._counted(self._files[path], span)

    def _matches(self, pattern: Text) -> list[Path]:
        path = beside(pattern.span, pattern.text)
        if not has_magic(pattern.text) or "\0" in pattern.text or os.path.lexists(path):
            return [path]
        paths = self._globs.matches(pattern.text, pattern.span)
        if not paths:
            message, fix = f"no file matches `{path}`", "paths are relative to the including file"
            self._report.add(warning(Code.EMPTY_INCLUDE, message, pattern.span, help=fix))
        return [path for path in paths if os.path.realpath(path) != self._open[-1]]
