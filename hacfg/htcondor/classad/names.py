"""The functions and attributes that HTCondor knows. Both are looked up without regard to case."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hacfg.htcondor.classad.types import Type, named

_STRINGS = ("pattern", "items")


class Parameter(NamedTuple):
    role: str  # as functions.toml has it: a type, or a kind of string
    type: Type


class Function(NamedTuple):
    name: str
    since: str | None
    parameters: tuple[Parameter, ...]
    least: int
    repeats: bool  # the last parameter
    gives: Type

    def parameter(self, position: int) -> Parameter:
        return self.parameters[min(position, len(self.parameters) - 1)]

    def takes(self, count: int) -> bool:
        return self.least <= count and (self.repeats or count <= len(self.parameters))


class Values(NamedTuple):
    """What an attribute can be. ads.toml explains the fields."""

    among: tuple[str, ...] = ()
    usual: tuple[str, ...] = ()
    range: tuple[int, int] | None = None
    words: tuple[str, ...] = ()
    form: str = ".*"
    description: str = ""


class Attribute(NamedTuple):
    name: str
    ad: str
    type: Type
    unit: str | None = None
    values: Values = Values()
    optional: bool = False


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def functions() -> dict[str, Function]:
    """By upper-case name."""
    return {name.upper(): _function(name, **row) for name, row in table("functions").items()}


def _function(name: str, takes: str, gives: str, since: str | None = None) -> Function:
    roles = re.findall(r"([\w|]+)([?*]?)", takes)
    parameters = (Parameter(it, Type.STRING if it in _STRINGS else named(it)) for it, _ in roles)
    least = sum(not mark for _, mark in roles)
    return Function(name, since, tuple(parameters), least, takes.endswith("*"), named(gives))


@cache
def attributes() -> dict[str, str]:
    """The usual spelling of each upper-case name, of any kind of ad and any release."""
    typed = (each.name for ad in table("ads")["ads"] for each in attributes_of(ad).values())
    return {name.upper(): name for name in (*typed, *table("names")["all"].split())}


@cache
def attributes_of(ad: str) -> dict[str, Attribute]:
    """Those whose type is known, by upper-case name."""
    facts = table("ads")
    rows, optional = dict(facts["ads"].get(ad, {})), facts["optional"].get(ad, "").split()
    units = {name: unit for unit, names in facts["units"].items() for name in names.split()}
    inherited = attributes_of(rows.pop("extends")) if "extends" in rows else {}
    found = {key: each._replace(ad=ad) for key, each in inherited.items()}
    for kind, names in rows.items():
        for name in names.split():
            values = _values(facts["values"].get(name, {}))
            known = Attribute(name, ad, named(kind), units.get(name), values, name in optional)
            found[name.upper()] = known
    return found


def known(key: str) -> list[Attribute]:
    """What an upper-case name is in each kind of ad that has it."""
    ads = map(attributes_of, ("machine", "job", "schedd", "submitter", "group"))
    return [ad[key] for ad in ads if key in ad]


def _values(row: dict[str, Any]) -> Values:
    among, usual, words = (tuple(row.get(key, "").split()) for key in ("among", "usual", "words"))
    bounds = (row["range"][0], row["range"][1]) if "range" in row else None
    return Values(among, usual, bounds, words, row.get("form", ".*"), row.get("is", ""))
