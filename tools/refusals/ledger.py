"""What hacfg does about each of upstream's refusals. docs/knowledge.md describes the format."""

import tomllib
from pathlib import Path

from attrs import frozen
from cattrs import Converter

FOLDER = Path(__file__).parents[2] / "tests/refusals"


@frozen
class Caught:
    """hacfg reports the example."""

    at: tuple[str, ...]
    rule: str
    example: str
    severity: str = "error"
    version: str | None = None
    alone: bool = False  # the example is not added to a healthy config


@frozen
class Uncaught:
    at: tuple[str, ...]  # calls, or functions that stand for their other calls
    why: str


@frozen
class Ledger:
    caught: tuple[Caught, ...] = ()
    unseen: tuple[Uncaught, ...] = ()  # no file can show these
    missed: tuple[Uncaught, ...] = ()  # files could, but hacfg has no finding

    @property
    def verdicts(self) -> dict[str, str]:
        return (
            {at: "unseen" for row in self.unseen for at in row.at}
            | {at: "missed" for row in self.missed for at in row.at}
            | {at: "caught" for row in self.caught for at in row.at}
        )


def ledger_of(scheduler: str) -> Ledger:
    rows: dict[str, list[object]] = {}
    for file in sorted((FOLDER / scheduler).glob("*.toml")):
        for kind, more in tomllib.loads(file.read_text(encoding="utf-8")).items():
            rows.setdefault(kind, []).extend(more)
    return Converter(forbid_extra_keys=True).structure(rows, Ledger)
