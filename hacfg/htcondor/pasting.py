"""Finds macros whose operators are torn apart by those around the place where they are pasted."""

from collections.abc import Iterator
from typing import NamedTuple

from hacfg.diagnostics import Span
from hacfg.htcondor.classad.syntax import BINDING, Kind, Node
from hacfg.htcondor.config import Config, Definition
from hacfg.htcondor.macros import REFERENCE
from hacfg.htcondor.problems import span_in
from hacfg.htcondor.usage import TIGHT_FALLBACK_SINCE, Option, undotted
from hacfg.htcondor.value_encoder import NUMBER_TYPES
from hacfg.native.limits import MACRO_DEPTH

_CHOICE, _UNARY = -1, len(BINDING)  # looser and tighter than any sign between operands
_OPERATORS = (Kind.CHAIN, Kind.CHOICE, Kind.FALLBACK, Kind.UNARY)


class TornMacro(NamedTuple):
    option: Option  # that the line ends up in
    reference: Span
    pasted: Definition
    inner: str  # the macro's own operator
    outer: str  # the one beside the reference


def torn_macros(config: Config, line: Definition) -> Iterator[TornMacro]:
    option = config.usage.reader(line) if "$(" in line.raw.text else None
    if not option or not (option.is_expression or option.type in NUMBER_TYPES):
        return
    tree, loose = (
        config.usage.parse(line.raw.text),
        not config.version.at_least(TIGHT_FALLBACK_SINCE),
    )
    for parent in tree.walk() if isinstance(tree, Node) else ():
        for position, part in enumerate(parent.parts):
            found = part.kind is Kind.HOLE and not part.bracketed and _pasted(config, line, part)
            if found and _tears(parent, position, found[1], loose):
                signs = _sign(found[1], 0), _sign(parent, position)
                yield TornMacro(option, span_in(line.raw, part.start, part.end), found[0], *signs)


def _pasted(config: Config, line: Definition, hole: Node) -> tuple[Definition, Node] | None:
    """The line that a reference comes to, through any that only pass one on, and its tree."""
    for _ in range(MACRO_DEPTH):
        found = REFERENCE.fullmatch(line.raw.text, hole.start, hole.end)
        key = (found["name"] or "").upper() if found and not found["env"] else ""
        chain = config.chains.get(key, [])
        if key in (line.key, undotted(line.key)) and line in config.chains.get(line.key, ()):
            own = config.chains[line.key]
            chain = own[: own.index(line)] or (chain if key != line.key else [])
        tree = config.usage.parse(chain[-1].raw.text) if chain else None
        if not isinstance(tree, Node) or tree.bracketed:
            return None
        if tree.kind is not Kind.HOLE:
            return chain[-1], tree
        line, hole = chain[-1], tree
    return None


def _sign(node: Node, position: int) -> str:
    """The operator next to one of a node's parts."""
    named = {Kind.CHOICE: "? :", Kind.FALLBACK: "?:"}
    return named.get(node.kind) or node.signs[max(position - 1, 0)]


def _binding(node: Node, loose_fallback: bool) -> int:
    if node.kind is Kind.FALLBACK:
        return _CHOICE if loose_fallback else _UNARY + 1
    if node.kind is Kind.CHAIN:
        return BINDING[node.signs[0]]
    return _CHOICE if node.kind is Kind.CHOICE else _UNARY


def _tears(parent: Node, position: int, pasted: Node, loose_fallback: bool) -> bool:
    """Whether an operator takes only a piece of the pasted tree, and so changes the result."""
    if parent.kind not in _OPERATORS or pasted.kind not in _OPERATORS or pasted.kind is Kind.UNARY:
        return False
    inner, outer = (_binding(each, loose_fallback) for each in (pasted, parent))
    if outer == _CHOICE:  # only what stands before a `?` or a `?:`
        return inner == _CHOICE and position % 2 == 0 and position < len(parent.parts) - 1
    if parent.signs == ("-",) and parent.kind is Kind.UNARY and inner == BINDING["*"]:
        return False
    if inner == outer:  # `a - b + c` is not `a - (b + c)`
        return position > 0 and _sign(parent, position) in ("-", "/", "%")
    return inner < outer
