"""Watches a cluster while a rollout runs: probes its services, and follows its long jobs."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

from hacfg.drill import Outage
from hacfg.drill.cluster import DrillHost
from hacfg.drill.errors import Failed, Stopped
from hacfg.drill.provision import USER

_INTERVAL = 1
PATIENCE = 3  # seconds. A command that takes longer is waiting for its daemon to come back


class Probe:
    """Asks for a service as a user would, on the hosts that have it before or after."""

    def __init__(self, service: str, hosts: Sequence[DrillHost], *query: str) -> None:
        self._service, self._hosts, self._query = service, list(dict.fromkeys(hosts)), query
        self._count = 0
        self._gaps: list[float] = []
        self._away_since: float | None = None

    def __call__(self) -> None:
        self._count += 1
        first = time.monotonic()
        for host in self._hosts:
            began = time.monotonic()
            if host.attempt(*self._query, user=USER, limit=PATIENCE):
                self._hosts.sort(key=lambda each: each is not host)
                self._end_gap(began)
                return
        self._away_since = self._away_since or first

    def _end_gap(self, moment: float) -> None:
        if self._away_since:
            self._gaps.append(moment - self._away_since)
            self._away_since = None

    def outage(self) -> Outage:
        """A service that is still away counts as away until now."""
        self._end_gap(time.monotonic())
        total, longest = (round(each, 1) for each in (sum(self._gaps), max(self._gaps, default=0)))
        return Outage(self._service, total, longest, self._count)


@contextmanager
def repeating(tasks: Sequence[Callable[[], None]]) -> Iterator[None]:
    """Runs each task about once a second, in a thread of its own, and once more at the end."""
    over = Event()

    def repeat(task: Callable[[], None]) -> None:
        with suppress(Stopped):
            while True:
                is_last = over.is_set()
                with suppress(Failed):  # the daemons come and go
                    task()
                if is_last:
                    return
                over.wait(_INTERVAL)

    pool = ThreadPoolExecutor(len(tasks) or 1)
    futures = [pool.submit(repeat, task) for task in tasks]
    pool.shutdown(wait=False)
    try:
        yield
    finally:
        over.set()
    for future in futures:
        future.result()
