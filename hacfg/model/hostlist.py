"""Host ranges as Slurm writes them: `r[01-50]n[01-40]` to names, and back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress, count, groupby, pairwise, product
from operator import itemgetter, ne
from typing import NamedTuple

from hacfg.diagnostics import in_words, limits

_LONGEST_RANGE = 64 * 1024  # Slurm refuses a longer one
_MOST_BRACKETS = 2  # with more, Slurm counts up the first one before the second
_BELOW_100 = [str(number) for number in range(100)]
_TWO_DIGITS = [number.zfill(2) for number in _BELOW_100]
_BRACKETS = re.compile(r"\[([^][]*)\]")
_PATTERN = re.compile(r"(?:[^[,]++|\[[^][]*\]|\[)++")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_NUMBER = re.compile(r"([0-9]+)")
_LAST_NUMBER = re.compile(r"(.*[^0-9]|)([0-9]+)([^0-9]*)", re.DOTALL)
_TO_ZEROS = str.maketrans("123456789", "0" * 9)
_EQUAL_LINES = re.compile(r"(.*\n)\1*+")
_PAST_EIGHT_RANGES = r"(\[(?:[^],]*,){8})[^]]*"


class Pattern(NamedTuple):
    """The text around its brackets, and in each bracket some ranges with their widths."""

    texts: list[str]
    brackets: list[Sequence[tuple[range, int]]]
    size: int
    longest: int  # of its names

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Raises ValueError with the reason."""
        pieces = _BRACKETS.split(text)
        if len(pieces) == 1:
            return cls(pieces, [], 1, len(text))
        brackets, size, longest = [], 1, sum(map(len, pieces[::2]))
        for piece in pieces[1::2]:
            ranges, numbers, digits = _parse_bracket(piece)
            brackets.append(ranges)
            size, longest = size * numbers, longest + digits
        if longest > limits.NAME_LENGTH:
            raise ValueError(f"its names have more than {limits.NAME_LENGTH} characters")
        if size > limits.HOSTS:
            raise ValueError(f"it has more than {limits.HOSTS:,} names")
        return cls(pieces[::2], brackets, size, longest)

    def names(self) -> list[str]:
        """In order, the rightmost range fastest."""
        head, *tails = self.texts
        if len(self.brackets) == 1:
            names: list[str] = []
            for numbers, width in self.brackets[0]:
                names += _numbered(head, numbers, width, tails[0])
            return names
        choices = [
            chain(*(_numbered("", numbers, width, tail) for numbers, width in ranges))
            for ranges, tail in zip(self.brackets, tails, strict=True)
        ]
        return list(map("".join, product([head], *choices)))


def expand(pattern: str) -> list[str]:
    return Pattern.parse(pattern).names() if "[" in pattern else [pattern]


def expand_all(hostlist: str) -> list[str]:
    """The same for a comma-separated list of patterns."""
    names: list[str] = []
    for pattern in split(hostlist):
        names += expand(pattern)
        if len(names) > limits.HOSTS:
            raise ValueError(f"it has more than {limits.HOSTS:,} names")
    return names


def _numbered(head: str, numbers: range, width: int, tail: str) -> list[str]:
    if "\n" in head + tail:
        return [f"{head}{number:0{width}}{tail}" for number in numbers]
    return _as_lines(head, numbers, width, tail).split("\n")


