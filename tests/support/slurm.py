"""Throw-away hosts that run the real Slurm and munge on a generated folder.

A host is a set of namespaces, with no way out, on an overlay of a root from `.ci/make-roots`.
"""

import os
import re
import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import require

ROOTS = Path(os.environ.get("HACFG_ROOTS") or "/var/cache/hacfg-roots")


@dataclass(frozen=True)
class Release:
    suite: str
    os: str
    slurm: str

    def __str__(self):
        return self.slurm

    @property
    def root(self):
        root = ROOTS / self.suite
        require(os.name == "posix" and os.geteuid() == 0, "root, to make namespaces")
        require(root.is_dir(), f"{root}, which .ci/make-roots makes")
        return root.resolve()

    def adopt(self, site):
        """The text of a site that was written for Debian 13, moved to this release."""
        return site.replace("debian13", self.os).replace('"24.11"', f'"{self.slurm}"')


BOOKWORM = Release("bookworm", "debian12", "22.05")
TRIXIE = Release("trixie", "debian13", "24.11")
RELEASES = (BOOKWORM, TRIXIE)

# Process 1 of a host. It ends, and takes all the others with it, when its input closes.
_BOOT = """
mount -t tmpfs -o mode=755 disk "$2" && cd "$2" && mkdir upper work root
mount -t overlay overlay -o "lowerdir=$1,upperdir=upper,workdir=work" root && cd root
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
for device in null:3 zero:5 random:8 urandom:9; do
    mknod -m 666 "dev/${device%:*}" c 1 "${device#*:}"
done
echo "$3" >/proc/sys/kernel/hostname
echo "127.0.0.1 localhost" >etc/hosts
sed -i 's/^hosts:.*/hosts: files/' etc/nsswitch.conf
ip link set lo up
exec chroot . bash -c 'echo up; read'
"""
_HARMLESS = re.compile(
    r"state file|state save file|may be lost"  # a first start
    r"|MailProg|(?i:pmix)|gathered, but not stored"  # what the roots lack
    r"|Network is unreachable"  # the other hosts
    r"|plugstack.conf"  # Debian's own, which a configless controller cannot serve
)
_SECRETS = {"slurmdbd-password": "StoragePass=only-for-tests\n"}


class Stopped(AssertionError):
    """A daemon ended by itself. The message is its log."""


class Host:
    def __init__(self, root, name):
        self.name = name
        self._daemons = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="hacfg-host-")
        namespaces = ["--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child"]
        self._unshare = subprocess.Popen(
            ["unshare", *namespaces, "bash", "-ec", _BOOT, "boot", root, self._scratch.name, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._unshare.stdout.readline() == b"up\n", "the host did not boot"
        parent = self._unshare.pid
        self.pid = Path(f"/proc/{parent}/task/{parent}/children").read_text().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._unshare.communicate()
        for daemon in self._daemons.values():
            daemon.wait()
        self._scratch.cleanup()

    def _inside(self, *command):
        enter = ["nsenter", f"--target={self.pid}", "--all", "--root", "--wd"]
        return [*enter, "env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", *map(str, command)]

    def attempt(self, *command, feed=""):
        return subprocess.run(
            self._inside(*command), input=feed, capture_output=True, text=True, timeout=60
        )

    def run(self, *command, feed=""):
        done = self.attempt(*command, feed=feed)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def read(self, path):
        """Nothing, if the file is missing."""
        return self.attempt("cat", path).stdout

    def write(self, path, text, owner="root", mode="0644"):
        script = 'mkdir -p "${1%/*}"; cat >"$1"; chown "$2:" "$1"; chmod "$3" "$1"'
        self.run("sh", "-ec", script, "write", path, owner, mode, feed=text)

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
        """The machine's own tree stays out of reach. Only cgroup/v2 looks for it when it loads."""
        self.run("sed", "-i", "s,=autodetect,=cgroup/v1,", "/etc/slurm/cgroup.conf")

    def install(self, built):
        """Gives the host what the manifest lists for it, and nothing else."""
        manifest, name = built.manifest, built.folders[self.name]
        folder = manifest["folders"][name]
        for account, user in manifest.get("users", {}).items():
            self._add_user(account, user["uid"], user.get("gid", user["uid"]))
        for path, wanted in folder.get("directories", {}).items():
            self.run("install", "-d", "-o", wanted["owner"], "-m", wanted["mode"], path)
        for stored, file in folder["files"].items():
            self.write(file["path"], built.text(f"{name}/{stored}"), file["owner"], file["mode"])
        for path, secret in folder.get("secrets", {}).items():
            text = _SECRETS.get(secret["kind"], "only for tests " * 8)
            self.write(path, text, secret["owner"], secret["mode"])
        return folder["services"]

    def _add_user(self, name, uid, gid):
        script = """
            if id "$1"; then groupmod -g "$3" "$1"; usermod -u "$2" "$1"
            else groupadd -g "$3" "$1"; useradd -u "$2" -g "$3" "$1"; fi
        """
        self.run("sh", "-ec", script, "add-user", name, uid, gid)

    def start(self, service):
        """Stands in for systemd: follows the packaged unit and the generated drop-in."""
        text = self.read(f"/lib/systemd/system/{service}.service")
        text += self.read(f"/etc/systemd/system/{service}.service.d/hacfg.conf")
        unit = dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))
        self.run("test", "-e", unit.get("ConditionPathExists") or "/")
        user = unit.get("User", "root")
        group = unit.get("Group") or self.run("id", "-gn", user).strip()
        environment = []
        if folder := unit.get("RuntimeDirectory"):
            self.run("install", "-d", "-o", user, "-g", group, f"/run/{folder}")
            environment = [f"RUNTIME_DIRECTORY=/run/{folder}"]
        environment += shlex.split(self.read(unit["EnvironmentFile"].lstrip("-")), comments=True)
        account = ["setpriv", f"--reuid={user}", f"--regid={group}", "--init-groups"]
        line = unit["ExecStart"].replace("--systemd", "-D")
        if unit["Type"] == "forking":
            self.run(*environment, *account, "sh", "-fc", line)
        else:
            self.spawn(service, *environment, *account, "sh", "-fc", f"exec {line}")

    def spawn(self, name, *command):
        with Path(self._scratch.name, name).open("w") as log:
            self._daemons[name] = subprocess.Popen(
                self._inside(*command), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def log(self, daemon):
        return Path(self._scratch.name, daemon).read_text()

    def wait_for(self, daemon, words):
        deadline = time.monotonic() + 30
        while words not in self.log(daemon):
            if self._daemons[daemon].poll() is not None:
                raise Stopped(self.log(daemon))
            assert time.monotonic() < deadline, self.log(daemon)
            time.sleep(0.02)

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
