"""The steps that test an HTCondor pool."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial

from hacfg.diagnostics import in_words
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.duties import PoolDuties
from hacfg.drill.errors import Failed, Skipped
from hacfg.drill.htcondor.commands import Job, Route, machine_name, setting
from hacfg.drill.htcondor.pool import BootedPool
from hacfg.drill.htcondor.privileges import Privileges
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, Task, together, until
from hacfg.drill.step_log import Step, StepLog
from hacfg.drill.steps import SleepProcess
from hacfg.htcondor.services import CONDOR

_PROGRAM = ["/usr/bin/id"]
_NEVER_START = ("requirements = false", "queue 9")
_START_STAGGER = 2  # collectors that start in the same second can block each other for 20 s
JOB_SETTLE_TIME = 5  # a job that began just before its schedd died is not found again
_UPDATE_DELAY = 5  # from a reconfig to the update that it causes
PARALLEL = ("universe = parallel", "machine_count = 1", '+ParallelShutdownPolicy = "WAIT_FOR_ALL"')


class HTCondorSteps:
    def __init__(self, cluster: Cluster, duties: PoolDuties, step_log: StepLog) -> None:
        self._step_log, self._block = step_log, cluster.built.site.htcondor
        self._ad_interval = cluster.built.site.timers.ad_update
        self.pool = BootedPool(cluster, duties)
        self.services = [self.pool.negotiator, *self.pool.schedds.values()]

    def step(self, check: str, title: str, *hosts: DrillHost) -> AbstractContextManager[Step]:
        return self._step_log.step(check, title, partial(self.pool.logs, *hosts))

    def start(self, hosts: Sequence[DrillHost]) -> None:
        starting = [h for h in self.pool.hosts if h in hosts and CONDOR.name in h.services]
        if not starting:
            return
        with self.step("htcondor-start", "HTCondor's daemons start", *starting):
            for host in starting:
                host.start(CONDOR.name)
                if any(host in each.hosts for each in self.services if len(each.hosts) > 1):
                    time.sleep(_START_STAGGER)
            if holders := self.pool.issue_user_tokens():
                names = in_words(host.name for host in holders)
                self._step_log.note(
                    f"the user has a token on {names}, as the site's users will need"
                )

    def wait_for_workers(self, started: Sequence[DrillHost]) -> None:
        workers, managers = self._workers, self.pool.managers
        with self.step("htcondor-slots", "the execute hosts join the pool", *workers) as step:
            if len(managers) == 1 and managers[0] in started:
                self._force_updates(managers[0], started)
            if not workers:
                raise Skipped("no execute host is booted")
            for manager in managers:
                have_joined = partial(self._check_ads, manager, "slot", workers)
                until(have_joined, self._ad_interval + ANSWER_TIMEOUT, *workers)
            step.detail = ", ".join(host.name for host in workers)

    def _check_ads(self, manager: DrillHost, kind: str, hosts: Iterable[DrillHost]) -> None:
        query = [*self.pool.collector(manager), "-autoformat", "Machine"]
        query += ["-schedd"] if kind == "schedd" else []
        known = manager.run("condor_status", *query, user=USER, limit=10).split()
        if absent := [host.name for host in hosts if machine_name(host) not in known]:
            raise Failed(f"the collector on {manager.name} has no {kind} of {in_words(absent)}")

    def _force_updates(self, manager: DrillHost, started: Sequence[DrillHost]) -> None:
        """With one manager, `failover` does not bound the time between updates."""
        hosts = [h for h in self.pool.hosts if h not in started and h.runs("condor_master")]
        if not hosts:
            return
        self._step_log.note(
            f"{manager.name} is the only manager, and would need minutes to learn the pool again, "
            "so the drill makes the other hosts report with condor_reconfig"
        )

        def report() -> None:  # the first tries go to the old connection and session
            for host in hosts:
                host.run("condor_reconfig")
            time.sleep(_UPDATE_DELAY)
            self._check_ads(manager, "slot", self._workers)
            for schedd in self.pool.schedds.values():
                self._check_ads(manager, "schedd", schedd.active_hosts())

        until(report, ANSWER_TIMEOUT, manager)

    @property
    def _workers(self) -> list[DrillHost]:
        return [host for host in self.pool.workers if host.pid]

    @property
    def routes(self) -> list[Route]:
        """Those with both ends up. The ones from a host without that schedd come first."""
        routes = (route for route in self.pool.routes if route.host.pid and route.schedd.survivors)
        return sorted(routes, key=lambda route: route.host in route.schedd.hosts)

    def run_every_kind_of_job(self) -> None:
        if not self.pool.negotiator.survivors:
            with self.step("htcondor-submit", "a user runs an HTCondor job"):
                raise Skipped(f"{self.pool.managers[0].name} is the only manager")
            return
        if self._has_quotas:
            # Under a quota, a cycle may start one job only. Each submission brings on a cycle.
            for task in self._job_tasks():
                task()
        else:
            together(self._job_tasks())
        if self.pool.parallel:
            self._parallel_job()  # last, because it holds on to its slots

    @property
    def _has_quotas(self) -> bool:
        return any(setting(host, "GROUP_NAMES") for host in self.pool.negotiator.survivors[:1])

    def _job_tasks(self) -> Iterator[Task]:
        routes = self.routes
        yield from (partial(self._job_from, route) for route in routes)
        yield from (partial(self._job_on, routes[0], host) for host in self._workers if routes)
        submitting = {route.host for route in routes} | set(self.pool.workers)
        others = (host for host in self.pool.hosts if host.pid and host not in submitting)
        yield from (partial(self._query_from, host) for host in others)

    def _query_from(self, host: DrillHost) -> None:
        with self.step("htcondor-query", f"a user on {host.name} queries the pool", host):
            until(lambda: host.run("condor_status", user=USER), ANSWER_TIMEOUT, host)

    def _job_from(self, route: Route, adds_demand: bool = False) -> None:
        host, workers = route.host, self._workers
        title = f"a user on {host.name} runs an HTCondor job"
        title += f" in {route.name}" if route.name else ""
        with self.step("htcondor-submit", title, host, *route.schedd.hosts, *workers) as step:
            until(lambda: host.run("condor_status", user=USER), ANSWER_TIMEOUT, host)
            until(route.query, ANSWER_TIMEOUT, host)
            job = route.submit(_PROGRAM)
            if not workers:
                job.remove()
                raise Skipped("the schedd took the job, but no execute host is booted")
            if not any(map(job.may_start_on, workers)):
                raise Failed("the START expression of every execute host refuses the drill's job")
            # A group gets no more than it asks for, less what it uses. A collector that has just
            # returned may keep the ads of ended jobs for minutes, and those count as used.
            demand = route.submit(_PROGRAM, (), *_NEVER_START) if adds_demand else None
            step.detail = f"on {job.wait(*workers).get('LastRemoteHost', 'a slot')}"
            if demand:
                demand.remove()

    def _job_on(self, route: Route, host: DrillHost) -> None:
        worker, schedd = (each.spec for each in (host, route.schedd.hosts[0]))
        network = self._block.network if self._block else None
        is_outside = worker.facts.network is not schedd.facts.network
        is_outside &= worker.on(network).facts.network is not schedd.on(network).facts.network
        brokered = is_outside and not worker.takes_connections
        title = f"an HTCondor job runs on {host.name}{', through CCB' if brokered else ''}"
        with self.step("htcondor-ccb-job" if brokered else "htcondor-job", title, host) as step:
            until(route.query, ANSWER_TIMEOUT, route.host)
            if brokered:
                _check_unreachable(host, self.pool.port(host, "STARTD"), route.schedd.survivors[0])
                step.detail = "a direct connection is dropped"
            self._submit_to(route, host, _PROGRAM).wait(host)

    @staticmethod
    def _submit_to(route: Route, host: DrillHost, command: Sequence[str]) -> Job:
        job = route.submit(command, [host])
        if not job.may_start_on(host):
            job.remove()
            raise Skipped(f"the START expression of {host.name} refuses the drill's job")
        return job

    def _parallel_job(self) -> None:
        hosts = [host for host in self.pool.parallel if host.pid][:2]
        routes = [route for route in self.routes if route.schedd is self.pool.dedicated_scheduler]
        title = f"a parallel job runs on {in_words(host.name for host in hosts)}"
        with self.step("htcondor-parallel-job", title, *hosts):
            if not (routes and hosts):
                raise Skipped("its scheduler, or every host of it, is down")
            routes[0].submit(_PROGRAM, hosts, *PARALLEL).wait(*hosts)
            for host in hosts:  # or their slots would stay claimed for ten minutes
                if not host.attempt("condor_vacate", "-fast"):  # only a manager may, by address
                    manager = self.pool.negotiator.leader()
                    manager.attempt("condor_vacate", "-fast", machine_name(host))

    def check_privileges(self) -> None:
        if self._block and self.pool.workers:
            Privileges(self.pool, self._block, self._step_log).check()

    def run_a_job(self) -> None:
        for route in self.routes[:1]:
            self._job_from(route, adds_demand=self._has_quotas)

    def submit_lasting_jobs(self, victim: DrillHost) -> Task:
        usable = [r for r in self.routes if r.host is not victim and r.schedd.hosts != [victim]]
        routes = list({route.schedd: route for route in reversed(usable)}.values())
        # A worker may have room for one job only. It goes to a schedd that is about to fail over.
        running = max(routes, key=lambda route: victim in route.schedd.hosts, default=None)
        workers = [host for host in self._workers if host is not victim]
        checks = together(
            partial(self._submit_lasting_jobs, route, workers if route is running else [])
            for route in routes
        )
        return partial(together, checks)

    def _submit_lasting_jobs(self, route: Route, workers: list[DrillHost]) -> Task:
        doing = "runs a job, and holds another" if workers else "holds a job"
        with self.step("htcondor-leave-jobs", f"the {route.schedd.name} {doing}", *workers):
            jobs = {route.submit(_PROGRAM, (), "hold = true"): "held"}
            for host in sorted(workers, key=lambda host: host.spec.takes_connections):  # CCB first
                sleep = SleepProcess(host)
                with suppress(Skipped):
                    jobs[self._submit_to(route, host, sleep.command)] = "running"
                    until(sleep.check_running, JOB_TIMEOUT, host)
                    time.sleep(JOB_SETTLE_TIME)
                    return partial(self._check_survival, route, sleep, jobs)
        return partial(self._check_survival, route, None, jobs)

    def _check_survival(
        self, route: Route, sleep: SleepProcess | None, jobs: dict[Job, str]
    ) -> None:
        def has_a_shadow() -> None:
            if not any(host.runs("condor_shadow") for host in route.schedd.survivors):
                raise Failed("the schedd has no shadow for the running job")

        title = f"the {route.schedd.name} has kept its jobs"
        with self.step("htcondor-queue", title, *route.schedd.hosts, *self._workers):
            if not self.pool.negotiator.survivors and route.host not in route.schedd.hosts:
                raise Skipped(f"{self.pool.managers[0].name} is the only manager")
            if sleep:
                until(has_a_shadow, ANSWER_TIMEOUT)
                time.sleep(JOB_SETTLE_TIME)
                sleep.check_running()
            for job, before in jobs.items():
                if (state := job.state()) != before:
                    raise Failed(f"job {job.cluster} was {before}, and is now {state}")
            until(route.query, ANSWER_TIMEOUT, route.host)
            for job in jobs:
                job.remove()


def _check_unreachable(host: DrillHost, port: int, outsider: DrillHost) -> None:
    connect = ("bash", "-c", ': >"/dev/tcp/$0/$1"', str(host.spec.address), str(port))
    if outsider.attempt(*connect, limit=2):
        raise Failed(f"{host.name} took a connection from outside its network")
