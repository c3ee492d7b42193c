"""What could be written at the cursor."""

from collections.abc import Iterable, Iterator
from enum import EnumType
from itertools import islice
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as Kind

from hacfg.checks.pages import pages
from hacfg.lsp import wording
from hacfg.lsp.cursor import is_word
from hacfg.lsp.options import Options
from hacfg.lsp.slot import HOST_SETS, Field, Slot, blocks_in, types_of
from hacfg.model.htcondor import HOST_BASED, HTCondor, Use
from hacfg.model.systems import ALIASES, SYSTEMS, System
from hacfg.model.topology import Allow
from hacfg.native.catalog import Spec
from hacfg.resolve.gather import schema_of

_MOST_HOSTS = 200


class Choice(NamedTuple):
    label: str
    kind: Kind
    detail: str = ""
    text: str = ""  # to insert, if that is not the label
    is_deprecated: bool = False


def choices(slot: Slot) -> list[Choice]:
    """Those that fit what is typed so far, with the language's own before the native ones."""
    cursor, fitting = slot.cursor, dict[str, Choice]()
    for choice in _all(slot):
        if _fits(cursor.typed, choice.label):
            fitting.setdefault(choice.label, choice)
    return list(fitting.values())


def _fits(typed: str, label: str) -> bool:
    """Its letters in order, in any case. The editor ranks them."""
    letters = iter(label.lower())
    return all(letter in letters for letter in typed.lower())


def _all(slot: Slot) -> Iterable[Choice]:
    cursor = slot.cursor
    if cursor.in_comment or cursor.lead in (("let",), ("define",)):
        return ()
    if cursor.string and cursor.follows("$(") and slot.options:
        return (*_names(slot), *_options(slot.options, cursor.typed))
    if cursor.string and cursor.follows("${"):
        return _names(slot)
    if not cursor.lead:
        return () if cursor.string else _keys(slot)
    if slot.opened:
        return _in_head(slot)
    return (*_values(slot), *_names(slot)) if slot.is_value else ()


def _keys(slot: Slot) -> Iterator[Choice]:
    schema = schema_of(slot.model) if slot.model else None
    for name, field in schema.settings.items() if schema else ():
        yield Choice(name, Kind.Field, wording.wanted_by(field).replace("`", ""))
    for keyword, model in blocks_in(slot.model).items():
        yield Choice(keyword, Kind.Struct, wording.head_of(keyword, model))
    defines = bool(schema and schema.options and schema.options.metadata["defines"])
    yield from (Choice(word, Kind.Keyword) for word in ("let", "include", *["define"] * defines))
    if options := slot.options:
        if defines:
            yield from _declared(slot, ["define"])
        offered = _options(options, slot.cursor.typed)
        yield from (choice for choice in offered if _may_be_set(choice.label, options))


def _may_be_set(name: str, options: Options) -> bool:
    """A derived list may still be added to."""
    spec = options.derived_from(name) and options.find(name)
    return not spec or spec.type == "list"


def _options(options: Options, typed: str) -> Iterator[Choice]:
    for spec in options.offered(typed):
        is_old = options.reached(spec.deprecated)
        yield Choice(spec.name, Kind.Property, wording.type_of(spec), is_deprecated=is_old)


def _in_head(slot: Slot) -> Iterator[Choice]:
    assert slot.opened
    _, *rest = slot.cursor.lead
    if slot.opened.extendable and rest[1:] == ["extends"]:
        yield from (choice for choice in _names(slot) if choice.label != rest[0])
    elif slot.opened.extendable and len(rest) == 1:
        yield Choice("extends", Kind.Keyword)
    elif slot.opened is Allow and not rest:
        waivable = (page for page in pages().values() if page.waivable)
        yield from (Choice(page.name, Kind.Reference, page.summary) for page in waivable)
    elif slot.opened is Use and slot.options and not rest:
        for spec in slot.options.table("metaknobs"):
            text = spec.name if slot.cursor.string else f'"{spec.name}"'
            yield Choice(spec.name, Kind.Module, text=text)
    elif "hosts" in slot.names:
        yield from _names(slot)


def _values(slot: Slot) -> Iterator[Choice]:
    options, spec = slot.options, slot.option(slot.key)
    if field := slot.field:
        yield from (Choice(word, Kind.EnumMember) for word in _words_for(field, slot))
    elif options and spec:
        for value in options.table(spec.values) if spec.values else ():
            yield _listed(value, slot, options)
        words = [*("true", "false") * (spec.type == "bool"), *["unlimited"] * bool(spec.unlimited)]
        if not slot.cursor.string:
            yield from (Choice(word, Kind.Value) for word in (*words, *spec.also, "unset"))


def _listed(value: Spec, slot: Slot, options: Options) -> Choice:
    text = value.name + value.joiner * bool(value.type and not value.bare)
    needs_quotes = not slot.cursor.string and not is_word(text)
    return Choice(
        value.name,
        Kind.EnumMember,
        wording.type_of(value),
        f'"{text}"' if needs_quotes else text,
        options.reached(value.deprecated),
    )


def _words_for(field: Field, slot: Slot) -> Iterator[str]:
    for kind in types_of(field):
        if kind is bool:
            yield from ("true", "false")
        elif kind is System:
            yield from (*SYSTEMS, *ALIASES)
        elif isinstance(kind, EnumType):
            yield from (name.lower() for name in kind.__members__)
    if (slot.model, field.name) == (HTCondor, "auth") and slot.options:
        yield from (method.name.lower() for method in slot.options.table("authentication-method"))
        yield HOST_BASED


def _names(slot: Slot) -> Iterator[Choice]:
    yield from _declared(slot, [each for each in slot.names if each not in ("hosts", "let")])
    yield from _declared(slot, [each for each in slot.names if each == "let"])
    if "hosts" in slot.names and (site := slot.outline.site):
        typed = slot.cursor.typed
        hosts = ((host, role) for role in site.roles for host in role.hosts if _fits(typed, host))
        for host, role in islice(hosts, _MOST_HOSTS):
            yield Choice(host, Kind.Variable, f"host of {role.name}")


def _declared(slot: Slot, keywords: list[str]) -> Iterator[Choice]:
    for each in slot.outline.declared(keywords):
        kind = Kind.Class if each.keyword in HOST_SETS else Kind.Constant
        yield Choice(each.name, kind, each.keyword)
