"""For the rules that ask which host runs which of Slurm's daemons, and on which release."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from ipaddress import ip_address

from hacfg.diagnostics import Diagnostic
from hacfg.model.version import Version
from hacfg.rules.deployment import Deployment
from hacfg.rules.registry import doubt, fault
from hacfg.slurm.config import Config, File, NodeLine, Value
from hacfg.slurm.nodes import inventory

_NO_DATABASE = ("accounting_storage/none", "accounting_storage/filetxt")


def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def is_loopback(name: str) -> bool:
    if name.startswith("127.") or ":" in name:
        return is_address(name) and ip_address(name).is_loopback
    return name.lower().partition(".")[0] == "localhost"


def short(name: str) -> str:
    """What the spellings of one host have in common."""
    is_numeric = name[:1].isdigit() and is_address(name)
    return name if is_numeric else name.partition(".")[0].lower()


def by_release(
    config: Config, holds: Callable[[Version], bool]
) -> Callable[..., Diagnostic] | None:
    """`fault` if every plausible release is affected, `doubt` if the likeliest is, else None."""
    if not holds(config.version):
        return None
    return fault if config.certainly(holds) else doubt


def is_from_a_site(config: Config) -> bool:
    """Whether hacfg wrote the files, just now or with a manifest. The site has been checked."""
    image = config.image
    return image.generated or (image.site is None and image.services is not None)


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
    """AccountingStorageHost and its kin, or what stood in for them up to 20.11."""
    return config.get(f"AccountingStorage{suffix}") or config.get(f"DefaultStorage{suffix}")


def _storage_plugin(config: Config) -> str | None:
    if not config.get("AccountingStorageType") and (old := config.get("DefaultStorageType")):
        return f"accounting_storage/{old.text}"
    return config.plugin("AccountingStorageType")


def uses_slurmdbd(config: Config) -> bool:
    return _storage_plugin(config) == "accounting_storage/slurmdbd"


def lacks_database(config: Config) -> bool:
    """False also where the files do not tell."""
    return _storage_plugin(config) in _NO_DATABASE


def node_hosts(config: Config) -> Mapping[str, tuple[str, NodeLine]]:
    """The host of each node by its short name, with its address and its line."""
    return _node_hosts(config.slurm)


@lru_cache(maxsize=16)
def _node_hosts(file: File | None) -> dict[str, tuple[str, NodeLine]]:
    return {
        short(host): (address, line)
        for line in inventory(file).nodes
        for host, address in zip(line.hostnames, line.addresses, strict=False)
    }


def has_several_hosts(config: Config) -> bool:
    """Whether slurm.conf shows that the cluster is more than one machine."""
    if has_backup(config):
        return True
    if config.slurm and config.slurm.records("FrontendName"):
        return False  # its nodes need not exist
    primary = config.controllers[0] if config.controllers else None
    own = {short(primary.name), short(primary.address or primary.name)} if primary else set()
    # A controller that goes by a loopback name may be any one of the nodes.
    allowed = 0 if primary and not is_loopback(primary.name) else 1
    others = set()
    for host, (address, _) in node_hosts(config).items():
        if not is_loopback(address) and not own & {host, short(address)}:
            others.add(short(address))
            if len(others) > allowed:
                return True
    return False


def _slurmdbd_names(file: File | None) -> set[str]:
    values = (file.get(key) for key in ("DbdHost", "DbdBackupHost")) if file else ()
    return {short(value.text) for value in values if value}


def daemons_of(config: Config) -> set[str] | None:
    """Which daemons an image's hosts run. None if nothing tells, as for a role's folder."""
    image = config.image
    if image.services is not None:
        return set(image.services)
    hosts = set(map(short, image.hosts))
    runs = {
        "slurmctld": hosts & controller_names(config),
        "slurmd": any(host in node_hosts(config) for host in hosts),
        "slurmdbd": hosts & _slurmdbd_names(config.slurmdbd),
    }
    return {daemon for daemon, found in runs.items() if found} or None


def clusters(deployment: Deployment) -> Iterator[list[Config]]:
    """The named hosts that have a slurm.conf, by cluster."""
    by_name: dict[str, list[Config]] = defaultdict(list)
    for config in deployment.slurm:
        name = config.get("ClusterName")
        if config.image.hosts and (name or config.controllers):
            by_name[name.text.lower() if name else config.controllers[0].name].append(config)
    # A host with another ClusterName still calls the same controllers.
    merged: dict[object, list[Config]] = {}
    for label, members in by_name.items():
        key = frozenset((each.name, each.address) for each in members[0].controllers)
        is_apart = not key or hosts_of(members) & hosts_of(merged.get(key, ()))
        merged.setdefault(label if is_apart else key, []).extend(members)
    return iter(merged.values())


def hosts_of(configs: Iterable[Config]) -> set[str]:
    return {host for config in configs for host in config.image.hosts}
