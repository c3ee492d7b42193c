"""The selected hosts of a site, and their power and network."""

from collections.abc import Collection, Iterator

from attrs import evolve

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.hosts import systemd
from hacfg.drill.hosts.machine import Machine
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.network import Bridge
from hacfg.drill.htcondor import overlay as htcondor
from hacfg.drill.overlay import Overlay
from hacfg.drill.provision import Provisioner
from hacfg.drill.selection import HostSelection, HostSpec
from hacfg.drill.slurm import overlay as slurm
from hacfg.drill.slurm.unsupported import InstalledSlurm
from hacfg.model.hostset import HostSet


class DrillHost(Machine):
    """A machine that is set up as one of the site's hosts."""

    def __init__(self, namespaces: OuterNamespaces, spec: HostSpec, overlay: Overlay) -> None:
        super().__init__(namespaces, spec.name, {each.name: each.path for each in spec.storage})
        self.spec, self.overlay = spec, overlay

    @property
    def services(self) -> Collection[str]:
        return self.spec.group.services if self.spec.group else ()

    def start(self, service: str) -> None:
        options = self.spec.facts.system.environment_file(service)
        variables = self.overlay.environment if service in slurm.CGROUP_READERS else {}
        systemd.start(self, service, environment_file=options, environment=variables)


class Cluster:
    def __init__(
        self, namespaces: OuterNamespaces, built: BuiltSite, selection: HostSelection
    ) -> None:
        self.built, self.selection = built, selection
        self.provisioner = Provisioner(built, selection, namespaces.tmp_dir / "keys")
        self._installed_slurm = InstalledSlurm.in_root(namespaces.root)
        self.hosts = [
            DrillHost(namespaces, spec, self._overlay_for(spec)) for spec in selection.hosts
        ]
        self._bridge = Bridge(namespaces, [selection.interface(spec) for spec in selection.hosts])

    def _overlay_for(self, spec: HostSpec) -> Overlay:
        nodes = [each.node for each in self.selection.hosts]
        for_slurm = slurm.overlay_for(self.built, spec, nodes, self._installed_slurm)
        return evolve(for_slurm, files={**for_slurm.files, **htcondor.files_for(spec)})

    def among(self, hosts: HostSet) -> list[DrillHost]:
        """Those that are booted, in the order of the set."""
        rank: dict[object, int] = {member: at for at, member in enumerate(hosts.members)}
        found = (host for host in self.hosts if host.spec.member in rank)
        return sorted(found, key=lambda host: rank[host.spec.member])

    def install(self, host: DrillHost) -> None:
        """Boots and provisions a host, but starts no service."""
        self._bridge.connect(self.selection.interface(host.spec), host.power_on())
        self.provisioner.provision(host, host.spec)
        self._prepare(host)

    def _prepare(self, host: DrillHost) -> None:
        host.overlay.apply(host)
        systemd.make_volatile_folders(host)

    def cut_power(self, host: DrillHost) -> None:
        """Disconnects it first, so that its peers get timeouts and not TCP resets."""
        self._bridge.disconnect(self.selection.interface(host.spec))
        host.power_off()
        for client, path in self._served_by(host):
            client.run("mount", "-t", "tmpfs", "-o", "ro,mode=000", "server-down", path)

    def restore_power(self, host: DrillHost) -> None:
        self._bridge.connect(self.selection.interface(host.spec), host.power_on())
        self._prepare(host)
        for client, path in self._served_by(host):
            client.run("umount", "--lazy", path)

    def _served_by(self, server: DrillHost) -> Iterator[tuple[DrillHost, str]]:
        """The mounts of other hosts that depend on this one alone."""
        for host in self.hosts:
            for storage in host.spec.storage if host is not server else ():
                if storage.served_by.members == [server.spec.member]:
                    yield host, storage.path
