"""A job that runs through a rollout, unless the rollout waits for it."""

import time
from collections.abc import Callable, Iterable, Sequence

from hacfg.diagnostics import in_words
from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed, PermanentFailure
from hacfg.drill.steps import SleepProcess

_LINGER = 5  # seconds from a drain to the job's end: enough for a step that does not wait to strike


class LongJob:
    def __init__(self, hosts: Sequence[DrillHost], kind: str = "") -> None:
        self.hosts, self.kind = hosts, kind
        first = SleepProcess(hosts[0])
        self._sleeps = [first, *(SleepProcess(host, first.command) for host in hosts[1:])]
        self.script = f"{' '.join(first.command)}; true"  # it succeeds if only its sleep is ended
        self.is_to_drain = False  # what the plan says
        self._drained_at: float | None = None
        self._was_killed = self.may_finish = False

    def __str__(self) -> str:
        hosts = in_words(host.name for host in self.hosts)
        return " ".join(filter(None, ("the", self.kind, "job on", hosts)))

    def check_running(self) -> None:
        for sleep in self._sleeps:
            sleep.check_running()

    def follow(self, is_draining: Callable[[], bool]) -> None:
        """Lets the job finish a little after its drain is first seen."""
        if self.may_finish or self._was_killed:
            return
        try:
            self.check_running()
        except Failed:
            self._was_killed = True
            return
        if self._drained_at is None:
            self._drained_at = time.monotonic() if is_draining() else None
        elif time.monotonic() - self._drained_at >= _LINGER:
            self.finish()

    def finish(self) -> None:
        self.may_finish = True
        for sleep in self._sleeps:
            sleep.end()

    def check_fate(self) -> None:
        """Raises Failed unless it runs on, or was let finish, as the plan said."""
        if not self.may_finish:
            try:
                self.check_running()
            except Failed:
                due = "the rollout was to wait for it" if self.is_to_drain else "it was to go on"
                raise PermanentFailure(f"{self} was killed, though {due}") from None
        if self.is_to_drain and not self.may_finish:
            raise PermanentFailure(f"the plan drains {self}, but the rollout did not wait for it")
        if self.may_finish and not self.is_to_drain:
            raise PermanentFailure(f"the rollout waited for {self}, though it was to go on")


def fates(jobs: Iterable[LongJob]) -> str:
    endings = [job.may_finish for job in jobs]
    counts = {"went on": endings.count(False), "finished in a drain": endings.count(True)}
    return ", ".join(f"{count} {fate}" for fate, count in counts.items() if count)
