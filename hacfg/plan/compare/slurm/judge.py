"""Turns a difference in Slurm's files into a change, with what it takes on which hosts."""

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from hacfg.diagnostics.secrecy import shown_value
from hacfg.native.effect import Action, Effect
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.compare.pair import Difference
from hacfg.plan.compare.slurm.values import INHERITED_BOOLEANS
from hacfg.plan.state import Hosts, State
from hacfg.slurm.config import Config
from hacfg.slurm.effects import effect_of
from hacfg.slurm.tables import CATALOG

SLURM_CONF = "slurm.conf"
_READERS = {"slurmdbd.conf": ("slurmdbd",), "cgroup.conf": ("slurmd",), "gres.conf": ("slurmd",)}


@frozen
class OptionLocation:
    file: str
    table: str  # of the catalog
    record: str = ""


@frozen
class Judge:
    old: State
    new: State
    before: Config
    after: Config

    def hosts_of(self, nodes: Iterable[str]) -> Hosts:
        return frozenset(self.new.by_node.get(n) or self.old.by_node.get(n, n) for n in nodes)

    def lasting(self, service: str) -> Hosts:
        return self.old.running(service) & self.new.running(service)

    def option(
        self, place: OptionLocation, difference: Difference, hosts: Hosts
    ) -> Iterator[Change]:
        name, old, new = difference
        spec = CATALOG.table(place.table).get(name)
        if spec and spec.secret and not (old and new):
            return  # the site keeps it in a file that is out of sight
        if spec and spec.type == "bool" and name not in INHERITED_BOOLEANS:
            old, new = old or "NO", new or "NO"
        old, new = (text and shown_value(name, text) for text in (old, new))
        change = self._change(Kind.OPTION, place, Difference(name, old, new), hosts)
        judged = self.judged(change, place.table, difference, hosts)
        yield (
            evolve(judged, old="(a password)", new="(another)") if spec and spec.secret else judged
        )

    def record(self, place: OptionLocation, difference: Difference, hosts: Hosts) -> Change:
        """One that comes or goes, which concerns every daemon."""
        change = self._change(Kind.RECORD, place, difference, hosts)
        return self.judged(change, place.table, difference, None)

    @staticmethod
    def _change(kind: Kind, place: OptionLocation, difference: Difference, hosts: Hosts) -> Change:
        name, old, new = difference
        return Change(
            kind=kind,
            file=place.file,
            record=place.record,
            name=name,
            old=old,
            new=new,
            hosts=hosts,
        )

    def judged(
        self, change: Change, table: str, difference: Difference, only: Hosts | None
    ) -> Change:
        """Of the hosts that are not controllers, `only` these need to act."""
        effect = effect_of(
            table, difference.key, self.after.version, difference.old, difference.new
        )
        needs = tuple(self._needs(effect, change.file, only))
        reason = effect.reason or change.reason
        return evolve(change, needs=needs, is_certain=effect.is_known, reason=reason)

    def _needs(self, effect: Effect, file: str, only: Hosts | None) -> Iterator[Need]:
        readers = _READERS.get(file, ("slurmctld", "slurmd"))
        for service in dict.fromkeys((*readers, *effect.daemons)):
            action = min(
                effect.action, Action.RESTART if service in effect.daemons else Action.RECONFIGURE
            )
            if service == "slurmd" and effect.action is Action.DRAIN:
                action = Action.DRAIN
            hosts = self.lasting(service)
            yield Need(
                action, service, hosts if only is None or service == "slurmctld" else hosts & only
            )
