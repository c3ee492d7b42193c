"""Reads what the `file` blocks name: one file each, or all that a glob matches."""

from collections.abc import Iterator, Sequence
from glob import has_magic
from itertools import filterfalse, takewhile
from pathlib import Path, PurePosixPath

from attrs import evolve

from hacfg.diagnostics import Code, DiagnosticError, Report, error, limits, warning
from hacfg.model.backups import backup_suffix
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


class Companions:
    def __init__(self, sandbox: ReadSandbox, report: Report) -> None:
        self._sandbox, self._globs, self._report = sandbox, Globs(sandbox), report
        message, fix = "the companion files have more than {} bytes", "ship large ones in a package"
        self._bytes = limits.Budget(limits.COMPANION_BYTES, message, fix)

    def of(self, blocks: Sequence[Block], read: Structurer) -> Iterator[Companion]:
        for block, given in zip(blocks, read.all(blocks, File), strict=True):
            files: list[File] = []
            with self._report.recovering():
                files = self._files(given, name_of(block) or "") if given.source else []
            for file in files:
                span = file.at["source"]
                with self._report.recovering():
                    content = self._sandbox.read(path := beside(span, file.source), span)
                    self._bytes.spend(len(content), span)
                    yield Companion(file, path, content)

    def _files(self, given: File, label: str) -> list[File]:
        """A block for each file."""
        span, source = given.at["source"], PurePosixPath(given.source)
        is_glob = has_magic(given.source) and not self._sandbox.has(beside(span, given.source))
        is_folder = not is_glob and self._is_folder(given, source)
        if not label.endswith(("/", "\\")):
            if is_glob or is_folder:
                message = f"`{given.source}` is {'a glob' if is_glob else 'a folder'}, "
                message += f"but {given.path} is the path of one file"
                fix = "end that path in `/` to make it the folder that the files go to"
                raise DiagnosticError(error(Code.UNREADABLE_FILE, message, span, help=fix))
            return [given]
        if is_folder:
            return self._matches(given, source, PurePosixPath("**"))
        if is_glob:
            top = PurePosixPath(*takewhile(lambda part: not has_magic(part), source.parts))
            return self._matches(given, top, source.relative_to(top))
        # With the source's own name at its end, the path is the file's, and the slash a stray one.
        is_own = pure_path(given.path).name == source.name
        return [given if is_own else _within(given, source.parent, source.name)]

    def _is_folder(self, given: File, source: PurePosixPath) -> bool:
        span = given.at["source"]
        path = beside(span, str(source))
        try:
            return self._sandbox.is_folder(self._sandbox.admit(path, span))
        except OSError as failure:
            raise self._sandbox.unreadable(path, failure, span) from None

    def _matches(self, given: File, top: PurePosixPath, pattern: PurePosixPath) -> list[File]:
        """Each keeps the path that it has below `top`."""
        span = given.at["source"]
        folder = beside(span, str(top))
        found = self._globs.under(folder, str(pattern), span) if self._is_folder(given, top) else []
        files = filterfalse(self._sandbox.is_folder, found)
        kept = (it for it in files if _is_leftover(pattern.name) or not _is_leftover(it.name))
        names = [path.relative_to(folder).as_posix() for path in kept]
        if not names:
            message = f"no file matches `{Path(folder, pattern)}`"
            fix = "correct it, or delete the block; only `**` looks into folders"
            effect = f"the hosts get nothing in {given.path}, and lose what they got before"
            finding = warning(Code.EMPTY_INCLUDE, message, span, consequence=effect, help=fix)
            self._report.add(finding)
        return [_within(given, top, name) for name in names]


def _is_leftover(name: str) -> bool:
    """Of an editor, a tool or an admin. `50-backup` is a good name for a script, and is none."""
    suffix = backup_suffix(name)
    return bool(suffix and suffix[0][0] in ".~") or name.endswith(("#", ".pyc"))


def _within(folder: File, top: PurePosixPath, name: str) -> File:
    span, source = folder.at["source"], str(top / name)
    try:
        path = hooks.file_path(Text(str(pure_path(folder.path) / name), span))
    except InvalidValue:
        path = None
    if not path or "\\" in name:
        message = f"{source!r} cannot be installed under that name"
        fix = "rename it with letters, digits and `._+@,=~-`, or narrow the glob"
        raise DiagnosticError(error(Code.WRONG_TYPE, message, span, help=fix))
    return evolve(folder, path=FilePath(path), source=source)
