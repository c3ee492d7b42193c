"""slurmdbd.conf: whether it agrees with slurm.conf, and keeps what it is told to archive."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.daemons import storage_option, uses_slurmdbd
from hacfg.diagnostics import in_words
from hacfg.model.hostnames import is_address, is_loopback, short
from hacfg.rules.registry import Findings, error, rule, slurm_rule, warning
from hacfg.rules.reporting import Grade, label_of
from hacfg.slurm.config import Config, File, Value
from hacfg.slurm.services import SLURMDBD_CONF
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import boolean, c_integer, list_items

_DATABASE_PORT = 3306
# An item of an option in slurm.conf, those of which slurmdbd.conf then needs one, and why.
_SHARED = (
    (error, "CommunicationParameters", "disableipv4", {"enableipv6"}, "slurmdbd has only IPv4"),
    (warning, "AuthAltTypes", "jwt", {"jwt"}, "slurmdbd refuses the tokens of slurmrestd's users"),
    (warning, "PrivateData", "jobs", {"job", "jobs", "all"}, "`sacct` shows what `squeue` hides"),
    (warning, "TrackWCKey", "yes", {"yes"}, "slurmdbd sums up no usage by WCKey"),
)
# Each end uses the first plugin of its list, and knows this one whatever it lists.
_PROTOCOLS = {"TLSType": None, "HashPlugin": "k12"}


def _pairs(deployment: Deployment) -> Iterator[tuple[Config, Config]]:
    """A slurm.conf and a slurmdbd.conf: on one host, or else the only slurm.conf that was given."""
    named = {each.slurm: each for each in deployment.slurm if each.slurm and each.image.hosts}
    daemons = [each for each in deployment.slurm if each.slurmdbd]
    only = next(iter(named.values())) if len(named) == 1 else None
    for own in daemons:
        host = storage_option(only, "Host") if only else None
        names_this_host = host and short(host.text) in map(short, own.image.hosts)
        config = own if own.slurm else only if names_this_host else None
        if config and uses_slurmdbd(config):
            yield config, own


def _database_ports(deployment: Deployment) -> Findings:
    for config in deployment.slurm:
        port = config.get("AccountingStoragePort")
        if port and port.integer == _DATABASE_PORT and uses_slurmdbd(config):
            yield warning(
                "`AccountingStoragePort` is the database's usual port, not slurmdbd's",
                port.span,
                consequence="unless `DbdPort` is the same, nothing reaches slurmdbd",
                help="leave it out; the database's port is `StoragePort` in slurmdbd.conf",
                hosts=config.image.hosts,
                option=port.name,
            )


@rule
def slurmdbd_conf_disagrees(deployment: Deployment) -> Findings:
    """slurm.conf and slurmdbd.conf disagree on slurmdbd's port, host, user or authentication.

    slurmctld then cannot reach slurmdbd, or is refused, and a new cluster serves nothing. The same
    goes for TLS and the hash plugin. Another host is a warning, since one host may have two names.
    It is also a warning if only slurm.conf hides jobs, takes tokens or tracks WCKeys, and if it
    calls the database's port where no slurmdbd.conf was given.

    Bad:

        ==> slurm.conf
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStoragePort=3306
        ==> slurmdbd.conf
        DbdPort=6819

    Good:

        ==> slurm.conf
        AccountingStorageType=accounting_storage/slurmdbd
        AccountingStoragePort=6819
        ==> slurmdbd.conf
        DbdPort=6819
    """
    if not any(each.slurmdbd for each in deployment.distinct_slurm):
        yield from _database_ports(deployment)
    for config, daemon in _pairs(deployment):
        found = (*_disagreements(config, daemon), *_unshared(config, daemon))
        for report, key, daemon_key, effect in found:
            caller_value, daemon_value = config.get(key), daemon.get(daemon_key, SLURMDBD_CONF)
            blamed = caller_value or daemon_value
            assert blamed
            texts = [each.text if each else "not set" for each in (caller_value, daemon_value)]
            yield report(
                f"`{key}` of slurm.conf ({texts[0]}) does not match "
                f"`{daemon_key}` of slurmdbd.conf ({texts[1]})",
                blamed.span,
                related=label_of(daemon_value, "in slurmdbd.conf") if caller_value else (),
                consequence=effect,
                help="give both the same value",
                hosts=config.image.hosts,
                option=key,
            )


def _disagreements(config: Config, daemon: Config) -> Iterator[tuple[Grade, str, str, str]]:
    def of_daemon(key: str) -> str:
        return daemon.option(key, SLURMDBD_CONF) or ""

    port, daemon_port = config.number("AccountingStoragePort"), c_integer(of_daemon("DbdPort"))
    if port and daemon_port and port != daemon_port and not config.get("DefaultStoragePort"):
        yield error, "AccountingStoragePort", "DbdPort", "nothing reaches slurmdbd"
    user, daemon_user = config.option("SlurmUser"), of_daemon("SlurmUser")
    if user and daemon_user and user not in ("root", daemon_user):
        yield error, "SlurmUser", "SlurmUser", "slurmdbd refuses the controller's records"
    auth, daemon_auth = config.plugin("AuthType"), of_daemon("AuthType")
    plugins = (daemon_auth, *of_daemon("AuthAltTypes").split(","))
    accepted = [each.removeprefix("auth/") for each in plugins]
    if auth and daemon_auth and auth.removeprefix("auth/") not in accepted:
        yield error, "AuthType", "AuthType", "slurmdbd cannot authenticate its callers"
    host = config.option("AccountingStorageHost") or ""
    names = [name for key in ("DbdHost", "DbdAddr", "DbdBackupHost") if (name := of_daemon(key))]
    comparable = of_daemon("DbdHost") and not any(map(is_loopback, (host, of_daemon("DbdHost"))))
    is_name = host and not is_address(host) and not config.is_from_a_site
    if comparable and is_name and short(host) not in map(short, names):
        effect = "unless they are names of one host, nothing reaches this slurmdbd"
        yield warning, "AccountingStorageHost", "DbdHost", effect


def _items(text: str | None) -> list[str]:
    """In lower case, and without a plugin's prefix."""
    items = ["yes"] if boolean(text or "") else list_items((text or "").lower())
    return [item.rpartition("/")[2] for item in items]


