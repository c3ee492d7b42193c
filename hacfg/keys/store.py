"""The folder of secrets. A file appears in it whole or not at all, and is never lost."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from attrs import field, frozen

from hacfg.output.writer import locked

_STAGING = ".hacfg-staging-"
_REPLACING = ".hacfg-replacing"  # new files, of which some may not be in place yet
_PREVIOUS = "previous"
_LARGEST = 1 << 20


@frozen
class Stored:
    content: bytes = field(repr=False)
    mode: int


class Unreadable(Exception):
    """The path exists, but is not a readable file of a secret's size."""


@contextmanager
def opened(folder: Path) -> Iterator[frozenset[str]]:
    """Makes and locks the folder, so that each run sees all that the last one made.

    Finishes a replacement that was interrupted, and gives the names of its files.
    """
    _make_private(folder)
    with locked(folder, writing=True):
        for leftover in folder.glob(f"{_STAGING}*"):  # of a run that was killed
            shutil.rmtree(leftover, ignore_errors=True)
        yield _finish_replacing(folder)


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


def replace(folder: Path, old: Mapping[str, Stored], new: Mapping[str, Stored]) -> None:
    """Moves the old files to previous/NUMBER, and puts the new ones in the opened folder."""
    staging = folder / (_STAGING + secrets.token_hex(8))
    try:
        for name, files in (("old", old), ("new", new)):
            _make_private(staging / name)
            _write(staging / name / ".gitignore", b"*\n", 0o600)
            for file, stored in files.items():
                _write(staging / name / file, stored.content, stored.mode & 0o700)
            _sync(staging / name)
        _sync(staging)
        staging.rename(folder / _REPLACING)  # from here on, any run finishes it
        _sync(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _finish_replacing(folder)


def latest_previous(folder: Path) -> Path:
    names = (path.name for path in folder.glob(f"{_PREVIOUS}/*"))
    return folder / _PREVIOUS / str(max(map(int, filter(str.isdecimal, names)), default=0))


def _finish_replacing(folder: Path) -> frozenset[str]:
    """All old files go before a new one comes, so no key is ever beside another's tokens."""
    replacing = folder / _REPLACING
    if not replacing.exists():
        return frozenset()
    if (replacing / "old").exists():
        for name in _secrets_in(replacing / "old"):
            (folder / name).unlink(missing_ok=True)
        _sync(folder)
        latest = latest_previous(folder)
        _make_private(latest.parent)
        (replacing / "old").rename(latest.with_name(str(int(latest.name) + 1)))
        _sync(latest.parent)
    names = _secrets_in(replacing / "new")
    for name in names:
        with suppress(FileExistsError):
            os.link(replacing / "new" / name, folder / name)
    _sync(folder)
    shutil.rmtree(replacing.rename(folder / (_STAGING + secrets.token_hex(8))))
    return names


def _secrets_in(folder: Path) -> frozenset[str]:
    return frozenset(path.name for path in folder.iterdir()) - {".gitignore"}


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
