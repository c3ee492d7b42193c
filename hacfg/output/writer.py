"""Brings the disk in line with a tree, so that a build may be killed at any moment."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hacfg.output import manifest
from hacfg.output.survey import PENDING, STAGED, Changes
from hacfg.output.tree import Tree


@contextmanager
def locked(root: Path, *, writing: bool) -> Iterator[None]:
    """Holds the folder itself, so that there is no lock file to commit or to go stale."""
    if writing:
        root.mkdir(parents=True, exist_ok=True)
    elif not root.exists():
        yield
        return
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def apply(root: Path, tree: Tree, changes: Changes) -> None:
    if not changes:
        return
    pending = PENDING + manifest.digest(tree.manifest)[:16]
    _replace(root, pending, tree.manifest)
    for path in changes.delete:
        _delete(root, path)
    for path in changes.write:
        _replace(root, path, tree.files[path])
    for name in changes.leftovers:
        if name != pending:
            (root / name).unlink(missing_ok=True)
    if changes.manifest:
        (root / pending).replace(root / manifest.NAME)
    else:
        (root / pending).unlink()


def _replace(root: Path, path: str, content: bytes) -> None:
    staged, target = root / STAGED, root / path
    staged.unlink(missing_ok=True)
    try:
        with staged.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)
    except OSError as failure:
        with suppress(OSError):
            staged.unlink()
        raise OSError(failure.errno, failure.strerror, str(target)) from None


def _delete(root: Path, path: str) -> None:
    (root / path).unlink()
    with suppress(OSError):  # stops at the first folder that holds something else
        for folder in Path(path).parents[:-1]:
            (root / folder).rmdir()
