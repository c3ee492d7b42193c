"""Works out ClassAd expressions that need no ad, as HTCondor does for numbers and booleans."""

import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from hacfg.htcondor.classad.syntax import BINDING

Constant: TypeAlias = bool | int | float | str

_TOKEN = re.compile(
    r"""\s*((?:[0-9]{1,19}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?(?![\w.])"""
    r"""|"[^"\\]*"|[A-Za-z_]\w*|=[?!]=|[<>=!]=|&&|\|\||[-+*/%<>!?:(){},])""",
    re.ASCII,
)
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MOST_TOKENS = 400
_DEEPEST = 40


@lru_cache(maxsize=256)
def evaluate(text: str) -> Constant | None:
    """None if it is no expression, needs an ad, or is beyond the few functions known here."""
    tokens: list[str] = []
    position, text = 0, text.rstrip()
    while position < len(text):
        found = _TOKEN.match(text, position)
        if not found or len(tokens) > _MOST_TOKENS:
            return None
        tokens.append(found[1])
        position = found.end()
    parser = _Parser(tokens[::-1])
    try:
        value = parser.expression()
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
        return None
    if isinstance(value, int | float) and not abs(value) < 2**63:
        return None
    return value if isinstance(value, Constant) and not parser.left else None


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


class _Parser:
    def __init__(self, backwards: list[str]) -> None:
        self.left, self._depth = backwards, 0

    def _takes(self, token: str) -> bool:
        return self.left[-1:] == [token] and bool(self.left.pop())

    def _expect(self, token: str) -> None:
        if not self._takes(token):
            raise ValueError(token)

    def expression(self) -> Any:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise ValueError(self._depth)
        value = self._binary(0)
        if self._takes("?"):
            yes = self.expression()
            self._expect(":")
            no = self.expression()
            value = yes if _number(value) else no
        self._depth -= 1
        return value

    def _binary(self, lowest: int) -> Any:
        value = self._unary()
        while self.left and BINDING.get(self.left[-1], -1) >= lowest:
            sign = self.left.pop()
            value = apply(sign, value, self._binary(BINDING[sign] + 1))
        return value

    def _unary(self) -> Any:
        signs = []
        while self.left[-1] in ("-", "+", "!"):
            signs.append(self.left.pop())
        value = self._operand(self.left.pop())
        for sign in reversed(signs):
            value = not _number(value) if sign == "!" else apply(sign, 0, value)
        return value

    def _operand(self, token: str) -> Any:
        if token == "(":
            [value] = self._until(")")
            return value
        if token == "{":
            return self._until("}")
        if token.startswith('"'):
            return token[1:-1]
        if token[0] in ".0123456789":
            return int(token) if token.isdigit() else float(token)
        if self._takes("("):
            return _FUNCTIONS[token.lower()](*self._until(")"))
        return {"true": True, "false": False}[token.lower()]

    def _until(self, closing: str) -> list[Any]:
        values = [self.expression()]
        while self._takes(","):
            values.append(self.expression())
        self._expect(closing)
        return values
