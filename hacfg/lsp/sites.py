"""Finds the sites that a file is part of, and keeps the last good outline of each."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Lock

from attrs import evolve

from hacfg.lsp.files import Buffer, Files
from hacfg.lsp.outline import FRONT_END_ERRORS, Outline
from hacfg.lsp.sandbox import EditorSandbox
from hacfg.syntax.files import real, site_files

_MOST_FOLDERS = 5_000  # a workspace may be a whole home folder
_MOST_SITES = 8  # that are checked for one file


class _Candidate:
    """A file, taken as the first of a site."""

    def __init__(self, path: Path, allow_read: Sequence[Path]) -> None:
        self._start = partial(EditorSandbox.start, path, allow_read=allow_read)
        self._sandbox: EditorSandbox | None = None
        self._may_include = False
        self._newest: Outline | None = None
        self._best: Outline | None = None

    def sandbox(self, files: Files) -> EditorSandbox:
        """A new one only if something that the last one read has changed."""
        if not (self._sandbox and self._sandbox.is_current(files)):
            trees = self._sandbox.trees if self._sandbox else {}
            self._sandbox = evolve(self._start(files), earlier_trees=trees)
            self._may_include, self._newest = False, None
            with suppress(*FRONT_END_ERRORS):
                self._may_include = "include" in self._sandbox.first_file().text
        return self._sandbox

    def outline(self, files: Files) -> Outline:
        """The last that was whole. Failing that, one of the lines that can be read."""
        sandbox = self.sandbox(files)
        if not (self._best and self._newest):
            self._newest = Outline(sandbox)
            if self._newest.is_whole:
                self._best = self._newest
            elif not self._best or self._best.sandbox.drops_bad_lines:
                self._best = Outline(evolve(sandbox, drops_bad_lines=True))
        return self._best

    def includes(self, files: Files) -> set[Path]:
        self.sandbox(files)
        if not self._may_include:  # most files need no parsing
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

    def sandboxes(self, files: Files) -> list[EditorSandbox]:
        """The newest, of each site that an open buffer is part of."""
        with self._lock:
            sites = self._sites_of(files.buffers.values(), files)
            for site in sites:
                site.outline(files)  # to fall back on, should the next text not parse
            return [site.sandbox(files) for site in sites]

    def outline(self, buffer: Buffer, files: Files) -> Outline:
        """Of the nearest site that a buffer is part of."""
        with self._lock:
            return self._sites_of([buffer], files)[0].outline(files)

    def _sites_of(self, buffers: Iterable[Buffer], files: Files) -> list[_Candidate]:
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
        return [self._candidates[root] for root in roots]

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
