"""Throw-away hosts that run the real Slurm and munge on a generated folder.

Each is one of the drill's machines, in namespaces of its own, on a root from `.ci/make-roots`.
"""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from hacfg.drill.errors import Failed, PermanentFailure
from hacfg.drill.hosts import accounts
from hacfg.drill.hosts.machine import Machine
from hacfg.drill.hosts.namespaces import OuterNamespaces
from hacfg.drill.hosts.rootfs import DEBIAN_14, cache_folder, release_of
from hacfg.drill.overlay import drop_in
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from tests.support.programs import require


@dataclass(frozen=True)
class Release:
    os: str
    slurm: str

    def __str__(self):
        return self.slurm

    @property
    def root(self):
        root = cache_folder() / f"{self.os}-systemd"
        require(os.name == "posix" and os.geteuid() == 0, "root, to make namespaces")
        require(root.is_dir(), f"{root}, which `.ci/make-roots --testing` makes")
        return root.resolve()

    def adopt(self, site):
        """The text of a site that was written for Debian 13, moved to this release."""
        return site.replace("debian13", self.os).replace('"24.11"', f'"{self.slurm}"')


BOOKWORM = Release("debian12", "22.05")
TRIXIE = Release("debian13", "24.11")
FORKY = Release("debian14", "26.05")
RELEASES = (BOOKWORM, TRIXIE, FORKY)

_HARMLESS = re.compile(
    r"state file|state save file|may be lost"  # a first start
    r"|MailProg|(?i:pmix)|gathered, but not stored"  # what the roots lack
    r"|Network is unreachable"  # the other hosts
    r"|plugstack.conf"  # Debian's own, which a configless controller cannot serve
    r"|High latency for 1000 calls to gettimeofday"  # pre-empted while it timed the clock
)
_SECRETS = {"slurmdbd-password": "StoragePass=only-for-tests\n"}


class Stopped(AssertionError):
    """A daemon ended by itself. The message is its log."""


class Host:
    def __init__(self, root, name):
        self.name, self._namespaces = name, OuterNamespaces(root)
        self.machine = Machine(self._namespaces, name, {})
        self.pid = str(self.machine.power_on())
        self.machine.use_hosts_file("127.0.0.1 localhost\n")
        self.ip("link", "set", "lo", "up")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._namespaces.close()

    def attempt(self, *command, feed=""):
        done = self.machine.attempt(*map(str, command), feed=feed.encode())
        return subprocess.CompletedProcess(command, done.status, done.output, done.errors)

    def run(self, *command, feed=""):
        done = self.attempt(*command, feed=feed)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def read(self, path):
        return self.machine.read(path)

    def write(self, path, text, owner="root", mode="0644"):
        self.machine.write(path, text.encode(), owner, int(mode, 8))

    def ip(self, *arguments):
        subprocess.run(["nsenter", f"--target={self.pid}", "--net", "ip", *arguments], check=True)

    def know(self, addresses):
        """Stands in for DNS."""
        lines = "".join(f"{address} {name}\n" for name, address in addresses.items())
        self.write("/etc/hosts", self.read("/etc/hosts") + lines)

    def add_devices(self, *paths):
        """Slurm takes any character device for a GPU."""
        for minor, path in enumerate(paths):
            self.run("mknod", "-m", "666", path, "c", 195, minor)

    def do_without_cgroups(self):
        """The machine's own tree stays out of reach. In 26.05 even cgroup/v1 looks for it."""
        plugin = "disabled" if release_of(self._namespaces.root) is DEBIAN_14 else "cgroup/v1"
        self.run("sed", "-i", f"s,=autodetect,={plugin},", "/etc/slurm/cgroup.conf")

    def install(self, built):
        """Gives the host what the manifest lists for it, and nothing else."""
        manifest, name = built.manifest, built.folders[self.name]
        folder = manifest["folders"][name]
        users = manifest.get("users", {}).items()
        accounts.make(self.machine, {n: (u["uid"], u.get("gid", u["uid"])) for n, u in users})
        for path, wanted in folder.get("directories", {}).items():
            self.run("install", "-d", "-o", wanted["owner"], "-m", wanted["mode"], path)
        for stored, file in folder["files"].items():
            self.write(file["path"], built.text(f"{name}/{stored}"), file["owner"], file["mode"])
        for path, secret in folder.get("secrets", {}).items():
            text = _SECRETS.get(secret["kind"], "only for tests " * 8)
            self.write(path, text, secret["owner"], secret["mode"])
        return folder["services"]

    def start(self, service):
        """Slurm's daemons are not waited for: `wait_for` tells how they fared."""
        if service != "munge":  # Slurm 22.05 prints nothing to the journal's socket
            output = f"[Service]\nStandardOutput=append:/var/log/{service}.out\n"
            self.write(drop_in(service, "output"), output)
        try:
            self.machine.start(service, wait=service == "munge")
        except Failed as failure:
            raise AssertionError(failure) from None

    def log(self, daemon):
        return self.read(f"/var/log/{daemon}.out")

    def wait_for(self, daemon, words):
        def has_said_them():
            if words not in (log := self.log(daemon)):
                raise Failed(log)

        try:
            until(has_said_them, ANSWER_TIMEOUT, self.machine)
        except PermanentFailure:
            raise Stopped(self.log(daemon)) from None

    def start_controller(self):
        """The roots have no slurmdbd, so the lines that name it are the one thing left out."""
        self.run("sed", "-Ei", "/^AccountingStorage/d", "/etc/slurm/slurm.conf")
        self.start("slurmctld")
        self.wait_for("slurmctld", "Running as primary controller")

    def complaints(self, daemon):
        """The errors that it has logged, but for those that say nothing of hacfg's files."""
        errors = (line for line in self.log(daemon).splitlines() if "error:" in line)
        return [line for line in errors if not _HARMLESS.search(line)]

    def config(self):
        text = self.run("scontrol", "show", "config")
        return dict(re.findall(r"^(\S+) *= (.*?) *$", text, re.MULTILINE))

    def show(self, kind):
        """The nodes, partitions or switches that slurmctld has, by name."""
        lines = self.run("scontrol", "--oneliner", "--all", "--future", "show", kind).splitlines()
        records = [dict(re.findall(r"(\w+)=(.*?)(?= +\w+=| *$)", line)) for line in lines]
        return {next(iter(record.values())): record for record in records if record}


@contextmanager
def controller(release, built, name, address, others=None):
    """A host on which munged and slurmctld are up. `others` are the names that must resolve."""
    with Host(release.root, name) as host:
        host.ip("address", "add", address, "dev", "lo")
        host.know(others or {})
        host.install(built)
        host.start("munge")
        host.start_controller()
        yield host


def holds(record, **wanted):
    assert {key: record.get(key) for key in wanted} == wanted
