"""Reads what the `file` blocks name: one file each, or all that a glob matches."""

import os
from collections.abc import Iterator, Sequence
from glob import has_magic
from itertools import takewhile
from pathlib import Path, PurePosixPath

from attrs import evolve

from hacfg.diagnostics import Code, DiagnosticError, Report, error, limits
from hacfg.model.declaration import FilePath
from hacfg.model.scalars import InvalidValue
from hacfg.model.site import Companion
from hacfg.model.topology import File, pure_path
from hacfg.resolve import hooks
from hacfg.resolve.blocks import name_of
from hacfg.resolve.globs import Globs
from hacfg.resolve.sandbox import ReadSandbox, beside
from hacfg.resolve.structure import Structurer
from hacfg.syntax.tree import Block, Text


def companions(
    blocks: Sequence[Block], read: Structurer, sandbox: ReadSandbox, report: Report
) -> Iterator[Companion]:
    message, fix = "the companion files have more than {} bytes", "ship large ones in a package"
    total, globs = limits.Budget(limits.COMPANION_BYTES, message, fix), Globs(sandbox)
    for block, given in zip(blocks, read.all(blocks, File), strict=True):
        files, span = [given] if given.source else [], given.at["source"]
        if files and (name_of(block) or "").endswith(("/", "\\")):
            files = []
            with report.recovering():
                files = list(_matched(given, globs))
        for file in files:
            with report.recovering():
                content = sandbox.read(path := beside(span, file.source), span)
                total.spend(len(content), span)
                yield Companion(file, path, content)


def _matched(folder: File, globs: Globs) -> Iterator[File]:
    span, parts = folder.at["source"], PurePosixPath(folder.source).parts
    fixed = PurePosixPath(*takewhile(lambda part: not has_magic(part), parts[:-1]))
    top = beside(span, str(fixed))
    for path in filter(os.path.isfile, globs.matches(folder.source, span)):
        name = Path(path).relative_to(top).as_posix()
        try:
            target = hooks.file_path(Text(str(pure_path(folder.path) / name), span))
        except InvalidValue:
            message = f"`{path}` has a name that the tree cannot hold"
            raise DiagnosticError(error(Code.WRONG_TYPE, message, span, help="rename it")) from None
        yield evolve(folder, path=FilePath(target), source=str(fixed / name))
