"""What a rollout must leave on every host: its files, its services, and new processes."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from hacfg.deployment.units import UNITS
from hacfg.diagnostics import in_words
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.errors import Failed, Skipped
from hacfg.drill.hosts.rootfs import installed
from hacfg.drill.rehearsal.htcondor_values import master_ad
from hacfg.drill.rehearsal.promises import Promises
from hacfg.drill.retry import together
from hacfg.drill.step_log import StepLog
from hacfg.htcondor.services import CONDOR
from hacfg.model.hostlist import describe
from hacfg.native.effect import Action
from hacfg.output.manifest import digest
from hacfg.plan.change import Kind
from hacfg.plan.rollout.steps import STATE_FOLDER
from hacfg.slurm.services import SERVICES

_EXECUTES_AGAIN_SINCE = "23.11"  # at a reconfigure
_START, _PID = "InvocationID", "MainPID"  # such a reconfigure changes only the second


class _Mark(NamedTuple):
    """Something that is different once a daemon has started anew."""

    daemon: str  # as `Need.daemon` names it
    kind: str


class HostChecks:
    def __init__(self, cluster: Cluster, promises: Promises, step_log: StepLog) -> None:
        """Looks at the hosts before the rollout."""
        self._cluster, self._promises, self._step_log = cluster, promises, step_log
        self._slurm = installed(cluster.namespaces.root).get("slurmd")
        self._folders = {host: host.spec.folder for host in cluster.hosts}
        self.on_old_images = list(filter(promises.keeps_old_image, cluster.hosts))
        self._services = {host: set(host.services) for host in cluster.hosts}
        found = together(partial(_processes, host) for host in cluster.hosts)
        self._processes = dict(zip(cluster.hosts, found, strict=True))

    def check_files(self) -> None:
        with self._step_log.step("files", "the hosts have the new files and secrets") as step:
            together(partial(self._check_files, host) for host in self._cluster.hosts)
            if names := [host.name for host in self.on_old_images]:
                step.detail = f"but for {describe(names)}, on the old image"

    def _check_files(self, host: DrillHost) -> None:
        old = self._folders[host]
        if not (folder := old if host in self.on_old_images else host.spec.folder):
            return
        if folder.image and (not old or old.image) and host.attempt("test", "-e", STATE_FOLDER):
            raise Failed(f"the rollout has written to {host.name}, which boots from an image")
        wanted = {file.path: file.sha256 for file in folder.files}
        wanted |= {s.path: digest(self._cluster.provisioner.content(s)) for s in folder.secrets}
        listed = host.attempt("sha256sum", "--zero", "--", *wanted).output.split("\0")
        found = {line[66:]: line[:64] for line in listed}
        for path in (each for each in wanted if found.get(each) != wanted[each]):
            raise Failed(f"{path} on {host.name} is {'another' if path in found else 'missing'}")
        for path in (each for each in (old.local_paths if old else ()) if each not in wanted):
            if host.attempt("test", "-e", path):
                raise Failed(f"{path} is left over on {host.name}")

    def check_services(self) -> None:
        with self._step_log.step("services", "each host runs its services, and no others"):
            for host in (each for each in self._cluster.hosts if each.pid):
                host.check_daemons()
                former = self._services[host].difference(host.services)
                if left := sorted(former.intersection(_running(host))):
                    raise Failed(f"{in_words(left)} still runs on {host.name}")

    def check_restarts(self) -> None:
        with self._step_log.step("restarts", "what needs a restart is a new process") as step:
            due = {host: set(self._due(host)) for host in self._cluster.hosts}
            if not any(due.values()):
                raise Skipped("the plan needs none")
            for host in filter(due.get, due):
                before, after = self._processes[host], _processes(host)
                for mark in sorted(due[host] & before.keys()):
                    if before[mark] == after.get(mark):
                        raise Failed(f"{mark.daemon} on {host.name} has not started anew")
            step.detail = in_words(sorted({mark.daemon for each in due.values() for mark in each}))

    def _due(self, host: DrillHost) -> Iterator[_Mark]:
        needs = partial(self._promises.needs, host)
        executes_again = self._slurm and self._slurm.at_least(_EXECUTES_AGAIN_SINCE)
        for service in host.services:
            # That is enough for Slurm to read a new key.
            lighter = [Kind.SECRET] if executes_again and service in SERVICES else []
            for need in needs(service, Action.RESTART):
                is_whole = not need.part and need in needs(service, Action.RESTART, *lighter)
                yield _Mark(need.daemon, _START if is_whole else _PID)
        # Nothing else shows that a node has read its files.
        if executes_again and needs("slurmd", Action.RECONFIGURE):
            yield _Mark("slurmd", _PID)


def _processes(host: DrillHost) -> dict[_Mark, str]:
    units = _running(host)
    found = {_Mark(name, key): unit[key] for name, unit in units.items() for key in (_START, _PID)}
    for key, pid in master_ad(host).items() if CONDOR.name in units else ():
        if key.endswith("_PID") and pid != "0":
            found[_Mark(f"condor_{key.removesuffix('_PID').lower()}", _PID)] = pid
    return found


def _running(host: DrillHost) -> Mapping[str, Mapping[str, str]]:
    """The properties of each of the schedulers' units that runs."""
    query = ("systemctl", "show", "--all", f"--property=Id,ActiveState,{_START},{_PID}", *UNITS)
    blocks = (block.splitlines() for block in host.run(*query).split("\n\n") if block)
    units = (dict(line.split("=", 1) for line in block) for block in blocks)
    active = (unit for unit in units if unit["ActiveState"] in ("active", "reloading"))
    return {unit["Id"].removesuffix(".service"): unit for unit in active}
