"""The groups of hosts for Ansible and ClusterShell, under names that both accept."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence

from attrs import evolve, frozen

from hacfg.deployment.units import UNITS
from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.native.configuration import Folder

PREFIX = "hacfg_"  # begins the name of each group that the playbook relies on
IMAGES = f"{PREFIX}images"  # the hosts that boot from one
_BUILT_IN = ("all", "ungrouped", "localhost")


@frozen
class RoleGroup:
    name: str
    folders: dict[str, Folder]  # by the name of each one's group
    idle: HostSet  # the hosts that get no files


@frozen
class Groups:
    roles: list[RoleGroup]
    services: dict[str, str]  # the name of each one's group
    windows: HostSet

    @classmethod
    def of(cls, site: Site, folders: Sequence[Folder]) -> Groups:
        windows = _windows(site)
        folders = [each for folder in folders if (each := _without(windows, folder))]
        running = {service for folder in folders for service in folder.bundle.services}

        def is_reserved(name: str) -> bool:
            """If a group had the name of a host, `--limit` would find only the group."""
            return name in site.facts or name in _BUILT_IN or name.startswith(PREFIX)

        services = _identifiers((s for s in UNITS if s in running), "service_", is_reserved)
        names = _identifiers(
            (role.name for role in site.roles),
            "role_",
            lambda name: is_reserved(name) or name in UNITS or name in services.values(),
        )
        of_folder = _identifiers((folder.name for folder in folders), "_", lambda _: False)
        roles = []
        for role in sorted(site.roles, key=lambda role: role.name):
            own = {f"{PREFIX}folder_{of_folder[f.name]}": f for f in folders if f.role == role.name}
            roles.append(RoleGroup(names[role.name], own, _idle(role.hosts, own.values(), windows)))
        return cls(roles, services, windows)

    @property
    def folders(self) -> dict[str, Folder]:
        return {name: folder for role in self.roles for name, folder in role.folders.items()}

    @property
    def left_out(self) -> str:
        return self.windows.in_words if self.windows else ""


def _windows(site: Site) -> HostSet:
    kinds = (each for role in site.roles for each in site.by_facts(role.hosts).items())
    return HostSet.union(hosts for facts, hosts in kinds if facts.system.is_windows)


def _without(hosts: HostSet, folder: Folder) -> Folder | None:
    if not hosts:
        return folder
    rest = folder.host_set - hosts
    return evolve(folder, hosts=rest.names, dynamic=bool(rest.dynamic)) if rest else None


def _idle(hosts: HostSet, folders: Collection[Folder], windows: HostSet) -> HostSet:
    if sum(len(folder.hosts) for folder in folders) == len(hosts):
        return HostSet()
    return hosts - HostSet.union([windows, *(folder.host_set for folder in folders)])


def _identifiers(
    wanted: Iterable[str], prefix: str, is_taken: Callable[[str], bool]
) -> dict[str, str]:
    """An identifier for each. Those that are one already choose first, and so keep their names."""
    names: dict[str, str] = {}
    for each in sorted(wanted, key=lambda each: (not each.isidentifier(), each)):
        name = re.sub(r"\W", "_", each)
        while not name.isidentifier() or is_taken(name) or name in names.values():
            name = prefix + name
        names[each] = name
    return names
