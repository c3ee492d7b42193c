"""Which of the user's lines HTCondor reads, and as what. The rules on the language share it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from attrs import frozen

from hacfg.diagnostics import Span
from hacfg.htcondor.classad.syntax import Node, ParseFailure, parse
from hacfg.htcondor.definitions import Definition, Origin
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.names import names_with
from hacfg.htcondor.unrecorded import may_be_unchanged
from hacfg.htcondor.value import Value, split
from hacfg.native.catalog import Spec

if TYPE_CHECKING:
    from hacfg.htcondor.config import Config

UNITS_UNTIL = "23.9"  # `4G` was a number in an expression

# A pool does not work as meant if one of these is lost or garbled.
_VITAL = re.compile(
    r"\w+_HOST|(?:UID|FILESYSTEM|TRUST)_DOMAIN|(?:DAEMON|HAD|REPLICATION|MASTER_HA)_LIST"
    r"|(?:HOST)?(?:ALLOW|DENY)_(?:READ|WRITE|ADMIN|CONFIG|DAEMON|NEGOTIATOR|ADVERTISE|CLIENT)\w*"
    r"|SEC_\w+_METHODS|SEC_PASSWORD_FILE|HA_\w*LOCK_URL|SCHEDD_NAME|CCB_ADDRESS|NETWORK_INTERFACE"
    r"|LOG|SPOOL|EXECUTE|LOCK|LOCAL_DIR|RELEASE_DIR|START|SUSPEND|CONTINUE|PREEMPT|KILL"
    r"|WANT_SUSPEND|WANT_VACATE"
)
# The catalog has these, but they are only building blocks for a policy.
_BLOCKS = re.compile(
    r"\w+TIMER|(?:BIG|MEDIUM|SMALL)JOB|(?:CONSOLE|KEYBOARD|KEYBOARDNOT|MACHINE)BUSY|CPUIDLE|JUSTCPU"
    r"|IS(?:MPI|STANDARD|VANILLA|VM)|LASTCKPT|NONCONDORLOADAVG|(?:CPU|DISK|MEMORY)_EXCEEDED"
    r"|(?:CONTINUEIDLE|MAXSUSPEND|MAXVACATE|PREEMPT\w+|STARTIDLE)TIME|DEDICATEDSCHEDULER"
    r"|PARALLELSCHEDULINGGROUP|COLLECTOR_HOST_STRING"
)
_ADVERTISES = re.compile(
    r"(?:\w+_)?(?:STARTD|SUBMIT|SCHEDD|MASTER|COLLECTOR|NEGOTIATOR|STARTER)_(?:ATTRS|EXPRS)"
)
_PREFIX = re.compile(r"^(?:[^.]*\.)?(?:SLOT(?:_TYPE_)?[0-9]+_(?=.))?")
_PASSED_ON = re.compile(r"\w*(?:ARGS|ARGUMENTS|_ENV|ENVIRONMENT|REGEXP?|_CMD|_COMMAND)")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_QUANTITY = re.compile(r"(?i)[0-9.]+\s*[a-z]{0,3}")
_MOST_PARTS = 200


@frozen
class Option:
    """A name that HTCondor reads: one of its own, or an attribute that the site advertises."""

    definition: Definition  # the last
    spec: Spec | None
    advertised: bool

    @property
    def name(self) -> str:
        return self.definition.name.text

    @property
    def plain(self) -> str:
        return plain(self.definition.key)

    @property
    def type(self) -> str | None:
        return self.spec.type if self.spec else None

    @property
    def is_vital(self) -> bool:
        return bool(self.spec and _VITAL.fullmatch(self.plain))

    @property
    def is_expression(self) -> bool:
        return self.advertised or bool(self.spec and (self.spec.expr or self.type == "expr"))

    @property
    def is_passed_on(self) -> bool:
        """Text for another program, in which `$`, `#`, `=` and quotes may all be meant."""
        return bool(_PASSED_ON.fullmatch(self.plain))


@frozen
class Expression:
    option: Option
    text: str
    tree: Node | ParseFailure
    certain: bool
    parts: tuple[Definition, ...]  # the user's lines that it is made of, its own first

    def find(self, pattern: str) -> Span | None:
        """The first match as it is written, outside strings; its group, if it has one."""
        for part in self.parts:
            if found := re.search(pattern, unquoted(part.raw.span.text)):
                return within(part.raw.span, *found.span(found.lastindex or 0))
        return None

    def locate(self, node: Node) -> Span:
        word = re.escape(node.name or self.text[node.start : node.end])
        return self.find(rf"(?<![\w.])(?<!\$\(){word}(?!\w)") or self.option.definition.raw.span


class Usage:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.names = names_with(config.daemons)
        self._chains: dict[str, list[Definition]] = defaultdict(list)
        for each in config.in_effect:
            self._chains[undotted(each.key)].append(each)

    def spec(self, name: str) -> Spec | None:
        """Of one of HTCondor's own options. A name that only fits a loose pattern is not one."""
        key = undotted(name.upper())
        spec = self.names.find(key)
        if not spec or _BLOCKS.fullmatch(key) or self.names.is_guessed(key):
            return None
        return spec

    def is_script(self, definition: Definition) -> bool:
        """Routes, transforms and templates have macros and statements of their own."""
        spec = self.names.find(undotted(definition.key))
        return bool(spec and spec.type == "script")

    @cached_property
    def lines(self) -> list[Definition]:
        """The user's own assignments that are in effect."""
        own = (each for each in self._config.in_effect if each.source is Origin.FILE)
        return [each for each in own if not self.is_script(each)]

    @cached_property
    def advertised(self) -> dict[str, str]:
        """The attributes that STARTD_ATTRS and its kin put into ads, by upper-case name."""
        lists = (self.value(key) for key in self._config.last if _ADVERTISES.fullmatch(plain(key)))
        items = (item for value in lists if value for item in split(value.text))
        names = (re.sub(r"(?i)^(?:\+|MY\.)", "", item) for item in items)
        return {name.upper(): name for name in names}

    @cached_property
    def options(self) -> list[Option]:
        """Those that the user's files set, the vital ones first."""
        found = []
        for key, last in self._config.last.items():
            if last.given and not self.is_script(last):
                spec, advertised = self.spec(key), plain(key) in self.advertised
                if advertised or (spec and spec.known_to(self._config.version)):
                    found.append(Option(last, spec, advertised))
        return sorted(found, key=lambda each: (not each.is_vital, not each.is_expression))

    @cached_property
    def _readers(self) -> dict[Definition, Option]:
        readers = {line: option for option in self.options for line in self._own(option)}
        seen: set[str] = set()
        for option in self.options:
            for part in self._referred(self._own(option), seen):
                readers.setdefault(part, option)
        return readers

    def reader(self, definition: Definition) -> Option | None:
        """The option that a line sets; for a macro, the most important one that it ends up in."""
        return self._readers.get(definition)

    def _own(self, option: Option) -> list[Definition]:
        return self._config.chains[option.definition.key][::-1]

    def _referred(self, start: list[Definition], seen: set[str]) -> Iterator[Definition]:
        pending = list(start)
        for definition in pending:
            for name in re.findall(r"\$\w*\(([\w.]+)", definition.raw.text.upper()):
                if (key := undotted(name)) not in seen:
                    seen.add(key)
                    pending += self._chains.get(key, ())
                    yield from self._chains.get(key, ())

    def parts(self, option: Option) -> tuple[Definition, ...]:
        own = self._own(option)
        return tuple(dict.fromkeys([*own, *islice(self._referred(own, set()), _MOST_PARTS)]))

    def value(self, key: str) -> Value | None:
        prefix, _, rest = key.partition(".")
        return self._config.get(rest, prefix) if rest else self._config.get(key)

    @cached_property
    def expressions(self) -> list[Expression]:
        found = (self._expression(each) for each in self.options if each.is_expression)
        return [each for each in found if each]

    def _expression(self, option: Option) -> Expression | None:
        value = self.value(option.definition.key)
        if not value or TEMPLATE.search(value.text):
            return None
        if option.spec and option.spec.expr and _QUANTITY.fullmatch(value.text):
            return None  # a number, which the catalog's type judges
        config, parts = self._config, self.parts(option)
        tree = parse(value.text, units=not config.version.at_least(UNITS_UNTIL))
        own = tuple(each for each in parts if each.source is Origin.FILE)
        if tree is None or not own:
            return None
        certain = value.resolved and not any(map(self._may_differ, parts))
        return Expression(option, value.text, tree, certain, own)

    def _may_differ(self, definition: Definition) -> bool:
        """Whether another daemon, a metaknob or an unseen file may give a part another value."""
        key, chain = definition.key, self._chains[undotted(definition.key)]
        if "." in key:
            is_macro = not self.spec(key) and plain(key) not in self.advertised
            return is_macro or any(each.key != key for each in chain)
        if chain[0] is not definition:
            return may_be_unchanged(definition.raw.text)  # or else it wipes out what came before
        return definition.extends and not self._config.whole


def undotted(name: str) -> str:
    """A name without the prefix of a daemon."""
    return name.partition(".")[2] or name


def plain(key: str) -> str:
    """An upper-case name without the prefix of a daemon, or of a slot."""
    return _PREFIX.sub("", key)


def unquoted(text: str) -> str:
    """The text with the inside of each string blanked out, so that offsets stay."""
    return _STRING.sub(lambda found: '"'.ljust(len(found[0]) - 1) + '"'[: len(found[0]) - 1], text)


def within(span: Span, start: int, end: int) -> Span:
    return span.source.span(span.start + start, span.start + end)
