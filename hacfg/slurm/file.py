"""One of Slurm's files, with what it includes: its settings and its records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache

from attrs import define, field, frozen

from hacfg.diagnostics import Source, Span, closest
from hacfg.model.runs import grouped_by
from hacfg.model.version import Version
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import Value

# Old keys that mean just what their successors do.
_RENAMED = {
    ("slurm", "AcctGatherInfinibandType"): "AcctGatherInterconnectType",
    ("slurm", "CryptoType"): "CredType",
    ("slurm", "JobContainerType"): "NamespaceType",
    ("slurm", "SbcastParameters"): "BcastParameters",
    ("partition", "Shared"): "OverSubscribe",
    ("gres", "CPUs"): "Cores",
}
# Of two spellings of a key on a line of gres.conf, Slurm reads this one, wherever it stands.
_PREFERRED = ("cores", "file", "link")


@lru_cache(maxsize=4096)
def canonical(table: str, key: str) -> str:
    name = CATALOG.table(table).usual_name(key)
    return _RENAMED.get((table, name), name)


def spelling_in(version: Version, table: str, name: str) -> str:
    """The key for a canonical name in a release, which may be older than that name."""
    specs = CATALOG.table(table)
    older = (old for (each, old), new in _RENAMED.items() if (each, new) == (table, name))
    return next(older, name) if name in specs and not specs[name].known_to(version) else name


@lru_cache(maxsize=4096)
def _key(table: str, name: str) -> str:
    return canonical(table, name).lower()


def is_preferred(value: Value) -> bool:
    return value.spelling.lower() in _PREFERRED


def by_name(values: Sequence[Value]) -> dict[str, Value]:
    """The one of each that Slurm reads: the last, unless its spelling yields to another."""
    last = {value.name.lower(): value for value in values}
    if len(last) < len(values):
        last |= {value.name.lower(): value for value in values if is_preferred(value)}
    return last


@define(eq=False)
class Record:
    """A line that starts with NodeName, PartitionName, SwitchName or the like."""

    name: Value  # `.name.name` is the kind of line, and `.name.text` what it declares
    values: tuple[Value, ...]  # the rest of the line in order, repeats included
    own: Mapping[str, Value]  # the one in effect of each of those, by lower-case canonical name
    inherited: Mapping[str, Value] = field(repr=False)  # from earlier DEFAULT lines
    table: str  # the catalog's table of its keys

    def get(self, key: str) -> Value | None:
        """The value in effect, with DEFAULT lines applied. Any spelling of the key will do."""
        name = _key(self.table, key)
        return self.own.get(name) or self.inherited.get(name)

    @property
    def span(self) -> Span:
        return self.name.span

    @property
    def is_default(self) -> bool:
        has_defaults = self.table in ("node", "partition", "frontend")
        return has_defaults and self.name.text.lower() == "default"


@frozen
class UnseenInclude:
    """An Include of a file that is out of sight, and how many lines of each kind come before it."""

    path: str
    settings_before: int
    records_before: int


@frozen(eq=False)
class File:
    name: str  # such as slurm.conf
    # False for a fragment, a template, or an Include that could not be read. Only a whole
    # file is reported for a missing option.
    whole: bool
    span: Span  # the first line, for a finding that has no line of its own
    sources: tuple[Source, ...] = field(repr=False)  # itself, then what it includes
    settings: tuple[Value, ...] = field(repr=False)  # in order, repeats included
    lines: tuple[Record, ...] = field(repr=False)  # every record in order, DEFAULT lines too
    unseen: tuple[UnseenInclude, ...] = ()

    @property
    def table(self) -> str:
        return TABLES[self.name]

    @cached_property
    def _in_effect(self) -> dict[str, Value]:
        return by_name(self.settings)

    @cached_property
    def _by_kind(self) -> Mapping[tuple[str, bool], Sequence[Record]]:
        return grouped_by(self.lines, lambda line: (line.name.name.lower(), line.is_default))

    @cached_property
    def by_table(self) -> Mapping[str, Sequence[Record]]:
        """Its lines, but for DEFAULT lines, by the catalog's table of their keys."""
        return grouped_by([it for it in self.lines if not it.is_default], lambda it: it.table)

    @cached_property
    def written(self) -> set[tuple[str, str]]:
        """The table and the canonical name of every key in it."""
        return {(table, value.name) for table, value in self.values()}

    @cached_property
    def may_misspell(self) -> Callable[[str], bool]:
        """Whether a key that Slurm does not know may have been meant as this one."""
        unknown = {name for table, name in self.written if name not in CATALOG.table(table)}
        return cache(lambda name: bool(unknown and closest(name, unknown)))

    def get(self, name: str) -> Value | None:
        """The setting in effect, which is the last. Any spelling of the key will do."""
        return self._in_effect.get(_key(self.table, name))

    def all(self, name: str) -> list[Value]:
        """Every line that sets it, for the keys that add up: SlurmctldHost, Prolog, Epilog."""
        key = _key(self.table, name)
        return [value for value in self.settings if value.name.lower() == key]

    def records(self, kind: str) -> Sequence[Record]:
        """The lines that start with a key such as "NodeName", but for DEFAULT lines."""
        return self._by_kind.get((kind.lower(), False), ())

    def defaults(self, kind: str) -> Sequence[Record]:
        """Its DEFAULT lines, in whatever case they are written."""
        return self._by_kind.get((kind.lower(), True), ())

    def values(self) -> Iterator[tuple[str, Value]]:
        """Every assignment, with the catalog's table for its key."""
        yield from ((self.table, value) for value in self.settings)
        for line in self.lines:
            yield self.table, line.name
            yield from ((line.table, value) for value in line.values)
