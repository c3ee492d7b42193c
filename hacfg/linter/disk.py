"""An image's files, on this machine's disk."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import field, frozen

from hacfg.diagnostics import Code, Diagnostic, ErrorWithHelp, Report, Source, Span, error
from hacfg.diagnostics.limits import FILE_BYTES, MIB
from hacfg.diagnostics.secrecy import sounds_secret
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
            self._caveats.skip(f"{file}: {failure.strerror}")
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
    files: Mapping[str, Path] = field(factory=dict)  # host path to file
    folders: Mapping[str, Path] = field(factory=dict)  # the same; the deepest one counts
    whole: bool = False  # whether the folders hold all that the host has there
    hidden: frozenset[str] = frozenset()  # in the folders, but not asked for

    def _locate(self, path: str) -> Path | None:
        if "\0" in path:
            return None
        path = posixpath.normpath("/" + path.lstrip("/"))  # `..` cannot lead out of the image
        if path in self.files:
            return self.files[path]
        for folder in sorted(self.folders, key=len, reverse=True):
            if f"{path}/".startswith(f"{folder}/") and path not in self.hidden:
                return self.folders[folder] / path.removeprefix(folder).lstrip("/")
        return None

    def read(self, path: str) -> Source | None:
        file = self._locate(path)
        return self.reader.read(file, path) if file else None

    def content(self, path: str) -> bytes | None:
        """Of any file, even one that is no text. None if it cannot be read."""
        try:
            file = self._locate(path)
            return read_bytes(file) if file and file.stat().st_size <= FILE_BYTES else None
        except OSError:
            return None

    def names(self, folder: str) -> list[str]:
        parts = (path.rpartition("/") for path in self.files)
        names = {name for parent, _, name in parts if parent == folder.rstrip("/")}
        if host_path := self._locate(folder):
            names |= {file.name for file in entries(host_path) if os.path.isfile(file)}  # noqa: PTH113
        return sorted(names, key=os.fsencode)

    def below(self, folder: str) -> Iterator[tuple[str, Path]]:
        """The files at any depth that are not hidden, each with its path from the folder."""
        top = self._locate(folder)
        for parent, folders, names in os.walk(top) if top else ():
            folders[:] = (name for name in folders if name[0] != ".")
            files = (Path(parent, name) for name in names if name[0] != ".")
            yield from ((file.relative_to(top or "").as_posix(), file) for file in files)

    def shows(self, path: str) -> bool:
        file = self._locate(path)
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
