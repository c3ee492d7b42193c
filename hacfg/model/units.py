"""Sizes and durations."""

import re
from fractions import Fraction
from typing import NewType

Bytes = NewType("Bytes", int)
Seconds = NewType("Seconds", int)

BYTES_PER = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40, "PiB": 2**50}
SECONDS_PER = {
    "w": Fraction(604800),
    "d": Fraction(86400),
    "h": Fraction(3600),
    "m": Fraction(60),
    "s": Fraction(1),
    "ms": Fraction(1, 10**3),
    "us": Fraction(1, 10**6),
}

_NUMBER = r"[0-9]{1,18}(?:\.[0-9]{1,9})?"
_QUANTITY = re.compile(rf"({_NUMBER}) ?([A-Za-z]+)")
_SPELT_OUT = {
    "w": "weeks?|wks?",
    "d": "days?",
    "h": "hours?|hrs?",
    "m": "minutes?|mins?",
    "s": "seconds?|secs?",
}


def parse_size(text: str) -> Fraction | None:
    """`256GiB` in bytes."""
    found = _QUANTITY.fullmatch(text)
    if not found or found[2] not in BYTES_PER:
        return None
    return Fraction(found[1]) * BYTES_PER[found[2]]


def parse_duration(text: str) -> Fraction | None:
    """`1h30m` in seconds. Each unit may stand once, the largest first."""
    parts = _QUANTITY.findall(text)
    units = [unit for _, unit in parts]
    if not parts or "".join(map("".join, parts)) != text:
        return None
    if units != [unit for unit in SECONDS_PER if unit in units]:
        return None
    return sum((Fraction(number) * SECONDS_PER[unit] for number, unit in parts), Fraction())


def size_fix(text: str) -> str:
    if found := re.fullmatch(rf"(?i)({_NUMBER}) ?([KMGTP])i?B?", text):
        return f"write `{found[1]}{found[2].upper()}iB`: the schedulers count in powers of 1024"
    return "write a number and a unit, such as `4000MiB` or `256GiB`"


def duration_fix(text: str) -> str:
    fixed = text.lower().replace(" ", "")
    for unit, names in _SPELT_OUT.items():
        fixed = re.sub(names, unit, fixed)
    if parse_duration(fixed) is not None:
        return f"write `{fixed}`"
    return "write a number and a unit, such as `30s`, `5m`, `1h30m` or `2d`"


def format_duration(seconds: int) -> str:
    parts = []
    for unit in "dhms":
        count, seconds = divmod(seconds, int(SECONDS_PER[unit]))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
