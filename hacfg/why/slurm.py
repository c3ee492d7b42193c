"""A Slurm option on one host, in each place that has it."""

from collections.abc import Iterator
from itertools import groupby

from attrs import evolve

from hacfg.diagnostics import Report, Span
from hacfg.model.hostset import Member
from hacfg.native.configuration import Bundle, NativeFile, Record, Setting
from hacfg.native.value_encoder import Change
from hacfg.slurm import defaults
from hacfg.slurm.accounting import slurmdbd_conf
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.conf import slurm_conf
from hacfg.slurm.config import Config, Value
from hacfg.slurm.file import canonical
from hacfg.slurm.gres import gres_conf
from hacfg.slurm.load import load
from hacfg.slurm.option_files import option_files
from hacfg.slurm.overlay import ADDED_TO
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.value_encoder import PER_NODE
from hacfg.slurm.write import INCLUDE
from hacfg.why.answer import Answer, Kind, Line, Origin, is_configured
from hacfg.why.fields import Fields
from hacfg.why.outline import Lineage, each_once, lines_of, trail
from hacfg.why.reasons import built_in, derivation
from hacfg.why.scopes import Scope, scopes_of
from hacfg.why.view import View

History = tuple[list[Origin], list[Origin]]  # what is in effect, and what it overrode


