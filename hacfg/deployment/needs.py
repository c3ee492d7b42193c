"""Which hosts need which of a site's files and secrets, and for what."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import frozen

from hacfg.htcondor import references as htcondor
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.slurm import Slurm
from hacfg.model.topology import File, SecretFile, pure_path
from hacfg.model.version import Version
from hacfg.native.companions import copied
from hacfg.native.image import SLURM_DIR
from hacfg.native.references import Reference, RunAs
from hacfg.slurm import references as slurm
from hacfg.slurm.config import Config
from hacfg.slurm.file import File as SlurmFile
from hacfg.slurm.served import RELATIVE_SINCE, generated_paths, served_paths
from hacfg.slurm.services import SERVICES

if TYPE_CHECKING:
    from hacfg.deployment import Deployment


class Lookup(Enum):
    """Where hosts get a file from."""

    LOCAL = auto()  # from their own disk
    FETCHED = auto()  # from a configless controller
    NOT_SERVED = auto()  # they look among the files that they fetched, and it is none of those
    NOT_RESOLVED = auto()  # its path is relative, and the daemon does not complete it


@frozen
class Shipped:
    """A `file` or a `secret`."""

    block: File | SecretFile
    holders: HostSet  # its hosts, and those that see it on shared storage
    mode: int
    content: bytes | None  # a secret's is not known


@frozen
class Need:
    reference: Reference
    hosts: HostSet
    account: str | None  # None stands for any user
    files: Sequence[Shipped]  # at its path, whichever hosts they go to
    lookup: Lookup = Lookup.LOCAL


@frozen(eq=False)
class ShippedFiles:
    """A built site's `file` and `secret` blocks."""

    site: Site
    _deployment: Deployment

    @cached_property
    def needs(self) -> list[Need]:
        every = (*_of_htcondor(self._deployment, self), *_of_slurm(self._deployment, self))
        return [need for need in every if need.files and need.hosts]

    @cached_property
    def served(self) -> set[str]:
        return served_paths(self.site)

    @cached_property
    def _all(self) -> list[Shipped]:
        def holders(block: File | SecretFile) -> HostSet:
            storage = self.site.storage_of(block.path)
            is_shared = storage and storage.mounted_on.meets(block.hosts)
            return block.hosts | storage.mounted_on if storage and is_shared else block.hosts

        copies = ((each.file, copied(each)) for each in self.site.companions)
        return [
            *(Shipped(block, holders(block), copy.mode, copy.content) for block, copy in copies),
            *(Shipped(block, holders(block), block.mode, None) for block in self.site.secrets),
        ]

    def at(self, path: str, *, is_glob: bool = False) -> list[Shipped]:
        path = posixpath.normpath(path) if path.startswith("/") else path
        paths = ((pure_path(each.block.path), each) for each in self._all)
        if is_glob:
            return [each for at, each in paths if at.match(path) and not at.name.startswith(".")]
        return [each for at, each in paths if at == pure_path(path)]


def _account(reference: Reference, run_as: str) -> str | None:
    return {RunAs.ROOT: "root", RunAs.SERVICE: run_as}.get(reference.use.account)


def _of_htcondor(deployment: Deployment, shipped: ShippedFiles) -> Iterator[Need]:
    if not (pool := shipped.site.htcondor):
        return
    readers: dict[Reference, list[HostSet]] = defaultdict(list)
    for config in deployment.htcondor:
        for reference in htcondor.references(config):
            readers[reference].append(config.image.host_set)
    for reference, hosts in readers.items():
        account = _account(reference, pool.run_as)
        yield Need(reference, HostSet.union(hosts), account, shipped.at(reference.path))


def _of_slurm(deployment: Deployment, shipped: ShippedFiles) -> Iterator[Need]:
    if not (cluster := shipped.site.slurm):
        return
    fetching, served = deployment.fetching, shipped.served
    duties = {
        **{service: deployment.hosts_running(service) for service in SERVICES},
        "srun": cluster.nodes | cluster.clients,
        "scontrol": cluster.hosts,
    }
    for (reference, resolves), hosts in _readers(deployment, cluster).items():
        path = posixpath.join(SLURM_DIR, reference.path)
        if not (found := shipped.at(path, is_glob=reference.is_glob)):
            continue
        users = duties[reference.use.by] & HostSet.union(hosts)
        if reference.path.startswith("/"):
            lookups = {Lookup.LOCAL: users}
        elif resolves:
            remote = Lookup.FETCHED if path in served else Lookup.NOT_SERVED
            lookups = {Lookup.LOCAL: users - fetching, remote: users & fetching}
        else:
            lookups = {Lookup.NOT_RESOLVED: users}
        account = _account(reference, cluster.run_as)
        yield from (Need(reference, some, account, found, how) for how, some in lookups.items())
    for path in sorted(served - generated_paths(cluster)):
        reference = Reference("configless", path, slurm.SERVED, cluster.at["configless"])
        yield Need(reference, cluster.controllers, cluster.run_as, shipped.at(path))


def _readers(deployment: Deployment, cluster: Slurm) -> dict[tuple[Reference, bool], list[HostSet]]:
    """Each reference, whether a relative path is completed there, and the hosts that read it."""
    alike: dict[tuple[SlurmFile, Version], list[Config]] = defaultdict(list)
    for config in deployment.slurm:
        for file in config.all_files:
            alike[file, config.version].append(config)
    readers: dict[tuple[Reference, bool], list[HostSet]] = defaultdict(list)
    for (file, _), configs in alike.items():
        hosts = HostSet.union(config.image.host_set for config in configs)
        hosts = hosts | deployment.fetching if hosts.meets(cluster.controllers) else hosts
        for reference in slurm.references(configs[0], file):
            since = RELATIVE_SINCE.get(reference.option)
            resolves = configs[0].version.at_least(since) if since else not reference.use.runs
            readers[reference, resolves].append(hosts)
    return readers