def _as_lines(head: str, numbers: range, width: int, tail: str) -> str:
    """A hundred at a time, since joining digits is much quicker than formatting numbers."""
    batches, start, stop = [], numbers.start, numbers.stop
    for hundreds in range(start // 100, (stop + 99) // 100):
        lead = str(hundreds or "").zfill(width - 2)
        endings = _TWO_DIGITS if lead or width > 1 else _BELOW_100
        stem, skipped = head + lead, hundreds * 100
        wanted = endings[start - skipped if start > skipped else 0 : stop - skipped]
        batches.append(stem + f"{tail}\n{stem}".join(wanted) + tail)
    return "\n".join(batches)


def labels(names: Sequence[str]) -> Sequence[str]:
    """Each name up to its first dot, in lower case. The same sequence, if that changes none."""
    text = "".join(names)
    if "." not in text and text == text.lower():
        return names
    return [name.partition(".")[0].lower() for name in names]


def is_numeric(address: str) -> bool:
    """Whether it is written as an IP address rather than as a name."""
    return ":" in address or address.replace(".", "").isdigit()


def split(hostlist: str) -> list[str]:
    """The patterns of a comma-separated host list."""
    return _PATTERN.findall(hostlist) if "," in hostlist or not hostlist else [hostlist]


@lru_cache(maxsize=64)  # a long list is measured, and then expanded
def _parse_bracket(inside: str) -> tuple[Sequence[tuple[range, int]], int, int]:
    """Its ranges, how many numbers they have, and the digits of the longest."""
    ranges, size, digits = [], 0, 0
    for text in inside.split(","):
        found = _RANGE.fullmatch(text)
        if not found:
            raise ValueError(f"`{text}` is neither a number nor `low-high`")
        width = len(found[1])  # the lower bound sets it
        low, high = int(found[1]), int(found[2] or found[1])
        if high < low:
            raise ValueError(f"`{text}` counts down")
        ranges.append((range(low, high + 1), width))
        size, digits = size + high + 1 - low, max(digits, width, len(str(high)))
    return ranges, size, digits


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted with node9 before node10."""
    return list(_in_order(tuple(names)))


@lru_cache(maxsize=256)
def _in_order(names: tuple[str, ...]) -> list[str]:
    blocks = sorted(map(sorted, _by_shape(names)), key=lambda block: natural_key(block[0]))
    ordered = list(chain(*blocks))
    if all(natural_key(one[-1]) < natural_key(other[0]) for one, other in pairwise(blocks)):
        return ordered
    return sorted(ordered, key=natural_key)


def natural_key(name: str) -> tuple[str, str]:
    return _NUMBER.sub(lambda number: number[0].zfill(20), name), name


def _by_shape(names: Sequence[str]) -> Iterable[list[str]]:
    """Names that differ only in the values of their digits. Among those, plain order is natural."""
    shapes, start = defaultdict[str, list[str]](list), 0
    for run in _EQUAL_LINES.finditer("\n".join([*names, ""]).translate(_TO_ZEROS)):
        end = start + (run.end() - run.start()) // len(run[1])
        shapes[run[1]] += names[start:end]
        start = end
    return filter(None, shapes.values())


def fold(names: Iterable[str], *, suffixes: bool = True) -> list[str]:
    """Patterns that expand to exactly these names, in this order, here and in Slurm.

    Without `suffixes` no text follows the last bracket, which Slurm before 23.11 cannot read.
    """
    return list(_fold(tuple(names), suffixes))


@lru_cache(maxsize=256)  # several files list the same hosts
def _fold(names: tuple[str, ...], suffixes: bool) -> list[str]:
    patterns: list[str] = []
    # Split around numbers, a name has text at even places and numbers at odd ones.
    for _, run in groupby(_fold_last_place(names, suffixes), key=lambda row: row[::2]):
        rows = list(run)
        is_done = len(rows) == 1 or any(map(_is_long, rows))
        for place in () if is_done else reversed(range(1, len(rows[0]) - 2, 2)):
            rows = list(_fold_place(rows, place, suffixes))
        patterns.extend(map("".join, rows))
    return patterns


def _is_long(row: tuple[str, ...]) -> bool:
    """Whether `expand` might refuse its names in a range. A folded number has up to 9 digits."""
    digits = sum(max(len(number), 9) for number in row[1:-2:2]) + 9
    return sum(map(len, row[::2])) + digits > limits.NAME_LENGTH


def _fold_last_place(names: Sequence[str], suffixes: bool) -> Iterator[tuple[str, ...]]:
    for (head, tail), run in groupby(_stretches(names), key=itemgetter(0, 1)):
        stretches, pieces = list(run), _NUMBER.split(head)
        if tail is None:
            yield from [(head,)] * len(stretches)
            continue
        ends = [(low, f"{int(low) + size - 1:0{len(low)}}") for *_, low, size in stretches]
        is_short = all(len(high) <= 9 for _, high in ends)
        is_short &= len(head) + len(tail) + 9 <= limits.NAME_LENGTH
        if is_short and (suffixes or not tail) and sum(each[3] for each in stretches) > 1:
            ranges = (low if low == high else f"{low}-{high}" for low, high in ends)
            yield (*pieces, f"[{','.join(ranges)}]", tail)
        else:
            for *_, low, size in stretches:
                numbers = _numbered("", range(int(low), int(low) + size), len(low), "")
                yield from ((*pieces, number, tail) for number in numbers)


def _stretches(names: Sequence[str]) -> Iterator[tuple[str, str | None, str, int]]:
    """Names whose last number counts up by one: the text around it, its start, and how many."""
    at, size = 0, 1
    while at < len(names):
        found = _LAST_NUMBER.fullmatch(names[at])
        if not found or len(found[2]) > 18:
            yield names[at], None, "", 1
            at += 1
            continue
        head, low, tail = found.groups()
        size = _counted_up(names, at, head, low, tail, likely=size)
        yield head, tail, low, size
        at += size


def _counted_up(names: Sequence[str], at: int, head: str, low: str, tail: str, likely: int) -> int:
    """For how many names from here. Racks are alike, so the last answer is the likely one."""
    size, step, most = 1, likely, min(_LONGEST_RANGE, len(names) - at)
    while size < most:
        given = names[at + size : at + min(size + step, most)]
        numbers = range(int(low) + size, int(low) + size + len(given))
        expected = _numbered(head, numbers, len(low), tail)
        agreeing = next(compress(count(), map(ne, given, expected)), len(given))
        size, step = size + agreeing, step * 2
        if agreeing < len(given):
            break
    return size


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
    shown = [re.sub(_PAST_EIGHT_RANGES, r"\1…", pattern) for pattern in patterns[:5]]
    return in_words(shown if len(patterns) <= 5 else [*shown[:4], "others"])
