"""The globs of a site. The library's own would list any folder, and follow links in circles."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import has_magic
from pathlib import Path

from hacfg.diagnostics import Span, limits
from hacfg.resolve.sandbox import ReadSandbox, beside, on_disk


class Globs:
    def __init__(self, sandbox: ReadSandbox) -> None:
        self._sandbox = sandbox
        self._entries = limits.Budget(
            limits.GLOB_ENTRIES,
            "the site's globs look at more than {} files and folders",
            "start the pattern in a smaller folder",
        )

    def matches(self, pattern: str, span: Span) -> list[Path]:
        return self.under(beside(span, "."), pattern, span)

    def under(self, top: Path, pattern: str, span: Span) -> list[Path]:
        """Sorted by code point, which no locale changes."""
        parts, paths = Path(on_disk(pattern)).parts, [top]
        for at, part in enumerate(parts, 1):
            if part == "**":
                paths = list(self._folders_under(paths, span))
                if at < len(parts):
                    continue
                part = "*"
            if has_magic(part):
                paths = [found for folder in paths for found in self._named(folder, part, span)]
            else:
                self._entries.spend(len(paths), span)
                paths = [folder / part for folder in paths]
        return sorted((path for path in paths if self._exists(path, span)), key=os.fsencode)

    def _folders_under(self, tops: list[Path], span: Span) -> Iterator[Path]:
        waiting = [(top, frozenset[Path]()) for top in tops]
        while waiting:
            folder, above = waiting.pop()
            real = self._admit_folder(folder, span)
            if real and real not in above:
                yield folder
                below = filter(self._sandbox.is_folder, self._named(folder, "*", span))
                waiting += ((each, above | {real}) for each in below)

    def _named(self, folder: Path, pattern: str, span: Span) -> list[Path]:
        real, names = self._admit_folder(folder, span), []
        with suppress(OSError):
            names = self._sandbox.names_in(real) if real else []
        self._entries.spend(len(names), span)
        shown = (name for name in names if pattern.startswith(".") or not name.startswith("."))
        return [folder / name for name in shown if fnmatchcase(name, pattern)]

    def _admit_folder(self, path: Path, span: Span) -> Path | None:
        with suppress(OSError):
            real = self._sandbox.admit(path, span)
            return real if self._sandbox.is_folder(real) else None
        return None

    def _exists(self, path: Path, span: Span) -> bool:
        return bool(self._admit_folder(path.parent, span)) and self._sandbox.has(path)
