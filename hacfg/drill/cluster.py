"""The stand-ins of a site, running in a lab."""

from collections.abc import Iterator, Sequence

from hacfg.drill.hosts import systemd
from hacfg.drill.hosts.lab import Lab
from hacfg.drill.hosts.machine import Machine
from hacfg.drill.hosts.network import Switch
from hacfg.drill.htcondor import overlay as htcondor
from hacfg.drill.overlay import Overlay
from hacfg.drill.provision import Provisioner
from hacfg.drill.selection import HostSelection, StandIn
from hacfg.drill.slurm import overlay as slurm
from hacfg.drill.slurm.gaps import Build
from hacfg.drill.subject import Subject
from hacfg.model.hostset import HostSet


class DrillHost(Machine):
    """A machine that plays one of the site's hosts."""

    def __init__(self, lab: Lab, part: StandIn, overlay: Overlay) -> None:
        super().__init__(lab, part.name, {each.name: each.path for each in part.storage})
        self.part, self.overlay = part, overlay

    @property
    def services(self) -> Sequence[str]:
        return self.part.folder.services if self.part.folder else ()

    def start(self, service: str) -> None:
        options = self.part.facts.system.environment_file(service)
        variables = self.overlay.environment if service in ("slurmctld", "slurmd") else {}
        systemd.start(self, service, environment_file=options, environment=variables)


class Cluster:
    def __init__(self, lab: Lab, subject: Subject, cast: HostSelection) -> None:
        self.subject, self.cast = subject, cast
        self.provisioner = Provisioner(subject, cast, lab.stage / "keys")
        self._slurm_build = Build.in_root(lab.root)
        self.hosts = [DrillHost(lab, part, self._overlay_for(part)) for part in cast.stand_ins]
        self._switch = Switch(lab, [cast.port(part) for part in cast.stand_ins])

    def _overlay_for(self, part: StandIn) -> Overlay:
        nodes = [each.node for each in self.cast.stand_ins]
        for_slurm = slurm.overlay_for(self.subject, part, nodes, self._slurm_build)
        return for_slurm | htcondor.overlay_for(part)

    def among(self, hosts: HostSet) -> list[DrillHost]:
        """Those that are booted, in the order of the set."""
        rank: dict[object, int] = {member: at for at, member in enumerate(hosts.members)}
        found = (host for host in self.hosts if host.part.member in rank)
        return sorted(found, key=lambda host: rank[host.part.member])

    def install(self, host: DrillHost) -> None:
        """A first boot, short of starting any service."""
        self._switch.plug_in(self.cast.port(host.part), host.power_on())
        self.provisioner.provision(host, host.part)
        self._prepare(host)

    def _prepare(self, host: DrillHost) -> None:
        host.overlay.apply(host)
        systemd.make_volatile_folders(host)

    def cut_power(self, host: DrillHost) -> None:
        """The cable goes first, so that its peers meet silence and not a reset."""
        self._switch.unplug(self.cast.port(host.part))
        host.power_off()
        for client, path in self._served_by(host):
            client.run("mount", "-t", "tmpfs", "-o", "ro,mode=000", "server-down", path)

    def restore_power(self, host: DrillHost) -> None:
        self._switch.plug_in(self.cast.port(host.part), host.power_on())
        self._prepare(host)
        for client, path in self._served_by(host):
            client.run("umount", "--lazy", path)

    def _served_by(self, server: DrillHost) -> Iterator[tuple[DrillHost, str]]:
        """The mounts of other hosts that depend on this one alone."""
        for host in self.hosts:
            for storage in host.part.storage if host is not server else ():
                if storage.served_by.members == [server.part.member]:
                    yield host, storage.path
