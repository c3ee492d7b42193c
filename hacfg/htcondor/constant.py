"""Works out ClassAd expressions that need no ad, as HTCondor does for numbers and booleans."""

import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from hacfg.htcondor.classad.syntax import Kind, Node, parse

Constant: TypeAlias = bool | int | float | str

# An option's reader tries these first. In an expression `08` and `1.` do not parse.
_PLAIN_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,19}(\.[0-9]*)?\s*")
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_LONGEST = 4000


@lru_cache(maxsize=256)
def evaluate(text: str) -> Constant | None:
    """None if it is no expression, needs an ad, or is beyond the few functions known here."""
    value: Any
    try:
        if plain := _PLAIN_NUMBER.fullmatch(text):
            value = float(text) if plain[1] else int(text)
        else:
            tree = parse(text) if len(text) <= _LONGEST else None
            value = _value(tree, text) if isinstance(tree, Node) else None
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
        return None
    if isinstance(value, int | float) and not abs(value) < 2**63:
        return None
    return value if isinstance(value, Constant) else None


def integer(text: str) -> int | None:
    value = evaluate(text)
    return None if value is None or isinstance(value, str) else int(value)


def boolean(text: str) -> bool | None:
    value = evaluate(text)
    return None if value is None or isinstance(value, str) else bool(value)


def _number(value: Any) -> int | float:
    if not isinstance(value, int | float):
        raise TypeError(value)
    return value


def _divide(left: int | float, right: int | float) -> int | float:
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


def as_text(value: Any) -> str:
    if not isinstance(value, int | str):
        raise TypeError(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - right * _divide(int(left), int(right)),
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "int": int,
    "real": float,
    "floor": math.floor,
    "ceiling": math.ceil,
    "round": lambda value: round(_number(value)),
    "min": lambda values: min(map(_number, values)),
    "max": lambda values: max(map(_number, values)),
    "ifthenelse": lambda test, yes, no: yes if _number(test) else no,
    "strcat": lambda *parts: "".join(map(as_text, parts)),
    "tolower": str.lower,
    "toupper": str.upper,
    "size": len,
}


def apply(sign: str, left: Any, right: Any) -> Any:
    """Raises TypeError where HTCondor gives `error`."""
    if sign in ("=?=", "=!="):
        return (type(left) is type(right) and left == right) == (sign == "=?=")
    if sign in _COMPARISONS and isinstance(left, str) and isinstance(right, str):
        return _COMPARISONS[sign](left.lower(), right.lower())
    return (_COMPARISONS.get(sign) or _ARITHMETIC[sign])(_number(left), _number(right))


def _value(node: Node, text: str) -> Any:
    values, word = [_value(part, text) for part in node.parts], text[node.start : node.end].rstrip()
    match node.kind:
        case Kind.LITERAL if word[0].isalpha():
            return {"true": True, "false": False}[word.lower()]
        case Kind.LITERAL:
            return int(word) if word.isdigit() else float(word)
        case Kind.STRING if re.fullmatch(r'"[^"\\]*"', word):
            return word[1:-1]
        case Kind.LIST:
            return values
        case Kind.CALL:
            return _FUNCTIONS[node.name.lower()](*values)
        case Kind.CHOICE:
            pairs = zip(values[::2], values[1::2], strict=False)
            return next((value for test, value in pairs if _number(test)), values[-1])
        case Kind.UNARY:
            value = values[0]
            for sign in reversed(node.signs):
                value = not _number(value) if sign == "!" else apply(sign, 0, value)
            return value
        case Kind.CHAIN:
            value = values[0]
            for sign, operand in zip(node.signs, values[1:], strict=True):
                value = apply(sign, value, operand)
            return value
    raise LookupError(word)
