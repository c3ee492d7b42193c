"""What a drill works from: a site, its generated tree, and what the daemons will read in it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from attrs import frozen

from hacfg import keys
from hacfg.compiler import Compiled
from hacfg.deployment import Deployment
from hacfg.drill.slurm.access import Access, access_by_node
from hacfg.htcondor import config as htcondor
from hacfg.model.hostnames import node_name
from hacfg.model.site import Site
from hacfg.output.listing import ListedFile, ListedFolder, Manifest, read_manifest
from hacfg.slurm import config as slurm


@frozen(eq=False)
class BuiltSite:
    site: Site
    manifest: Manifest
    files: Mapping[str, bytes]  # by path from the root of the tree
    deployment: Deployment
    trust: keys.Trust | None

    @classmethod
    def of(cls, compiled: Compiled) -> BuiltSite:
        site, tree, deployment = compiled.site, compiled.tree, compiled.deployment
        if not (site and tree and deployment):
            raise ValueError("only a site with no error can be drilled")
        return cls(
            site, read_manifest(tree.manifest), tree.files, deployment, keys.trust_of(compiled)
        )

    def content(self, folder: ListedFolder, file: ListedFile) -> bytes:
        return self.files[f"{folder.name}/{file.stored_as}"]

    def htcondor_in(self, folder: ListedFolder | None) -> htcondor.Config | None:
        name = folder.name if folder else None
        return next((each for each in self.deployment.htcondor if each.image.name == name), None)

    def slurm_in(self, folder: ListedFolder) -> slurm.Config | None:
        return next((c for c in self.deployment.slurm if c.image.name == folder.name), None)

    @cached_property
    def controller_config(self) -> slurm.Config | None:
        """Only a controller is sure to have all of Slurm's files."""
        configs = self.deployment.slurm
        return next((each for each in configs if "slurmctld" in (each.image.services or ())), None)

    @cached_property
    def slurm_access(self) -> Mapping[str, Access]:
        if not (self.site.slurm and self.controller_config):
            return {}
        return access_by_node(self.controller_config, set(map(node_name, self.site.slurm.clients)))

    def slurmdbd_option(self, name: str) -> str:
        files = (config.slurmdbd for config in self.deployment.slurm if config.slurmdbd)
        values = (file.get(name) for file in files)
        return next((value.text for value in values if value), "")
