"""Values as the language spells them."""

import re
from collections.abc import Iterable

from hacfg.importer.document import list_text
from hacfg.model.hostlist import fold
from hacfg.model.units import BYTES_PER

_WORD = re.compile(r"(?:-(?=[0-9])|[A-Za-z0-9_])[A-Za-z0-9_.:/-]*")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"})


def string(text: str) -> str:
    """In the quotes that need the fewest escapes."""
    if not re.search(r'["\\\n]|\$\{', text):
        return f'"{text}"'
    if not re.search(r"['\n]", text):
        return f"'{text}'"
    return '"' + text.translate(_ESCAPES).replace("${", "\\${") + '"'


def word(text: str) -> str:
    """Bare, where that means the same."""
    return text if _WORD.fullmatch(text) and text not in ("unset", "extends") else string(text)


def words(texts: Iterable[str]) -> str:
    return list_text([word(text) for text in texts])


def hosts(pattern: str) -> str:
    """A name, an address or a range of them."""
    plain = re.sub(r"\[[0-9,-]+\]", "0", pattern)
    return pattern if pattern[:1] != "[" and word(plain) == plain else string(pattern)


def ranges(names: Iterable[str]) -> list[str]:
    """Folded, in this order."""
    return [hosts(pattern) for pattern in fold(names)]


def size(count: int) -> str:
    """In the largest unit that is exact."""
    unit = next(unit for unit in reversed(BYTES_PER) if count % BYTES_PER[unit] == 0)
    return f"{count // BYTES_PER[unit]}{unit}" if count else "0"
