"""Waiting for daemons, and doing several things at once."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from hacfg.drill.errors import Failed, PermanentFailure
from hacfg.drill.hosts.machine import Machine

T = TypeVar("T")
Task = Callable[[], object]

JOB_TIMEOUT = 240  # seconds for a job to end: it may wait for a few of the negotiator's 60 s cycles
ANSWER_TIMEOUT = 90  # for a daemon to answer: collectors that boot together can stall for 20 s


def until(attempt: Callable[[], T], limit: float, *needed: Machine) -> T:
    """Tries until `attempt` no longer fails. Gives up at once if a needed host's daemon ends."""
    began = time.monotonic()
    while True:
        try:
            return attempt()
        except PermanentFailure:
            raise
        except Failed as failure:
            for machine in needed:
                machine.check_daemons()
            waited = time.monotonic() - began
            if waited >= limit:
                raise Failed(f"after {waited:.0f} s: {failure}") from None
        time.sleep(min(0.1 + waited / 20, 1))


def together(tasks: Iterable[Callable[[], T]]) -> list[T]:
    """Lets each task finish, and then raises the failure of the first that had one."""
    tasks = list(tasks)
    pool = ThreadPoolExecutor(len(tasks) or 1)
    futures = [pool.submit(task) for task in tasks]
    pool.shutdown(wait=False)  # after Ctrl-C the namespaces close, which ends every task
    wait(futures)
    return [future.result() for future in futures]
