"""Markdown in which a site's own text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

WARNING_SIGN = "⚠"


def code(text: str) -> str:
    """A code span in a table cell, whatever backticks and bars the text has."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text or text != text.strip() else ""
    return fence + padding + text.replace("|", "\\|") + padding + fence


def codes(texts: Iterable[str]) -> str:
    return ", ".join(map(code, texts))


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows. Columns are not padded, so that one change touches one line."""
    body = list(rows)
    lines = (heads, ["---"] * len(heads), *body) if body else ()
    return "\n".join(f"| {' | '.join(row)} |" for row in lines)


def section(title: str, *paragraphs: str) -> Iterator[str]:
    if any(paragraphs):
        yield f"## {title}"
        yield from filter(None, paragraphs)
