"""A Slurm option on one host, in each place that has it."""

from collections.abc import Callable, Iterator
from itertools import groupby

from attrs import evolve

from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Span
from hacfg.model.hostset import Member
from hacfg.native.configuration import Bundle, NativeFile, Record, Setting
from hacfg.native.value_encoder import Change
from hacfg.slurm import defaults
from hacfg.slurm.accounting import slurmdbd_conf
from hacfg.slurm.accounts import ACCOUNTS_CONF, BUILT_IN
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.conf import slurm_conf
from hacfg.slurm.config import Value
from hacfg.slurm.file import canonical
from hacfg.slurm.gres import gres_conf
from hacfg.slurm.option_files import option_files
from hacfg.slurm.overlay import ADDED_TO
from hacfg.slurm.services import SLURMDBD_CONF
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.topology import topology_conf
from hacfg.slurm.value_encoder import PER_NODE
from hacfg.slurm.write import INCLUDE
from hacfg.why.answer import Answer, Kind, Line, Origin, is_configured
from hacfg.why.fields import Fields
from hacfg.why.outline import Layers, distinct_lines, key_history, lines_of
from hacfg.why.reasons import derivation
from hacfg.why.scopes import Scope, scopes_of
from hacfg.why.view import FolderView

History = tuple[list[Origin], list[Origin]]  # what is in effect, and what it overrode
_MANUALS = {ACCOUNTS_CONF: "sacctmgr"}


