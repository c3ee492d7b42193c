"""An admin's seat: runs this machine's ssh, clush, Ansible and hacfg against the hosts.

Its commands see this machine's files, but the bridge's network, and an /etc/ssh, an /etc/hosts and
a home of their own. They end with the hosts.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from hacfg.drill.errors import DrillSetupError, Stopped
from hacfg.drill.hosts import accounts
from hacfg.drill.hosts.machine import CommandResult, Machine
from hacfg.drill.hosts.namespaces import PATH, OuterNamespaces, launch

ROOT, SUDOER = "root", "hacfg-admin"  # who may log in
FOLDER = "/run/seat"  # in memory, and seen only from the seat

_EXTRA = "pip install 'hacfg[drill]'"
_PROGRAMS = {"ssh": "install openssh-client", "ansible-playbook": _EXTRA, "clush": _EXTRA}
# A new /run also hides the sockets of this machine's name services and ssh agents.
_FIRST_PROCESS = f"""
read -r pid _ </proc/self/stat
mount -t proc proc /proc
mount -t tmpfs -o mode=755 run /run
mkdir -m 700 {FOLDER} && cd {FOLDER}
cat /dev/null >hosts && mount --bind hosts /etc/hosts
mount -t tmpfs -o mode=755 ssh /etc/ssh && cat /dev/null >/etc/ssh/ssh_config
[ ! -d ~root/.ssh ] || mount -t tmpfs -o mode=700 ssh ~root/.ssh
ssh-keygen -q -t ed25519 -N '' -f key
echo "$pid"
exec sleep infinity </dev/null >/dev/null 2>&1
"""
# No keepalive and no timeout: what is rehearsed has to bring its own.
_SSH_CONFIG = f"""\
User {{login}}
IdentityFile {FOLDER}/key
UserKnownHostsFile {FOLDER}/known_hosts
StrictHostKeyChecking accept-new
KexAlgorithms curve25519-sha256
LogLevel ERROR
"""
_AS_LOGIN = 'mount --bind "$HOME/ssh_config" /etc/ssh/ssh_config; cd "$0"; exec "$@"'
_ADMIT = f"""
usermod --home /var/lib/{SUDOER} --shell /bin/bash --password '*' {SUDOER}
install -d -o {SUDOER} /var/lib/{SUDOER}
echo '{SUDOER} ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/{SUDOER}
echo 'Defaults env_file=/etc/environment' >>/etc/sudoers.d/{SUDOER}
printf '%s\\n' "$1" >/etc/ssh/seat.pub
echo 'AuthorizedKeysFile /etc/ssh/seat.pub' >/etc/ssh/sshd_config.d/seat.conf
ssh-keygen -A
"""


def _search_path() -> str:
    """The programs that were installed with this hacfg come first, even under sudo."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", ""), PATH])


def check_programs() -> None:
    for program, fix in _PROGRAMS.items():
        if not shutil.which(program, path=_search_path()):
            raise DrillSetupError(f"a rehearsal needs `{program}`, which is missing", fix)


class Seat:
    def __init__(self, namespaces: OuterNamespaces, hosts_file: str) -> None:
        self._namespaces = namespaces
        enter = ("nsenter", f"--target={namespaces.pid}", "--net", "--pid")
        process, self._pid = launch([*enter, "unshare", "--mount", "sh", "-ec", _FIRST_PROCESS])
        assert process.stdin
        process.stdin.close()
        namespaces.children.append(process)
        self.folder = Path(f"/proc/{self._pid}/root{FOLDER}")  # FOLDER, as this process sees it
        (self.folder / "hosts").write_text(hosts_file)
        for login in (ROOT, SUDOER):
            home = self.folder / login
            home.mkdir()
            (home / "ssh_config").write_text(_SSH_CONFIG.format(login=login))
            (home / "ansible.cfg").touch()

    def admit_to(self, machine: Machine) -> None:
        """Gives a host the sudoer and the seat's key, and starts its sshd."""
        accounts.make(machine, {}, [SUDOER])
        machine.run("sh", "-ec", _ADMIT, "sh", (self.folder / "key.pub").read_text().strip())
        machine.start("ssh")

    def forget_hosts(self) -> None:
        """For after some have got new host keys."""
        (self.folder / "known_hosts").unlink(missing_ok=True)

    def start(
        self,
        *command: str,
        login: str = ROOT,
        cwd: str | Path = FOLDER,
        variables: Mapping[str, str] | None = None,
        limit: int = 600,
    ) -> subprocess.Popen[str]:
        """ssh logs in as `login`. The command's errors are mixed into its output."""
        if not self._namespaces.is_open:
            raise Stopped
        home = f"{FOLDER}/{login}"
        own = {"PATH": _search_path(), "HOME": home, "ANSIBLE_CONFIG": f"{home}/ansible.cfg"}
        own |= {"LC_ALL": "C.UTF-8", "TMPDIR": home}
        python = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
        return subprocess.Popen(
            [
                *("nsenter", f"--target={self._pid}", "--mount", "--net", "--pid"),
                *("unshare", "--mount", "sh", "-ec", _AS_LOGIN, str(Path(cwd).absolute())),
                *("timeout", "--signal=KILL", str(limit), *command),
            ],
            env={**python, **own, **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        )

    def attempt(
        self,
        *command: str,
        login: str = ROOT,
        cwd: str | Path = FOLDER,
        variables: Mapping[str, str] | None = None,
        limit: int = 600,
    ) -> CommandResult:
        process = self.start(*command, login=login, cwd=cwd, variables=variables, limit=limit)
        output, _ = process.communicate()
        return CommandResult(command[0], process.returncode, output, "")
