"""The options of slurm.conf that follow from a site's QOS and accounts."""

from collections.abc import Iterator

from hacfg.diagnostics import Span
from hacfg.native.configuration import Record, Setting
from hacfg.slurm.accounts import QOS_LINE
from hacfg.slurm.accounts.lower import accounts_conf
from hacfg.slurm.accounts.needs import enforcing_flag, weight_of
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.records import partition_values
from hacfg.slurm.restrictions import ENFORCED_BY, names_any

_WEIGHT = "10000"


def _given(cluster: Cluster) -> Iterator[tuple[str, Setting]]:
    """Each option, with the catalog's table of it."""
    sections = (
        accounts_conf(cluster).sections if cluster.block.qos or cluster.block.accounts else ()
    )
    for line in (it for each in sections for it in each.entries if isinstance(it, Record)):
        table = "qos" if line.settings[0].name == QOS_LINE else "account"
        yield from ((table, each) for each in line.settings[1:])


def enforcement(cluster: Cluster) -> list[str]:
    return [flag for _, it in _given(cluster) if (flag := enforcing_flag(it.name, it.value))]


def scheduling(cluster: Cluster) -> Iterator[Setting]:
    if cluster.block.accounting and (cluster.block.qos or cluster.block.accounts):
        yield from _weights(cluster)
        keys = [key for key in ENFORCED_BY if key != "QOS"]
        if any(names_any(line.get(key, "")) for line in partition_values(cluster) for key in keys):
            reason = "Without it, a job that a partition keeps out would wait for ever."
            yield Setting("EnforcePartLimits", "ANY", reason=reason)


def _weights(cluster: Cluster) -> Iterator[Setting]:
    """None for a site that weighs jobs itself, since only it knows the scale."""
    own = (each for each in cluster.options.of(cluster.block) if each.items)
    if any(it.name.startswith("PriorityWeight") or it.items == ("priority/basic",) for it in own):
        return
    origins: dict[str, Span] = {}
    for table, each in _given(cluster):
        if weight := weight_of(table, each.name, each.value):
            origins.setdefault(weight, each.origin)
    yield from (Setting(name, _WEIGHT, origins[name]) for name in sorted(origins))
