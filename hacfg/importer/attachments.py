"""The files that an imported site needs beside it, such as its tables and companions."""

import errno
import os
from itertools import count
from pathlib import Path, PurePosixPath

from attrs import Factory, define, frozen

from hacfg.diagnostics import Span
from hacfg.resolve.sandbox import ReadSandbox, SiteFile

_USUAL_SITE = "site"


@frozen
class Attachment:
    content: bytes
    is_executable: bool = False


@define(eq=False)
class Attachments:
    site_file: Path = Path("site.hac")
    are_written: bool = True  # not if the site goes to standard output
    files: dict[str, Attachment] = Factory(dict)  # by their paths from the site's folder

    def add(self, wanted: str, content: bytes, *, is_executable: bool = False) -> str:
        """Returns the path by which the site names the file.

        That differs from `wanted` if another content has it, and for a site that is not
        site.hac, so that two sites can share a folder.
        """
        file, stem = Attachment(content, is_executable), self.site_file.stem
        path = PurePosixPath(wanted if stem == _USUAL_SITE else f"{stem}-{wanted}")
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"`{wanted}` is not below the site's folder")
        paths = (str(path.with_stem(f"{path.stem}-{n}") if n > 1 else path) for n in count(1))
        return next(each for each in paths if self.files.setdefault(each, file) == file)

    def with_site(self, text: str) -> SiteFile:
        """A site that can read these files and no others."""
        home = self.site_file.parent
        contents = {home / path: file.content for path, file in self.files.items()}
        return SiteFile(str(self.site_file), text, _Unwritten(home, (), contents))


@frozen(eq=False)
class _Unwritten(ReadSandbox):
    contents: dict[Path, bytes]

    def admit(self, path: Path, span: Span) -> Path:
        return path

    def read(self, path: Path, span: Span) -> bytes:
        if path not in self.contents:
            missing = OSError(errno.ENOENT, os.strerror(errno.ENOENT))
            raise self.unreadable(path, missing, span)
        return self.contents[path]

    def has(self, path: Path) -> bool:
        return path in self.contents or self.is_folder(path)

    def is_folder(self, path: Path) -> bool:
        return bool(self.names_in(path))

    def names_in(self, folder: Path) -> list[str]:
        below = (path for path in self.contents if folder in path.parents)
        return sorted({path.relative_to(folder).parts[0] for path in below})
