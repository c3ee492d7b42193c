"""Text that is fit to be shown."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from hacfg.diagnostics.secrecy.found import Found
from hacfg.diagnostics.secrecy.scan import scan, scan_option, secrets_in

STARS = "********"

_PLAIN_WORDS = r"[A-Za-z][a-z]*(?: [a-z]+)*|[0-9]{1,5}|\W*"
_SHORTEST = 4  # a shorter one is a part of too many words
_MOST_KNOWN = 200  # that are looked for away from their places, which takes time for each


def masked(text: str) -> str:
    """With a star for each character of what may be a secret, so that all else stays in place."""
    found = scan(text)
    certain = (text[each.start : each.end] for each in found if each.certain)
    known = KnownSecrets(islice(certain, _MOST_KNOWN))
    return starred(text, [*found, *known.repeats_in(text)])


def starred(text: str, found: Iterable[Found]) -> str:
    pieces, done = [], 0
    for start, end in _merged(found):
        pieces += [text[done:start], re.sub(r"\S", "*", text[start:end])]
        done = end
    return "".join(pieces) + text[done:]


def shown_value(name: str, value: str) -> str:
    return _replaced(value, scan_option(name, value))


class KnownSecrets:
    """Secrets that were found in one place, to be kept out of what is said of another."""

    def __init__(self, secrets: Iterable[str]) -> None:
        lines = (line.strip("# \t") for secret in secrets for line in secret.split("\n"))
        self._secrets = [each for each in dict.fromkeys(lines) if len(each) >= _SHORTEST]

    def __bool__(self) -> bool:
        return bool(self._secrets)

    @cached_property
    def _distinctive(self) -> list[str]:
        """Stars in the place of a plain word would garble sentences, and so give it away."""
        return [each for each in self._secrets if not re.fullmatch(_PLAIN_WORDS, each)]

    def are_in(self, text: str) -> bool:
        return any(each in text for each in self._secrets)

    def repeats_in(self, text: str) -> list[Found]:
        return _occurrences(self._distinctive, text)

    def starred_in(self, text: str) -> str:
        return starred(text, _occurrences(self._secrets, text))

    def hide_in_value(self, name: str, value: str) -> str:
        return _replaced(value, [*scan_option(name, value), *_occurrences(self._secrets, value)])

    def hide_in_sentence(self, sentence: str) -> str:
        """A message quotes values in backticks, and may quote only a part of one."""
        if self._secrets:
            sentence = re.sub(r"`([^`]+)`", self._quotation, sentence)
        return _replaced(sentence, [*secrets_in(sentence), *self.repeats_in(sentence)])

    def _quotation(self, quotation: re.Match[str]) -> str:
        part = quotation[1].removesuffix("...").lower()
        if len(part) >= _SHORTEST and any(part in each.lower() for each in self._secrets):
            return f"`{STARS}`"
        return _replaced(quotation[0], _occurrences(self._secrets, quotation[0]))


def _occurrences(secrets: list[str], text: str) -> list[Found]:
    present = (secret for secret in secrets if secret in text)
    return [Found(*at.span(), "") for each in present for at in re.finditer(re.escape(each), text)]


def _replaced(text: str, found: Iterable[Found]) -> str:
    """By as many stars whatever the length, which is a part of the secret."""
    for start, end in reversed(_merged(found)):
        text = text[:start] + STARS + text[end:]
    return text


def _merged(found: Iterable[Found]) -> list[tuple[int, int]]:
    stretches: list[tuple[int, int]] = []
    for start, end, _, _ in sorted(found):
        if stretches and start <= stretches[-1][1]:
            start, known_end = stretches.pop()
            end = max(end, known_end)
        stretches.append((start, end))
    return stretches
