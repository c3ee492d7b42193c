"""What the death of one host, or of one file system, does to each service."""

from collections.abc import Iterator

from attrs import frozen

from hacfg.deployment.htcondor.calls import is_brokered
from hacfg.deployment.layout import Layout
from hacfg.diagnostics import in_words
from hacfg.model.hostset import HostSet
from hacfg.model.htcondor import Queue
from hacfg.model.topology import Storage
from hacfg.output.overview import takeover
from hacfg.output.overview.markdown import code
from hacfg.slurm.values import c_integer

_SCHEDULING = "Slurm's commands, and the start of its jobs"
_RECORDS_KEPT = "Jobs run, and slurmctld keeps their records"
_MATCHING = "the matching of HTCondor's jobs to hosts"
_THEIR_FAILOVER = "as long as the failover of that site takes"


@frozen
class Outage:
    what: str
    how_long: str
    has_no_takeover: bool = False  # which makes it a single point of failure


def _until_back(what: str, remark: str = "") -> Outage:
    return Outage(what, "**until it is back**" + (f". {remark}" if remark else ""), True)


def duration(seconds: int) -> str:
    return f"{seconds} s" if seconds < 300 else f"{-(-seconds // 60)} min"


def _up_to(seconds: int | None, option: str) -> str:
    return f"up to **{duration(seconds)}**" if seconds else f"as long as {code(option)} allows"


def _successor(hosts: HostSet, dead: str) -> str:
    others = [host for host in hosts if host != dead]
    return code(others[0]) if len(others) == 1 else "another"


