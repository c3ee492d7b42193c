"""What hacfg cannot read in a config, where that differs or may now have another effect."""

from collections.abc import Iterator
from typing import NamedTuple

from hacfg.htcondor.config import Config
from hacfg.plan.compare.htcondor.configs import readings
from hacfg.plan.compare.htcondor.dependence import grounds_of, references


class Unread(NamedTuple):
    text: str  # with its conditions
    reason: str
    later: frozenset[str]  # the names that are set after it, and so override what it sets
    rank: int  # among the others


def unread_in(config: Config) -> dict[str, Unread]:
    """By all that tells one from another."""
    found: dict[str, Unread] = {}
    for each in readings(config):
        for rank, gap in enumerate(each.gaps):
            earlier, later = each.definitions[: gap.position], each.definitions[gap.position :]
            tested = (*gap.conditions, *references(gap.subject))
            conditions = f" if {' and '.join(gap.conditions)}" if gap.conditions else ""
            text = "; ".join([gap.subject + conditions, *grounds_of(tested, earlier, each)])
            names = frozenset(line.key for line in later if line.given)
            found[text] = Unread(text, gap.reason, names, rank)
    return found


def reordered(old: dict[str, Unread], new: dict[str, Unread]) -> Iterator[Unread]:
    """Those that both sides have, but in another order."""
    before, after = (
        sorted((text for text in side if text in old and text in new), key=lambda t: side[t].rank)
        for side in (old, new)
    )
    return (new[now] for was, now in zip(before, after, strict=True) if was != now)