class SlurmHost:
    def __init__(
        self,
        fields: Fields,
        cluster: Cluster,
        group: HostGroup,
        host: Member,
        view_of: Callable[[HostGroup], FolderView],
    ) -> None:
        self._fields, self._cluster, self._group, self._host = fields, cluster, group, host
        self._view, self._own_view = view_of(group.served_by or group), view_of(group)
        self._version = group.image.slurm_version or cluster.block.version
        self._scopes = list(scopes_of(fields.site, cluster.block, group, host))

    def _view_with(self, span: Span) -> FolderView:
        """A controller's folder for a file that the host fetches, and otherwise its own."""
        return self._view if self._group.fetches(span.source) else self._own_view

    def answers(self, option: str) -> Iterator[list[Answer]]:
        """One list for each kind of scope, such as all of the host's partitions."""
        if option.lower() == INCLUDE.lower():
            yield list(self._includes())
        for table, scopes in groupby(self._scopes, key=lambda scope: scope.table):
            answers = [self._answer(s, name) for s in scopes if (name := s.name_for(option))]
            # These take one of two keys, so the lack of the other says nothing.
            # Nor is it worth listing each of many accounts that lack what another has.
            is_sparse = table in BUILT_IN and any(map(is_configured, answers))
            only_set = is_sparse or table in ("switch", "nodeset")
            yield [it for it in answers if is_configured(it) or not only_set]

    def _answer(self, scope: Scope, name: str) -> Answer:
        values, spec = scope.values(name), CATALOG.table(scope.table).get(name)
        kept, lost = self._history(scope, name, values)
        own = self._built_in(scope, name, is_set=bool(values))
        if not values and all(origin.kind is Kind.UNSET for origin in kept):
            kept.insert(0, own)
        elif own.value is not None:
            lost.insert(0, own)
        repeats = name == "SlurmctldHost" or (spec and spec.repeats)
        texts = [self._own_part(scope, value) for value in (values if repeats else values[-1:])]
        span = values[0 if repeats else -1].span if values else None
        is_secret = bool(spec and spec.secret)  # its value is in a file that hacfg never reads
        return Answer(
            program="slurm",
            option=name,
            scope=scope.title or scope.file.name,
            value=None if is_secret else ",".join(texts) if values else own.value,
            certain=bool(self._group.slurm and self._group.slurm.shows_options(scope.file)),
            secret=is_secret,
            fetched=bool(span and self._group.fetches(span.source)),
            origins=kept,
            overrode=lost,
            **(self._view_with(span).location(span) if span else {}),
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
            view = self._view_with(value.span)
            if lines := view.in_companion(value.line_span, self._fields.outline):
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
        for layers in self._layers_of(scope):
            lost += map(self._fields.as_origin, key_history(layers, name).lost)
        for change in changes:
            replaced = map(self._fields.as_origin, self._fields.outline.replaced(change.origin))
            lost += [each for each in replaced if each not in lost]
            if change.items is None or not (change.appends or name in ADDED_TO):
                kept, lost = [], lost + kept
            kept.append(self._changed(scope, change))
        return kept, lost

    def _changes(self, scope: Scope, name: str) -> list[Change]:
        every = (change for block in scope.blocks for change in self._cluster.options.of(block))
        return [each for each in every if canonical(scope.table, each.name).lower() == name.lower()]

    def _layers_of(self, scope: Scope) -> list[Layers]:
        kind = scope.block_kind
        return self._fields.layers_of(kind, self._host, scope.subject) if kind else []

    def _changed(self, scope: Scope, change: Change) -> Origin:
        outline = self._fields.outline
        lines = self._lines_at(change.origin)
        for layers in self._layers_of(scope):
            extending = key_history(layers, change.name).extending
            lines += [line for child in extending for line in outline.cite(child)]
        if change.items is None:
            return Origin(Kind.UNSET, change.name, lines=tuple(lines))
        kind = Kind.ADDED if change.appends else Kind.SET
        return Origin(kind, change.name, ",".join(change.items), lines=distinct_lines(lines))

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
        origin, lost = derivation(self._fields, self._host, table, name, value, scope.subject)
        return [origin], lost

    def _without(self, scope: Scope, name: str) -> str:
        """What hacfg would write there, had the site not set the option."""
        if scope.file.name == ACCOUNTS_CONF:
            return ""
        options, own = self._cluster.options, self._changes(scope, name)
        changes = {
            block: [each for each in given if not (block in scope.blocks and each in own)]
            for block, given in options.changes.items()
        }
        cluster = evolve(self._cluster, options=evolve(options, changes=changes))
        bundle = Bundle.of([self._lowered(cluster, scope.file.name)])
        view = FolderView(cluster.site, evolve(self._view.folder, bundle=bundle))
        group = view.on_host(cluster.block.controllers.first)
        scopes = scopes_of(cluster.site, cluster.block, group, self._host)
        same = (each for each in scopes if (each.table, each.title) == (scope.table, scope.title))
        return ",".join(self._own_part(each, it) for each in same for it in each.values(name))

    def _lowered(self, cluster: Cluster, file: str) -> NativeFile:
        if file == SLURMDBD_CONF and (accounting := cluster.block.accounting):
            return slurmdbd_conf(cluster, accounting, slurm_conf(cluster), self._version)
        files = (*option_files(cluster), gres_conf(cluster), topology_conf(cluster))
        return next((each for each in files if each.path.endswith(f"/{file}")), slurm_conf(cluster))

    def _built_in(self, scope: Scope, name: str, *, is_set: bool) -> Origin:
        spec, config = CATALOG.table(scope.table).get(name), self._group.slurm
        if spec and not spec.known_to(self._version):
            return Origin(Kind.BUILT_IN, name, reason=f"Slurm {self._version} has no such option")
        value = defaults.default(scope.table, name, self._version)
        if scope.table == "node" and name in ("NodeAddr", "NodeHostname"):
            value = str(self._host)
        elif config and not (value or is_set or scope.record):  # it may follow from other options
            value = config.assumed(name, scope.file.name)
        reason = None if value else f"see `man {_MANUALS.get(scope.file.name, scope.file.name)}`"
        return Origin(Kind.BUILT_IN, name, value or None, reason)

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
                        fetched=self._group.fetches(span.source),
                        origins=origins,
                        **self._view.location(span),
                    )
