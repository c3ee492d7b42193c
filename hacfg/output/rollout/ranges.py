"""Slurm's host ranges, as Ansible and ClusterShell write them."""

import re
from collections.abc import Iterable, Iterator
from itertools import product

_BRACKETS = re.compile(r"\[([^]]*)\]")


def for_ansible(patterns: Iterable[str]) -> Iterator[str]:
    """A bracket holds one range there, so `n[1-3,7]` is two patterns."""
    for pattern in patterns:
        choices = (
            [low if low == high else f"[{low}:{high}]" for low, high in _ranges(piece)]
            if at % 2
            else [piece]
            for at, piece in enumerate(_BRACKETS.split(pattern))
        )
        yield from map("".join, product(*choices))


def for_clustershell(patterns: Iterable[str]) -> str:
    return _BRACKETS.sub(lambda found: _clustershell_bracket(found[1]), ",".join(patterns))


def _clustershell_bracket(bracket: str) -> str:
    ranges = (low if low == high else f"{low}-{high}" for low, high in _ranges(bracket))
    return f"[{','.join(ranges)}]"


def _ranges(bracket: str) -> Iterator[tuple[str, str]]:
    """Both tools refuse a range that outgrows its padding, such as 08-100."""
    for part in bracket.split(","):
        low, _, high = part.partition("-")
        if low.startswith("0") and 1 < len(low) < len(high):
            yield low, "9" * len(low)
            low = str(10 ** len(low))
        yield low, high or low
