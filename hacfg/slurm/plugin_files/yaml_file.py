"""One of Slurm's YAML files, fitted to the catalog's tables of its mappings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from attrs import Factory, define, frozen

from hacfg.diagnostics import (
    Code,
    Diagnostic,
    DiagnosticError,
    Label,
    Source,
    Span,
    closest,
    error,
    in_words,
    per_source,
    warning,
)
from hacfg.diagnostics.limits import OverLimit
from hacfg.model.scalars import truth_of
from hacfg.native import limits
from hacfg.native.catalog import Spec
from hacfg.slurm import templates
from hacfg.slurm.host_list_budget import HostListBudget
from hacfg.slurm.leniency import softened
from hacfg.slurm.read import Line
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import Value
from hacfg.syntax.tree import Text

if TYPE_CHECKING:
    from hacfg.slurm.plugin_files.yaml_tree import Node

_REFUSED = "the daemon that reads the file refuses to start"
_ONE_KIND = "yaml-topology"  # a mapping that has exactly one of its table's records
_RECORD_OR_BOOLEAN = ("yaml-topology", "flat")
_SINGLE = {"yaml-namespaces", "yaml-namespace", "yaml-dims", "yaml-flat"}  # never in a list
_SINGLE |= {"yaml-tree", "yaml-blocks", "yaml-rings", "yaml-toruses", "yaml-queues"}
_TAKE_LISTS = ("yaml-node-conf", "yaml-layer", "yaml-blocks")  # and so does any key of flags


@define(eq=False)
class Entry:
    """A mapping. A list of scalars is one value, with commas; a record's value has no text."""

    table: str
    span: Span
    values: dict[str, Value] = Factory(dict)
    children: dict[str, list[Entry]] = Factory(dict)

    def get(self, key: str) -> Value | None:
        """None also if it is null or empty."""
        value = self.values.get(key)
        return value if value and value.text else None

    def below(self, *keys: str) -> list[Entry]:
        entries = [self]
        for key in keys:
            entries = [child for each in entries for child in each.children.get(key, ())]
        return entries


@frozen(eq=False)
class Document:
    span: Span  # its first line
    entries: Sequence[Entry] = ()
    findings: Sequence[Diagnostic] = ()  # about its shape; its values are left to the audit
    is_template: bool = False

    @property
    def every_entry(self) -> list[Entry]:
        """At any depth."""
        entries = list(self.entries)
        for entry in entries:
            entries += (child for children in entry.children.values() for child in children)
        return entries

    @property
    def whole(self) -> bool:
        return not (self.findings or self.is_template)


@per_source
def read_document(source: Source, table: str) -> Document:
    from hacfg.slurm.plugin_files.yaml_tree import tree_of  # few runs need to load PyYAML

    first_line = source.span(0, len(source.line(1).rstrip()))
    code = (line.partition("#")[0] for line in source.text.split("\n"))
    if templates.regions(source.text) or any(map(templates.has_placeholder, code)):
        return Document(first_line, is_template=True)
    fitter = _Fitter()
    try:
        root = tree_of(source)
        entries = fitter.entries(root, table, "the file") if root else []
    except (DiagnosticError, OverLimit) as refusal:
        return Document(first_line, findings=[refusal.diagnostic])
    return Document(first_line, entries, fitter.findings)


