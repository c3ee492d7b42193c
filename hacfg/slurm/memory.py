"""The memory that a job gets unless it asks, from the lines that slurm.conf will have."""

from collections.abc import Iterator, Mapping

from hacfg.slurm import records
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.nodes import SHAPE_KEYS, shape_of
from hacfg.slurm.values import c_integer


def is_known(cluster: Cluster) -> bool:
    """Whether every node has a RealMemory. Slurm gives the others 1 MB."""
    lines = records.node_values(cluster)
    return bool(cluster.block.nodes) and all("RealMemory" in line for line in lines)


def per_cpu(cluster: Cluster) -> int:
    """The most with which a job on all the CPUs of any node fits that node, and every limit."""
    nodes = [(_for_jobs(line), _cpus(line)) for line in records.node_values(cluster)]
    most_cpus = max((cpus for _, cpus in nodes), default=1)
    shares = [*(memory // cpus for memory, cpus in nodes), *_limits(cluster, most_cpus)]
    return min(shares, default=0)


def _number(text: str | None) -> int:
    return max(c_integer(text or "") or 0, 0)


def _for_jobs(node: Mapping[str, str]) -> int:
    """Slurm ignores a reserve that would leave nothing."""
    memory, reserve = _number(node.get("RealMemory")), _number(node.get("MemSpecLimit"))
    return memory - reserve if reserve < memory else memory


def _cpus(node: Mapping[str, str]) -> int:
    """Reserved cores count too: with AllowSpecResourcesUsage a job may have them."""
    return shape_of(*(node.get(key, "") for key in ("CPUs", *SHAPE_KEYS))).cpus


def _limits(cluster: Cluster, most_cpus: int) -> Iterator[int]:
    for name, cpus in (("MaxMemPerCPU", 1), ("MaxMemPerNode", most_cpus)):
        texts = (cluster.given(name), *(p.get(name) for p in records.partition_values(cluster)))
        yield from (limit // cpus for text in texts if (limit := _number(text)))
