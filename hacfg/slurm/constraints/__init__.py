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
from hacfg.native.image import SLURM_DIR
from hacfg.slurm.conditions import Condition, Fact, condition
from hacfg.slurm.config import Config, Value
from hacfg.slurm.file import canonical
from hacfg.slurm.readings import Scope, lines_of
from hacfg.slurm.services import FILES


def _conditions(texts: str | Sequence[str]) -> tuple[Condition, ...]:
    return tuple(map(condition, [texts] if isinstance(texts, str) else texts))


def _may_have(config: Config, version: Version, name: str) -> bool:
    image = config.image
    is_there = bool(image.files.read(f"{SLURM_DIR}/{name}"))
    return version.at_least(FILES[name].since or "0") and (is_there or not image.complete)


@frozen
class Violation:
    facts: Sequence[Fact]  # one for each of `when`
    unmet: Sequence[Condition]  # of `needs`
    excluded: Sequence[Fact]

    @property
    def places(self) -> list[tuple[Value, Span]]:
        """What is written of it. The first is blamed."""
        return [place for fact in (*self.facts, *self.excluded) for place in fact.places]


@frozen(kw_only=True, eq=False)
class Constraint:
    """With neither `needs` nor `excludes`, `when` is itself the mistake."""

    when: tuple[Condition, ...] = field(converter=_conditions)  # all of these hold
    needs: tuple[Condition, ...] = field(default=(), converter=_conditions)
    excludes: tuple[Condition, ...] = field(default=(), converter=_conditions)
    unless: tuple[Condition, ...] = field(default=(), converter=_conditions)  # one may hold
    unless_file: str | None = None  # it may be beside slurm.conf
    since: str = "0.0"
    before: str | None = None
    refused_by: Literal["all", "slurmctld", "slurmd", "slurmdbd"] | None = None
    says: str = ""  # what is wrong with the first of `when`, if that is itself the mistake
    then: str = ""  # the consequence, if nothing refuses to start
    error: bool = False  # whether that consequence is a sure failure
    fix: str = ""
    example: str  # lines that break it. The tests add them to a healthy config

    @cached_property
    def _keys(self) -> set[tuple[str, str]]:
        """Unless one of these is written, there is nothing to blame."""
        options = (option for each in (*self.when, *self.excludes) for option in each.options)
        return {(each.table, canonical(each.table, each.name)) for each in options}

    def holds_in(self, version: Version) -> bool:
        return version.at_least(self.since) and not (self.before and version.at_least(self.before))

    def violations(self, config: Config, version: Version) -> Iterator[Violation]:
        is_used = any(not self._keys.isdisjoint(file.written) for file in config.all_files)
        if not is_used or not self.holds_in(version):
            return
        if self.unless_file and _may_have(config, version, self.unless_file):
            return
        subject = next(self.when[0].options)
        names, sound = self._names_in(subject.table), set()
        for line in lines_of(config, subject.table) if subject.is_on_lines else [None]:
            # Thousands of lines may be alike in all that this row asks.
            texts = tuple(each and each.text for each in map(line.get, names)) if line else ()
            if texts in sound:
                continue
            if (found := self._violation(Scope(config, version, line))) and found.places:
                yield found
            else:
                sound.add(texts)

    def _names_in(self, table: str) -> set[str]:
        conditions = (*self.when, *self.unless, *self.needs, *self.excludes)
        return {it.name for each in conditions for it in each.options if it.table == table}

    def _violation(self, scope: Scope) -> Violation | None:
        facts = []
        for each in self.when:
            if not (fact := each.judge(scope)):
                return None
            facts.append(fact)
        if any(each.judge(scope) is not False for each in self.unless):
            return None
        unmet = [each for each in self.needs if each.judge(scope) is False]
        excluded = [fact for each in self.excludes if (fact := each.judge(scope))]
        is_broken = unmet or excluded or not (self.needs or self.excludes)
        return Violation(facts, unmet, excluded) if is_broken else None


@cache
def constraints() -> Mapping[str, Sequence[Constraint]]:
    """By the name of their rule."""
    rows: dict[str, list[Constraint]] = defaultdict(list)
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        for rule, more in tomllib.loads(file.read_text(encoding="utf-8")).items():
            rows[rule] += (Constraint(**row) for row in more)
    return dict(rows)
