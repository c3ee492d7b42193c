"""An HTCondor option on one host: the assignments that make it, and the macros that it uses."""

from functools import partial

from attrs import evolve

from hacfg.diagnostics import Span
from hacfg.htcondor import defaults
from hacfg.htcondor.definitions import Definition, Entry, Macros
from hacfg.htcondor.definitions import Origin as Source
from hacfg.htcondor.lower import HTCondorLowering
from hacfg.htcondor.macros import Expander
from hacfg.htcondor.names import Names
from hacfg.htcondor.options import Statement, refers_to_itself
from hacfg.model.hostset import Member
from hacfg.native.configuration import Bundle, CopiedFile, Folder, Passage, Setting
from hacfg.native.value_encoder import Change
from hacfg.why.answer import Answer, Kind, Line, Origin
from hacfg.why.fields import Fields
from hacfg.why.hosts import profile_of
from hacfg.why.reasons import derivation
from hacfg.why.view import FolderView

Prefixes = tuple[str, ...]  # a daemon's local name if it has one, then its subsystem
_FIRST = {Kind.BUILT_IN: 0, Kind.PACKAGE: 1}
_UNDECIDED = "under a condition that only the host can decide"


class _Tracer(Expander):
    """Remembers the names that an expansion asks for, in order."""

    def __init__(self, macros: Macros, prefixes: Prefixes) -> None:
        super().__init__(macros, prefixes)
        self.trace: dict[str, None] = {}

    def find(self, name: str) -> Entry | None:
        self.trace[name.upper()] = None
        return super().find(name)