def _unshared(config: Config, daemon: Config) -> Iterator[tuple[Grade, str, str, str]]:
    for key, built_in in _PROTOCOLS.items():
        ours, its = _items(config.option(key)), _items(daemon.option(key, SLURMDBD_CONF))
        if ours and its and (ours[0] not in (*its, built_in) or its[0] not in (*ours, built_in)):
            yield error, key, key, "slurmdbd and its callers cannot read each other's messages"
    for report, key, item, cures, effect in _SHARED:
        text = daemon.option(key, SLURMDBD_CONF)
        if text is not None and item in _items(config.option(key)) and not cures & {*_items(text)}:
            yield report, key, key, effect


def _archives(file: File) -> Iterator[tuple[Value, str, bool]]:
    """Each archive that is turned on, the option that purges its records, and whether one does."""
    specs = CATALOG.table("slurmdbd").values()
    for spec in specs:
        if spec.archive and (value := file.get(spec.archive)) and value.boolean:
            names = [spec.name, *(old.name for old in specs if old.same_as == spec.name)]
            if spec.name.startswith("PurgeJob"):  # scripts and environments go with their jobs
                names.append("PurgeJobAfter")
            yield value, spec.name, any(map(file.get, names))


@slurm_rule
def slurmdbd_archive_not_kept(config: Config) -> Findings:
    """slurmdbd is told to archive records, but never purges them, or puts the archive in /tmp.

    A record is archived only when it is purged, so each `Archive…` needs its `Purge…After`. The
    files go to `ArchiveDir`, whose default is /tmp. The system empties that, and the records are
    then gone for good.

    Bad:

        ==> slurmdbd.conf
        ArchiveJobs=yes
        PurgeJobAfter=12months

    Good:

        ==> slurmdbd.conf
        ArchiveJobs=yes
        PurgeJobAfter=12months
        ArchiveDir=/var/lib/slurm/archive
    """
    file = config.slurmdbd
    if not file or not config.shows_options(file):
        return
    archives = list(_archives(file))
    if idle := [(value, key) for value, key, is_purged in archives if not is_purged]:
        yield warning(
            f"nothing is archived by {in_words(f'`{value.name}`' for value, _ in idle)}",
            idle[0][0].span,
            consequence="only purged records are archived, and these stay in the database",
            help=f"set {in_words(f'`{key}`' for _, key in idle)}",
            option=idle[0][0].name,
        )
    working = [value for value, _, is_purged in archives if is_purged]
    folder = config.assumed("ArchiveDir", SLURMDBD_CONF)
    is_volatile = f"{folder}/".startswith("/tmp/")
    if working and is_volatile and not file.get("ArchiveScript"):
        given = file.get("ArchiveDir")
        yield warning(
            f"`ArchiveDir` {'is' if given else 'defaults to'} {folder}, which the system empties",
            (given or working[0]).span,
            consequence="records that are purged from the database are lost with their archive",
            help="set `ArchiveDir` to a lasting folder that `SlurmUser` can write",
            option="ArchiveDir",
        )
