"""Sets up accounting as the site's admin would: a database, and the drill's user in it."""

from collections.abc import Iterable, Sequence
from functools import partial

from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.errors import Failed
from hacfg.drill.hosts import libmariadb
from hacfg.drill.hosts.machine import DAEMON_OUTPUT
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.drill.step_log import StepLog
from hacfg.native.secrets import PASSWORD
from hacfg.slurm.services import SLURMDBD_CONF

_ACCOUNT = "drill"


def start_database(cluster: Cluster, host: DrillHost) -> None:
    config = cluster.built.deployment.slurm_of("slurmdbd")
    assert config
    option = partial(config.assumed, file=SLURMDBD_CONF)
    port = [f"--port={option('StoragePort')}"] if option("StoragePort").strip("0") else []
    host.run("install", "-d", "-o", "mysql", "/run/mysqld")
    host.spawn(
        "mariadb", "mariadbd", "--user=mysql", "--bind-address=*", "--skip-name-resolve", *port
    )
    until(lambda: host.run("mariadb-admin", "ping"), ANSWER_TIMEOUT, host)

    password_file = (cluster.provisioner.secret(PASSWORD) or b"").decode()
    password = password_file.rpartition("StoragePass=")[2].strip() or option("StoragePass")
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
        if not libmariadb.killed_slurmdbd(first.read(f"{DAEMON_OUTPUT}/slurmdbd.log")):
            raise
        step_log.note("this root's libmariadb3 kills slurmdbd, so Debian 12's takes its place")
        for host in hosts:
            libmariadb.replace(host)
        first.run("rm", f"{DAEMON_OUTPUT}/slurmdbd.log")
        start()
    for host in others:
        host.start("slurmdbd")


def add_user(host: DrillHost, accounts: Iterable[str], qos: Sequence[str]) -> None:
    def has_registered() -> None:
        if not host.run("sacctmgr", "--noheader", "show", "cluster").strip():
            raise Failed("slurmctld has not registered with slurmdbd")

    until(has_registered, ANSWER_TIMEOUT, host)
    names = ",".join(dict.fromkeys([_ACCOUNT, *accounts]))
    host.run("sacctmgr", "--immediate", "add", "account", names)
    rights = (f"account={names}", f"defaultaccount={_ACCOUNT}", f"qos={','.join(['normal', *qos])}")
    host.run("sacctmgr", "--immediate", "add", "user", USER, *rights, f"defaultwckey={_ACCOUNT}")
