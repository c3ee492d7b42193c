"""Compares a tree with what is on disk, and decides what may be replaced or deleted."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from attrs import Factory, define

from hacfg.diagnostics import Code, Diagnostic, Report, Span, error, warning
from hacfg.native.render import BANNER
from hacfg.output import manifest
from hacfg.output.listing import Listing, NewerFormat, read_listing
from hacfg.output.tree import Tree

# A build announces its manifest under such a name before it touches anything, and renames it
# last. After a crash, the next build thus still knows every file that is hacfg's.
PENDING = ".hacfg-pending-"
STAGED = ".hacfg-staged"
_IS_LINK = "is a symbolic link, which hacfg does not write through"


@define
class Changes:
    write: list[str] = Factory(list)
    delete: list[str] = Factory(list)
    unchanged: list[str] = Factory(list)
    leftovers: list[str] = Factory(list)  # of a build that was killed
    manifest: bool = False

    def __bool__(self) -> bool:
        return bool(self.write or self.delete or self.leftovers or self.manifest)

    def as_findings(self, root: Path) -> Iterator[Diagnostic]:
        """For `--check`."""
        if not root.exists():
            stale = [("", "the site has not been built here")]
        else:
            stale = [
                *(
                    (p, f"{p} is {'out of date' if (root / p).exists() else 'missing'}")
                    for p in self.write
                ),
                *((p, f"{p} is no longer generated") for p in self.delete),
                *((p, "a build was interrupted") for p in self.leftovers[:1]),
            ]
        if self.manifest and not stale:
            stale = [(manifest.NAME, f"{manifest.NAME} is out of date")]
        for path, message in stale:
            yield error(
                Code.STALE_OUTPUT, message, Span.of_file(root / path), help="run `hacfg build`"
            )


class Survey:
    def __init__(self, root: Path, tree: Tree, report: Report, *, force: bool) -> None:
        self._root, self._tree, self._report, self._force = root, tree, report, force
        self._known: dict[str, set[str]] = defaultdict(set)  # what hacfg has put at each path

    def changes(self) -> Changes:
        changes = Changes(leftovers=sorted(path.name for path in self._root.glob(".hacfg-*")))
        if not self._read_manifests(changes):
            return changes
        paths = sorted(self._tree.files.keys() | self._known.keys())
        # Deletions first: a file that goes may stand where a folder is about to be.
        for path in sorted(paths, key=lambda path: path in self._tree.files):
            if not self._is_safe(path, changes.delete):
                continue
            if (self._root / path).resolve() in self._tree.sources:
                self._tell(error, Code.UNSAFE_PATH, path, "is a source of the site", "move it away")
            elif path in self._tree.files:
                self._compare(path, changes)
            else:
                self._retire(path, changes)
        self._report.extend(self._strays())
        return changes

    def _read_manifests(self, changes: Changes) -> bool:
        for name in changes.leftovers:
            if name.startswith(PENDING) and self._is_safe(name):
                try:
                    self._learn(read_listing(self._read(name) or b""))
                except ValueError:
                    continue
        if not self._is_safe(manifest.NAME):
            return False
        content = self._read(manifest.NAME)
        changes.manifest = content != self._tree.manifest
        if content is None:
            return True
        try:
            listing = read_listing(content)
        except ValueError as reason:
            return self._accept_unreadable(content, reason)
        if listing.site != self._tree.site and not self._force:
            fix = "build into another folder; if the site was renamed, use --force"
            self._tell(
                error, Code.BAD_MANIFEST, manifest.NAME, f"is of the site {listing.site}", fix
            )
            return False
        self._learn(listing)
        return True

    def _accept_unreadable(self, content: bytes, reason: ValueError) -> bool:
        if isinstance(reason, NewerFormat):
            self._tell(
                error, Code.BAD_MANIFEST, manifest.NAME, f"is too new: {reason}", "upgrade hacfg"
            )
        elif not _has_banner(content) and not _has_banner(self._read(".gitattributes") or b""):
            self._foreign(manifest.NAME)
        elif self._force:
            return True
        else:
            fix = "restore it from version control, or write a new one with --force"
            self._tell(error, Code.BAD_MANIFEST, manifest.NAME, f"cannot be used: {reason}", fix)
        return False

    def _learn(self, listing: Listing) -> None:
        for path, digest in listing.digests.items():
            self._known[path].add(digest)

    def _read(self, path: str) -> bytes | None:
        file = self._root / path
        return file.read_bytes() if file.is_file() else None

    def _is_safe(self, path: str, going: Collection[str] = ()) -> bool:
        """Only plain folders on the way, and a plain file or nothing at the end."""
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            step = "/".join(parts[:depth])
            try:
                mode = (self._root / step).lstat().st_mode
            except FileNotFoundError:
                return True
            if step in going or (step == path and self._empties(step, going)):
                return True
            if stat.S_ISLNK(mode):
                problem = _IS_LINK
            elif not (stat.S_ISREG(mode) if step == path else stat.S_ISDIR(mode)):
                problem = f"is in the way of a {'file' if step == path else 'folder'}"
            else:
                continue
            self._tell(error, Code.UNSAFE_PATH, step, problem, "move it away")
            return False
        return True

    def _empties(self, folder: str, going: Collection[str]) -> bool:
        place = self._root / folder
        inside = (
            list(self._files_under(folder)) if place.is_dir() and not place.is_symlink() else []
        )
        return bool(inside) and all(path in going for path in inside)

    def _compare(self, path: str, changes: Changes) -> None:
        content = self._read(path)
        if content == self._tree.files[path]:
            changes.unchanged.append(path)
        elif content is None or manifest.digest(content) in self._known.get(path, ()):
            changes.write.append(path)
        elif path not in self._known and not _has_banner(content):
            self._foreign(path)
        elif self._force:
            changes.write.append(path)
        else:
            problem = (
                "differs from what hacfg wrote" if path in self._known else "is not in the manifest"
            )
            fix = "move any change that you want into the site, then replace the file with --force"
            self._tell(error, Code.EDITED_OUTPUT, path, problem, fix)

    def _retire(self, path: str, changes: Changes) -> None:
        content = self._read(path)
        if content is None:
            return
        problem = "is no longer generated, but differs from what hacfg wrote"
        if manifest.digest(content) in self._known[path]:
            changes.delete.append(path)
        elif self._force:
            self._tell(warning, Code.EDITED_OUTPUT, path, problem, "it is kept; delete it yourself")
        else:
            self._tell(
                error, Code.EDITED_OUTPUT, path, problem, "delete it, or keep it with --force"
            )

    def _foreign(self, path: str) -> None:
        fix = "move it away, or build into another folder"
        self._tell(error, Code.FOREIGN_FILE, path, "is in the way, and hacfg did not write it", fix)

    def _strays(self) -> Iterator[Diagnostic]:
        """Copied to a host with the rest, a stray `ha.conf.bak` would override `ha.conf`."""
        for folder in sorted({path.partition("/")[0] for path in self._tree.files if "/" in path}):
            for path in self._files_under(folder):
                if path not in self._tree.files and path not in self._known:
                    yield warning(
                        Code.STRAY_FILE,
                        f"{path} is not part of the site",
                        Span.of_file(self._root / path),
                        help="delete it, or declare it with a `file` block",
                    )

    def _files_under(self, folder: str) -> Iterator[str]:
        if not (self._root / folder).is_symlink():
            for parent, _, names in os.walk(self._root / folder):
                yield from (Path(parent, name).relative_to(self._root).as_posix() for name in names)

    def _tell(
        self, kind: partial[Diagnostic], rule: Code, path: str, problem: str, fix: str
    ) -> None:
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
