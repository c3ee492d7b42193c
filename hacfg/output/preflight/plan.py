"""Which checks each host of a folder gets. Hosts that get the same ones are of one kind."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from attrs import frozen

from hacfg.model.hostset import HostSet, Member
from hacfg.model.runs import grouped_by, tags_by_host
from hacfg.model.site import Site
from hacfg.output.preflight import common, htcondor, munge, reverse_names, slurm
from hacfg.output.preflight.check import Check, Group, level
from hacfg.output.preflight.subject import Subject

Checks: TypeAlias = tuple[Check, ...]


@frozen
class Plan:
    shared: Checks
    kinds: Mapping[Checks, Sequence[Member]]  # what else each kind gets


def storage_checks(site: Site) -> Mapping[Member, tuple[tuple[str, str], ...]]:
    """For each host, the function and the path for each storage that it has."""
    uses = []
    for storage in sorted(site.storage, key=lambda storage: storage.path):
        if storage.path.startswith("/"):
            uses.append((("served", storage.path), storage.served_by.members))
            mounting = storage.mounted_on - storage.served_by
            uses.append((("mounted", storage.path), mounting.members))
    return tags_by_host(uses)


def plan_for(
    subject: Subject, hosts: HostSet, storage: Mapping[Member, tuple[tuple[str, str], ...]]
) -> Plan:
    cluster = subject.slurm if subject.runs("slurmd") else None
    lookups: list[Callable[[str], object]] = [storage.get] * bool(storage)
    if subject.site.odd_names:
        lookups.append(lambda host: "." in host)
    alike: list[Sequence[Member]] = [[host] for host in hosts.dynamic]
    for some in subject.site.by_facts(hosts).values():
        groups: list[Sequence[str]] = (
            [*cluster.by_line(some.names).values()] if cluster else [some.names]
        )
        for lookup in lookups:
            groups = [part for group in groups for part in grouped_by(group, lookup).values()]
        alike += filter(None, groups)
    kinds: dict[Checks, list[Member]] = defaultdict(list)
    for same in alike:
        mounts = (Group.STORAGE(*words) for words in storage.get(same[0], ()))
        kinds[(*_of_host(subject, same[0]), *mounts)] += same
    parts = (common, munge, slurm, htcondor, reverse_names)
    return Plan(tuple(check for part in parts for check in part.of_folder(subject)), kinds)


def _of_host(subject: Subject, host: Member) -> Iterator[Check]:
    facts, name = subject.site.facts[host], host if isinstance(host, str) else None
    domain = [facts.domain] if facts.domain and name and "." not in name else []
    yield Group.HOST("host_name", level(slurm.goes_by_name(subject, name)), *domain)
    if name and subject.runs("slurmd", "condor"):
        yield Group.DNS("own_name")
    yield from common.of_host(subject, facts)
    yield from munge.of_host(subject, facts)
    yield from slurm.of_host(subject, facts, name)
    yield from htcondor.of_host(subject, facts)