class SlurmHost:
    def __init__(
        self, fields: Fields, cluster: Cluster, view: View, host: Member, *, fetched: bool
    ) -> None:
        """For a node that fetches its files, `view` is a controller's."""
        self._fields, self._cluster, self._view, self._host = fields, cluster, view, host
        self._fetched = fetched
        self._version = fields.site.facts[host].slurm_version or cluster.block.version
        self._config = _config_of(view)
        scopes = self._scopes_in(self._config)
        self._scopes = [each for each in scopes if not (fetched and each.table == "slurmdbd")]

    def _scopes_in(self, config: Config) -> Iterator[Scope]:
        return scopes_of(self._fields.site, self._cluster.block, config, self._host)

    def answers(self, option: str) -> Iterator[list[Answer]]:
        """Those of each kind of place, such as all its partitions."""
        if option.lower() == INCLUDE.lower():
            yield list(self._includes())
        for _, scopes in groupby(self._scopes, key=lambda scope: scope.table):
            answers = [self._answer(s, name) for s in scopes if (name := s.name_for(option))]
            yield [each for each in answers if is_configured(each) or not _is_switch(each)]

    def _answer(self, scope: Scope, name: str) -> Answer:
        values, spec = scope.values(name), CATALOG.table(scope.table).get(name)
        kept, lost = self._history(scope, name, values)
        own = self._built_in(scope, name)
        if not values and all(origin.kind is Kind.UNSET for origin in kept):
            kept.insert(0, own)
        elif own.value is not None:
            lost.insert(0, own)
        repeats = name == "SlurmctldHost" or (spec and spec.repeats)
        texts = [self._own_part(scope, value) for value in (values if repeats else values[-1:])]
        is_secret = bool(spec and spec.secret)  # its value is in a file that hacfg never reads
        return Answer(
            program="slurm",
            option=name,
            scope=scope.title or scope.file.name,
            value=None if is_secret else ",".join(texts) if values else own.value,
            certain=scope.file.whole or scope.table == "slurmdbd",  # which lacks only its password
            secret=is_secret,
            fetched=self._fetched and bool(values),
            origins=kept,
            overrode=lost,
            **(self._view.place(values[0 if repeats else -1].span) if values else {}),
        )

    def _own_part(self, scope: Scope, value: Value) -> str:
        """Some options of a node's line list a name for each of its nodes."""
        if scope.record and scope.table == "node" and value.name in (*PER_NODE, "NodeName"):
            names = dict(zip(scope.record.name.hosts or (), value.hosts or (), strict=False))
            return names.get(str(self._host), value.text)
        return value.text

    def _history(self, scope: Scope, name: str, values: list[Value]) -> History:
        kept, lost = self._from_site(scope, name, values)
        for value in values:  # an Include comes after all that hacfg writes
            if lines := self._view.in_companion(value.line_span, self._fields.outline):
                kept, lost = [Origin(Kind.SET, name, value.text, lines=lines)], lost + kept
        accounting = self._cluster.block.accounting
        if name == "StoragePass" and accounting and accounting.password_file:
            kept += self._derived(scope, name, "")[0]
        return kept, lost

    def _from_site(self, scope: Scope, name: str, values: list[Value]) -> History:
        written = [
            (value, found[1]) for value in values if (found := self._view.entry_at(value.span))
        ]
        for value, entry in written:
            if isinstance(entry, Record) and entry in self._cluster.options.lines:
                return [self._verbatim(entry, scope, value)], []
        if not (changes := self._changes(scope, name)):
            text = ",".join(self._own_part(scope, value) for value, _ in written)
            return self._derived(scope, name, text) if written else ([], [])
        text = self._without(scope, name)
        kept, lost = self._derived(scope, name, text) if text else ([], [])
        for lineage in self._lineages(scope):
            lost += map(self._fields.as_origin, trail(lineage, name).lost)
        for change in changes:
            if change.items is None or not (change.appends or name in ADDED_TO):
                kept, lost = [], lost + kept
            kept.append(self._changed(scope, change))
        return kept, lost

    def _changes(self, scope: Scope, name: str) -> list[Change]:
        every = (change for block in scope.blocks for change in self._cluster.options.of(block))
        return [each for each in every if canonical(scope.table, each.name).lower() == name.lower()]

    def _lineages(self, scope: Scope) -> list[Lineage]:
        kind = scope.block_kind
        return self._fields.lineages(kind, self._host, scope.subject) if kind else []

    def _changed(self, scope: Scope, change: Change) -> Origin:
        outline = self._fields.outline
        lines = self._lines_at(change.origin)
        for lineage in self._lineages(scope):
            heirs = trail(lineage, change.name).heirs
            lines += [line for heir in heirs for line in outline.cite(heir)]
        if change.items is None:
            return Origin(Kind.UNSET, change.name, lines=tuple(lines))
        kind = Kind.ADDED if change.appends else Kind.SET
        return Origin(kind, change.name, ",".join(change.items), lines=each_once(lines))

    def _verbatim(self, record: Record, scope: Scope, value: Value) -> Origin:
        same = (s for s in record.settings if canonical(scope.table, s.name) == value.name)
        span = next(same, record.settings[0]).origin
        return Origin(Kind.SET, value.name, value.text, lines=tuple(self._lines_at(span)))

    def _lines_at(self, span: Span) -> list[Line]:
        """Its statement, or within a verbatim text just its own line."""
        whole = self._fields.outline.at(span)
        texts = (each.text.span for each in self._cluster.block.verbatim)
        is_part = any(it.source is span.source and it.start < span.start < it.end for it in texts)
        return lines_of(span, whole[0].block) if is_part else whole

    def _derived(self, scope: Scope, name: str, value: str) -> History:
        table = scope.block_kind if scope.table == "gres" and scope.block_kind else scope.table
        found = derivation(self._fields, self._host, table, name, value, scope.subject)
        return [found.origin], list(found.overridden)

    def _without(self, scope: Scope, name: str) -> str:
        """What hacfg would write there, had the site not set the option."""
        options, own = self._cluster.options, self._changes(scope, name)
        changes = {
            block: [each for each in given if not (block in scope.blocks and each in own)]
            for block, given in options.changes.items()
        }
        cluster = evolve(self._cluster, options=evolve(options, changes=changes))
        bundle = Bundle.of([self._lowered(cluster, scope.file.name)])
        view = View(
            cluster.site, evolve(self._view.folder, bundle=bundle), cluster.block.controllers.first
        )
        twins = (
            each
            for each in self._scopes_in(_config_of(view))
            if (each.table, each.title) == (scope.table, scope.title)
        )
        return ",".join(self._own_part(twin, it) for twin in twins for it in twin.values(name))

    def _lowered(self, cluster: Cluster, file: str) -> NativeFile:
        if file == "slurmdbd.conf" and (accounting := cluster.block.accounting):
            return slurmdbd_conf(cluster, accounting, slurm_conf(cluster), self._version)
        files = (*option_files(cluster), gres_conf(cluster))
        return next((each for each in files if each.path.endswith(f"/{file}")), slurm_conf(cluster))

    def _built_in(self, scope: Scope, name: str) -> Origin:
        spec, value = CATALOG.table(scope.table).get(name), built_in(scope.table, name)
        if spec and not spec.known_to(self._version):
            return Origin(Kind.BUILT_IN, name, reason=f"Slurm {self._version} has no such option")
        if scope.table == "slurm":
            value = defaults.default("slurm", name, self._version) or value
        elif scope.table == "node" and name in ("NodeAddr", "NodeHostname"):
            value = str(self._host)
        reason = None if value else f"see `man {scope.file.name}`"
        return Origin(Kind.BUILT_IN, name, value, reason)

    def _includes(self) -> Iterator[Answer]:
        own = {scope.file.name: scope for scope in self._scopes if not scope.record}
        files = (file for file in self._view.folder.bundle.files if isinstance(file, NativeFile))
        for file in files:
            scope = own.get(file.path.rpartition("/")[2])
            for span, entry in self._view.entries(file) if scope else ():
                if scope and isinstance(entry, Setting) and entry.name == INCLUDE:
                    origins = self._derived(scope, INCLUDE, entry.value)[0]
                    if scope.table == "slurm":
                        lines = tuple(self._lines_at(entry.origin))
                        origins = [Origin(Kind.SET, INCLUDE, entry.value, lines=lines)]
                    yield Answer(
                        program="slurm",
                        option=INCLUDE,
                        scope=scope.file.name,
                        value=entry.value,
                        fetched=self._fetched,
                        origins=origins,
                        **self._view.place(span),
                    )


def _config_of(view: View) -> Config:
    config = load(view.image, Report())
    assert config
    return config


def _is_switch(answer: Answer) -> bool:
    """A switch has either nodes or switches, so the lack of the other says nothing."""
    return (answer.scope or "").startswith("switch ")
