"""The selected hosts of a site, and their power and network."""

from collections.abc import Collection, Iterator

from attrs import evolve

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.hosts.machine import Machine
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.network import Bridges
from hacfg.drill.htcondor import overlay as htcondor
from hacfg.drill.overlay import Overlay, follow_installed_files
from hacfg.drill.provision import Provisioner
from hacfg.drill.selection import HostSelection, HostSpec
from hacfg.drill.slurm import overlay as slurm
from hacfg.drill.slurm.scratch import scratch_folders
from hacfg.drill.slurm.unsupported import InstalledSlurm
from hacfg.model.hostset import HostSet


class DrillHost(Machine):
    """A machine that is set up as one of the site's hosts."""

    def __init__(self, namespaces: OuterNamespaces, spec: HostSpec, overlay: Overlay) -> None:
        volumes = (*(each.path for each in spec.storage), *spec.former_storage)
        super().__init__(namespaces, spec.name, volumes)
        self.spec, self.overlay = spec, overlay

    @property
    def services(self) -> Collection[str]:
        return self.spec.group.services if self.spec.group else ()


class Cluster:
    def __init__(
        self, namespaces: OuterNamespaces, built: BuiltSite, selection: HostSelection
    ) -> None:
        self.namespaces, self.built, self.selection = namespaces, built, selection
        self.provisioner = Provisioner(built, selection, namespaces.tmp_dir / "keys")
        self._installed_slurm = InstalledSlurm.in_root(namespaces.root)
        self.hosts = [
            DrillHost(namespaces, spec, self.overlay_for(built, spec)) for spec in selection.hosts
        ]
        self._links = {host: selection.links(host.spec) for host in self.hosts}
        self._bridges = Bridges(namespaces, list(self._links.values()))

    def overlay_for(self, built: BuiltSite, spec: HostSpec) -> Overlay:
        nodes = [each.node for each in self.selection.hosts]
        for_slurm = slurm.overlay_for(built, spec, nodes, self._installed_slurm)
        return evolve(
            for_slurm,
            files={**for_slurm.files, **htcondor.files_for(spec)},
            folders=scratch_folders(built.deployment.slurm_of("slurmctld"), spec),
        )

    def adopt(self, built: BuiltSite, selection: HostSelection, provisioner: Provisioner) -> None:
        """Takes the hosts to have another tree from now on. `selection` has them in this order."""
        self.built, self.selection, self.provisioner = built, selection, provisioner
        for host, spec in zip(self.hosts, selection.hosts, strict=True):
            host.spec, host.overlay = spec, self.overlay_for(built, spec)
            host.daemons = {*host.services}

    def among(self, hosts: HostSet) -> list[DrillHost]:
        """Those that are booted, in the order of the set."""
        rank: dict[object, int] = {member: at for at, member in enumerate(hosts.members)}
        found = (host for host in self.hosts if host.spec.member in rank)
        return sorted(found, key=lambda host: rank[host.spec.member])

    def power_on(self, host: DrillHost) -> None:
        """Up to the point where systemd would start."""
        self._bridges.connect(self._links[host], host.power_on())
        host.overlay.make_devices(host)

    def prepare(self, host: DrillHost) -> None:
        """Powers on a new host, and gives it its names, its accounts and the overlay."""
        self.power_on(host)
        self.provisioner.prepare(host, host.spec)
        host.overlay.install(host)

    def install(self, host: DrillHost) -> None:
        """Boots a new host with what the manifest lists, but starts no service."""
        self.prepare(host)
        self.provisioner.install(host, host.spec)
        follow_installed_files(host)
        host.boot()

    def set_cable(self, host: DrillHost, *, plugged: bool, bridge: int | None = None) -> None:
        """All of its cables, unless one bridge is named."""
        self._bridges.set_cables(self._links[host], plugged=plugged, bridge=bridge)

    def cut_power(self, host: DrillHost) -> None:
        """Disconnects it first, so that its peers get timeouts and not TCP resets."""
        self._bridges.disconnect(self._links[host])
        host.power_off()
        for client, path in self._served_by(host):
            client.run("mount", "-t", "tmpfs", "-o", "ro,mode=000", "server-down", path)

    def restore_power(self, host: DrillHost) -> None:
        """Its enabled services start by themselves."""
        self.reconnect(host)
        host.boot()

    def reconnect(self, host: DrillHost) -> None:
        """Powers it on after a cut, and gives back the storage that it serves."""
        self.power_on(host)
        for client, path in self._served_by(host):
            client.run("umount", "--lazy", path)

    def _served_by(self, server: DrillHost) -> Iterator[tuple[DrillHost, str]]:
        """The mounts of other hosts that depend on this one alone."""
        for host in self.hosts:
            for storage in host.spec.storage if host.pid and host is not server else ():
                if storage.served_by.members == [server.spec.member]:
                    yield host, storage.path
