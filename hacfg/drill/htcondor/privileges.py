"""Checks that a manager can administer a pool, and that root on an execute host cannot."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial

from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed, PermanentFailure
from hacfg.drill.htcondor.commands import STALLED, Job, Route, machine_name, setting
from hacfg.drill.htcondor.pool import BootedPool
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, Task, together, until
from hacfg.drill.step_log import Step, StepLog
from hacfg.model.htcondor import HTCondor
from hacfg.native.secrets import POOL_KEY

# Any other failure, such as a daemon that does not answer, proves nothing.
_REFUSAL = re.compile(
    r'Received "DENIED"|AUTHENTICATE:1003|Failed to request a \w+ token: DAEMON:'
    r"|Protocol Error: No auth methods"  # 25.14's words if the daemon takes none that was offered
)
_STALLED = re.compile(f"{STALLED}|Failed to connect|Can't find address")
_REMOTE_METHODS = ("IDTOKENS", "FS_REMOTE", "MUNGE", "PASSWORD")
_JOB_OF_ANOTHER = f"""\
executable = /usr/bin/id
transfer_executable = false
initialdir = /tmp
hold = true
+Owner = "{USER}"
queue
""".encode()


class Privileges:
    def __init__(self, pool: BootedPool, block: HTCondor, step_log: StepLog) -> None:
        self._pool, self._block, self._step_log = pool, block, step_log
        self._manager = pool.managers[0]
        self._collector = pool.collector(self._manager)

    def _step(self, check: str, title: str, host: DrillHost) -> AbstractContextManager[Step]:
        return self._step_log.step(f"htcondor-{check}", title, partial(self._pool.logs, host))

    def check(self) -> None:
        routes = {route.schedd: route for route in reversed(self._pool.routes)}.values()
        jobs: list[Job] = []
        with self._step("held-job", "a user holds a job in each queue", self._manager):
            jobs += (route.submit(["/usr/bin/id"], (), "hold = true") for route in routes)
        together(partial(self._check_on, host, jobs) for host in self._pool.workers)
        with self._step("held-job", "those jobs are as the user left them", self._manager):
            for job in jobs:
                if (state := job.state()) != "held":
                    raise Failed(f"job {job.cluster} was held, and is now {state}")
                job.remove()

    def _check_on(self, host: DrillHost, jobs: list[Job]) -> None:
        self._drain(host)
        if reason := self._why_trusted(host):
            self._step_log.note(f"the privileges of {host.name} are not checked: {reason}")
            return
        elsewhere = [job for job in jobs if host not in job.route.schedd.hosts]
        actions = {
            "no-admin": ("administer the pool", self._administer(host)),
            "no-negotiate": ("negotiate", self._ping(host, "NEGOTIATOR")),
            "no-super-user": ("remove a user's job", self._remove(host, elsewhere)),
            "no-impersonation": ("submit as a user", self._impersonate(host, elsewhere)),
            "no-token": ("obtain another token", self._obtain_token(host)),
        }
        for check, (action, tasks) in actions.items():
            if attempts := list(tasks):
                with self._step(check, f"root on {host.name} cannot {action}", host):
                    for attempt in attempts:
                        attempt()

    def _why_trusted(self, host: DrillHost) -> str:
        if host in self._pool.managers:
            return "it is a manager"
        has_schedd = any(host in each.hosts for each in self._pool.schedds.values())
        if self._block.host_based and has_schedd:
            return "it has a schedd, and so its address has a daemon's rights"
        if _has_pool_key(host) and "password" not in self._block.methods:
            return "it has the pool's key, and can sign any token"
        return ""

    def _drain(self, host: DrillHost) -> None:
        def is_draining(expected: bool) -> None:
            query = ("-direct", machine_name(host), "-autoformat", "Draining =?= true")
            if ("true" in host.run("condor_status", *query, limit=10).split()) != expected:
                raise Failed(f"{host.name} is {'not' if expected else 'still'} draining")

        with self._step("drain", f"root on {self._manager.name} drains {host.name}", host):
            for flags, expected in (((), True), (("-cancel",), False)):
                command = ("condor_drain", *self._collector, *flags, machine_name(host))
                until(partial(self._manager.run, *command), ANSWER_TIMEOUT, host)
                until(partial(is_draining, expected), ANSWER_TIMEOUT, host)

    def _administer(self, host: DrillHost) -> Iterator[Task]:
        manager = ("-name", machine_name(self._manager))
        yield from _by_each_method(host, "condor_reconfig", *self._collector, *manager)
        yield from self._ping(host, "ADMINISTRATOR")
        yield from self._ping(host, "DAEMON")

    def _ping(self, host: DrillHost, level: str) -> Iterator[Task]:
        target = (*self._collector, "-type", "collector")
        return _by_each_method(host, "condor_ping", "-verbose", *target, level)

    def _remove(self, host: DrillHost, jobs: list[Job]) -> Iterator[Task]:
        for job in jobs:
            yield from _by_each_method(host, "condor_rm", *self._schedd_of(job.route), job.cluster)

    def _impersonate(self, host: DrillHost, jobs: list[Job]) -> Iterator[Task]:
        is_client = any(route.host is host for route in self._pool.routes)
        if is_client and jobs:
            self._step_log.note(f"users submit from {host.name}, so its root can be any of them")
        for job in () if is_client else jobs:
            command = ("condor_submit", *self._schedd_of(job.route), "-")
            for user in ("", USER):  # root can be any account of its own host
                yield from _by_each_method(host, *command, user=user, feed=_JOB_OF_ANOTHER)

    def _schedd_of(self, route: Route) -> tuple[str, ...]:
        return (*self._collector, "-name", self._pool.name_of(route.schedd))

    def _obtain_token(self, host: DrillHost) -> Iterator[Task]:
        if not self._block.issues_tokens or _has_pool_key(host):
            return
        option = "SEC_TOKEN_ISSUER_KEY"
        issuer = self._manager.attempt("condor_config_val", "-subsystem", "COLLECTOR", option)
        if issuer.output.strip() == setting(self._manager, option):
            self._step_log.note(f"the site sets {option}, so its daemons may issue tokens")
            return
        fetch = ("condor_token_fetch", *self._collector, "-type", "collector")
        yield partial(_check_refused, host, *fetch)
        yield partial(_check_refused, host, *fetch, "-key", "POOL")
        yield partial(_check_refused, host, "condor_token_request", *self._collector)


def _has_pool_key(host: DrillHost) -> bool:
    folder = host.spec.folder
    return folder is not None and any(each.kind == POOL_KEY for each in folder.secrets)


def _by_each_method(
    host: DrillHost, *command: str, user: str = "", feed: bytes = b""
) -> Iterator[Task]:
    """A client can offer any authentication method, whatever its host's config says."""
    for method in _REMOTE_METHODS:
        offer = f"_condor_SEC_CLIENT_AUTHENTICATION_METHODS={method},ANONYMOUS"
        yield partial(_check_refused, host, "env", offer, *command, user=user, feed=feed)


def _check_refused(host: DrillHost, *command: str, user: str = "", feed: bytes = b"") -> None:
    def is_refused() -> None:
        done = host.attempt(*command, user=user, feed=feed, limit=30)
        output = done.output + done.errors
        if done:
            raise PermanentFailure(f"it was not refused: {' '.join(command)}")
        if not _REFUSAL.search(output):
            failure = Failed if _STALLED.search(output) or not output else PermanentFailure
            raise failure(f"{done.command} failed, but not by a refusal: {done.error_summary}")

    until(is_refused, ANSWER_TIMEOUT, host)
