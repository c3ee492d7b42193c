"""What a companion file holds: a program, text, or bytes that hacfg must not touch."""

import codecs
import re

from hacfg.model.topology import pure_path
from hacfg.syntax.files import decode, is_utf8

SCRIPT, ELF = b"#!", b"\x7fELF"

# Text that a POSIX host's own programs read, besides scripts and whatever is under /etc.
_POSIX_SUFFIXES = (".awk", ".bash", ".conf", ".config", ".csh", ".lua", ".pl", ".py", ".sh")
# Formats in which CRLF is right, wherever the file is kept.
_CRLF_SUFFIXES = (".bat", ".cmd", ".csv", ".ps1", ".reg", ".vbs")
_CONTROL = rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f]"


def is_program(content: bytes) -> bool:
    """Whether Linux can execute it."""
    return content.startswith((SCRIPT, ELF))


def is_text(content: bytes) -> bool:
    return not re.search(_CONTROL, content)


def as_installed(path: str, content: bytes) -> bytes:
    """Undoes what Windows does to the text of a POSIX host: CRLF, a byte order mark and UTF-16.

    Anything else stays as it is, as does a script whose first line ends in LF alone: a CRLF
    further down may be meant, and no checkout puts one there.
    """
    if not path.startswith("/"):
        return content
    text = _narrowed(content).removeprefix(codecs.BOM_UTF8)
    if text.startswith(SCRIPT):
        has_crlf = b"\r" in text.partition(b"\n")[0]
        return (_with_line_feeds(text) if has_crlf else text) if is_text(text) else content
    return _with_line_feeds(text) if _is_posix_text(path, text) else content


def _narrowed(content: bytes) -> bytes:
    """UTF-16 and UTF-32 as UTF-8. Bytes that only look like them give little ASCII."""
    file = decode("", content)
    mostly_ascii = 2 * len(file.text.encode("ascii", errors="ignore")) > len(file.text)
    narrow = file.text.encode()
    return narrow if file.is_wide and mostly_ascii and is_text(narrow) else content


def _is_posix_text(path: str, text: bytes) -> bool:
    suffix = pure_path(path).suffix.lower()
    if suffix in _CRLF_SUFFIXES or not (path.startswith("/etc/") or suffix in _POSIX_SUFFIXES):
        return False
    return is_text(text) and is_utf8(text)


def _with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n" if b"\n" in text else b"\r", b"\n")
