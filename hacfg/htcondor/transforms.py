"""Reads job transforms and the job router's routes, as statements or in the old form of records."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import frozen

from hacfg.htcondor.classad.contexts import Context, of_attribute
from hacfg.htcondor.classad.syntax import Node, ParseFailure, parse, parse_records
from hacfg.htcondor.classad.types import Type
from hacfg.htcondor.definitions import Definition, Origin
from hacfg.htcondor.macros import TEMPLATE
from hacfg.htcondor.read import lines_of
from hacfg.syntax.tree import Text

if TYPE_CHECKING:
    from hacfg.htcondor.config import Config

SETTERS = ("SET", "DEFAULT", "EVALSET")
OLD_COMMAND = re.compile(r"(?i)(set|eval_set|copy|delete)_(?=\w)")

_OPTION = re.compile(
    r"(?:\w+\.)?JOB_(?:ROUTER_(?:ENTRIES|DEFAULTS)|(?:TRANSFORM|ROUTER_TRANSFORM|ROUTER_ROUTE)_\w+)"
)
_ASSIGNMENT = re.compile(r"(?P<name>[\w.+$()]++)\s*+(?P<sign>@=|\+?[=:])\s*+(?P<value>.*)")
_COMMAND = re.compile(
    r"(?P<keyword>\S++)\s*+(?P<rest>(?P<name>\S*+)\s*+(?:[=,]\s++)?(?P<value>.*))"
)
_DIRECTIVE = re.compile(r"(?i)@?(?:use|include|error|warning)\b[^=]*:|\$")
_READS = r"(?:\$\w*\(|\bDEFINED\s+)([\w.]+)"
_CONDITION = Context("job", None, Type.BOOL, lost="it applies to no job")
# Some of a route's macros are expressions, and in the old form so are these fields.
_SETTINGS = ("JOBFAILURETEST", "JOBSHOULDBESANDBOXED", "EDITJOBINPLACE", "USESHAREDX509USERPROXY")
_OLD_CONDITION = _CONDITION._replace(target="job")


@frozen
class Statement:
    line: Text
    keyword: str  # in upper case; empty for the assignment of a macro, or a field of a record
    name: str  # the macro, or the first argument
    value: Text  # what follows the name; for REQUIREMENTS, all that follows the keyword
    record: int = 0  # which of the old form's records has it

    @property
    def attribute(self) -> str:
        """The job's attribute that it sets to an expression, if it does."""
        old = not self.keyword and re.match(r"(?i)(?:eval_)?set_", self.name)
        return self.name[old.end() :] if old else self.name if self.keyword in SETTERS else ""


@frozen
class Transform:
    definition: Definition  # the last
    certain: bool
    statements: tuple[Statement, ...]
    is_complete: bool = False  # no statements come from elsewhere
    is_old: bool = False
    failure: tuple[ParseFailure, Text] | None = None  # of the old form, and the text there

    @property
    def name(self) -> str:
        return self.definition.name.text

    @property
    def in_router(self) -> bool:
        return "JOB_ROUTER_" in self.definition.key

    @property
    def is_route(self) -> bool:
        return bool(re.search("JOB_ROUTER_(?:ROUTE_|ENTRIES)", self.definition.key))

    @property
    def attributes(self) -> Iterator[str]:
        """Those that it gives a job, and the old form's own fields, which it may read."""
        for each in self.statements:
            if each.attribute or self.is_old:
                yield each.attribute or each.name
            if each.keyword in ("COPY", "RENAME") or each.name.lower().startswith("copy_"):
                yield each.value.text.strip('"')

    @property
    def reads(self) -> set[str]:
        """The upper-case names of the macros, or of the old form's fields, that it may read."""
        texts = (each.value.text if self.is_old else each.line.text for each in self.statements)
        found = (re.findall(r"\w+" if self.is_old else _READS, text.upper()) for text in texts)
        return {name for names in found for name in names}

    @cached_property
    def expressions(self) -> list[tuple[Text, Context]]:
        found = ((each.value, self._context(each)) for each in self.statements)
        return [(value, context) for value, context in found if context and value.text]

    def _context(self, statement: Statement) -> Context | None:
        keyword, name = statement.keyword, statement.name
        if self.is_old:
            return _old_context(name)
        if keyword == "REQUIREMENTS":
            return _CONDITION
        if not keyword:
            if self.is_route and name.upper() == "GRIDRESOURCE" and statement.value.text[:1] == '"':
                return of_attribute("job", name)  # it may also have no quotes
            return _OLD_CONDITION if self.is_route and name.upper() in _SETTINGS else None
        if "=" in name or statement.value.text.startswith("="):
            return None  # the statement itself is malformed
        if keyword == "EVALSET":
            return of_attribute("job", name)._replace(target=None, defines="")
        if keyword == "EVALMACRO":
            return Context("job", None)
        return of_attribute("job", name) if keyword in SETTERS else None


