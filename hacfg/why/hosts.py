"""Which hosts a name on the command line stands for."""

from collections.abc import Iterable, Iterator

from hacfg.diagnostics import NOWHERE, Code, DiagnosticError, did_you_mean, error
from hacfg.model.hostlist import describe
from hacfg.model.hostnames import short
from hacfg.model.hostset import HostSet, Member
from hacfg.model.htcondor import HTCondorOn
from hacfg.model.runs import grouped_by, tags_by_host
from hacfg.model.site import Site
from hacfg.native.profile import Profile


def profile_of(site: Site, host: Member, sets: Iterable[HostSet]) -> Profile:
    """This host's profile. Its folder may have been lowered from that of another host."""
    return Profile(site.facts[host], frozenset(hosts for hosts in sets if hosts.has_member(host)))


def hosts_called(site: Site, name: str) -> HostSet:
    """Raises DiagnosticError if there are none, or if a short name fits several."""
    if name in site.facts:
        return HostSet.of([name])
    if site.named_sets.get(name):
        return site.named_sets[name]
    hosts, wanted = [h for h in site.facts if isinstance(h, str)], name.lower().removesuffix(".")
    found = [h for h in hosts if wanted in (h.lower(), site.full_name(h).lower())]
    found = found or [host for host in hosts if short(host) == wanted]
    if len(found) == 1:
        return HostSet.of(found)
    if found:
        message, fix = f"`{name}` may be {describe(found)}", "give the full name"
    elif name in site.named_sets:
        message, fix = f"`{name}` has no hosts", "name a host"
    else:
        message = f"no host or role is named `{name}`"
        known = [*hosts, *site.named_sets, *(map(site.full_name, hosts) if "." in name else ())]
        dynamic = [role.name for role in site.roles if role.unnamed.dynamic]
        otherwise = f"for a dynamic host, name its role: `{dynamic[0]}`" if dynamic else None
        fix = did_you_mean(name, known, otherwise) or "a `hosts` line declares each host"
    raise DiagnosticError(error(Code.UNKNOWN_NAME, message, NOWHERE, help=fix))


def samples(site: Site, hosts: HostSet) -> list[Member]:
    """Two hosts of each kind. The second shows whether a value differs by host, as addresses do."""
    members = hosts.members
    if len(members) <= 2:
        return members
    sets = tags_by_host(enumerate(each.members for each in _every_set(site)))
    alike = grouped_by(members, lambda h: (site.facts[h], h in site.addresses, sets.get(h)))
    return [host for same in alike.values() for host in dict.fromkeys((same[0], same[-1]))]


def _every_set(site: Site) -> Iterator[HostSet]:
    yield from (storage.mounted_on for storage in site.storage)
    yield from (companion.file.hosts for companion in site.companions)
    yield from (secret.hosts for secret in site.secrets)
    yield from (on.hosts for on in site.munge.overrides)
    if slurm := site.slurm:
        yield from (hosts for _, hosts in slurm.duties())
        yield from (on.hosts for on in slurm.overrides)
        yield from filter(None, (partition.nodes for partition in slurm.partitions))
    if pool := site.htcondor:
        yield from (hosts for _, hosts in pool.duties())
        yield from (on.hosts for on in pool.statements if isinstance(on, HTCondorOn))
        yield from filter(None, [pool.parallel and pool.parallel.hosts])
