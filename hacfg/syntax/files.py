"""Reads text files, however an editor saved them."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from attrs import field, frozen
from charset_normalizer import from_bytes

from hacfg.diagnostics import Code, Diagnostic, DiagnosticError, Source, Span, error, limits
from hacfg.diagnostics.limits import OverLimit

# Of those that fit a file, the lowest rank wins. The library's own favourite would be Windows-1252
# for some valid UTF-8. Latin-1 has the five bytes that Windows-1252 lacks.
_RANKS = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "latin_1": 2}
_RANKS |= {"utf_16_le": 3, "utf_16_be": 3}  # without a byte order mark
_NOT_1252 = (  # a character in UTF-8, or one of those five bytes
    rb"([\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
    rb"|[\x81\x8d\x8f\x90\x9d])"
)


@frozen(eq=False)
class TextFile(Source):
    """A file's text, with LF line ends and no byte order mark, and how it was saved."""

    data: bytes = field(repr=False)
    encoding: str  # empty if none fits

    @property
    def is_wide(self) -> bool:
        return self.encoding.startswith(("utf_16", "utf_32"))

    def at_byte(self, offset: int) -> Span:
        """The character there, in a file that is not wide."""
        at = len(_with_line_feeds(self.data[:offset].decode(self.encoding).lstrip("\ufeff")))
        return self.span(at, at + 1)

    def unreadable(self) -> Diagnostic | None:
        """Why `text` is not the file's text at all."""
        if self.data.startswith((b"\xff\xfe", b"\xfe\xff")) and not self.is_wide:
            message = "the file starts as UTF-16 or UTF-32, but is cut short or damaged"
        elif not self.encoding:
            message = "the file is not text in UTF-8, UTF-16 or Windows-1252"
        else:
            return None
        fix = "restore it, or repair it in an editor and save it as UTF-8"
        return error(Code.UNREADABLE_FILE, message, Span.of_file(self.name), help=fix)

    def misread(self, *, in_comments: bool) -> Diagnostic | None:
        """The first sign that a file which is not UTF-8 is not all Windows-1252 either."""
        pattern = _NOT_1252 if in_comments else rb"(?m)^(?![ \t]*#).*?" + _NOT_1252
        if self.encoding.startswith("utf") or not (found := re.search(pattern, self.data)):
            return None
        message, fix = "the file is neither UTF-8 nor Windows-1252", "convert it to UTF-8"
        others = (n for n, each in enumerate(self.data.splitlines(), 1) if not is_utf8(each))
        if is_utf8(found[1]) and (line := next(others, None)):
            message = f"the file mixes encodings: this character is UTF-8, but line {line} is not"
            fix = f"retype the accents and symbols on line {line}, and save the file as UTF-8"
        return error(Code.UNREADABLE_FILE, message, self.at_byte(found.start(1)), help=fix)


def decode(name: str, data: bytes) -> TextFile:
    """Ask `unreadable` and `misread` whether the text can be trusted."""
    fitting = from_bytes(
        data,
        cp_isolation=list(_RANKS),
        preemptive_behaviour=False,  # a `coding:` comment has no say
        steps=1,
        chunk_size=256,
        threshold=2.0,  # far messier than a config, but less so than UTF-16 read byte by byte
    )
    match = min(fitting, key=lambda each: _RANKS[each.encoding], default=None)
    text, encoding = (str(match), match.encoding) if match else ("", "")
    return TextFile(name, _with_line_feeds(text.lstrip("\ufeff")), data, encoding)


def decode_site(name: str, data: bytes, *, keeps_comments: bool = False) -> Source:
    """Raises DiagnosticError rather than let a misread character into the output."""
    file = decode(name, data)
    if finding := file.unreadable() or file.misread(in_comments=keeps_comments):
        raise DiagnosticError(finding)
    return file


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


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


def site_files(top: Path, most_folders: int | None = None) -> Iterator[Path]:
    """The .hac files under a folder, less links and those in hidden folders."""
    for folder, subfolders, names in islice(os.walk(top), most_folders):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        found = (Path(folder, name) for name in sorted(names) if name.endswith(".hac"))
        yield from (path for path in found if not os.path.islink(path))  # noqa: PTH114
