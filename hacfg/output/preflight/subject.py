"""What the checks of one folder are drawn from."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from attrs import frozen

from hacfg.htcondor import config as htcondor
from hacfg.model.hostlist import is_numeric
from hacfg.model.site import Site
from hacfg.munge import config as munge
from hacfg.native.configuration import Folder
from hacfg.output.preflight.check import Check, Group
from hacfg.slurm import config as slurm


@frozen(eq=False, kw_only=True)
class Subject:
    """The configs are read back from the output, so they have what the site itself has set."""

    site: Site
    folder: Folder
    contents: Mapping[str, bytes]  # by path on the host
    htcondor: htcondor.Config | None
    slurm: slurm.Config | None  # for a configless node, the one that it fetches
    munge: munge.Config | None

    def runs(self, *services: str) -> bool:
        return any(service in self.folder.bundle.services for service in services)

    @cached_property
    def provided(self) -> set[str]:
        """The paths that the manifest lists, and that are checked for that reason."""
        return {*self.contents, *(secret.path for secret in self.folder.bundle.secrets)}

    def peer(self, level: str, name: str) -> Iterator[Check]:
        if not is_numeric(name):
            addresses = (self.site.addresses.get(host) for host in self.site.hosts_named([name]))
            yield Group.DNS("peer", level, name, *(a for a in addresses if a and is_numeric(a)))

    def referred(
        self, level: str, option: str, user: str, access: str, *paths: str
    ) -> Iterator[Check]:
        if paths and (access == "run" or self.provided.isdisjoint(paths)):
            yield Group.FILES("referred", level, option, user, access, *paths)
