"""Names that differ from an attribute's by a word: one that is cut short, left out or moved."""

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_SHORTEST = 9  # a shorter name is like too many others
_SHORTEST_REST = 12  # after a word is left out: MaxMemory is a name in its own right


@lru_cache(maxsize=8192)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.upper() for word in _WORD.findall(name))


def _is_cut_short(name: str, words: tuple[str, ...]) -> bool:
    """RequestMem and RoutedToJid. A first letter alone is too little at either end of the name."""
    for at, word in enumerate(words):
        before, after = "".join(words[:at]), "".join(words[at + 1 :])
        kept = name[len(before) : len(name) - len(after)]
        is_inner = bool(before and after)
        is_start = word.startswith(kept) and len(kept) >= (1 if is_inner else 3)
        is_end = word.endswith(kept) and is_inner and len(kept) >= 4
        if (is_start or is_end) and name == before + kept + after and word.isalpha():
            return True
    return False


def _is_slip(name: str, attribute: str) -> bool:
    own, words = _words(name), _words(attribute)
    # Without its first or last word, an attribute is mostly the name of something else.
    shorter = (words[:at] + words[at + 1 :] for at in range(1, len(words) - 1))
    lacks_word = len(name) >= _SHORTEST_REST and own in shorter
    return sorted(own) == sorted(words) or lacks_word or _is_cut_short("".join(own), words)


def a_word_from(name: str, attributes: Iterable[str]) -> str | None:
    """The attribute that was meant, if only one fits."""
    if len(name) < _SHORTEST or len(own := _words(name)) < 2:
        return None
    found = [it for it in attributes if any(w in own for w in _words(it)) and _is_slip(name, it)]
    return found[0] if len(found) == 1 else None
