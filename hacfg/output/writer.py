"""Brings the disk in line with a tree, so that a build may be killed at any moment."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hacfg.output import manifest
from hacfg.output.changes import STAGED, Changes, folders_above, pending_name
from hacfg.output.tree import Tree


@contextmanager
def locked(root: Path, *, writing: bool) -> Iterator[None]:
    """Locks the folder itself, so that there is no lock file to commit or to go stale."""
    if writing:
        root.mkdir(parents=True, exist_ok=True)
    elif not root.exists():
        yield
        return
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with _errors_naming(root):
            fcntl.flock(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def apply(root: Path, tree: Tree, changes: Changes) -> None:
    if not changes:
        return
    _check_access(root, changes)
    pending, staged = pending_name(tree.manifest), root / STAGED
    with _errors_naming(root / manifest.NAME):
        _replace(staged, root / pending, tree.manifest, sync=True)
    for path in changes.delete:
        (root / path).unlink()
    for folder in changes.prune:
        with suppress(OSError):  # it holds something else, or is gone
            (root / folder).rmdir()
    for path in changes.write:
        with _errors_naming(target := root / path):
            _replace(staged, target, tree.files[path], sync=target.exists())
    for name in changes.leftovers:
        if name != pending:
            (root / name).unlink(missing_ok=True)
    if changes.manifest:
        (root / pending).replace(root / manifest.NAME)
    else:
        (root / pending).unlink()


def _check_access(root: Path, changes: Changes) -> None:
    """A read-only folder can be foreseen, so it need not leave half a tree."""
    for path in (manifest.NAME, *changes.delete, *changes.write):
        above = (root / folder for folder in sorted(folders_above([path]), reverse=True))
        folder = next(filter(Path.is_dir, above), root)
        if not os.access(folder, os.W_OK, effective_ids=True):
            code = errno.EROFS if os.statvfs(folder).f_flag & os.ST_RDONLY else errno.EACCES
            raise OSError(code, os.strerror(code), str(folder))


def _replace(staged: Path, target: Path, content: bytes, *, sync: bool) -> None:
    """Without `sync`, a power cut may leave the file empty."""
    staged.unlink(missing_ok=True)
    try:
        with staged.open("xb") as stream:
            stream.write(content)
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)
    except OSError:
        with suppress(OSError):
            staged.unlink()
        raise


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Puts the path into an OSError, which would name a temporary file or none."""
    try:
        yield
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, str(path)) from None
