"""Chooses the hosts of a rehearsal, and gives each its place in the old tree and in the new."""

from collections.abc import Iterable, Iterator, Mapping

from attrs import evolve

from hacfg.deployment.groups import HostGroup
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.rehearsal.trees import Trees
from hacfg.drill.selection import HostSelection, HostSpec, select_hosts
from hacfg.model.hostlist import is_numeric, natural_key
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import HostSet, Member, name_of
from hacfg.model.runs import grouped_by
from hacfg.native.effect import Action

_LIKE_NODES = 3  # two with jobs, and one that the admin has drained already


def select_both(trees: Trees) -> tuple[HostSelection, HostSelection]:
    """Both list the same hosts in the same order. A host that a tree lacks has no folder there."""
    old, new = _groups(trees.old), _groups(trees.new)
    sample = [host.member for host in select_hosts(trees.new).hosts if host.member]
    chosen = _completed(sample, _to_cover(trees, old, new))
    after = select_hosts(trees.new, chosen)
    for host in (each for each in old if each not in new):
        spec = _leaving(host, old[host], trees, after)
        after.hosts += [spec] if host in chosen else []

    def earlier(spec: HostSpec) -> HostSpec:
        group = old.get(spec.member) if spec.member else None
        folder = trees.old.manifest.folders[group.image.name] if group else None
        paths = tuple(each.path for each in folder.storage) if folder else ()
        return evolve(spec, group=group, folder=folder, former_storage=paths)

    hosts = list(map(earlier, after.hosts))
    before = HostSelection(after.addresses, trees.old.htcondor, trees.old.slurm, hosts)
    before.add_databases(trees.old.deployment)
    if len(before.hosts) > len(after.hosts):
        after.hosts.insert(0, before.hosts[0])
    return before, after


def _groups(built: BuiltSite) -> dict[Member, HostGroup]:
    """Of the hosts that can be booted."""
    groups = (
        g for g in built.deployment.groups if not (g.image.system and g.image.system.is_windows)
    )
    return {host: group for group in groups for host in group.hosts.members}


def _to_cover(
    trees: Trees, old: Mapping[Member, HostGroup], new: Mapping[Member, HostGroup]
) -> Iterator[tuple[Iterable[Member], int]]:
    """Sets of hosts, and how many of each must be booted."""
    known, slurm, pool = old.keys() | new.keys(), trees.old.slurm, trees.old.htcondor
    servers = [slurm.controllers, slurm.accounting] if slurm else []
    servers += [pool.managers, *(queue.hosts for queue in pool.queues)] if pool else []
    yield from (([host], 1) for host in HostSet.union(servers).members if host in known)
    if pool and pool.dedicated_scheduler in pool.submit:
        yield known & {pool.dedicated_scheduler}, 1
        yield known.intersection(pool.parallel.members), 2
    for hosts in grouped_by(known, lambda host: (old.get(host), new.get(host))).values():
        yield hosts, 1
    for change in trees.plan.changes:
        yield change.hosts & known, 1
        for need in change.needs:
            drains = need.action is Action.DRAIN and need.service == "slurmd"
            yield need.hosts & known, _LIKE_NODES if drains else 1
    if slurm and trees.new.slurm:
        access = trees.old.slurm_access
        staying = (slurm.nodes & trees.new.slurm.nodes).members
        alike = grouped_by(staying, lambda host: access.get(node_name(name_of(host))))
        largest_first = sorted(
            (hosts for key, hosts in alike.items() if key), key=len, reverse=True
        )
        yield from ((hosts, _LIKE_NODES) for hosts in largest_first[:1])


def _completed(
    sample: list[Member], wanted: Iterable[tuple[Iterable[Member], int]]
) -> list[Member]:
    chosen = dict.fromkeys(sample)
    for hosts, count in wanted:
        if (missing := count - len(chosen.keys() & (among := set(hosts)))) > 0:
            others = sorted(among - chosen.keys(), key=lambda host: natural_key(name_of(host)))
            chosen |= dict.fromkeys(others[:missing])
    return list(chosen)


def _leaving(host: Member, group: HostGroup, trees: Trees, after: HostSelection) -> HostSpec:
    """Gives it an address too. A tree has no networks, so it gets that of a host like it."""
    folder, site = trees.old.manifest.folders[group.image.name], trees.new.site
    like = max(
        (each for each in after.hosts if each.folder),
        key=lambda each: bool(each.folder and each.folder.role == folder.role),
    )
    facts = site.facts.get(host, like.facts)
    name = host if isinstance(host, str) else f"{host.role.replace('_', '-')}-0"
    full_name = f"{name}.{facts.domain}" if facts.domain and "." not in name else name
    listed = folder.addresses.get(name, "")
    address = after.addresses.find(listed if is_numeric(listed) else full_name)
    if not address or any(each.address == address for each in after.hosts):
        address = after.addresses.allocate(facts.network)
    contact = [listed] if listed and not is_numeric(listed) else []
    after.addresses.add(address, [full_name, name, node_name(name), *contact])
    # The first release's manifests list no storage.
    storage = () if folder.storage else like.storage
    further = {
        network: after.addresses.enter(folder.interfaces[network.name][name], network)
        for network in site.interfaces
        if name in folder.interfaces.get(network.name, ())
    }
    return HostSpec(
        name=name,
        full_name=full_name,
        address=address,
        further=further,
        member=host,
        facts=facts,
        storage=storage,
    )
