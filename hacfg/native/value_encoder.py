"""Checks an option's value against its type, and encodes it in the scheduler's syntax."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from typing import ClassVar

from attrs import frozen

from hacfg.diagnostics import Code, Span, did_you_mean, error, in_words, warning
from hacfg.model import units
from hacfg.model.scalars import INTEGER, InvalidValue, number_text, text_of, truth_of
from hacfg.native.catalog import Spec
from hacfg.native.option_scope import OptionScope
from hacfg.syntax.tree import Assign, Broken, Cell, Chain, ListOf, Text, Value, Word, items_of

DECIMAL = re.compile(r"-?(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:[eE][-+]?[0-9]{1,2})?")
_BARE = re.compile(r"[\w.:/-]+", re.ASCII)
TIME_UNITS = {
    "us": "microseconds",
    "ms": "milliseconds",
    "s": "seconds",
    "min": "minutes",
    "h": "hours",
    "d": "days",
}


@frozen
class Change:
    """An option of the site, in native spelling."""

    name: str
    items: tuple[str, ...] | None  # None drops the option
    origin: Span
    appends: bool = False
    multiline: bool = False


Reader = Callable[[Value, Spec], str]


class ValueEncoder(ABC):
    """The types that both schedulers have. Bare tokens are hacfg's spelling, strings the native."""

    booleans: ClassVar[dict[bool, str]]
    flag_separator: ClassVar[str]

    def __init__(self, scope: OptionScope) -> None:
        self.scope = scope
        self._option = ""

    def readers(self) -> dict[str, Reader]:
        return {
            "any": self.anything,
            "string": self.text,
            "path": self.text,
            "list": self.item,
            "bool": self.boolean,
            "int": self.number,
            "float": self.number,
            "size": self.number,
            "duration": self.number,
            "enum": self.choice,
            "flags": self.choice,
        }

    def is_list(self, spec: Spec) -> bool:
        return spec.type in (None, "list", "flags")

    def may_be_unlisted(self, spec: Spec, name: str) -> bool:
        return spec.open

    @abstractmethod
    def native_boolean(self, value: Text, spec: Spec) -> bool:
        """Whether the scheduler reads this as a boolean."""

    @abstractmethod
    def native_number(self, value: Text, spec: Spec) -> Fraction | None:
        """What the scheduler reads, or None if only it can tell. Raises InvalidValue."""

    def change(self, option: Assign, spec: Spec) -> Change:
        """Where a value is reported as invalid its text is kept, since `allow` may accept it."""
        self._option, span = spec.name, option.value.span
        if spec.secret and not (option.unsets or isinstance(option.value, Broken)):
            message = f"`{spec.name}` would put a password into version control"
            fix = "keep it in a file on the host: `password_file`, or `Include` in `verbatim`"
            self.scope.report.add(error(Code.SECRET_IN_FILE, message, option.key.span, help=fix))
            return Change(spec.name, None, span)
        if option.appends and (option.unsets or not self.is_list(spec)):
            message = f"`{spec.name}` is not a list, so `+=` has nothing to add to"
            message = "`unset` cannot be appended" if option.unsets else message
            finding = error(Code.INVALID_VALUE, message, option.key.span, help="write `=`")
            self.scope.add_finding(finding, spec.name)
        if option.unsets:
            return Change(spec.name, None, span)
        items = tuple(self._encode_item(item, spec) for item in self.split(option.value, spec))
        multiline = isinstance(option.value, Text) and option.value.long
        return Change(spec.name, items, span, option.appends, multiline)

    def split(self, value: Value, spec: Spec) -> list[Value]:
        if isinstance(value, Cell) and not (spec.type and self.is_list(spec)):
            # What a site would have to quote is in the native spelling. A list of hosts is not.
            is_bare = spec.type == "hosts" or _BARE.fullmatch(value.text)
            return [value if is_bare else Text(value.text, value.span)]
        if not self.is_list(spec):
            return [value]
        items = list(items_of(value))
        if spec.type == "flags":
            return [flag for item in items for flag in self.flags(item)]
        return items

    def flags(self, item: Value) -> list[Value]:
        if not isinstance(item, Text):
            return [item]
        found = re.finditer(rf"[^{self.flag_separator}]+", item.text)
        return [Text(flag[0], item.span_of(*flag.span())) for flag in found]

    def _encode_item(self, value: Value, spec: Spec) -> str:
        with self.scope.report.recovering():
            try:
                return self.read(value, spec)
            except InvalidValue as invalid:
                if isinstance(value, Chain | ListOf):  # there is no text to keep
                    self.scope.report.add(invalid.about(spec.name, Code.WRONG_TYPE))
                else:
                    self.scope.add_finding(invalid.about(spec.name, Code.INVALID_VALUE), spec.name)
        return value.text if isinstance(value, Word | Text) else ""

    def read(self, value: Value, spec: Spec) -> str:
        return self.readers()[spec.type or "any"](value, spec)

    def text(self, value: Value, spec: Spec) -> str:
        return text_of(value, "a path" if spec.type == "path" else "text")

    def anything(self, value: Value, spec: Spec) -> str:
        text = text_of(value, "text, a number or a list")
        if isinstance(value, Word) and text in ("true", "false"):
            return self.booleans[text == "true"]
        if isinstance(value, Word) and (units.parse_size(text) or units.parse_duration(text)):
            message = f"`{spec.name}` has no known unit, so `{text}` is written as it stands"
            fix = "write a plain number, or quote the text if that is what you mean"
            finding = warning(Code.INVALID_VALUE, message, value.span, help=fix)
            self.scope.add_finding(finding, spec.name)
        return text

    def item(self, value: Value, spec: Spec) -> str:
        text = text_of(value, "a list of words")
        if spec.unit and isinstance(value, Word) and text[0].isdigit():
            return self.number(value, Spec(name=spec.name, type="duration", unit=spec.unit))
        return text

    def boolean(self, value: Value, spec: Spec) -> str:
        text = text_of(value, "`true` or `false`")
        truth = truth_of(text)
        if isinstance(value, Text) and self.native_boolean(value, spec):
            return text
        if isinstance(value, Text) or truth is None:
            fix = None if truth is None else f"write `{str(truth).lower()}`, without quotes"
            raise InvalidValue(value, "`true` or `false`", fix)
        return str(int(truth)) if spec.digits else self.booleans[truth]

    def special(self, value: Value, spec: Spec, wanted: str) -> str | None:
        """`unlimited`, or another word that an option takes in place of a number."""
        text = text_of(value, wanted)
        words = {word.lower(): word for word in (*spec.also, spec.unlimited) if word}
        if text.lower() == "unlimited" and spec.unlimited:
            return spec.unlimited
        if text == "unlimited" and text not in words:
            fix = "it has no value that means unlimited; give a large one"
            raise InvalidValue(value, wanted, fix)
        return words.get(text.lower())

    def number(self, value: Value, spec: Spec) -> str:
        wanted = _wanted(spec)
        if special := self.special(value, spec, wanted):
            return special
        text = text_of(value, wanted)
        if isinstance(value, Text):
            amount = self.native_number(value, spec)
        else:
            amount = _amount(value, number_text(value, wanted), spec)
            text = text if spec.type == "float" else str(amount)
        if amount is not None:
            check_range(value, amount, spec)
        return text

    def choice(self, value: Value, spec: Spec) -> str:
        assert spec.values
        table, text = self.scope.catalog.table(spec.values), text_of(value, "one of its values")
        name, argument = (text, "") if text in table else re.split(r"(?=[=:])|$", text, maxsplit=1)
        synonym = {"true": "yes", "false": "no"}.get(name, name)
        chosen = table.get(synonym) or table.get(name) or table.get(spec.prefix + name)
        if not chosen:
            return self._unlisted(value, text, name, spec)
        self.scope.check_lifetime(chosen, value.span, self._option, Code.INVALID_VALUE)
        if not argument and (not chosen.type or chosen.bare):
            return chosen.name
        if not chosen.type or not argument.startswith(chosen.joiner):
            usage = f'"{chosen.name}{chosen.joiner}…"' if chosen.type else chosen.name
            raise InvalidValue(value, f"`{usage}`")
        try:
            return chosen.name + chosen.joiner + self.read(Text(argument[1:], value.span), chosen)
        except InvalidValue as invalid:
            wanted = f"`{chosen.name}` with {invalid.wanted}"
            raise InvalidValue(invalid.value, wanted, invalid.fix) from None

    def _unlisted(self, value: Value, text: str, name: str, spec: Spec) -> str:
        assert spec.values
        table = self.scope.catalog.table(spec.values)
        known = [each for each in table if self.scope.knows(table[each])]
        listed = f"use {in_words(known, 'or')}" if len(known) <= 12 else "see its manual page"
        fix = did_you_mean(name, known) or did_you_mean(spec.prefix + name, known, listed)
        if not self.may_be_unlisted(spec, name):
            raise InvalidValue(value, "one of its known values", fix)
        message = f"`{name}` is not a value of `{spec.name}` that hacfg knows"
        finding = warning(Code.INVALID_VALUE, message, value.span, help=fix)
        self.scope.add_finding(finding, self._option)
        return text


