"""Phrases that many messages share."""

from collections.abc import Iterable, Sequence


def closest(name: str, known: Iterable[str]) -> str | None:
    """A case-blind match, or else the nearest name within a third of this one's length."""
    from rapidfuzz import distance, process  # only a run with mistakes pays for the import

    match = process.extractOne(
        name,
        sorted(known),
        scorer=distance.OSA.distance,
        processor=str.lower,
        score_cutoff=max(len(name) // 3, 1),
    )
    return match[0] if match else None


def did_you_mean(name: str, known: Iterable[str], otherwise: str | None = None) -> str | None:
    match = closest(name, known)
    return f"did you mean `{match}`?" if match else otherwise


def in_words(items: Iterable[str], conjunction: str = "and") -> str:
    *leading, last = list(items) or ["none"]
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last


def first_in_words(items: Sequence[str], most: int) -> str:
    """`a, b and 3 more`."""
    more = [f"{len(items) - most} more"] if items[most:] else []
    return in_words([*items[:most], *more])


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"
