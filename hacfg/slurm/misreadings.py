"""Values that Slurm takes without a word, but not as they are meant."""

import re
from collections.abc import Iterator
from functools import cache

from hacfg.diagnostics import Code, Diagnostic, error, in_words, warning
from hacfg.model.scalars import truth_of
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.slurm import leniency
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import Value
from hacfg.syntax.tree import Text

_BEFORE_EQUALS = re.compile(r"(?<![^,=\s])([^,=\s]++)=")
_UNMISTAKABLE = 12  # a key of so many letters is known in any case
_LONGEST_KEY = 40
_SLURM_LINES = ("node", "partition", "nodeset", "downnodes", "frontend", "poweraction")


def run_together(table: str, spec: Spec, value: Value | Text) -> Diagnostic | None:
    """A setting that follows the value with no space, as when a template loses a newline."""
    key = "=" in value.text and _swallowed_key(table, spec, value.text)
    if not key or value.span.source.text[value.span.start - 1] == '"':
        return None
    is_searched = spec.type == "flags" and not leniency.is_strict(spec)
    return (warning if is_searched else error)(
        Code.INVALID_VALUE,
        f"`{key}=…` has become part of the value of `{spec.name}`",
        value.span,
        consequence=f"`{key}` is not set" + ("" if is_searched else ", and the value is garbled"),
        help=f"put a line break or a space before `{key}`",
    )


def _swallowed_key(table: str, spec: Spec, text: str) -> str | None:
    keys = _keys_after(table)
    flags = CATALOG.table(spec.values) if spec.values else {}
    for word in _BEFORE_EQUALS.findall(text):
        if word.lower() in keys or word in flags:
            continue
        for start in range(max(1, len(word) - _LONGEST_KEY), len(word)):
            key = keys.get(word[start:].lower())
            if key and (word.endswith(key) or len(key) >= _UNMISTAKABLE):
                return key
    return None


@cache
def _keys_after(table: str) -> dict[str, str]:
    """Those that may come next in the file, by their lower case."""
    tables = (table, "slurm") if table in _SLURM_LINES else (table,)
    return {key.lower(): key for each in tables for key in CATALOG.table(each)}


def flags_found_by_search(value: Value, spec: Spec, version: Version) -> Iterator[Diagnostic]:
    """Slurm searches most lists for each flag, and so finds one in `no_FLAG` or `FLAG=no`."""
    if spec.type != "flags" or leniency.is_strict(spec):
        return
    for item in leniency.items(spec, value.text):
        name, _, argument = item.partition("=")
        if chosen := leniency.choice(spec, name):
            if chosen.type or not chosen.known_to(version) or truth_of(argument) is not False:
                continue
            message = f"`{name}` in `{spec.name}` takes no value"
            found, fix = [chosen.name], "leave it out to turn it off"
        else:
            found, rest = _flags_within(spec, name)
            is_stray = found and re.search(r"[a-z0-9]", rest.removesuffix("s"))  # not a plural
            if not is_stray or not leniency.is_understood(spec, item, version):
                continue  # it works as it is meant, or is reported as unknown
            message = f"`{name}` is not a value of `{spec.name}` that hacfg knows"
            fix = "write each flag as it is spelt, with commas between; leave out one that is off"
        effect = f"Slurm finds {in_words(f'`{it}`' for it in found)} in it, and ignores the rest"
        span = value.span_of(name)
        yield warning(
            Code.INVALID_VALUE, message, span, consequence=effect, help=fix, option=spec.name
        )


def _flags_within(spec: Spec, name: str) -> tuple[list[str], str]:
    """The flags in a word, and what is left of it."""
    found, rest = [], name.lower()
    for flag in sorted(CATALOG.table(spec.values or ""), key=len, reverse=True):
        if flag.lower() in rest:
            found.append(flag)
            rest = rest.replace(flag.lower(), " ")
    return found, rest
