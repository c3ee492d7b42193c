"""The names and arguments on a `use` line, and what a metaknob does with them."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from hacfg.htcondor.unrecorded import stand_in
from hacfg.model.version import Version

_NAME = re.compile(r"[\s,]*([^\s,(]+)\s*")
_BLANKS_SKIPPED_SINCE = "23.7"  # before, a blank between two commas was an argument
_ARGUMENT = re.compile(r"<(?P<number>[1-9])(?P<rest>\+)?(?:\|(?P<fallback>[^<>]*))?>")


def calls(text: str) -> Iterator[tuple[str, str]]:
    """Each name, and the text of its arguments."""
    position = 0
    while found := _NAME.match(text, position):
        position, arguments = found.end(), ""
        if text.startswith("(", position):
            end = _closing(text, position)
            position, arguments = end + 1, text[position + 1 : end]
        yield found[1], arguments


def _closing(text: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(text)):
        depth += (text[position] == "(") - (text[position] == ")")
        if not depth:
            return position
    return len(text)


class Arguments:
    def __init__(self, text: str, version: Version) -> None:
        argument = r"[^,\s][^,]*" if version.at_least(_BLANKS_SKIPPED_SINCE) else r"[^,]+"
        self._text, self._given = text, list(re.finditer(argument, text))

    def has(self, number: int) -> bool:
        """Whether that argument is given, and not blank. All have the 0th."""
        return not number or bool(self.fill(f"<{number}>"))

    def fill(self, pattern: str) -> str:
        """Puts in `<1>`, `<2+>` (from the second on) and `<1|fallback>`."""
        return _ARGUMENT.sub(self._argument, pattern)

    def _argument(self, found: re.Match[str]) -> str:
        index = int(found["number"]) - 1
        if found["rest"] and index <= len(self._given):
            text = self._text[self._given[index - 1].end() if index else 0 :].removeprefix(",")
        else:
            text = self._given[index][0] if index < len(self._given) else ""
        return (text or found["fallback"] or "").strip()


@frozen(eq=False)
class Metaknob:
    """As one release has it. metaknobs.toml explains the facts."""

    needs: int  # arguments
    facts: dict[str, Any]  # by the name that is set, or the metaknob that is included

    def config(self, arguments: Arguments) -> str:
        """Lines of config that have its effect."""
        facts = ((it, self._fact(it, arguments)) for it in sorted(self.facts, key=_order))
        return "".join(f"{_line(name, it, arguments)}\n" for name, it in facts if it is not False)

    def _fact(self, name: str, arguments: Arguments) -> Any:
        match self.facts[name]:
            case {"by_arguments": facts}:
                held = (n for n in reversed(facts) if int(n) <= self.needs or arguments.has(int(n)))
                return facts.get(next(held, None), False)
        return self.facts[name]


def _order(name: str) -> tuple[bool, bool]:
    """Own values override included ones, and PREFIX.X may take in the value of X."""
    return ":" not in name, "." in name


def _line(pattern: str, fact: Any, arguments: Arguments) -> str:
    name, fill = arguments.fill(pattern), arguments.fill
    match fact:
        case {"passes": passed}:
            blank = " " if "," in passed else ""  # keeps the place of an empty first argument
            return f"use {name}({blank}{fill(passed)})"
        case {"adds": added}:
            return f"{name} = $({name}) {fill(added)}"
        case {"unknown": digest}:
            reads = map(fill, fact.get("reads", ()))
            return f"{name} = {stand_in(digest, reads, 'maybe' in fact)}"
    return f"{name} = {fill(fact)}"
