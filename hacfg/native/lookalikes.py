"""What word processors, web pages and other languages leave in a native file."""

import re
from collections.abc import Iterator

from hacfg.diagnostics import Code, Diagnostic, Span, warning

_SPACE = "[\u00a0\u2000-\u200a\u202f\u3000]"
_INVISIBLE = "[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
_FIXES = {
    _SPACE: "this has a no-break or wide space: type a plain one",
    _INVISIBLE: "this has an invisible character: type it again",
    "[\u2018-\u201f]": 'this has curly quotes: type straight ones, `"`',
    r"\A(?:;|//|/\*)": "a comment starts with `#`",
}


def lookalike_fix(unreadable: str) -> str | None:
    return next((fix for pattern, fix in _FIXES.items() if re.search(pattern, unreadable)), None)


def lookalike_warnings(name: str, value: str, span: Span) -> Iterator[Diagnostic]:
    """For a value that the daemon reads, but not as it looks."""
    if value.isascii():
        return
    if re.search(_SPACE, re.sub(r'"[^"]*"', "", value)):  # in quotes it may be meant
        message = f"the daemon takes what looks like a space for a part of `{name}`'s value"
        yield warning(Code.SYNTAX_ERROR, message, span, help=_FIXES[_SPACE])
    elif found := re.search(f"(?<![^ -~\t\n]){_INVISIBLE}", value):  # other scripts need some
        message = f"the daemon takes U+{ord(found[0]):04X} for a part of `{name}`'s value"
        yield warning(Code.SYNTAX_ERROR, message, span, help=_FIXES[_INVISIBLE])
