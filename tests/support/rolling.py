"""An admin who rolls a site out to real hosts: with the playbook, or with a plan's commands."""

import os
import re
from contextlib import contextmanager

import hacfg
from hacfg.drill.hosts.seat import SUDOER
from tests.support.repository import Repository
from tests.support.unprovisioned import unprovisioned

# The hosts share this machine's clock and hardware. To try another ansible-core, name its program.
SKIP = "clock,hardware"
PLAYBOOK = os.environ.get("ANSIBLE_PLAYBOOK", "ansible-playbook")
_VARIABLES = {
    "KEYS": "../keys",
    "ANSIBLE_PIPELINING": "true",
    "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
}


class Admin:
    def __init__(self, hosts, repository):
        self.hosts, self.repository, self.folder = hosts, repository, repository.folder

    def write(self, text, **files):
        """Builds the site, and makes any new secrets."""
        for name, content in files.items():
            (self.folder / name).write_text(content)
        self.repository.site.write_text(text)
        result = hacfg.build(self.repository.site, self.folder / "generated/t")
        assert result.ok, result.diagnostics
        assert self.repository.hacfg("keys", "site.hac", "--dir=../keys").returncode == 0

    def start(self, *flags, **variables):
        variables = {"keys": "../keys", "skip": SKIP, **variables}
        given = [f"--extra-vars=hacfg_{name}={value}" for name, value in variables.items()]
        tree = ("-i", "generated/t/inventory.yml", "generated/t/playbook.yml")
        command = (PLAYBOOK, *tree, "--become", *given, *flags)
        return self.hosts.seat.start(
            *command, login=SUDOER, cwd=self.folder, variables=_VARIABLES, limit=1500
        )

    def attempt(self, *flags, **variables):
        process = self.start(*flags, **variables)
        said = process.communicate()[0]
        print(said)
        assert "DEPRECATION" not in said
        assert "Traceback" not in said
        return process.returncode, said

    def play(self, *flags, **variables):
        status, said = self.attempt(*flags, **variables)
        assert status == 0
        return said

    def refusal(self, *flags, **variables):
        status, said = self.attempt(*flags, **variables)
        assert status == 2
        return said

    def type(self, command):
        """Runs a line of a plan, as root."""
        command += f" -e hacfg_skip={SKIP}" if command.startswith("ansible-playbook") else ""
        done = self.hosts.seat.attempt("sh", "-c", command, cwd=self.folder, variables=_VARIABLES)
        print(f"+ {command}\n{done.output}")
        return done

    def follow(self, plan):
        for command in plan.commands:
            assert self.type(command), command

    def disks(self, *names):
        listing = (
            "sh",
            "-c",
            "find /etc/slurm /etc/condor /etc/munge -printf '%p %u %m %T@\\n' -type f | sort",
        )
        return [self.hosts[name].run(*listing) for name in names]

    def pid(self, host, unit):
        return int(self.hosts[host].run("systemctl", "show", "--value", "--property=MainPID", unit))


def changed(said):
    """How many tasks changed each host."""
    return {host: int(count) for host, count in re.findall(r"(\w+) +: ok=\d+ +changed=(\d+)", said)}


@contextmanager
def admin_of(folder, text, files=None):
    """Of hosts that have only their packages."""
    (folder / "site").mkdir()
    for name, content in (files or {}).items():
        (folder / "site" / name).write_text(content)
    repository = Repository(folder / "site", text)
    with unprovisioned(repository.site) as hosts:
        admin = Admin(hosts, repository)
        admin.write(text)
        yield admin
