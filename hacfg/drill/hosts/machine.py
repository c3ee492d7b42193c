"""One host: systemd in namespaces, on an overlay of the root. Its disk survives a power cut."""

import io
import os
import shlex
import shutil
import signal
import subprocess
import tarfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from attrs import frozen

from hacfg.drill.errors import Failed, PermanentFailure, Stopped
from hacfg.drill.hosts.namespaces import CGROUP, PATH, TMP_DIR, OuterNamespaces, finish, launch

# These would reach the real machine: its kernel, clock and log.
_DROPPED_CAPABILITIES = (
    "-sys_module,-sys_time,-sys_rawio,-sys_boot,-syslog,-audit_control,-audit_read,-wake_alarm"
)
_IN_A_NEW_CGROUP = f"""
cgroup=$(mktemp -d {CGROUP}/XXXXXXXX); chmod 755 "$cgroup"; echo 0 >"$cgroup/cgroup.procs"
exec "$@"
"""
# A host starts only the units that a daemon relies on, and those that are enabled later.
_FIRST_BOOT = """
find /etc/systemd/system /usr/lib/systemd/system -path '*.target.wants/*' -type l \\
    ! -name 'systemd-journald*' ! -name systemd-tmpfiles-setup.service \\
    ! -name systemd-user-sessions.service ! -name dbus.socket -delete
rm -rf /usr/lib/systemd/system-generators /var/lib/dbus/machine-id /etc/machine-id
ln -sf /dev/null /etc/systemd/system/tmp.mount
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
"""
# Its arguments are the disk, the host's name, and pairs of a volume and its mount point.
# /proc/sys is read-only, or condor_master would tune the real kernel. Of the cgroups, a host sees
# only its own. It becomes systemd at a line on its input.
_FIRST_PROCESS = rf"""
read -r pid _ </proc/self/stat
[ -d "$1" ] || is_new=yes
mkdir -p "$1" && cd "$1" && mkdir -p upper work root
mount -t overlay -o lowerdir={TMP_DIR}/root,upperdir=upper,workdir=work overlay root
cd root && mkdir -p .outside
mount -t proc proc proc
echo "$2" >proc/sys/kernel/hostname
echo 512 >proc/sys/net/unix/max_dgram_qlen # as systemd would
for shared in proc/sys proc/sysrq-trigger proc/irq proc/bus proc/fs; do
    [ ! -e $shared ] || mount --bind -o ro $shared $shared
done
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
for device in null:3 zero:5 full:7 random:8 urandom:9; do
    mknod -m 666 "dev/${{device%:*}}" c 1 "${{device#*:}}"
done
mknod -m 666 dev/tty c 5 0
mkdir -m 1777 run/lock dev/shm
mkdir dev/pts && mount -t devpts -o newinstance,ptmxmode=666,gid=5 pts dev/pts
ln -s pts/ptmx dev/ptmx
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
if [ "$is_new" ]; then {_FIRST_BOOT} fi
echo "$pid"
read -r _
exec setpriv --bounding-set={_DROPPED_CAPABILITIES} env --ignore-environment container=hacfg \
    /lib/systemd/systemd --unit=multi-user.target </dev/null >/dev/null 2>&1
"""
_START_TIMEOUT = 120  # more than systemd gives a unit
_UNIT_STATE = "Id,ActiveState,SubState,Job,Result,ExecMainCode,ExecMainStatus"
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
    def timed_out(self) -> bool:
        return self.status in _TIMED_OUT

    @property
    def error_summary(self) -> str:
        if self.timed_out:
            return f"{self.command} did not answer"
        lines = [line.strip() for line in (self.errors or self.output).splitlines() if line.strip()]
        return " / ".join(lines[:4]) or f"{self.command} exited with {self.status}"


def enter_command(pid: int) -> list[str]:
    """What to put before a command to run it, as root, in the host whose first process this is."""
    return [
        *("nsenter", f"--target={pid}", "--mount", "--uts", "--ipc", "--net", "--pid"),
        *("--cgroup", "--root", "--wd", "setpriv", f"--bounding-set={_DROPPED_CAPABILITIES}"),
        *("env", "--ignore-environment", f"PATH={PATH}", "HOME=/root"),
    ]


def _as_account(user: str) -> list[str]:
    script = """
        user=$1; shift
        export USER="$user" LOGNAME="$user" HOME="$(getent passwd "$user" | cut -d: -f6)"
        exec setpriv --reuid="$user" --regid="$(id -g "$user")" --init-groups "$@"
    """
    return ["sh", "-ec", script, "sh", user]


def _how_it_ended(unit: Mapping[str, str]) -> str | None:
    """None if it runs, or is on its way."""
    if unit["SubState"] != "auto-restart" and (
        unit["Job"] or unit["ActiveState"] not in ("inactive", "failed")
    ):
        return None
    if unit["ExecMainCode"] == str(os.CLD_EXITED):
        return f"exited with {unit['ExecMainStatus']}"
    if unit["ExecMainCode"] != "0":
        return f"was killed by signal {unit['ExecMainStatus']}"
    return "is not running" if unit["Result"] == "success" else "did not start"


