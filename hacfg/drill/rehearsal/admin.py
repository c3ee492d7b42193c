"""What an admin does: prepares the hosts for a change, and takes the plan's steps."""

import json
import os
import shlex
import shutil
from functools import partial
from pathlib import Path

from hacfg import keys
from hacfg.diagnostics.secrecy import masked
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.errors import Failed
from hacfg.drill.hosts import accounts
from hacfg.drill.hosts.rootfs import installed, release_of
from hacfg.drill.hosts.seat import FOLDER, ROOT, SUDOER, Seat
from hacfg.drill.log_excerpts import LogLine
from hacfg.drill.provision import Provisioner
from hacfg.drill.rehearsal.images import Images
from hacfg.drill.rehearsal.request import Request, Way
from hacfg.drill.retry import together
from hacfg.drill.selection import HostSelection, HostSpec
from hacfg.drill.step_log import StepLog
from hacfg.munge.services import MUNGE
from hacfg.output.rollout.groups import IMAGES
from hacfg.plan import Plan
from hacfg.plan.playbook.look import Record
from hacfg.plan.playbook.tree import Tree
from hacfg.plan.rollout.shell import PrintedStep
from hacfg.plan.rollout.steps import STATE_FOLDER

_COMMAND_TIMEOUT = 1800  # a drain ends soon, since the rehearsal lets its jobs finish
_DYNAMIC_HOSTS = "dynamic-hosts.json"
_SKIPPED_CHECKS = "clock,hardware"
_VARIABLES = {
    "KEYS": f"{FOLDER}/keys",
    "ANSIBLE_PIPELINING": "true",  # the same modules, in a third of the ssh commands
    "ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml",
    "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
}
_LINES_SHOWN = 18


class Admin:
    def __init__(self, cluster: Cluster, new: BuiltSite, after: HostSelection) -> None:
        """Makes the secrets that are new, beside those that the cluster has."""
        self._cluster, self._new, self._after = cluster, new, after
        self._earlier = Tree(cluster.built.manifest, cluster.built.files)
        self.seat = Seat(cluster.namespaces, after.addresses.as_hosts_file())
        folder = self.seat.folder / "keys"
        if cluster.provisioner.keys.exists():
            shutil.copytree(cluster.provisioner.keys, folder)
        self.provisioner = Provisioner(new, after, folder)
        self.images = Images(cluster, new, after, self.provisioner, self.seat)

    def prepare_hosts(self) -> None:
        pairs = zip(self._cluster.hosts, self._after.hosts, strict=True)
        together(partial(self._prepare, host, spec) for host, spec in pairs)

    def _prepare(self, host: DrillHost, spec: HostSpec) -> None:
        """As if the packages of its new services had been installed, after their accounts."""
        old = host.spec.folder
        if spec.folder and spec.folder.image and not old:
            return  # it does not answer until it boots its image
        in_use = {each.owner for each in old.contents} if old else set()
        users = {u.name: (u.uid, u.gid) for u in self._new.manifest.users if u.name not in in_use}
        owners = {each.owner for each in spec.folder.contents} if spec.folder else set()
        accounts.make(host, users, owners)
        overlay = self._cluster.overlay_for(self._new, spec)
        overlay.install(host)
        overlay.make_devices(host)
        if spec.group and spec.group.runs(MUNGE.name) and MUNGE.name not in host.services:
            host.write("/etc/munge/munge.key", os.urandom(128), MUNGE.name, 0o600)
            host.start(MUNGE.name)
        self.seat.admit_to(host)
        if old and not old.image:
            # The playbook would have left this, by which it removes what a host no longer gets.
            record = Record.of(old, self._earlier.fetched_by(old))
            host.write(f"{STATE_FOLDER}/installed.json", record.as_json(), mode=0o600)

    def roll_out(self, plan: Plan, request: Request, way: Way, step_log: StepLog) -> None:
        if way is Way.PLAYBOOK:
            assert plan.playbook
            if request.rotating:
                keys.rotate(
                    self._new.manifest, self.provisioner.keys, request.rotating, self._new.trust
                )
            self._take(PrintedStep("Run the playbook", [plan.playbook]), SUDOER, step_log)
        for step in plan.after_playbook if way is Way.PLAYBOOK else plan.rollout:
            self._take(step, ROOT, step_log)

    def _take(self, step: PrintedStep, login: str, step_log: StepLog) -> None:
        said: list[LogLine] = []
        with step_log.step("rollout", step.title, lambda: said):
            for command in step.commands:
                if command in step.by_hand:
                    self.images.follow(step.by_hand[command])
                    continue
                done = self.seat.attempt(
                    *("sh", "-c", self._for_the_booted_hosts(command)),
                    login=login,
                    variables=_VARIABLES,
                    limit=_COMMAND_TIMEOUT,
                )
                if not done:
                    said += (LogLine("admin", "output", masked(s)) for s in _telling(done.output))
                    how = "did not end" if done.timed_out else f"exited with {done.status}"
                    raise Failed(f"`{command}` {how}")

    def _for_the_booted_hosts(self, command: str) -> str:
        if not command.startswith("ansible-playbook "):
            return command
        folders = {host: host.folder.name for host in self._after.hosts if host.folder}
        if IMAGES in command:  # this --limit takes the place of the one that leaves them out
            folders = {h: name for h, name in folders.items() if h.folder and not h.folder.image}
        names = ",".join(host.name for host in folders)
        is_other = _has_other_software(self._cluster.namespaces.root, self._after)
        skipped = _SKIPPED_CHECKS + (",software" if is_other else "")
        flags = ["--limit", names, "-e", f"hacfg_skip={skipped}"]
        if unnamed := {
            h.name: {"hacfg_folder": f} for h, f in folders.items() if h.member != h.name
        }:
            inventory = {"hacfg_hosts": {"hosts": unnamed}}
            (self.seat.folder / _DYNAMIC_HOSTS).write_text(json.dumps(inventory))
            flags += ["-i", _DYNAMIC_HOSTS]
        return f"{command} {shlex.join(flags)}"


def _has_other_software(root: Path, selection: HostSelection) -> bool:
    """Whether the hosts run another system, or another series of Slurm, than the site says."""
    slurm = installed(root).get("slurm-client")
    wanted = (v for host in selection.hosts if host.folder for v in host.folder.slurm_versions)
    is_other_system = bool(selection.systems - {release_of(root).system})
    return is_other_system or any(slurm and each.series != slurm.series for each in wanted)


def _telling(output: str) -> list[str]:
    """A command's last lines, or the start of Ansible's last failure."""
    lines = [
        line.rstrip() for line in output.partition("\nPLAY RECAP")[0].splitlines() if line.strip()
    ]
    failures = [at for at, line in enumerate(lines) if line.startswith(("fatal:", "failed:"))]
    return lines[failures[-1] :][:_LINES_SHOWN] if failures else lines[-_LINES_SHOWN:]
