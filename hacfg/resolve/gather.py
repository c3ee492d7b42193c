"""Sorts a block's statements by the fields of its schema, and reports those that fit none."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, get_args, get_origin

import attrs
from attrs import evolve, frozen

from hacfg.diagnostics import Code, Report, Span, closest, error, given_twice, in_words
from hacfg.model.declaration import HOST_SET_TYPES, BlockSpans, Declaration
from hacfg.syntax.tree import Assign, Block, Broken, ListOf, Statement, Value, Word, items_of

# The fields whose first host is the primary, by their block's keyword.
RANKED = {
    ("slurm", "controllers"),
    ("accounting", "hosts"),
    ("htcondor", "managers"),
    ("queue", "hosts"),
}


@frozen
class Schema:
    """What a model class allows in its block."""

    label: attrs.Attribute[Any] | None
    settings: dict[str, attrs.Attribute[Any]]
    blocks: dict[str, attrs.Attribute[Any]]  # by keyword
    options: attrs.Attribute[Any] | None
    required: list[attrs.Attribute[Any]]
    lists: set[str]  # the names of the fields that take several values

    @property
    def is_bare(self) -> bool:
        """Whether a label alone makes a whole block."""
        return bool(self.label and self.label.metadata["label"]) and not self.required


def key_of(field: str) -> str:
    """`from` is a word of Python, so its field is `from_`."""
    return field.removesuffix("_")


def _schema(model: type[Declaration]) -> Schema:
    if any(isinstance(field.type, str) for field in attrs.fields(model)):
        attrs.resolve_types(model)
    fields = attrs.fields(model)
    values = [each for each in fields if each.name != "at" and "blocks" not in each.metadata]
    return Schema(
        label=next((field for field in values if "label" in field.metadata), None),
        settings={key_of(each.name): each for each in values if "label" not in each.metadata},
        blocks={key: field for field in fields for key in field.metadata.get("blocks", ())},
        options=next((field for field in fields if field.metadata.get("options")), None),
        required=[field for field in values if "required" in field.metadata],
        lists={field.name for field in fields if get_origin(field.type) is tuple},
    )


schema_of: Callable[[type], Schema] = cache(_schema)


def is_host_set(field: attrs.Attribute[Any]) -> bool:
    return any(kind in HOST_SET_TYPES for kind in (field.type, *get_args(field.type)))


class SortedBlock:
    """One block, sorted: `values` for cattrs, and `members` for the fields that hold statements."""

    def __init__(self, block: Block, schema: Schema, report: Report) -> None:
        self._block, self._schema, self._report = block, schema, report
        self._assigns: dict[str, list[Assign]] = defaultdict(list)
        self.members: dict[str, list[Assign | Block]] = defaultdict(list)
        self.values: dict[str, Value | list[Value]] = {}
        for statement in block.body:
            self._sort(statement)
        self.spans = self._settle()
        self._take_label()

    def _sort(self, statement: Statement) -> None:
        assert isinstance(statement, Assign | Block)  # the loader has taken the others
        schema, key = self._schema, statement.key.text
        defines = isinstance(statement, Assign) and statement.defines
        if defines and not (schema.options and schema.options.metadata["defines"]):
            fix = "for a constant, write `let`"
            return self._refuse(statement.key.span, "`define` belongs in `htcondor`", fix)
        if schema.options and (defines or key[0].isupper()):
            return self._add_option(statement)
        if key in schema.blocks:
            return self._add_block(statement)
        if key not in schema.settings:
            return self._unknown(statement)
        return self._assigns[key].append(self._as_setting(statement))

    def _add_option(self, statement: Assign | Block) -> None:
        assert self._schema.options
        self.members[self._schema.options.name].append(self._as_setting(statement))

    def _unknown(self, statement: Assign | Block) -> None:
        key, known = statement.key, [*self._schema.settings, *self._schema.blocks]
        if pasted := _pasted_list(key.span):
            message, fix = f"a comma ends the value of `{pasted[1]}`", "put all of it in quotes"
            return self._refuse(key.span.source.span(*pasted.span(1)), message, fix)
        meant = closest(key.text, known)
        if not meant and self._schema.options and isinstance(statement, Assign):
            return self._add_option(statement)  # its scheduler may know what was meant
        kind = "field" if isinstance(statement, Assign) else "block"
        message = f"`{self._block.key.text}` has no {kind} `{key.text}`"
        if not meant:
            fix = f"it takes {in_words(known)}" if known else "it takes options only"
            return self._refuse(key.span, message, fix)
        self._refuse(key.span, message, f"did you mean `{meant}`?")
        # Carrying on with what was meant spares a second error for the field that is missing.
        fits = self._schema.settings if isinstance(statement, Assign) else self._schema.blocks
        given = (other.key.text for other in self._block.body if isinstance(other, Assign))
        if meant in fits and meant not in given:
            self._sort(evolve(statement, key=Word(meant, key.span)))
        return None

    def _add_block(self, statement: Assign | Block) -> None:
        key, field = statement.key, self._schema.blocks[statement.key.text]
        if isinstance(statement, Assign):
            nested = schema_of(field.metadata["blocks"][key.text])
            fix = "drop the `=`" if nested.is_bare else f"write `{key.text} {{ … }}`"
            self._refuse(key.span, f"`{key.text}` is a block, not a setting", fix)
            if not nested.is_bare:
                return
            statement = Block(key, statement.value, None, ())
        self.members[field.name].append(statement)

    def _as_setting(self, statement: Assign | Block) -> Assign:
        if isinstance(statement, Assign):
            return statement
        key = statement.key
        message = f"`{key.text}` is a setting, not a block"
        self._refuse(key.span, message, f"write `{key.text} = …`")
        return Assign(key, Broken(key.span))

    def _refuse(self, span: Span, message: str, fix: str, rule: Code = Code.UNKNOWN_FIELD) -> None:
        self._report.add(error(rule, message, span, help=fix))

    def _settle(self) -> BlockSpans:
        spans, appended = {}, set()
        for key, assigns in self._assigns.items():
            field = self._schema.settings[key]
            base = [assign for assign in assigns if not assign.appends]
            extra = [assign for assign in assigns if assign.appends]
            for again in base[1:]:
                self._report.add(given_twice(key, again.key.span, base[0].key.span))
            if extra and not (field.name in self._schema.lists or is_host_set(field)):
                message = f"`{key}` is not a list, so `+=` has nothing to add to"
                self._refuse(extra[0].key.span, message, "write `=`", Code.WRONG_TYPE)
                base, extra = base or extra, []
            spans[key] = (base or extra)[0].value.span
            if not base:
                appended.add(key)
            if parts := [assign.value for assign in (*base[:1], *extra) if not assign.unsets]:
                self._keep(field, parts[0] if len(parts) == 1 else ListOf(tuple(parts), spans[key]))
        return BlockSpans(self._block.head, spans, frozenset(appended))

    def _take_label(self) -> None:
        field, label = self._schema.label, self._block.label
        if field and label:
            self._keep(field, label)
        elif label:
            key = self._block.key.text
            self._refuse(label.span, f"`{key}` takes no name", f"write `{key} {{ … }}`")

    def _keep(self, field: attrs.Attribute[Any], value: Value) -> None:
        is_list = field.name in self._schema.lists
        self.values[field.name] = list(items_of(value)) if is_list else value

    def report_missing(self) -> None:
        key, head, label = self._block.key.text, self.spans.head, self._schema.label
        if label and label.metadata["label"] and not self._block.label:
            fix = f"write `{key} {label.metadata['label']}`"
            self._refuse(head, f"`{key}` needs a label", fix, Code.MISSING_FIELD)
        for field in self._schema.required:
            if (name := field.name) not in self.values:
                fix = f"add a line such as `{name} = {field.metadata['required']}`"
                self._refuse(head, f"`{key}` needs `{name}`", fix, Code.MISSING_FIELD)


def check_keys(
    body: Iterable[Statement], models: Mapping[str, type[Declaration]], report: Report
) -> None:
    """For blocks whose values are not known, as in a loop over an empty table."""
    for block in body:
        if isinstance(block, Block) and block.key.text in models:
            schema = schema_of(models[block.key.text])
            for name, members in SortedBlock(block, schema, report).members.items():
                field = attrs.fields_dict(models[block.key.text])[name]
                check_keys(members, field.metadata["blocks"], report)


def _pasted_list(key: Span) -> re.Match[str] | None:
    """The option to which `b=1` belongs in `Option=a,b=1`, as slurm.conf has it."""
    pattern = re.compile(r"(?<!\S)([A-Z]\w*) ?= ?\S+,\Z")
    return pattern.search(key.source.text, max(key.start - 500, 0), key.start)
