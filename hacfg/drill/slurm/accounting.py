"""Sets up accounting as the site's admin would: a database, and the drill's user in it."""

from collections.abc import Iterable, Sequence
from functools import partial

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed
from hacfg.drill.hosts import libmariadb
from hacfg.drill.hosts.machine import Machine
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.drill.slurm.access import named_qos
from hacfg.drill.slurm.accounts import declared_in
from hacfg.drill.step_log import StepLog
from hacfg.slurm.config import Config
from hacfg.slurm.services import SLURMDBD_CONF

MARIADB = "mariadb"
_ACCOUNT = "drill"
_SERVER = """\
[mariadbd]
bind-address = *
skip-name-resolve
# slurmdbd cannot recover from the write conflicts that this reports. Older servers lack it.
loose-innodb-snapshot-isolation = OFF
"""


def start_database(host: Machine, config: Config, password_file: bytes) -> None:
    """Starts MariaDB, and admits the slurmdbd that has this config and this secret."""
    option = partial(config.assumed, file=SLURMDBD_CONF)
    port = f"port = {option('StoragePort')}\n" if option("StoragePort").strip("0") else ""
    host.write("/etc/mysql/mariadb.conf.d/99-drill.cnf", (_SERVER + port).encode())
    host.write("/etc/mysql/debian-start", b"#!/bin/sh\n", mode=0o755)  # it checks every table
    host.start(MARIADB)

    password = password_file.decode().rpartition("StoragePass=")[2].strip() or option("StoragePass")
    database = option("StorageLoc").replace("`", "``")
    user = _literal(option("StorageUser"))
    grants = (
        f"GRANT ALL ON `{database}`.* TO {user}@{client} IDENTIFIED BY {_literal(password)};\n"
        for client in ("'localhost'", "'%'")
    )
    host.run("mariadb", feed="".join(grants).encode())


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def start_slurmdbd(hosts: Sequence[DrillHost], step_log: StepLog) -> None:
    """The first of the hosts is the one that will serve."""
    first, *others = hosts

    def start() -> None:
        first.start("slurmdbd")
        until(lambda: first.run("sacctmgr", "show", "cluster", limit=10), ANSWER_TIMEOUT, first)

    try:
        start()
    except Failed:
        if not libmariadb.killed_slurmdbd(first.journal("slurmdbd")):
            raise
        step_log.note("this root's libmariadb3 kills slurmdbd, so Debian 12's takes its place")
        for host in hosts:
            libmariadb.replace(host)
        start()
    for host in others:
        host.start("slurmdbd")


def add_qos(host: DrillHost, built: BuiltSite) -> None:
    _add(host, "qos", _named_qos(built))


def _named_qos(built: BuiltSite) -> list[str]:
    config = built.deployment.slurm_of("slurmctld")
    return named_qos(config) if config else []


def add_user(host: DrillHost, built: BuiltSite) -> None:
    """To the site's accounts, or else to made-up ones. It adds only what the database lacks."""

    def has_registered() -> None:
        if not host.run("sacctmgr", "--noheader", "show", "cluster").strip():
            raise Failed("slurmctld has not registered with slurmdbd")

    until(has_registered, ANSWER_TIMEOUT, host)
    ways = [access for access, _ in built.slurm_partitions]
    accounts = [access.account for access in ways if access.account]
    is_declared = declared_in(built).of("account")
    names = list(dict.fromkeys(accounts if is_declared and accounts else [_ACCOUNT, *accounts]))
    if not (is_declared and accounts):
        _add(host, "account", names)
    own = listed(host, "association", "account", f"user={USER}")
    if missing := [name for name in names if name.lower() not in own]:
        defaults = () if own else (f"defaultaccount={names[0]}", f"defaultwckey={_ACCOUNT}")
        host.run(
            "sacctmgr",
            "--immediate",
            "add",
            "user",
            USER,
            f"account={','.join(missing)}",
            *defaults,
        )
    rows = (row.split("|") for row in listed(host, "association", "account,qos", f"user={USER}"))
    has = {(account, qos) for account, allowed in rows for qos in allowed.split(",")}
    wanted = {((it.account or names[0]).lower(), it.qos.lower()) for it in ways if it.qos}
    for account, qos in sorted(wanted - has):
        whom = ("user", "where", f"name={USER}", f"account={account}")
        host.run("sacctmgr", "--immediate", "modify", *whom, "set", f"qos+={qos}")


def listed(host: DrillHost, kind: str, field: str, *conditions: str) -> list[str]:
    query = ("--noheader", "--parsable2", "show", kind, *conditions, f"format={field}")
    return host.run("sacctmgr", *query).splitlines()


def _add(host: DrillHost, kind: str, names: Iterable[str]) -> None:
    known = listed(host, kind, "name" if kind == "qos" else kind)
    if missing := [name for name in names if name.lower() not in known]:
        host.run("sacctmgr", "--immediate", "add", kind, ",".join(missing))
