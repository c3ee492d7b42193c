"""The site's provisioner: it keeps an image for each folder, and boots hosts from them."""

from collections.abc import Sequence
from functools import partial

from attrs import evolve

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.hosts import libmariadb
from hacfg.drill.hosts.seat import Seat
from hacfg.drill.provision import Provisioner
from hacfg.drill.retry import together
from hacfg.drill.selection import HostSelection, HostSpec
from hacfg.drill.slurm.steps import add_user_to_groups
from hacfg.plan.rollout.steps import Boot, ByHand, Rebuild


class Images:
    """An image is the root with one tree's folder. It stays the earlier one until it is rebuilt."""

    def __init__(
        self,
        cluster: Cluster,
        new: BuiltSite,
        after: HostSelection,
        provisioner: Provisioner,
        seat: Seat,
    ) -> None:
        self._cluster, self._seat = cluster, seat
        self._old, self._new = (cluster.built, cluster.provisioner), (new, provisioner)
        self._earlier = {host: host.spec.folder for host in cluster.hosts}
        self._specs = dict(zip(cluster.hosts, after.hosts, strict=True))
        self._rebuilt: set[str] = set()

    def follow(self, instruction: ByHand) -> None:
        match instruction:
            case Rebuild(folder=folder):
                self._rebuilt.add(folder)
            case Boot(hosts=names, is_off=is_off):
                hosts = [host for host in self._specs if host.name in names]
                together(partial(self._shut_down, host) for host in hosts if is_off)
                self.reboot([] if is_off else hosts)

    def reboot(self, hosts: Sequence[DrillHost]) -> None:
        together(partial(self._reboot, host) for host in hosts)
        self._seat.forget_hosts()

    def _shut_down(self, host: DrillHost) -> None:
        for service in reversed([*host.services]):
            host.stop(service)
        self._cluster.cut_power(host)

    def _reboot(self, host: DrillHost) -> None:
        cluster, (spec, provisioner) = self._cluster, self._image_of(host)
        self._shut_down(host)
        host.wipe()
        cluster.reconnect(host)
        provisioner.prepare(host, spec)
        # Each version of the overlay serves the files that it was made for.
        for overlay in (host.overlay, cluster.overlay_for(self._new[0], self._specs[host])):
            overlay.install(host)
            overlay.make_devices(host)
        provisioner.install(host, spec)
        for built, _ in (self._old, self._new):
            add_user_to_groups([host], built)
        services = spec.folder.services if spec.folder else ()
        if "slurmdbd" in services and libmariadb.may_kill_slurmdbd(cluster.namespaces.root):
            libmariadb.replace(host)
        self._seat.admit_to(host)
        for service in services:
            host.start(service)

    def _image_of(self, host: DrillHost) -> tuple[HostSpec, Provisioner]:
        spec, (old, provisioner) = self._specs[host], self._old
        assert spec.folder
        earlier = self._earlier[host] or old.manifest.folders.get(spec.folder.name)
        if earlier and spec.folder.name not in self._rebuilt:
            return evolve(spec, folder=earlier), provisioner
        return spec, self._new[1]
