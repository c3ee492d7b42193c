"""Finds the sites that a file is part of, and keeps the last good outline of each."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from hacfg.lsp.files import Buffer, Files, real
from hacfg.lsp.outline import REFUSALS, Outline
from hacfg.lsp.reading import Reading
from hacfg.syntax.files import site_files

_MOST_FOLDERS = 5_000  # a workspace may be a whole home folder
_MOST_SITES = 8  # that are checked for one file


class _Candidate:
    """A file, taken as the first of a site."""

    def __init__(self, path: Path, allow_read: Sequence[Path]) -> None:
        self.path, self._allow_read = path, allow_read
        self._glance: Reading | None = None
        self._may_include = False
        self._newest: Outline | None = None
        self._best: Outline | None = None

    def outline(self, files: Files) -> Outline:
        """The last that was whole. Failing that, one of the lines that can be read."""
        if not (self._best and self._newest and self._newest.reading.is_current(files)):
            self._newest = Outline(Reading.start(self.path, files, self._allow_read))
            if self._newest.is_whole:
                self._best = self._newest
            elif not self._best or self._best.reading.mends:
                self._best = Outline(Reading.start(self.path, files, self._allow_read, mends=True))
        return self._best

    def includes(self, files: Files) -> set[Path]:
        if not (self._glance and self._glance.is_current(files)):  # most files need no parsing
            self._glance = Reading.start(self.path, files, self._allow_read)
            self._may_include = False
            with suppress(*REFUSALS):
                self._may_include = "include" in self._glance.first_file().text
        if not self._may_include:
            return set()
        return {*self.outline(files).includes, *(self._newest.includes if self._newest else ())}


class Sites:
    """Serves both the thread that answers requests and the one that checks."""

    def __init__(self, allow_read: Sequence[Path]) -> None:
        self._allow_read, self._lock = allow_read, Lock()
        self._workspace: Sequence[Path] = ()
        self._candidates: dict[Path, _Candidate] = {}
        self._is_searched = False

    def search_again(self, workspace: Sequence[Path]) -> None:
        self._workspace, self._is_searched = workspace, False

    def outlines(self, buffers: Iterable[Buffer], files: Files) -> list[Outline]:
        """Of the sites that these buffers are part of, with each one's nearest first."""
        with self._lock:
            paths = [real(buffer.path) for buffer in buffers]
            if not self._is_searched or not self._candidates.keys() >= set(paths):
                self._search(files)
            fileless = {path for path, buffer in files.buffers.items() if not buffer.has_file}
            includes = {
                path: candidate.includes(files)
                for path, candidate in self._candidates.items()
                if path not in fileless
            }
            roots = dict.fromkeys(root for path in paths for root in _roots_of(path, includes))
            return [self._candidates[root].outline(files) for root in roots]

    def _search(self, files: Files) -> None:
        self._is_searched = True
        opened = [buffer.path for buffer in files.buffers.values()]
        above = {folder for path in opened for folder in _folders_above(path)}
        found = [path for folder in above for path in site_files(folder, 1)]
        found += [path for top in self._workspace for path in site_files(top, _MOST_FOLDERS)]
        known, paths = self._candidates, {real(path): path for path in (*found, *opened)}
        self._candidates = {
            key: known.get(key) or _Candidate(path, self._allow_read) for key, path in paths.items()
        }


def _roots_of(file: Path, includes: Mapping[Path, set[Path]]) -> list[Path]:
    """The files that include it and that none includes; or else the file itself.

    A `site` block would not tell: a staging site includes the file that has it.
    """
    includers = {path for path, included in includes.items() if file in included}
    tops = includers.difference(*(includes[path] for path in includers))
    return sorted(tops, key=lambda top: (_distance(top, file), top))[:_MOST_SITES] or [file]


def _folders_above(path: Path) -> Iterator[Path]:
    for folder in path.parents:
        yield folder
        if os.path.lexists(folder / ".git"):
            return


def _distance(site: Path, file: Path) -> int:
    return len(Path(os.path.relpath(site, file.parent)).parts)
