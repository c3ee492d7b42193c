"""One side of a plan: a deployment, and what only its manifest records."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from attrs import Factory, frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.deployment.paths import is_within
from hacfg.deployment.slurm.daemons import database_server
from hacfg.diagnostics import Report, Source
from hacfg.htcondor.config import Config as HTCondorConfig
from hacfg.htcondor.services import CONDOR
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import HostSet, Member, Unnamed, name_of
from hacfg.model.runs import grouped_by
from hacfg.model.systems import SYSTEMS
from hacfg.model.version import Version
from hacfg.native.image import Caveats, FilesInMemory, Image
from hacfg.native.readback import read_as
from hacfg.output.listing import ListedFolder, ListedUser, Manifest
from hacfg.slurm.services import SLURMDBD_CONF
from hacfg.syntax.files import decode

Hosts = frozenset[Member]

_ABSENT_STATES = ("CLOUD", "FUTURE")


@frozen(eq=False)
class GroupState:
    """A group of like hosts, with the manifest's entry for their folder."""

    group: HostGroup
    folder: ListedFolder
    files: Mapping[str, bytes] | None = None  # by path on the host
    copied: Mapping[str, bytes | None] = Factory(dict)  # of a copy; None if it shows there is none

    @property
    def is_copy(self) -> bool:
        """It was read from native files with no manifest, which may be only some of a host's."""
        return self.files is None

    @property
    def htcondor(self) -> HTCondorConfig | None:
        """None outside the pool, even if a companion file is in HTCondor's folder."""
        return self.group.htcondor if self.folder.htcondor_versions else None

    @property
    def htcondor_daemons(self) -> tuple[str, ...]:
        config = self.group.htcondor
        return config.daemons if config and self.group.runs(CONDOR.name) else ()


@frozen
class Database:
    server: Member
    name: str


@frozen(eq=False)
class State:
    deployment: Deployment
    groups: Sequence[GroupState]
    users: tuple[ListedUser, ...] = ()
    addresses: Mapping[str, str] = Factory(dict)
    notes: Sequence[str] = ()  # what was assumed, or could not be read

    @classmethod
    def of_groups(cls, groups: Sequence[GroupState], users: tuple[ListedUser, ...] = ()) -> State:
        deployment = Deployment(site=None, caveats=Caveats(), groups=[g.group for g in groups])
        return cls(deployment, groups, users)

    @classmethod
    def of_tree(
        cls, manifest: Manifest, files: Mapping[str, bytes], deployment: Deployment | None = None
    ) -> State:
        """`deployment` is that of the build that made the tree, if it has just run."""
        deployment = deployment or Deployment.of(
            list(_images(manifest, files)), None, Caveats(), Report()
        )
        groups = []
        for group in deployment.groups:
            folder = manifest.folders[group.image.name]
            own = {f.path: files.get(f"{folder.name}/{f.stored_as}", b"") for f in folder.files}
            groups.append(GroupState(group, folder, own))
        addresses = {h: a for each in manifest.folders.values() for h, a in each.addresses.items()}
        return cls(deployment, groups, manifest.users, addresses)

    @cached_property
    def hosts(self) -> dict[Member, GroupState]:
        return {host: each for each in self.groups for host in each.group.hosts.members}

    @cached_property
    def by_node(self) -> dict[str, Member]:
        return {node_name(host): host for host in self.hosts if isinstance(host, str)}

    def running(self, service: str) -> Hosts:
        return self._by_service.get(service, frozenset())

    @cached_property
    def _by_service(self) -> dict[str, Hosts]:
        names = {name for group in self.deployment.groups for name in group.services}
        return {name: frozenset(self.deployment.hosts_running(name).members) for name in names}

    def hosts_of(self, daemon: str) -> list[Member]:
        """Those that run one of HTCondor's daemons, in the order of their names."""
        found = (it.group.hosts.members for it in self.groups if daemon in it.htcondor_daemons)
        return sorted(chain(*found), key=name_of)

    @cached_property
    def on_windows(self) -> Hosts:
        groups = (g for g in self.deployment.groups if g.image.system and g.image.system.is_windows)
        return frozenset(host for group in groups for host in group.hosts.members)

    @cached_property
    def images(self) -> Hosts:
        """The hosts that boot from an image."""
        groups = (each.group for each in self.groups if each.folder.image)
        return frozenset(host for group in groups for host in group.hosts.members)

    @cached_property
    def may_be_off(self) -> Hosts:
        """The nodes that Slurm switches off, or that do not exist yet."""
        if not (config := self.deployment.slurm_of("slurmctld")):
            return frozenset()
        # Which nodes are exempt from power saving can change while the controller runs.
        saves_power = bool(config.get("SuspendProgram"))
        return frozenset(
            self.by_node[name]
            for name, line in config.node_lines.items()
            if name in self.by_node
            and (saves_power or ((it := line.get("State")) and it.text.upper() in _ABSENT_STATES))
        ).difference(self.running("slurmctld"), self.running("slurmdbd"))

    def is_shared(self, path: str) -> bool:
        return any(is_within(path, it.path) for each in self.groups for it in each.folder.storage)

    @cached_property
    def database(self) -> Database | None:
        """That of the primary slurmdbd."""
        hosts = self.deployment.primary_first("slurmdbd")
        config = self.hosts[hosts[0]].group.slurm if hosts else None
        if not (config and config.slurmdbd):
            return None
        name = database_server(config)
        server = self.by_node.get(node_name(name), name) if name else hosts[0]
        return Database(server, config.assumed("StorageLoc", SLURMDBD_CONF))


def _images(manifest: Manifest, files: Mapping[str, bytes]) -> Iterator[Image]:
    """One for each folder, or several if its hosts differ in their releases."""
    shared: dict[tuple[str, bytes], Source] = {}  # so that a file in many folders is parsed once
    for folder in manifest.folders.values():
        sources = {}
        for file in folder.files:
            if (content := files.get(f"{folder.name}/{file.stored_as}")) is not None:
                if (key := (file.stored_as, content)) not in shared:
                    shared[key] = decode(*key)
                sources[read_as(file.path, file.stored_as)] = shared[key]
        for (system, *versions), members in by_releases(folder).items():
            htcondor, slurm, munge = (Version(text) if text else None for text in versions)
            hosts = HostSet.of_distinct(members)
            yield Image(
                name=folder.name,
                files=FilesInMemory(sources),
                caveats=Caveats(),
                complete=True,
                generated=True,
                hosts=hosts.names,
                unnamed=next(iter(hosts.dynamic), None),
                services=folder.services,
                provided=frozenset(secret.path for secret in folder.secrets),
                system=SYSTEMS.get(system),
                htcondor_version=htcondor,
                slurm_version=slurm,
                munge_version=munge,
            )


def by_releases(folder: ListedFolder) -> dict[tuple[str, ...], list[Member]]:
    """A folder's hosts, by their system and their releases of HTCondor, Slurm and munge."""
    listed: dict[str, Sequence[object]] = {
        "systems": [system.name for system in folder.systems],
        "htcondor_versions": folder.htcondor_versions,
        "slurm_versions": folder.slurm_versions,
        "munge_versions": folder.munge_versions,
    }
    first = {key: str(values[0]) if values else "" for key, values in listed.items()}

    def releases(host: Member) -> tuple[str, ...]:
        return tuple(folder.mixed.get(key, {}).get(name_of(host), first[key]) for key in first)

    members: list[Member] = [*folder.hosts]
    members += [Unnamed(folder.role, True)] if folder.dynamic else []
    return grouped_by(members, releases) if folder.mixed else {tuple(first.values()): members}
