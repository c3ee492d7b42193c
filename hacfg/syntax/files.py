"""Reads text files, however an editor saved them."""

import codecs
import errno
import os
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hacfg.diagnostics import Source, Span, limits
from hacfg.diagnostics.limits import OverLimit

_MARKS = {  # the mark of UTF-32 begins like that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What `surrogateescape` makes of a byte that is no UTF-8, and what Windows means by that byte.
_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", errors="ignore") or chr(byte)
    for byte in range(0x80, 0x100)
}


def read_bytes(path: Path) -> bytes:
    """Like `Path.read_bytes`, but a device or pipe is refused instead of waited for."""
    if "\0" in str(path) or not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return path.read_bytes()


def real(path: str | Path) -> Path:
    """Without links. `Path.resolve` would raise on a loop of them, and on a zero byte."""
    return Path(path if "\0" in str(path) else os.path.realpath(path))


def check_size(size: int, name: object, span: Span) -> None:
    if size > limits.FILE_BYTES:
        message = f"`{name}` is larger than {limits.FILE_BYTES // limits.MIB} MiB"
        raise OverLimit(message, span, "check that it is the file you mean, and shorten it")


def decode(name: str, data: bytes) -> Source:
    wide = _wide_encoding(data)
    text = data.decode(wide, errors="replace") if wide else _narrow_text(data)
    return Source(name, text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of each ASCII character.
    start = data[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) // 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _narrow_text(data: bytes) -> str:
    """Byte by byte, so that a Latin-1 comment does not garble the UTF-8 around it."""
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("utf-8", errors="surrogateescape").translate(_WINDOWS_1252)


def site_files(top: Path, most_folders: int | None = None) -> Iterator[Path]:
    """The .hac files under a folder, less links and those in hidden folders."""
    for folder, subfolders, names in islice(os.walk(top), most_folders):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        found = (Path(folder, name) for name in sorted(names) if name.endswith(".hac"))
        yield from (path for path in found if not os.path.islink(path))  # noqa: PTH114