@frozen
class Outages:
    layout: Layout

    @property
    def _need_slurmdbd(self) -> str:
        api = ["much of the REST API"] if self.layout.hosts("rest") else []
        return in_words(["`sacct`", "`sacctmgr`", "`sreport`", *api])

    def of_host(self, host: str) -> list[Outage]:
        """The outages of its services, and then those of any file system that it serves."""
        own = [*self._controller(host), *self._accounting(host), *self._manager(host)]
        if host in self.layout.hosts("rest"):
            own.append(self.of_rest_host())
        for queue in self.layout.queues:
            own += self._queue(queue, host)
        if (pool := self.layout.site.htcondor) and host in pool.submit:
            own.append(self.of_submit_host())
        if host in self.layout.hosts("node"):
            own.append(self.of_node())
        if host in self.layout.hosts("execute"):
            own.append(self.of_execute_host())
        if host in self.layout.hosts("credd"):
            own.append(_until_back("storing and fetching Windows passwords, to run jobs as owners"))
        for storage in sorted(self.layout.site.storage, key=lambda storage: storage.name):
            own += self._server(storage, host)
        return own

    def of_storage(self, storage: Storage) -> Iterator[str]:
        """The services that cannot go on without it."""
        layout, site = self.layout, self.layout.site
        if layout.slurm_state and layout.slurm_state.storage is storage:
            yield _SCHEDULING
        for queue in layout.queues:
            if layout.spool(queue).storage is storage:
                yield f"the queue {code(queue.name)}"
            elif queue.auth_dir and site.storage_of(queue.auth_dir) is storage:
                yield f"users' access to the queue {code(queue.name)} from other hosts"

    def of_submit_host(self) -> Outage:
        pool = self.layout.site.htcondor
        assert pool
        return _until_back("its own HTCondor queue", self._jobs_wait(pool.submit))

    def of_rest_host(self) -> Outage:
        if len(hosts := self.layout.hosts("rest")) == 1 and not hosts.dynamic:
            return _until_back("Slurm's REST API", "Commands and jobs go on")
        return Outage("Slurm's REST API there", "until its users turn to another of its hosts")

    def of_node(self) -> Outage:
        cluster = self.layout.cluster
        timeout = c_integer(cluster.assumed("SlurmdTimeout")) if cluster else None
        if timeout == 0:
            return Outage("Slurm's jobs on it", "until someone sets it down: `SlurmdTimeout` is 0")
        after = duration(timeout) if timeout else "`SlurmdTimeout`"
        return Outage("Slurm's jobs on it", f"after {after} they fail, or are queued again")

    def of_execute_host(self) -> Outage:
        lease = takeover.lease(self.layout, self.layout.hosts("schedds"))
        ends = f"after {duration(lease)}" if lease else "when their leases end"
        return Outage("HTCondor's jobs on it", f"{ends} they are queued again")

    def of_foreign_manager(self, count: int) -> Outage:
        if count == 1:
            return self._sole_manager()
        return Outage(_MATCHING, _THEIR_FAILOVER)

    def of_foreign_slurmdbd(self, count: int) -> Outage:
        if count == 1:
            return _until_back(self._need_slurmdbd, _RECORDS_KEPT)
        return Outage(self._need_slurmdbd, _THEIR_FAILOVER)

    def of_database(self) -> Outage:
        database = self.layout.database
        if database and database.has_backup:
            return Outage(self._need_slurmdbd, "until slurmdbd has turned to `StorageBackupHost`")
        return _until_back(self._need_slurmdbd, _RECORDS_KEPT)

    def _controller(self, host: str) -> Iterator[Outage]:
        layout, slurm, shared = self.layout, self.layout.site.slurm, self.layout.slurm_state
        if not (slurm and layout.cluster and shared and host == slurm.controllers.first):
            return
        goes_on = "Running jobs go on"
        if layout.deployment.fetching:
            goes_on += ", but no slurmd can start"
        if len(slurm.controllers) == 1:
            yield _until_back(_SCHEDULING, goes_on)
            return
        backup, state = list(slurm.controllers)[1], shared.state.path
        if shared.hosts_without.meets(HostSet.of([host, backup])):
            configs = (each.group.slurm for each in layout.deployment.services("slurmctld"))
            waits = all(config.version.at_least("23.11") for config in configs if config)
            end = "never takes over" if waits else "takes over with no jobs, and kills the running"
            yield _until_back(_SCHEDULING, f"{code(backup)} cannot see {code(state)}, so it {end}")
        elif shared.sole_server == host:
            yield _until_back(_SCHEDULING, f"{code(state)} goes down with it")
        elif "no_backup_scheduling" in layout.cluster.assumed("SchedulerParameters").lower():
            yield Outage("Slurm's commands", self._until_controller(backup))
            yield _until_back("the start of Slurm's jobs", "`no_backup_scheduling` is set")
        else:
            yield Outage(_SCHEDULING, f"{self._until_controller(backup)}. Running jobs go on")

    def _until_controller(self, backup: str) -> str:
        longest = _up_to(takeover.controller(self.layout), "SlurmctldTimeout")
        return f"{longest}, until {code(backup)} takes over"

    def _accounting(self, host: str) -> Iterator[Outage]:
        hosts, database = self.layout.hosts("accounting"), self.layout.database
        if not database:
            return
        is_primary, holds_data = host == next(iter(hosts), None), host in database.hosts
        if is_primary and len(hosts) == 1:
            yield _until_back(self._need_slurmdbd, _RECORDS_KEPT)
        elif holds_data and database.name and not database.has_backup:
            users = "Both slurmdbds use" if len(hosts) > 1 else "slurmdbd uses"
            yield _until_back(self._need_slurmdbd, f"{users} the database on it. Jobs run")
        elif is_primary:
            longest = _up_to(takeover.slurmdbd(self.layout), "CommunicationParameters")
            own = "" if database.name else " with a database of its own"
            yield Outage(
                self._need_slurmdbd, f"{longest}, until {_successor(hosts, host)} takes over{own}"
            )
            if self.layout.hosts("controller") - HostSet.of([host]):
                kept = "a slurmctld on another host stays connected to it, and keeps the records"
                yield Outage("the recording of Slurm's jobs", f"up to **15 min**: {kept}")
        elif holds_data and database.name:
            yield self.of_database()

    def _manager(self, host: str) -> Iterator[Outage]:
        managers = self.layout.hosts("managers")
        if host not in managers:
            return
        if len(managers) == 1:
            yield self._sole_manager()
            return
        any_may_lead = not takeover.prefers_first_manager(self.layout)
        if any_may_lead or host == managers.first:
            longest = _up_to(takeover.negotiator(self.layout, host), "HAD_CONNECTION_TIMEOUT")
            yield Outage(
                f"{_MATCHING}, if it has the negotiator" if any_may_lead else _MATCHING,
                f"{longest}, until {_successor(managers, host)} is elected. Running jobs go on",
            )

    def _sole_manager(self) -> Outage:
        brokers = any(map(is_brokered, self.layout.deployment.htcondor))
        through_ccb = ["new connections through CCB"] if brokers else []
        what = in_words(["`condor_status`", *through_ccb, _MATCHING])
        return _until_back(what, "Running jobs go on")

    def _queue(self, queue: Queue, host: str) -> Iterator[Outage]:
        if host not in queue.hosts:
            return
        what, spool = f"the queue {code(queue.name)}", self.layout.spool(queue)
        if not queue.fails_over:
            yield _until_back(what, self._jobs_wait(queue.hosts))
        elif spool.hosts_without:
            remark = f"Its hosts do not share {code(spool.state.path)}"
            yield _until_back(f"its jobs in {what}", remark)
        elif spool.sole_server == host:
            yield _until_back(what, f"{code(spool.state.path)} goes down with it")
        else:
            longest = _up_to(takeover.schedd(self.layout, queue), "HA_LOCK_HOLD_TIME")
            other = _successor(queue.hosts, host)
            yield Outage(
                f"{what}, if its schedd runs there",
                f"{longest}, until {other} takes the lock and starts it. Running jobs reconnect",
            )

    def _jobs_wait(self, schedds: HostSet) -> str:
        lease = takeover.lease(self.layout, schedds)
        how_long = f"for {duration(lease)}" if lease else "until their leases end"
        return f"Running jobs wait {how_long}"

    def _server(self, storage: Storage, host: str) -> Iterator[Outage]:
        what = f"the storage {code(storage.name)}: see below"
        if host in storage.served_by and is_redundant(storage):
            yield Outage(what, "until another server takes over, which hacfg does not set up")
        elif host in storage.served_by:
            yield _until_back(what)


def is_redundant(storage: Storage) -> bool:
    return len(storage.served_by) > 1