class Machine:
    def __init__(self, namespaces: OuterNamespaces, name: str, volumes: Iterable[str]) -> None:
        """`volumes` are the paths that it shares with the other hosts that have them."""
        self.namespaces, self.name = namespaces, name
        self.pid: int | None = None
        self.daemons: set[str] = set()  # the units that are meant to be running
        self._variables: list[str] = []
        self._volumes = sorted(set(volumes), key=len)

    def power_on(self) -> int:
        """Commands run from now on, but systemd waits for `boot`."""
        self._boot, self.pid = launch(
            [
                *("nsenter", f"--target={self.namespaces.pid}", "--mount", "--pid"),
                *("sh", "-ec", _IN_A_NEW_CGROUP, "sh", "unshare", "--cgroup", "--mount", "--uts"),
                *("--ipc", "--net", "--pid", "--kill-child"),
                *("sh", "-ec", f"umask 022; {_FIRST_PROCESS}", "sh"),
                *(f"{TMP_DIR}/disks/{self.name}", self.name),
                *(word for path in self._volumes for word in (quote(path, safe=""), path)),
            ]
        )
        self.namespaces.children.append(self._boot)
        return self.pid

    def boot(self) -> None:
        """Starts systemd, unless it runs. The enabled services may still be starting afterwards."""
        assert self._boot.stdin
        if not self._boot.stdin.closed:
            with self._boot.stdin as pipe:
                pipe.write(b"\n")
            script = "until [ -S /run/systemd/private ]; do sleep 0.02; done"
            script += "; systemctl start systemd-user-sessions"
            if not (done := self.attempt("sh", "-c", script, limit=_START_TIMEOUT)):
                raise PermanentFailure(f"systemd did not boot {self.name}: {done.error_summary}")

    def power_off(self) -> None:
        assert self.pid
        pid, self.pid, self.daemons = self.pid, None, set()
        os.kill(pid, signal.SIGKILL)  # the kernel then kills the rest
        finish(self._boot)

    def wipe(self) -> None:
        """While it is off. It next boots the root as it is."""
        shutil.rmtree(self.namespaces.tmp_dir / "disks" / self.name)

    def _inside(self, command: Sequence[str]) -> list[str]:
        if not self.namespaces.is_open:
            raise Stopped
        if not self.pid:
            raise Failed(f"{self.name} is down")
        return [*enter_command(self.pid), *self._variables, *command]

    def attempt(
        self, *command: str, user: str = "", feed: bytes = b"", limit: int = 60
    ) -> CommandResult:
        account = _as_account(user) if user else []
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

    def enable(self, *services: str) -> None:
        """They start at each boot from now on."""
        self.run("env", "SYSTEMCTL_SKIP_SYSV=1", "systemctl", "--root=/", "enable", *services)

    def start(self, service: str, *, wait: bool = True) -> None:
        """Also enables it. Without `wait`, `check_daemons` is what tells of a failure."""
        self.boot()
        self.enable(service)
        flags = () if wait else ("--no-block",)
        done = self.attempt("systemctl", "start", *flags, service, limit=_START_TIMEOUT)
        self.daemons.add(service)
        if not done:
            how = self._endings([service]).get(service, "did not start")
            lines = self.journal(service).splitlines() or [done.error_summary]
            raise PermanentFailure(f"{service} on {self.name} {how}: {lines[-1]}")

    def stop(self, service: str) -> None:
        self.daemons.discard(service)
        self.run("systemctl", "stop", service, limit=2 * _START_TIMEOUT)

    def journal(self, service: str) -> str:
        """What a service has printed since the boot."""
        script = 'journalctl --sync; journalctl --quiet --output=cat "_SYSTEMD_UNIT=$0.service"'
        return self.attempt("sh", "-c", script, service).output

    def check_daemons(self) -> None:
        for name, how in self._endings(sorted(self.daemons)).items():
            raise PermanentFailure(f"{name} on {self.name} {how}")

    def _endings(self, services: Sequence[str]) -> dict[str, str]:
        """How each of these ended, if it has."""
        if not services:
            return {}
        shown = self.attempt("systemctl", "show", "--all", f"--property={_UNIT_STATE}", *services)
        blocks = (block.splitlines() for block in shown.output.split("\n\n") if block)
        units = (dict(line.split("=", 1) for line in block) for block in blocks)
        return {u["Id"].removesuffix(".service"): how for u in units if (how := _how_it_ended(u))}

    def read(self, path: str) -> str:
        """Empty if there is no such file."""
        return self.attempt("cat", "--", path).output

    def write(self, path: str, content: bytes, owner: str = "root", mode: int = 0o644) -> None:
        """In one step, since a daemon that is starting may be reading it."""
        script = 'mkdir -p "$1"; new=$(mktemp "$1/.XXXXXXXX"); cat >"$new"; chown "$3:" "$new"'
        script += '; chmod "$4" "$new"; mv -fT "$new" "$2"'
        arguments = (str(PurePosixPath(path).parent), path, owner, f"{mode:o}")
        self.run("sh", "-ec", script, "sh", *arguments, feed=content)

    def write_all(self, files: Mapping[str, bytes]) -> None:
        """Writes files of root's that anyone may read, with one command."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path, content in files.items():
                entry = tarfile.TarInfo(path.lstrip("/"))
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        self.run("tar", "--extract", "--touch", "--directory=/", feed=packed.getvalue())

    def export(self, variables: Mapping[str, str]) -> None:
        """Adds variables for every command here from now on, and for logins."""
        if variables:
            self._variables += [f"{name}={value}" for name, value in variables.items()]
            profile, lines = shlex.join(["export", *self._variables]), "\n".join(self._variables)
            files = {"/etc/profile.d/drill.sh": profile, "/etc/environment": lines}
            self.write_all({path: f"{text}\n".encode() for path, text in files.items()})

    def use_hosts_file(self, hosts_file: str) -> None:
        """Also turns DNS off, since no server would answer."""
        files = {"/etc/hosts": hosts_file, "/etc/hostname": f"{self.name}\n"}
        files["/etc/resolv.conf"] = ""
        self.write_all({path: text.encode() for path, text in files.items()})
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
