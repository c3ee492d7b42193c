"""A plan as text, as Markdown for a pull request, and as JSON."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from textwrap import wrap

from attrs import evolve

from hacfg.diagnostics import Diagnostic, formats, plural
from hacfg.diagnostics.render import printable
from hacfg.native.effect import Action
from hacfg.output.overview.markdown import code
from hacfg.plan import Plan, wording
from hacfg.plan.change import Change, Kind
from hacfg.plan.rollout.names import folded, in_words
from hacfg.plan.rollout.shell import PrintedStep
from hacfg.plan.state import Hosts

_REWORDED = "Reworded, with no effect"
_WIDEST = 100
# In bytes. GitHub takes 65,536 characters, and a job may keep only the first 60,000 bytes.
_LONGEST_COMMENT, _ROOM_FOR_NOTICES = 59_000, 300
_OR_BY_HAND = "Or take them one by one:"
_IF_IT_FAILS = "If one fails, its hosts go back by themselves. This takes the others back:"


def as_text(plan: Plan) -> str:
    return "\n".join(printable(line).rstrip() for line in _text(plan))


def _text(plan: Plan) -> Iterator[str]:
    yield f"{plan.site}, against {plan.against}"
    yield from changes_as_text(plan.changes)
    if plan.reworded:
        yield from ("", _REWORDED)
    yield from (f"  {each.path} on {in_words(each.hosts)}" for each in plan.reworded)
    if plan.rollout:
        yield from ("", "Rollout")
    if plan.playbook:
        yield from (f"  {_one_command(plan)}", f"       {plan.playbook}")
        yield from () if plan.after_playbook else [f"  {_OR_BY_HAND}"]
    for number, step in enumerate(_for_a_reader(plan), start=1):
        yield f"{number:3}. {step.title}"
        yield from _wrapped(step.note, " " * 5)
        yield from (f"       {command}" for command in step.commands)
    if plan.recovery and not plan.after_playbook:
        yield from (f"  {_IF_IT_FAILS}", *(f"       {command}" for command in plan.recovery))
    yield ""
    yield from (f"note: {note}" for note in plan.notes)
    yield wording.count(plan.changes, plan.reworded)


def _one_command(plan: Plan) -> str:
    if plan.after_playbook:
        return (
            f"This takes the steps up to {_playbook_steps(plan)}, whose commands are in the JSON:"
        )
    return "This takes all the steps:"


def _playbook_steps(plan: Plan) -> int:
    return len(plan.rollout) - len(plan.after_playbook)


def _for_a_reader(plan: Plan) -> Iterator[PrintedStep]:
    """Where steps follow the playbook, its own have only their titles. It makes no keys."""
    taken = _playbook_steps(plan) if plan.after_playbook else 0
    for at, step in enumerate(plan.rollout):
        if at < taken and not step.commands[0].startswith("hacfg keys"):
            yield PrintedStep(step.title, ())
        else:
            yield evolve(step, commands=step.brief or step.commands)


def changes_as_text(changes: Sequence[Change]) -> Iterator[str]:
    for heading, section in wording.sections(changes):
        yield from ("", heading)
        for change in section:
            yield from _change_as_text(change)


def _change_as_text(change: Change) -> Iterator[str]:
    head, values = f"  {wording.sign(change)} {wording.subject(change)}", wording.values(change)
    line = f"{head} {' → '.join(values)}"
    if len(values) < 2 or (len(line) <= _WIDEST and "\n" not in line):
        yield line
    else:
        yield head
        for lead, value in zip("  →", ["", *values], strict=True):
            yield from (f"      {lead} {each}" for each in value.splitlines())
    yield f"      on {': '.join(filter(None, (in_words(change.hosts), wording.takes(change))))}"
    yield from _wrapped(f"! {change.danger}" if change.danger else change.reason, " " * 6)


def _wrapped(text: str, indent: str) -> list[str]:
    return wrap(
        text,
        _WIDEST,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def as_markdown(plan: Plan) -> str:
    """One that is too long for a comment says so at both ends. The dangers come first, and stay."""
    lines = list(_markdown(plan))
    sizes = list(accumulate(len(line.encode(errors="replace")) + 1 for line in lines))
    if sizes[-1] <= _LONGEST_COMMENT:
        return "\n".join(lines)
    title, *kept = lines[: max(bisect_right(sizes, _LONGEST_COMMENT - _ROOM_FOR_NOTICES), 1)]
    fences = [line for line in kept if line.strip().startswith("````")]
    closing = [fences[-1].removesuffix("sh")] if len(fences) % 2 else []
    left = plural(len(lines) - len(kept) - 1, "line")
    notice = f"**Cut short by {left} to fit a comment: run `hacfg plan` for all of it.**"
    return "\n".join([title, "", notice, *kept, *closing, "", notice])


def _markdown(plan: Plan) -> Iterator[str]:
    yield from (f"### Plan for {code(plan.site)}, against {code(plan.against)}", "")
    yield f"**{wording.count(plan.changes, plan.reworded)}**"
    yield from (line for note in plan.notes for line in ("", f"> {_prose(note)}"))
    for heading, changes in wording.sections(plan.changes):
        title = ":warning: Dangers" if heading == "Dangers" else _prose(heading)
        yield from ("", f"#### {title}", "", "| | change | hosts | takes |", "|---|---|---|---|")
        yield from map(_row, changes)
    if plan.reworded:
        yield from ("", f"#### {_REWORDED}", "")
    yield from (f"- {code(each.path)} on {code(in_words(each.hosts))}" for each in plan.reworded)
    if plan.rollout:
        yield from ("", "#### Rollout")
    if plan.playbook:
        yield from ("", _one_command(plan), "", *_block([plan.playbook]))
        yield from () if plan.after_playbook else ("", _OR_BY_HAND)
    for number, step in enumerate(_for_a_reader(plan), start=1):
        indent = " " * len(f"{number}. ")
        yield from ("", f"{number}. **{_prose(step.title)}.** {_prose(step.note)}".rstrip())
        yield from (indent + line for line in _block(step.commands) if step.commands)
    if plan.recovery and not plan.after_playbook:
        yield from ("", _IF_IT_FAILS, "", *_block(plan.recovery))


def _block(commands: Sequence[str]) -> list[str]:
    return ["````sh", *map(printable, commands), "````"]


def _row(change: Change) -> str:
    values = " → ".join(code(" ".join(each.splitlines()) or " ") for each in wording.values(change))
    remark = f"**{_prose(change.danger)}**" if change.danger else _prose(change.reason)
    what = "<br>".join(filter(None, (f"{_prose(wording.subject(change))} {values}", remark)))
    sign, hosts = code(wording.sign(change)), code(in_words(change.hosts))
    return f"| {sign} | {what} | {hosts} | {_prose(wording.takes(change))} |"


def _prose(text: str) -> str:
    """Escapes Markdown, and the @ and # that GitHub and GitLab would turn into mentions."""
    escaped = re.sub(r"[][\\`*<>~$&|]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))
    return re.sub(r"([@#])(?=\w)", r"\1<!-- -->", escaped)


def as_json(plan: Plan, findings: Sequence[Diagnostic]) -> str:
    steps = [
        {"title": s.title, "note": s.note or None, "commands": s.commands} for s in plan.rollout
    ]
    first = {"command": plan.playbook, "steps": _playbook_steps(plan)}
    document = {
        "site": plan.site,
        "against": plan.against,
        "changes": list(map(_change_as_json, plan.changes)),
        "reworded": [{"path": each.path, **_hosts(each.hosts)} for each in plan.reworded],
        "playbook": None if plan.after_playbook else plan.playbook,
        **({"playbook_first": first} if plan.after_playbook else {}),
        "rollout": steps,
        "recovery": plan.recovery,
        "notes": plan.notes,
    }
    return json.dumps(document | json.loads(formats.as_json(findings)), indent=2)


def _change_as_json(change: Change) -> dict[str, object]:
    return {
        "kind": change.kind,
        "file": change.file or None,
        "record": change.record or None,
        "name": change.name,
        "old": wording.shown(change, change.old),
        "new": wording.shown(change, change.new),
        **_hosts(change.hosts),
        "takes": change.action.name.lower(),
        "certain": change.is_certain,
        "restarts": [
            {"daemon": n.daemon, "drain": n.action is Action.DRAIN, **_hosts(n.hosts)}
            for n in wording.restarts(change)
        ],
        **({"reboots": _hosts(change.rebooted)} if change.kind is Kind.IMAGE else {}),
        "reason": change.reason or None,
        "danger": change.danger or None,
    }


def _hosts(hosts: Hosts) -> dict[str, object]:
    roles = sorted(host.role for host in hosts if not isinstance(host, str))
    return {"hosts": folded(hosts), "dynamic_roles": roles}
