"""Reads text files, however an editor saved them."""

import codecs
import errno
import stat
from pathlib import Path

from hacfg.diagnostics import Source


def read_bytes(path: Path) -> bytes:
    """Like `Path.read_bytes`, but a device or pipe is refused instead of waited for."""
    if "\0" in str(path) or not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return path.read_bytes()


def read_source(path: Path) -> Source:
    return decode(str(path), read_bytes(path))


def decode(name: str, data: bytes) -> Source:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        lines = data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        text = "".join(map(_decode_line, lines))
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n"))


def _decode_line(line: bytes) -> str:
    """Line by line, so that one Latin-1 comment does not garble the UTF-8 around it."""
    try:
        return line.decode("utf-8")
    except UnicodeDecodeError:
        return line.decode("latin-1")
