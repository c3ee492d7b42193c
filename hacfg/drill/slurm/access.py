"""Where an ordinary user's job may run, and what the user must belong to for that."""

from collections.abc import Iterator, Set

from attrs import evolve, frozen

from hacfg.model.hostnames import node_name
from hacfg.slurm.accounts import ROOT
from hacfg.slurm.accounts.declared import Declared, admitted_accounts, tres_limits
from hacfg.slurm.config import UNLIMITED, Config, Partition
from hacfg.slurm.values import c_integer

_IN_SERVICE = ("", "unknown", "idle")
_ANY_QOS = "drill"  # for a partition that denies `normal`, which every user has
_LONGEST = 120  # minutes: more than a job that waits out a failover needs
_JOBS_AT_ONCE = 8
_MOST_TRIED = 20  # of the accounts that a partition admits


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
    declared = Declared.in_config(config)
    usable = [
        (access, partition)
        for partition in config.partitions
        if _is_open(partition, clients) and (access := _best_access(declared, config, partition))
    ]
    # Longer time limits first, as a job must outlast a failover; then the default partition.
    usable.sort(key=lambda each: (-each[0].minutes, not _is_on(each[1], "Default")))
    return ((access, in_service.intersection(partition.nodes)) for access, partition in usable)


def named_qos(config: Config) -> list[str]:
    """slurmctld does not start unless the database has the QOS of each partition."""
    keys = ("QOS", "AllowQos", "DenyQos")
    names = {name.lower() for each in config.partitions for k in keys for name in _items(each, k)}
    names |= {_ANY_QOS} if any(map(_denies_normal, config.partitions)) else set()
    return sorted(names.difference(Declared.in_config(config).of("qos"), ["normal"]))


def _best_access(declared: Declared, config: Config, partition: Partition) -> Access | None:
    """With an account and a QOS of the site's own if it has any, and within their limits."""
    plain = _access(partition, has_database=bool(config.get("AccountingStorageHost")))
    if not declared.file:
        return plain
    accounts: list[str | None] = [plain.account]
    if declared.of("account"):
        parents = set(map(declared.parent, declared.of("account")))
        admitted = admitted_accounts(declared, config, partition)
        accounts = [*sorted(admitted, key=parents.__contains__)]  # users belong to the leaves
    ways = (
        _within_limits(declared, partition, evolve(plain, account=account, qos=qos))
        for account in accounts[:_MOST_TRIED]
        for qos in _qos_for(declared, partition, account, plain.qos)
    )
    return max(filter(None, ways), key=lambda it: (it.minutes, it.spans_nodes), default=None)


def _qos_for(
    declared: Declared, partition: Partition, account: str | None, otherwise: str | None
) -> list[str | None]:
    """Those that the account has and the partition admits, or else one to give the user."""
    allowed, denied = ({*map(str.lower, _items(partition, k))} for k in ("AllowQos", "DenyQos"))
    own = declared.qos_by_account.get(account or ROOT, declared.qos_by_account[ROOT]) - denied
    return [*sorted(own & allowed if allowed else own)] or [otherwise]


def _within_limits(declared: Declared, partition: Partition, access: Access) -> Access | None:
    """None if they leave no room for a drill's jobs, of which several run and wait at once."""
    names = [*_items(partition, "QOS"), *filter(None, [access.qos])]
    lines = [declared.of("qos").get(name.lower()) for name in names]
    lines += map(declared.of("account").get, declared.lineage(access.account or ROOT))
    minutes, spans_nodes = access.minutes, access.spans_nodes
    for value in (each for line in lines if line for each in line.own.values()):
        limits = tres_limits(value.text) if "TRES" in value.name else {}
        if value.name == "MinTRES":
            is_closed = any(limit not in (0, 1) or "/" in name for name, limit in limits.items())
        else:
            is_few = "Jobs" in value.name and 0 <= (c_integer(value.text) or 0) < _JOBS_AT_ONCE
            is_closed = is_few or 0 in (limits.get(it) for it in ("cpu", "mem", "node"))
        if is_closed or (value.name == "Flags" and "requiresreservation" in value.flags):
            return None
        if value.name in ("MaxWall", "GrpWall") and value.seconds is not None:
            minutes = int(min(minutes, value.seconds / 60))
        spans_nodes &= value.name == "MinTRES" or 1 not in (limits.get("node"), limits.get("cpu"))
    return evolve(access, minutes=minutes, spans_nodes=spans_nodes) if minutes else None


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
