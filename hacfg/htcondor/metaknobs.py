"""The names and arguments on a `use` line, and the text that each name stands for."""

import re
from collections.abc import Iterator

from hacfg.patterns import regex
from hacfg.records import frozen

_NAME = regex(r"[\s,]*([^\s,(]+)\s*")
_PARAMETER = regex(r"\$\(([0-9]{1,3})([?#+]?)(?::((?:\([^)]{0,99}\)|[^)]){0,99}+))?\)")


@frozen
class Call:
    name: str
    arguments: str
    start: int  # of the name


def calls(text: str) -> Iterator[Call]:
    position = 0
    while found := _NAME.match(text, position):
        position, arguments = found.end(), ""
        if text.startswith("(", position):
            end = _closing(text, position)
            position, arguments = end + 1, text[position + 1 : end]
        yield Call(found[1], arguments, found.start(1))


def _closing(text: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(text)):
        depth += (text[position] == "(") - (text[position] == ")")
        if not depth:
            return position
    return len(text)


def fill(steps: list[str], arguments: str) -> str:
    """Puts in `$(1)`, `$(1:default)`, `$(1?)` (is it there), `$(2+)` (the rest) and `$(0#)`."""
    given = list(re.finditer(r"[^,\s][^,]*", arguments))

    def replace(found: re.Match[str]) -> str:
        index, mode = int(found[1]), found[2]
        if not index:
            text = str(len(given)) if mode in ("#", "+") else arguments
        elif index > len(given):
            text = found[3] or ""
        else:
            text = (
                arguments[given[index - 1].start() :] if mode in ("#", "+") else given[index - 1][0]
            )
        return str(int(bool(text.strip()))) if mode == "?" else text.strip()

    # Twice, for a parameter within another's default.
    return _PARAMETER.sub(replace, _PARAMETER.sub(replace, "\n".join(steps)))
