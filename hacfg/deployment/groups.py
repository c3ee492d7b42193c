"""Hosts that have the same files and releases, and the services that they run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from posixpath import normpath

from attrs import evolve, frozen

from hacfg.deployment.htcondor import listeners as htcondor_listeners
from hacfg.deployment.listener import Listener
from hacfg.deployment.slurm import listeners as slurm_listeners
from hacfg.deployment.slurm.daemons import daemons_named_for
from hacfg.deployment.state import StatePath, htcondor_state, slurm_state
from hacfg.deployment.units import UNITS
from hacfg.diagnostics import Report, Source
from hacfg.htcondor import config as htcondor
from hacfg.htcondor.load import load as load_htcondor
from hacfg.htcondor.services import CONDOR
from hacfg.model.hostnames import short
from hacfg.model.hostset import HostSet
from hacfg.munge import config as munge
from hacfg.munge.load import load as load_munge
from hacfg.munge.services import MUNGE
from hacfg.native.image import FilesInMemory, Image, LayeredFiles
from hacfg.native.units import Unit
from hacfg.slurm import config as slurm
from hacfg.slurm.file import File
from hacfg.slurm.load import load as load_slurm
from hacfg.slurm.rest import SLURMRESTD
from hacfg.slurm.services import FILES, SlurmService


@frozen(kw_only=True, eq=False)
class HostGroup:
    image: Image
    htcondor: htcondor.Config | None
    local_slurm: slurm.Config | None
    munge: munge.Config | None
    served_by: HostGroup | None = None  # the controller from which a configless node fetches

    @property
    def hosts(self) -> HostSet:
        return self.image.host_set

    @cached_property
    def slurm(self) -> slurm.Config | None:
        """What Slurm's daemons and commands read here, whether it is local or fetched."""
        if not (self.served_by and (served := self.served_by.local_slurm)):
            return self.local_slurm
        files = served.image.files
        own = {p: it for p in self._local_includes if (it := self.image.files.read(p))}
        if all(source is files.read(path) for path, source in own.items()):
            return served
        return load_slurm(
            evolve(served.image, files=LayeredFiles(FilesInMemory(own), files)), Report()
        )

    @cached_property
    def _local_includes(self) -> list[str]:
        """A controller hands out no file that an Include names by its absolute path."""
        config = self.served_by.local_slurm if self.served_by else None
        if not config:
            return []
        files = (file for file in config.files if FILES[file.name].served)
        return [
            normpath(p) for file in files for p, _ in config.includes(file) if p.startswith("/")
        ]

    def fetches(self, source: Source) -> bool:
        """Whether these hosts get one of the sources of `slurm` from a controller."""
        if not (self.served_by and self.slurm):
            return False
        return source not in map(self.slurm.image.files.read, self._local_includes)

    @property
    def slurm_files(self) -> dict[str, File]:
        """The files of `slurm` by name, less those that a controller does not hand out."""
        files = self.slurm.typed_files if self.slurm else ()
        return {file.name: file for file in files if FILES[file.name].served or not self.served_by}

    @cached_property
    def services(self) -> dict[str, Service]:
        """In starting order: those that a site or manifest lists, or else that the files show."""
        names = self.image.services
        if names is None:
            has_daemons = self.htcondor and set(self.htcondor.daemons) - {"MASTER"}
            shown = {MUNGE.name: self.munge, CONDOR.name: has_daemons}
            of_slurm = daemons_named_for(self.slurm, self.image.hosts) if self.slurm else []
            names = (*filter(shown.get, shown), *of_slurm)
        return {name: Service(unit, self) for name, unit in UNITS.items() if name in names}

    def runs(self, *services: str) -> bool:
        return any(service in self.services for service in services)

    def may_run(self, service: str) -> bool:
        """True if it does, and also if that is unknown, as for loose files that name no host."""
        return self.runs(service) or not (self.has_listed_services or self.image.hosts)

    @property
    def has_listed_services(self) -> bool:
        """Whether a site or a manifest gives them. If not, the hosts may run more than is seen."""
        return self.image.services is not None

    @property
    def listeners(self) -> list[Listener]:
        return [each for service in self.services.values() for each in service.listeners]


@frozen(eq=False)
class Service:
    """A unit on the hosts of one group. `units.py` says which files and secrets it reads."""

    unit: Unit
    group: HostGroup

    @cached_property
    def listeners(self) -> list[Listener]:
        unit, group = self.unit, self.group
        if unit.name == SLURMRESTD:
            from hacfg.deployment.slurm import rest

            return list(rest.listeners(group.image))
        if isinstance(unit, SlurmService) and group.slurm:
            return slurm_listeners.listeners(group.slurm, unit, group.hosts)
        if unit is CONDOR and group.htcondor:
            return htcondor_listeners.listeners(group.htcondor)
        return []

    @cached_property
    def state(self) -> list[StatePath]:
        unit, group = self.unit, self.group
        if isinstance(unit, SlurmService) and group.slurm:
            return slurm_state(group.slurm, unit)
        return htcondor_state(group.htcondor) if unit is CONDOR and group.htcondor else []

    @property
    def account(self) -> str:
        """The user that it works as."""
        unit, config, site = self.unit, self.group.slurm, self.group.image.site
        if isinstance(unit, SlurmService) and unit.account and config:
            return config.assumed(unit.account, unit.file)
        return site.htcondor.run_as if unit is CONDOR and site and site.htcondor else unit.name

    @property
    def needs_account(self) -> bool:
        """Whether the admin or a package must make that user. systemd makes slurmrestd's."""
        systems = (facts.system for facts in self.group.image.facts)
        return self.unit.name != SLURMRESTD or not all(each.dynamic_users for each in systems)


def groups_of(images: Sequence[Image], report: Report) -> list[HostGroup]:
    groups = [
        HostGroup(
            image=image,
            htcondor=load_htcondor(image, report),
            local_slurm=load_slurm(image, report),
            munge=load_munge(image, report),
        )
        for image in images
    ]
    fetching = set(filter(_lacks_slurm_conf, groups))
    controller = _controller(groups) if fetching else None
    return [evolve(each, served_by=controller) if each in fetching else each for each in groups]


def _lacks_slurm_conf(group: HostGroup) -> bool:
    is_node = "slurmd" in (group.image.services or ())
    return is_node and not (group.slurm and group.slurm.slurm)


def _controller(groups: Sequence[HostGroup]) -> HostGroup | None:
    """The primary, if it is seen. None if the files show no controller, or several clusters."""
    found = {g: g.slurm for g in groups if g.runs("slurmctld") and g.slurm and g.slurm.slurm}
    clusters = {tuple(each.name for each in config.controllers) for config in found.values()}
    if len(clusters) != 1:
        return None
    primary = set(map(short, clusters.pop()[:1]))
    return min(found, key=lambda group: primary.isdisjoint(map(short, group.image.hosts)))
