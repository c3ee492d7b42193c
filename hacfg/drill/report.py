"""Prints a drill's progress, and its result as a table or as JSON."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TextIO

from attrs import asdict

from hacfg.diagnostics import Diagnostic, formats, plural
from hacfg.diagnostics.render import printable
from hacfg.drill import Outcome
from hacfg.drill.step_log import Status, Step

_MARKS = {Status.PASSED: "ok", Status.FAILED: "FAILED", Status.SKIPPED: "skipped"}
_REMIND_AFTER = 15  # seconds, after which it says what it is waiting for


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
            self.say(f"{_MARKS[step.status]:7} {step.title} ({step.seconds:.0f} s)")

    def _remind_later(self) -> None:
        self._reminder.cancel()
        self._reminder = threading.Timer(_REMIND_AFTER, self._remind)
        self._reminder.daemon = True
        self._reminder.start()

    def _remind(self) -> None:
        with self._lock:
            if self._under_way:
                self.say(f"{'...':7} waiting until {'; '.join(s.title for s in self._under_way)}")


def as_table(outcome: Outcome) -> str:
    return "\n".join(printable(line).rstrip() for line in _table(outcome))


def _table(outcome: Outcome) -> Iterator[str]:
    width = max((len(step.title) for step in outcome.steps), default=0)
    for phase, steps in groupby(outcome.steps, key=lambda step: step.phase):
        yield phase
        for step in steps:
            took = f"{step.seconds:.0f} s" + (f" of {step.limit}" if step.limit else "")
            detail = "" if step.status is Status.FAILED else step.detail
            yield f"  {_MARKS[step.status]:7}  {step.title:{width}}  {took:>12}  {detail}"
    failures = [step for step in outcome.steps if step.status is Status.FAILED]
    shown = set()
    for step in failures:
        yield from ("", f"FAILED ({step.phase}): {step.title}", f"  {step.detail}")
        fresh = [line for line in step.log if line not in shown]
        shown.update(fresh)
        for (host, file), lines in groupby(fresh, key=lambda line: (line.host, line.file)):
            yield f"  {host}:{file}"
            yield from (f"    {line.text}" for line in lines)
    yield ""
    yield from (f"note: {note}" for note in outcome.notes)
    statuses = [step.status for step in outcome.steps]
    counts = (f"{statuses.count(each)} {each}" for each in Status if each in statuses)
    verdict = "passed" if outcome.ok else "failed"
    hosts = plural(len(outcome.hosts), "host")
    yield f"{outcome.site} {verdict} the drill on {hosts}: {', '.join(counts)}"


def as_json(outcome: Outcome, findings: Sequence[Diagnostic]) -> str:
    hosts = [
        {"name": h.name, "address": str(h.address), "folder": h.folder.name if h.folder else None}
        for h in outcome.hosts
    ]
    steps = [asdict(step) | {"seconds": round(step.seconds, 1)} for step in outcome.steps]
    document = {
        "ok": outcome.ok,
        "site": outcome.site,
        "failover": outcome.failover,
        "hosts": hosts,
        "notes": outcome.notes,
        "overlay": [{"adds": text, "hosts": names} for text, names in outcome.overlay.items()],
        "steps": steps,
    }
    return json.dumps(document | json.loads(formats.as_json(findings)), indent=2)
