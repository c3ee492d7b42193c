"""Option values as HTCondor reads them."""

import re
from fractions import Fraction
from typing import ClassVar

from attrs import evolve

from hacfg.htcondor.classad.syntax import Kind, Node, parse
from hacfg.model import units
from hacfg.model.scalars import INTEGER, InvalidValue, text_of
from hacfg.native.catalog import Spec
from hacfg.native.value_encoder import (
    DECIMAL,
    Reader,
    ValueEncoder,
    check_range,
    not_a_native_number,
)
from hacfg.syntax.tree import Text, Value, Word

NUMBER_TYPES = ("int", "float", "size", "duration")
CHECKED_TYPES = (*NUMBER_TYPES, "bool", "enum", "flags", "log-size", "period")
_MACRO = re.compile(r"\$\w*\(")
_INT_MAX = 2**31 - 1
_GUARD = re.compile(r"(?i)is(?:Undefined|Error)|=[?!]=|\?:|is(?:nt)?")


class HTCondorValueEncoder(ValueEncoder):
    booleans: ClassVar = {True: "TRUE", False: "FALSE"}
    flag_separator = r",\s"

    def readers(self) -> dict[str, Reader]:
        own = {"log-size": self._log_size, "period": self._period}
        return {**super().readers(), **own, "expr": self._expression, "script": self.text}

    def read(self, value: Value, spec: Spec) -> str:
        if isinstance(value, Text) and _MACRO.search(value.text):
            return value.text  # what it holds is known only once it is expanded
        if isinstance(value, Text) and not value.text and spec.type == "enum":
            return ""  # erases what the package sets
        return super().read(value, spec)

    def flags(self, item: Value) -> list[Value]:
        if isinstance(item, Text) and _MACRO.search(re.sub(r"\$\([\w.]+\)", "", item.text)):
            return [item]  # a default or an argument may hold commas
        return super().flags(item)

    def number(self, value: Value, spec: Spec) -> str:
        """A whole number has 32 bits, unless the catalog says more."""
        text = super().number(value, spec)
        is_int = spec.type != "float" and spec.max is None and not (spec.expr or spec.literal)
        if is_int and INTEGER.fullmatch(text):
            check_range(value, Fraction(text), evolve(spec, min=None, max=_INT_MAX))
        return text

    def native_boolean(self, value: Text, spec: Spec) -> bool:
        return spec.expr or _is_computed(value.text)

    def native_number(self, value: Text, spec: Spec) -> Fraction | None:
        text = value.text.strip()
        if (DECIMAL if spec.type == "float" else INTEGER).fullmatch(text):
            return Fraction(text)
        if not text:  # erases the built-in default
            return None
        if spec.literal and _is_computed(text):
            raise InvalidValue(value, "a plain number", "HTCondor would stop at the first operator")
        has_unit = bool(units.parse_size(text) or units.parse_duration(text))
        if spec.type == "duration":
            has_unit = has_unit or bool(re.fullmatch(r"(?i)[0-9.]+\s*[a-z]{1,3}", text))
        if not spec.literal and (_is_computed(text) or (spec.expr and not has_unit)):
            return None
        raise not_a_native_number(value, spec)

    def _expression(self, value: Value, spec: Spec) -> str:
        text = text_of(value, "a ClassAd expression")
        name_or_number = rf"[A-Za-z_][\w.]*|{DECIMAL.pattern}"
        if isinstance(value, Word) and not re.fullmatch(name_or_number, text):
            fix = f"for a ClassAd string write '\"{text}\"'; numbers in expressions have no unit"
            raise InvalidValue(value, "a ClassAd expression", fix)
        return self.anything(value, spec)

    def _log_size(self, value: Value, spec: Spec) -> str:
        text = text_of(value, "a size or a duration")
        if isinstance(value, Text):
            if not re.fullmatch(r"(?i)[0-9]+\s*([kmgt]i?b?|b|bytes|[smhdw][a-z]*)?", text.strip()):
                fix = "write `10MiB` or `1d`, without quotes"
                raise InvalidValue(value, "a size or a duration", fix)
            return text
        if units.parse_duration(text):
            return self.number(value, evolve(spec, type="duration", unit="s")) + " Sec"
        return self.number(
            value, evolve(spec, type="size", unit="B", min=0, unlimited="0", literal=True)
        )

    def _period(self, value: Value, spec: Spec) -> str:
        if isinstance(value, Text) and re.fullmatch(r"(?i)[0-9]+[smh]?", value.text):
            return value.text
        return self.number(value, evolve(spec, type="duration", unit="s", min=0, literal=True))


def log_size(text: str) -> int | None:
    """The bytes of a log's limit such as `10 Mb`. A bare `m` would be minutes."""
    found = re.fullmatch(r"([1-9][0-9]{0,8}) *([KMGT])[Bb]", text)
    return int(found[1]) * units.BYTES_PER[f"{found[2]}iB"] if found else None


def _is_computed(text: str) -> bool:
    """Whether HTCondor can work the text out with no ad at hand."""
    tree = parse(text.strip() or "0")
    if not isinstance(tree, Node):
        return tree is None
    if tree.kind is Kind.STRING or tree.kind is Kind.LITERAL:
        return bool(re.fullmatch(r"(?i)[0-9.][0-9.e+-]*|true|false|", text.strip()))
    return bool(_GUARD.search(text)) or all(node.kind is not Kind.NAME for node in tree.walk())
