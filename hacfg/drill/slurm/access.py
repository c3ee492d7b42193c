"""Where an ordinary user's job may run, and what the user must belong to for that."""

from collections.abc import Iterator, Set

from attrs import frozen

from hacfg.model.hostnames import node_name
from hacfg.slurm.config import UNLIMITED, Config, Partition

_IN_SERVICE = ("", "unknown", "idle")
_ANY_QOS = "drill"  # for a partition that denies `normal`, which every user has
_LONGEST = 120  # minutes: more than a job that waits out a failover needs


@frozen
class Access:
    partition: str
    account: str | None
    qos: str | None
    group: str | None
    minutes: int  # to ask for
    spans_nodes: bool


def open_partitions(config: Config, clients: Set[str]) -> Iterator[tuple[Access, set[str]]]:
    """The best first, each with its nodes that are in service."""
    in_service: set[str] = set()
    for line in config.nodes:
        if not (state := line.get("State")) or state.text.lower() in _IN_SERVICE:
            in_service.update(line.names)
    for partition in sorted(config.partitions, key=_preference):
        if _is_open(partition, clients):
            access = _access(partition, has_database=bool(config.get("AccountingStorageHost")))
            yield access, in_service.intersection(partition.nodes)


def named_qos(config: Config) -> list[str]:
    """slurmctld does not start unless the database has the QOS of each partition."""
    keys = ("QOS", "AllowQos", "DenyQos")
    names = {name.lower() for each in config.partitions for k in keys for name in _items(each, k)}
    names |= {_ANY_QOS} if any(map(_denies_normal, config.partitions)) else set()
    return sorted(names - {"normal"})


def _access(partition: Partition, has_database: bool) -> Access:
    account, qos, group = (
        next(iter(_items(partition, f"Allow{kind}")), None)
        for kind in ("Accounts", "Qos", "Groups")
    )
    qos = qos or (_ANY_QOS if _denies_normal(partition) else None)
    most = partition.get("MaxNodes")
    return Access(
        partition.name,
        account,
        qos if has_database else None,
        group,
        minutes=_minutes(partition),
        spans_nodes=not most or most.integer != 1,
    )


def _preference(partition: Partition) -> tuple[int, bool]:
    """Longer time limits first, as a job must outlast a failover; then the default partition."""
    return -_minutes(partition), not _is_on(partition, "Default")


def _minutes(partition: Partition) -> int:
    limit = partition.get("MaxTime")
    seconds = (limit.seconds if limit else None) or UNLIMITED
    return max(int(min(seconds / 60, _LONGEST)), 1)


def _is_on(partition: Partition, key: str) -> bool:
    value = partition.get(key)
    return bool(value and value.boolean)


def _is_open(partition: Partition, clients: Set[str]) -> bool:
    state, least, sources = map(partition.get, ("State", "MinNodes", "AllocNodes"))
    named = {node_name(name) for name in (sources.hosts if sources else None) or ()}
    return (
        (not state or state.text.lower() == "up")
        and (not least or (least.integer or 0) <= 1)
        and not (_is_on(partition, "RootOnly") or _is_on(partition, "ReqResv"))
        and (not _items(partition, "AllocNodes") or (bool(clients) and clients <= named))
    )


def _denies_normal(partition: Partition) -> bool:
    return "normal" in map(str.lower, _items(partition, "DenyQos"))


def _items(partition: Partition, key: str) -> list[str]:
    """Empty for `ALL`."""
    value = partition.get(key)
    return value.items if value and value.text.upper() != "ALL" else []
