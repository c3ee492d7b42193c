"""The Debian root that every host runs: made once, cached, and never changed by a drill."""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from hacfg.deployment.units import UNITS
from hacfg.drill.errors import DrillSetupError
from hacfg.drill.hosts.namespaces import PATH
from hacfg.model.version import PATTERN, Version

_SUITE = "trixie"
_TOOLS = "slurm-client slurm-wlm-basic-plugins mariadb-server iproute2 nftables procps"
_PACKAGES = " ".join([*UNITS, _TOOLS])  # Debian names a service's package as its unit
_INSTALL = f"""
debootstrap --variant=minbase {_SUITE} "$1" ${{2:+"$2"}}
printf '#!/bin/sh\\nexit 101\\n' >"$1/usr/sbin/policy-rc.d" # no package may start its service
chmod +x "$1/usr/sbin/policy-rc.d"
mount -t proc proc "$1/proc"
mount --bind -o ro "$1/proc/sys" "$1/proc/sys"
export DEBIAN_FRONTEND=noninteractive
chroot "$1" sh -ec 'apt-get update; apt-get install -y --no-install-recommends {_PACKAGES}'
chroot "$1" apt-get clean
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
    partial = folder.with_name(f"{name}.partial")
    if folder.is_dir():
        return folder
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # a root has setuid programs
    with folder.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            _remove(partial)
            try:
                make(partial)
                partial.rename(folder)
            finally:
                _remove(partial)
    return folder


def _remove(folder: Path) -> None:
    subprocess.run(["rm", "-rf", "--one-file-system", "--", folder], check=True)


def default_root(say: Callable[[str], None]) -> Path:
    def make(folder: Path) -> None:
        if not shutil.which("debootstrap", path=PATH):
            message = "making the hosts' root needs `debootstrap`, which is missing"
            fix = "install debootstrap, or give a Debian 13 root with --rootfs"
            raise DrillSetupError(message, fix)
        say(f"making a Debian 13 root in {folder.parent}, once: a few minutes, and 1 GB")
        stages = dict(_STAGES)

        def follow(line: str) -> None:
            for start in [start for start in stages if line.startswith(start)]:
                say(f"  {stages.pop(start)}")

        arguments = [str(folder), os.environ.get("HACFG_MIRROR", "")]
        run_online("make a Debian 13 root", _INSTALL, arguments, follow)

    return cached("debian13", make)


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
