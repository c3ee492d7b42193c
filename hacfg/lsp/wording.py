"""Fields, options and host sets, in a few words of Markdown."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import get_origin

from hacfg.diagnostics import NOWHERE, in_words, plural
from hacfg.lsp.context import Field, Model, blocks_in, types_of
from hacfg.lsp.meanings import meaning
from hacfg.lsp.options import Options
from hacfg.model import hostlist
from hacfg.model.declaration import DbdServers, NameRange, Servers
from hacfg.model.hostset import HostSet
from hacfg.model.scalars import InvalidValue
from hacfg.model.topology import Hardware, Network
from hacfg.model.units import Seconds
from hacfg.native.catalog import Spec
from hacfg.native.value_encoder import TIME_UNITS
from hacfg.resolve.gather import key_of, schema_of
from hacfg.resolve.hooks import HOOKS
from hacfg.resolve.hosts import Addresses
from hacfg.syntax.tree import ListOf, Word

_MOST_LISTED = 24
# The types whose hooks exist only while a site is being resolved.
_READ_WITH_THE_SITE: dict[object, str] = {
    HostSet: "a host set",
    **dict.fromkeys((Servers, DbdServers), 'a host set, or another site\'s `"host:port"`'),
    Hardware: "the name of a `hardware` block",
    Network: "the name of a `network` block",
    NameRange: "a name or a range",
    Addresses: "an address or a range of them",
}


def wanted_by(field: Field) -> str:
    wanted = next(filter(None, map(_wanted, types_of(field))), "a value")
    return f"a list, each item {wanted}" if get_origin(field.type) is tuple else wanted


def _wanted(kind: object) -> str | None:
    if kind in HOOKS:
        try:
            HOOKS[kind](ListOf((), NOWHERE))  # no hook takes a list, and each says what it does
        except InvalidValue as invalid:
            return invalid.wanted
    return _READ_WITH_THE_SITE.get(kind)


def about_field(field: Field, model: Model | None) -> Iterator[str]:
    key = key_of(field.name)
    yield f"**{key}**: {wanted_by(field)}"
    yield from filter(None, [meaning(model, key)])
    if example := field.metadata.get("required"):
        yield f"Required, as in `{key} = {example}`."
    elif default := _as_written(field.default):
        default = f"{field.default:04o}" if field.name == "mode" else default
        yield f"Default: `{default}{'s' if field.type is Seconds else ''}`."


def _as_written(default: object) -> str | None:
    match default:
        case Word(text):
            return text
        case Enum():
            return str(default.value)
        case str() | int():
            return str(default).lower()
        case (_, *_):
            return f"[{', '.join(filter(None, map(_as_written, default)))}]"
    return None


def head_of(keyword: str, model: Model) -> str:
    label = schema_of(model).label
    example = label.metadata["label"] if label else None
    return f"{keyword} {example}" if example else keyword


def about_block(keyword: str, model: Model, around: Model | None) -> Iterator[str]:
    schema = schema_of(model)
    yield f"**{keyword}**: a block, as in `{head_of(keyword, model)}`"
    yield from filter(None, [meaning(around, keyword)])
    parts = [f"`{name}`" for name in (*schema.settings, *blocks_in(model))]
    if parts := [*parts, "native options"] if schema.options else parts:
        yield f"It takes {in_words(parts)}."


def type_of(spec: Spec) -> str:
    unit = spec.unit and TIME_UNITS.get(spec.unit, spec.unit)
    return ", in ".join(filter(None, (spec.type, unit)))


def about_option(spec: Spec, options: Options) -> Iterator[str]:
    """Or about one of its values, which the catalog describes alike."""
    yield ": ".join(filter(None, (f"**{spec.name}**", type_of(spec))))
    bounds = {"at least": spec.min, "at most": spec.max}
    if stated := [f"{word} {bound}" for word, bound in bounds.items() if bound is not None]:
        yield f"Range: {', '.join(stated)}."
    listed = [each.name for each in options.table(spec.values)] if spec.values else []
    if words := [*listed, *(["unlimited"] if spec.unlimited else []), *spec.also]:
        yield f"{'Values' if listed else 'Also'}: {_some(words)}."
    yield _lifetime(spec, options)
    if field := options.derived_from(spec.name):
        yield f"hacfg derives it from {field}."


def _lifetime(spec: Spec, options: Options) -> str:
    stages = {
        "since": spec.since,
        "deprecated in": spec.deprecated,
        "ignored from": spec.ignored,
        "removed by": spec.removed,
    }
    told = [f"{stage} {release}" for stage, release in stages.items() if release]
    text = f"{options.catalog.product}: {', '.join(told) or 'every release that hacfg knows'}."
    if lacking := sorted(str(each) for each in options.versions if not spec.known_to(each)):
        text += f" **Not in this site's {in_words(lacking, 'or')}.**"
    return f"{text} Use `{spec.use}` instead." if spec.use else text


def about_hosts(hosts: HostSet) -> str:
    count = plural(len(hosts), "host")
    # Among a few the order tells which is the primary. Many fold far better when they are sorted.
    names = hostlist.natural_order(hosts) if len(hosts) > _MOST_LISTED else hosts
    text = f"{count}: {_some(hostlist.fold(names))}" if len(hosts) else count
    roles = [f"`{each.role}`" for each in hosts.dynamic]
    return f"{text}, and any that join {in_words(roles, 'or')}" if roles else text


def as_code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}hac\n{text if len(text) <= 2000 else text[:2000] + '…'}\n{fence}"


def _some(words: list[str]) -> str:
    shown = ", ".join(f"`{word}`" for word in words[:_MOST_LISTED])
    return f"{shown} and {len(words) - _MOST_LISTED:,} more" if words[_MOST_LISTED:] else shown
