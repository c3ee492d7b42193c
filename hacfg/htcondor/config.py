"""HTCondor's effective configuration on one image: what rules read. `load.load` makes one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from itertools import islice

from attrs import evolve

from hacfg.diagnostics import NOWHERE, Source, Span
from hacfg.htcondor import problems
from hacfg.htcondor.definitions import Definition, Gap, Macros, Origin
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.master import MasterHost
from hacfg.htcondor.problems import Cycle, Reference
from hacfg.htcondor.security_policy import SERVERS, Policy
from hacfg.htcondor.usage import Usage
from hacfg.htcondor.value import Value, split
from hacfg.model.systems import Family

__all__ = ["Config", "Cycle", "Definition", "Origin", "Reference", "Value", "split"]

_MOST_PROBLEMS = 1000
_NAMED_AFTER_HOST = ("UID_DOMAIN", "FILESYSTEM_DOMAIN")  # even when they are set to nothing


class Config:
    """In a config that is not `whole`, a value of the user's is uncertain if it refers to a name
    that the files do not set. A default that is asked for by name is certain, but not `given`.
    """

    def __init__(
        self,
        macros: Macros,
        definitions: Iterable[Definition],
        sources: Iterable[Source],
        gaps: Iterable[Gap],
        read_by: Callable[[tuple[str, ...]], Config],
    ) -> None:
        self.macros, self.image = macros, macros.image
        self.version = macros.version  # given, or inferred
        # If it is not, a finding that depends on the version is never an error.
        self.version_is_given = self.image.htcondor_version is not None
        self.whole = macros.whole  # hacfg has seen everything that could set an option
        # Then its defaults and missing settings are facts.
        self.is_fully_known = self.whole and self.version_is_given
        self.on_windows = macros.family is Family.WINDOWS
        self.definitions = tuple(definitions)  # each assignment that was carried out, in load order
        self.sources = tuple(sources)  # the user's files, in load order
        self.gaps = tuple(gaps)  # in load order
        self.read_by = read_by  # a daemon with these prefixes, which may read lines of its own
        # The security settings of a daemon here, or with TOOL those of a user's command.
        self.policy: Callable[[str], Policy] = cache(partial(Policy, self))
        self._expanders: dict[tuple[str | None, str | None], Expander] = {}
        self._answers: dict[tuple[str, str | None, str | None], Value | None] = {}

    def get(
        self, name: str, subsystem: str | None = None, local_name: str | None = None
    ) -> Value | None:
        """What a daemon finds under a name. None if it is undefined or empty."""
        question = (name, subsystem, local_name)
        if question not in self._answers:
            self._answers[question] = self._find(*question)
        return self._answers[question]

    def _find(self, name: str, subsystem: str | None, local_name: str | None) -> Value | None:
        if not (expander := self._expanders.get((subsystem, local_name))):
            prefixes = tuple(each.upper() for each in (local_name, subsystem) if each)
            expander = Expander(self.read_by(prefixes).macros, prefixes)
            self._expanders[subsystem, local_name] = expander
        entry = expander.find(name)
        if not entry:
            return None
        expansion, definition = expander.value(entry), entry.definition
        text = expansion.text.strip()
        if not text and name.upper() in _NAMED_AFTER_HOST:
            host = expander.expand("$(FULL_HOSTNAME)")
            return Value(name, host.text, "$(FULL_HOSTNAME)", NOWHERE, False, host.certain)
        if not text and expansion.certain:
            return None
        raw, span = (
            (definition.raw.text, definition.raw.span) if definition else (entry.text, NOWHERE)
        )
        return Value(entry.name, text or f"$({name})", raw, span, entry.given, expansion.resolved)

    def known(self, name: str, *prefixes: str | None) -> Value | None:
        """A value that can be relied on: in a fragment, a default may be overridden elsewhere."""
        value = self.get(name, *prefixes)
        return value if value and value.certain and (value.given or self.whole) else None

    def flag(self, name: str, *prefixes: str | None) -> bool | None:
        """A boolean that is false unless it is set. None if it is not known."""
        if self.whole and not self.get(name, *prefixes):
            return False
        value = self.known(name, *prefixes)
        return value.boolean if value else None

    def number(self, name: str, *prefixes: str | None) -> int | None:
        value = self.known(name, *prefixes)
        return value.integer if value else None

    def is_handwritten(self, value: Value | None) -> bool:
        """Whether a line of the user's sets it, and not a default, the package or a metaknob."""
        last = self.last.get(value.name.upper()) if value and value.given else None
        return bool(last and last.source is Origin.FILE)

    @cached_property
    def servers(self) -> list[Policy]:
        """The daemons that take commands here. A fragment that names none may be meant for any."""
        names = [name for name in SERVERS if name in self.daemons]
        if not self.whole and len(names) <= 1:
            names = list(SERVERS)
        return [] if self.image.services == () else [self.policy(name) for name in names]

    @cached_property
    def master(self) -> MasterHost:
        return MasterHost(self)

    @cached_property
    def usage(self) -> Usage:
        return Usage(self)

    def as_if_whole(self) -> Config:
        """The config on the assumption that nothing unseen sets an option."""
        return self if self.whole else self._assumed_whole

    @cached_property
    def _assumed_whole(self) -> Config:
        return self._with(evolve(self.macros, whole=True), Config.as_if_whole)

    def named(self, host: str | None) -> Config:
        """The same lines under another host's name, or none. No condition is tested again."""
        image = evolve(self.image, hosts=(host,) if host else ())
        return self._with(evolve(self.macros, image=image), lambda other: other.named(host))

    def _with(self, macros: Macros, likewise: Callable[[Config], Config]) -> Config:
        read_by = cache(lambda prefixes: likewise(self.read_by(prefixes)))
        return Config(macros, self.definitions, self.sources, self.gaps, read_by)

    @cached_property
    def daemons(self) -> tuple[str, ...]:
        """DAEMON_LIST and MASTER_HA_LIST in upper case, each name once, as far as is known."""
        values = [self.get(name, "MASTER") for name in ("DAEMON_LIST", "MASTER_HA_LIST")]
        names = (name for value in values if value for name in split(value.text.upper()))
        return tuple(dict.fromkeys(name for name in names if re.fullmatch(r"[\w.]+", name)))

    def runs(self, daemon: str) -> bool:
        """Whether a name is in `daemons`. MASTER alone does not count: tools-only hosts have it."""
        return daemon in self.daemons and self.daemons != ("MASTER",)

    @cached_property
    def span(self) -> Span:
        """A position in the user's files, for a finding that has no line of its own."""
        own = [each for each in self.definitions if each.given]
        lists = [each for each in own if each.key == "DAEMON_LIST"]
        if own:
            return (lists[-1] if lists else own[0]).name.span
        return Span.of_file(self.sources[0].name if self.sources else self.image.name)

    def span_of(self, *values: Value | None) -> Span:
        """The span of the first of these values that the user wrote, or else `span`."""
        return next((value.span for value in values if value and value.given), self.span)

    def line_with(self, value: Value, entry: str) -> Span | None:
        """The user's line from which an entry of a list comes, through macros and `+=`."""
        by_name, names, fallback = dict(self.chains), [value.name.upper()], None
        while names:
            for each in reversed(by_name.pop(names.pop(0), [])):
                if each.source is Origin.FILE:
                    if entry in split(each.raw.text):
                        return each.raw.span
                    fallback = fallback or each.raw.span
                names += re.findall(r"\$\(([\w.]+)", each.raw.text.upper())
        return fallback

    def span_of_entry(self, value: Value, entry: str) -> Span:
        return self.line_with(value, entry) or self.span_of(value)

    @cached_property
    def chains(self) -> dict[str, list[Definition]]:
        """By upper-case name, the definitions that no later one replaces."""
        chains: dict[str, list[Definition]] = {}
        for each in self.definitions:
            if each.certain and not each.extends:
                chains.pop(each.key, None)
            chains.setdefault(each.key, []).append(each)
        return chains

    @cached_property
    def in_effect(self) -> tuple[Definition, ...]:
        """All of those, in load order."""
        kept = {each for chain in self.chains.values() for each in chain}
        return tuple(each for each in self.definitions if each in kept)

    @cached_property
    def last(self) -> dict[str, Definition]:
        return {each.key: each for each in self.in_effect}

    @cached_property
    def undefined(self) -> tuple[Reference, ...]:
        """References, with no default, to names that nothing sets. A fact only if `whole`.

        The name may be an option that has no default, as in `$(FLOCK_FROM)`.
        """
        return tuple(islice(problems.undefined(self.usage.lines, self.macros), _MOST_PROBLEMS))

    @cached_property
    def cycles(self) -> tuple[Cycle, ...]:
        """Macros that refer to each other. A daemon that asks for one hangs."""
        return tuple(problems.cycles(self.macros))

    @cached_property
    def literal(self) -> tuple[Reference, ...]:
        """References that HTCondor leaves as they stand, such as `$(H:cm-1)`."""
        return tuple(islice(problems.literal(self.usage.lines), _MOST_PROBLEMS))
