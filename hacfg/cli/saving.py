"""Writes files that the user maintains, such as a site."""

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, replace: bool) -> None:
    """A file that is replaced keeps its mode, and a link to it stays."""
    write_together({path: content}, (), replace=replace)


def write_together(
    contents: Mapping[Path, bytes], programs: Collection[Path], *, replace: bool
) -> None:
    """Changes no file until all are ready, and leaves nothing behind if one is not."""
    ready: dict[Path, tuple[Path, Path]] = {}
    with ExitStack() as undo:
        for number, (path, content) in enumerate(contents.items()):
            target = Path(os.path.realpath(path))
            temporary = target.with_name(f".hacfg-{os.getpid()}-{number}")
            with _blaming(path):
                for folder in (each for each in reversed(target.parents) if not each.exists()):
                    folder.mkdir()
                    undo.callback(_remove, folder)
                temporary.touch(0o777 if path in programs else 0o666, exist_ok=False)
                undo.callback(_remove, temporary)
                with temporary.open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
                if replace and target.exists():
                    _copy_permissions(target, temporary)
                else:
                    target.touch(exist_ok=False)
                    undo.callback(_remove, target)
            ready[path] = temporary, target
        for path, (temporary, target) in ready.items():
            with _blaming(path):
                temporary.replace(target)
        undo.pop_all()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, str(path)) from None


def _remove(path: Path) -> None:
    with suppress(OSError):
        (path.rmdir if path.is_dir() else path.unlink)()


def _copy_permissions(target: Path, temporary: Path) -> None:
    target.open("ab").close()  # a read-only file is not to be changed
    status = target.stat()
    temporary.chmod(stat.S_IMODE(status.st_mode))
    with suppress(PermissionError):
        os.chown(temporary, status.st_uid, status.st_gid)
