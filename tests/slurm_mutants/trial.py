"""Starts Slurm's daemons on one set of files. It runs on the test host, with that host's Python.

It is the first process of its own namespaces, so the daemons and the folders end with it.
It reads a `bench.request` on its input, and prints the daemon that refused, if any, and the logs.
"""

import json
import os
import pwd
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 20
# A daemon that says one of these has not given up yet, but will try the same in vain for long.
STUCK = re.compile(
    r"retrying in 1sec up to|Waiting for gres.conf file|Will try again in|Sleeping for"
    r"|Retrying connection|slurmctld running in background mode|Still don't know my ClusterID"
    r"|mysql_real_connect failed: 2|PersistInit msg: Protocol authentication error"
)
# The hardware of the nodes that the configs start a slurmd for.
HARDWARE = {"HWLOC_SYNTHETIC": "pack:2 core:4 pu:2"}


def mount_empty(folder, mode="777"):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"mode={mode}", "none", folder], check=True)


def add_users(names):
    known = {user.pw_name for user in pwd.getpwall()}
    with Path("/etc/passwd").open("a", encoding="utf-8") as users:
        for uid, name in enumerate(sorted(set(names) - known), 5000 + len(known)):
            users.write(f"{name}:x:{uid}:{uid}::/:/bin/sh\n")


def add_paths(kinds, owner, node_owner):
    """A top folder that is not the system's starts empty for each trial."""
    for top in {Path(*Path(path).parts[:2]) for path in kinds}:
        if not top.exists() or (top.is_dir() and not any(top.iterdir())):
            top.mkdir(exist_ok=True)
            mount_empty(top)
    for name, kind in sorted(kinds.items(), reverse=True):
        with suppress(OSError):  # no host could have it, as below a file
            if not Path(name).exists():
                make(Path(name), kind, node_owner if kind == "folder" else owner)


def make(path, kind, owner):
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "device":
        os.mknod(path, 0o20666, os.makedev(1, 3))
    elif kind == "plugins":
        path.symlink_to(next(Path("/usr/lib").glob("*/slurm-wlm")))
    elif kind == "munge":
        path.symlink_to("/run/munge/munge.socket.2")
    elif kind == "folder":
        path.mkdir()
    else:
        path.write_text("#!/bin/sh\n", encoding="utf-8")
        path.chmod(0o755)
    os.lchown(path, owner, -1)


def uid_of(name):
    return next((user.pw_uid for user in pwd.getpwall() if user.pw_name == name), 0)


def furnish(request):
    os.umask(0)
    mount_empty("/etc/slurm", "755")
    mount_empty("/var/spool", "755")
    mount_empty("/var/log")
    add_users(request["users"])
    add_paths(request["paths"], uid_of(request["account"]), uid_of(request["node_account"]))
    names = "".join(f"{address} {name}\n" for name, address in request["addresses"].items())
    Path("/etc/hosts").write_text(f"127.0.0.1 localhost\n{names}", encoding="utf-8")
    owners = {"slurmdbd.conf": request["database_account"], "slurm.key": request["account"]}
    for name, text in (request["files"] | {"slurm.key": "only for tests " * 8}).items():
        path = Path("/etc/slurm", name)
        path.write_text(text, encoding="utf-8")
        path.chmod(0o600 if name in owners else 0o644)
        os.chown(path, uid_of(owners.get(name)), -1)


class Daemon:
    def __init__(self, host, account, command):
        self.name, self._log = command[0], Path("/var/log", f"{command[0]}.out")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                ["unshare", "--uts", sys.executable, "-IS", __file__, host, account, *command],
                env=os.environ | HARDWARE,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
            )

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def starts(self, words):
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            if words in (log := self.log):
                return self.name != "slurmctld" or self._answers()
            if STUCK.search(log):
                break
            time.sleep(0.01)
        return False

    def _answers(self):
        """slurmctld loads some plugins after it has said that it runs, and only then serves."""
        ping = subprocess.Popen(["sdiag"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 2  # a name that does not resolve holds the caller up
        while ping.poll() is None and self.process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        return self.process.poll() is None


def become(host, account, *command):
    socket.sethostname(host)
    os.setuid(uid_of(account))
    os.execvp(command[0], command)


def main():
    request = json.load(sys.stdin)
    furnish(request)
    daemons, refuser = [], None
    for host, account, words, command in request["daemons"]:
        daemons.append(Daemon(host, account, command))
        if not daemons[-1].starts(words):
            refuser = daemons[-1]
            break
    refuser = next((each for each in daemons if each.process.poll() is not None), refuser)
    logs = {each.name: each.log for each in daemons}
    json.dump({"refuser": refuser and refuser.name, "logs": logs}, sys.stdout)


if __name__ == "__main__":
    (become if sys.argv[1:] else main)(*sys.argv[1:])
