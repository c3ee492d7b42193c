"""What a plan says of some hosts, and the interface of the checks that hold it to that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from attrs import frozen

from hacfg.diagnostics import in_words
from hacfg.drill.cluster import DrillHost
from hacfg.drill.rehearsal.watching import Probe
from hacfg.drill.runner import DrillRunner
from hacfg.drill.selection import HostSelection
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need

_MOST_NAMED = 4


@frozen
class Promises:
    """Those of the plan for the booted hosts, which knows each by its name."""

    changes: Sequence[Change]
    after: HostSelection

    def needs(self, host: DrillHost, service: str, least: Action, *besides: Kind) -> list[Need]:
        needs = (need for c in self.changes if c.kind not in besides for need in c.needs)
        return [
            n for n in needs if n.service == service and n.action >= least and host.name in n.hosts
        ]

    def keeps_old_image(self, host: DrillHost) -> bool:
        """Until its next boot, which the plan does not ask for."""
        stale = (c.hosts - c.rebooted for c in self.changes if c.kind is Kind.IMAGE)
        added = (c.hosts for c in self.changes if c.kind is Kind.HOST)
        return any(host.name in each for each in stale) and all(host.name not in it for it in added)

    def services(self, host: DrillHost) -> Iterable[str]:
        """Those that it runs afterwards."""
        group = next(each.group for each in self.after.hosts if each.name == host.name)
        return group.services if group else ()

    def names_of(self, is_wanted: Callable[[Change], bool]) -> str:
        names = sorted({change.name for change in self.changes if is_wanted(change)})
        if not names:
            return ""
        others = len(names) - _MOST_NAMED
        return in_words([*names[:_MOST_NAMED], f"{others} others"] if others > 1 else names)

    def loses_jobs(self, hosts: Iterable[DrillHost], other_files: Callable[[str], bool]) -> str:
        """The plan's warning, if it gives up the queue on these hosts."""
        names = {host.name for host in hosts}
        own = (c for c in self.changes if c.hosts & names and not other_files(c.file))
        return next((change.danger for change in own if change.loses_jobs), "")


class SchedulerRehearsal(Protocol):
    """It is made for a scheduler that runs before the change, and learns the later duties."""

    def set_up(self) -> None:
        """Starts the jobs, and leaves marks that the rollout must keep."""

    def probes(self) -> Iterator[Probe]: ...

    def follow_jobs(self) -> None:
        """Called again and again during the rollout."""

    def check(self, after: DrillRunner) -> None:
        """Holds the plan to its word, and then removes the jobs and the marks."""

    def shown(self, change: Change) -> bool:
        """Whether a daemon has shown that this is in effect."""
