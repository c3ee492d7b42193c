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
from hacfg.htcondor.classad import contexts
from hacfg.htcondor.classad.contexts import ANY_AD, ON_MATCH, Context
from hacfg.htcondor.classad.syntax import Node, ParseFailure, parse
from hacfg.htcondor.definitions import Definition, Origin
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.names import CATALOG, names_with
from hacfg.htcondor.transforms import Transform, transform_of
from hacfg.htcondor.typed import SiteAttributes, Typed
from hacfg.htcondor.unrecorded import may_be_unchanged
from hacfg.htcondor.value import Value, split
from hacfg.native.catalog import Spec

if TYPE_CHECKING:
    from hacfg.htcondor.config import Config

UNITS_UNTIL = "23.9"  # `4G` was a number in an expression
TIGHT_FALLBACK_SINCE = "23.10"  # `?:` used to bind last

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
    r"|(?:CONTINUEIDLE|MAXSUSPEND|PREEMPT\w+|STARTIDLE)TIME|DEDICATEDSCHEDULER"
    r"|PARALLELSCHEDULINGGROUP|COLLECTOR_HOST_STRING"
)
# The lists of macros that a daemon puts into an ad.
_ADVERTISES = {
    "machine": r"(?:\w+_)?STARTD_(?:ATTRS|EXPRS|LATCH_EXPRS)|[DP]?SLOT_REQUIREMENTS_CLAUSES",
    "job": r"(?:\w+_)?SUBMIT_(?:ATTRS|EXPRS)",
    "schedd": r"(?:\w+_)?SCHEDD_(?:ATTRS|EXPRS)",
    ANY_AD: r"(?:\w+_)?(?:MASTER|COLLECTOR|NEGOTIATOR|STARTER)_(?:ATTRS|EXPRS)",
}
_OF_RESOURCE = ("", "Total", "TotalSlot", "Assigned", "Detected", "Child", "Available")
_PREFIX = re.compile(r"^(?:[^.]*\.)?(?:SLOT(?:_TYPE_)?[0-9]+_(?=.))?")
_REFERENCE = re.compile(r"\$\w*\(([\w.]+)")
_PASSED_ON = re.compile(r"\w*(?:ARGS|ARGUMENTS|_ENV|ENVIRONMENT|REGEXP?|_CMD|_COMMAND)")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_QUANTITY = re.compile(r"(?i)(?![1-9][0-9]*$)[0-9.]+\s*[a-z]{0,3}")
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
        spec = self.spec
        is_text = bool(spec and spec.grammar == "expression")
        return self.advertised or is_text or bool(spec and (spec.expr or spec.type == "expr"))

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
    context: Context
    places: tuple[Span, ...]  # where it is written, its own line first
    parts: tuple[Definition, ...] = ()  # the assignments there; none in a transform

    def find(self, pattern: str) -> Span | None:
        """The first match as it is written, outside strings; its group, if it has one."""
        for place in self.places:
            if found := re.search(pattern, unquoted(place.text)):
                return within(place, *found.span(found.lastindex or 0))
        return None

    def locate(self, node: Node) -> Span:
        """Where a part is written; failing that its first name, as macros may make up the rest."""
        text = self.text[node.start : node.end]
        for place in () if node.name else self.places:
            if (at := place.text.find(text)) >= 0:
                return within(place, at, at + len(text))
        name = next((each.name for each in node.walk() if each.name), None)
        found = name and self.find(rf"(?<![\w.])(?<!\$\(){re.escape(name)}(?!\w)")
        return found or self.places[0]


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

    def _listed(self, lists: str) -> dict[str, str]:
        """The attributes in the lists whose names fit a pattern, by upper-case name."""
        pattern = re.compile(lists)
        values = (self.value(key) for key in self._config.last if pattern.fullmatch(plain(key)))
        items = (item for value in values if value for item in split(value.text))
        names = (re.sub(r"(?i)^(?:\+|MY\.)", "", item) for item in items)
        return {name.upper(): name for name in names}

    @cached_property
    def _advertised_in(self) -> dict[str, dict[str, str]]:
        return {ad: self._listed(lists) for ad, lists in _ADVERTISES.items()}

    @cached_property
    def advertised(self) -> dict[str, str]:
        """The attributes that STARTD_ATTRS and its kin put into ads, by upper-case name."""
        return {key: name for each in self._advertised_in.values() for key, name in each.items()}

    @cached_property
    def added(self) -> dict[str, dict[str, str]]:
        """For each kind of ad, all the attributes that these files add, by upper-case name."""
        machine = [*self._listed(r"\w*STARTD_JOB_(?:ATTRS|EXPRS)").values()]
        job = [name for each in self.transforms for name in each.attributes]
        for key, line in self._config.last.items():
            if found := re.fullmatch(r"MACHINE_RESOURCE_(?:INVENTORY_)?(\w+)", plain(key)):
                resource = line.name.text[-len(found[1]) :]
                machine += (prefix + resource for prefix in _OF_RESOURCE)
                job.append(f"Request{resource}")
        others = {"machine": machine, "job": job}
        return {
            ad: {name.upper(): name for name in others.get(ad, ())} | listed
            for ad, listed in self._advertised_in.items()
        }

    @cached_property
    def _pasted(self) -> set[str]:
        """The names that the user's lines paste into the values of other names."""
        own = (each for each in self._config.in_effect if each.source is Origin.FILE)
        found = ((it.key, name) for it in own for name in _REFERENCE.findall(it.raw.text.upper()))
        return {name for key, name in found if name != undotted(key)}

    def _is_building_block(self, key: str) -> bool:
        """Whether a macro only happens to be named as a family's member: JOB_TRANSFORM_LIMIT."""
        return key in self._pasted and not CATALOG.table("options").get(plain(key))

    @cached_property
    def transforms(self) -> list[Transform]:
        """The job transforms and routes that the user's files set."""
        keys = (key for key in self._config.last if not self._is_building_block(key))
        found = (transform_of(self._config, key) for key in keys)
        return [each for each in found if each]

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
            for name in _REFERENCE.findall(definition.raw.text.upper()):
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
        embedded = (it for each in self.transforms for it in self._embedded(each))
        outer = [*filter(None, found), *embedded]
        of_jobs = (each for each in outer if each.context.my == "job" and each.context.defines)
        return [*outer, *(it for each in of_jobs for it in self._on_match(each))]

    @cached_property
    def typed(self) -> list[Typed]:
        """The expressions that parse."""
        parsed = [(it, it.tree) for it in self.expressions if isinstance(it.tree, Node)]
        site = SiteAttributes(self._config)
        return [Typed(expression, tree, site) for expression, tree in parsed]

    def parse(self, text: str) -> Node | ParseFailure | None:
        """As the release does."""
        since = self._config.version.at_least
        return parse(text, not since(UNITS_UNTIL), not since(TIGHT_FALLBACK_SINCE))

    def _embedded(self, transform: Transform) -> Iterator[Expression]:
        line = transform.definition
        option = Option(line, self.spec(line.key), advertised=False)
        for value, context in transform.expressions:
            if tree := self.parse(value.text):
                certain = transform.certain and not re.search(r"(?<!\$)\$\w*\(", value.text)
                yield Expression(option, value.text, tree, certain, context, (value.span,))

    def _on_match(self, outer: Expression) -> Iterator[Expression]:
        """Those in `$$([ ])`, if they are written out in one place."""
        for rest in outer.text.split("$$([")[1:_MOST_PARTS]:
            written, closed, _ = rest.partition("])")
            text = re.sub(r'\\(["\\])', r"\1", written)
            found = ((it, it.text.find(f"[{written}]") + 1) for it in outer.places)
            places = tuple(within(it, at, at + len(written)) for it, at in found if at)
            if closed and places and (tree := self.parse(text)):
                yield Expression(outer.option, text, tree, outer.certain, ON_MATCH, places)

    def _context(self, option: Option) -> Context:
        if option.spec and self._is_building_block(option.definition.key):
            return Context()
        if option.spec:
            return contexts.of_option(option.plain) or Context()
        ads = [ad for ad, names in self._advertised_in.items() if option.plain in names]
        return contexts.of_attribute(ads[0] if len(ads) == 1 else ANY_AD, option.plain)

    def _expression(self, option: Option) -> Expression | None:
        value = self.value(option.definition.key)
        if not value or TEMPLATE.search(value.text):
            return None
        if option.spec and option.spec.expr and _QUANTITY.fullmatch(value.text):
            return None  # an odd number, which the catalog's type judges
        parts, tree = self.parts(option), self.parse(value.text)
        own = tuple(each for each in parts if each.source is Origin.FILE)
        if tree is None or not own:
            return None
        certain = value.resolved and not any(map(self._may_differ, parts))
        places = tuple(each.raw.span for each in own)
        return Expression(option, value.text, tree, certain, self._context(option), places, own)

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
