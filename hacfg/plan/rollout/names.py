"""Sets of hosts, as a plan names them."""

from collections.abc import Iterable

from hacfg.model.hostlist import compact
from hacfg.model.hostnames import node_name
from hacfg.model.hostset import Member, name_of


def folded(hosts: Iterable[Member]) -> str:
    return compact(host for host in hosts if isinstance(host, str))


def as_nodes(hosts: Iterable[Member]) -> str:
    """As Slurm names them."""
    return compact(node_name(name_of(host)) for host in hosts)


def in_words(hosts: Iterable[Member]) -> str:
    hosts = list(hosts)
    roles = sorted(f"every {host.role}" for host in hosts if not isinstance(host, str))
    return ", ".join(filter(None, [folded(hosts), *roles]))
