"""Slurm's nodes, and the hosts that only have its commands."""

from collections.abc import Iterator

from hacfg.model.hostset import Member
from hacfg.native.effect import Action
from hacfg.plan.rollout.images import reboot
from hacfg.plan.rollout.names import as_nodes, in_words
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.slurm.scope import Scope
from hacfg.plan.rollout.steps import KEEP, WAIT_FOR_JOBS, Command, Run, Step, Verb, step
from hacfg.plan.state import Hosts
from hacfg.slurm.services import SERVICES

_PART = Part.SLURM
# Those that have no failover.
_SERVICES = [name for name in SERVICES if name not in ("slurmdbd", "slurmctld")]
_RESUME: Verb = ("resume",)


class Nodes:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._work = scope, scope.work
        work = self._work
        # The controller's change hits a node's jobs, whether or not the node takes part.
        self._emptied_first = scope.drained_at_once | scope.leaving_nodes | scope.rebooted_at_once
        self._in_waves = scope.drained - scope.drained_at_once - work.left_out - work.rebooted
        self._restarting = {name: self._must_restart(name) for name in _SERVICES}
        self._reloading = (
            work.needing(Action.RECONFIGURE, "slurmd")
            - self._restarting["slurmd"]
            - work.starting("slurmd")
            - work.rebooted
        )

    def _must_restart(self, service: str) -> Hosts:
        # Only slurmd is known to take every option at a reload.
        least = Action.RESTART if service == "slurmd" else Action.RECONFIGURE
        work = self._work
        return work.needing(least, service) - work.starting(service) - work.rebooted

    def checks(self) -> Iterator[Step]:
        scope, work = self._scope, self._work
        if work.pace.drain:
            return
        hosts = self._emptied_first | self._in_waves
        selections = [f"--partition={name}" for name in scope.closed_partitions]
        selections += [f"--nodelist={as_nodes(hosts)}"] if hosts else []
        yield from step(
            "Check that Slurm has no jobs where this change needs none",
            work.run(scope.desk, *(("no-jobs", each, "0") for each in selections)),
            note=WAIT_FOR_JOBS,
        )

    def drain(self) -> Iterator[Step]:
        work, seconds = self._work, self._work.drain_seconds
        for name in self._scope.closed_partitions:
            close = work.run(self._scope.desk, ("close", name, str(seconds)), seconds=seconds)
            yield from step(f"Close the partition {name}, and wait for its jobs", close)
        title = f"Drain {in_words(self._emptied_first)}, and wait for the jobs there"
        yield from step(title, work.drain(self._emptied_first, self._scope.desk))

    @property
    def new_desk(self) -> list[Member]:
        return [self._scope.lead] if self._scope.lead else self._scope.desk

    @property
    def _installed_first(self) -> Hosts:
        """A controller's reconfigure has every slurmd read its files, and register by them."""
        scope, work = self._scope, self._work
        hosts = self._reloading | scope.drained_at_once
        if scope.has_new_hardware:
            hosts |= self._restarting["slurmd"] - self._in_waves
        return hosts - work.upgrading(_PART) - set(scope.after)

    def before_the_controllers(self) -> Iterator[Step]:
        scope, work = self._scope, self._work
        stopped = scope.rebooted_at_once.union(
            () if scope.nodes_go_first else scope.drained_at_once
        )
        stop = work.run(stopped - work.down("slurmd"), ("stop", "slurmd"))
        yield from step("Stop slurmd on the drained nodes", stop)
        if scope.nodes_go_first:
            yield from step("Give the nodes their files", work.bring_up(_PART, self._reloading))
            for service, hosts in self._restarting.items():
                restart = work.bring_up(_PART, hosts - self._in_waves, ("restart", service))
                yield from step(f"Restart {service}", restart)
        else:
            yield from step(
                "Give the nodes their files", work.bring_up(_PART, self._installed_first)
            )

    def after_the_controllers(self) -> Iterator[Step]:
        scope, work = self._scope, self._work
        restarted = self._restarted_already
        for service, hosts in self._restarting.items():
            yield from self._restart(service, hosts - restarted - self._in_waves)
        yield from step("Reconfigure slurmd", self._reload())
        others = (work.differing(_PART) | work.upgrading(_PART)).difference(
            self._reloading,
            scope.after,
            scope.accounting[1],
            *self._restarting.values(),
            *map(work.starting, _SERVICES),
        )
        yield from step(
            "Upgrade Slurm's commands on the other hosts"
            if others & work.upgrading(_PART)
            else "Install Slurm's files on the other hosts",
            work.bring_up(_PART, others, KEEP),
        )
        rebooted = scope.rebooted_at_once.difference(scope.after, scope.accounting[1])
        yield from step(f"Reboot {in_words(rebooted)}", reboot(work, rebooted))
        if self._emptied_first or scope.closed_partitions:
            yield from step("Let the nodes take jobs again", work.run(self.new_desk, _RESUME))
        yield from self._waves()
        for service in _SERVICES:  # by now every host knows of them
            fresh = work.starting(service) - work.reimaged
            start = work.bring_up(_PART, fresh, ("start", service), KEEP, may_fail=True)
            yield from step(f"Start {service} on {in_words(fresh - work.left_out)}", start)
            leaving = work.run(work.stopping(service), ("disable", service), may_fail=True)
            yield from step(f"Stop {service} where it no longer belongs", leaving)

    @property
    def _restarted_already(self) -> Hosts:
        if not self._scope.nodes_go_first:
            return frozenset()
        return frozenset().union(*self._restarting.values()) - self._in_waves

    def _restart(self, service: str, hosts: Hosts) -> Iterator[Step]:
        work = self._work
        stopped = hosts & self._scope.drained_at_once
        is_urgent = self._scope.is_cold and not hosts & work.upgrading(_PART)
        waves = [stopped, *([hosts - stopped] if is_urgent else work.pace.waves(hosts - stopped))]
        verb = "Upgrade and restart" if hosts & work.upgrading(_PART) else "Restart"
        yield from step(
            f"{verb} {service}" + (", in waves" if len(waves) > 2 else ""),
            *(work.bring_up(_PART, wave, ("restart", service), KEEP) for wave in waves),
            note="Running jobs go on." if service == "slurmd" and hosts - stopped else "",
        )

    def _reload(self) -> Iterator[Command]:
        scope, work = self._scope, self._work
        was_pushed = scope.lead in work.needing(Action.RECONFIGURE, "slurmctld") and not (
            scope.is_cold or scope.lead_restarts or scope.lead in work.starting("slurmctld")
        )
        if self._reloading & work.fetching and scope.lead and not was_pushed:
            yield from work.run([scope.lead], ("reload", "slurmctld"), KEEP)
        # The controller's reconfigure has reached these, and they have no files to keep.
        pushed = work.fetching & work.new.images
        yield from work.run(self._reloading - pushed, ("reload", "slurmd"), KEEP)

    def _waves(self) -> Iterator[Step]:
        work, desk = self._work, self.new_desk
        for wave in work.pace.waves(self._in_waves - work.starting("slurmd")):
            yield from step(
                f"Drain {in_words(wave)}, restart slurmd there, and let them take jobs again",
                work.drain(wave, desk),
                work.bring_up(_PART, wave, ("restart", "slurmd"), KEEP),
                work.run(desk, _RESUME),
            )

    def recovery(self) -> Iterator[Run]:
        rebooted = self._work.rebooted & self._work.old.running("slurmd")
        if self._emptied_first or self._in_waves or self._scope.closed_partitions or rebooted:
            yield from self._work.run(self._scope.desk, _RESUME)
