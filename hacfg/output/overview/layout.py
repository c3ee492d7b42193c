"""What runs where, with the configuration in effect there."""

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from hacfg.htcondor import config as htcondor
from hacfg.model.hostnames import is_loopback
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import Queue
from hacfg.model.site import Site
from hacfg.output.overview.naming import Names
from hacfg.output.preflight import Configs
from hacfg.slurm import config as slurm


@frozen
class Duty:
    title: str  # as a table calls its hosts
    program: str  # as the picture calls it
    hosts: HostSet


@frozen
class Database:
    name: str | None  # None: each slurmdbd has one on its own host
    hosts: HostSet  # empty if it is outside the site
    port: str
    has_backup: bool


@frozen(eq=False)
class Layout:
    site: Site
    configs: Configs

    @cached_property
    def names(self) -> Names:
        return Names(self.site)

    @cached_property
    def duties(self) -> dict[str, Duty]:
        """Those that some host has."""
        found = (*self._slurm_duties(), *self._htcondor_duties())
        return {key: duty for key, duty in found if duty.hosts}

    def _slurm_duties(self) -> Iterator[tuple[str, Duty]]:
        if not (block := self.site.slurm):
            return
        yield "controllers", Duty("Slurm's controllers", "slurmctld", block.controllers)
        if block.accounting:
            yield "accounting", Duty("Slurm's accounting hosts", "slurmdbd", block.accounting.hosts)
        if self.database:
            yield "database", Duty("Slurm's database", "database", self.database.hosts)
        yield "nodes", Duty("Slurm's nodes", "slurmd", block.nodes)
        yield "logins", Duty("Slurm's clients", "Slurm commands", block.clients)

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
        running = (each for each in self.configs.htcondor if "CREDD" in each.daemons)
        names = (text(config, "CREDD_HOST").partition(":")[0] for config in running)
        return self.site.hosts_named(names)

    def htcondor_on(self, hosts: HostSet) -> list[htcondor.Config]:
        kinds = set(self.site.facts_of(hosts))

        def applies(config: htcondor.Config) -> bool:
            image = config.image
            may_meet = not kinds.isdisjoint(image.facts)
            return image.unnamed in hosts.unnamed or (may_meet and image.host_set.meets(hosts))

        return list(filter(applies, self.configs.htcondor))

    def slurm_of(self, service: str) -> list[slurm.Config]:
        return [each for each in self.configs.slurm if service in (each.image.services or ())]

    @cached_property
    def cluster(self) -> slurm.Config | None:
        """A controller's. Every host has the same slurm.conf, or fetches it."""
        return next(iter(self.slurm_of("slurmctld")), None)

    def slurm_option(self, name: str, default: str = "") -> str:
        """An Include that is out of sight is taken to change nothing."""
        value = self.cluster.get(name) if self.cluster else None
        return value.text if value else default

    def slurmdbd_value(self, name: str) -> slurm.Value | None:
        files = (config.slurmdbd for config in self.slurm_of("slurmdbd"))
        return next((file.get(name) for file in files if file), None)

    @cached_property
    def database(self) -> Database | None:
        if not (self.site.slurm and (accounting := self.site.slurm.accounting)):
            return None
        host, port, backup = map(
            self.slurmdbd_value, ("StorageHost", "StoragePort", "StorageBackupHost")
        )
        name = host.text if host and not is_loopback(host.text) else None
        hosts = self._host_called(name) if name else accounting.hosts
        return Database(name, hosts, port.text if port else "3306", bool(backup))

    def _host_called(self, name: str) -> HostSet:
        at_address = (host for host, address in self.site.addresses.items() if address == name)
        return self.site.hosts_named([name]) or HostSet.of(at_address)

    @cached_property
    def slurm_state(self) -> str:
        return self.slurm_option("StateSaveLocation", "/var/spool")

    def spool(self, queue: Queue) -> str:
        spools = (text(config, "SPOOL", "SCHEDD") for config in self.htcondor_on(queue.hosts))
        return next(filter(None, spools), queue.spool)

    @property
    def queues(self) -> list[Queue]:
        pool = self.site.htcondor
        return sorted(pool.queues, key=lambda queue: queue.name) if pool else []


def text(config: htcondor.Config, name: str, daemon: str = "MASTER") -> str:
    value = config.get(name, daemon)
    return value.text if value else ""


def number(config: htcondor.Config, name: str, daemon: str = "MASTER") -> int | None:
    value = config.get(name, daemon)
    return value.integer if value else None


def flag(config: htcondor.Config, name: str, daemon: str, *, default: bool) -> bool:
    value = config.get(name, daemon)
    return default if not value or value.boolean is None else value.boolean
