"""Files as an editor has them: its open buffers, over what is on disk."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes, urlsplit

from attrs import field, frozen

from hacfg.diagnostics import Source
from hacfg.syntax.files import decode, real


def path_of(uri: str) -> Path | None:
    parts = urlsplit(uri)
    path = Path(os.fsdecode(unquote_to_bytes(parts.path)))
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return path if is_local and path.name and "\0" not in str(path) else None


@frozen
class Buffer:
    uri: str
    path: Path
    text: str
    version: int | None

    @classmethod
    def of(cls, uri: str, text: str, version: int | None, home: Path) -> Buffer:
        """One with no file gets a name in `home` that no glob matches, to include files from."""
        return cls(uri, path_of(uri) or home / f".{quote(uri, safe='')}", text, version)

    @property
    def has_file(self) -> bool:
        return path_of(self.uri) is not None

    @cached_property
    def content(self) -> bytes:
        # The compiler would drop a byte order mark, which takes up a column in the editor.
        text = f" {self.text[1:]}" if self.text.startswith("\ufeff") else self.text
        return text.encode(errors="replace")

    @cached_property
    def source(self) -> Source:
        return decode(str(self.path), self.content)


@frozen
class Files:
    """One moment's buffers, by real path. It never changes, so another thread may work from it."""

    buffers: Mapping[Path, Buffer] = field(factory=dict)

    def with_buffer(self, buffer: Buffer) -> Files:
        return Files({**self.without(buffer.uri).buffers, real(buffer.path): buffer})

    def without(self, uri: str) -> Files:
        return Files({path: each for path, each in self.buffers.items() if each.uri != uri})

    def opened_as(self, uri: str) -> Buffer | None:
        return next((each for each in self.buffers.values() if each.uri == uri), None)

    def uri_of(self, name: str | Path) -> str:
        """As the editor spells it. Links stay in it, or the editor would open a file twice."""
        target, plain = real(name), Path(os.path.normpath(name))
        if buffer := self.buffers.get(target):
            return buffer.uri
        return (plain if plain.is_absolute() and real(plain) == target else target).as_uri()

    def names_in(self, folder: Path) -> frozenset[str]:
        """Of its open buffers, which may never have been saved."""
        return frozenset(path.name for path in self.buffers if path.parent == folder)

    def stamp(self, path: Path) -> Hashable:
        """Differs once the file, or the list of a folder's files, has changed."""
        if buffer := self.buffers.get(real(path)):
            return buffer.text
        try:
            status = path.stat()
        except (OSError, ValueError):
            return None
        return status.st_ino, status.st_size, status.st_ctime_ns, self.names_in(real(path))
