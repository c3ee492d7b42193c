"""One host: namespaces on an overlay of the shared root. Its disk survives a power cut."""

import os
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from attrs import frozen

from hacfg.drill.errors import Failed, PermanentFailure, Stopped
from hacfg.drill.hosts.namespaces import PATH, TMP_DIR, OuterNamespaces, launch

DAEMON_OUTPUT = "/var/log/drill"

# Its arguments are the disk, the host's name, and pairs of a volume and its mount point.
# /proc/sys is read-only, or condor_master would tune the real kernel. A fresh /sys has no cgroups.
_FIRST_PROCESS = rf"""
read -r pid _ </proc/self/stat
mkdir -p "$1" && cd "$1" && mkdir -p upper work root
mount -t overlay -o lowerdir={TMP_DIR}/root,upperdir=upper,workdir=work overlay root
cd root && mkdir -p .outside
mount -t proc proc proc
echo "$2" >proc/sys/kernel/hostname
for shared in proc/sys proc/sysrq-trigger proc/irq proc/bus proc/fs; do
    [ ! -e $shared ] || mount --bind -o ro $shared $shared
done
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
for device in null:3 zero:5 full:7 random:8 urandom:9; do
    mknod -m 666 "dev/${{device%:*}}" c 1 "${{device#*:}}"
done
mknod -m 666 dev/tty c 5 0
mkdir -m 1777 run/lock dev/shm
mkdir dev/pts && mount -t devpts -o newinstance,ptmxmode=666 pts dev/pts && ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin && ln -s fd/1 dev/stdout && ln -s fd/2 dev/stderr
pivot_root . .outside && cd / && hash -r
shift 2
while [ $# -gt 0 ]; do
    mkdir -p "/.outside{TMP_DIR}/volumes/$1" "$2"
    mount --bind "/.outside{TMP_DIR}/volumes/$1" "$2"
    shift 2
done
umount -l /.outside && rmdir /.outside
mkdir -p {DAEMON_OUTPUT}
echo "$pid"
exec env --ignore-signal=CHLD sleep infinity </dev/null >/dev/null 2>&1
"""
# These would reach the real machine.
_DROPPED_CAPABILITIES = "-sys_module,-sys_time,-sys_rawio,-sys_boot"
_TIMED_OUT = (-signal.SIGKILL, 128 + signal.SIGKILL)


@frozen
class CommandResult:
    command: str
    status: int
    output: str
    errors: str

    def __bool__(self) -> bool:
        return self.status == 0

    @property
    def error_summary(self) -> str:
        if self.status in _TIMED_OUT:
            return f"{self.command} did not answer"
        lines = [line.strip() for line in (self.errors or self.output).splitlines() if line.strip()]
        return " / ".join(lines[:4]) or f"{self.command} exited with {self.status}"


def enter_command(pid: int) -> list[str]:
    """What to put before a command to run it, as root, in the host whose first process this is."""
    return [
        *("nsenter", f"--target={pid}", "--mount", "--uts", "--ipc", "--net", "--pid"),
        *("--root", "--wd", "setpriv", f"--bounding-set={_DROPPED_CAPABILITIES}"),
        *("env", "--ignore-environment", f"PATH={PATH}", "HOME=/root"),
    ]


def as_account(user: str, group: str = "") -> list[str]:
    script = """
        user=$1 group=${2:-$(id -g "$1")}; shift 2
        export USER="$user" LOGNAME="$user" HOME="$(getent passwd "$user" | cut -d: -f6)"
        exec setpriv --reuid="$user" --regid="$group" --init-groups "$@"
    """
    return ["sh", "-ec", script, "sh", user, group]


