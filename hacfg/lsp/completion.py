"""What could be written at the cursor."""

from collections.abc import Iterable, Iterator
from enum import EnumType
from itertools import islice
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as Kind

from hacfg.checks.pages import pages
from hacfg.lsp import wording
from hacfg.lsp.context import HOST_SETS, CursorContext, Field, blocks_in, types_of
from hacfg.lsp.cursor import is_word
from hacfg.lsp.options import Options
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


def choices(context: CursorContext) -> list[Choice]:
    """Those that fit what is typed so far, with the language's own before the native ones."""
    cursor, fitting = context.cursor, dict[str, Choice]()
    given = (Choice(each.name, Kind.Variable, "of a loop") for each in context.loop_names)
    for choice in () if cursor.in_comment else (*given, *_all(context)):
        if _fits(cursor.typed, choice.label):
            fitting.setdefault(choice.label, choice)
    return list(fitting.values())


def _fits(typed: str, label: str) -> bool:
    """Its letters in order, in any case. The editor ranks them."""
    letters = iter(label.lower())
    return all(letter in letters for letter in typed.lower())


def _all(context: CursorContext) -> Iterable[Choice]:
    cursor = context.cursor
    if cursor.statement in (("let",), ("define",)):
        return ()
    if cursor.string and cursor.follows("$(") and context.options:
        return (*_names(context), *_options(context.options, cursor.typed))
    if cursor.string and cursor.follows("${"):
        return _names(context)
    if not cursor.statement:
        return () if cursor.string else _keys(context)
    if context.opened:
        return _in_head(context)
    return (*_values(context), *_names(context)) if context.is_value else ()


def _keys(context: CursorContext) -> Iterator[Choice]:
    schema = schema_of(context.model) if context.model else None
    for name, field in schema.settings.items() if schema else ():
        yield Choice(name, Kind.Field, wording.wanted_by(field).replace("`", ""))
    for keyword, model in blocks_in(context.model).items():
        yield Choice(keyword, Kind.Struct, wording.head_of(keyword, model))
    defines = bool(schema and schema.options and schema.options.metadata["defines"])
    keywords = ["let", "include", "for", *(["override"] if schema else [])]
    keywords += ["define"] if defines else []
    yield from (Choice(word, Kind.Keyword) for word in keywords)
    if options := context.options:
        if defines:
            yield from _declared(context, ["define"])
        offered = _options(options, context.cursor.typed)
        yield from (choice for choice in offered if _may_be_set(choice.label, options))


def _may_be_set(name: str, options: Options) -> bool:
    """A derived list may still be added to."""
    spec = options.derived_from(name) and options.find(name)
    return not spec or spec.type == "list"


def _options(options: Options, typed: str) -> Iterator[Choice]:
    for spec in options.offered(typed):
        is_old = options.reached(spec.deprecated)
        yield Choice(spec.name, Kind.Property, wording.type_of(spec), is_deprecated=is_old)


def _in_head(context: CursorContext) -> Iterator[Choice]:
    assert context.opened
    _, *rest = context.cursor.statement
    if context.opened.extendable and rest[1:] == ["extends"]:
        yield from (choice for choice in _names(context) if choice.label != rest[0])
    elif context.opened.extendable and len(rest) == 1:
        yield Choice("extends", Kind.Keyword)
    elif context.opened is Allow and not rest:
        waivable = (page for page in pages().values() if page.waivable)
        yield from (Choice(page.name, Kind.Reference, page.summary) for page in waivable)
    elif context.opened is Use and context.options and not rest:
        for spec in context.options.table("metaknobs"):
            text = spec.name if context.cursor.string else f'"{spec.name}"'
            yield Choice(spec.name, Kind.Module, text=text)
    elif not context.declares:
        yield from _names(context)


def _values(context: CursorContext) -> Iterator[Choice]:
    options, spec = context.options, context.option(context.key)
    if field := context.field:
        yield from (Choice(word, Kind.EnumMember) for word in _words_for(field, context))
    elif options and spec:
        for value in options.table(spec.values) if spec.values else ():
            yield _listed(value, context, options)
        if not context.cursor.string:
            unlimited = ["unlimited"] if spec.unlimited else []
            words = ["true", "false"] if spec.type == "bool" else unlimited
            yield from (Choice(word, Kind.Value) for word in (*words, *spec.also, "unset"))


def _listed(value: Spec, context: CursorContext, options: Options) -> Choice:
    text = value.name + (value.joiner if value.type and not value.bare else "")
    if not (context.cursor.string or is_word(text)):
        text = f'"{text}"'
    is_old = options.reached(value.deprecated)
    return Choice(value.name, Kind.EnumMember, wording.type_of(value), text, is_old)


def _words_for(field: Field, context: CursorContext) -> Iterator[str]:
    for kind in types_of(field):
        if kind is bool:
            yield from ("true", "false")
        elif kind is System:
            yield from (*SYSTEMS, *ALIASES)
        elif isinstance(kind, EnumType):
            yield from (name.lower() for name in kind.__members__)
    if (context.model, field.name) == (HTCondor, "auth") and context.options:
        methods = context.options.table("authentication-method")
        yield from (method.name.lower() for method in methods)
        yield HOST_BASED


def _names(context: CursorContext) -> Iterator[Choice]:
    yield from _declared(context, [each for each in context.names if each not in ("hosts", "let")])
    yield from _declared(context, [each for each in context.names if each == "let"])
    if "hosts" in context.names and (site := context.outline.site):
        typed = context.cursor.typed
        hosts = ((host, role) for role in site.roles for host in role.hosts if _fits(typed, host))
        for host, role in islice(hosts, _MOST_HOSTS):
            yield Choice(host, Kind.Variable, f"host of {role.name}")


def _declared(context: CursorContext, keywords: list[str]) -> Iterator[Choice]:
    for each in context.outline.declared(keywords):
        kind = Kind.Class if each.keyword in HOST_SETS else Kind.Constant
        yield Choice(each.name, kind, each.keyword)
