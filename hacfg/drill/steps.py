"""The interface between the runner and each scheduler's steps."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Protocol

from attrs import frozen

from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed
from hacfg.drill.log_excerpts import LogLine
from hacfg.drill.retry import Task

_DURATIONS = count(86400)  # each process sleeps for a different time, which identifies it


@frozen(eq=False, kw_only=True)
class FailoverService:
    """A daemon that serves on one of its hosts at a time."""

    name: str
    hosts: Sequence[DrillHost]  # the primary first
    is_active: Callable[[DrillHost], bool]
    ask: Callable[[DrillHost], object]  # raises Failed unless it answers on that host
    logs: Callable[[], Sequence[LogLine]]
    needs: Sequence[DrillHost] = ()  # without any of which no host can serve
    prefers_primary: bool = True
    startup: int = 0  # how long its election may take, on top of any daemon's start

    @property
    def survivors(self) -> list[DrillHost]:
        return [host for host in self.hosts if host.pid and all(each.pid for each in self.needs)]

    def outlives(self, host: DrillHost) -> bool:
        return list(self.hosts) != [host] and host not in self.needs

    def leader(self) -> DrillHost:
        return next(iter(self.active_hosts()), self.hosts[0])

    def active_hosts(self) -> list[DrillHost]:
        return [host for host in self.survivors if self.is_active(host)]


class SchedulerSteps(Protocol):
    services: list[FailoverService]

    def start(self, hosts: Sequence[DrillHost]) -> None:
        """Starts its daemons on these hosts, in the order that an admin would."""

    def wait_for_workers(self, started: Sequence[DrillHost]) -> None:
        """Waits until the hosts that run jobs have joined. `started` are those that just booted."""

    def run_every_kind_of_job(self) -> None:
        """From each host that submits, and on each that runs jobs."""

    def run_a_job(self) -> None: ...

    def submit_lasting_jobs(self, victim: DrillHost) -> Task:
        """Queues jobs that must outlive the host. Returns the step that checks and removes them."""


class SleepProcess:
    """The process of a job that runs until it is removed."""

    def __init__(self, host: DrillHost, command: Sequence[str] = ()) -> None:
        """The parts of a parallel job share a command."""
        self.host, self.command = host, [*command] or ["/bin/sleep", str(next(_DURATIONS))]
        self._pid: int | None = None

    def check_running(self) -> None:
        """After the first time, it must be the same process: a restarted job counts as lost."""
        processes = self.host.processes().items()
        pids = [pid for pid, line in processes if line[1:2] == self.command[1:]]
        if self._pid and self._pid not in pids:
            raise Failed(f"the running job was killed on {self.host.name}")
        if not pids:
            raise Failed(f"the job has not started on {self.host.name}")
        self._pid = self._pid or pids[0]

    def end(self) -> None:
        self.host.attempt("sh", "-c", f"kill {self._pid}")
