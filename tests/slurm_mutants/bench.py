"""A host that starts the real slurmdbd, slurmctld and slurmd on one set of files after another.

It is given what the files name, so that few refusals are for what it lacks: the users, folders,
programs and devices, an address for each name, and a database that admits anyone.
"""

import json
import re
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hacfg.drill.hosts import libmariadb
from hacfg.slurm.values import expand_hosts
from tests.support.slurm import BOOKWORM, Host

_TRIAL = "/usr/local/lib/trial.py"
_ADDRESS, _NO_HOST = "10.77.0.1", "10.77.0.2"  # the backup controller is down
_PAIR = re.compile(r'(\w+)=("[^"\n]*"|\S+)')
_KINDS = {
    "plugins": "plugindir",
    "folder": r".*(?:dir|location|tmpfs|mountpoint)",
    "munge": "authinfo|accountingstoragepass",
    "device": r"(?:multiple)?files?",
    "file": ".*",
}
_DATABASE = """
install -d -o mysql /run/mysqld
set -- --user=mysql --datadir=/run/mysqld/data
mariadb-install-db "$@" --skip-test-db >/dev/null 2>&1
setsid mariadbd "$@" --skip-grant-tables --skip-name-resolve --bind-address='*' \\
    --loose-innodb-snapshot-isolation=OFF >/dev/null 2>&1 </dev/null &
until mariadb-admin ping >/dev/null 2>&1; do sleep 0.1; done
"""
# What slurmctld adds to the database would make a later weight valid.
_FORGET = "DELETE FROM slurm_acct_db.tres_table WHERE id > 1000"


@dataclass(frozen=True)
class Outcome:
    refuser: str | None  # the daemon that did not start
    logs: dict[str, str]

    @property
    def complaints(self):
        log = self.logs[self.refuser] if self.refuser else "\n".join(self.logs.values())
        return re.findall(r"(?:error|fatal): .*", log)


def _values(text, keys):
    pairs = _PAIR.findall(re.sub("#.*", "", text))
    return [value.strip('"') for key, value in pairs if re.fullmatch(keys, key.lower())]


def _expanded(text):
    with suppress(ValueError):
        return expand_hosts(text)[:64]
    return ()


def _last(text, key, default):
    return [default, *_values(text, key)][-1]


def _paths_in(value, kind):
    if kind == "plugins":
        return re.findall("(?<![^:])/[^:]*", value)
    is_one = value.startswith("/") and kind != "device"
    return [value] if is_one else re.findall(r"(?<![^=,])/(?:\[[^]]*\]|[^,\s])+", value)


def _paths(text, node):
    paths = {}
    for kind, keys in reversed(_KINDS.items()):
        for path in (path for value in _values(text, keys) for path in _paths_in(value, kind)):
            named = path.replace("%n", node).replace("%h", node)
            paths |= dict.fromkeys(_expanded(named) if kind == "device" else [named], kind)
    return {path: kind for path, kind in paths.items() if "*" not in path}  # not a file's name


def request(files):
    """Each daemon is on a host of the name that the files give it. slurmd's is the last node."""
    slurm, database = files["slurm.conf"], files.get("slurmdbd.conf", "")
    text = "\n".join(files.values())
    nodes = [name for it in _values(slurm, "nodename") for name in _expanded(it)]
    nodes = [name for name in nodes if name.lower() != "default"]
    hosts = _values(text, r".*(?:host|hostname|addr|nodename|machine|controller)")
    names = {name for it in hosts for part in re.split("[()]", it) for name in _expanded(part)}
    controllers = _values(slurm, "slurmctldhost") or _values(slurm, "controlmachine") or [""]
    controller = re.split("[(,]", controllers[0])[0] or "head1"
    backups = {part for each in controllers[1:] for part in re.findall("[^()]+", each)}
    node_account = _last(slurm, "slurmduser", "root")
    daemons = [(controller, "root", "Running as primary controller", ["slurmctld", "-Dv"])]
    if database:
        host = _last(database, "dbdhost", "") or "head1"
        daemons.insert(0, (host, "root", " started", ["slurmdbd", "-Dv"]))
    if nodes:
        command = ["slurmd", "-Dv", "-N", nodes[-1]]
        daemons.append((nodes[-1], node_account, "slurmd started on", command))
    return {
        "files": files,
        "daemons": [(host[:64], *rest) for host, *rest in daemons],
        "addresses": dict.fromkeys(sorted(names - {"localhost"} | {"head1"}), _ADDRESS)
        | dict.fromkeys(sorted(backups - {controller}), _NO_HOST),
        "users": [it for it in _values(text, "slurmd?user") if re.fullmatch(r"[^:,\s]+", it)],
        "account": _last(slurm, "slurmuser", "root"),
        "node_account": node_account,
        "database_account": _last(database, "slurmuser", "root"),
        "paths": _paths(text, nodes[-1] if nodes else ""),
    }


class Bench:
    def __init__(self, host):
        self._host, self._has_database = host, False

    def start(self, files):
        if "slurmdbd.conf" in files:
            self._reset_database()
        apart = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
        answer = self._host.run(*apart, "python3", "-IS", _TRIAL, feed=json.dumps(request(files)))
        return Outcome(**json.loads(answer))

    def _reset_database(self):
        machine = self._host.machine
        if self._has_database:
            self._host.attempt("mariadb", "--execute", _FORGET)
            return
        if libmariadb.may_kill_slurmdbd(machine.namespaces.root):
            libmariadb.replace(machine)
        self._host.run("sh", "-ec", _DATABASE)
        self._has_database = True


def runs_slurmdbd(release):
    return release is not BOOKWORM  # its root has neither slurmdbd nor MariaDB


@contextmanager
def bench(release):
    with Host(release.root, "head1") as host:
        host.ip("address", "add", _ADDRESS, "dev", "lo")
        host.write("/etc/munge/munge.key", "only for tests " * 8, "munge", "0600")
        host.write(_TRIAL, Path(__file__).with_name("trial.py").read_text(encoding="utf-8"))
        host.start("munge")
        yield Bench(host)