class HTCondorHost:
    def __init__(
        self, fields: Fields, lowering: HTCondorLowering, folder: Folder, host: Member
    ) -> None:
        profile = profile_of(fields.site, host, (hosts for _, hosts in lowering.distinctions()))
        # Lowered for this host alone: other hosts of its folder may get a value from other lines.
        companions = Bundle.of(f for f in folder.bundle.files if isinstance(f, CopiedFile))
        bundle = Bundle.join([lowering.lower(profile), companions])
        self._fields, self._host = fields, host
        self._derivation = partial(derivation, fields, host, "htcondor")
        self._view = FolderView(fields.site, evolve(folder, bundle=bundle))
        self._statements = lowering.statements_for(profile)
        layers = lowering.defaults_for(profile)
        entries = (entry for section in (*layers.ha, *layers.local) for entry in section.entries)
        self._defaults = {it.name.upper(): it for it in entries if isinstance(it, Setting)}
        config = self._view.on_host(host).htcondor
        assert config
        self._config = config
        self._daemons = {
            name: tuple(each.upper() for each in reversed(daemon.prefixes) if each)
            for name, daemon in self._config.master.daemons.items()
        }
        own = [each.name.text for each in self._config.definitions]
        self.names = Names([*own, *self._defaults], self._daemons)

    def answers(self, option: str) -> list[list[Answer]]:
        """One list: the common value, and then that of each daemon which has another."""
        prefix, _, plain = option.upper().partition(".")
        if not self._knows(option):
            return []
        if plain:
            return [[self._with_macros(plain, self._daemons.get(prefix, (prefix,)), prefix)]]
        common, others = self._with_macros(prefix, ()), []
        keys = (each.key.partition(".") for each in self._config.definitions)
        named = {daemon: (daemon,) for daemon, _, rest in keys if rest == prefix}
        for daemon, prefixes in sorted((named | self._daemons).items()):
            own = self._with_macros(prefix, prefixes, daemon)
            if own.origins != common.origins or (own.value != common.value and common.certain):
                others.append(own)
        return [[common, *others]]

    def _knows(self, option: str) -> bool:
        key = option.upper()
        if self._config.macros.find(key) or any(key in each.names for each in self._statements):
            return True
        return bool(self.names.find(option)) and not self.names.is_guessed(option)

    def _with_macros(self, key: str, prefixes: Prefixes, daemon: str | None = None) -> Answer:
        tracer = _Tracer(self._config.read_by(prefixes).macros, prefixes)
        if entry := tracer.find(key):
            tracer.value(entry)
        macros = tuple(self._answer(it, prefixes) for it in tracer.trace if it not in (key, ""))
        scope = daemon and f"daemon {daemon}"
        return evolve(self._answer(key, prefixes), scope=scope, macros=macros)

    def _answer(self, key: str, prefixes: Prefixes) -> Answer:
        read = self._config.read_by(prefixes)
        entry = read.macros.find(key, prefixes)
        value = read.get(key, *reversed(prefixes[-2:]))
        origins, overrode = self._history(key, prefixes)
        last = entry.definition if entry else None
        if entry and entry.detected:
            overrode += origins
            origins = [Origin(Kind.DETECTED, key, reason="HTCondor finds it out on the host")]
        spec = self.names.find(key)
        if not (entry or origins):
            reason = "HTCondor's table has no default for it, so it is empty or up to each daemon"
            if spec and not spec.known_to(read.macros.version):
                reason = f"HTCondor {read.macros.version} has no such option"
            origins = [Origin(Kind.BUILT_IN, key, reason=reason)]
        return Answer(
            program="htcondor",
            option=last.name.text.rpartition(".")[2] if last else key,
            value=value.text if value else "" if entry else None,
            certain=read.macros.whole and (not value or value.certain),
            origins=origins,
            overrode=list(dict.fromkeys(overrode)),
            **(self._view.location(last.name.span) if last else {}),
        )

    def _history(self, key: str, prefixes: Prefixes) -> tuple[list[Origin], list[Origin]]:
        """The origins that are in effect, and those that were overridden.

        Works back from the last assignment while each takes in the one before, and then goes on to
        the name with a weaker prefix.
        """
        read = self._config.read_by(prefixes)
        windows = self._fields.site.facts[self._host].system.is_windows
        kept: list[Origin] = []
        lost: list[Origin] = []
        takes_in_earlier, read_before = True, len(read.definitions)
        for name in (*(f"{prefix}.{key}" for prefix in prefixes), key):
            own = [(at, each) for at, each in enumerate(read.definitions) if each.key == name]
            unsets, dropped = self._left_out(name, [each for _, each in own])
            kept, lost = (unsets + kept, lost) if takes_in_earlier else (kept, unsets + lost)
            for at, definition in reversed(own):
                origin, overridden = self._origin(definition)
                if takes_in_earlier and at < read_before:
                    kept, lost = [origin, *kept], [*overridden, *lost]
                    takes_in_earlier = definition.extends or not definition.certain
                    read_before = at if definition.extends else read_before
                else:
                    lost = [origin, *lost]
            lost = dropped + lost
            if (text := defaults.default(name, read.macros.version, windows)) is not None:
                built_in = Origin(Kind.BUILT_IN, name, text)
                (kept if takes_in_earlier else lost).insert(0, built_in)
                takes_in_earlier = False
        return kept, sorted(lost, key=lambda origin: _FIRST.get(origin.kind, len(_FIRST)))

    def _left_out(self, name: str, written: list[Definition]) -> tuple[list[Origin], list[Origin]]:
        """What never reached a file: an `unset` that still holds, and all that was dropped."""
        entries = [found[1] for each in written if (found := self._view.entry_at(each.name.span))]
        reached = {entry.origin for entry in entries if isinstance(entry, Setting)}
        dropped: list[Origin] = []
        unsets: list[Origin] = []
        if (default := self._defaults.get(name)) and all(map(self._statement_of, entries)):
            dropped.append(self._derivation(default.name, default.value)[0])
        for statement in self._statements:
            change = statement.body
            if not (isinstance(change, Change) and name in statement.names):
                continue
            if not refers_to_itself(change):
                dropped, unsets = dropped + unsets, []
            lines = self._lines(statement)
            dropped += map(self._fields.as_origin, self._fields.outline.replaced(change.origin))
            if change.items is None:
                unsets = [Origin(Kind.UNSET, change.name, lines=lines)]
            elif change.origin not in reached:
                kind = Kind.ADDED if change.appends else Kind.SET
                dropped.append(Origin(kind, change.name, ", ".join(change.items), lines=lines))
        return unsets, dropped

    def _statement_of(self, entry: object) -> Statement | None:
        origin = entry.origin if isinstance(entry, Setting | Passage) else None
        return next((it for it in reversed(self._statements) if it.body.origin == origin), None)

    def _origin(self, definition: Definition) -> tuple[Origin, list[Origin]]:
        """The origin, and the site's overridden values of the fields that it is derived from."""
        name, text, span = definition.name.text, definition.raw.text, definition.name.span
        use = definition.metaknob and f"`use {definition.metaknob}`"
        if definition.source is Source.PACKAGE:
            return Origin(Kind.PACKAGE, name, text, use and f"by {use}"), []
        found = self._view.entry_at(span)
        statement = self._statement_of(found[1]) if found else None
        if found and not statement:
            origin, overridden = self._derivation(definition.metaknob or name, text)
            return evolve(origin, name=name), overridden
        if found and statement and isinstance(statement.body, Passage):
            lines = self._lines(statement, span, found[0])
        elif statement:
            lines = self._lines(statement)
        else:
            lines = self._view.in_companion(span.to(definition.raw.span), self._fields.outline)
        kind = Kind.METAKNOB if use else Kind.ADDED if definition.extends else Kind.SET
        reason = ", ".join(filter(None, (use, None if definition.certain else _UNDECIDED)))
        return Origin(kind, name, text, reason or None, lines=lines), []

    def _lines(
        self, statement: Statement, span: Span | None = None, passage: Span | None = None
    ) -> tuple[Line, ...]:
        outline, origin = self._fields.outline, statement.body.origin
        within = statement.block.at.head if statement.block else None
        if not (span and passage and "\n" in origin.text):
            return tuple(outline.at(origin, within))
        number = span.position[0]
        text, index = span.source.line(number).strip(), number - passage.position[0]
        return tuple(outline.within_text(origin, text, index, within))
