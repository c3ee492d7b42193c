"""Which files a site may read. Its text may be a stranger's, and so may the links beside it."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from shlex import quote
from typing import TypeAlias

from attrs import frozen

from hacfg.diagnostics import Code, DiagnosticError, Source, Span, did_you_mean, error
from hacfg.syntax.files import check_size, decode_site, read_bytes, real
from hacfg.syntax.parser import parse
from hacfg.syntax.tree import Statement

Folders: TypeAlias = Iterable[str | os.PathLike[str]]


@frozen(eq=False)
class ReadSandbox:
    """The site's repository, and the folders that were allowed besides. No path here is a link."""

    home: Path
    allowed: tuple[Path, ...]

    @classmethod
    def around(cls, site: Path, allow_read: Folders = ()) -> ReadSandbox:
        """Raises OSError if an allowed folder is none."""
        if isinstance(allow_read, str | os.PathLike):  # or its letter `/` would allow everything
            allow_read = [allow_read]
        return cls(_repository_of(site) or _folder_for(site), tuple(map(_folder, allow_read)))

    @classmethod
    def of(cls, source: Source) -> ReadSandbox:
        return source.sandbox if isinstance(source, SiteFile) else cls.around(Path(source.name))

    def admit(self, path: Path, span: Span) -> Path:
        """Resolves a path. Raises DiagnosticError if it leaves the sandbox, or OSError."""
        if "\0" in str(path):
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        try:
            # Strict, or a link that cannot be inspected would pass for a plain file.
            target = Path(os.path.realpath(path, strict=True))
        except OSError:
            self._check(path, real(path), span)  # what exists outside is not the site's to learn
            raise
        self._check(path, target, span)
        return target

    def read(self, path: Path, span: Span) -> bytes:
        """A file that the site names at `span`."""
        try:
            return _within_limit(self.admit(path, span), path, span)
        except OSError as failure:
            raise self.unreadable(path, failure, span) from None

    def parse(self, source: Source) -> Sequence[Statement]:
        """An editor reuses the trees of the files that have not changed."""
        return parse(source)

    def names_in(self, folder: Path) -> list[str]:
        """Of a folder that was admitted. An editor adds the files that it has yet to save."""
        return sorted(os.listdir(folder))  # noqa: PTH208

    def is_folder(self, path: Path) -> bool:
        return os.path.isdir(path)  # noqa: PTH112

    def has(self, path: Path) -> bool:
        return os.path.lexists(path)

    def unreadable(self, path: Path, failure: OSError, span: Span) -> DiagnosticError:
        fix = "paths are relative to the file that names them"
        if isinstance(failure, FileNotFoundError) and self._holds(real(path.parent)):
            others = (each.name for each in path.parent.glob("*") if each != path)
            fix = did_you_mean(path.name, others) or fix
        message = f"cannot read `{path}`: {failure.strerror}"
        return DiagnosticError(error(Code.UNREADABLE_FILE, message, span, help=fix))

    def _holds(self, target: Path) -> bool:
        roots = filter(target.is_relative_to, (self.home, *self.allowed))
        return any(".git" not in map(str.lower, target.parts[len(root.parts) :]) for root in roots)

    def _check(self, path: Path, target: Path, span: Span) -> None:
        if self._holds(target):
            return
        if any(map(target.is_relative_to, (self.home, *self.allowed))):
            message = f"`{path}` leads into `.git`, which may hold credentials"
            fix = "move the file out of it; `--allow-read` opens `.git` only if it names it"
        else:
            kind = "repository" if _has_git(self.home) else "folder"
            message = f"`{path}` leads out of the site's {kind}, {self.home}"
            folder = quote(str(target if os.path.isdir(target) else target.parent))  # noqa: PTH112
            fix = f"move it inside or, if you trust the site, add `--allow-read {folder}`"
        raise DiagnosticError(error(Code.FORBIDDEN_PATH, message, span, help=fix))


@frozen(eq=False)
class SiteFile(Source):
    """A site's first file, with what the site may read."""

    sandbox: ReadSandbox

    @classmethod
    def open(cls, path: Path, allow_read: Folders = ()) -> SiteFile:
        """Raises OSError, DiagnosticError or OverLimit."""
        sandbox, whole = ReadSandbox.around(path, allow_read), Span.of_file(path)
        path.lstat()  # fails under the name that was given
        if _has_git(sandbox.home):
            sandbox.admit(path, whole)
        source = decode_site(str(path), _within_limit(path, path, whole))
        return cls(source.name, source.text, sandbox)


def beside(span: Span, path: str) -> Path:
    """A path as the file that mentions it sees it."""
    return Path(span.statement.source.name).parent / on_disk(path)


def on_disk(text: str) -> str:
    """A site's paths are in UTF-8, whatever the locale."""
    return os.fsdecode(text.encode(errors="surrogateescape"))


def _within_limit(file: Path, name: Path, span: Span) -> bytes:
    check_size(file.stat().st_size, name, span)
    return read_bytes(file)


def _repository_of(site: Path) -> Path | None:
    """A link cannot take a site out of the repository that holds the link, even into another."""
    for step in (*reversed(site.absolute().parents), site.absolute()):
        holder = os.path.islink(step) and _repository_above(step)  # noqa: PTH114
        if holder and not real(step).is_relative_to(holder):
            return holder
    return _repository_above(site)


def _repository_above(path: Path) -> Path | None:
    folder = real(path.parent)
    return next(filter(_has_git, (folder, *folder.parents)), None)


def _has_git(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _folder_for(site: Path) -> Path:
    folder, current = real(site.parent), real(Path())
    return current if folder.is_relative_to(current) else folder


def _folder(name: str | os.PathLike[str]) -> Path:
    os.scandir(name).close()  # fails with the reason, also for an unset shell variable
    return real(Path(name))
