"""A group of the deployment, together with what its folder installs."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from attrs import frozen

from hacfg.deployment.groups import HostGroup, Service
from hacfg.htcondor import config as htcondor
from hacfg.htcondor.defaults import LOCAL_FILE
from hacfg.model.hostlist import is_numeric
from hacfg.model.site import Site
from hacfg.native.configuration import Bundle, NativeFile
from hacfg.native.image import SLURM_DIR
from hacfg.output.preflight.check import Check
from hacfg.slurm import config as slurm
from hacfg.slurm.services import SERVICES, SLURM_CONF


@frozen(eq=False)
class CheckedGroup:
    site: Site
    group: HostGroup
    bundle: Bundle

    @cached_property
    def htcondor(self) -> htcondor.Config | None:
        """None if only a `file` block gives these hosts a file of HTCondor's."""
        return self.group.htcondor if self._generates(LOCAL_FILE) else None

    @cached_property
    def slurm(self) -> slurm.Config | None:
        """None if only a `file` block gives these hosts a file of Slurm's."""
        is_member = self.group.served_by or self._generates(f"{SLURM_DIR}/{SLURM_CONF}")
        return self.group.slurm if is_member else None

    @cached_property
    def slurm_services(self) -> list[Service]:
        return [service for name, service in self.group.services.items() if name in SERVICES]

    @cached_property
    def paths(self) -> frozenset[str]:
        """Of the files and secrets in the manifest, each of which has a check of its own."""
        return self.group.image.provided.union(file.path for file in self.bundle.files)

    def secrets_named(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that a parser's error must not quote from."""
        return sorted({secret.path for secret in self.bundle.secrets}.intersection(paths))

    def _generates(self, path: str) -> bool:
        return any(isinstance(file, NativeFile) and file.path == path for file in self.bundle.files)

    def peer(self, level: str, name: str) -> Iterator[Check]:
        """A name that these hosts look up."""
        if not is_numeric(name):
            is_further = name.lower() in self.site.interface_owners
            addresses = map(
                self.site.addresses.get, self.site.hosts_named([] if is_further else [name])
            )
            yield "peer", level, name, *(each for each in addresses if each and is_numeric(each))

    def named_file(
        self, level: str, option: str, user: str, *paths: str, runs: bool = False
    ) -> Iterator[Check]:
        """An option needs one of these files."""
        if paths and (runs or self.paths.isdisjoint(paths)):
            yield "named_file", level, option, user, "run" if runs else "read", *paths
