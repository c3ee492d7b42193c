"""Checks a value of an existing file against its type, as one release reads it."""

import re
from fractions import Fraction

from attrs import evolve, frozen

from hacfg.diagnostics import Code, Diagnostic, Report, Severity, did_you_mean, error, in_words
from hacfg.model import units
from hacfg.model.scalars import InvalidValue, truth_of
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.option_scope import OptionScope
from hacfg.native.value_encoder import TIME_UNITS, check_range
from hacfg.slurm import leniency
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import Value, c_integer, expand_hosts, host_patterns
from hacfg.syntax.tree import Text

NUMBERS = ("int", "size", "duration")
_SUFFIXES_SINCE = "23.11"
_LONGEST_RANGE = 64 * 1024
# Options that the catalog types as text or as a record, with the check that they get here.
_KINDS = dict.fromkeys(("NodeName", "DownNodes", "FrontendName", "BlockName"), "hosts")
_FLOAT = re.compile(r"(?i)[-+]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:e[-+]?[0-9]{1,2})?")


class ToleratedValue(InvalidValue):
    """A value that the daemon accepts, so that it gets only a warning."""


@frozen
class ValueCheck:
    scope: OptionScope  # of one release
    value: Value
    spec: Spec

    @property
    def _version(self) -> Version:
        return self.scope.versions[0]

    @property
    def _text(self) -> Text:
        return Text(self.value.text, self.value.span)

    def run(self) -> None:
        kind = _KINDS.get(self.spec.name, self.spec.type or "")
        checks = {
            **dict.fromkeys(NUMBERS, self._integer),
            **dict.fromkeys(("enum", "flags"), self._choices),
            "bool": self._boolean,
            "float": self._float,
            "time": self._time,
            "retention": self._retention,
            "hosts": self._hosts,
        }
        try:
            if kind in checks and (self.value.text or kind in ("bool", "time")):
                checks[kind]()
        except InvalidValue as invalid:
            self._report_invalid(invalid)

    def _report_invalid(self, invalid: InvalidValue, fatal: bool = True) -> None:
        finding = invalid.about(self.spec.name, Code.INVALID_VALUE)
        self._report(finding, fatal and not isinstance(invalid, ToleratedValue))

    def _report(self, finding: Diagnostic, fatal: bool = True) -> None:
        severity = finding.severity if fatal else Severity.WARNING
        finding = evolve(finding, consequence=finding.consequence or self.spec.if_invalid)
        self.scope.add_finding(evolve(finding, severity=severity), self.spec.name)

    def _boolean(self) -> None:
        truth = truth_of(self.value.text)
        if self.spec.digits and self.value.integer is None:
            fix = None if truth is None else f"write `{truth:d}`"
            raise InvalidValue(self._text, "`0` or `1`", fix)
        if not self.spec.digits and self.value.boolean is None:
            fix = None if truth is None else f"write `{'YES' if truth else 'NO'}`"
            raise InvalidValue(self._text, "`YES` or `NO`", fix)

    def _integer(self) -> None:
        text, spec = self._text, self.spec
        if text.text.upper() in ("UNLIMITED", "INFINITE", *spec.also):
            return
        unit = TIME_UNITS.get(spec.unit, spec.unit) if spec.unit else None
        wanted = f"a whole number of {unit}" if unit else "a whole number"
        number, kilo = c_integer(text.text), text.text[-1] in "kK"
        largest = 2 ** (spec.bits or _bits_for(spec.max)) - 1
        negative = text.text.startswith("-")  # also `-0`
        if (number is None or negative) and leniency.reads_leading_digits(spec):
            raise ToleratedValue(text, wanted, "Slurm reads only the digits that it starts with")
        if number is None or (kilo and largest < 2**16):
            raise InvalidValue(text, wanted, _without_unit(text.text, spec))
        if negative or number > largest:
            _check_range(text, number, spec, fatal=True)
            raise InvalidValue(text, f"a value from 0 to {largest}")
        _check_range(text, number, spec, spec.fatal)
        digits = text.text.isdigit()
        if (digits and number != int(text.text)) or (kilo and spec.type == "size"):
            plain = "without the leading zero" if digits else "without the `k`"
            raise ToleratedValue(
                text, wanted, f"Slurm reads it as {number}; write what you mean {plain}"
            )

    def _float(self) -> None:
        if _FLOAT.fullmatch(self.value.text):
            _check_range(self._text, Fraction(self.value.text), self.spec, fatal=False)
        elif self.value.integer is None:
            raise InvalidValue(self._text, "a number")

    def _time(self) -> None:
        if self.value.seconds is None:
            forms = "`minutes`, `hours:minutes:seconds`, `days-hours` or `UNLIMITED`"
            raise InvalidValue(self._text, "a time", f"write {forms}")
        if self.value.seconds == 0 and self.spec.min:
            raise InvalidValue(self._text, "at least a minute")

    def _retention(self) -> None:
        found = re.fullmatch(r"([0-9]+)(.*)", self.value.text.lower())
        if not found or not any(unit.startswith(found[2]) for unit in ("months", "days", "hours")):
            raise InvalidValue(self._text, "a time such as `48hours`, `30days` or `12months`")

    def _hosts(self) -> None:
        text = self.value.text
        if self.spec.name == "SuspendExcNodes":
            text = re.sub(r":[0-9]+(?=,|$)", "", text)
        try:
            expand_hosts(text)
        except ValueError as reason:
            raise InvalidValue(
                self._text, "a host list", f"{reason}; write `node[01-16]`"
            ) from None
        ranges = re.findall(r"[\[,]([0-9]{1,18})-([0-9]{1,18})(?=[],])", text)
        if any(int(high) - int(low) >= _LONGEST_RANGE for low, high in ranges):
            raise InvalidValue(
                self._text, f"ranges of up to {_LONGEST_RANGE} hosts", "split the range"
            )
        suffixed = any("]" in each and not each.endswith("]") for each in host_patterns(text))
        if suffixed and not self._version.at_least(_SUFFIXES_SINCE):
            message = f"Slurm {self._version} cannot read text after a host list's last bracket"
            fix = f"list the names one by one, or upgrade to {_SUFFIXES_SINCE}"
            self._report(error(Code.INVALID_VALUE, message, self.value.span, help=fix))

    def _choices(self) -> None:
        spec = self.spec
        for item in leniency.items(spec, self.value.text):
            text = Text(item, self.value.span_of(item))
            name, argument = re.split(r"(?=[=:])|$", item, maxsplit=1)
            if chosen := leniency.choice(spec, name):
                self._lifetime(text, chosen)
                if chosen.known_to(self._version):
                    self._check_listed(text, chosen, name, argument)
            elif not self._is_understood(item):
                self._report_unlisted(text, name)

    def _is_understood(self, item: str) -> bool:
        return leniency.is_understood(self.spec, item, self._version)

    def _lifetime(self, text: Text, chosen: Spec) -> None:
        own = evolve(self.scope, report=Report())
        named = leniency.in_full(self.spec, chosen)
        own.check_lifetime(named, text.span, self.spec.name, Code.INVALID_VALUE)
        for finding in own.report:
            advised = with_predecessor(finding, self.spec.values or "", chosen, self._version)
            is_none = "none" in chosen.name and self._is_understood(chosen.name)
            self._report(advised, leniency.is_strict(self.spec, chosen) and not is_none)

    def _check_listed(self, text: Text, chosen: Spec, name: str, argument: str) -> None:
        strict = leniency.is_strict(self.spec)
        try:
            wrong_case = chosen.name not in (name, self.spec.prefix + name)
            if wrong_case and leniency.is_case_sensitive(self.spec, chosen):
                if chosen.exact_case or not self._is_understood(name):
                    raise InvalidValue(text, f"`{chosen.name}`", "this value is case-sensitive")
            elif chosen.type and (argument or not chosen.bare):
                _check_argument(text, chosen, argument)
            elif argument and strict and not self._is_understood(name):
                raise InvalidValue(text, f"`{chosen.name}`")
        except InvalidValue as invalid:
            self._report_invalid(invalid, strict or chosen.fatal)

    def _report_unlisted(self, text: Text, name: str) -> None:
        spec, table = self.spec, CATALOG.table(self.spec.values or "")
        known = [each for each in table if self.scope.knows(table[each])]
        listed = f"use {in_words(known, 'or')}" if len(known) <= 12 else "see its manual page"
        prefixed = next((each for each in known if each.endswith(f"/{name}")), spec.prefix + name)
        fix = did_you_mean(name, known) or did_you_mean(prefixed, known, listed)
        if home := _other_list(name, spec):
            fix = f"it is one of `{home}`: move it there"
        strict = leniency.is_strict(spec) and not leniency.is_searched(spec, self._version)
        # Only the name is shown: the argument of an unknown flag may be a secret.
        unsure = leniency.may_be_unlisted(spec, name)
        message = f"`{name}` is not a value of `{spec.name}`{' that hacfg knows' if unsure else ''}"
        is_silent = not (strict or spec.open or spec.if_invalid)
        effect = "Slurm ignores it, and logs nothing" if is_silent else None
        finding = error(Code.INVALID_VALUE, message, text.span, consequence=effect, help=fix)
        self._report(finding, strict and not unsure)


