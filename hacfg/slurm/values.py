"""One `Key=value` of a native file, and the ways in which Slurm reads its text."""

import math
import re
from functools import lru_cache
from itertools import chain

from attrs import define, field

from hacfg.diagnostics import Span
from hacfg.diagnostics.limits import HOSTS
from hacfg.model import hostlist
from hacfg.slurm.read import PAIR, Line

UNLIMITED = math.inf
_LEVELS = ("quiet", "fatal", "error", "info", "verbose", "debug", *(f"debug{n}" for n in "2345"))
LOG_LEVELS = {str(number): name for number, name in enumerate(_LEVELS)}

_C_INTEGER = re.compile(
    r"([-+]?)(?:0[xX]([0-9a-fA-F]{1,16})|(0[0-7]{0,22})|([1-9][0-9]{0,19}))([kK]?)"
)
_ITEM = re.compile(r"(?:\[[^][]*\]|\([^()]*\)|[^,])++")
_PATTERN = re.compile(r"(?:\[[^][]*\]|[^,\s])++")
_PLAIN_NAME = re.compile(r"[^][,\s]+")
_BOOLEANS = dict.fromkeys(("yes", "up", "true", "1"), True)
_BOOLEANS |= dict.fromkeys(("no", "down", "false", "0"), False)


@define(eq=False)
class Value:
    """An assignment. Each reading of its text is None where Slurm cannot read it so."""

    name: str  # as the catalog spells it today: `CPUs` for `procs`. An unknown key, as written
    text: str  # without quotes and escapes
    spelling: str  # the key as it was written
    _line: Line = field(repr=False)
    _position: int = field(repr=False)  # spans are made on demand: there may be a million values

    @property
    def _found(self) -> re.Match[str]:
        found = PAIR.match(self._line.text, self._position)
        assert found
        return found

    @property
    def key_span(self) -> Span:
        return self._line.span(*self._found.span(1))

    @property
    def span(self) -> Span:
        """Of the value."""
        found = self._found
        return self._line.span(*found.span(found.lastindex or 0))

    @property
    def line_span(self) -> Span:
        """Of its line, with any continuations and without any comment."""
        return self._line.span(0, len(self._line.text))

    def span_of(self, part: str) -> Span:
        """Of an item or flag, whatever its case; of the whole value if it is not there."""
        inside = re.search(rf"(?i)(?<![\w-]){re.escape(part)}(?![\w-])", self.text)
        if not inside:
            return self.span
        found = self._found
        start = found.start(found.lastindex or 0)
        return self._line.span(start + inside.start(), start + inside.end())

    @property
    def items(self) -> list[str]:
        """Split at the commas outside brackets."""
        return list_items(self.text)

    @property
    def flags(self) -> dict[str, str]:
        """Lower-case name to argument, which is "" if there is none. Slurm finds the first."""
        flags: dict[str, str] = {}
        for item in self.items:
            name, _, argument = item.lstrip("=").partition("=")  # `Key==flag` works
            flags.setdefault(name.lower(), argument)
        return flags

    @property
    def integer(self) -> int | float | None:
        """In C notation, so `010` is 8 and `4k` is 4096. The only float is UNLIMITED."""
        if self.text.lower() in ("unlimited", "infinite"):
            return UNLIMITED
        return c_integer(self.text)

    @property
    def boolean(self) -> bool | None:
        return boolean(self.text)

    @property
    def seconds(self) -> int | float | None:
        """Of a time such as MaxTime, where `90` is minutes; not rounded up to a minute.

        A timeout that is a plain count of seconds is an `integer`.
        """
        if self.text.lower() in ("unlimited", "infinite", "-1"):
            return UNLIMITED
        return time_in_seconds(self.text)

    @property
    def hosts(self) -> tuple[str, ...] | None:
        """A host list, in order and with any repeats."""
        try:
            return expand_hosts(self.text)
        except ValueError:
            return None


def whole_number(value: Value | None) -> int | None:
    """None also for UNLIMITED."""
    number = value.integer if value else None
    return number if isinstance(number, int) and number >= 0 else None


def list_items(text: str) -> list[str]:
    return [item for found in _ITEM.findall(text) if (item := found.strip())]


def boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower())


def c_integer(text: str) -> int | None:
    found = _C_INTEGER.fullmatch(text)
    if not found:
        return None
    sign, hexadecimal, octal, decimal, kilo = found.groups()
    number = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal)
    return number * (-1 if sign == "-" else 1) * (1024 if kilo else 1)


def time_in_seconds(text: str) -> int | None:
    time = re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})", text)
    if not time:
        return None
    numbers = list(map(int, time[2].split(":")))
    scales = (3600, 60, 1) if time[1] or len(numbers) == 3 else (60, 1)
    clock = sum(number * scale for number, scale in zip(numbers, scales, strict=False))
    return int(time[1] or 0) * 86400 + clock


def retention(text: str) -> tuple[int, str] | None:
    """A count and its unit, of which the first letters will do. A bare number is months."""
    found = re.fullmatch(r"([0-9]{1,9})([a-z]*)", text.lower())
    units = (unit for unit in ("months", "hours", "days") if found and unit.startswith(found[2]))
    return (int(found[1]), unit) if found and (unit := next(units, None)) else None


def gres_count(text: str) -> int | None:
    """Unlike memory, it may end in K, M, G, T or P."""
    found = re.fullmatch(r"(?i)([0-9]{1,20})(?:([kmgtp])(i?b)?)?", text)
    if not found:
        return None
    power = "kmgtp".index(found[2].lower()) + 1 if found[2] else 0
    base = 1000 if (found[3] or "").lower() == "b" else 1024
    return int(found[1]) * int(base**power)


def number_ranges(text: str) -> list[range]:
    """Of a list such as `0-3,8`: in order, and merged where they touch. Empty if malformed."""
    items = text.strip("[]").split(",")
    ends = [re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", item) for item in items]
    merged: list[range] = []
    for first, last in sorted((int(it[1]), int(it[2] or it[1])) for it in filter(None, ends)):
        before = merged.pop() if merged and first <= merged[-1].stop else range(first, first)
        merged.append(range(before.start, max(before.stop, last + 1)))
    return merged if all(ends) and all(merged) else []


def host_patterns(text: str) -> list[str]:
    return _PATTERN.findall(text)


@lru_cache(maxsize=256)  # a partition often lists the nodes of one line
def expand_hosts(text: str) -> tuple[str, ...]:
    """Raises ValueError with the reason."""
    if _PLAIN_NAME.fullmatch(text):
        return (text,)
    patterns = host_patterns(text)
    if re.search(r"[][]", re.sub(r"\[[^][]*\]", "", text)):
        raise ValueError("its brackets do not match")
    if len(patterns) > 1 and sum(hostlist.Pattern.parse(it).size for it in patterns) > HOSTS:
        raise ValueError(f"it has more than {HOSTS:,} names")
    return tuple(chain.from_iterable(map(hostlist.expand, patterns)))
