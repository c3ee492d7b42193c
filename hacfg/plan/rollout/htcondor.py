"""Rolling HTCondor: one manager at a time, then the schedds, then the execute hosts."""

from collections.abc import Iterator
from itertools import chain
from shlex import quote

from hacfg.deployment.htcondor.listeners import listener_of
from hacfg.model.hostlist import natural_order
from hacfg.model.hostset import Member, name_of
from hacfg.model.htcondor import DEFAULT_PORT
from hacfg.native.effect import Action
from hacfg.plan.change import Kind, Need
from hacfg.plan.compare.htcondor import FILE, extra_drop_ins
from hacfg.plan.rollout.shell import in_words, until
from hacfg.plan.rollout.work import Step, Work, step
from hacfg.plan.state import Hosts, State

_PACKAGES = "*condor*"


def _running(state: State, daemon: str) -> Hosts:
    found = (it.group.hosts.members for it in state.groups if daemon in it.htcondor_daemons)
    return frozenset().union(*found)


def _restart_commands(need: Need) -> list[str]:
    """For one daemon of the host on which they run."""
    if need.action is Action.DRAIN:
        return [f"condor_restart -peaceful -daemon {need.part}"]
    # `condor_restart` would go to COLLECTOR_HOST, SCHEDD_HOST or the like, which may be another
    # host. These two go to the local master.
    return [f"condor_off -daemon {need.part}", f"condor_on -daemon {need.part}"]


