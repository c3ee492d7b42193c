"""The steps that test a Slurm cluster."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import combinations, islice, product

from hacfg.diagnostics import in_words
from hacfg.drill.built_site import BuiltSite
from hacfg.drill.cluster import Cluster, DrillHost
from hacfg.drill.duties import SlurmDuties
from hacfg.drill.errors import Failed, Skipped
from hacfg.drill.log_excerpts import MUNGE_LOGS, LogLine, error_lines
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, Task, together, until
from hacfg.drill.slurm import accounting, accounts, rest, stand_in
from hacfg.drill.slurm.commands import Job, run_against_own_daemon
from hacfg.drill.step_log import Step, StepLog
from hacfg.drill.steps import FailoverService, SleepProcess
from hacfg.model.hostlist import natural_order
from hacfg.native.secrets import PASSWORD
from hacfg.slurm.rest import SLURMRESTD
from hacfg.slurm.services import SERVICES

_STATE_SAVE_DELAY = 7  # slurmctld saves its state at most every 5 s, and loses what came since
_CHECK_USER = f'test "$(srun id -un | sort -u)" = {USER}'
_CLOSED = "out of service, or in no partition that takes a one-node job from any user"
_STILL_CONNECTED = (
    "slurmctld waits up to 15 minutes on a slurmdbd whose host has died, and keeps its records "
    "till then; so while that host is down, sacct is asked for earlier jobs only"
)


class SlurmSteps:
    def __init__(self, cluster: Cluster, duties: SlurmDuties, step_log: StepLog) -> None:
        config = cluster.built.deployment.slurm_of("slurmctld")
        assert config
        self._cluster, self._step_log, self.config = cluster, step_log, config
        self.controllers = cluster.among(duties.controllers)
        self._databases = [h for h in cluster.hosts if h.spec in cluster.selection.databases]
        self._has_stand_in = bool(self._databases) and not duties.accounting
        self.dbd_hosts = self._databases if self._has_stand_in else cluster.among(duties.accounting)
        self._clients = cluster.among(duties.clients)
        self.hosts, self._has_booted = cluster.among(duties.hosts), False
        access, nodes = cluster.built.slurm_access, cluster.among(duties.nodes)
        self.nodes = {host: access[_node(host)] for host in nodes if _node(host) in access}
        if closed := [_node(host) for host in nodes if host not in self.nodes]:
            step_log.note(f"no job is sent to {in_words(closed)}: {_CLOSED}")
        self._finished_jobs: list[Job] = []
        self._has_checked_accounts = False
        self._slurmctld = self._service("slurmctld", self.controllers, ["squeue"])
        needs = self._databases if len(self._databases) == 1 else []
        query = ["sacctmgr", "show", "qos"]
        self._slurmdbd = self._service("slurmdbd", self.dbd_hosts, query, needs)
        self.services = [each for each in (self._slurmctld, self._slurmdbd) if each.hosts]
        if len(self.dbd_hosts) > 1 and not self._slurmdbd.outlives(first := self.dbd_hosts[0]):
            step_log.note(f"slurmdbd cannot fail over: its database is on {first.name}")

    def _service(
        self,
        name: str,
        hosts: list[DrillHost],
        query: list[str],
        needs: Sequence[DrillHost] = (),
    ) -> FailoverService:
        def is_active(host: DrillHost) -> bool:
            try:
                run_against_own_daemon(host, *query)
            except Failed:
                return False
            return True

        return FailoverService(
            name=name,
            hosts=hosts,
            needs=needs,
            is_active=is_active,
            ask=lambda host: run_against_own_daemon(host, *query),
            logs=partial(self._logs, *hosts),
        )

    def _logs(self, *first: DrillHost) -> list[LogLine]:
        hosts = dict.fromkeys([*first, *self.controllers, *self.dbd_hosts])
        daemons = (f"{name}.service" for name in sorted(SERVICES))
        return error_lines(product(hosts, (*daemons, "/tmp/job-*.log", MUNGE_LOGS)))

    def step(self, check: str, title: str, *hosts: DrillHost) -> AbstractContextManager[Step]:
        return self._step_log.step(check, title, partial(self._logs, *hosts))

    def start(self, hosts: Sequence[DrillHost]) -> None:
        is_first_boot, self._has_booted = not self._has_booted, True
        databases = [host for host in hosts if host in self._databases]
        dbd_hosts = [host for host in self.dbd_hosts if host in hosts]
        if databases or dbd_hosts:
            with self.step("slurm-database", "accounting starts", *databases, *dbd_hosts):
                for host in databases:
                    self._start_database(host)
                if dbd_hosts:
                    accounting.start_slurmdbd(dbd_hosts, self._step_log)
                if is_first_boot:
                    accounting.add_qos(dbd_hosts[0], self._cluster.built)
        if own := [host for host in self.hosts if host in hosts]:
            with self.step("slurm-start", "Slurm's daemons start", *own):
                if is_first_boot:
                    self._start_the_cluster()
                else:
                    self._start_daemons(own)

    def _start_database(self, host: DrillHost) -> None:
        built, provisioner = self._cluster.built, self._cluster.provisioner
        if config := built.deployment.slurm_of("slurmdbd"):
            accounting.start_database(host, config, provisioner.secret(PASSWORD) or b"")
        else:
            stand_in.prepare(host, built, provisioner)

    def _start_the_cluster(self) -> None:
        primary = self.controllers[0]
        add_user_to_groups(self.hosts, self._cluster.built)
        accounts.apply(primary, self._cluster.built, "-e")
        primary.start("slurmctld")
        # Configless nodes fetch their files from it as they start.
        until(partial(self._slurmctld.ask, primary), ANSWER_TIMEOUT, primary)
        self._start_daemons(self.hosts)
        accounts.finish(primary, self._cluster.built)
        if self.dbd_hosts:
            accounting.add_user(self.dbd_hosts[0], self._cluster.built)
            # Makes slurmctld save its copy of the database, which it does every five minutes.
            primary.run("scontrol", "reconfigure")

    @staticmethod
    def _start_daemons(hosts: Sequence[DrillHost]) -> None:
        for service, host in product(SERVICES, hosts):
            if service in host.services and service not in host.daemons:
                host.start(service)

    def wait_for_workers(self, started: Sequence[DrillHost]) -> None:
        nodes = [host for host in self.nodes if host.pid]

        def have_joined() -> None:
            listed = self.client.run("sinfo", "--noheader", "--all", "--Node", "--format=%N %T %E")
            states = {line.split()[0]: line for line in listed.splitlines()}
            for name in map(_node, nodes):
                if states.get(name, "? unknown").split()[1] != "idle":
                    raise Failed(f"sinfo says: {states.get(name, f'nothing of {name}')}")

        with self.step("slurm-nodes", "the nodes join Slurm", *nodes) as step:
            self._usable_node()
            until(have_joined, ANSWER_TIMEOUT, *nodes)
            step.detail = ", ".join(map(_node, nodes))

    @property
    def _submitters(self) -> list[DrillHost]:
        clients = [host for host in self._clients if host.pid]
        return clients or [host for host in self.hosts if host.pid][:1]

    @property
    def client(self) -> DrillHost:
        return self._submitters[0]

    def _usable_node(self, besides: DrillHost | None = None) -> DrillHost:
        if not self._slurmctld.survivors or self.controllers == [besides]:
            raise Skipped(f"{self.controllers[0].name} is the only controller")
        nodes = [host for host in self.nodes if host.pid and host is not besides]
        if not nodes:
            raise Skipped("no node that is up is in a partition that any user may submit to")
        return max(nodes, key=lambda host: self.nodes[host].minutes)

    def run_every_kind_of_job(self) -> None:
        if accounts.are_declared(self._cluster.built) and not self._has_checked_accounts:
            self._has_checked_accounts = True  # once, before any host is killed
            self._check_accounts()
        done = [job for job in together(self._job_tasks()) if job]
        if self._slurmdbd.survivors and not self.dbd_hosts[0].pid and self.controllers[0].pid:
            self._step_log.note(_STILL_CONNECTED)
        else:
            self._finished_jobs += done
        if self._slurmdbd.survivors:
            with self.step("slurm-accounting", "sacct has the jobs", *self.dbd_hosts) as step:
                if not self._finished_jobs:
                    raise Skipped("no job has run")
                until(self._check_accounted, JOB_TIMEOUT)
                numbers = natural_order(job.number for job in self._finished_jobs)
                step.detail = f"jobs {in_words(numbers)}"

    def _check_accounts(self) -> None:
        built, primary = self._cluster.built, self.controllers[0]
        with self.step("slurm-accounts", "the database has the site's QOS and accounts", primary):
            accounts.check_applied(primary, built)
        with self.step("slurm-outsider", "a partition keeps out another account") as step:
            step.detail = accounts.check_outsider(self.client, built)

    def _job_tasks(self) -> Iterator[Callable[[], Job | None]]:
        nodes = [host for host in self.nodes if host.pid]
        yield from (partial(self._job_from, host) for host in self._submitters)
        if all(each.survivors for each in self.services):  # even for partitions it asks slurmdbd
            serving = (host for host in self.hosts if host.pid and SLURMRESTD in host.services)
            yield from (partial(self._ask_slurmrestd, host) for host in serving)
        if self._slurmctld.survivors:
            yield from (partial(self._job_on, node) for node in nodes)
            pairs = combinations((node for node in nodes if self.nodes[node].spans_nodes), 2)
            alike = ((a, b) for a, b in pairs if self.nodes[a] == self.nodes[b])
            yield from (partial(self._job_on, *pair) for pair in islice(alike, 1))

    def _ask_slurmrestd(self, host: DrillHost) -> None:
        def ask() -> str:
            token = rest.token_from(self._slurmctld.survivors[0])
            return rest.check(host, token, has_slurmdbd=bool(self.dbd_hosts))

        with self.step(
            "slurm-rest", f"slurmrestd on {host.name} serves only a token", host
        ) as step:
            step.detail = until(ask, ANSWER_TIMEOUT, host)

    def _job_from(self, host: DrillHost) -> Job | None:
        title = f"a user on {host.name} runs a Slurm job"
        with self.step("slurm-submit", title, host, *self.nodes):
            node = self._usable_node()
            until(lambda: host.run("squeue", user=USER), ANSWER_TIMEOUT, host)
            return self._run(host, [node], _CHECK_USER)
        return None

    def _job_on(self, *nodes: DrillHost) -> Job | None:
        check = "slurm-parallel-job" if len(nodes) > 1 else "slurm-job"
        flags, script = [], _CHECK_USER
        if self.has_gpus(nodes[0]) and len(nodes) == 1:
            flags, script = ["--gres=gpu:1"], f'{script} && test -n "$SLURM_JOB_GPUS"'
        title = f"a Slurm job runs on {in_words(map(_node, nodes))}"
        title += ", with a GPU" if flags else ""
        with self.step(check, title, *nodes):
            return self._run(self.client, nodes, script, *flags)
        return None

    def has_gpus(self, node: DrillHost) -> bool:
        return any(gres.name == "gpu" for gres in self.config.node_lines[_node(node)].gres)

    def _submit(self, host: DrillHost, nodes: Sequence[DrillHost], script: str, *flags: str) -> Job:
        where = (f"--nodelist={','.join(map(_node, nodes))}", f"--nodes={len(nodes)}")
        return Job.submit(host, self.nodes[nodes[0]], script, *where, *flags)

    def _run(self, host: DrillHost, nodes: Sequence[DrillHost], script: str, *flags: str) -> Job:
        job = self._submit(host, nodes, script, *flags)
        job.wait(host)
        return job

    def _check_accounted(self) -> None:
        query = ("--noheader", "--allocations", "--parsable2", "--format=jobid,user,state")
        records = self.client.run("sacct", "--starttime=now-1day", *query, user=USER).split()
        for job in self._finished_jobs:
            if f"{job.number}|{USER}|COMPLETED" not in records:
                raise Failed(f"sacct does not show job {job.number} as completed")

    def run_a_job(self) -> None:
        self._job_from(self.client)

    def submit_lasting_jobs(self, victim: DrillHost) -> Task:
        with self.step("slurm-leave-jobs", "a Slurm job runs, and another is held", *self.nodes):
            sleep = SleepProcess(self._usable_node(besides=victim))
            running = self._submit(self.client, [sleep.host], " ".join(sleep.command))
            held = self._submit(self.client, [sleep.host], "true", "--hold")
            until(sleep.check_running, JOB_TIMEOUT, sleep.host)
            time.sleep(_STATE_SAVE_DELAY)
            return partial(self._check_survival, sleep, {running: "RUNNING", held: "PENDING"})
        return lambda: None

    def _check_survival(self, sleep: SleepProcess, jobs: dict[Job, str]) -> None:
        with self.step("slurm-queue", "Slurm has kept both jobs", sleep.host):
            until(lambda: self.client.run("squeue", user=USER), ANSWER_TIMEOUT)
            for job, before in jobs.items():
                if (state := job.state(self.client)[0]) != before:
                    raise Failed(f"job {job.number} was {before}, and is now {state}")
            sleep.check_running()
            for job in jobs:
                job.cancel(self.client)


def add_user_to_groups(hosts: Iterable[DrillHost], built: BuiltSite) -> None:
    groups = {access.group for access, _ in built.slurm_partitions if access.group}
    for host, group in product(hosts, groups):
        host.run("groupadd", "--force", "--", group)
        host.run("usermod", "--append", "--groups", group, USER)


def _node(host: DrillHost) -> str:
    return host.spec.node
