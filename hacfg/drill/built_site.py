"""The input of a drill: a site, its generated tree and its deployment."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from attrs import frozen

from hacfg import keys
from hacfg.compiler import Compiled
from hacfg.deployment import Deployment
from hacfg.drill.duties import PoolDuties, SlurmDuties
from hacfg.drill.slurm.access import Access, open_partitions
from hacfg.model.hostnames import node_name
from hacfg.model.site import Site
from hacfg.output.listing import ListedFile, ListedFolder, Manifest, read_manifest


@frozen(eq=False)
class BuiltSite:
    """For the earlier tree of a rehearsal, `site` is the present one, for its timers alone."""

    site: Site
    manifest: Manifest
    files: Mapping[str, bytes]  # by path from the root of the tree
    deployment: Deployment
    slurm: SlurmDuties | None
    htcondor: PoolDuties | None

    @classmethod
    def of(cls, compiled: Compiled) -> BuiltSite:
        site, tree, deployment = compiled.site, compiled.tree, compiled.deployment
        if not (site and tree and deployment):
            raise ValueError("only a site with no error can be drilled")
        slurm = SlurmDuties.of_site(site.slurm) if site.slurm else None
        pool = PoolDuties.of_site(site, site.htcondor) if site.htcondor else None
        return cls(site, read_manifest(tree.manifest), tree.files, deployment, slurm, pool)

    def content(self, folder: ListedFolder, file: ListedFile) -> bytes:
        return self.files[f"{folder.name}/{file.stored_as}"]

    @cached_property
    def trust(self) -> keys.Trust | None:
        return keys.trust_of(self.deployment, self.manifest)

    @cached_property
    def slurm_access(self) -> Mapping[str, Access]:
        """By node, the best way to run a job there."""
        return {n: access for access, nodes in reversed(self.slurm_partitions) for n in nodes}

    @cached_property
    def slurm_partitions(self) -> list[tuple[Access, set[str]]]:
        if not (self.slurm and (config := self.deployment.slurm_of("slurmctld"))):
            return []
        return list(open_partitions(config, set(map(node_name, self.slurm.clients))))
