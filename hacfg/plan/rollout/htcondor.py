"""Rolling HTCondor: the hosts that back each other up one at a time, and the others in waves."""

from collections.abc import Iterator

from hacfg.model.hostset import Member, name_of
from hacfg.native.effect import Action
from hacfg.plan.change import hosts_in
from hacfg.plan.moves import Kept
from hacfg.plan.rollout.copying import copy
from hacfg.plan.rollout.images import locked_out, reboot
from hacfg.plan.rollout.names import in_words
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.servers import managers, queue_locks
from hacfg.plan.rollout.slurm import SlurmRollout
from hacfg.plan.rollout.steps import KEEP, WAIT_FOR_JOBS, Command, Step, Unsafe, Verb, step
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import Hosts

_UNIT, _PART = "condor", Part.HTCONDOR
_WITH_THE_MASTER = ("", "SHARED_PORT")  # without the latter, nothing reaches the master
_MANAGING = ("COLLECTOR", "NEGOTIATOR", "HAD")
_ELECTION = 900  # seconds; it takes about as long as the site's `failover`
_CHECK: Verb = ("check", _UNIT)


class HTCondorRollout:
    def __init__(self, work: Work, slurm: SlurmRollout) -> None:
        """A host that boots a new image does so once, for both schedulers."""
        self._work, self._slurm = work, slurm
        old, new = work.old, work.new
        self._starting, self._leaving = work.starting(_UNIT), work.stopping(_UNIT)
        running = old.running(_UNIT) - work.down(_UNIT)
        self._needs = [n for n in work.needs if n.service == _UNIT and n.action >= Action.RESTART]
        self._whole = hosts_in(n for n in self._needs if n.part in _WITH_THE_MASTER)
        self._executing = running.intersection(old.hosts_of("STARTD"))
        stops_executing = self._executing.difference(new.hosts_of("STARTD"))
        self._startd_drains = self._executing & (self._whole | stops_executing | self._of("STARTD"))
        self._schedd_drains = running & hosts_in(
            n for n in self._needs if n.part == "SCHEDD" and n.action is Action.DRAIN
        )
        self._managers = managers(new)
        self._locks = queue_locks(new)
        self._queue_moves = [m for m in work.moves if m.what in (Kept.SPOOL, Kept.QUEUE_LOG)]
        self._moving = self._with_queue_peers({move.new.host for move in self._queue_moves})
        self._priority_moves = {m.new.host: m for m in work.moves if m.what is Kept.PRIORITIES}
        restarting = hosts_in(self._needs).union(
            self._moving, stops_executing, self._priority_moves
        )
        self._restarting = restarting - self._starting - self._leaving
        self._reloading = (
            work.needing(Action.RECONFIGURE, _UNIT) - self._starting - self._restarting
        )
        self.rebooted = (work.reimaged & {*self._managers, *self._locks}) - slurm.rebooted

    def _of(self, daemon: str) -> Hosts:
        return hosts_in(need for need in self._needs if need.part == daemon)

    def _with_queue_peers(self, hosts: set[Member]) -> Hosts:
        locks = {self._locks[host] for host in hosts if host in self._locks}
        return frozenset(hosts).union(host for host, lock in self._locks.items() if lock in locks)

    def _daemons(self, host: Member) -> list[str]:
        """Those to restart while the master runs on. The startd has a drain in place of that."""
        daemons = {need.part for need in self._needs if host in need.hosts} - {"STARTD"}
        daemons |= {"SCHEDD"} if host in self._moving else set()
        daemons |= {"NEGOTIATOR"} if host in self._priority_moves else set()
        return sorted(daemons)

    def _stops_managing(self, host: Member) -> bool:
        return host in self._whole or not set(self._daemons(host)).isdisjoint(_MANAGING)

    def _peers(self, host: Member) -> list[Hosts]:
        """For each service that a restart here interrupts, the other hosts that can serve it."""
        daemons, is_whole = self._daemons(host), host in self._whole
        groups = []
        if host in self._managers and self._stops_managing(host):
            groups.append(frozenset(self._managers))
        if host in self._locks and host not in self._moving and (is_whole or "SCHEDD" in daemons):
            groups.append(self._with_queue_peers({host}))
        return [group - {host} for group in groups if len(group) > 1]

    def checks(self) -> Iterator[Step]:
        work, relied_on = self._work, set[Member]()
        for host in self._restarting - work.left_out:
            for peers in self._peers(host):
                if peers <= work.left_out:
                    message = (
                        f"this change restarts HTCondor on {name_of(host)}, the last that serves"
                    )
                    raise Unsafe(message, f"bring {in_words(peers)} back first")
                relied_on |= peers - self._starting
        yield from step("Check that HTCondor's servers are up", work.run(relied_on, _CHECK))
        if not work.pace.drain:
            yield from step(
                "Check that HTCondor has no jobs where this change needs none",
                work.run(self._startd_drains - work.rebooted, ("no-starters",)),
                work.run(self._schedd_drains - work.rebooted, ("no-parallel-jobs", "0")),
                note=WAIT_FOR_JOBS,
            )

    def emptying(self) -> Iterator[Step]:
        work, seconds = self._work, self._work.drain_seconds
        reinstalled = work.changing_software("os") - work.new.images
        first = self._leaving | reinstalled | locked_out(work) | self._slurm.rebooted
        hosts = self._startd_drains & first
        yield from step(
            f"Let HTCondor's jobs on {in_words(hosts)} finish, and start no more",
            work.run(hosts, ("drain-startd", str(seconds)), seconds=seconds),
        )

    def changing(self) -> Iterator[Step]:
        work, old_managers = self._work, set(managers(self._work.old))
        # It would go on leading by its old list. But the last one serves until its successor does.
        has_heir = not old_managers.isdisjoint(self._managers)
        retired_first = self._leaving & old_managers if has_heir else frozenset()
        yield from self._disable(retired_first)
        yield from self._move_queues()
        servers = list(dict.fromkeys([*self._managers, *self._locks]))
        yield from self._servers(servers)
        yield from self._others(work.new.hosts.keys() - set(servers) - work.reimaged)
        yield from self._announce(is_replaced=bool(old_managers) and not has_heir)
        yield from self._disable(self._leaving - retired_first)

    def _disable(self, hosts: Hosts) -> Iterator[Step]:
        stop = self._work.run(hosts, ("disable", _UNIT), ("release",))
        return step("Stop HTCondor where it no longer belongs", stop)

    def _move_queues(self) -> Iterator[Step]:
        work, seconds = self._work, self._work.drain_seconds
        running = self._moving - self._starting
        yield from step(
            f"Copy the queue to {', '.join(sorted({m.new.path for m in self._queue_moves}))}",
            work.run(
                running & self._startd_drains, ("drain-startd", str(seconds)), seconds=seconds
            ),
            work.run(
                running & self._schedd_drains, ("drain-schedd", str(seconds)), seconds=seconds
            ),
            work.run(running, ("switch-off", "SCHEDD")),
            *(copy(work, move) for move in self._queue_moves),
            note="The queue is down until its schedd is restarted. Running jobs wait for it, by "
            "default for 40 minutes.",
        )

    def _servers(self, ranked: list[Member]) -> Iterator[Step]:
        """Those that are down first and the primary last, so that another always serves."""
        work = self._work
        acting = self._restarting | self._reloading | (work.differing(_PART) - work.new.images)
        order = [h for h in ranked if h in self._starting]
        order += [h for h in reversed(ranked) if h in acting - self._starting]
        order = [host for host in order if host not in work.left_out | self._slurm.rebooted]
        commands: list[Command] = []
        for at, host in enumerate(order):
            peers = self._peers(host) if host in self._restarting else []
            commands += work.run(frozenset().union(*peers), _CHECK)
            commands += self._carry_priorities(host)
            if host in self.rebooted:
                commands += reboot(work, frozenset([host]), self._slurm.desk)
                continue
            # Once the queue runs in its new place, a host that went back would start a second one.
            is_bound = host in self._moving and not self._moving.isdisjoint(order[:at])
            keep = [KEEP] if host in self._moving or len(order) == 1 else []
            verbs = [*self._verbs(host, can_go_back=not is_bound), *keep]
            commands += work.run(frozenset([host]), *verbs, seconds=self._seconds([host]))
        # A standby shows no fault of its schedd or negotiator, so all stay ready to go back.
        commands += work.run(set(order) - self._moving - self.rebooted if order[1:] else (), KEEP)
        title = f"{self._title(frozenset(order))} HTCondor's servers"
        yield from step(
            title + (", one at a time" if order[1:] else ""),
            commands,
            note=self._note(frozenset(order)),
        )

    def _carry_priorities(self, host: Member) -> Iterator[Command]:
        if move := self._priority_moves.get(host):
            if host not in self._starting:
                yield from self._work.run([host], ("switch-off", "NEGOTIATOR"))
            yield from copy(self._work, move)

    def _others(self, hosts: set[Member]) -> Iterator[Step]:
        work = self._work

        def verbs(host: Member) -> list[Verb]:
            return [*self._verbs(host), KEEP]

        reloading = self._reloading & hosts
        yield from step("Reconfigure HTCondor", work.run_each(reloading, verbs))
        restarting = self._restarting & hosts - work.left_out
        waves = list(work.pace.waves(restarting))
        yield from step(
            f"{self._title(restarting)} HTCondor on {in_words(restarting)}"
            + (", in waves" if waves[1:] else ""),
            *(work.run_each(wave, verbs, seconds=self._seconds(wave)) for wave in waves),
            note=self._note(restarting),
        )
        fresh = self._starting & hosts - work.left_out
        start = work.run_each(fresh, verbs, may_fail=True)
        yield from step(f"Start HTCondor on {in_words(fresh)}", start)
        clients = (work.differing(_PART) | work.upgrading(_PART)) & hosts
        clients -= self._reloading | self._restarting | self._starting | self._leaving
        yield from step(
            "Upgrade HTCondor's commands on the other hosts"
            if clients & work.upgrading(_PART)
            else "Install HTCondor's files on the other hosts",
            work.bring_up(_PART, clients, KEEP),
        )

    def _announce(self, is_replaced: bool) -> Iterator[Step]:
        work = self._work
        present = [host for host in self._managers if host not in work.left_out]
        if is_replaced or any(map(self._stops_managing, self._restarting.intersection(present))):
            yield from step(
                "Have the daemons announce themselves, and wait for a negotiator",
                work.run(work.new.running(_UNIT) - self._starting, ("announce",), may_fail=True),
                work.run(present[:1], ("negotiator", str(_ELECTION)), seconds=_ELECTION),
                note="A collector that has restarted would otherwise wait minutes to hear of them.",
            )

    def _verbs(self, host: Member, can_go_back: bool = True) -> Iterator[Verb]:
        work, seconds = self._work, str(self._work.drain_seconds)
        install = [*work.install(_PART, host), *([] if can_go_back else [KEEP])]
        if host in self._starting:
            yield from (*install, ("start", _UNIT))
        elif host not in self._restarting:
            yield from (*install, *([("reload", _UNIT)] if host in self._reloading else []))
        else:
            yield from [("drain-startd", seconds)] if host in self._startd_drains else []
            yield from [("drain-schedd", seconds)] if host in self._schedd_drains else []
            if host in self._whole:
                yield from [("stop", _UNIT)] if host in work.upgrading(_PART) else []
                yield from (*install, ("restart", _UNIT))
            else:
                # The master gives a daemon its program and environment, so it must know first.
                daemons = self._daemons(host)
                yield from (("switch-off", daemon) for daemon in daemons)
                yield from (*install, ("reload", _UNIT), ("switch-on", *daemons))
            yield ("release",)

    def _seconds(self, hosts: Hosts | list[Member]) -> int:
        drains = (self._startd_drains, self._schedd_drains)
        return sum(self._work.drain_seconds for each in drains if not each.isdisjoint(hosts))

    def _title(self, hosts: Hosts) -> str:
        if hosts & self.rebooted:
            return "Boot"
        if hosts & self._work.upgrading(_PART):
            return "Upgrade"
        if hosts & self._restarting:
            return "Drain and restart" if self._seconds(hosts) else "Restart"
        return "Start" if hosts & self._starting else "Reconfigure"

    def _note(self, hosts: Hosts) -> str:
        sentences = {
            "An execute host waits until its jobs have finished.": self._startd_drains,
            "A dedicated schedd holds its queued parallel jobs, and waits for the running ones.": (
                self._schedd_drains
            ),
        }
        said = [sentence for sentence, concerned in sentences.items() if concerned & hosts]
        go_on = hosts & self._restarting and hosts.isdisjoint(self._work.may_lose_state)
        return " ".join(said) or ("Running jobs go on." if go_on else "")
