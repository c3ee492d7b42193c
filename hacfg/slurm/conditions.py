"""Conditions on Slurm's settings, as the catalog of constraints writes them.

    SlurmSchedLogFile                          it is written, and not empty
    SuspendTimeout changed                     it is written, and is not the default
    SuspendTime finite                         it is written, and is neither 0 nor unlimited
    SelectType is select/linear                the value in effect means this; also `is not`
    partition:MaxTime reads 24:00              it is written just so
    PrologFlags has Contain|X11                an item or flag is one of these
    TaskPluginParam has several Cores|Threads  more than one is
    SlurmdPidFile == SlurmctldPidFile          both are written, and alike
    UnkillableStepTimeout < 5*MessageTimeout   also `<=`, `>` and `>=`, and sums with `+`
    SchedulerParameters.bf_window > 0          the argument of a flag

`A|B` names either option, `*` in a value is a wildcard, and ` or ` joins conditions. An option is
of slurm.conf, unless it starts with another table of the catalog: `slurmdbd:`, `cgroup:`, `node:`
and so on. Times are compared in seconds.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal, TypeAlias

from attrs import evolve, frozen

from hacfg.diagnostics import Span, in_words
from hacfg.slurm.config import UNLIMITED, Value
from hacfg.slurm.defaults import default
from hacfg.slurm.readings import Option, Reading, Scope, file_with, lines_of
from hacfg.slurm.values import list_items

_ORDERS = {
    ">": (operator.gt, "above"),
    ">=": (operator.ge, "not below"),
    "<": (operator.lt, "below"),
    "<=": (operator.le, "not above"),
}
_SYNTAX = re.compile(
    r"(\S+)(?: (changed|finite|is not|is|reads|has several|has|==|[<>]=?)(?: (\S+))?)?"
)


@frozen
class Fact:
    """Why a condition holds."""

    words: str
    places: tuple[tuple[Value, Span], ...] = ()  # none if it holds by default
    is_sentence: bool = False


Verdict: TypeAlias = Fact | Literal[False] | None  # None: the files do not decide it


def _fact(option: Option, reading: Reading, *, shows_text: bool = False) -> Fact:
    value = reading.value
    words = option.words(value.spelling if value else "", reading.text if shows_text else None)
    if not value:
        return Fact(f"{words} (the default)")
    return Fact(words, ((value, value.span_of(option.flag) if option.flag else value.span),))


@frozen
class Test:
    """Of one option's text."""

    option: Option
    verb: str  # empty for "is written"
    operands: tuple[str, ...]

    @property
    def options(self) -> list[Option]:
        return [self.option, *map(Option.parse, self.operands if self.verb == "==" else ())]

    @property
    def words(self) -> str:
        option = self.option
        listed = in_words((f"`{each}`" for each in self.operands), "or")
        if self.verb == "is":
            return in_words((option.words(text=each) for each in self.operands), "or")
        if self.verb == "has":
            return f"{listed} in {option.words()}"
        if self.verb == "is not":
            return f"{option.words()} other than {listed}"
        return f"{option.words()} of the form {listed}" if self.verb == "reads" else option.words()

    def judge(self, scope: Scope) -> Verdict:
        option = self.option
        if not (reading := option.read(scope)):
            return None
        if self.verb.startswith("has"):
            return self._find_items(reading, scope)
        if self.verb.startswith("is"):
            if not all(option.understands(it, scope.version) for it in list_items(reading.text)):
                return None
            holds = self._matches(reading.text) == (self.verb == "is")
            return holds and _fact(option, reading, shows_text=True)
        if not reading.value or not reading.text:
            return False
        if self.verb == "==":
            return self._find_twin(reading, scope)
        if self.verb == "reads":
            holds = any(fnmatchcase(reading.text, each) for each in self.operands)
            return holds and _fact(option, reading, shows_text=True)
        if self.verb == "finite":
            return 0 < (option.number(reading.text) or 0) < UNLIMITED and _fact(option, reading)
        usual = default(option.table, option.name, scope.version) if self.verb else ""
        is_usual = bool(usual) and option.normal(reading.text) == option.normal(usual)
        return not is_usual and _fact(option, reading)

    def _matches(self, text: str) -> bool:
        normal = self.option.normal
        return any(fnmatchcase(normal(text), normal(each)) for each in self.operands)

    def _find_items(self, reading: Reading, scope: Scope) -> Verdict:
        option, value = self.option, reading.value
        items = [item.lstrip("=").partition("=")[0] for item in list_items(reading.text)]
        understood = [item for item in items if option.understands(item, scope.version)]
        wanted = 1 if self.verb == "has" else 2
        found = list(filter(self._matches, understood))[:wanted]
        if len(found) < wanted:
            return False if understood == items else None
        names = " together with ".join(f"`{item}`" for item in found)
        places = tuple((value, value.span_of(item)) for item in found) if value else ()
        return Fact(f"{names} in {option.words(value.spelling if value else '')}", places)

    def _find_twin(self, reading: Reading, scope: Scope) -> Verdict:
        other = self.options[1]
        if not (twin := other.read(scope)):
            return None
        first, second = _fact(self.option, reading), _fact(other, twin)
        words, places = f"{first.words} is the same as {second.words}", first.places + second.places
        return twin.text == reading.text and Fact(words, places, is_sentence=True)