def _old_context(field: str) -> Context | None:
    command = OLD_COMMAND.match(field)
    verb, name = (command[1].lower(), field[command.end() :]) if command else ("", field.upper())
    if verb == "set":
        return of_attribute("job", name)
    if verb == "eval_set":
        return of_attribute("job", name)._replace(target="job", defines="")
    if not verb and name == "GRIDRESOURCE":
        return of_attribute("job", name)
    if verb == "copy" or (not verb and name == "NAME"):
        return Context(gives=Type.STRING)
    return _OLD_CONDITION if not verb and name in ("REQUIREMENTS", *_SETTINGS) else None


def transform_of(config: Config, key: str) -> Transform | None:
    """None unless the upper-case name is that of a transform or route that the user's files set."""
    if not _OPTION.fullmatch(key) or key.endswith("_NAMES"):
        return None
    last, entry = config.last[key], config.macros.entries.get(key)
    own = [each.raw for each in config.chains[key] if each.source is Origin.FILE]
    if not (own and entry and entry.text) or TEMPLATE.search(entry.text):
        return None
    # Only the old form has its macros expanded before it is read.
    expands = entry.text.lstrip().startswith(("[", "/*")) or key.endswith(("_ENTRIES", "_DEFAULTS"))
    if not expands:
        lines = [line for value in own for line in lines_of(value)]
        written = [line for line in lines if not _DIRECTIVE.match(line.text)]
        is_complete = len(written) == len(lines)
        return Transform(last, last.certain, tuple(_statements(iter(written))), is_complete)
    value = config.usage.value(key)
    if not value or not value.text.startswith(("[", "/*")):
        return None
    whole, tree = Text(value.text, own[-1].span), parse_records(value.text)
    if isinstance(tree, ParseFailure):
        around = _written(whole, tree.offset, tree.offset + len(tree.found))
        return Transform(last, value.certain, (), is_old=True, failure=(tree, around))
    records = enumerate(tree.parts if tree else ())
    statements = tuple(_field(whole, field, at) for at, record in records for field in record.parts)
    return Transform(last, value.certain, statements, bool(tree) and value.certain, is_old=True)


def _written(whole: Text, start: int, end: int) -> Text:
    """A part of an expanded value, at its place if the rest of its line is written as it is."""
    text, line = whole.text[start:end], whole.text[start : start + 200].partition("\n")[0]
    span, at = whole.span, whole.span.text.find(line)
    length = min(len(text), len(line))
    return Text(
        text, span.source.span(span.start + at, span.start + at + length) if at >= 0 else span
    )


def _field(whole: Text, field: Node, record: int) -> Statement:
    line = _written(whole, field.start, field.end)
    value = field.end - len(line.text.partition("=")[2].lstrip())
    return Statement(line, "", field.name, _written(whole, value, field.end), record)


def _statements(lines: Iterator[Text]) -> Iterator[Statement]:
    def part(line: Text, found: re.Match[str], group: str) -> Text:
        return Text(found[group], line.span_of(*found.span(group)))

    for line in lines:
        if found := _ASSIGNMENT.fullmatch(line.text):
            is_long = found["sign"] == "@="
            value = Text("", line.span) if is_long else part(line, found, "value")
            yield Statement(line, "", found["name"], value)
            if is_long:
                next((it for it in lines if it.text == f"@{found['value']}"), None)
        elif found := _COMMAND.fullmatch(line.text):
            keyword, name = found["keyword"].upper(), re.sub("[=,]$", "", found["name"]).strip('"')
            value = part(line, found, "rest" if keyword == "REQUIREMENTS" else "value")
            if keyword.startswith("EVAL"):
                value = _without_tail(value)
            yield Statement(line, keyword, name, value)


def _without_tail(value: Text) -> Text:
    """What is evaluated at once is read only as far as it parses, so a last `)` does no harm."""
    failure = parse(value.text)
    if isinstance(failure, ParseFailure) and not value.text[failure.offset :].strip("); "):
        return Text(value.text[: failure.offset], value.span_of(0, failure.offset))
    return value
