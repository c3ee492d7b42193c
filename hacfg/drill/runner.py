"""The phases of a drill: boot, work, privileges, then a power cut and a return of each primary."""

import time
from collections.abc import Sequence
from functools import partial

from hacfg.diagnostics import in_words
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.errors import Failed
from hacfg.drill.htcondor.steps import HTCondorSteps
from hacfg.drill.log_excerpts import MUNGE_LOGS, error_lines
from hacfg.drill.retry import ANSWER_TIMEOUT, Task, together, until
from hacfg.drill.slurm.steps import SlurmSteps
from hacfg.drill.step_log import StepLog
from hacfg.drill.steps import FailoverService, SchedulerSteps
from hacfg.munge.services import MUNGE

_STEADY = 3  # seconds for which one host must serve alone: two may overlap for a moment


class DrillRunner:
    def __init__(self, cluster: Cluster, step_log: StepLog) -> None:
        self._cluster, self._step_log, selection = cluster, step_log, cluster.selection
        self._failover = cluster.built.site.failover
        slurm, pool = selection.slurm, selection.htcondor
        self.slurm = SlurmSteps(cluster, slurm, step_log) if slurm else None
        self.htcondor = HTCondorSteps(cluster, pool, step_log) if pool else None
        self.schedulers: list[SchedulerSteps] = [s for s in (self.slurm, self.htcondor) if s]
        self._services = [service for each in self.schedulers for service in each.services]

    def run(self) -> None:
        """Raises Stopped at the first step that fails."""
        self.boot()
        self._step_log.begin("work")
        together(each.run_every_kind_of_job for each in self.schedulers)
        if self.htcondor:
            self._step_log.begin("privileges")
            self.htcondor.check_privileges()
        untried = [service for service in self._services if service.outlives(service.hosts[0])]
        if not untried:
            self._step_log.note("no service has a backup, so no power is cut")
        while untried:
            victim = untried[0].leader()
            moving = [s for s in self._services if s.outlives(victim) and s.leader() is victim]
            schedulers = [e for e in self.schedulers if any(s in moving for s in e.services)]
            self._cut_power(victim, moving, schedulers)
            self._restore_power(victim, schedulers)
            untried = [service for service in untried[1:] if service not in moving]

    def boot(self) -> None:
        self._step_log.begin("boot")
        hosts = self._cluster.hosts
        title = "the hosts boot, and get what the manifest lists"
        with self._step_log.step("install", title) as step:
            together(partial(self._cluster.install, host) for host in hosts)
            step.detail = ", ".join(host.name for host in hosts)
        self._start(hosts)

    def _start(self, hosts: Sequence[DrillHost]) -> None:
        if with_munge := [host for host in hosts if MUNGE.name in host.services]:
            logs = partial(error_lines, [(host, MUNGE_LOGS) for host in with_munge])
            with self._step_log.step("munge-start", "munged starts", logs):
                for host in with_munge:
                    host.start(MUNGE.name)
        # A step that waits on a host fails when any daemon there ends, and a start may take a
        # second try. So none waits until both schedulers have started.
        together(partial(scheduler.start, hosts) for scheduler in self.schedulers)
        together(partial(self._wait_until_up, scheduler, hosts) for scheduler in self.schedulers)

    def _wait_until_up(self, scheduler: SchedulerSteps, hosts: Sequence[DrillHost]) -> None:
        services = [each for each in scheduler.services if {*hosts} & {*each.hosts, *each.needs}]
        if services:
            wait_for_workers: Task = partial(scheduler.wait_for_workers, hosts)
            together([wait_for_workers, *self.one_serves_tasks(services)])

    def _cut_power(
        self, victim: DrillHost, moving: list[FailoverService], schedulers: list[SchedulerSteps]
    ) -> None:
        self._step_log.begin(f"power cut of {victim.name}")
        checks = together(partial(each.submit_lasting_jobs, victim) for each in schedulers)
        with self._step_log.step("power-cut", f"{victim.name} loses its power") as step:
            cut = time.monotonic()
            self._cluster.cut_power(victim)
            no_backup = [service.name for service in self._services if not service.outlives(victim)]
            step.detail = f"no backup for the {in_words(no_backup)}" if no_backup else ""

        def recover(scheduler: SchedulerSteps, check_queue: Task) -> None:
            own = [service for service in moving if service in scheduler.services]
            together(partial(self._check_takeover, service, cut) for service in own)
            together([check_queue, *self.one_serves_tasks(own)])
            scheduler.run_every_kind_of_job()

        together(partial(recover, *pair) for pair in zip(schedulers, checks, strict=True))

    def _check_takeover(self, service: FailoverService, cut: float) -> None:
        def answering() -> DrillHost:
            failures = []
            for host in service.survivors:
                try:
                    service.ask(host)
                except Failed as failure:
                    failures.append(failure)
                else:
                    return host
            raise failures[0]

        title, limit = f"the backup {service.name} answers", self._failover
        with self._step_log.step(
            "takeover", title, service.logs, service=service.name, limit=limit, since=cut
        ) as step:
            # Waiting past the limit tells a late takeover from none at all.
            host = until(answering, limit + max(limit // 2, 20), *service.survivors)
            step.detail = f"on {host.name}"

    def _restore_power(self, victim: DrillHost, schedulers: list[SchedulerSteps]) -> None:
        self._step_log.begin(f"return of {victim.name}")
        with self._step_log.step("power-on", f"{victim.name} boots again"):
            self._cluster.restore_power(victim)
        self._start([victim])
        together(each.run_a_job for each in schedulers)

    def one_serves_tasks(self, services: list[FailoverService]) -> list[Task]:
        return [partial(self._check_one_serves, service) for service in services]

    def _check_one_serves(self, service: FailoverService) -> None:
        primary, since = service.hosts[0], time.monotonic()

        def is_steady() -> DrillHost:
            nonlocal since
            try:
                host = self._only_active_host(service)
                if service.prefers_primary and primary.pid and host is not primary:
                    raise Failed(f"it is on {host.name}, though {primary.name} is the primary")
                service.ask(host)
            except Failed:
                since = time.monotonic()
                raise
            if len(service.hosts) > 1 and time.monotonic() - since < _STEADY:
                raise Failed(f"it does not stay on {host.name} alone")
            return host

        title = f"exactly one {service.name} serves"
        with self._step_log.step("one-serves", title, service.logs, service=service.name) as step:
            host = until(is_steady, service.startup + ANSWER_TIMEOUT, *service.survivors)
            step.detail = f"on {host.name}"

    @staticmethod
    def _only_active_host(service: FailoverService) -> DrillHost:
        active = service.active_hosts()
        if not active:
            service.ask(service.survivors[0])  # raises, with the daemon's own error
        if len(active) != 1:
            raise Failed(f"it serves on {in_words(host.name for host in active)}")
        return active[0]
