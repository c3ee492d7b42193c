"""The Debian root that every host runs: made once, cached, and never changed by a drill."""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import frozen

from hacfg.deployment.units import UNITS
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.hosts.namespaces import PATH
from hacfg.model.version import PATTERN, Version

# What boots a host, and lets an admin and Ansible in.
_SYSTEM_PACKAGES = "systemd systemd-sysv dbus openssh-server sudo python3 iproute2 nftables procps"
# Debian names a service's package as its unit.
SLURM_PACKAGES = (
    "slurm-client",
    "slurm-wlm-basic-plugins",
    "slurm-wlm-jwt-plugin",
    "mariadb-server",
)
_SCHEDULERS = (*UNITS, *SLURM_PACKAGES)
_INSTALL = """
root=$1 suite=$2 mirror=$3; shift 3
# The script of sid is that of every suite.
[ -d "$root" ] || debootstrap --variant=minbase "$suite" "$root" "$mirror" sid
printf '#!/bin/sh\\nexit 101\\n' >"$root/usr/sbin/policy-rc.d" # no package may start its service
chmod +x "$root/usr/sbin/policy-rc.d"
mount -t proc proc "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
export DEBIAN_FRONTEND=noninteractive
# Testing's index expires in a week. Whether a mirror may lag that far is up to this machine's apt.
check=true; eval "$(apt-config shell check Acquire::Check-Valid-Until/b 2>/dev/null)"
chroot "$root" apt-get -o "Acquire::Check-Valid-Until=$check" update
chroot "$root" apt-get install -y --no-install-recommends "$@"
chroot "$root" apt-get clean
"""
# A line of output that starts each stage, and what to call the stage.
_STAGES = {
    "I: Retrieving": "downloading the base system",
    "I: Extracting": "unpacking the base system",
    "I: Configuring": "configuring the base system",
    "Get:": "downloading the schedulers",
    "Unpacking": "unpacking the schedulers",
    "Setting up": "configuring the schedulers",
}
_PASSED_ON = ("http_proxy", "https_proxy", "no_proxy")


def cache_folder() -> Path:
    return Path(os.environ.get("HACFG_CACHE") or "/var/cache/hacfg").absolute()


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """Makes a folder once, under a lock, and gives it its name only when it is complete."""
    folder = cache_folder() / name
    unfinished = folder.with_name(f"{name}.partial")
    if folder.is_dir():
        return folder
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # a root has setuid programs
    with folder.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            _remove(unfinished)
            try:
                make(unfinished)
                unfinished.rename(folder)
            finally:
                _remove(unfinished)
    return folder


def _remove(folder: Path) -> None:
    subprocess.run(["rm", "-rf", "--one-file-system", "--", folder], check=True)


@frozen
class Debian:
    """A release of Debian to make a root of."""

    number: int
    suite: str  # as debootstrap knows it
    packages: Sequence[str] = _SCHEDULERS

    @property
    def system(self) -> str:
        """As a site's `os` names it."""
        return f"debian{self.number}"

    @property
    def folder(self) -> Path:
        """Earlier releases of hacfg kept a root without systemd in `debian13`."""
        return cache_folder() / f"{self.system}-systemd"

    def root(self, say: Callable[[str], None]) -> Path:
        """Makes it, unless it is in the cache."""
        return cached(self.folder.name, partial(self._make, say))

    def complete(self, say: Callable[[str], None]) -> None:
        """Makes it, or adds what a root of an earlier hacfg lacks. No drill may be using it."""
        if missing := sorted({*self.packages} - installed(self.root(say)).keys()):
            self._install(say, self.folder, missing)

    def _make(self, say: Callable[[str], None], folder: Path) -> None:
        if not shutil.which("debootstrap", path=PATH):
            message = "making the hosts' root needs `debootstrap`, which is missing"
            fix = f"install debootstrap, or give a Debian {self.number} root with --rootfs"
            raise DrillSetupError(message, fix)
        say(f"making a Debian {self.number} root in {folder.parent}, once: a few minutes, and 1 GB")
        self._install(say, folder, [*_SYSTEM_PACKAGES.split(), *self.packages])

    def _install(self, say: Callable[[str], None], folder: Path, packages: list[str]) -> None:
        stages = dict(_STAGES)

        def follow(line: str) -> None:
            for start in [start for start in stages if line.startswith(start)]:
                say(f"  {stages.pop(start)}")

        arguments = [str(folder), self.suite, os.environ.get("HACFG_MIRROR", ""), *packages]
        run_online(f"make a Debian {self.number} root", _INSTALL, arguments, follow)


DEBIAN_13 = Debian(13, "trixie")
DEBIAN_14 = Debian(14, "forky")


def release_for(systems: Iterable[str]) -> Debian:
    """The release whose root stands in for hosts that have these systems."""
    return DEBIAN_14 if set(systems) == {DEBIAN_14.system} else DEBIAN_13


def release_of(root: Path) -> Debian:
    """Goes by the codename, since testing has no number yet. Any other root counts as Debian 13."""
    with suppress(OSError):
        words = (root / "usr/lib/os-release").read_text(errors="replace").split()
        if f"VERSION_CODENAME={DEBIAN_14.suite}" in words:
            return DEBIAN_14
    return DEBIAN_13


def run_online(
    purpose: str, script: str, arguments: Sequence[str], follow: Callable[[str], None] | None = None
) -> None:
    """Runs a script that has the machine's network, and leaves no mount or process if killed."""
    unshare = ["unshare", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc"]
    with subprocess.Popen(
        ["setpriv", "--pdeathsig=KILL", *unshare, "sh", "-ec", script, "sh", *arguments],
        env={"PATH": PATH, **{name: os.environ[name] for name in _PASSED_ON if name in os.environ}},
        umask=0o022,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        assert process.stdout
        lines = []
        try:
            for line in process.stdout:
                lines.append(line)
                if follow:
                    follow(line)
        except BaseException:
            process.kill()
            process.stdout.read()  # ends when the last process in the namespaces has
            raise
    if process.returncode:
        fix = "check the network and the free space; HACFG_MIRROR names another Debian mirror"
        raise DrillSetupError(f"cannot {purpose}:\n{''.join(lines[-8:]).rstrip()}", fix)


def installed(root: Path) -> dict[str, Version | None]:
    """The root's packages, each with its upstream release."""
    try:
        status = (root / "var/lib/dpkg/status").read_text(errors="replace")
    except OSError as failure:
        fix = "give the top folder of a Debian system, or leave out --rootfs"
        raise DrillSetupError(f"`{root}` is not a Debian root: {failure.strerror}", fix) from None
    packages = {}
    for paragraph in status.split("\n\n"):
        fields = dict(re.findall(r"^(Package|Status|Version): (.*)$", paragraph, re.MULTILINE))
        if fields.get("Status", "").endswith(" installed"):
            release = re.match(rf"(?:\d+:)?({PATTERN})", fields["Version"])
            packages[fields["Package"]] = Version(release[1]) if release else None
    return packages
