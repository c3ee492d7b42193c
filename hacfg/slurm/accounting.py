"""slurmdbd.conf, the same on the accounting host and its backup."""

from attrs import evolve

from hacfg.model.hostnames import node_name
from hacfg.model.slurm import Accounting
from hacfg.model.version import Version
from hacfg.native.configuration import NativeFile, Section, Setting, optional
from hacfg.slurm.cluster import Cluster, pid_file
from hacfg.slurm.overlay import overlay_sections
from hacfg.slurm.rest import TOKEN_OPTIONS
from hacfg.slurm.services import SLURMDBD_CONF
from hacfg.slurm.write import INCLUDE, conf_file

# Without PrivateData here, sacct would show the jobs that squeue hides.
_AS_IN_SLURM_CONF = (
    *("SlurmUser", "AuthType", "AuthInfo", "PrivateData"),
    *("TLSType", "HashPlugin", "TrackWCKey"),
)


def slurmdbd_conf(
    cluster: Cluster, accounting: Accounting, slurm_conf: NativeFile, version: Version
) -> NativeFile:
    primary, *backups = accounting.own
    origin, password = accounting.at["hosts"], accounting.password_file
    daemon = [
        Setting("DbdHost", node_name(primary), origin),
        optional("DbdAddr", backups and cluster.address(primary), origin),
        optional("DbdBackupHost", backups and node_name(backups[0]), origin),
        optional("DbdPort", slurm_conf.value("AccountingStoragePort")),
        *(optional(name, slurm_conf.value(name)) for name in _AS_IN_SLURM_CONF),
        *(optional(name, slurm_conf.value(name)) for name in TOKEN_OPTIONS if cluster.block.rest),
        _communication(cluster, slurm_conf, has_backup=bool(backups)),
        Setting("PidFile", pid_file("slurmdbd", [version])),
        Setting("LogFile", "/var/log/slurm/slurmdbd.log"),
    ]
    server = cluster.own_name(primary) if backups else "localhost"
    reason = "The backup must use the same database as the primary." if backups else ""
    database = [
        Setting("StorageType", "accounting_storage/mysql"),
        Setting("StorageHost", server, reason=reason),
        Setting("StorageLoc", "slurm_acct_db"),
        Setting("StorageUser", "slurm"),
    ]
    defaults = [Section("The daemon", daemon), Section("The database", database)]
    sections = [
        *overlay_sections(defaults, cluster.options.of(accounting)),
        Section(
            "The line StoragePass=..., which stays out of version control",
            [optional(INCLUDE, password, accounting.at["password_file"])],
        ),
    ]
    return evolve(conf_file(SLURMDBD_CONF, sections), owner=cluster.block.run_as, mode=0o600)


def _communication(cluster: Cluster, slurm_conf: NativeFile, *, has_backup: bool) -> Setting | None:
    given = (slurm_conf.value("CommunicationParameters") or "").split(",")
    flags, reason = [flag for flag in given if flag in ("EnableIPv6", "DisableIPv4")], ""
    if has_backup:
        seconds = cluster.site.timers.slurmdbd_keepalive
        flags += [f"keepalivetime={seconds}", f"keepaliveinterval={seconds}", "keepaliveprobes=3"]
        reason = "Only TCP's keep-alives tell the backup that the primary's host has died."
    return optional("CommunicationParameters", ",".join(flags), reason=reason)
