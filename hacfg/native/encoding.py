"""The ways to save a config file that a daemon cannot read."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator

from attrs import evolve

from hacfg.diagnostics import Code, Diagnostic, Severity, error
from hacfg.syntax.files import TextFile

_LONE_RETURN = rb"\r(?![ \t\r]*+(?:\n|\Z))"


def check_encoding(file: TextFile) -> Iterator[Diagnostic]:
    """Every daemon takes CRLF, and any encoding that keeps ASCII as it is."""
    if finding := file.unreadable():
        yield finding
        return
    if finding := file.misread(in_comments=False):
        yield evolve(finding, severity=Severity.WARNING)
    span, fix = file.span(0, len(file.text[:1])), "save it as UTF-8, without a byte order mark"
    is_marked = file.data.startswith((BOM_UTF16_BE, BOM_UTF16_LE)) and file.encoding == "utf_16"
    if file.name.endswith(".yaml") and (is_marked or not file.is_wide):
        return  # libyaml goes by the byte order mark, and takes any line end
    if file.name.endswith(".lua") and not file.is_wide:
        return  # Lua takes any line end, and from 5.2 skips the mark
    if file.is_wide:
        message = "the file is saved as UTF-16 or UTF-32, which the daemon cannot read"
    elif file.data.startswith(BOM_UTF8):
        message = "the file starts with a byte order mark, which the daemon cannot read"
    elif found := re.search(_LONE_RETURN, file.data):
        span, fix = file.at_byte(found.start()), "save it with LF line endings"
        message = "a carriage return alone ends this line, so the daemon reads on into the next"
    else:
        return
    yield error(Code.SYNTAX_ERROR, message, span, help=fix)
