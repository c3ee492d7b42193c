"""Writes a file that the user maintains, such as a site."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, replace: bool) -> None:
    """Writes atomically. A file that is replaced keeps its mode, and a link to it stays."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".hacfg-{os.getpid()}")
    try:
        with temporary.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if replace and target.exists():
            _copy_permissions(target, temporary)
        else:
            target.touch(exist_ok=False)
        temporary.replace(target)
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _copy_permissions(target: Path, temporary: Path) -> None:
    target.open("ab").close()  # a read-only file is not to be changed
    status = target.stat()
    temporary.chmod(stat.S_IMODE(status.st_mode))
    with suppress(PermissionError):
        os.chown(temporary, status.st_uid, status.st_gid)
