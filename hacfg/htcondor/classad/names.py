"""The functions and attributes that HTCondor knows. Both are looked up without regard to case."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Function(NamedTuple):
    name: str
    since: str


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("names.toml").read_text(encoding="utf-8"))


@cache
def functions() -> dict[str, Function]:
    """By upper-case name."""
    series = _tables()["functions"].items()
    return {name.upper(): Function(name, since) for since, all_ in series for name in all_.split()}


@cache
def attributes() -> dict[str, str]:
    """The usual spelling of each upper-case name, of any kind of ad and any release."""
    return {name.upper(): name for name in _tables()["attributes"]["all"].split()}
