"""A drill's result, as a table or as JSON."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from attrs import asdict

from hacfg.diagnostics import Diagnostic, formats, plural
from hacfg.diagnostics.render import printable
from hacfg.drill import Outcome, Rehearsed
from hacfg.drill.step_log import MARKS, Status


def as_table(outcome: Outcome) -> str:
    return "\n".join(printable(line).rstrip() for line in _table(outcome))


def _table(outcome: Outcome) -> Iterator[str]:
    width = max((len(step.title) for step in outcome.steps), default=0)
    for phase, steps in groupby(outcome.steps, key=lambda step: step.phase):
        yield phase
        for step in steps:
            took = f"{step.seconds:.0f} s" + (f" of {step.limit}" if step.limit else "")
            detail = "" if step.status is Status.FAILED else step.detail
            yield f"  {MARKS[step.status]:7}  {step.title:{width}}  {took:>12}  {detail}"
    failures = [step for step in outcome.steps if step.status is Status.FAILED]
    shown = set()
    for step in failures:
        yield from ("", f"FAILED ({step.phase}): {step.title}", f"  {step.detail}")
        fresh = [line for line in step.log if line not in shown]
        shown.update(fresh)
        for (host, file), lines in groupby(fresh, key=lambda line: (line.host, line.file)):
            yield f"  {host}:{file}"
            yield from (f"    {line.text}" for line in lines)
    yield from _rehearsed(outcome.rehearsal) if outcome.rehearsal else ()
    yield ""
    yield from (f"note: {note}" for note in outcome.notes)
    statuses = [step.status for step in outcome.steps]
    counts = (f"{statuses.count(each)} {each}" for each in Status if each in statuses)
    verdict = "passed" if outcome.ok else "failed"
    hosts = plural(len(outcome.hosts), "host")
    what = f"rehearsal against {outcome.rehearsal.against}" if outcome.rehearsal else "drill"
    if outcome.rehearsal and not outcome.rehearsal.changes:
        yield f"the plan of {outcome.site} has no changes, so nothing was booted for a {what}"
    else:
        yield f"{outcome.site} {verdict} the {what} on {hosts}: {', '.join(counts)}"


def _rehearsed(rehearsal: Rehearsed) -> Iterator[str]:
    if rehearsal.away:
        yield from ("", "away during the rollout")
    width = max((len(each.service) for each in rehearsal.away), default=0)
    for each in rehearsal.away:
        longest = f", at most {each.longest:.0f} s at a time" if each.longest < each.seconds else ""
        time = f"{each.seconds:.0f} s{longest}" if each.seconds else "never"
        yield f"  {each.service:{width}}  {time}"
    if rehearsal.unchecked:
        yield from ("", "installed, but no daemon shows whether it is in effect")
        yield from (f"  {change}" for change in rehearsal.unchecked)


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
    document |= {"rehearsal": asdict(outcome.rehearsal)} if outcome.rehearsal else {}
    return json.dumps(document | json.loads(formats.as_json(findings)), indent=2)
