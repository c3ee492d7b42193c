"""Turns a difference in Slurm's files into a change, with what it takes on which hosts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from hacfg.diagnostics.secrecy import shown_value
from hacfg.model.version import Version
from hacfg.native.effect import Action, Effect
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.compare.pair import Difference, Pair
from hacfg.plan.compare.slurm.values import INHERITED_BOOLEANS
from hacfg.plan.state import Hosts, State
from hacfg.slurm.config import Config, File
from hacfg.slurm.effects import effect_of
from hacfg.slurm.services import FILES, SLURM_CONF
from hacfg.slurm.tables import CATALOG


@frozen
class OptionLocation:
    file: str
    table: str  # of the catalog
    record: str = ""


@frozen
class Comparison:
    """Hosts that go from one text of some files to another."""

    old: State
    new: State
    before: Config
    after: Config
    version: Version  # of these hosts: a configless node's may be older than its controller's
    is_copy: bool
    hosts: Hosts

    def hosts_of(self, nodes: Iterable[str]) -> Hosts:
        return frozenset(self.new.by_node.get(n) or self.old.by_node.get(n, n) for n in nodes)

    def still_running(self, service: str, among: Hosts | None = None) -> Hosts:
        running = self.new.running(service)
        return (running if among is None else among & running) & self.old.running(service)

    def option(
        self, location: OptionLocation, difference: Difference, hosts: Hosts
    ) -> Iterator[Change]:
        name, old, new = difference
        spec = CATALOG.table(location.table).get(name)
        if spec and spec.secret and not (old and new):
            return  # the site keeps it in a file that hacfg does not read
        if spec and spec.type == "bool" and name not in INHERITED_BOOLEANS:
            old, new = old or "NO", new or "NO"
        old, new = (text and shown_value(name, text) for text in (old, new))
        if spec and spec.secret:
            old, new = "(a password)", "(another)"
        change = Change(Kind.OPTION, name, old, new, hosts, location.file, location.record)
        yield self.with_needs(change, location.table, difference)

    def record(self, location: OptionLocation, difference: Difference, hosts: Hosts) -> Change:
        """A node, partition or switch that is added or removed."""
        change = Change(Kind.RECORD, *difference, hosts, location.file, location.record)
        return self.with_needs(change, location.table, difference)

    def with_needs(self, change: Change, table: str, difference: Difference) -> Change:
        effect = effect_of(table, difference.key, self.version, difference.old, difference.new)
        needs, reason = tuple(self._needs(effect, change)), effect.reason or change.reason
        return evolve(change, needs=needs, is_certain=effect.is_known, reason=reason)

    def _needs(self, effect: Effect, change: Change) -> Iterator[Need]:
        """Every controller acts. So does every node, for a record or a node's address."""
        everywhere = ("slurmctld",) if change.kind is Kind.OPTION else ("slurmctld", "slurmd")
        readers = FILES[change.file or SLURM_CONF].readers
        for service in dict.fromkeys((*readers, *effect.daemons)):
            most = Action.RESTART if service in effect.daemons else Action.RECONFIGURE
            action = effect.action
            if not (service == "slurmd" and action is Action.DRAIN):
                action = min(action, most)
            among = None if service in everywhere else change.hosts
            yield Need(action, service, self.still_running(service, among))


def comparisons(pairs: Iterable[Pair], old: State, new: State, *files: str) -> Iterator[Comparison]:
    """One for each distinct way in which these files change, however many folders have them."""
    alike: dict[object, list[Pair]] = defaultdict(list)
    for pair in pairs:
        groups = pair.old.group, pair.new.group
        before, after = (tuple(texts_of(g.slurm_files.get(n)) for n in files) for g in groups)
        if before != after and all(group.slurm for group in groups):
            alike[before, after, *(group.image.slurm_version for group in groups)].append(pair)
    for same in alike.values():
        was, now = same[0].old, same[0].new.group
        assert was.group.slurm
        assert now.slurm
        version = now.image.slurm_version or now.slurm.version
        hosts = frozenset().union(*(pair.hosts for pair in same))
        yield Comparison(old, new, was.group.slurm, now.slurm, version, was.is_copy, hosts)


def texts_of(file: File | None) -> tuple[str, ...]:
    return tuple(source.text for source in file.sources) if file else ()
