"""Patterns of names in families.toml and prerequisites.toml, such as `JOB_<NAME>_{ARGS,ENV}`."""

import re
from collections.abc import Iterator

NAME = "<NAME>"


def alternatives(patterns: str) -> tuple[str, ...]:
    """Splits at blanks, and multiplies out braces as a shell does."""
    return tuple(each for word in patterns.split() for each in _without_braces(word))


def _without_braces(word: str) -> Iterator[str]:
    if not (found := re.search(r"\{([^{}]*)\}", word)):
        yield word
        return
    for choice in found[1].split(","):
        yield from _without_braces(word[: found.start()] + choice + word[found.end() :])


def name_in(text: str, pattern: str) -> str | None:
    """What stands for <NAME>, which is "" if the pattern has none. None if it does not fit."""
    head, placeholder, tail = pattern.partition(NAME)
    key = text.upper()
    if not placeholder:
        return "" if key == pattern else None
    fits = len(key) > len(head + tail) and key.startswith(head) and key.endswith(tail)
    return text[len(head) : len(text) - len(tail)] if fits else None
