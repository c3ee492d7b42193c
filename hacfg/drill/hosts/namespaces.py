"""The namespaces that hold every host of a drill: their disks, their bridge and their processes.

They exist only while their first process does. It waits on a pipe from hacfg, so the kernel removes
them all when hacfg ends, however it ends. The kernel does not remove a cgroup, so a keeper outside
them waits for that moment and does.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from hacfg.drill.errors import DrillSetupError

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
TMP_DIR = "/tmp"  # covered by a private tmpfs, so that no folder is made on the real disk
CGROUP = f"{TMP_DIR}/cgroup"

# Each host's systemd needs a cgroup. The drill's lies below the one that hacfg was started in, and
# is locked while in use, so that the next drill can remove one whose keeper was killed.
# The keeper starts in the root, which may lie under /tmp.
_KEEPER = f"""
mount -t tmpfs -o mode=700 hacfg-drill {TMP_DIR}
mkdir {TMP_DIR}/root {TMP_DIR}/cgroups
mount --no-canonicalize --bind . {TMP_DIR}/root
mount -o remount,bind,ro {TMP_DIR}/root
mount -t cgroup2 cgroup2 {TMP_DIR}/cgroups
cd {TMP_DIR}/cgroups
remove() {{ find "$1" -depth -type d -delete; }}
exec 8<. && flock 8
for old in hacfg-drill.*; do (flock -n 9 && remove "$old") 2>/dev/null 9<"$old" || :; done 2>&-
own=$(mktemp -d hacfg-drill.XXXXXXXX)
trap 'for _ in $(seq 100); do remove "$own" && break; sleep 0.1; done >/dev/null 2>&1' EXIT
exec 9<"$own" && flock 9 && exec 8<&-
ln -s "cgroups/$own" {CGROUP}
trap : PIPE
unshare --net --pid --kill-child sh -ec "$1" 9<&-
"""
# /proc is still the outer one, with outer ids.
_FIRST_PROCESS = """
read -r pid _ </proc/self/stat
echo "$pid"
read -r _
exec </dev/null >/dev/null 2>&1
while :; do sleep 86400; done
"""
_IN_THE_ROOT = 'mount --rbind /proc "$0/proc"; exec chroot "$0" "$@"'  # ip finds a host by /proc


def check_privileges() -> None:
    if sys.platform != "linux":
        fix = "run it on a Linux machine, as root"
        raise DrillSetupError("a drill needs Linux's namespaces", fix)
    if os.geteuid() != 0:
        fix = "run it with sudo; it changes none of this machine's networks, accounts or services"
        raise DrillSetupError("a drill needs root, to make its hosts out of namespaces", fix)
    for program in ("unshare", "nsenter", "mount", "pivot_root", "flock"):
        if not shutil.which(program, path=PATH):
            message = f"a drill needs `{program}`, which is missing"
            raise DrillSetupError(message, "install util-linux")


def launch(command: Sequence[str], cwd: Path | None = None) -> tuple[subprocess.Popen[bytes], int]:
    """Starts a process that prints its id once its namespaces are ready."""
    process = subprocess.Popen(
        command,
        cwd=cwd,
        env={"PATH": PATH},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # Ctrl-C is for hacfg alone
    )
    assert process.stdout
    output = process.stdout.readline()
    if not output.strip().isdigit():
        reason = (output + process.communicate()[0]).decode(errors="replace").strip()
        fix = "a container needs to be privileged, and the kernel needs overlayfs and cgroup2"
        raise DrillSetupError(f"cannot make namespaces: {reason}", fix)
    process.stdout.close()
    return process, int(output)


def finish(process: subprocess.Popen[bytes]) -> None:
    """Closes its input, and waits for its end."""
    with process:
        pass


class OuterNamespaces:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.is_open = True
        command = ["unshare", "--mount", "--cgroup", "sh", "-ec", _KEEPER, "sh", _FIRST_PROCESS]
        self._process, self.pid = launch(command, cwd=root)
        self.keeper = self._process.pid  # it ends last of all
        self.tmp_dir = Path(f"/proc/{self.pid}/root{TMP_DIR}")
        self.children: list[subprocess.Popen[bytes]] = []  # they end with it, and are waited for

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            finish(self._process)
            for child in self.children:
                finish(child)

    def leave_running(self) -> None:
        """From now on, only killing `pid` ends it."""
        assert self._process.stdin
        self.is_open = False
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(b"\n")

    def network_tool(self, name: str, package: str) -> list[str]:
        """The machine's own `ip` or `nft`, or else the root's."""
        if shutil.which(name, path=PATH):
            return [name]
        if any(os.path.lexists(f"{self.root}{folder}/{name}") for folder in PATH.split(":")):
            return ["unshare", "--mount", "sh", "-ec", _IN_THE_ROOT, str(self.root), name]
        raise DrillSetupError(f"this drill needs `{name}`, which is missing", f"install {package}")
