"""What goes wrong in expanding the user's values, as data for rules."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.htcondor.classad.syntax import Node, ParseFailure, parse
from hacfg.htcondor.definitions import Definition, Entry, Macros, Origin
from hacfg.htcondor.macros import REFERENCE, TEMPLATE, Expander
from hacfg.htcondor.usage import within
from hacfg.syntax.tree import Text

_MOST_IN_A_VALUE = 10


@frozen
class Reference:
    name: str  # `H`, for `$(H)` and for `$(H:cm-1)`
    span: Span  # all of it, from the `$`
    within: Definition

    @property
    def breaks_expression(self) -> bool:
        """Whether its line parses if this macro has a value, and does not if it is empty."""

        def parsed(value: str) -> Node | ParseFailure | None:
            text = self.within.raw.text
            filled = REFERENCE.sub(lambda it: value if it["name"] == self.name else "1", text)
            return parse(filled, True)

        return isinstance(parsed("1"), Node) and isinstance(parsed(""), ParseFailure)


@frozen
class Cycle:
    names: tuple[str, ...]  # each refers to the next, and the last to the first
    spans: tuple[Span, ...]  # the values of those that the user's files set


def undefined(definitions: Iterable[Definition], macros: Macros) -> Iterator[Reference]:
    for definition in definitions:
        for found in REFERENCE.finditer(definition.raw.text):
            key = (found["name"] or "").upper()
            if found["env"] or found["default"] is not None or key in ("", "DOLLAR"):
                continue
            own = key in (definition.key, definition.key.partition(".")[2])
            if not (own or key in macros.prefixed or macros.find(key)):
                yield Reference(found["name"], span_in(definition.raw, *found.span()), definition)


def literal(definitions: Iterable[Definition]) -> Iterator[Reference]:
    for definition in definitions:
        text = definition.raw.text
        if "$(" not in text or TEMPLATE.search(text):
            continue
        for _ in range(5):  # blank out sound references, innermost first
            text = REFERENCE.sub(lambda found: "x" * len(found[0]), text)
        for found in islice(re.finditer(r"(?<!\$)\$\(([^)\n]{0,200}\)?)", text), _MOST_IN_A_VALUE):
            name = re.split(r"[:)]", definition.raw.text[slice(*found.span(1))])[0]
            yield Reference(name, span_in(definition.raw, *found.span()), definition)


def cycles(macros: Macros) -> list[Cycle]:
    expanders: dict[str, Expander] = {}
    for key, entry in macros.entries.items():
        if entry.given and "$" in entry.text:
            prefix = key.partition(".")[0] if "." in key else ""
            if prefix not in expanders:
                expanders[prefix] = Expander(macros, (prefix,) if prefix else ())
            expanders[prefix].value(entry)
    rings = (ring for expander in expanders.values() for ring in expander.cycles)
    distinct = {frozenset(each.name for each in ring): _cycle(ring) for ring in rings}
    return [cycle for cycle in distinct.values() if cycle.spans]


def _cycle(ring: tuple[Entry, ...]) -> Cycle:
    given = [each.definition for each in ring if each.definition and each.given]
    given.sort(key=lambda definition: definition.source is not Origin.FILE)
    return Cycle(tuple(each.name for each in ring), tuple(each.raw.span for each in given))


def span_in(value: Text, start: int, end: int) -> Span:
    """Finds the reference even in a value that was joined from several lines."""
    part, written = value.text[start:end], value.span.text
    offset = start if written == value.text else written.find(part)
    return value.span if offset < 0 else within(value.span, offset, offset + len(part))
