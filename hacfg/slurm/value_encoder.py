"""Option values as Slurm reads them."""

import math
import re
from fractions import Fraction
from typing import ClassVar

from hacfg.diagnostics import Code, error
from hacfg.model import hostlist, units
from hacfg.model.scalars import INTEGER, InvalidValue, text_of
from hacfg.model.site import Site
from hacfg.native.catalog import Spec
from hacfg.native.option_scope import OptionScope
from hacfg.native.value_encoder import (
    DECIMAL,
    Reader,
    ValueEncoder,
    check_range,
    needs_unit,
    not_a_native_number,
)
from hacfg.resolve import hooks
from hacfg.resolve.names import evaluate, site_hosts
from hacfg.slurm import leniency
from hacfg.slurm.values import boolean, c_integer, time_in_seconds
from hacfg.syntax.tree import Text, Value, Word, items_of

# These give one name for each node, in order.
PER_NODE = ("NodeAddr", "NodeHostname", "BcastAddr")


class SlurmValueEncoder(ValueEncoder):
    booleans: ClassVar = {True: "YES", False: "NO"}
    flag_separator = ","

    def __init__(self, scope: OptionScope, site: Site) -> None:
        super().__init__(scope)
        self._site = site

    def readers(self) -> dict[str, Reader]:
        own = {"time": self._time, "retention": self._retention, "hosts": self._hosts}
        return {**super().readers(), **own, "record": self.text}

    def is_list(self, spec: Spec) -> bool:
        return super().is_list(spec) or spec.name in PER_NODE or bool(spec.repeats)

    def split(self, value: Value, spec: Spec) -> list[Value]:
        items = super().split(value, spec)
        if len(items) > 1 and spec.repeats and not may_repeat(spec, self.scope):
            message = f"`{spec.name}` takes a list only from Slurm {spec.repeats}"
            finding = error(Code.INVALID_VALUE, message, value.span, help="name one wrapper script")
            self.scope.add_finding(finding, spec.name)
        return items

    def may_be_unlisted(self, spec: Spec, name: str) -> bool:
        return not self.scope.knows(spec) or leniency.may_be_unlisted(spec, name)

    def native_boolean(self, value: Text, spec: Spec) -> bool:
        return value.text in ("0", "1") if spec.digits else boolean(value.text) is not None

    def native_number(self, value: Text, spec: Spec) -> Fraction:
        if spec.type == "float" and DECIMAL.fullmatch(value.text):
            return Fraction(value.text)
        number = c_integer(value.text)
        if number is None or (value.text[-1] in "kK" and spec.type == "size"):  # 4096 megabytes
            raise not_a_native_number(value, spec)
        return Fraction(number)

    def _time(self, value: Value, spec: Spec) -> str:
        if special := self.special(value, spec, "a duration"):
            return special
        text = text_of(value, "a duration")
        if isinstance(value, Word) and INTEGER.fullmatch(text) and int(text) > 0:
            raise needs_unit(value, text, "min")
        as_native = time_in_seconds(text)
        native = as_native is not None
        if native and isinstance(value, Word) and "-" not in text and text.count(":") == 1:
            raise InvalidValue(
                value, "a duration with a unit", "Slurm would read it as minutes:seconds"
            )
        seconds = units.parse_duration(text) if as_native is None else Fraction(as_native)
        if isinstance(value, Text) and not native:
            fix = 'write `2d` without quotes, or Slurm\'s "days-hours:minutes:seconds"'
            raise InvalidValue(value, "a time", fix)
        if seconds is None or seconds.denominator != 1:
            raise InvalidValue(value, "a duration", units.duration_fix(text))
        if seconds >= 2**31:
            raise InvalidValue(value, "a duration below 68 years", "write `unlimited`")
        minutes = Fraction(math.ceil(seconds / 60))
        check_range(value, minutes, Spec(name=spec.name, min=spec.min, unit="min"))
        return text if native else _format_time(int(seconds))

    def _retention(self, value: Value, spec: Spec) -> str:
        wanted = "a time such as `48h`, `30d` or `12months`"
        text = text_of(value, wanted)
        is_native = re.fullmatch(r"(?i)[0-9]{1,5}(?:months?|days?|hours?)?", text)
        if is_native and not (isinstance(value, Word) and text.isdigit()):
            return text
        seconds = units.parse_duration(text) if isinstance(value, Word) else None
        if not seconds or seconds % 3600 or seconds > 65535 * 3600:
            raise InvalidValue(
                value, wanted, "give whole hours, days or `months`; leave it out to keep all"
            )
        return f"{seconds // 3600}hours" if seconds % 86400 else f"{seconds // 86400}days"

    def _hosts(self, value: Value, spec: Spec) -> str:
        if spec.name in PER_NODE:
            return ",".join(hooks.addresses(value))
        if isinstance(value, Word | Text) and (special := self.special(value, spec, "hosts")):
            return special
        items = list(items_of(value))
        if all(isinstance(item, Text) for item in items):  # native, with counts or NodeSets
            return ",".join(self._native_hosts(item) for item in items)
        suffixes = all(version.at_least("23.11") for version in self.scope.versions)
        hosts = evaluate(value, lambda term: site_hosts(term, self._site))
        return hostlist.compact(hosts, suffixes=suffixes)

    def _native_hosts(self, value: Value) -> str:
        text = text_of(value, "a host list")
        hooks.host_names(Text(re.sub(r":[0-9]+(?=,|$)", "", text) or "none", value.span))
        return text


def may_repeat(spec: Spec, scope: OptionScope) -> bool:
    return spec.repeats is not None and all(it.at_least(spec.repeats) for it in scope.versions)


def _format_time(seconds: int) -> str:
    days, rest = divmod(seconds, 86400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    return f"{days}-{clock}" if days else clock
