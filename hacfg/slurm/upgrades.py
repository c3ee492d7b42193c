"""What another release does differently with the same files. upgrades.toml has the facts."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from attrs import frozen

from hacfg.model.version import Version
from hacfg.slurm.config import Config


@frozen
class Behaviour:
    since: str
    daemon: str
    subject: str
    old: str
    new: str
    when: Sequence[str] = ()
    unless: Sequence[str] = ()

    def concerns(self, config: Config) -> bool:
        settled = any(_holds(each, config) for each in self.unless)
        return all(_holds(each, config) for each in self.when) and not settled


@cache
def behaviours() -> list[Behaviour]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Behaviour(**row) for row in tomllib.loads(text)["behaviour"]]


def between(old: Version, new: Version) -> Iterator[Behaviour]:
    """In either direction."""
    return (it for it in behaviours() if old.at_least(it.since) != new.at_least(it.since))


def _holds(condition: str, config: Config) -> bool:
    name, _, pattern = condition.partition("=")
    values = (value for file in config.files for _, value in file.values())
    named = (value for value in values if re.fullmatch(name, value.name))
    return any(re.search(pattern, value.text, re.IGNORECASE) for value in named)
