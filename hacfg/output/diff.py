"""Compares a tree with what is on disk, and decides what may be replaced or deleted."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from hacfg.diagnostics import Code, Diagnostic, Report, Span, error, note, warning
from hacfg.native.render import BANNER
from hacfg.output import manifest
from hacfg.output.changes import PENDING, Changes, folders_above, leftovers_in
from hacfg.output.listing import Manifest, NewerFormat, read_manifest
from hacfg.output.tree import Tree

_Kind = partial[Diagnostic]  # error, warning or note

_IS_LINK = "is a symbolic link, which hacfg does not write through"
_ATTRIBUTES = ".gitattributes"


class OutputDiff:
    def __init__(self, root: Path, tree: Tree, report: Report, *, force: bool) -> None:
        self._root, self._tree, self._report, self._force = root, tree, report, force
        self._known: dict[str, set[str]] = defaultdict(set)  # what hacfg has put at each path
        self._folders = {path.partition("/")[0] for path in tree.files if "/" in path}

    def changes(self) -> Changes:
        changes = Changes(leftovers=leftovers_in(self._root))
        if not self._read_manifests(changes):
            return changes
        retired = sorted(self._known.keys() - self._tree.files.keys())
        # Also those of files that are gone already: a killed build may have left them empty.
        unwanted = folders_above(retired) - folders_above(self._tree.files)
        changes.prune = sorted(unwanted, reverse=True)
        # Deletions first: a file that goes may stand where a folder is about to be.
        for path in retired:
            if self._is_safe(path, wanted=False) and not self._is_source(path):
                self._retire(path, changes)
        deleted = {*changes.delete, *filter(self._is_folder, unwanted)}
        for path in sorted(self._tree.files):
            if self._is_safe(path, deleted) and not self._is_source(path):
                self._compare(path, changes)
        for path in self._strays():
            fix = "delete it, or declare it with a `file` block"
            self._add(warning, Code.STRAY_FILE, path, "is not part of the site", fix)
        return changes

    def _read_manifests(self, changes: Changes) -> bool:
        for name in changes.leftovers:
            if name.startswith(PENDING) and self._is_safe(name):
                with suppress(ValueError):
                    self._remember(read_manifest(self._read(name) or b""))
        if not self._is_safe(manifest.NAME):
            return False
        content = self._read(manifest.NAME)
        changes.manifest = content != self._tree.manifest
        if content is None:
            self._salvage_folders()
            return True
        try:
            earlier = read_manifest(content)
        except ValueError as reason:
            self._salvage_folders()
            return self._accept_unreadable(content, reason)
        if earlier.site != self._tree.site and not self._force:
            fix = "build into another folder; if the site was renamed, use --force"
            self._report_manifest(error, f"is of the site {earlier.site}", fix)
            return False
        self._remember(earlier)
        return True

    def _salvage_folders(self) -> None:
        """The tree's .gitattributes names each folder too."""
        if _has_banner(attributes := self._read(_ATTRIBUTES) or b""):
            self._folders |= _matches(rb"(?m)^/(\w[^/\0\n]{0,254})/\*\* -text$", attributes)

    def _accept_unreadable(self, content: bytes, reason: ValueError) -> bool:
        if isinstance(reason, NewerFormat):
            self._report_manifest(error, f"is too new: {reason}", "upgrade hacfg")
        elif not _has_banner(content) and not _has_banner(self._read(_ATTRIBUTES) or b""):
            self._report_foreign(manifest.NAME)
        elif self._salvage(content) or self._force:
            self._report_manifest(note, f"cannot be used: {reason}", "a build writes a new one")
            return True
        else:
            fix = "restore it from version control, or write a new one with --force"
            self._report_manifest(error, f"cannot be used: {reason}", fix)
        return False

    def _salvage(self, damaged: bytes) -> bool:
        """Uses the checksums that can still be read. True if they account for every file."""
        digests = _matches(rb'"([0-9a-f]{64})"', damaged)  # of both sides of a merge conflict
        other_sites = _matches(rb'(?m)^site = "(.*)"', damaged) - {self._tree.site}
        unknown = False
        for path, wanted in self._tree.files.items():
            if (content := self._read(path)) in (None, wanted):
                continue
            if (digest := manifest.digest(content or b"")) in digests:
                self._known[path].add(digest)
            unknown |= digest not in self._known.get(path, ())
        return not (unknown or any(self._strays()) or other_sites)

    def _remember(self, earlier: Manifest) -> None:
        for path, digest in earlier.checksums.items():
            self._known[path].add(digest)

    def _read(self, path: str) -> bytes | None:
        file = self._root / path
        return file.read_bytes() if file.is_file() else None

    def _is_source(self, path: str) -> bool:
        sources = self._tree.sources
        if is_source := bool(sources) and (self._root / path).resolve() in sources:
            self._add(error, Code.UNSAFE_PATH, path, "is a source of the site", "move it away")
        return is_source

    def _is_folder(self, path: str) -> bool:
        return (self._root / path).is_dir() and not (self._root / path).is_symlink()

    def _is_safe(self, path: str, deleted: Collection[str] = (), *, wanted: bool = True) -> bool:
        """Only plain folders on the way, and a plain file or nothing at the end."""
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            step = "/".join(parts[:depth])
            try:
                mode = (self._root / step).lstat().st_mode
            except FileNotFoundError:
                return True
            if step in deleted and all(inner in deleted for inner in self._all_under(step)):
                return True
            if stat.S_ISLNK(mode):
                problem = _IS_LINK
            elif not (stat.S_ISREG(mode) if step == path else stat.S_ISDIR(mode)):
                if not wanted:  # a killed build has already put something new there
                    return False
                problem = f"is in the way of a {'file' if step == path else 'folder'}"
            else:
                continue
            self._add(error, Code.UNSAFE_PATH, step, problem, "move it away")
            return False
        return True

    def _compare(self, path: str, changes: Changes) -> None:
        content = self._read(path)
        if content == self._tree.files[path]:
            changes.unchanged.append(path)
        elif content is None or manifest.digest(content) in self._known.get(path, ()):
            changes.write.append(path)
        elif path not in self._known and not _has_banner(content):
            self._report_foreign(path)
        elif self._force:
            changes.write.append(path)
        else:
            is_known = path in self._known
            problem = "differs from what hacfg wrote" if is_known else "is not in the manifest"
            fix = "move any change that you want into the site, then replace the file with --force"
            self._add(error, Code.EDITED_OUTPUT, path, problem, fix)

    def _retire(self, path: str, changes: Changes) -> None:
        content = self._read(path)
        if content is None:
            return
        problem = "is no longer generated, but differs from what hacfg wrote"
        if manifest.digest(content) in self._known[path]:
            changes.delete.append(path)
        elif self._force:
            self._add(warning, Code.EDITED_OUTPUT, path, problem, "it is kept; delete it yourself")
        else:
            fix = "delete it, or keep it with --force"
            self._add(error, Code.EDITED_OUTPUT, path, problem, fix)

    def _report_manifest(self, kind: _Kind, problem: str, fix: str) -> None:
        self._add(kind, Code.BAD_MANIFEST, manifest.NAME, problem, fix)

    def _report_foreign(self, path: str) -> None:
        fix = "move it away, or build into another folder"
        self._add(error, Code.FOREIGN_FILE, path, "is in the way, and hacfg did not write it", fix)

    def _strays(self) -> Iterator[str]:
        """Copied to a host with the rest, a stray `ha.conf.bak` would override `ha.conf`."""
        for folder in sorted(self._folders):
            for path in self._all_under(folder):
                is_listed = path in self._tree.files or path in self._known
                if not is_listed and not (self._root / path).is_dir():
                    yield path

    def _all_under(self, folder: str) -> Iterator[str]:
        if self._is_folder(folder):
            for parent, folders, files in os.walk(self._root / folder):
                inside = Path(parent).relative_to(self._root).as_posix()
                yield from (f"{inside}/{name}" for name in sorted(folders + files))

    def _add(self, kind: _Kind, rule: Code, path: str, problem: str, fix: str) -> None:
        self._report.add(kind(rule, f"{path} {problem}", Span.of_file(self._root / path), help=fix))


def symbolic_links_to(root: Path) -> list[Diagnostic]:
    """For a root that the user has not named: a checkout could have made it lead anywhere."""
    fix = "move it away, or name the real folder with -o"
    return [
        error(Code.UNSAFE_PATH, f"{step} {_IS_LINK}", Span.of_file(step), help=fix)
        for step in (root, *root.parents)
        if step.is_symlink()
    ]


def _has_banner(content: bytes) -> bool:
    return BANNER.encode() in content[:200]


def _matches(pattern: bytes, content: bytes) -> set[str]:
    return {found.decode(errors="replace") for found in re.findall(pattern, content)}
