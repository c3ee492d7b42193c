"""The input of a drill: a site, its generated tree and its deployment."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from attrs import frozen

from hacfg import keys
from hacfg.compiler import Compiled
from hacfg.deployment import Deployment
from hacfg.drill.slurm.access import Access, access_by_node
from hacfg.model.hostnames import node_name
from hacfg.model.site import Site
from hacfg.output.listing import ListedFile, ListedFolder, Manifest, read_manifest


@frozen(eq=False)
class BuiltSite:
    site: Site
    manifest: Manifest
    files: Mapping[str, bytes]  # by path from the root of the tree
    deployment: Deployment

    @classmethod
    def of(cls, compiled: Compiled) -> BuiltSite:
        site, tree, deployment = compiled.site, compiled.tree, compiled.deployment
        if not (site and tree and deployment):
            raise ValueError("only a site with no error can be drilled")
        return cls(site, read_manifest(tree.manifest), tree.files, deployment)

    def content(self, folder: ListedFolder, file: ListedFile) -> bytes:
        return self.files[f"{folder.name}/{file.stored_as}"]

    @cached_property
    def trust(self) -> keys.Trust | None:
        return keys.trust_of(self.deployment, self.manifest)

    @cached_property
    def slurm_access(self) -> Mapping[str, Access]:
        if not (self.site.slurm and (config := self.deployment.slurm_of("slurmctld"))):
            return {}
        return access_by_node(config, set(map(node_name, self.site.slurm.clients)))
