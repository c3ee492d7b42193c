"""The statements that give a group of hosts their old values in place of hacfg's defaults."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum

from attrs import evolve

from hacfg.htcondor.config import Config, Origin, split
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.importer.htcondor.config_groups import HostConfigGroup
from hacfg.importer.htcondor.statements import Form, Statement, assignment
from hacfg.plan.compare.htcondor.spelling import normalised
from hacfg.plan.compare.htcondor.values import differences

_DAEMONS = "DAEMON_LIST"


class Strategy(IntEnum):
    """How an option is written. It gets the first of these that gives it its old value."""

    ADOPTED = 0  # not at all, since hacfg or the package writes the same
    OVERLAID = 1  # its statements, after hacfg's default
    CLEARED = 2  # its statements, after an `unset`
    PINNED = 3  # the value that they came to
    NATIVE = 4  # the same in `verbatim`, where hacfg does not respell it


class GroupStatements:
    def __init__(self, group: HostConfigGroup) -> None:
        self._group, self._own = group, group.modernised.statements
        self._strategies: dict[str, Strategy] = {}
        self._defaults: dict[str, list[str]] = {}  # what hacfg assigns to each name
        self._default_knobs: set[str] = set()
        self._added_daemons: Sequence[str] = ()
        self._conditional = {k for it in self._own if it.form is Form.NATIVE for k in it.assigns}
        self._assigned = {each.key for each in self._own if each.form is Form.OPTION}
        self._spellings: dict[str, str] = {}

    def first_statements(self, domain: str) -> list[Statement]:
        """For the first attempt: the options on which hacfg's own defaults depend."""
        is_own = self._group.given("UID_DOMAIN") != domain
        return [Statement(Form.OPTION, "UID_DOMAIN", "$(FULL_HOSTNAME)")] if is_own else []

    def start_from(self, defaults: Sequence[Config], derived: set[str]) -> None:
        """`defaults` are what these hosts get from the topology alone."""
        packaged = set()
        for config in defaults:
            chains = defaultdict(list)
            for each in config.in_effect:
                if each.source is Origin.FILE:
                    chains[each.key].append(each.raw.text)
                    self._spellings[each.key] = each.name.text
                elif each.source is Origin.METAKNOB:
                    self._default_knobs.add((each.metaknob or "").upper())
            self._defaults |= chains
            packaged |= {it.key for it in config.definitions if not (it.given or it.metaknob)}
        packaged -= {each.key for each in self._own if not each.in_root_file}
        self._strategies = dict.fromkeys([*self._defaults, *packaged, *derived], Strategy.ADOPTED)
        for key in self._strategies.keys() & (self._conditional | self._group.modernised.changed):
            self._strategies[key] = Strategy.CLEARED  # a comparison cannot judge these

    @property
    def adopted(self) -> list[str]:
        own = (each for each in self._own if each.form is Form.OPTION)
        return [each.name for each in own if self._strategy(each.key) is Strategy.ADOPTED]

    def _strategy(self, key: str) -> Strategy:
        return self._strategies.get(key, Strategy.OVERLAID)

    def reconcile(self, pairs: Sequence[tuple[Config, Config]]) -> bool:
        """Each pair has a host's old config and its new one. Returns whether anything changed."""
        wrong: dict[str, tuple[Config, Config]] = {}
        repeated = self._group.transcript.repeated
        for old, new in pairs:
            before, after = _chains(old), _chains(new)
            for each in differences(old, new):
                has_own_line = each.name.upper() in before or each.name.upper() in after
                name = each.name if has_own_line else each.option
                # With the same text on both sides, the cause is a macro that it refers to.
                is_default = (key := name.upper()) in repeated and not _is_in_a_file(key, new)
                if before.get(key) != after.get(key) and not is_default:
                    self._spellings.setdefault(key, name)
                    wrong[key] = old, new
        meant = self._conditional | self._group.modernised.changed | self._group.undecided
        fixable = [k for k in wrong if k not in meant and self._strategy(k) < Strategy.NATIVE]
        steps = {key: self._next_strategy(key, *wrong[key]) for key in fixable}
        steps = {k: how for k, how in steps.items() if how < Strategy.PINNED or self._can_pin(k)}
        self._strategies |= steps
        return bool(steps)

    def _can_pin(self, key: str) -> bool:
        """Not if its value holds the placeholder for a built-in expression of HTCondor's."""
        entry = self._group.transcript.macros.find(key)
        return not (entry and is_unrecorded(entry.text))

    def _next_strategy(self, key: str, old: Config, new: Config) -> Strategy:
        strategy = Strategy(self._strategy(key) + 1)
        if key == _DAEMONS and strategy < Strategy.PINNED:
            before, after = (_daemons(each) for each in (old, new))
            self._added_daemons = [before[name] for name in before if name not in after]
            adds = strategy is Strategy.OVERLAID and after.keys() <= before.keys()
            return strategy if adds else Strategy.PINNED
        if strategy is Strategy.OVERLAID and key not in self._assigned:
            strategy = Strategy.CLEARED
        if strategy is Strategy.CLEARED and key not in self._defaults:
            if key in self._assigned or not _is_in_a_file(key, new):
                return Strategy.PINNED
            self._defaults[key] = []  # hacfg writes it only because of other statements
        return strategy

    def statements(self) -> Iterator[Statement]:
        last = {key: at for at, it in enumerate(self._own) for key in (it.key, *it.assigns)}
        strategies = self._strategies.items()
        to_clear = {k for k, how in strategies if how is Strategy.CLEARED and k in self._defaults}
        to_pin = {key for key, how in strategies if how >= Strategy.PINNED}
        if self._added_daemons and self._strategy(_DAEMONS) is Strategy.OVERLAID:
            to_pin.add(_DAEMONS)
        for position, statement in enumerate(self._own):
            key = statement.key
            if key in to_clear:
                to_clear.remove(key)
                if statement.extends:
                    unset = Statement(Form.UNSET, statement.name)
                    yield evolve(unset, comments=statement.comments, begins_paragraph=True)
                    statement = evolve(statement, comments=(), begins_paragraph=False)
            if key not in to_pin and self._is_written(statement):
                yield statement
            for name in sorted(to_pin & {key, *statement.assigns}):
                if last[name] == position:
                    yield self._pinned(name, statement.comments if name == key else ())
        yield from (self._pinned(key, ()) for key in sorted(to_pin - last.keys()))
        for key in (each for each in self._defaults if each in to_clear):
            yield Statement(Form.UNSET, self._spellings[key])

    def _is_written(self, statement: Statement) -> bool:
        if statement.form is Form.USE:
            return statement.text.upper() not in self._default_knobs
        key, strategy = statement.key, self._strategy(statement.key)
        if statement.form is not Form.OPTION or strategy is Strategy.CLEARED:
            return True
        defaults = (normalised(key, text) for text in self._defaults.get(key, ()))
        is_default = key == _DAEMONS or normalised(key, statement.text) in defaults
        return strategy is Strategy.OVERLAID and not is_default

    def _pinned(self, key: str, comments: Sequence[str]) -> Statement:
        entry, name = self._group.transcript.macros.find(key), self._spellings.get(key, key)
        text = entry.text.strip(", ") if entry else ""
        if self._strategy(key) is Strategy.OVERLAID:
            text = ", ".join([f"$({key})", *self._added_daemons])
        elif self._strategy(key) is Strategy.NATIVE:
            native = assignment(name, entry.text if entry else "")
            return Statement(Form.NATIVE, "", native, frozenset([key]), comments=comments)
        elif not text and key not in self._assigned:
            return Statement(Form.ERASED, name)
        return Statement(Form.OPTION, name, text, comments=comments)


def _is_in_a_file(key: str, config: Config) -> bool:
    return any(each.key == key and each.source is Origin.FILE for each in config.in_effect)


def _chains(config: Config) -> dict[str, list[str]]:
    chains = defaultdict(list)
    for each in config.in_effect:
        chains[each.key].append(each.raw.text)
    return chains


def _daemons(config: Config) -> dict[str, str]:
    value = config.as_if_whole().get(_DAEMONS)
    return {name.upper(): name for name in split(value.text if value else "")}
