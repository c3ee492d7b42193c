"""Host ranges as Slurm writes them: `r[01-50]n[01-40]` to names, and back."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, product
from math import prod

from hacfg.diagnostics import in_words

MOST_HOSTS = 2_000_000
_LONGEST_RANGE = 64 * 1024  # Slurm refuses a longer one
_MOST_BRACKETS = 2  # with more, Slurm counts up the first one before the second
_BRACKETS = re.compile(r"\[([^][]*)\]")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_NUMBER = re.compile(r"([0-9]+)")


def expand(pattern: str) -> list[str]:
    """The names in order, the rightmost range fastest. Raises ValueError with the reason."""
    pieces = _BRACKETS.split(pattern)
    if len(pieces) == 1:
        return pieces
    ranges = [[_parse_range(part) for part in piece.split(",")] for piece in pieces[1::2]]
    if prod(sum(len(numbers) for numbers, _ in group) for group in ranges) > MOST_HOSTS:
        raise ValueError(f"it has more than {MOST_HOSTS:,} names")
    choices = [
        [f"{number:0{width}}{text}" for numbers, width in group for number in numbers]
        for group, text in zip(ranges, pieces[2::2], strict=True)
    ]
    return list(map("".join, product(pieces[:1], *choices)))


def expand_all(hostlist: str) -> list[str]:
    """The same for a comma-separated list of patterns."""
    return [name for pattern in split(hostlist) for name in expand(pattern)]


def is_numeric(address: str) -> bool:
    """Whether it is written as an IP address rather than as a name."""
    return ":" in address or address.replace(".", "").isdigit()


def split(hostlist: str) -> list[str]:
    """The patterns of a comma-separated host list."""
    return re.findall(r"(?:\[[^]]*\]|[^,])+", hostlist)


def _parse_range(text: str) -> tuple[range, int]:
    found = _RANGE.fullmatch(text)
    if not found:
        raise ValueError(f"`{text}` is neither a number nor `low-high`")
    low, high = found[1], found[2] or found[1]
    if int(high) < int(low):
        raise ValueError(f"`{text}` counts down")
    return range(int(low), int(high) + 1), len(low)  # the lower bound sets the width


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted with node9 before node10."""
    return sorted(names, key=lambda name: (_NUMBER.sub(lambda n: n[0].zfill(20), name), name))


def fold(names: Iterable[str], *, suffixes: bool = True) -> list[str]:
    """Patterns that expand to exactly these names, in this order, here and in Slurm.

    Without `suffixes` no text follows the last bracket, which Slurm before 23.11 cannot read.
    """
    patterns: list[str] = []
    # Split around numbers, a name has text at even places and numbers at odd ones.
    for _, run in groupby(map(_NUMBER.split, names), key=lambda pieces: pieces[::2]):
        rows = [tuple(pieces) for pieces in run]
        for place in reversed(range(1, len(rows[0]), 2)):
            rows = list(_fold_place(rows, place, suffixes))
        patterns.extend(map("".join, rows))
    return patterns


def _fold_place(
    rows: list[tuple[str, ...]], place: int, suffixes: bool
) -> Iterator[tuple[str, ...]]:
    """Merges neighbours that differ only in the number at `place`."""
    for (head, tail), run in groupby(rows, key=lambda row: (row[:place], row[place + 1 :])):
        numbers = [row[place] for row in run]
        rest = "".join(tail)
        readable = suffixes or not rest or rest.endswith("]")
        readable = readable and rest.count("[") < _MOST_BRACKETS
        if len(numbers) > 1 and readable and max(map(len, numbers)) <= 9:
            yield (*head, f"[{','.join(_ranges(numbers))}]", *tail)
        else:
            yield from ((*head, number, *tail) for number in numbers)


def _ranges(numbers: list[str]) -> Iterator[str]:
    low = high = numbers[0]
    for number in numbers[1:]:
        follows = number == str(int(high) + 1).zfill(len(low))
        if not follows or int(number) - int(low) >= _LONGEST_RANGE:
            yield low if low == high else f"{low}-{high}"
            low = number
        high = number
    yield low if low == high else f"{low}-{high}"


def compact(names: Iterable[str], *, suffixes: bool = True) -> str:
    """A set of names as one host list."""
    return ",".join(fold(natural_order(names), suffixes=suffixes))


def describe(names: Iterable[str]) -> str:
    """Hosts for a message: a few by name, many as ranges."""
    ordered = natural_order(names)
    patterns = ordered if len(ordered) <= 3 else fold(ordered)
    return in_words(patterns if len(patterns) <= 5 else [*patterns[:4], "others"])
