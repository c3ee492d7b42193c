"""Cores and uids that two parts of a site both use."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from hacfg.deployment import Deployment
from hacfg.diagnostics import Label
from hacfg.htcondor.config import Config
from hacfg.model.hostlist import describe
from hacfg.model.hostnames import node_name
from hacfg.model.runs import grouped_by
from hacfg.model.site import Site
from hacfg.model.topology import User
from hacfg.rules.registry import Findings, rule, site_rule, warning
from hacfg.slurm import config as slurm
from hacfg.slurm.config import NodeLine


def _has_start_policy(config: Config) -> bool:
    """Whether START or START_DAEMONS is set, since such a policy may leave room for Slurm."""
    policies = (config.get(name, "STARTD") for name in ("START", "START_DAEMONS"))
    return any(value and value.given and value.boolean is not True for value in policies)


def _cpus_for_jobs(line: NodeLine) -> int:
    reserved = line.get("CoreSpecCount")
    cores = int(reserved.integer or 0) if reserved and reserved.text.isdigit() else 0
    return line.cpus - cores * line.cpus // line.shape.cores


def _by_cpus(config: Config) -> Iterator[tuple[int | None, tuple[str, ...]]]:
    image = config.image
    if not image.site:
        yield None, image.hosts
        return
    for facts, hosts in image.site.by_facts(image.host_set).items():
        yield facts.hardware.cpu_count if facts.hardware else None, hosts.names


def _as_nodes(
    hosts: tuple[str, ...], clusters: Sequence[slurm.Config]
) -> Iterator[tuple[NodeLine, Sequence[str]]]:
    """Those that are nodes of some cluster, by their own name or else the short one."""
    for cluster in clusters:
        by_line = dict(cluster.by_line(hosts))
        by_short = grouped_by(by_line.pop(None, ()), partial(_by_short_name, cluster))
        hosts = tuple(by_short.pop(None, ()))
        yield from ((line, some) for line, some in (*by_line.items(), *by_short.items()) if line)


def _by_short_name(cluster: slurm.Config, host: str) -> NodeLine | None:
    return cluster.node_lines.get(node_name(host))


@rule
def cores_claimed_twice(deployment: Deployment) -> Findings:
    """A host runs the jobs of both schedulers, and each counts on all of its cores.

    Neither sees the other's jobs, so the host is overloaded or runs out of memory. This is not
    reported where NUM_CPUS leaves Slurm its share, or START has a policy of its own.

    Bad:

        htcondor { version = "24.0", managers = head1, execute = work }
        slurm { version = "24.11", controllers = head1, nodes = work }

    Good:

        htcondor { version = "24.0", managers = head1, execute = n[1-2] }
        slurm { version = "24.11", controllers = head1, nodes = n[3-4] }
    """
    site = deployment.site
    clusters = list({each.slurm: each for each in deployment.slurm if each.nodes}.values())
    for config in deployment.htcondor if clusters else ():
        if "STARTD" not in config.daemons or _has_start_policy(config):
            continue
        given = config.get("NUM_CPUS", "STARTD")
        cpus = given.integer if given and given.given else None
        shared = [
            (line, hosts)
            for present, names in _by_cpus(config)
            for line, hosts in _as_nodes(names, clusters)
            if not cpus or (present and cpus + _cpus_for_jobs(line) > present)
        ]
        if shared:
            first, affected = shared[0][0], tuple(chain(*(hosts for _, hosts in shared)))
            pool = site.htcondor if site and config.image.generated else None
            yield warning(
                f"HTCondor and Slurm both count on the cores of {describe(affected)}",
                pool.at["execute"] if pool else config.span,
                related=(Label(first.span, "and Slurm's nodes"),),
                consequence="neither sees the other's jobs",
                help="give each host to one of them, or divide it: NUM_CPUS and CoreSpecCount",
                hosts=affected,
            )


@site_rule
def uid_repeated(site: Site) -> Findings:
    """Two accounts have the same uid.

    A uid has one name, so a daemon of one account is authenticated as the other.

    Bad:

        user condor { uid = 450 }
        user slurm { uid = 450 }

    Good:

        user condor { uid = 451 }
        user slurm { uid = 450 }
    """
    owners: dict[int, User] = {}
    for user in site.users.values():
        if (first := owners.setdefault(user.uid, user)) is not user:
            yield warning(
                f"`{user.name}` and `{first.name}` both have the uid {user.uid}",
                user.at["uid"],
                related=(Label(first.at["uid"]),),
                help="give each account a uid of its own",
            )
