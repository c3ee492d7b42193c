"""What a list of changes asks of each service."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from attrs import frozen

from hacfg.model.site import Site
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need, hosts_in, merged_needs
from hacfg.plan.rollout.shell import Shell
from hacfg.plan.state import Hosts, State


@frozen
class Step:
    title: str
    commands: Sequence[str]
    note: str = ""


def step(title: str, *commands: Iterable[str], note: str = "") -> Iterator[Step]:
    """Yields one step, or none if there is no command."""
    if lines := [line for each in commands for line in each]:
        yield Step(title, lines, note)


@frozen(eq=False)
class Work:
    site: Site
    old: State
    new: State
    changes: list[Change]

    @property
    def shell(self) -> Shell:
        return Shell(self.old, self.new)

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        return merged_needs(need for change in self.changes for need in change.needs)

    def needing(self, action: Action, service: str) -> Hosts:
        """The hosts on which a service needs this action, or a heavier one."""
        return hosts_in(n for n in self.needs if n.service == service and n.action >= action)

    def starting(self, service: str) -> Hosts:
        return self.new.running(service) - self.old.running(service)

    def stopping(self, service: str) -> Hosts:
        return self.old.running(service) - self.new.running(service)

    def of(self, kind: Kind, name: str, file: str = "") -> list[Change]:
        key = (kind, name.lower(), file)
        return [each for each in self.changes if (each.kind, each.name.lower(), each.file) == key]

    def changing_software(self, software: str) -> Hosts:
        return hosts_in(self.of(Kind.SOFTWARE, software))

    def upgrading(self, product: str) -> Hosts:
        """Leaves out hosts that get a new system, which comes with its packages."""
        return self.changing_software(product) - self.changing_software("os")
