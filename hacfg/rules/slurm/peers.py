"""Addresses by which one host has to reach another, and that lead back to the caller."""

from collections.abc import Iterator

from hacfg.deployment import Deployment
from hacfg.deployment.slurm.daemons import has_several_hosts, uses_slurmdbd
from hacfg.model.hostnames import is_loopback, short
from hacfg.rules.registry import Findings, error, rule, warning
from hacfg.rules.reporting import graded, label_of
from hacfg.slurm.config import Config, File, Value

# Of slurm.conf: the option, how grave a loopback address is, and what follows.
_CALLED_BY_ALL = (
    ("SlurmctldAddr", error, "the other hosts cannot reach slurmctld"),
    ("AccountingStorageBackupHost", warning, "only the backup slurmdbd's own host can turn to it"),
)


def _in_slurm_conf(config: Config) -> Findings:
    for key, report, effect in _CALLED_BY_ALL:
        value = config.get(key)
        is_used = key == "SlurmctldAddr" or uses_slurmdbd(config)
        if value and is_loopback(value.text) and is_used and has_several_hosts(config):
            yield report(
                f"`{key}` is {value.text}, which leads every host to itself",
                value.span,
                consequence=effect,
                help="give its name or address on the network",
                option=key,
            )


def _is_on(config: Config, host: Value | None) -> bool:
    return bool(host and short(host.text) in map(short, config.image.hosts))


def _pairs(deployment: Deployment) -> Iterator[tuple[Config, File, Value]]:
    """Each slurmdbd.conf that names a backup other than the primary, with that setting."""
    for config in deployment.slurm:
        if (file := config.slurmdbd) and (backup := file.get("DbdBackupHost")) and backup.text:
            primary = file.get("DbdHost")
            if not primary or primary.text != backup.text:
                yield config, file, backup


def _as_the_backup_reads(config: Config, file: File, backup: Value) -> Findings:
    address = file.get("DbdAddr") or (file.get("DbdHost") if config.shows_options(file) else None)
    if address and (is_loopback(address.text) or short(address.text) == short(backup.text)):
        yield graded(_is_on(config, backup))(
            f"`{address.name}` is {address.text}, so the backup slurmdbd looks for the primary "
            "on its own host",
            address.span,
            related=label_of(backup, "the backup"),
            consequence="with this file it takes over and steps down by turns, whatever the "
            "primary does",
            help=f"set `{address.name}` to the primary's name or address on the network",
            hosts=config.image.hosts,
            option=address.name,
        )
    server, second = config.option("StorageHost", file.name), file.get("StorageBackupHost")
    if server and is_loopback(server) and not (second and not is_loopback(second.text)):
        given = file.get("StorageHost")
        yield warning(
            f"`StorageHost` {'is' if given else 'defaults to'} {server}, so with `DbdBackupHost` "
            "each slurmdbd uses a database on its own host",
            (given or backup).span,
            related=label_of(backup, "the backup") if given else (),
            consequence="unless the two are replicated, the backup lacks the accounts and jobs",
            help="name one database that both reach; if a cluster or proxy is there, `allow` this",
            hosts=config.image.hosts,
            option="StorageHost",
        )


@rule
def slurm_peer_on_loopback(deployment: Deployment) -> Findings:
    """An address by which one host has to reach another leads back to the caller.

    The backup slurmdbd watches the primary at `DbdAddr`, or else at `DbdHost`, and both need the
    same database. Every host calls `SlurmctldAddr` and `AccountingStorageBackupHost`. The backup
    may have a slurmdbd.conf of its own, so that of another host gets a warning, and only if the
    backup's was not given.

    Bad:

        ==> slurmdbd.conf
        DbdHost=db1
        DbdAddr=localhost
        DbdBackupHost=db2
        StorageType=accounting_storage/mysql
        StorageHost=sql

    Good:

        ==> slurmdbd.conf
        DbdHost=db1
        DbdBackupHost=db2
        StorageType=accounting_storage/mysql
        StorageHost=sql
    """
    for config in deployment.distinct_slurm:
        yield from _in_slurm_conf(config)
    pairs = list(_pairs(deployment))
    seen = {backup.text for config, _, backup in pairs if _is_on(config, backup)}
    for config, file, backup in pairs:
        if backup.text == "localhost":  # which any slurmdbd takes for its own name
            if _is_on(config, file.get("DbdHost")):
                yield error(
                    "`DbdBackupHost` is localhost on the host that `DbdHost` names",
                    backup.span,
                    consequence="slurmdbd there takes itself for the backup, and none is primary",
                    help="name the other host",
                    hosts=config.image.hosts,
                    option=backup.name,
                )
        elif _is_on(config, backup) or backup.text not in seen:
            yield from _as_the_backup_reads(config, file, backup)
