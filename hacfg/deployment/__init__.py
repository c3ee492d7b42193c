"""What runs where: one value, made from the effective configuration and any known topology.

Rules, the tree's README, preflight, the inventory, `plan`, `why`, `drill` and `import` all read it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from attrs import frozen

from hacfg.deployment.groups import HostGroup, Service, groups_of
from hacfg.deployment.htcondor.alike import first_alike
from hacfg.deployment.htcondor.peers import Peers, pools_of
from hacfg.deployment.htcondor.security_links import Link, links_of
from hacfg.deployment.needs import ShippedFiles
from hacfg.diagnostics import Report
from hacfg.htcondor.config import Config as HTCondorConfig
from hacfg.model.hostnames import short
from hacfg.model.hostset import HostSet, Member, name_of
from hacfg.model.site import Site
from hacfg.munge.config import Config as MungeConfig
from hacfg.native.image import Caveats, Image
from hacfg.slurm.config import Config as SlurmConfig
from hacfg.slurm.services import SLURMDBD_CONF


@frozen(kw_only=True, eq=False)
class Deployment:
    """There may be hosts that are in no group, unless a build made it."""

    site: Site | None
    caveats: Caveats
    groups: Sequence[HostGroup]  # one for each image

    @classmethod
    def of(
        cls, images: Sequence[Image], site: Site | None, caveats: Caveats, report: Report
    ) -> Deployment:
        """Reports what would stop a daemon's reader."""
        return cls(site=site, caveats=caveats, groups=groups_of(images, report))

    @cached_property
    def htcondor(self) -> list[HTCondorConfig]:
        return [group.htcondor for group in self.groups if group.htcondor]

    @cached_property
    def slurm(self) -> list[SlurmConfig]:
        """Those of the hosts' own files, without those that they fetch."""
        return [group.local_slurm for group in self.groups if group.local_slurm]

    @cached_property
    def slurm_alike(self) -> dict[SlurmConfig, SlurmConfig]:
        """For each of `slurm`, the first that differs from it in nothing but its hosts."""
        firsts: dict[object, SlurmConfig] = {}
        return {config: firsts.setdefault(config.content_key, config) for config in self.slurm}

    @cached_property
    def distinct_slurm(self) -> list[SlurmConfig]:
        return list(dict.fromkeys(self.slurm_alike.values()))

    @cached_property
    def munge(self) -> list[MungeConfig]:
        return [group.munge for group in self.groups if group.munge]

    @cached_property
    def htcondor_alike(self) -> dict[HTCondorConfig, HTCondorConfig]:
        return first_alike(self.htcondor)

    @cached_property
    def pools(self) -> list[Peers]:
        """The HTCondor pools that the hosts form."""
        return pools_of(self.htcondor)

    @cached_property
    def links(self) -> list[Link]:
        """The calls between HTCondor's daemons, with the security settings of both ends."""
        return links_of(self.pools, self.htcondor_alike)

    def services(self, name: str) -> list[Service]:
        """A service, once for each group that runs it."""
        return [group.services[name] for group in self.groups if group.runs(name)]

    def hosts_running(self, name: str) -> HostSet:
        return HostSet.union(service.group.hosts for service in self.services(name))

    def primary_first(self, service: str) -> list[Member]:
        """The hosts of slurmctld or slurmdbd, in the order of failover."""
        config = self.slurm_of("slurmctld")
        names = [each.name for each in config.controllers] if config else []
        if config and service == "slurmdbd":
            # On a further network slurm.conf has an address, and only slurmdbd.conf the name.
            own = self.slurm_of("slurmdbd") or config
            names = [config.assumed("AccountingStorageHost"), own.assumed("DbdHost", SLURMDBD_CONF)]
        rank = {short(name): at for at, name in enumerate(names)}
        hosts = sorted(self.hosts_running(service).members, key=name_of)
        return sorted(hosts, key=lambda host: rank.get(short(name_of(host)), len(rank)))

    def slurm_of(self, service: str) -> SlurmConfig | None:
        """What one host that runs a service of Slurm's reads."""
        return next((each.group.slurm for each in self.services(service) if each.group.slurm), None)

    @cached_property
    def shipped(self) -> ShippedFiles | None:
        """None unless this is a site's own output, and the site has a `file` or a `secret`."""
        site, is_built = self.site, any(group.image.generated for group in self.groups)
        if not (site and is_built and (site.companions or site.secrets)):
            return None
        return ShippedFiles(site, self)

    def group_of(self, image: Image) -> HostGroup:
        return self._by_image[image]

    @cached_property
    def _by_image(self) -> dict[Image, HostGroup]:
        return {group.image: group for group in self.groups}

    @cached_property
    def fetching(self) -> HostSet:
        """The configless nodes."""
        return HostSet.union(group.hosts for group in self.groups if group.served_by)
