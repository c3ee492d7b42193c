"""Expands ranges, and keeps count: a few characters can stand for more names than fit in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hacfg.diagnostics import Span, limits
from hacfg.diagnostics.limits import Budget
from hacfg.model import hostlist


class Totals:
    def __init__(self) -> None:
        fix = "name a large range once, as a role or a `group`, and use that name"
        self.names = Budget(limits.RANGE_NAMES, "the site spells out more than {} names", fix)
        self.characters = Budget(
            limits.RANGE_CHARACTERS, "the site's ranges come to more than {} characters", fix
        )
        self.operands = Budget(
            limits.SET_OPERANDS,
            "`-` and `&` work on more than {} hosts in all",
            "work a set out once, in a `group`; write `a - [b, c]` for `a - b - c`",
        )


# Native options read ranges too, far from the resolver and with only a value in hand.
_totals: ContextVar[Totals] = ContextVar("totals")


@contextmanager
def counted_together() -> Iterator[None]:
    token = _totals.set(Totals())
    try:
        yield
    finally:
        _totals.reset(token)


def totals() -> Totals:
    """Those of the site that is being compiled. Afterwards each use stands alone."""
    return _totals.get(None) or Totals()


def expand(text: str, span: Span) -> list[str]:
    """Raises ValueError for a range that is ill-formed, or too large by itself."""
    if "[" not in text and "," not in text and 0 < len(text) <= limits.NAME_LENGTH:
        return [text]
    spent, names = totals(), list[str]()
    for pattern in map(hostlist.Pattern.parse, hostlist.split(text)):
        if pattern.longest > limits.NAME_LENGTH:
            raise ValueError(f"a name has more than {limits.NAME_LENGTH} characters")
        spent.names.spend(pattern.size, span)
        spent.characters.spend(pattern.size * pattern.longest, span)
        names += pattern.names()
    if len(names) > limits.HOSTS:
        raise ValueError(f"it has more than {limits.HOSTS:,} names")
    return names