class HTCondorRollout:
    def __init__(self, work: Work) -> None:
        self._work, self._on = work, work.shell.on
        self._executing = _running(work.old, "STARTD")
        self._upgrading = work.upgrading("HTCondor")
        leaving = self._executing - _running(work.new, "STARTD")
        reinstalled = self._upgrading | work.changing_software("os")
        self._drained = leaving | (self._executing & reinstalled)
        # Only an execute host restarts single daemons. Any other restarts all of them.
        restarts = (n for n in work.needs if n.service == "condor" and n.action >= Action.RESTART)
        whole = (need.hosts - self._executing if need.part else need.hosts for need in restarts)
        self._whole_restarts = self._drained.union(*whole)
        self._single_restarts = work.needing(Action.RESTART, "condor") - self._whole_restarts
        spools = work.of(Kind.OPTION, "SPOOL", FILE)
        schedds = _running(work.old, "SCHEDD") & _running(work.new, "SCHEDD")
        self._moves = [(each, each.hosts & schedds) for each in spools if each.hosts & schedds]

    def drain(self) -> Iterator[Step]:
        yield from step(
            f"Let HTCondor's jobs on {in_words(self._drained)} finish, and start no more",
            self._on(self._drained, "condor_off -peaceful -startd"),
            self._on(self._drained, "while pgrep -x condor_startd >/dev/null; do sleep 30; done"),
        )

    def restart(self) -> Iterator[Step]:
        work = self._work
        # First, or a manager that leaves would go on leading by its old list.
        yield from step(
            "Stop HTCondor where it no longer belongs",
            self._on(work.stopping("condor"), "systemctl disable --now condor"),
        )
        yield from self._set_aside_drop_ins()
        yield from self._move_spools()
        moved: Hosts = frozenset().union(*(hosts for _, hosts in self._moves))
        left = (work.needing(Action.RESTART, "condor") | work.starting("condor")) - moved
        for daemon, whom in (("COLLECTOR", "managers"), ("SCHEDD", "schedds")):
            hosts = left & _running(work.new, daemon)
            left -= hosts
            ranked = self._backups_first(hosts)
            yield from step(
                f"{self._verb(hosts)} HTCondor's {whom}"
                + (", one at a time" if ranked[1:] else ""),
                *((*self._bring_up(frozenset([h])), *self._wait_for(daemon, h)) for h in ranked),
                note="Running jobs go on." if hosts & _running(work.old, "SCHEDD") else "",
            )
        waits = left & work.needing(Action.DRAIN, "condor") - self._drained
        note = "A peaceful restart waits until the host's jobs have finished." if waits else ""
        title = f"{self._verb(left)} HTCondor on the execute hosts"
        yield from step(title, self._bring_up(left), note=note)
        done = self._whole_restarts | self._single_restarts | moved
        yield from step(
            "Reconfigure HTCondor",
            self._on(work.needing(Action.RECONFIGURE, "condor") - done, "condor_reconfig"),
        )
        clients = self._upgrading - work.new.running("condor")
        yield from step(
            "Upgrade HTCondor's commands on the other hosts", work.shell.upgrade(clients, _PACKAGES)
        )

    def _wait_for(self, daemon: str, host: Member) -> Iterator[str]:
        config = self._work.new.hosts[host].htcondor
        if daemon == "SCHEDD" or not config:
            return self._on([host], until("condor_q"))
        # Without `-pool`, another manager's collector would answer.
        ports = listener_of(config, daemon).bound or [DEFAULT_PORT]
        own = self._work.site.endpoint(name_of(host), ports[0])
        return self._on([host], until(f"condor_status -pool {quote(own)}"))

    def _verb(self, hosts: Hosts) -> str:
        if hosts & self._upgrading:
            return "Upgrade"
        return "Restart" if hosts - self._work.starting("condor") else "Start"

    def _backups_first(self, hosts: Hosts) -> list[Member]:
        pool = self._work.site.htcondor
        servers = [pool.managers.hosts, *(queue.hosts for queue in pool.queues)] if pool else []
        by_name = {name_of(host): host for host in hosts}
        names = dict.fromkeys(chain(*servers, natural_order(by_name)))
        ranked = [by_name[name] for name in names if name in by_name]
        fresh = self._work.starting("condor")
        return [h for h in ranked if h in fresh] + [h for h in reversed(ranked) if h not in fresh]

    def _bring_up(self, hosts: Hosts) -> Iterator[str]:
        work = self._work
        fresh, whole = hosts & work.starting("condor"), hosts & self._whole_restarts
        busy = self._executing - self._drained
        yield from self._on(fresh, "systemctl enable --now condor")
        yield from work.shell.upgrade(hosts & self._upgrading, _PACKAGES)
        yield from self._on(whole - busy, "systemctl restart condor")
        yield from self._on(whole & busy, "condor_restart -peaceful")
        # The master gives a daemon its program, arguments and environment, so it must know first.
        yield from self._on(hosts & self._single_restarts, "condor_reconfig")
        for need in (each for each in work.needs if each.part and each.action >= Action.RESTART):
            for command in _restart_commands(need):
                yield from self._on(need.hosts & hosts - whole, command)

    def _move_spools(self) -> Iterator[Step]:
        for change, hosts in self._moves:
            ranked = self._backups_first(hosts)
            old, new = change.old or "", change.new or ""
            copying = ranked[-1:] if self._work.site.storage_of(new) else ranked
            yield from step(
                f"Move the spool to {new}",
                self._work.shell.one_by_one(ranked, "systemctl stop condor"),
                self._on(copying, f"cp -a {quote(old + '/.')} {quote(new + '/')}"),
                self._work.shell.upgrade(hosts & self._upgrading, _PACKAGES),
                self._work.shell.one_by_one(reversed(ranked), "systemctl start condor"),
                note="The queue is down meanwhile. Running jobs wait, by default for 40 minutes.",
            )

    def _set_aside_drop_ins(self) -> Iterator[Step]:
        hosts_with: dict[str, list[Member]] = {}
        for before in self._work.old.groups:
            members = before.group.hosts.members
            after = self._work.new.hosts.get(members[0])
            for path in extra_drop_ins(before, after) if after else ():
                hosts_with.setdefault(path, []).extend(members)
        moves = (
            self._on(hosts, f"mv {quote(path)} {quote(path.replace('config.d/', 'before-hacfg-'))}")
            for path, hosts in sorted(hosts_with.items())
        )
        yield from step("Set aside the drop-ins that the site does not have", *moves)
