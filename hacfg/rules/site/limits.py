"""Topologies that a daemon, or the release in use, would refuse."""

from hacfg.diagnostics import Label, in_words
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import QUEUE_PORT
from hacfg.model.munge import BACKLOG_SINCE
from hacfg.model.site import Site
from hacfg.model.slurm import SlurmAuth
from hacfg.rules.registry import Findings, doubt, fault, rule


@rule
def needs_newer_release(site: Site) -> Findings:
    """`auth = slurm` needs Slurm 23.11, and `listen_backlog` needs munge 0.5.16."""
    if (slurm := site.slurm) and slurm.auth is SlurmAuth.SLURM:
        versions = {host: site.facts[host].slurm_version or slurm.version for host in slurm.hosts}
        if old := [host for host, version in versions.items() if not version.at_least("23.11")]:
            yield fault(
                f"`auth = slurm` came in Slurm 23.11, after the release on {describe(old)}",
                slurm.at["auth"],
                related=(Label(versions[old[0]].span),),
                help="upgrade first, or use `munge`",
                hosts=tuple(old),
            )
    everyone = HostSet.union(site.munge_duties)
    blocks = [(site.munge, everyone), *((on, on.hosts & everyone) for on in site.munge.overrides)]
    for block, users in (pair for pair in blocks if pair[0].listen_backlog):
        if old := [host for host in users if not site.facts[host].munge.at_least(BACKLOG_SINCE)]:
            yield doubt(
                f"the munge on {describe(old)} has no `listen_backlog`: it came in {BACKLOG_SINCE}",
                block.at["listen_backlog"],
                consequence="munged would not start, so it is left out; their queue stays at 256",
                help="set `munge_version` if they have a newer munge than their OS ships",
                hosts=tuple(old),
            )


@rule
def munge_socket_differs(site: Site) -> Findings:
    """slurm.conf names one munge socket for every host."""
    slurm, munge = site.slurm, site.munge
    blocks = [block for block in munge.overrides if "socket" in block.at]
    if not (slurm and blocks and slurm.auth is SlurmAuth.MUNGE):
        return
    sources = {munge.source_for("socket", host) for host in slurm.hosts}
    sockets = sorted({source.socket or "the default" for source in sources})
    if len(sockets) > 1:
        yield fault(
            f"Slurm's hosts have different munge sockets: {in_words(sockets)}",
            blocks[0].at["socket"],
            consequence="Slurm would find munged on some of them only",
            help="set `socket` once, outside any `on` block",
        )


@rule
def port_clash(site: Site) -> Findings:
    """The schedd of a queue that fails over listens on port 9619, so `port` must be another."""
    pool = site.htcondor
    if pool and pool.port == QUEUE_PORT and any(queue.fails_over for queue in pool.queues):
        message = f"port {QUEUE_PORT} is taken by the schedd of the queue that fails over"
        yield fault(message, pool.at["port"], help="choose another; the default is 9618")


@rule
def reserved_name(site: Site) -> Findings:
    """Slurm gives `DEFAULT` and `ALL` meanings of its own."""
    if not (slurm := site.slurm):
        return
    for partition in slurm.partitions:
        if partition.name.upper() == "DEFAULT" and partition.nodes is not None:
            yield fault(
                f"a partition cannot be called `{partition.name}`",
                partition.at.head,
                consequence="Slurm would take it for defaults, and create no partition",
                help="rename it, and write `Default = true`",
            )
    for node in slurm.nodes:
        if node.upper() in ("ALL", "DEFAULT"):
            message = f"a node cannot be called `{node}`"
            yield fault(message, slurm.at["nodes"], help="rename the host", hosts=(node,))


@rule
def no_partition(site: Site) -> Findings:
    """Nodes run no job outside a partition, and Slurm 22.05 does not start without one."""
    slurm = site.slurm
    if not slurm or slurm.verbatim or any(each.nodes is not None for each in slurm.partitions):
        return
    starts = slurm.version.at_least("23.02")
    yield (doubt if starts else fault)(
        "the cluster has no partition",
        slurm.at.head,
        consequence="every job would be refused" if starts else "slurmctld would refuse to start",
        help="add `partition NAME { nodes = … }`",
    )
