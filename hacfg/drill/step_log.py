"""The steps of a drill, and how each went."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import Protocol

from attrs import Factory, define

from hacfg.diagnostics.secrecy import masked
from hacfg.drill.errors import Failed, Skipped, Stopped
from hacfg.drill.log_excerpts import LogLine, recent


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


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


class ProgressListener(Protocol):
    def say(self, text: str) -> None: ...

    def began(self, step: Step) -> None: ...

    def ended(self, step: Step) -> None: ...


@define
class StepLog:
    progress: ProgressListener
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
