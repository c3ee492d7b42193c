"""Infers the types that each part of an expression may have. It computes no values."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce

from hacfg.htcondor.classad import types
from hacfg.htcondor.classad.names import functions
from hacfg.htcondor.classad.syntax import Kind, Node
from hacfg.htcondor.classad.types import NOTHING, Type

_OF_KIND = {Kind.STRING: Type.STRING, Kind.LIST: Type.LIST, Kind.RECORD: Type.RECORD}
_TESTS = {"isundefined": Type.UNDEFINED, "iserror": Type.ERROR, "isstring": Type.STRING}
_TESTS |= {"isinteger": Type.INT, "isreal": Type.REAL, "isboolean": Type.BOOL}


class Types:
    """`of_name` gives an attribute's types. `pinned` overrides those of some nodes, by `id`."""

    def __init__(
        self,
        tree: Node,
        text: str,
        of_name: Callable[[Node], Type],
        pinned: Mapping[int, Type] | None = None,
    ) -> None:
        self._text, self._of_name = text, of_name
        self._types = dict(pinned or {})
        for node in reversed(list(tree.walk(into_records=False))):  # parts come before the whole
            if id(node) not in self._types:
                self._types[id(node)] = self._infer(node)

    def __getitem__(self, node: Node) -> Type:
        return self._types[id(node)]

    def steps(self, chain: Node) -> Iterator[tuple[Type, str, Type]]:
        """For each sign of a chain: all that is to its left, the sign, and its right operand."""
        left = self[chain.parts[0]]
        for sign, part in zip(chain.signs, chain.parts[1:], strict=True):
            yield left, sign, self[part]
            left = types.binary(sign, left, self[part])

    def _infer(self, node: Node) -> Type:
        if branches := branches_of(node):
            result = self[branches[-1]]
            for at in range(len(branches) - 3, -1, -2):
                result = types.choice(self[branches[at]], self[branches[at + 1]], result)
            return result
        match node.kind:
            case Kind.LITERAL:
                return _of_literal(self._text[node.start : node.end])
            case Kind.NAME:
                return self._of_name(node)
            case Kind.UNARY:
                signs = reversed(node.signs)
                return reduce(lambda it, sign: types.unary(sign, it), signs, self[node.parts[0]])
            case Kind.CHAIN:
                *_, (left, sign, right) = self.steps(node)
                return types.binary(sign, left, right)
            case Kind.FALLBACK:
                return reduce(types.fallback, (self[part] for part in node.parts))
            case Kind.CALL:
                return self._call(node)
        return _OF_KIND.get(node.kind, Type.ANY)

    def _call(self, call: Node) -> Type:
        if (tested := _TESTS.get(call.name.lower())) and len(call.parts) == 1:
            given = self[call.parts[0]]
            passes = Type.TRUE if given & tested else NOTHING
            return passes | (Type.FALSE if given & ~tested else NOTHING)
        function = functions().get(call.name.upper())
        return function.gives | Type.UNDEFINED | Type.ERROR if function else Type.ANY


def branches_of(node: Node) -> tuple[Node, ...]:
    """Of `? :` or `ifThenElse`: tests and values by turns, then the last value."""
    is_call = node.kind is Kind.CALL and node.name.lower() == "ifthenelse" and len(node.parts) == 3
    return node.parts if is_call or node.kind is Kind.CHOICE else ()


def outcomes(tree: Node) -> Iterator[Node]:
    """The parts of which one gives the expression its value."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if branches := branches_of(node):
            pending += (branches[-1], *branches[-2::-2])
        elif node.kind is Kind.FALLBACK:
            pending += reversed(node.parts)
        else:
            yield node


def _of_literal(word: str) -> Type:
    if word[0].isalpha():
        return Type[word.upper()]
    return Type.INT if word.isdigit() else Type.REAL
