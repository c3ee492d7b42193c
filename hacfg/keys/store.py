"""The folder of secrets. A file appears in it whole or not at all, and is never replaced."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from attrs import field, frozen

from hacfg.output.writer import locked

_STAGING = ".hacfg-staging-"
_LARGEST = 1 << 20


@frozen
class Stored:
    content: bytes = field(repr=False)
    mode: int


class Unreadable(Exception):
    """The path exists, but is not a readable file of a secret's size."""


@contextmanager
def opened(folder: Path) -> Iterator[None]:
    """Makes and locks the folder, so that each run sees all that the last one made."""
    _make_private(folder)
    with locked(folder, writing=True):
        for leftover in folder.glob(f"{_STAGING}*"):  # of a run that was killed
            shutil.rmtree(leftover, ignore_errors=True)
        yield


def read(path: Path) -> Stored | None:
    """None if it does not exist. A link to a key that is kept elsewhere is followed."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("is not a plain file")
        if status.st_size > _LARGEST:
            raise Unreadable("is too large to be a secret")
        return Stored(path.read_bytes(), stat.S_IMODE(status.st_mode))
    except FileNotFoundError:
        if path.is_symlink():
            raise Unreadable("is a symbolic link that leads nowhere") from None
        return None
    except OSError as failure:
        raise Unreadable(f"cannot be read: {failure.strerror}") from None


def create(path: Path, content: bytes, mode: int) -> None:
    staging = path.with_name(_STAGING + secrets.token_hex(8))
    try:
        _make_private(staging)
        _write(staging / ".gitignore", b"*\n", 0o600)  # in case a kill leaves it behind
        _write(staging / path.name, content, mode)
        # Unlike a rename, this fails if the name is taken, even by a dangling link.
        os.link(staging / path.name, path)
        _sync(path.parent)  # so that no crash keeps a token and loses its key
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, str(path)) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _make_private(folder: Path) -> None:
    if not os.path.lexists(folder) and folder != folder.parent:
        _make_private(folder.parent)
        with suppress(FileExistsError):  # another run was faster
            folder.mkdir(0o700)
            folder.chmod(0o700)  # whatever the umask
    if not stat.S_ISDIR(folder.stat().st_mode):
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(folder))


def _write(path: Path, content: bytes, mode: int) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
        os.fchmod(stream.fileno(), mode)  # whatever the umask
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