class _Fitter:
    def __init__(self) -> None:
        self.findings: list[Diagnostic] = []
        self._names = HostListBudget()
        self._errors = limits.budget("the file", limits.UNREADABLE_LINES, "mistakes")

    def _add(self, finding: Diagnostic) -> None:
        self._errors.spend(1, finding.span)
        self.findings.append(finding)

    def _refuse(self, code: Code, message: str, span: Span, fix: str) -> None:
        self._add(error(code, message, span, consequence=_REFUSED, help=fix))

    def entries(self, node: Node, table: str, owner: str) -> list[Entry]:
        is_list = node.items is not None and table not in _SINGLE
        nodes = node.items or () if is_list else (node,)
        for other in (each for each in nodes if each.pairs is None and each.text != ""):
            shape = "a mapping" if table in _SINGLE else "a list of mappings"
            keys = in_words(f"`{key}:`" for key in list(CATALOG.table(table))[:3])
            fix = f"give it keys such as {keys}, and check the indents and dashes"
            self._refuse(Code.WRONG_TYPE, f"{owner} must be {shape}", other.span, fix)
        return [self._entry(each, table) for each in nodes if each.pairs]

    def _entry(self, node: Node, table: str) -> Entry:
        entry, specs = Entry(table, node.span), CATALOG.table(table)
        before, unknown = len(self.findings), []
        for key, content in node.pairs or ():
            spec = specs.get(key.text or "")
            if not spec or spec.name != key.text:
                unknown.append(key)
                continue
            if first := entry.values.get(spec.name):
                self._add(_repeated(key.span, first.key_span))
            self._put(entry, spec, key.span, content)
        lacking = list(_lacking(entry)) if len(self.findings) == before else []
        for key in unknown:
            meant = closest(key.text or "", specs)
            needed = next((keys for keys in lacking if meant in keys), None)
            lacking = [keys for keys in lacking if keys is not needed]
            self._add(_unknown(key, meant, list(specs), is_fatal=needed is not None))
        for keys in lacking:
            listed = in_words((f"`{key}`" for key in keys), "or")
            fix = "add it, and check the indents and dashes"
            self._refuse(Code.MISSING_FIELD, f"this mapping has no {listed}", entry.span, fix)
        if table == _ONE_KIND and len(kinds := [*filter(entry.below, entry.children)]) > 1:
            message = f"one topology has both `{kinds[0]}` and `{kinds[1]}`"
            span = entry.values[kinds[1]].key_span
            self._refuse(Code.DUPLICATE_KEY, message, span, "make each a topology of its own")
        return entry

    def _put(self, entry: Entry, spec: Spec, key: Span, content: Node) -> None:
        name, scalars = spec.name, [content]
        if (entry.table, name) == _RECORD_OR_BOOLEAN and content.text:
            is_on = truth_of(content.text) is not False
            entry.children[name], scalars = [Entry("yaml-flat", key)] if is_on else [], []
        elif spec.type == "record":
            before = len(self.findings)
            entry.children[name] = self.entries(content, spec.values or "", f"`{name}`")
            if spec.if_invalid:  # nothing in it stops the daemon
                self.findings[before:] = softened(self.findings[before:], spec.if_invalid)
            scalars = []
        elif content.items is not None and (spec.type == "flags" or entry.table in _TAKE_LISTS):
            scalars = list(content.items)
        if any(each.text is None for each in scalars):
            fix = "write it as one string, with commas between its items"
            self._refuse(Code.WRONG_TYPE, f"`{name}` takes plain text", content.span, fix)
            return
        entry.values[name] = value = _value(spec, key, scalars)
        if spec.type == "bool" and content.text and truth_of(content.text) is None:
            message, effect = f"`{name}` takes `true` or `false`", "Slurm takes other text for true"
            fix = "write one of the two"
            self._add(
                warning(Code.INVALID_VALUE, message, value.span, consequence=effect, help=fix)
            )
        if spec.type == "hosts":
            self._names.add(name, value.text, value.span)


def _lacking(entry: Entry) -> Iterator[list[str]]:
    """Each list is of keys of which it needs one."""
    specs = CATALOG.table(entry.table).values()
    needs = [[spec.name] for spec in specs if spec.required]
    if entry.table == _ONE_KIND:
        needs.append([spec.name for spec in specs if spec.type == "record"])
    return (keys for keys in needs if not any(entry.get(key) or entry.below(key) for key in keys))


def _unknown(key: Node, meant: str | None, known: list[str], *, is_fatal: bool) -> Diagnostic:
    listed = in_words((f"`{each}`" for each in known), "or")
    return (error if is_fatal else warning)(
        Code.UNKNOWN_OPTION,
        f"`{key.text or key.span.text}` is not a key of this mapping",
        key.span,
        consequence=_REFUSED if is_fatal else "Slurm ignores it",
        help=f"did you mean `{meant}`?" if meant else f"check its indent; here belongs {listed}",
        option=key.text,
    )


def _repeated(key: Span, first: Span) -> Diagnostic:
    return warning(
        Code.DUPLICATE_KEY,
        f"`{key.text}` is given twice in one mapping",
        key,
        related=(Label(first, "first here"),),
        consequence="Slurm uses only the last",
        help="keep one; or, if this starts another item of a list, put `- ` before it",
        option=key.text,
    )


def _value(spec: Spec, key: Span, scalars: Sequence[Node]) -> Value:
    """As if the file had `key="a,b"`, with each character at its place in the YAML."""
    name, places = spec.name, list[int]()
    for each in scalars:
        start, end = each.span.start, each.span.end
        places += (min(start + at, end) for at in range(len(each.text or "") + 1))
    text = ",".join(each.text or "" for each in scalars)
    written = '{}="{}"'.format(name, text.replace('"', "'"))
    offsets = [*range(key.start, key.start + len(name)), key.end, key.end, *(places or [key.end])]
    if spec.type == "bool":
        text = "yes" if text and truth_of(text) is not False else "no"
    source = key.source
    line = Line(written, offsets, Text(source.text, source.span(0, len(source.text))))
    return Value(name, text, name, line, 0)
