"""The ways to save a config file that a daemon cannot read."""

import codecs
import re
from collections.abc import Iterator

from hacfg.diagnostics import Code, Diagnostic, Source, error
from hacfg.syntax.files import decode

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LONE_RETURN = re.compile(rb"\r(?![ \t\r]*+(?:\n|\Z))")


def check_encoding(source: Source, data: bytes) -> Iterator[Diagnostic]:
    """What `decode` forgives and a daemon does not. All of them take CRLF and Latin-1."""
    at, fix = 0, "save it as UTF-8, without a byte order mark"
    if data.startswith(_WIDE_MARKS) or data[:64].count(0) > len(data[:64]) // 4:
        message = "the file is saved as UTF-16 or UTF-32, which the daemon cannot read"
    elif data.startswith(codecs.BOM_UTF8):
        message = "the file starts with a byte order mark, which the daemon cannot read"
    elif found := _LONE_RETURN.search(data):
        at = len(decode("", data[: found.start()]).text)
        message = "a carriage return alone ends this line, so the daemon reads on into the next"
        fix = "save it with LF line endings"
    else:
        return
    end = len(source.text)
    yield error(Code.SYNTAX_ERROR, message, source.span(min(at, end), min(at + 1, end)), help=fix)
