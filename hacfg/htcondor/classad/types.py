"""Sets of the types that a ClassAd value may have, and what each operator makes of them."""

from collections.abc import Iterable
from enum import Flag, auto
from functools import cache, reduce
from operator import or_

from hacfg.diagnostics import in_words


class Type(Flag):
    """True and false are kept apart, which shows a condition that can never hold."""

    TRUE = auto()
    FALSE = auto()
    INT = auto()
    REAL = auto()
    STRING = auto()
    LIST = auto()
    RECORD = auto()
    UNDEFINED = auto()
    ERROR = auto()

    BOOL = TRUE | FALSE
    NUMBER = INT | REAL
    TRUTH = BOOL | NUMBER  # a boolean counts as 0 or 1, and a number other than 0 as true
    SCALAR = TRUTH | STRING
    VALUE = SCALAR | LIST | RECORD
    ANY = VALUE | UNDEFINED | ERROR


NOTHING = Type(0)
IDENTITY = ("=?=", "=!=")
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = ("==", "!=", *ORDERINGS, *IDENTITY)
LOGIC = ("&&", "||")
_OPERANDS = {**dict.fromkeys("+-*/", Type.TRUTH), "%": Type.BOOL | Type.INT}  # or else integers
_WORDS = {
    Type.BOOL: "a boolean",
    Type.NUMBER: "a number",
    Type.STRING: "a string",
    Type.LIST: "a list",
    Type.RECORD: "a record",
}


def union(types: Iterable[Type]) -> Type:
    return reduce(or_, types, NOTHING)


def named(text: str) -> Type:
    """As the tables spell it: `string|list`."""
    return union(Type[name.upper()] for name in text.split("|"))


def described(types: Type) -> str:
    return in_words([words for each, words in _WORDS.items() if each & types], "or")


def word_for(single: Type) -> str:
    """`true`, `false`, `undefined` or `error`."""
    return str(single.name).lower()


def excludes(types: Type, wanted: Type) -> bool:
    """Whether it has values, and none is wanted. What has none has gone wrong further down."""
    return bool(types & Type.VALUE) and not types & wanted


@cache
def truth(types: Type) -> Type:
    """What it is taken for as a condition."""
    kept = types & (Type.BOOL | Type.UNDEFINED | Type.ERROR)
    counted = Type.BOOL if types & Type.NUMBER else NOTHING
    return kept | counted | (Type.ERROR if types & Type.VALUE & ~Type.TRUTH else NOTHING)


@cache
def unary(sign: str, operand: Type) -> Type:
    if sign == "!":
        opposite = {Type.TRUE: Type.FALSE, Type.FALSE: Type.TRUE}
        return union(opposite.get(each, each) for each in truth(operand))
    kept = Type.UNDEFINED | (Type.INT if sign == "~" else Type.NUMBER)
    return union(each if each in kept else Type.ERROR for each in operand)


@cache
def binary(sign: str, left: Type, right: Type) -> Type:
    if sign in LOGIC:
        return union(_logic(sign, a, b) for a in truth(left) for b in truth(right))
    rule = _identity if sign in IDENTITY else _strict
    return union(rule(sign, a, b) for a in left for b in right)


def choice(test: Type, yes: Type, no: Type) -> Type:
    branches = {Type.TRUE: yes, Type.FALSE: no}
    return union(branches.get(each, each) for each in truth(test))


def fallback(first: Type, second: Type) -> Type:
    return (first & ~Type.UNDEFINED) | second if Type.UNDEFINED in first else first


def _logic(sign: str, left: Type, right: Type) -> Type:
    decisive = Type.FALSE if sign == "&&" else Type.TRUE
    if left in (decisive, Type.ERROR):
        return left
    return left if left is Type.UNDEFINED and right not in (decisive, Type.ERROR) else right


def _identity(sign: str, left: Type, right: Type) -> Type:
    if left is right and left in Type.NUMBER | Type.STRING:
        return Type.BOOL
    if left is right and left in Type.LIST | Type.RECORD:
        return Type.BOOL | Type.ERROR
    return Type.TRUE if (left is right) == (sign == "=?=") else Type.FALSE


def _strict(sign: str, left: Type, right: Type) -> Type:
    both = left | right
    for failure in (Type.ERROR, Type.UNDEFINED):
        if failure in both:
            return failure
    if sign in COMPARISONS:
        return Type.BOOL if both in Type.TRUTH or both is Type.STRING else Type.ERROR
    if both not in _OPERANDS.get(sign, Type.INT):
        return Type.ERROR
    result = Type.REAL if Type.REAL in both else Type.INT
    return result if sign in ("+", "-", "*") else result | Type.ERROR  # as by a divisor of 0
