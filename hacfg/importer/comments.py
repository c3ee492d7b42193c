"""The comments of native files that explain something."""

import re

from hacfg.diagnostics import Span
from hacfg.diagnostics.render import printable
from hacfg.diagnostics.secrecy import may_hold_secret
from hacfg.native.render import BANNER

_DISABLED = re.compile(r"[A-Za-z][\w.]*\s*\+?=|(?i:use\s+\w+\s*:|include\s+\S+$)|,\w")
_TRAILING = re.compile(r"[ \t]*#(.*)")
LEGAL = re.compile(r"(?i)copyright|licen[sc]ed under|the licen[sc]e|SPDX")
# The headers of upstream's sample files, which say nothing of a site.
SAMPLE_HEADER = re.compile(
    r"(?i)configurator|man page|^slurm cgroup support conf|^example \w+\.conf|put this file on all"
)


def above(span: Span) -> list[str]:
    """The comment lines just above a statement, without disabled settings and rulers."""
    return explanation(_paragraphs(span)[-1])


def paragraphs_above(span: Span) -> list[list[str]]:
    """The same, for each run of comment lines since the statement before it."""
    return [kept for lines in _paragraphs(span) if (kept := explanation(lines))]


def beside(span: Span) -> str:
    """The comment at the end of a statement's last line."""
    text = span.source.text
    found = _TRAILING.match(text, span.end) if text and not is_generated(text) else None
    return cleaned(found[1]) if found else ""


def is_generated(text: str) -> bool:
    return text.startswith(f"# {BANNER}")


def _paragraphs(span: Span) -> list[list[str]]:
    """The runs of comment lines above a statement. The last is adjacent, and may be empty."""
    source, found = span.source, [list[str]()]
    if not source.text or is_generated(source.text):
        return found
    for number in range(span.position[0] - 1, 0, -1):
        line = source.line(number).strip()
        if line.startswith("#"):
            found[-1].append(line.strip("# \t"))
        elif line:
            break
        else:
            found.append([])
    return [lines[::-1] for lines in reversed(found)]


def explanation(texts: list[str]) -> list[str]:
    # A comment before a disabled setting is about that one, unless it is a heading.
    disabled = [at for at, text in enumerate(texts) if _DISABLED.match(text)]
    headings = [text for text in texts[: disabled[0]] if text.isupper()] if disabled else []
    own = texts[disabled[-1] + 1 :] if disabled else texts
    return [kept for text in (*headings, *own) if (kept := cleaned(text))]


def cleaned(comment: str) -> str:
    """Empty if it says nothing, or may hold a password."""
    text = printable(comment.strip("# \t"))
    return "" if re.fullmatch(r"[\W_]*", text) or may_hold_secret(text) else text