@frozen
class Term:
    """A multiple of an option, or a plain number."""

    factor: float
    option: Option | None

    @classmethod
    def parse(cls, text: str) -> Term:
        if text.isdecimal():
            return cls(int(text), None)
        factor, _, option = text.rpartition("*")
        return cls(float(factor or 1), Option.parse(option))

    def words(self, option_words: str = "") -> str:
        if not self.option:
            return f"{self.factor:,}"
        times = "" if self.factor == 1 else f"{self.factor:g} times "
        return times + (option_words or self.option.words())


@frozen
class Comparison:
    left: tuple[Term, ...]
    order: str
    right: tuple[Term, ...]

    @property
    def options(self) -> list[Option]:
        return [term.option for term in (*self.left, *self.right) if term.option]

    @property
    def words(self) -> str:
        left, right = (" + ".join(it.words() for it in side) for side in (self.left, self.right))
        return f"{left} {_ORDERS[self.order][1]} {right}"

    def judge(self, scope: Scope) -> Verdict:
        """False if an option has neither a value nor a default."""
        numbers, facts = {}, {}
        for option in self.options:
            reading = option.read(scope)
            if reading and not reading.text:
                return False
            if not reading or (number := option.number(reading.text)) is None:
                return None
            numbers[option], facts[option] = number, _fact(option, reading, shows_text=True)
        sides, (holds, order) = (self.left, self.right), _ORDERS[self.order]
        totals = (sum(t.factor * (numbers[t.option] if t.option else 1) for t in s) for s in sides)
        if not holds(*totals):
            return False
        left, right = (_sum_words(side, facts) for side in sides)
        places = tuple(place for fact in facts.values() for place in fact.places)
        if len(facts) == 1:
            return Fact(left, places)
        return Fact(f"{left} is {order} {right}", places, is_sentence=True)


def _sum_words(terms: Sequence[Term], facts: Mapping[Option, Fact]) -> str:
    """Of a long sum, only what is written."""
    shown = [it for it in terms if len(terms) <= 2 or not it.option or facts[it.option].places]
    return " + ".join(it.words(facts[it.option].words if it.option else "") for it in shown)


@frozen
class Condition:
    """It holds if any of its tests does. A test of other lines than the scope's may hold on any."""

    tests: tuple[Test | Comparison, ...]

    @property
    def options(self) -> Iterator[Option]:
        return (option for test in self.tests for option in test.options)

    @property
    def words(self) -> str:
        return in_words((test.words for test in self.tests), "or")

    def judge(self, scope: Scope) -> Verdict:
        return _any_of(_judge(test, scope) for test in self.tests)


def _judge(test: Test | Comparison, scope: Scope) -> Verdict:
    table = next((option.table for option in test.options if option.is_on_lines), None)
    if not table or (scope.line and scope.line.table == table):
        return test.judge(scope)
    file = file_with(scope.config, table)
    found = _any_of(test.judge(evolve(scope, line=line)) for line in lines_of(scope.config, table))
    return found if found or (file and file.whole) else None


def _any_of(verdicts: Iterable[Verdict]) -> Verdict:
    result: Verdict = False
    for verdict in verdicts:
        if verdict:
            return verdict
        if verdict is None:
            result = None
    return result


@cache
def condition(text: str) -> Condition:
    return Condition(tuple(test for part in text.split(" or ") for test in _tests(part)))


def _tests(text: str) -> Iterator[Test | Comparison]:
    found = _SYNTAX.fullmatch(text)
    assert found, text
    subjects, verb, operands = found.groups("")
    first, *others = subjects.split("|")
    table = first[: first.rfind(":") + 1]
    for subject in (first, *(table + each for each in others)):
        if verb in _ORDERS:
            left, right = (tuple(map(Term.parse, it.split("+"))) for it in (subject, operands))
            yield Comparison(left, verb, right)
        else:
            yield Test(Option.parse(subject), verb, tuple(filter(None, operands.split("|"))))
