"""The options of one file or one line, and how they differ from those of another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import evolve, frozen

from hacfg.model.runs import grouped_by
from hacfg.model.version import Version
from hacfg.plan.compare.pair import Comparable, Difference, differing
from hacfg.plan.compare.slurm import values
from hacfg.slurm.config import CONTROLLER_KEYS, Config, File, Record, Value
from hacfg.slurm.defaults import default
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import boolean


@frozen(eq=False)
class Options:
    table: str  # of the catalog
    version: Version
    given: Mapping[str, Comparable]
    default: Callable[[str], str]
    has_defaults: bool = True  # not if a file that is out of sight may have set others

    @classmethod
    def of_values(cls, table: str, given: Sequence[Value], version: Version) -> "Options":
        by_name = grouped_by(given, lambda value: value.name[0].upper() + value.name[1:])
        found = {name: _comparable(table, each, version) for name, each in by_name.items()}
        # With no default to override, an empty value sets nothing.
        found = {n: each for n, each in found.items() if each.text or default(table, n, version)}
        return cls(table, version, found, lambda name: default(table, name, version))

    @classmethod
    def of_file(cls, config: Config, name: str, version: Version) -> "Options":
        file = config.file(name)
        options = cls.of_values(TABLES[name], file.settings if file else (), version)
        options = evolve(options, default=lambda option: config.default(option, name, version))
        if not (file is config.slurm and config.controllers):
            return options
        hosts = [
            c.name if c.address in (None, c.name) else f"{c.name}({c.address})"
            for c in config.controllers
        ]
        controllers = Comparable(tuple(hosts), ",".join(hosts))
        return options.without(*CONTROLLER_KEYS).besides({"SlurmctldHost": controllers})

    @classmethod
    def of_record(cls, record: Record, version: Version) -> "Options":
        passed_on = (value for value in record.inherited.values() if _reaches(value, record))
        return cls.of_values(record.table, (*passed_on, *record.values), version)

    @classmethod
    def of_line(cls, file: File | None, record: Record, version: Version) -> "Options":
        """Like `of_record`, but an unseen Include before it may have had a DEFAULT line."""
        options = cls.of_record(record, version)
        if file and file.unseen and record in file.lines[file.unseen[0].records_before :]:
            return evolve(options, has_defaults=False)
        return options

    def without(self, *names: str) -> "Options":
        return evolve(self, given={k: v for k, v in self.given.items() if k not in names})

    def besides(self, others: Mapping[str, Comparable]) -> "Options":
        return evolve(self, given={**self.given, **others})

    def by_default(self, name: str) -> Comparable | None:
        text = self.default(name)
        meaning = values.normalised_text(self.table, name, text, self.version)
        return Comparable(meaning, text) if text else None

    def in_effect(self, name: str) -> Comparable | None:
        """None if it is not set, and has no default that is known or worth showing."""
        usual = self.by_default(name) if self.has_defaults else None
        value = self.given.get(name, usual)
        return None if usual and value == usual and usual.normalised == values.NO_PLUGIN else value

    @property
    def summary(self) -> str:
        own = (item for item in self.given.items() if item[1] != self.by_default(item[0]))
        return " ".join(f"{name}={each.text}" for name, each in own) or "no options"

    @cached_property
    def renamed(self) -> dict[str, list[tuple[str, str]]]:
        """For each option with old spellings in it: where each belongs today, and as what."""
        found: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, value in self.given.items():
            spec = CATALOG.table(self.table).get(name)
            if spec and spec.same_as:
                home, _, flag = spec.same_as.partition("=")
                if spec.type == "bool":
                    found[name] += [(home, flag)] if boolean(value.text) else []
                else:
                    found[name].append((home, f"{flag}={value.text}" if flag else value.text))
            elif spec and spec.values and isinstance(value.normalised, tuple):
                parts = (str(item).partition("=") for item in value.normalised)
                if moved := [(home, flag) for home, _, flag in parts if self._is_flags(home)]:
                    found[name] = moved
        return found

    def _is_flags(self, name: str) -> bool:
        spec = CATALOG.table(self.table).get(name)
        return bool(spec and spec.name == name and spec.type == "flags")

    def modernised(self, name: str) -> Hashable:
        """The meaning of an option, once each old spelling has moved to where it is today."""
        spec, own = CATALOG.table(self.table).get(name), self.in_effect(name)
        gained = [text for each in self.renamed.values() for home, text in each if home == name]
        if spec and (spec.same_as or (spec.type == "enum" and name in self.renamed)):
            return None
        if spec and spec.type == "flags" and (gained or name in self.renamed):
            left = [f"{home}={flag}" for home, flag in self.renamed.get(name, ())]
            items = own.normalised if own and isinstance(own.normalised, tuple) else ()
            kept = [item for item in items if item not in left]
            return values.arranged(spec, kept + gained, self.version) or None
        if gained:  # with both spellings set, which of them counts is not known
            meanings = [values.normalised_text(self.table, name, text) for text in gained]
            return (own, *meanings) if own or gained[1:] else meanings[0]
        return own.normalised if own else None


def differences(old: Options, new: Options) -> Iterator[Difference]:
    """Among the options that either side sets."""
    if not (old.has_defaults and new.has_defaults):
        old, new = (evolve(each, has_defaults=False) for each in (old, new))
    names = dict.fromkeys((*old.given, *new.given))
    before, after = ({n: it for n in names if (it := each.in_effect(n))} for each in (old, new))
    for difference in differing(before, after):
        homes = (home for each in (old, new) for home, _ in each.renamed.get(difference.key, ()))
        if any(old.modernised(n) != new.modernised(n) for n in (difference.key, *homes)):
            yield difference


def _reaches(inherited: Value, record: Record) -> bool:
    """Whether a value of a DEFAULT line may count. It beats the line's own in an older spelling."""
    table, own = CATALOG.table(record.table), record.own.get(inherited.name.lower())
    if inherited.name not in table:
        return True
    return table[inherited.name].inherited and (not own or bool(table[own.spelling].deprecated))


def _comparable(table: str, given: Sequence[Value], version: Version) -> Comparable:
    """Of all the assignments to one option."""

    def meaning(value: Value) -> Hashable:
        return values.normalised_text(table, value.spelling, value.text, version)

    spec = CATALOG.table(table).get(given[0].name)
    if given[1:] and spec and spec.repeats and version.at_least(spec.repeats):
        return Comparable(tuple(map(meaning, given)), ",".join(value.text for value in given))
    # Of two names for one option Slurm prefers one, wherever it stands.
    last = {value.spelling.lower(): value for value in given}
    if len(set(map(meaning, last.values()))) > 1:
        text = " ".join(f"{value.spelling}={value.text}" for value in last.values())
        return Comparable(frozenset((key, meaning(value)) for key, value in last.items()), text)
    return Comparable(meaning(given[-1]), given[-1].text)