class Machine:
    def __init__(self, namespaces: OuterNamespaces, name: str, volumes: Mapping[str, str]) -> None:
        """`volumes` has the mount point of each folder that it shares with other hosts."""
        self.namespaces, self.name = namespaces, name
        self.pid: int | None = None
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        self._variables: list[str] = []
        self._volumes = sorted(volumes.items(), key=lambda pair: len(pair[1]))

    def power_on(self) -> int:
        self._boot, self.pid = launch(
            [
                *("nsenter", f"--target={self.namespaces.pid}", "--mount", "--pid"),
                *("unshare", "--mount", "--uts", "--ipc", "--net", "--pid", "--kill-child"),
                *("sh", "-ec", f"umask 022; {_FIRST_PROCESS}", "sh"),
                *(f"{TMP_DIR}/disks/{self.name}", self.name),
                *(word for pair in self._volumes for word in pair),
            ]
        )
        assert self._boot.stdin
        self._boot.stdin.close()
        self.namespaces.children.append(self._boot)
        return self.pid

    def power_off(self) -> None:
        assert self.pid
        pid, self.pid, self.daemons = self.pid, None, {}
        os.kill(pid, signal.SIGKILL)  # the kernel then kills the rest
        self._boot.wait()

    def _inside(self, command: Sequence[str]) -> list[str]:
        if not self.namespaces.is_open:
            raise Stopped
        if not self.pid:
            raise Failed(f"{self.name} is down")
        return [*enter_command(self.pid), *self._variables, *command]

    def attempt(
        self, *command: str, user: str = "", feed: bytes = b"", limit: int = 60
    ) -> CommandResult:
        account = as_account(user) if user else []
        done = subprocess.run(
            self._inside(["timeout", "--signal=KILL", str(limit), *account, *command]),
            input=feed,
            env={"PATH": PATH},
            umask=0o022,
            capture_output=True,
            start_new_session=True,
        )
        output, errors = (each.decode(errors="replace") for each in (done.stdout, done.stderr))
        program = next(word for word in command if word != "env" and "=" not in word)
        return CommandResult(program, done.returncode, output, errors)

    def run(self, *command: str, user: str = "", feed: bytes = b"", limit: int = 60) -> str:
        done = self.attempt(*command, user=user, feed=feed, limit=limit)
        if not done:
            raise Failed(f"on {self.name}: {done.error_summary}")
        return done.output

    def spawn(self, name: str, *command: str) -> None:
        """Starts a daemon that stays in the foreground, and keeps what it prints."""
        logged = ["sh", "-c", 'exec "$@" >>"$0" 2>&1', f"{DAEMON_OUTPUT}/{name}.log", *command]
        self.daemons[name] = subprocess.Popen(
            self._inside(logged),
            env={"PATH": PATH},
            umask=0o022,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.namespaces.children.append(self.daemons[name])

    def check_daemons(self) -> None:
        for name, daemon in list(self.daemons.items()):
            if (status := daemon.poll()) is not None and self.namespaces.is_open:
                how = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
                raise PermanentFailure(f"{name} on {self.name} {how}")

    def read(self, path: str) -> str:
        """Empty if there is no such file."""
        return self.attempt("cat", "--", path).output

    def write(self, path: str, content: bytes, owner: str = "root", mode: int = 0o644) -> None:
        script = 'mkdir -p "$1"; rm -f "$2"; cat >"$2"; chown "$3:" "$2"; chmod "$4" "$2"'
        arguments = (str(PurePosixPath(path).parent), path, owner, f"{mode:o}")
        self.run("sh", "-ec", script, "sh", *arguments, feed=content)

    def export(self, variables: Mapping[str, str]) -> None:
        """Sets variables for every command here from now on, and for login shells."""
        self._variables = [f"{name}={value}" for name, value in variables.items()]
        if variables:
            line = shlex.join(["export", *self._variables])
            self.write("/etc/profile.d/drill.sh", f"{line}\n".encode())

    def use_hosts_file(self, hosts_file: str) -> None:
        """Also turns DNS off, since no server would answer."""
        self.write("/etc/hosts", hosts_file.encode())
        self.write("/etc/hostname", f"{self.name}\n".encode())
        self.write("/etc/resolv.conf", b"")
        self.run("sed", "-i", "s/^hosts:.*/hosts: files/", "/etc/nsswitch.conf")

    def processes(self) -> dict[int, list[str]]:
        """The command line of each, by its id on this host."""
        if not self.namespaces.is_open:
            raise Stopped
        found = {}
        for entry in Path(f"/proc/{self.pid}/root/proc").glob("[0-9]*") if self.pid else ():
            with suppress(OSError):  # it has just ended
                found[int(entry.name)] = os.fsdecode((entry / "cmdline").read_bytes()).split("\0")
        return found

    def runs(self, program: str) -> bool:
        return any(line[0].rpartition("/")[2] == program for line in self.processes().values())
