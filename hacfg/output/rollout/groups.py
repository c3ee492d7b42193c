"""The groups of hosts that both tools get, under names that both take."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import chain

from attrs import evolve, frozen

from hacfg.model.hostset import HostSet, Unnamed
from hacfg.model.site import Site
from hacfg.native.configuration import Folder

OWN = "hacfg_"  # begins the name of each group that the playbook relies on
SERVICES = ("munge", "slurmdbd", "slurmctld", "slurmd", "sackd", "condor")
_ANSIBLES = ("all", "ungrouped", "localhost")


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
            """Of a group and a host with one name, `--limit` would see only the group."""
            return name in site.facts or name in _ANSIBLES or name.startswith(OWN)

        services = _names((s for s in SERVICES if s in running), "service_", is_reserved)
        names = _names(
            (role.name for role in site.roles),
            "role_",
            lambda name: is_reserved(name) or name in SERVICES or name in services.values(),
        )
        of_folder = _names((folder.name for folder in folders), "_", lambda _: False)
        roles = []
        for role in sorted(site.roles, key=lambda role: role.name):
            own = {f"{OWN}folder_{of_folder[f.name]}": f for f in folders if f.role == role.name}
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
    if hosts:
        named = tuple(host for host in folder.hosts if host not in hosts)
        dynamic = folder.dynamic and Unnamed(folder.role, dynamic=True) not in hosts.unnamed
        folder = evolve(folder, hosts=named, dynamic=dynamic)
    return folder if folder.hosts or folder.dynamic else None


def _idle(hosts: HostSet, folders: Iterable[Folder], windows: Container[str]) -> HostSet:
    lists = [folder.hosts for folder in folders]
    if sum(map(len, lists)) == len(hosts):
        return HostSet()
    busy = set(chain(*lists))
    return HostSet.of(host for host in hosts if host not in busy and host not in windows)


def _names(wanted: Iterable[str], prefix: str, is_taken: Callable[[str], bool]) -> dict[str, str]:
    """An identifier for each. Those that are one already choose first, and so keep their names."""
    names: dict[str, str] = {}
    for each in sorted(wanted, key=lambda each: (not each.isidentifier(), each)):
        name = re.sub(r"\W", "_", each)
        while not name.isidentifier() or is_taken(name) or name in names.values():
            name = prefix + name
        names[each] = name
    return names
