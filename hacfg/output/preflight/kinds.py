"""Sorts each folder's hosts into kinds. The hosts of one kind get the same checks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial

from attrs import evolve, frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.model.hostset import HostSet, Member
from hacfg.model.runs import grouped_by, tags_by_host
from hacfg.model.site import Site
from hacfg.model.topology import Facts
from hacfg.native.configuration import Folder
from hacfg.output.manifest import digest
from hacfg.output.preflight import common, htcondor, munge, networks, slurm
from hacfg.output.preflight.check import Check, fail_if
from hacfg.output.preflight.checked_group import CheckedGroup


@frozen(eq=False)
class HostKind:
    folder: str
    name: str  # FOLDER, or FOLDER/NUMBER if the folder has several kinds, or FOLDER/windows
    hosts: HostSet
    checks: frozenset[Check] = frozenset()  # none for Windows


def host_kinds(
    site: Site, folders: Sequence[Folder], installed: Mapping[str, bytes], deployment: Deployment
) -> list[HostKind]:
    paths = {file: f"{f.name}/{file.stored_as}" for f in folders for file in f.bundle.files}
    digests = {file: digest(installed[path]) for file, path in paths.items()}
    groups = grouped_by(deployment.groups, lambda group: group.image.name)
    storage, kinds = _storage_checks(site), []
    of_slurm: dict[object, frozenset[Check]] = {}  # most folders have the same files of Slurm's
    for folder in folders:
        alike: dict[frozenset[Check], list[Member]] = defaultdict(list)
        for group in groups[folder.name]:
            image, checked = group.image, CheckedGroup(site, group, folder.bundle)
            if image.system and image.system.is_windows:
                kinds.append(HostKind(folder.name, f"{folder.name}/windows", group.hosts))
                continue
            key = slurm.inputs(checked)
            if key not in of_slurm:
                of_slurm[key] = frozenset(slurm.of_group(checked))
            shared = {*common.of_group(checked, digests), *htcondor.of_group(checked)}
            for hosts, checks in _by_own_checks(checked, storage):
                alike[of_slurm[key].union(shared, checks)] += hosts
        # Numbered by their checks, so that the order of the site's hosts plays no part.
        for number, checks_of_kind in enumerate(sorted(alike, key=sorted), 1):
            name = f"{folder.name}/{number}" if len(alike) > 1 else folder.name
            members = HostSet.of_distinct(alike[checks_of_kind])
            kinds.append(HostKind(folder.name, name, members, checks_of_kind))
    return kinds


def _storage_checks(site: Site) -> Mapping[Member, tuple[Check, ...]]:
    uses: list[tuple[Check, list[Member]]] = []
    for storage in site.storage:
        if storage.path.startswith("/"):
            uses.append((("served", storage.path), storage.served_by.members))
            mounting = storage.mounted_on - storage.served_by
            uses.append((("mounted", storage.path), mounting.members))
    return tags_by_host(uses)


def _port_checks(group: HostGroup) -> Iterator[tuple[Check, HostSet]]:
    for name, service in group.services.items():
        for listener in service.listeners:
            yield from ((("port", str(port), name), listener.hosts) for port in listener.bound)


def _by_own_checks(
    checked: CheckedGroup, storage: Mapping[Member, tuple[Check, ...]]
) -> Iterator[tuple[Sequence[Member], list[Check]]]:
    """Splits a group by the checks that can differ within it."""
    group, ports = checked.group, list(_port_checks(checked.group))
    common_ports = [check for check, hosts in ports if hosts is group.hosts]
    own_ports = tags_by_host((c, hosts.members) for c, hosts in ports if hosts is not group.hosts)
    lookups: list[Callable[[str], object]] = [tags.get for tags in (storage, own_ports) if tags]
    if checked.site.irregular_names:
        lookups.append(lambda host: "." in host)
    cluster = checked.slurm if group.runs("slurmd") else None
    alike: list[Sequence[Member]] = [[host] for host in group.hosts.dynamic]
    for some in checked.site.by_facts(group.hosts).values():
        parts: Iterable[Sequence[str]]
        parts = cluster.by_line(some.names).values() if cluster else [some.names]
        for lookup in lookups:
            parts = [smaller for part in parts for smaller in grouped_by(part, lookup).values()]
        alike += filter(None, parts)
    of_facts = cache(partial(_of_facts, checked))
    for hosts in alike:
        # Hundreds of racks may differ in nothing but their switch, which no check is about.
        own = of_facts(evolve(checked.site.facts[hosts[0]], switch=None))
        tagged = (*storage.get(hosts[0], ()), *own_ports.get(hosts[0], ()))
        yield hosts, [*_of_host(checked, hosts[0]), *own, *common_ports, *tagged]


def _of_host(checked: CheckedGroup, host: Member) -> Iterator[Check]:
    facts, name = checked.site.facts[host], host if isinstance(host, str) else None
    domain = [facts.domain] if facts.domain and name and "." not in name else []
    yield "host_name", fail_if(slurm.needs_host_name(checked, name)), *domain
    if name and checked.group.runs("slurmd", "condor"):
        yield ("own_name",)
    yield from slurm.of_node(checked, name) if name else ()


def _of_facts(checked: CheckedGroup, facts: Facts) -> list[Check]:
    parts = (common.of_host, networks.of_host, munge.of_host, htcondor.of_host)
    return [check for of_host in parts for check in of_host(checked, facts)]
