"""What Slurm's settings require of each other. The TOML files here have one row to a fact.

A row is listed under the rule that reports it. `hacfg.slurm.conditions` has the syntax of its
conditions. If the first is about node or partition lines, the row is judged on each such line.
"""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from attrs import field, frozen

from hacfg.diagnostics import Span
from hacfg.model.version import Version
from hacfg.slurm.conditions import Condition, Fact, Scope, condition, lines_of
from hacfg.slurm.config import Config, Value
from hacfg.slurm.file import canonical


def _conditions(texts: str | Sequence[str]) -> tuple[Condition, ...]:
    return tuple(map(condition, [texts] if isinstance(texts, str) else texts))


def _optional(text: str | None) -> Condition | None:
    return condition(text) if text else None


@frozen
class Violation:
    facts: tuple[Fact, ...]  # one for each of `when`
    excluded: Fact | None

    @property
    def places(self) -> list[tuple[Value, Span]]:
        """What is written of it. The first is blamed."""
        return [place for fact in (*self.facts, self.excluded) if fact for place in fact.places]


@frozen(kw_only=True, eq=False)
class Constraint:
    """With neither `needs` nor `excludes`, `when` is itself the mistake."""

    when: tuple[Condition, ...] = field(converter=_conditions)  # all of these hold
    needs: Condition | None = field(default=None, converter=_optional)
    excludes: Condition | None = field(default=None, converter=_optional)
    unless: tuple[Condition, ...] = field(default=(), converter=_conditions)  # any of these may
    since: str = "0.0"
    before: str | None = None
    refused_by: Literal["all", "slurmctld", "slurmd", "slurmdbd"] | None = None
    then: str = ""  # the consequence, if nothing refuses to start
    error: bool = False  # whether that consequence is a sure failure
    fix: str = ""
    example: str  # lines that break it. The tests add them to a healthy config

    @cached_property
    def _keys(self) -> set[tuple[str, str]]:
        blamed = (*self.when, *filter(None, [self.excludes]))
        options = (option for each in blamed for option in each.options)
        return {(each.table, canonical(each.table, each.name)) for each in options}

    def violations(self, config: Config, version: Version) -> Iterator[Violation]:
        is_in_force = version.at_least(self.since) and not (
            self.before and version.at_least(self.before)
        )
        if not is_in_force or all(self._keys.isdisjoint(file.written) for file in config.files):
            return
        subject = next(self.when[0].options)
        for line in lines_of(config, subject.table) if subject.is_on_lines else [None]:
            if found := self._violation(Scope(config, version, line)):
                yield found

    def _violation(self, scope: Scope) -> Violation | None:
        facts = []
        for each in self.when:
            if not isinstance(fact := each.judge(scope), Fact):
                return None
            facts.append(fact)
        cures = (*self.unless, *filter(None, [self.needs]))
        if any(each.judge(scope) is not False for each in cures):
            return None
        if not self.excludes:
            return Violation(tuple(facts), None)
        excluded = self.excludes.judge(scope)
        return Violation(tuple(facts), excluded) if isinstance(excluded, Fact) else None


@cache
def constraints() -> Mapping[str, Sequence[Constraint]]:
    """By the name of their rule."""
    rows: dict[str, list[Constraint]] = defaultdict(list)
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        for rule, more in tomllib.loads(file.read_text(encoding="utf-8")).items():
            rows[rule] += (Constraint(**row) for row in more)
    return dict(rows)