def with_predecessor(finding: Diagnostic, table: str, spec: Spec, version: Version) -> Diagnostic:
    """Names what an older release has in place of something too new for it."""
    if not spec.since or version.at_least(spec.since):
        return finding
    specs = CATALOG.table(table).values()
    older = [f"`{each.name}`" for each in specs if each.use == spec.name and each.known_to(version)]
    fix = f"upgrade first, or use {in_words(older, 'or')}"
    return evolve(finding, help=fix) if older else finding


def _bits_for(maximum: float | None) -> int:
    """Of the parser's smallest integer type that holds it."""
    return next((bits for bits in (16, 32) if maximum and maximum < 2**bits), 64)


def _other_list(flag: str, spec: Spec) -> str | None:
    """The other `…Parameters` option that has this flag, if any does."""
    options = CATALOG.table("slurm")
    lists = (options[name] for name in options if name.endswith("Parameters"))
    homes = (each.name for each in lists if each.values and flag in CATALOG.table(each.values))
    return next(homes, None) if spec.name.endswith("Parameters") else None


def _check_argument(text: Text, flag: Spec, argument: str) -> None:
    given = argument[1:]
    if not argument.startswith(flag.joiner):
        raise InvalidValue(text, f"`{flag.name}{flag.joiner}…`")
    if flag.type == "enum" and given not in (table := CATALOG.table(flag.values or "")):
        raise InvalidValue(text, f"`{flag.name}` with {in_words(table, 'or')}")
    if flag.type not in ("int", "float") or given in flag.also:
        return
    if not _FLOAT.fullmatch(given):
        fix = "Slurm reads only the digits that it starts with"
        raise ToleratedValue(text, f"`{flag.name}` with a plain number", fix)
    try:
        fatal = flag.fatal and Fraction(given) >= 0
        _check_range(text, Fraction(given), flag, fatal)
    except InvalidValue as invalid:
        raise type(invalid)(text, f"`{flag.name}` with {invalid.wanted}") from None


def _check_range(text: Text, number: int | Fraction, spec: Spec, fatal: bool) -> None:
    try:
        check_range(text, Fraction(number), spec)
    except InvalidValue as invalid:
        raise (InvalidValue if fatal else ToleratedValue)(text, invalid.wanted) from None


def _without_unit(text: str, spec: Spec) -> str | None:
    amount = None
    if spec.type == "size" and (found := re.fullmatch(r"(?i)([0-9.]+)([kmgt])i?b?", text)):
        size = units.parse_size(f"{found[1]}{found[2].upper()}iB")
        amount = size and size / units.BYTES_PER[spec.unit or "B"]
    elif spec.type == "duration" and (seconds := units.parse_duration(text)):
        amount = seconds / units.SECONDS_PER["m" if spec.unit == "min" else spec.unit or "s"]
    return f"Slurm takes no unit here; write `{int(amount)}`" if amount else None
