"""Which host runs which of Slurm's daemons, as far as the files tell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain

from hacfg.model.hostlist import labels
from hacfg.model.hostnames import is_loopback, short
from hacfg.slurm.config import Config, File, NodeLine, Value
from hacfg.slurm.foreign_slurmdbd import calls_second_munged
from hacfg.slurm.nodes import inventory
from hacfg.slurm.services import SLURMDBD_CONF

SLURMDBD_HOST_KEYS = ("DbdHost", "DbdBackupHost")
_NO_DATABASE = ("accounting_storage/none", "accounting_storage/filetxt")


def has_backup(config: Config) -> bool:
    return len({each.name for each in config.controllers}) > 1


def controller_key(config: Config, rank: int) -> str:
    """The option that names a controller, of which the primary has rank 0."""
    if config.get("SlurmctldHost"):
        return "SlurmctldHost"
    return "BackupController" if rank or not config.get("ControlMachine") else "ControlMachine"


def controller_names(config: Config) -> set[str]:
    return {short(name) for each in config.controllers for name in each.name.split(",")}


def storage_option(config: Config, suffix: str) -> Value | None:
    """`AccountingStorage<suffix>`, or `DefaultStorage<suffix>`, its fallback up to 20.11."""
    return config.get(f"AccountingStorage{suffix}") or config.get(f"DefaultStorage{suffix}")


def _storage_plugin(config: Config) -> str | None:
    if not config.get("AccountingStorageType") and (old := config.get("DefaultStorageType")):
        return f"accounting_storage/{old.text}"
    return config.plugin("AccountingStorageType")


def uses_slurmdbd(config: Config) -> bool:
    return _storage_plugin(config) == "accounting_storage/slurmdbd"


def has_second_munged(config: Config) -> bool:
    return calls_second_munged(config.assumed)


def slurmdbd_host(config: Config) -> str | None:
    """The primary that the cluster calls, unless that is each host itself, or there is none."""
    name = config.assumed("AccountingStorageHost")
    return name if uses_slurmdbd(config) and not is_loopback(name) else None


def lacks_database(config: Config) -> bool:
    """False also where the files do not tell."""
    return _storage_plugin(config) in _NO_DATABASE


def database_server(config: Config) -> str | None:
    """The host of slurmdbd's database. None if each slurmdbd has one on its own host."""
    name = config.assumed("StorageHost", SLURMDBD_CONF)
    return None if is_loopback(name) else name


def node_on(config: Config, host: str) -> NodeLine | None:
    """The line of a node that runs on the host with this short name."""
    return _lines_by_host(config.slurm).get(host)


@lru_cache(maxsize=16)
def _lines_by_host(file: File | None) -> Mapping[str, NodeLine]:
    lines = inventory(file).nodes
    if not any(line.get("NodeHostname") or labels(line.names) is not line.names for line in lines):
        return inventory(file).by_name
    return {short(host): line for line in lines for host in line.hostnames}


def has_front_end(config: Config) -> bool:
    """Whether slurmd runs on front-end hosts, and not on the nodes."""
    return bool(config.slurm and config.slurm.records("FrontendName"))


def has_several_hosts(config: Config) -> bool:
    """Whether slurm.conf shows that the cluster is more than one machine."""
    if has_backup(config):
        return True
    if has_front_end(config):
        return False  # its nodes need not exist
    primary = config.controllers[0] if config.controllers else None
    own = {short(primary.name), short(primary.address or primary.name)} if primary else set()
    # A controller that goes by a loopback name may be any one of the nodes.
    allowed = 0 if primary and not is_loopback(primary.name) else 1
    others = set()
    pairs = (zip(line.hostnames, line.addresses, strict=False) for line in config.nodes)
    for host, address in chain.from_iterable(pairs):
        if not is_loopback(address) and not own & {short(host), short(address)}:
            others.add(short(address))
            if len(others) > allowed:
                return True
    return False


def daemons_named_for(config: Config, hosts: Iterable[str]) -> list[str]:
    """The daemons that the files put on these hosts. Files do not show the other services."""
    names = set(map(short, hosts))
    accounting = filter(None, (config.get(key, SLURMDBD_CONF) for key in SLURMDBD_HOST_KEYS))
    runs = {
        "slurmctld": names & controller_names(config),
        "slurmd": any(node_on(config, name) for name in names),
        "slurmdbd": names & {short(value.text) for value in accounting},
    }
    return [daemon for daemon, found in runs.items() if found]


def clusters(configs: Iterable[Config]) -> Iterator[list[Config]]:
    """The named hosts that have a slurm.conf, by cluster."""
    by_name: dict[str, list[Config]] = defaultdict(list)
    for config in configs:
        name = config.get("ClusterName")
        if config.image.hosts and (name or config.controllers):
            by_name[name.text.lower() if name else config.controllers[0].name].append(config)
    # A host with another ClusterName still calls the same controllers.
    merged: dict[object, list[Config]] = {}
    for label, members in by_name.items():
        key = frozenset((each.name, each.address) for each in members[0].controllers)
        is_separate = not key or (key in merged and hosts_of(members) & hosts_of(merged[key]))
        merged.setdefault(label if is_separate else key, []).extend(members)
    return iter(merged.values())


def hosts_of(configs: Iterable[Config]) -> set[str]:
    return {host for config in configs for host in config.image.hosts}
