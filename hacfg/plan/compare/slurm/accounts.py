"""Compares QOS and accounts. Nothing leaves the database, so a change says what stays there."""

from collections.abc import Iterator

from attrs import evolve

from hacfg.diagnostics import in_words
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.pair import Comparable, differing
from hacfg.plan.compare.slurm.values import normalised_text
from hacfg.plan.state import Hosts, State
from hacfg.slurm.accounts import ACCOUNTS_CONF, BUILT_IN, CLEARED
from hacfg.slurm.accounts.declared import Declared, tres_limits
from hacfg.slurm.file import Record
from hacfg.slurm.tables import CATALOG

_DELETING = {"qos": "sacctmgr delete qos {}", "account": "sacctmgr delete account {} cluster={}"}


def changes(old: State, new: State) -> Iterator[Change]:
    """From what any of the old controllers has, since a playbook may find them unlike."""
    after, hosts = (
        Declared.in_config(new.deployment.slurm_of("slurmctld")),
        new.running("slurmctld"),
    )
    sides = (each for each in old.groups if hosts and each.group.runs("slurmctld"))
    for side in sides:
        before = Declared.in_config(side.group.slurm)
        if before.file or not side.is_copy:
            yield from _between(before, after, hosts)


def _between(before: Declared, after: Declared, hosts: Hosts) -> Iterator[Change]:
    for table in BUILT_IN:
        was, now = before.of(table), after.of(table)
        for name, line in {**was, **now}.items():
            record = f"{table} {name}"
            change = Change(Kind.RECORD, line.name.name, None, None, hosts, ACCOUNTS_CONF, record)
            if name not in was:
                yield evolve(change, new=_summary(line))
            elif name not in now:
                yield evolve(change, old=_summary(line), reason=_stays(table, name, before))
            else:
                yield from _options(change, was[name], line)


def _summary(line: Record) -> str:
    return " ".join(f"{each.name}={each.text}" for each in line.own.values()) or "no options"


def _stays(table: str, name: str, declared: Declared) -> str:
    kept = "it stays in the database, with these options"
    if name == BUILT_IN[table]:
        return kept
    command = _DELETING[table].format(name, declared.cluster)
    return f"{kept}{' and its users' if table == 'account' else ''}; `{command}` would remove it"


def _values(line: Record) -> dict[str, Comparable]:
    def meaning(name: str, text: str) -> object:
        if "TRES" in name:
            return frozenset(tres_limits(text).items())
        return normalised_text(line.table, name, text)

    return {it.name: Comparable(meaning(it.name, it.text), it.text) for it in line.own.values()}


def _options(record: Change, before: Record, after: Record) -> Iterator[Change]:
    for name, old, new in differing(_values(before), _values(after)):
        reason = _what_stays(after.table, name, old or "", new)
        yield evolve(record, kind=Kind.OPTION, name=name, old=old, new=new, reason=reason)


def _what_stays(table: str, name: str, old: str, new: str | None) -> str:
    if name == "Parent" and new is None:
        return f"it stays below {old} in the database; `parent = root` would move it to the top"
    if name == "Parent":
        return "its users and the accounts below it move too, under the new parent's limits"
    if new is None:
        if old in ("", CLEARED) or name not in CATALOG.table(table):
            return "the database keeps what it has"
        return f"the database keeps {name}={old}; `{name} = {clearing(table, name)}` would clear it"
    if name == "QOS" and new.startswith(("+", "-")):
        named = {item[1:] for item in new.split(",")}
        if kept := [it for it in old.split(",") if it and it.lstrip("+-") not in named]:
            return f"the database keeps {in_words(kept)}; `QOS = […]` would replace the whole list"
    return ""


def clearing(table: str, name: str) -> str:
    """The value, as a site writes it, that leaves an option as if it had never been set."""
    spec = CATALOG.table(table)[name]
    if spec.default or spec.unlimited:
        return spec.default or "unlimited"
    return CLEARED if CLEARED in spec.also else "[]" if spec.type in ("list", "flags") else '""'
