"""Records the steps of a drill and how each went, and prints them as they go."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import TextIO

from attrs import Factory, define

from hacfg.diagnostics.render import printable
from hacfg.diagnostics.secrecy import masked
from hacfg.drill.errors import Failed, Skipped, Stopped
from hacfg.drill.log_excerpts import LogLine, recent


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


MARKS = {Status.PASSED: "ok", Status.FAILED: "FAILED", Status.SKIPPED: "skipped"}
_REMIND_AFTER = 15  # seconds, after which it says what it is waiting for


@define(eq=False)
class Step:
    """Its fields, and those of `LogLine`, are keys of the JSON result."""

    phase: str
    check: str  # the kind of step: a name that scripts may rely on
    title: str
    service: str | None = None
    status: Status = Status.PASSED
    seconds: float = 0
    limit: int | None = None  # in seconds, where the site promises one
    detail: str = ""
    log: Sequence[LogLine] = ()


class Progress:
    """A line for each event, which suits a terminal and a CI log alike."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._began = stream, time.monotonic()
        self._lock = threading.RLock()
        self._under_way: list[Step] = []
        self._phase = ""
        self._reminder = threading.Timer(0, print)

    def say(self, text: str) -> None:
        with self._lock:
            minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
            print(f"{minutes:2}:{seconds:02}  {printable(text)}", file=self._stream, flush=True)
            self._remind_later()

    def began(self, step: Step) -> None:
        with self._lock:
            self._under_way.append(step)
            if step.phase != self._phase:
                self._phase = step.phase
                self.say(f"== {step.phase}")

    def ended(self, step: Step) -> None:
        with self._lock:
            self._under_way.remove(step)
            self.say(f"{MARKS[step.status]:7} {step.title} ({step.seconds:.0f} s)")

    def _remind_later(self) -> None:
        self._reminder.cancel()
        self._reminder = threading.Timer(_REMIND_AFTER, self._remind)
        self._reminder.daemon = True
        self._reminder.start()

    def _remind(self) -> None:
        with self._lock:
            if self._under_way:
                self.say(f"{'...':7} waiting until {'; '.join(s.title for s in self._under_way)}")


@define
class StepLog:
    progress: Progress
    steps: list[Step] = Factory(list)
    notes: list[str] = Factory(list)
    _phase: str = ""
    _phase_began: datetime = Factory(lambda: datetime.now(UTC))

    def begin(self, phase: str) -> None:
        self._phase, self._phase_began = phase, datetime.now(UTC)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self.progress.say(f"note: {text}")

    @contextmanager
    def step(
        self,
        check: str,
        title: str,
        logs: Callable[[], Sequence[LogLine]] = tuple,
        *,
        service: str | None = None,
        limit: int | None = None,
        since: float | None = None,
    ) -> Iterator[Step]:
        """A step that fails stops the drill. One that is only late fails, and the drill goes on."""
        step = Step(self._phase, check, title, service, limit=limit)
        began = since or time.monotonic()
        self.progress.began(step)
        stop = False
        try:
            yield step
        except Skipped as reason:
            step.status, step.detail = Status.SKIPPED, str(reason)
        except Failed as failure:
            step.status, step.detail, stop = Status.FAILED, masked(str(failure)), True
        step.seconds = time.monotonic() - began
        if step.status is Status.PASSED and limit is not None and step.seconds > limit:
            step.status, step.detail = Status.FAILED, f"{step.detail}, but too late"
        if step.status is Status.FAILED:
            step.log = recent(self._phase_began, logs())
        self.steps.append(step)
        self.progress.ended(step)
        if stop:
            raise Stopped