def _wanted(spec: Spec) -> str:
    kinds = {"size": "a size", "duration": "a duration", "float": "a number"}
    return kinds.get(spec.type or "", "a whole number")


def not_a_native_number(value: Text, spec: Spec) -> InvalidValue:
    """A string that the scheduler would not read as a number."""
    fix = units.size_fix(value.text) if spec.type == "size" else None
    if units.parse_size(value.text) or units.parse_duration(value.text):
        fix = "a string is in the native spelling; for a unit, drop the quotes"
    return InvalidValue(value, _wanted(spec), fix if spec.unit else None)


def _amount(value: Value, text: str, spec: Spec) -> Fraction:
    """A bare token, in the option's own unit."""
    if (DECIMAL if spec.type == "float" else INTEGER).fullmatch(text):
        if spec.type == "duration" and spec.unit != "s" and int(text) > 0:
            raise needs_unit(value, text, spec.unit or "")
        return Fraction(text)
    if spec.type == "size":
        size = units.parse_size(text)
        if size is None:
            raise InvalidValue(value, "a size", units.size_fix(text))
        amount, unit = size / units.BYTES_PER[spec.unit or "B"], spec.unit
    elif spec.type == "duration":
        seconds = units.parse_duration(text)
        if seconds is None:
            raise InvalidValue(value, "a duration", units.duration_fix(text))
        amount = seconds / units.SECONDS_PER[_symbol(spec.unit or "s")]
        unit = TIME_UNITS[spec.unit or "s"]
    else:
        raise InvalidValue(value, _wanted(spec))
    if amount.denominator != 1:
        raise InvalidValue(value, f"a whole number of {unit}", "round it")
    return amount


def _symbol(unit: str) -> str:
    return "m" if unit == "min" else unit


def needs_unit(value: Value, text: str, unit: str) -> InvalidValue:
    fix = f"a bare number would be {TIME_UNITS[unit]}; for that, write `{text}{_symbol(unit)}`"
    return InvalidValue(value, "a duration with a unit", fix)


def check_range(value: Value, amount: Fraction, spec: Spec) -> None:
    low, high = (None if edge is None else Fraction(str(edge)) for edge in (spec.min, spec.max))
    if (low is None or amount >= low) and (high is None or amount <= high):
        return
    unit = f" {TIME_UNITS.get(spec.unit, spec.unit)}" if spec.unit else ""
    if low is None or high is None:
        bound = f"at least {spec.min}" if high is None else f"at most {spec.max}"
        raise InvalidValue(value, bound + unit)
    raise InvalidValue(value, f"a value from {spec.min} to {spec.max}{unit}")
