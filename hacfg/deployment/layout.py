"""A built site's deployment, seen by duty: who is a controller, a manager, a node."""

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.sharing import SharedPath, controller_state
from hacfg.deployment.slurm.daemons import database_server
from hacfg.deployment.state import Holds, StatePath, htcondor_state
from hacfg.diagnostics import NOWHERE
from hacfg.htcondor import config as htcondor
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import Queue
from hacfg.model.site import Site
from hacfg.slurm import config as slurm
from hacfg.slurm.foreign_slurmdbd import endpoints
from hacfg.slurm.services import SERVICES, SLURMDBD_CONF


@frozen
class Duty:
    title: str  # as a table calls its hosts
    program: str  # as the picture calls it
    hosts: HostSet


@frozen
class Database:
    config: slurm.Config  # of a slurmdbd that uses it
    name: str | None  # None: each slurmdbd has one on its own host
    hosts: HostSet  # empty if it is outside the site

    @property
    def has_backup(self) -> bool:
        return self.config.get("StorageBackupHost", SLURMDBD_CONF) is not None


@frozen(eq=False)
class Layout:
    site: Site
    deployment: Deployment

    @cached_property
    def duties(self) -> dict[str, Duty]:
        """Those that some host has."""
        found = (*self._slurm_duties(), *self._htcondor_duties())
        return {key: duty for key, duty in found if duty.hosts}

    def _slurm_duties(self) -> Iterator[tuple[str, Duty]]:
        if not (block := self.site.slurm):
            return
        services = {service.duty: service for service in SERVICES.values()}
        for duty, hosts in block.duties():
            if service := services.get(duty):
                yield duty, Duty(service.title, service.name, hosts)
            else:
                yield duty, Duty("Slurm's clients", "Slurm commands", hosts)
            if duty == "accounting" and self.database:
                yield "database", Duty("Slurm's database", "database", self.database.hosts)

    def _htcondor_duties(self) -> Iterator[tuple[str, Duty]]:
        if not (pool := self.site.htcondor):
            return
        clients = HostSet.union([pool.clients, *(queue.clients for queue in pool.queues)])
        yield "managers", Duty("HTCondor's managers", "collector, negotiator", pool.managers.hosts)
        yield "schedds", Duty("HTCondor's schedds", "schedd", pool.schedds)
        yield "credd", Duty("HTCondor's credd", "credd", self._credd)
        yield "execute", Duty("HTCondor's execute hosts", "startd", pool.execute)
        yield "clients", Duty("HTCondor's clients", "HTCondor commands", clients)

    def hosts(self, duty: str) -> HostSet:
        return self.duties[duty].hosts if duty in self.duties else HostSet()

    @property
    def _credd(self) -> HostSet:
        """Several hosts may run one, but only this one is asked."""
        running = (each for each in self.deployment.htcondor if "CREDD" in each.daemons)
        values = filter(None, (config.get("CREDD_HOST", "MASTER") for config in running))
        return self.site.hosts_named(value.text.partition(":")[0] for value in values)

    def htcondor_on(self, hosts: HostSet) -> list[htcondor.Config]:
        kinds = set(self.site.facts_of(hosts))

        def applies(config: htcondor.Config) -> bool:
            image = config.image
            may_meet = not kinds.isdisjoint(image.facts)
            return image.unnamed in hosts.unnamed or (may_meet and image.host_set.meets(hosts))

        return list(filter(applies, self.deployment.htcondor))

    @cached_property
    def cluster(self) -> slurm.Config | None:
        """A controller's. Every host has the same slurm.conf, or fetches it."""
        return self.deployment.slurm_of("slurmctld")

    @cached_property
    def database(self) -> Database | None:
        accounting = self.site.slurm.accounting if self.site.slurm else None
        if not (accounting and (config := self.deployment.slurm_of("slurmdbd"))):
            return None
        if not (name := database_server(config)):
            return Database(config, None, accounting.own)
        at_address = (host for host, address in self.site.addresses.items() if address == name)
        return Database(config, name, self.site.hosts_named([name]) or HostSet.of(at_address))

    @property
    def foreign_slurmdbd(self) -> list[str]:
        """The hosts of another site's, the primary first."""
        return [each.host for each in endpoints(self.site.slurm)] if self.site.slurm else []

    @cached_property
    def slurm_state(self) -> SharedPath | None:
        return controller_state(self.site, self.cluster) if self.cluster else None

    def spool(self, queue: Queue) -> SharedPath:
        every = (each for c in self.htcondor_on(queue.hosts) for each in htcondor_state(c))
        declared = StatePath(Holds.SPOOL, queue.spool, "SPOOL", NOWHERE, certain=False)
        state = next((each for each in every if each.holds is Holds.SPOOL), declared)
        return SharedPath(self.site, state, queue.hosts)

    @property
    def queues(self) -> list[Queue]:
        pool = self.site.htcondor
        return sorted(pool.queues, key=lambda queue: queue.name) if pool else []
