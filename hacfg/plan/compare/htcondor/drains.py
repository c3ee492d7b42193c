"""The jobs that die with a daemon: a startd's own, and a dedicated schedd's parallel ones."""

from collections.abc import Iterator
from functools import cached_property

from attrs import evolve, frozen

from hacfg.deployment.htcondor.dedicated import is_name, schedd_names, scheduler_of
from hacfg.htcondor.services import CONDOR
from hacfg.model.hostset import Member
from hacfg.native.effect import Action
from hacfg.plan.change import Change, Kind, Need
from hacfg.plan.compare.htcondor.configs import full_name
from hacfg.plan.state import GroupState, Hosts, State

_LISTS_OF_DAEMONS = ("DAEMON_LIST", "MASTER_HA_LIST")


@frozen(eq=False)
class Drains:
    old: State
    new: State

    def added_to(self, change: Change) -> Change:
        """With a drain of the STARTD or SCHEDD wherever the change restarts or stops one."""
        needs = [each for need in change.needs for each in self._covering(need)]
        lists_daemons = change.name.upper().removeprefix("MASTER.") in _LISTS_OF_DAEMONS
        if lists_daemons or change.kind is Kind.HOST or change.name == CONDOR.name:
            for kind, hosts in self._leaving.items():
                needs.append(Need(Action.DRAIN, CONDOR.name, hosts & change.hosts, kind))
        return evolve(change, needs=tuple(need for need in needs if need.hosts))

    def _covering(self, need: Need) -> Iterator[Need]:
        if need.service != CONDOR.name or need.action < Action.RESTART:
            yield need
            return
        if need.part != "STARTD":
            yield evolve(need, action=Action.RESTART)
        for (kind, name), hosts in self._with_jobs.items():
            if need.part in ("", name):
                yield Need(Action.DRAIN, CONDOR.name, need.hosts & hosts, kind)

    @cached_property
    def _with_jobs(self) -> dict[tuple[str, str], Hosts]:
        """By a daemon's kind and name, the hosts on which jobs do not outlive it."""
        found: dict[tuple[str, str], Hosts] = {}
        for side in self.old.groups:
            for name, kind in _daemons(side).items():
                if kind in ("STARTD", "SCHEDD"):
                    members = side.group.hosts.members
                    hosts = members if kind == "STARTD" else filter(self._is_dedicated, members)
                    found[kind, name] = found.get((kind, name), frozenset()).union(hosts)
        return found

    @cached_property
    def _leaving(self) -> dict[str, Hosts]:
        staying = {side: _daemons(side) for side in self.new.groups}
        found: dict[str, Hosts] = {}
        for (kind, name), hosts in self._with_jobs.items():
            after = self.new.hosts
            gone = (h for h in hosts if h not in after or name not in staying[after[h]])
            found[kind] = found.get(kind, frozenset()).union(gone)
        return found

    def _is_dedicated(self, host: Member) -> bool:
        """True also if a name on either side is not known."""
        config = self.old.hosts[host].htcondor
        if not (config and self._schedulers):
            return False
        names = list(schedd_names(config.as_if_whole().named(full_name(host, config)).master))
        return any(
            not wanted or not name or is_name(wanted, name)
            for wanted in self._schedulers
            for name in names
        )

    @cached_property
    def _schedulers(self) -> set[str | None]:
        """The names of the schedds that execute hosts are dedicated to."""
        configs = (side.htcondor for side in self.old.groups if side.htcondor)
        values = filter(None, (scheduler_of(config.master) for config in configs))
        return {
            value.text.strip('"').lower().partition("@")[2] if value.certain else None
            for value in values
        }


def _daemons(side: GroupState) -> dict[str, str | None]:
    config = side.htcondor if side.htcondor_daemons else None
    return {name: each.kind for name, each in config.master.daemons.items()} if config else {}
