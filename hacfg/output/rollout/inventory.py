"""Ansible's inventory: a group for each folder, which holds its variables, and groups of those."""

from collections.abc import Iterable, Iterator, Mapping

from hacfg.model.site import Site
from hacfg.output.rollout import yaml
from hacfg.output.rollout.groups import OWN, Groups, RoleGroup
from hacfg.output.rollout.ranges import for_ansible
from hacfg.output.rollout.variables import Variables
from hacfg.output.rollout.yaml import Value


def inventory(site: Site, groups: Groups, files: Mapping[str, bytes]) -> str:
    primary = site.slurm.controllers.first if site.slurm else None
    controllers = (f for f in groups.folders.values() if "slurmctld" in f.bundle.services)
    variables = Variables(site, files, next((f for f in controllers if primary in f.hosts), None))
    children = {
        **{role.name: _role(role, variables) for role in groups.roles},
        **{name: _group(children=_running(groups, s)) for s, name in groups.services.items()},
        f"{OWN}hosts": _group(children=_running(groups), variables=_site_wide(site, groups)),
        **{OWN + name: _group(hosts) for name, hosts in _ranked(site, groups).items()},
        **{
            name: _group(for_ansible(folder.host_set.patterns), variables=variables.of(folder))
            for name, folder in groups.folders.items()
            if folder.hosts
        },
    }
    return yaml.document({"all": {"children": children}})


def _group(
    hosts: Iterable[str] = (), children: Iterable[str] = (), variables: Value = None
) -> dict[str, Value]:
    parts = {"hosts": dict.fromkeys(hosts), "children": dict.fromkeys(children), "vars": variables}
    return {key: part for key, part in parts.items() if part}


def _role(role: RoleGroup, variables: Variables) -> dict[str, Value]:
    """The user's own inventory adds hosts to a dynamic role, so that has its folder's variables."""
    named = (name for name, folder in role.folders.items() if folder.hosts)
    for folder in role.folders.values():
        if folder.dynamic:
            return _group(children=named, variables=variables.of(folder))
    return _group(for_ansible(role.idle.patterns), named)


def _running(groups: Groups, service: str | None = None) -> Iterator[str]:
    """The groups whose hosts all run a service, or else all that get files."""
    for role in groups.roles:
        own = {n: f for n, f in role.folders.items() if not service or service in f.bundle.services}
        if len(own) == len(role.folders) and any(folder.dynamic for folder in own.values()):
            yield role.name
        else:
            yield from (name for name, folder in own.items() if folder.hosts)


def _ranked(site: Site, groups: Groups) -> dict[str, list[str]]:
    """The hosts that are activated one at a time, the primary first."""
    slurm, pool = site.slurm, site.htcondor
    duties: dict[str, Iterable[str]] = {
        "accounting": slurm.accounting.hosts if slurm and slurm.accounting else (),
        "controllers": slurm.controllers if slurm else (),
        "managers": pool.managers.hosts if pool else (),
    }
    return {duty: [h for h in hosts if h not in groups.windows] for duty, hosts in duties.items()}


def _site_wide(site: Site, groups: Groups) -> dict[str, Value]:
    pool = site.htcondor
    return {
        "hacfg_users": [
            {"name": name, "uid": user.uid, "gid": user.effective_gid}
            for name, user in sorted(site.users.items())
        ],
        "hacfg_collectors": {h: site.endpoint(h, pool.port) for h in pool.managers.hosts}
        if pool
        else {},
        "hacfg_left_out": groups.left_out,
    }
