"""HTCondor's jobs, priorities and values through a rollout."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from attrs import define, evolve

from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.errors import Failed, Skipped
from hacfg.drill.htcondor.commands import Job, Route, setting
from hacfg.drill.htcondor.pool import BootedPool, schedd_title
from hacfg.drill.htcondor.steps import JOB_SETTLE_TIME, PARALLEL, HTCondorSteps
from hacfg.drill.rehearsal import htcondor_values
from hacfg.drill.rehearsal.long_job import LongJob, fates
from hacfg.drill.rehearsal.promises import Promises
from hacfg.drill.rehearsal.watching import PATIENCE, Probe
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, together, until
from hacfg.drill.runner import DrillRunner
from hacfg.htcondor.services import CONDOR
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind

_FILE = "htcondor"
_OTHER_USER, _FACTOR = "rehearsal@example.org", "1234"
_NEVER = "requirements = false"
_WITH_THE_STARTD = ("", "SHARED_PORT", "STARTD")  # restarts that its jobs do not survive


@define(eq=False)
class _Running:
    long: LongJob
    job: Job
    canary: Job | None = None  # an idle parallel job, which a drain of the schedd holds


class HTCondorRehearsal:
    def __init__(
        self, cluster: Cluster, old: HTCondorSteps, new: BuiltSite, promises: Promises
    ) -> None:
        self._cluster, self._old, self._pool, self._promises = cluster, old, old.pool, promises
        self._duties = new.htcondor
        self._running: list[_Running] = []
        self._queued: dict[Job, str] = {}
        self._has_priority = False
        self._changed: set[str] = set()

    def set_up(self) -> None:
        hosts = (host for host in self._pool.hosts if CONDOR.name in host.services)
        self._settings = {host: htcondor_values.settings(host) for host in hosts}
        together([self._submit_jobs, self._set_priority])

    def _submit_jobs(self) -> None:
        old, title = self._old, "HTCondor runs long jobs, and queues others"
        routes = list({route.schedd: route for route in reversed(old.routes)}.values())
        with old.step("htcondor-leave-jobs", title, *self._pool.workers) as step:
            for route in routes:
                until(route.query, ANSWER_TIMEOUT, route.host)
            self._running = list(self._wanted(routes))
            for each in self._running:
                until(partial(self._has_started, each), JOB_TIMEOUT, *each.long.hosts)
                if each.long.kind == "parallel":
                    each.canary = each.job.route.submit(["/bin/true"], (), *PARALLEL, _NEVER)
                    self._queued[each.canary] = "idle"
            for route in routes:
                self._queued[route.submit(["/bin/true"], (), "hold = true")] = "held"
                self._queued[route.submit(["/bin/true"], (), _NEVER)] = "idle"
            if not self._running:
                raise Skipped("no booted execute host takes the drill's job")
            time.sleep(JOB_SETTLE_TIME)
            step.detail = "; ".join(str(each.long) for each in self._running)

    def _wanted(self, routes: Sequence[Route]) -> Iterator[_Running]:
        """One job for each execute host, which may have room for no more."""
        pool, free = self._pool, list(self._pool.workers)
        dedicated = [route for route in routes if route.schedd is pool.dedicated_scheduler]
        if dedicated and (hosts := pool.parallel[:2]):
            yield from self._submit(dedicated[0], LongJob(hosts, "parallel"), *PARALLEL)
            free = [host for host in free if host not in hosts]
        # The schedds that the plan restarts get theirs first.
        ranked = sorted(routes, key=lambda route: not self._restarts(route.schedd.hosts))
        for number, host in enumerate(free if ranked else ()):
            yield from self._submit(ranked[number % len(ranked)], LongJob([host]))

    def _restarts(self, hosts: Sequence[DrillHost]) -> bool:
        return any(self._promises.needs(host, CONDOR.name, Action.RESTART) for host in hosts)

    def _submit(self, route: Route, long: LongJob, *lines: str) -> Iterator[_Running]:
        job = route.submit(["/bin/sh", f"\"-c '{long.script}'\""], long.hosts, *lines)
        if not all(map(job.may_start_on, long.hosts)):
            job.remove()
            return
        needs = (self._promises.needs(h, CONDOR.name, Action.DRAIN) for h in route.schedd.hosts)
        is_schedd_drained = any(need.part == "SCHEDD" for each in needs for need in each)
        long.is_to_drain = any(map(self._is_drained, long.hosts)) or (
            bool(lines) and is_schedd_drained
        )
        yield _Running(long, job)

    def _is_drained(self, host: DrillHost) -> bool:
        stays = self._duties and self._duties.execute.has_member(host.spec.member)
        needs = self._promises.needs(host, CONDOR.name, Action.RESTART)
        return not stays or any(need.part in _WITH_THE_STARTD for need in needs)

    @staticmethod
    def _has_started(running: _Running) -> None:
        try:
            running.long.check_running()
        except Failed:
            running.job.hurry()
            raise

    def _set_priority(self) -> None:
        managers = self._pool.managers

        def has_it(manager: DrillHost) -> None:
            file = setting(manager, "ACCOUNTANT_DATABASE_FILE")
            if _OTHER_USER not in manager.read(
                file or f"{setting(manager, 'SPOOL')}/Accountantnew.log"
            ):
                raise Failed(f"{manager.name} does not have it")

        with self._old.step("htcondor-set-priority", "a user gets a priority factor", *managers):
            leader = self._pool.negotiator.leader()
            command = ("condor_userprio", *self._pool.collector(leader), "-setfactor")
            until(lambda: leader.run(*command, _OTHER_USER, _FACTOR), ANSWER_TIMEOUT, leader)
            if managers[1:] and "REPLICATION" not in setting(leader, "DAEMON_LIST").upper():
                raise Skipped("the managers do not replicate priorities")
            interval = setting(leader, "REPLICATION_INTERVAL")
            limit = 3 * (int(interval) if interval.isdigit() else 300) + JOB_TIMEOUT
            for manager in managers:
                until(partial(has_it, manager), limit, manager)
            self._has_priority = True

    def probes(self) -> Iterator[Probe]:
        duties, among = self._duties, self._cluster.among
        if not duties:
            return
        managers = [*self._pool.managers, *among(duties.managers)]
        yield Probe("collector", managers, "condor_status", "-master")
        yield Probe("negotiator", managers, "condor_userprio", "-negotiator")
        later = {schedd_title(queue.name): among(queue.hosts) for queue in duties.queues}
        later |= {schedd_title(host.name): [host] for host in among(duties.submit)}
        for schedd in (each for each in self._pool.schedds.values() if each.name in later):
            yield Probe(schedd.name, [*schedd.hosts, *later[schedd.name]], "condor_q")

    def follow_jobs(self) -> None:
        for each in self._running:
            with suppress(Failed):
                each.long.follow(partial(self._is_draining, each))

    @staticmethod
    def _is_draining(running: _Running) -> bool:
        for host in running.long.hosts:
            if "Shutdown" in htcondor_values.master_ad(host, PATIENCE).get("STARTD", ""):
                return True
        return bool(running.canary and running.canary.is_held())

    def check(self, after: DrillRunner) -> None:
        new, steps = after.htcondor, after.htcondor or self._old
        with steps.step("htcondor-jobs", "HTCondor's running jobs fared as the plan said") as step:
            kept = [each for each in self._running if not self._lost(each.job)]
            if not kept:
                raise Skipped("none was started" if not self._running else "the plan gives them up")
            for each in kept:
                each.long.check_fate()
            step.detail = fates(each.long for each in kept)
        if not new:
            return
        with new.step("htcondor-queue", "HTCondor's queues are whole"):
            self._check_queues(new.pool, kept)
        self._check_priority(new)
        self._check_values(new)
        with new.step("htcondor-finish", "each long job completes, at its first start"):
            for each in (it for it in self._running if not it.long.may_finish):
                each.long.finish()
            for job in (each for each in self._queued if not self._lost(each)):
                _moved(job, new.pool).remove()
            for each in kept:
                if (starts := _moved(each.job, new.pool).wait().get("NumJobStarts", 1)) > 1:
                    raise Failed(f"{each.long} was started {starts} times")

    def _lost(self, job: Job) -> str:
        return self._promises.loses_jobs(job.route.schedd.hosts, lambda f: f not in ("", _FILE))

    def _check_queues(self, pool: BootedPool, running: Sequence[_Running]) -> None:
        wanted = {each.job: "running" for each in running if not each.long.may_finish}
        wanted |= {job: state for job, state in self._queued.items() if not self._lost(job)}
        if not wanted:
            lost = next(filter(None, map(self._lost, self._queued)), "")
            raise Skipped(f"the plan warns that {lost}" if lost else "there is no schedd")
        for job, before in wanted.items():
            if (state := _moved(job, pool).state()) != before:
                name = job.route.schedd.name
                raise Failed(f"job {job.cluster} of the {name} was {before}, and is now {state}")

    def _check_priority(self, new: HTCondorSteps) -> None:
        def factors() -> list[str]:
            leader = new.pool.negotiator.leader()
            query = ("-negotiator", "-allusers", "-autoformat", "Name", "PriorityFactor")
            return leader.run("condor_userprio", *new.pool.collector(leader), *query).splitlines()

        with new.step("htcondor-priorities", "a user's priority factor is as it was"):
            if not self._has_priority:
                raise Skipped("none was set")
            if f"{_OTHER_USER} {_FACTOR}.0" not in until(factors, ANSWER_TIMEOUT):
                raise Failed(f"the negotiator on {new.pool.negotiator.leader().name} has lost it")

    def _check_values(self, new: HTCondorSteps) -> None:
        hosts = [host for host in self._settings if CONDOR.name in host.services]

        def check(host: DrillHost) -> set[str]:
            attempt = partial(htcondor_values.check_in_effect, host, self._settings[host])
            return until(attempt, JOB_SETTLE_TIME * 4, host)  # a reconfig takes a moment

        with new.step("htcondor-values", "HTCondor's daemons have the new values") as step:
            self._changed = set().union(*together(partial(check, host) for host in hosts))
            step.detail = self._promises.names_of(self.shown)

    def shown(self, change: Change) -> bool:
        is_own = change.kind is Kind.OPTION and change.file == _FILE
        return is_own and change.name.upper() in self._changed


def _moved(job: Job, pool: BootedPool) -> Job:
    """The same job, by the way that leads to its queue now."""
    name = job.route.schedd.name
    if not (routes := [route for route in pool.routes if route.schedd.name == name]):
        raise Failed(f"the {name} is gone, and its jobs with it")
    return evolve(job, route=routes[0])
