"""What the language expects at the cursor, as the model's schemas have it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeAlias, get_args

import attrs
from attrs import frozen

from hacfg.lsp.cursor import ASSIGNS, Cursor
from hacfg.lsp.loops import LoopName, loop_names
from hacfg.lsp.options import Options, options_of
from hacfg.lsp.outline import Declared, Outline
from hacfg.model.declaration import HOST_SET_TYPES, Account, Declaration
from hacfg.model.htcondor import Parallel
from hacfg.model.slurm import SlurmAccount, Switch
from hacfg.model.topology import Hardware, Network
from hacfg.native.catalog import Spec
from hacfg.resolve.gather import schema_of
from hacfg.resolve.site import TOP_LEVEL
from hacfg.syntax.files import real

Field: TypeAlias = "attrs.Attribute[Any]"
Model: TypeAlias = type[Declaration]

HOST_SETS = ("role", "group", "hardware", "hosts")
# The blocks whose names a field takes: by its type, or where that does not tell, by the field.
_NAMED_BY_TYPE: dict[object, tuple[str, ...]] = {
    **dict.fromkeys(HOST_SET_TYPES, HOST_SETS),
    Hardware: ("hardware",),
    Network: ("network",),
    Account: ("user",),
}
_NAMED_BY_FIELD: dict[tuple[Model | None, str], tuple[str, ...]] = {
    (Parallel, "scheduler"): ("queue", "hosts"),
    (Switch, "switches"): ("switch",),
    (SlurmAccount, "parent"): ("account",),
}
_NAMED_BY_OPTION = {
    **dict.fromkeys(("allowqos", "denyqos", "qos", "defaultqos", "preempt"), ("qos",)),
    **dict.fromkeys(("allowaccounts", "denyaccounts"), ("account",)),
    "alternate": ("partition",),
}


def blocks_in(model: Model | None) -> Mapping[str, Model]:
    if not model:
        return TOP_LEVEL
    return {key: field.metadata["blocks"][key] for key, field in schema_of(model).blocks.items()}


def types_of(field: Field) -> tuple[object, ...]:
    """Its type, and that of its items or of what it holds when it is set."""
    return (field.type, *get_args(field.type))


@frozen(eq=False)
class CursorContext:
    cursor: Cursor
    outline: Outline

    @cached_property
    def _around(self) -> list[tuple[Model | None, tuple[str, ...]]]:
        """The known blocks around the cursor, each with its head. The first is the top level."""
        around: list[tuple[Model | None, tuple[str, ...]]] = [(None, ())]
        for head in (*self._heads_around_includes(), *self.cursor.heads):
            # A block that fits only further out shows that a brace above is still missing.
            for depth, (model, _) in reversed([*enumerate(around, 1)]):
                if head and (inner := blocks_in(model).get(head[0])):
                    around[depth:] = [(inner, head)]
                    break
        return around

    def _heads_around_includes(self) -> Iterator[tuple[str, ...]]:
        source, includes, spans = self.cursor.word.source, dict(self.outline.includes), []
        while span := includes.pop(real(source.name), None):
            spans.append(span)
            source = span.source
        for span in reversed(spans):
            yield from Cursor.at(span.source, span.start).heads

    @cached_property
    def loop_names(self) -> list[LoopName]:
        """Those that may stand at the cursor: in a value or a label, or after `${`."""
        cursor = self.cursor
        if not cursor.statement or (cursor.string and not cursor.follows("${")):
            return []
        return list(loop_names(cursor.heads, cursor.word, self.outline))

    @property
    def loop_name(self) -> LoopName | None:
        return next((it for it in self.loop_names if it.is_spelt(self.cursor.word.text)), None)

    @property
    def model(self) -> Model | None:
        return self._around[-1][0]

    @cached_property
    def options(self) -> Options | None:
        model, head = self._around[-1]
        return options_of(model, head, self.outline) if model else None

    @property
    def key(self) -> str:
        """The statement's first word, once the cursor is past it."""
        return "".join(self.cursor.statement[:1])

    @property
    def is_value(self) -> bool:
        return any(sign in self.cursor.statement for sign in ASSIGNS)

    @property
    def opened(self) -> Model | None:
        """The block in whose head the cursor is."""
        return None if self.is_value else blocks_in(self.model).get(self.key)

    def setting(self, key: str) -> Field | None:
        return schema_of(self.model).settings.get(key) if self.model else None

    def option(self, key: str) -> Spec | None:
        return self.options.find(key) if self.options and key[:1].isupper() else None

    @property
    def field(self) -> Field | None:
        """The setting or label that is being given."""
        if self.opened:
            return schema_of(self.opened).label
        return self.setting(self.key) if self.is_value else None

    @property
    def names(self) -> tuple[str, ...]:
        """The keywords of the declarations that the word at the cursor may name."""
        cursor = self.cursor
        if cursor.string and cursor.follows("${"):
            return ("let",) if cursor.string.text[0] == '"' else ()
        if cursor.string and cursor.follows("$("):
            return ("define",)
        if not cursor.statement:
            return ("define",) if self.option(cursor.word.text) else ()
        if cursor.statement in (("let",), ("define",)) or self.declares:
            return (self.key,)
        return self._blocks_named if cursor.string else ("let", *self._blocks_named)

    @property
    def declares(self) -> bool:
        """Whether this is the label that gives a block its name, or the name that it extends."""
        return bool(self.opened and self.field and self.field.name in ("name", "type"))

    @property
    def _blocks_named(self) -> tuple[str, ...]:
        if field := self.field:
            by_type = (_NAMED_BY_TYPE[each] for each in types_of(field) if each in _NAMED_BY_TYPE)
            return next(by_type, _NAMED_BY_FIELD.get((self.model, field.name), ()))
        spec = self.option(self.key)
        if spec and (blocks := _NAMED_BY_OPTION.get(spec.name.lower())):
            return blocks
        may_be_hosts = self.key == "let" or (spec and self.options and self.options.has_hosts(spec))
        return HOST_SETS if may_be_hosts and not self.cursor.string else ()

    def meanings(self) -> list[Declared]:
        """The declarations of the word at the cursor. A constant hides any other."""
        found = self.outline.declared(self.names, self.cursor.word.text)
        return [each for each in found if each.keyword == "let"] or found
