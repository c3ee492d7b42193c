"""Finds the parts of a text that a template engine has yet to fill in."""

import re
from bisect import bisect_right

_DELIMITERS = ((r"\{\{", r"\}\}"), (r"\{%", r"%\}"), (r"\{#", r"#\}"), ("<%", "%>"))
# A tag ends before the next of its kind, or a run of unclosed ones would take long.
_TAG = re.compile(
    "|".join(f"{start}(?:(?!{start}).){{0,2000}}?{end}" for start, end in _DELIMITERS), re.DOTALL
)
_OPENS = re.compile(
    r"(?s)(?:\{[{%]|<%)[-+]?\s*(?:(?:if|unless|for|range|with|macro|case)\b|.*\bdo\b\s*(?:\|.*\|)?\W*$)"
)
_CLOSES = re.compile(r"(?:\{[{%]|<%)[-+]?\s*end(?:if|for|with|macro)?\b")
# What sed, envsubst or a reader is to replace. `$X` within a value is left alone: Slurm takes it.
_PLACEHOLDER = re.compile(
    r"\$\{\w++[^}]{0,80}\}|\$\(|(?:^|[=\[-])\s*\$[A-Za-z_]|@[A-Za-z_]\w+@|%%?[A-Z_]{3,}%"
    r"|\b__[A-Z][A-Z_]+__|<[A-Za-z][\w .-]*>"
)


def regions(text: str) -> list[range]:
    """Tags, and the blocks between them, whose lines may come out once, often or never."""
    found: list[range] = []
    depth = 0
    for tag in _TAG.finditer(text):
        start = found.pop().start if depth else tag.start()
        found.append(range(start, tag.end()))
        depth = max(depth + bool(_OPENS.match(tag[0])) - bool(_CLOSES.match(tag[0])), 0)
    return found


def overlap(regions: list[range], first: int, last: int) -> bool:
    index = bisect_right(regions, last, key=lambda region: region.start)
    return index > 0 and regions[index - 1].stop > first


def has_placeholder(line: str) -> bool:
    """Quoted text is skipped: it may be meant for a shell, as in InteractiveStepOptions."""
    return bool(re.search(r"[$@%<]|__", line) and _PLACEHOLDER.search(re.sub(r'"[^"]*"', "", line)))
