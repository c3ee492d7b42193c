"""Ansible's inventory: a group for each folder, and groups of those."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from hacfg.native.configuration import Bundle
from hacfg.output.rollout.dumper import as_yaml
from hacfg.output.rollout.groups import IMAGES, PREFIX, Groups, RoleGroup
from hacfg.output.rollout.ranges import for_ansible


def inventory(groups: Groups) -> str:
    of_folder = {name: {f"{PREFIX}folder": folder.name} for name, folder in groups.folders.items()}
    images = list(_whose(groups, lambda bundle: bundle.is_image))
    children = {
        **{role.name: _role(role, of_folder) for role in groups.roles},
        **{name: _group(children=_running(groups, s)) for s, name in groups.services.items()},
        f"{PREFIX}hosts": _group(children=_whose(groups, lambda _: True)),
        **({IMAGES: _group(children=images)} if images else {}),
        **{
            name: _group(for_ansible(folder.host_set.patterns), variables=of_folder[name])
            for name, folder in groups.folders.items()
            if folder.hosts
        },
    }
    return as_yaml({"all": {"children": children}})


def _group(
    hosts: Iterable[str] = (), children: Iterable[str] = (), variables: object = None
) -> dict[str, Any]:
    parts = {"hosts": _keys(hosts), "children": _keys(children), "vars": variables}
    return {key: part for key, part in parts.items() if part}


def _keys(names: Iterable[str]) -> dict[str, object]:
    return {name: {} for name in names}


def _role(role: RoleGroup, of_folder: Mapping[str, object]) -> dict[str, Any]:
    """The user's own inventory adds hosts to a dynamic role, so that has its folder's variables."""
    named = (name for name, folder in role.folders.items() if folder.hosts)
    for name, folder in role.folders.items():
        if folder.dynamic:
            return _group(children=named, variables=of_folder[name])
    return _group(for_ansible(role.idle.patterns), named)


def _running(groups: Groups, service: str) -> Iterator[str]:
    return _whose(groups, lambda bundle: service in bundle.services)


def _whose(groups: Groups, holds: Callable[[Bundle], bool]) -> Iterator[str]:
    """The groups whose hosts all get such a bundle."""
    for role in groups.roles:
        own = {n: f for n, f in role.folders.items() if holds(f.bundle)}
        if len(own) == len(role.folders) and any(folder.dynamic for folder in own.values()):
            yield role.name
        else:
            yield from (name for name, folder in own.items() if folder.hosts)
