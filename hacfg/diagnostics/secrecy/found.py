"""A stretch of text that is a secret, or may be."""

from typing import NamedTuple

PASSWORD, TOKEN, KEY = "a password", "a token", "a key"

_LOOK_BACK = 400  # keeps the work on a very long line in proportion to its length


class Found(NamedTuple):
    start: int
    end: int
    kind: str
    certain: bool = True


def line_before(text: str, offset: int) -> str:
    return text[max(0, offset - _LOOK_BACK) : offset].rpartition("\n")[2]


def is_in_comment(before: str) -> bool:
    """Given what precedes it on its line."""
    return before.lstrip().startswith(("#", "-- ", "//", ";")) or " # " in before
