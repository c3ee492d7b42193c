"""One difference in meaning, which hosts have it, and what it takes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import StrEnum

from attrs import evolve, frozen

from hacfg.diagnostics import in_words
from hacfg.model.runs import grouped_by
from hacfg.native.effect import Action
from hacfg.plan.state import Hosts

UNREAD = "unread"  # the name of each change of the kind LINE
_MOST_NAMED = 5


class Kind(StrEnum):
    """In the order in which they are shown."""

    HOST = "host"
    ROLE = "role"
    BOOT = "boot"  # hosts begin or cease to boot from an image
    ADDRESS = "address"
    SERVICE = "service"
    SOFTWARE = "software"
    ACCOUNT = "account"
    RECORD = "record"  # a node, partition or switch that is added or removed
    OPTION = "option"
    LINE = "line"  # one whose effect is unknown, such as an include of a file out of sight
    DEFAULT = "default"  # what another release changes by itself
    FILE = "file"
    SECRET = "secret"
    DIRECTORY = "directory"
    IMAGE = "image"  # one to rebuild, because of the other changes


@frozen
class Need:
    action: Action
    service: str  # the unit: slurmctld, condor
    hosts: Hosts
    part: str = ""  # one of HTCondor's daemons, where not all must restart

    @property
    def daemon(self) -> str:
        return f"condor_{self.part.lower()}" if self.part else self.service


@frozen
class Change:
    kind: Kind
    name: str
    old: str | None
    new: str | None
    hosts: Hosts
    file: str = ""  # slurm.conf; or `htcondor` or `munge`, whose files are read as one
    record: str = ""  # such as `partition batch`
    needs: tuple[Need, ...] = ()
    is_certain: bool = True  # if not, its effect is unknown, and its needs are a precaution
    reason: str = ""
    danger: str = ""
    loses_jobs: bool = False  # even if the rollout is followed
    rebooted: Hosts = frozenset()  # of an image's hosts, those that cannot wait for their next boot
    rebooted_at_once: Hosts = frozenset()  # of those, the ones that the servers would lock out

    @property
    def action(self) -> Action:
        return max((need.action for need in self.needs), default=Action.NOTHING)


@frozen
class Reworded:
    """A file that differs only in comments, spelling, restated defaults or overridden lines."""

    path: str
    hosts: Hosts


def set_after_it(names: Sequence[str]) -> str:
    """Why an include out of sight counts as changed, although its own line is the same."""
    named = [*names[:_MOST_NAMED], *(["others"] if names[_MOST_NAMED:] else [])]
    return f"only one side sets {in_words(named)} after it"


def merged(changes: Iterable[Change]) -> list[Change]:
    """Each change once, however many kinds of host have it."""
    alike = grouped_by(changes, lambda c: (c.kind, c.file, c.record, c.name, c.old, c.new))
    whole = (
        evolve(
            max(group, key=lambda each: (bool(each.danger), each.action)),
            hosts=hosts_in(group),
            needs=merged_needs(need for each in group for need in each.needs),
            is_certain=all(each.is_certain for each in group),
        )
        for group in alike.values()
    )
    order = list(Kind)
    return sorted(
        whole, key=lambda c: (bool(c.file), c.file, order.index(c.kind), c.record, c.name.lower())
    )


def merged_needs(needs: Iterable[Need]) -> tuple[Need, ...]:
    real = (need for need in needs if need.hosts and need.action > Action.NOTHING)
    alike = grouped_by(real, lambda need: (need.action, need.service, need.part))
    return tuple(evolve(alike[key][0], hosts=hosts_in(alike[key])) for key in sorted(alike))


def hosts_in(items: Iterable[Change | Need]) -> Hosts:
    return frozenset().union(*(each.hosts for each in items))
