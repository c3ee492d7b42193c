"""Turns a difference in Slurm's files into a change, with what it takes on which hosts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from hacfg.diagnostics.secrecy import shown_value
from hacfg.model.version import Version
from hacfg.native.effect import Action, Effect
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.compare.pair import Difference, Pair
from hacfg.plan.state import GroupState, Hosts, State
from hacfg.slurm.config import Config, File
from hacfg.slurm.effects import effect_of
from hacfg.slurm.file import spelling_in
from hacfg.slurm.services import FILES, SLURM_CONF
from hacfg.slurm.tables import CATALOG


@frozen
class OptionLocation:
    file: str
    table: str  # of the catalog
    record: str = ""


@frozen
class Comparison:
    """Hosts that go from one text of some files, or one release, to another."""

    old: State
    new: State
    before: Config
    after: Config
    # Of these hosts: a configless node's may be older than its controller's.
    old_version: Version
    version: Version
    is_copy: bool
    hosts: Hosts

    def hosts_of(self, nodes: Iterable[str]) -> Hosts:
        return frozenset(self.new.by_node.get(n) or self.old.by_node.get(n, n) for n in nodes)

    def still_running(self, service: str, among: Hosts | None = None) -> Hosts:
        running = self.new.running(service)
        return (running if among is None else among & running) & self.old.running(service)

    def option(self, location: OptionLocation, difference: Difference, hosts: Hosts) -> Change:
        name, old, new = difference
        spec = CATALOG.table(location.table).get(name)
        old, new = (text and shown_value(name, text) for text in (old, new))
        if spec and spec.secret:
            old, new = old and "(a password)", new and ("(another)" if old else "(a password)")
        name = spelling_in(self.version, location.table, name)
        change = Change(Kind.OPTION, name, old, new, hosts, location.file, location.record)
        return self.with_needs(change, location.table, difference)

    def record(self, location: OptionLocation, difference: Difference, hosts: Hosts) -> Change:
        """A node, partition or switch that is added or removed."""
        change = Change(Kind.RECORD, *difference, hosts, location.file, location.record)
        return self.with_needs(change, location.table, difference)

    def with_needs(self, change: Change, table: str, difference: Difference) -> Change:
        effect = effect_of(table, difference.key, self.version, difference.old, difference.new)
        if effect.action is Action.DRAIN and not self._allows_waves(difference.key, change.hosts):
            effect = evolve(effect, daemons=(*effect.daemons, "slurmctld"))
        return self.with_effect(change, effect)

    def _allows_waves(self, name: str, hosts: Hosts) -> bool:
        """Whether some nodes can have the new value while the controller has the old files."""
        if name == "NamespaceType" and "contain" not in self.before.flags("PrologFlags"):
            return False  # the controller must ask for the step that makes the namespace
        return not any(self.new.hosts[h].group.served_by for h in hosts if h in self.new.hosts)

    def with_effect(self, change: Change, effect: Effect) -> Change:
        needs, reason = tuple(self._needs(effect, change)), effect.reason or change.reason
        return evolve(change, needs=needs, is_certain=effect.is_known, reason=reason)

    def _needs(self, effect: Effect, change: Change) -> Iterator[Need]:
        """Every controller acts. So does every node, for a record or a node's address."""
        everywhere = ("slurmctld",) if change.kind is Kind.OPTION else ("slurmctld", "slurmd")
        readers = FILES[change.file or SLURM_CONF].readers
        for service in dict.fromkeys((*readers, *effect.daemons)):
            if service == "slurmd" and effect.action is Action.DRAIN:
                yield Need(Action.DRAIN, service, self.still_running(service, change.hosts))
                continue
            most = Action.RESTART if service in effect.daemons else Action.RECONFIGURE
            among = None if service in everywhere else change.hosts
            yield Need(min(effect.action, most), service, self.still_running(service, among))


def comparisons(pairs: Iterable[Pair], old: State, new: State, *files: str) -> Iterator[Comparison]:
    """One for each distinct way in which these files change, however many folders have them."""
    alike: dict[object, list[Pair]] = defaultdict(list)
    for pair in (pair for pair in pairs if pair.old.group.slurm and pair.new.group.slurm):
        before, after = (
            (_version(side), *(texts_of(side.group.slurm_files.get(name)) for name in files))
            for side in (pair.old, pair.new)
        )
        if before != after:
            alike[before, after].append(pair)
    for same in alike.values():
        was, now = same[0].old, same[0].new
        assert was.group.slurm
        assert now.group.slurm
        configs, versions = (was.group.slurm, now.group.slurm), (_version(was), _version(now))
        hosts = frozenset().union(*(pair.hosts for pair in same))
        yield Comparison(old, new, *configs, *versions, was.is_copy, hosts)


def _version(side: GroupState) -> Version:
    assert side.group.slurm
    return side.group.image.slurm_version or side.group.slurm.version


def texts_of(file: File | None) -> tuple[str, ...]:
    return tuple(source.text for source in file.sources) if file else ()
