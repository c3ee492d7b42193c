"""Writes a file of the user's own."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, content: bytes, *, replace: bool) -> None:
    """Whole or not at all. A file that is replaced keeps its mode, and a link to it stays."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".hacfg-{os.getpid()}")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if replace and target.exists():
            _take_after(target, draft)
        else:
            target.touch(exist_ok=False)
        draft.replace(target)
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _take_after(target: Path, draft: Path) -> None:
    target.open("ab").close()  # a read-only file is not to be changed
    status = target.stat()
    draft.chmod(stat.S_IMODE(status.st_mode))
    with suppress(PermissionError):
        os.chown(draft, status.st_uid, status.st_gid)
