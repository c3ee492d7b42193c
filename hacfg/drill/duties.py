"""Which hosts do what for each scheduler: as a site declares it, or as a tree's files show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.htcondor.config import Config
from hacfg.htcondor.endpoints import host_names
from hacfg.htcondor.pool import Pool
from hacfg.htcondor.services import CONDOR
from hacfg.model.hostnames import short
from hacfg.model.hostset import HostSet, name_of
from hacfg.model.htcondor import DEFAULT_PORT, HTCondor
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site, owners_in
from hacfg.model.slurm import Slurm
from hacfg.output.listing import Manifest


@frozen(kw_only=True, eq=False)
class SlurmDuties:
    hosts: HostSet
    controllers: HostSet  # the primary first
    accounting: HostSet  # likewise
    nodes: HostSet
    clients: HostSet

    @classmethod
    def of_site(cls, block: Slurm) -> SlurmDuties:
        return cls(
            hosts=block.hosts,
            controllers=block.controllers,
            accounting=block.accounting.own if block.accounting else HostSet(),
            nodes=block.nodes,
            clients=block.clients,
        )

    @classmethod
    def of_tree(cls, deployment: Deployment) -> SlurmDuties | None:
        """A client that has another duty too does not show as one."""
        if not (controllers := deployment.primary_first("slurmctld")):
            return None
        groups = [group for group in deployment.groups if group.slurm and group.slurm.slurm]
        return cls(
            hosts=_hosts(groups),
            controllers=HostSet.of_distinct(controllers),
            accounting=HostSet.of_distinct(deployment.primary_first("slurmdbd")),
            nodes=deployment.hosts_running("slurmd"),
            clients=_hosts(g for g in groups if not g.runs("slurmctld", "slurmdbd", "slurmd")),
        )


@frozen(kw_only=True, eq=False)
class QueueDuties:
    """A schedd that any of its hosts may run."""

    name: str
    hosts: HostSet
    clients: HostSet
    has_auth_dir: bool


@frozen(kw_only=True, eq=False)
class PoolDuties:
    hosts: HostSet
    managers: HostSet  # the primary first
    execute: HostSet
    parallel: HostSet
    queues: Sequence[QueueDuties]
    submit: HostSet
    clients: HostSet
    dedicated_scheduler: str | None  # the name of a queue, or of a submit host
    port: int = DEFAULT_PORT

    @classmethod
    def of_site(cls, site: Site, block: HTCondor) -> PoolDuties:
        scheduler = Pool(site, block, own_uid_domain=False).dedicated_scheduler
        queues = (
            QueueDuties(
                name=q.name, hosts=q.hosts, clients=q.clients, has_auth_dir=bool(q.auth_dir)
            )
            for q in block.queues
        )
        return cls(
            hosts=block.hosts,
            managers=block.managers.hosts,
            execute=block.execute,
            parallel=(block.parallel.hosts or block.execute) if block.parallel else HostSet(),
            queues=list(queues),
            submit=block.submit,
            clients=block.clients,
            dedicated_scheduler=scheduler if isinstance(scheduler, str | None) else scheduler.name,
            port=block.port,
        )

    @classmethod
    def of_tree(cls, deployment: Deployment, manifest: Manifest) -> PoolDuties | None:
        configs = {
            group: group.htcondor
            for group in deployment.groups
            if group.htcondor and manifest.folders[group.image.name].htcondor_versions
        }

        def running(daemon: str) -> dict[HostGroup, Config]:
            return {g: c for g, c in configs.items() if g.runs(CONDOR.name) and c.runs(daemon)}

        def where(among: dict[HostGroup, Config], holds: Callable[[Config], object]) -> HostSet:
            return _hosts(group for group, config in among.items() if holds(config))

        if not (managers := running("NEGOTIATOR")):
            return None
        schedds, startds = running("SCHEDD"), running("STARTD")
        queues = list(_queues(schedds, configs))
        submit = _hosts(schedds) - HostSet.union(queue.hosts for queue in queues)
        # `DedicatedScheduler@main@` for a queue, or `DedicatedScheduler@ap1.example.org`.
        texts = (_text(config, "DedicatedScheduler").strip('"') for config in startds.values())
        named = next(filter(None, texts), "").partition("@")[2].removesuffix("@")
        submitting = (host for host in submit if short(host) == short(named))
        return cls(
            hosts=_hosts(configs),
            managers=_primary_first(managers, manifest),
            execute=_hosts(startds),
            parallel=where(startds, lambda config: config.get("DedicatedScheduler")),
            queues=queues,
            submit=submit,
            clients=_hosts(group for group in configs if not group.runs(CONDOR.name)),
            dedicated_scheduler=next(submitting, named) or None,
        )


def _hosts(groups: Iterable[HostGroup]) -> HostSet:
    return HostSet.union(group.hosts for group in groups)


def _text(config: Config, name: str) -> str:
    value = config.get(name)
    return value.text if value else ""


def _primary_first(managers: dict[HostGroup, Config], manifest: Manifest) -> HostSet:
    listed = host_names(next(iter(managers.values())).get("CONDOR_HOST"))
    owners = owners_in(it for each in manifest.folders.values() for it in each.interfaces.values())
    rank = {short(owners.get(name, name)): at for at, name in enumerate(listed)}
    hosts = sorted(_hosts(managers).members, key=lambda host: rank.get(short(name_of(host)), 0))
    return HostSet.of_distinct(hosts)


def _queues(
    schedds: dict[HostGroup, Config], pool: dict[HostGroup, Config]
) -> Iterator[QueueDuties]:
    """A queue's schedd has a name that no host has."""
    for name, groups in grouped_by(schedds, lambda g: _text(schedds[g], "SCHEDD_NAME")).items():
        hosts = _hosts(groups)
        if name.endswith("@") and short(name[:-1]) not in map(short, hosts):
            yield QueueDuties(
                name=name[:-1],
                hosts=hosts,
                clients=_hosts(g for g in pool if _text(pool[g], "SCHEDD_HOST") == name),
                has_auth_dir=bool(_text(schedds[groups[0]], "FS_REMOTE_DIR")),
            )
