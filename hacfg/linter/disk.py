"""An image's files, on this machine's disk."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import field, frozen

from hacfg.diagnostics import Code, Diagnostic, ErrorWithHelp, Report, Source, Span, error
from hacfg.diagnostics.limits import FILE_BYTES, MIB
from hacfg.diagnostics.secrecy import sounds_secret
from hacfg.linter.links import BrokenLink, Links
from hacfg.native.encoding import check_encoding
from hacfg.native.image import Caveats
from hacfg.syntax.files import decode, read_bytes


class Reader:
    """Reads each file once. Hosts with the same file share one Source, and so one finding."""

    def __init__(self, report: Report, caveats: Caveats) -> None:
        self._report, self._caveats = report, caveats
        self._by_content: dict[tuple[str, bytes], Source | None] = {}
        self.refused: set[Path] = set()  # they exist, but are too large or no text
        self.seen: dict[Path, Source | None] = {}
        self.failures: list[str] = []
        self.borrowed: dict[str, None] = {}  # a sentence for each file outside the paths given

    def skip(self, failure: str) -> None:
        self.failures.append(failure)
        self._caveats.skip(failure)

    def read(self, file: Path, host_path: str) -> Source | None:
        if file not in self.seen:
            self.seen[file] = self._read(file, host_path)
        return self.seen[file]

    def _read(self, file: Path, host_path: str) -> Source | None:
        try:
            if file.stat().st_size > FILE_BYTES:
                self.refused.add(file)
                message = f"the file has more than {FILE_BYTES // MIB} MiB"
                fix = "if it is no config file, move it away"
                self._report.add(error(Code.OVER_LIMIT, message, Span.of_file(file), help=fix))
                return None
            data = read_bytes(file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as failure:
            self.skip(f"{file}: {failure.strerror}")
            return None
        if (host_path, data) not in self._by_content:
            source = decode(str(file), data)
            self._report.extend(check_encoding(source))
            self._by_content[host_path, data] = None if source.unreadable() else source
        if not self._by_content[host_path, data]:
            self.refused.add(file)
        return self._by_content[host_path, data]


@frozen
class FilesOnDisk:
    reader: Reader
    links: Links
    files: Mapping[str, Path] = field(factory=dict)  # host path to file
    folders: Mapping[str, Path] = field(factory=dict)  # the same; the deepest one counts
    whole: bool = False  # whether the folders hold all that the host has there
    hidden: frozenset[str] = frozenset()  # in the folders, but not asked for

    def _place_of(self, path: str) -> Path | None:
        if "\0" in path:
            return None
        path = posixpath.normpath("/" + path.lstrip("/"))  # `..` cannot lead out of the image
        if path in self.files:
            return self.files[path]
        for folder in sorted(self.folders, key=len, reverse=True):
            if f"{path}/".startswith(f"{folder}/") and path not in self.hidden:
                return self.folders[folder] / path.removeprefix(folder).lstrip("/")
        return None

    def locate(self, path: str) -> Path | None:
        """Where a host's path is on this machine, once its links are followed."""
        place = self._place_of(path)
        file = place and self.links.follow(place)
        return None if isinstance(file, BrokenLink) else file

    def _open(self, path: str) -> Path | None:
        """Like `locate`, and says so where a link leads nowhere, or out of the paths given."""
        if not (place := self._place_of(path)):
            return None
        if isinstance(file := self.links.follow(place), BrokenLink):
            self.reader.skip(str(file))
            return None
        if file != place and file.is_file() and not self.links.is_given(file.resolve()):
            self.reader.borrowed[f"{place} is {file}, to which a link leads"] = None
        return file

    def read(self, path: str) -> Source | None:
        file = self._open(path)
        return self.reader.read(file, path) if file else None

    def content(self, path: str) -> bytes | None:
        """Of any file, even one that is no text. None if it cannot be read."""
        try:
            file = self._open(path)
            return read_bytes(file) if file and file.stat().st_size <= FILE_BYTES else None
        except OSError:
            return None

    def names(self, folder: str) -> list[str]:
        """With the links that cannot be followed, which on the host may well lead to a file."""
        parts = (path.rpartition("/") for path in self.files)
        names = {name for parent, _, name in parts if parent == folder.rstrip("/")}
        for entry in entries(top) if (top := self.locate(folder)) else ():
            is_link = os.path.islink(entry)  # noqa: PTH114 - Path raises if it may not look
            file = self.locate(f"{folder}/{entry.name}") if is_link else entry
            if not file or os.path.isfile(file):  # noqa: PTH113
                names.add(entry.name)
        return sorted(names, key=os.fsencode)

    def below(self, folder: str) -> Iterator[tuple[str, Path | None]]:
        """The files at any depth that are not hidden, each with its path from the folder."""
        top = self.locate(folder)
        for parent, folders, names in os.walk(top) if top else ():
            folders[:] = (name for name in folders if name[0] != ".")
            files = (Path(parent, name) for name in names if name[0] != ".")
            paths = (file.relative_to(top or "").as_posix() for file in files)
            yield from ((path, self.locate(f"{folder}/{path}")) for path in paths)

    def shows(self, path: str) -> bool:
        file = self.locate(path)
        # A copy of a host's files often leaves secrets out, so their absence shows nothing.
        if not file or not self.whole or sounds_secret(file.name):
            return False
        if file in self.reader.refused:
            return False
        readable = os.access(file, os.R_OK) or not os.path.lexists(file)
        return readable and os.access(file.parent, os.R_OK | os.X_OK)


def refuse_unread(findings: Iterable[Diagnostic], refusal: type[ErrorWithHelp]) -> None:
    """For a command whose answer would silently lack, or garble, what could not be read."""
    for found in findings:
        if found.rule in (Code.OVER_LIMIT, Code.UNREADABLE_FILE):
            place = ":".join(str(part) for part in (found.file, found.line) if part)
            raise refusal(f"{place}: {found.message}", found.help or "see docs/limits.md")


def entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []
