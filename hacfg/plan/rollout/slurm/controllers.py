"""Slurm's controllers. The primary changes first, so that a bad file reaches no backup."""

from collections.abc import Iterator

from hacfg.model.hostset import Member, name_of
from hacfg.native.effect import Action
from hacfg.plan.moves import state_folder
from hacfg.plan.rollout.copying import COPY_SECONDS, copy
from hacfg.plan.rollout.images import reboot
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.slurm.scope import Scope
from hacfg.plan.rollout.steps import KEEP, Step, Unsafe, Verb, step
from hacfg.plan.state import Hosts

_UNIT, _PART = "slurmctld", Part.SLURM
_STANDING_BY: Verb = ("standing-by",)
_BACKUPS_FIRST = "With the backups stopped first, none takes over on its old files."
_IN_PLACE = "It is back before a backup would take over, on its old files if the new ones fail."
_REBOOTS = "No job starts until it is back, or a backup takes over. Running jobs go on."


class Controllers:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._work = scope, scope.work
        self._starting = self._work.starting(_UNIT)
        self._backups = [host for host in scope.after if host != scope.lead]
        self._lead_restarts = scope.lead_restarts and scope.lead not in self._starting

    def checks(self) -> Iterator[Step]:
        scope, work = self._scope, self._work
        if scope.lead and scope.lead != scope.after[0] and (scope.is_cold or self._lead_restarts):
            message = (
                f"this change restarts slurmctld on {name_of(scope.lead)}, which is the last "
                "controller that serves"
            )
            raise Unsafe(message, f"bring {name_of(scope.after[0])} back first")
        running = [host for host in self._backups if host not in self._starting]
        # A primary that leaves may be dead already, and then its backup has to stop all the same.
        if scope.is_cold and scope.before[0] in scope.after:
            standing_by = set(scope.before[1:]).intersection(scope.after) - work.down(_UNIT)
            yield from step(
                "Check that no backup is in control", work.run(standing_by, _STANDING_BY)
            )
        elif self._lead_restarts and not scope.is_cold:
            yield from step("Check that the backups stand by", work.run(running, ("check", _UNIT)))

    def stop(self) -> Iterator[Step]:
        scope, work = self._scope, self._work
        if not (scope.is_cold or (scope.before and not scope.after)):
            return
        has_backups = len(scope.before) > 1
        yield from step(
            "Stop the controllers" + (", the primary last" if has_backups else ""),
            *(work.run([host], ("stop", _UNIT)) for host in reversed(scope.before)),
            note=_BACKUPS_FIRST if has_backups else "",
        )
        source = next((host for host in scope.before if host in scope.after), scope.before[0])
        folder = state_folder(work.old, source)
        if folder and scope.rewrites_state:
            back_up = work.run([source], ("back-up", folder), seconds=COPY_SECONDS)
            yield from step("Back up the saved state", back_up)
        if move := scope.state_move:
            yield from step(f"Copy the saved state to {move.new.path}", copy(work, move))

    @property
    def _started_early(self) -> Hosts:
        return self._starting if self._lead_restarts and not self._scope.is_cold else frozenset()

    def lead(self) -> Iterator[Step]:
        yield from step(
            "Start the backups, so that the primary is not the last controller",
            self._work.bring_up(_PART, self._started_early, ("start", _UNIT)),
        )
        yield from self._lead()

    def backups(self) -> Iterator[Step]:
        verbs = {host: self._of_backup(host) for host in self._backups}
        told = {verb[0] for each in verbs.values() for verb in each if verb[-1] == _UNIT}
        yield from step(
            f"{max(told).title()} the backups" if told else "Give the backups their files",
            self._work.run_each(self._backups, verbs.__getitem__),
        )
        rebooted = self._work.reimaged.intersection(self._backups)
        in_control = () if self._scope.is_cold else rebooted - self._starting
        yield from step(
            "Boot the backups from their new image",
            self._work.run(in_control, _STANDING_BY),
            reboot(self._work, rebooted),
        )

    def _lead(self) -> Iterator[Step]:
        scope, work = self._scope, self._work
        if not (lead := scope.lead):
            return
        which = "the primary controller" if self._backups else "the controller"
        rereading = work.needing(Action.RECONFIGURE, _UNIT)
        folder = state_folder(work.new, lead) if scope.forgets_cluster_id else None
        forget = [("set-aside", f"{folder}/clustername")] if folder else []
        note = "The cluster's old name and id are set aside first." if folder else ""
        if lead in work.reimaged:
            yield from step(
                f"Boot {which} from its new image",
                work.run([lead], *forget),
                reboot(work, frozenset([lead])),
                note=note or (_REBOOTS if lead in work.rebooted - work.may_lose_state else ""),
            )
        elif scope.is_cold or lead in self._starting:
            verb = "Upgrade" if lead in work.upgrading(_PART) else "Start"
            start = work.bring_up(_PART, [lead], *forget, ("start", _UNIT), KEEP)
            yield from step(f"{verb} {which}", start, note=note)
        elif self._lead_restarts:
            restart = work.bring_up(_PART, [lead], ("restart", _UNIT), KEEP)
            yield from step(f"Restart {which}", restart, note=_IN_PLACE if self._backups else "")
        elif lead in rereading:
            reload = work.bring_up(_PART, [lead], ("reload", _UNIT), KEEP)
            yield from step(f"Reconfigure {which}, with `scontrol reconfigure`", reload)
        elif lead in work.differing(_PART):
            yield from step(f"Give {which} its files", work.bring_up(_PART, [lead], KEEP))

    def _of_backup(self, host: Member) -> list[Verb]:
        scope, install = self._scope, self._work.install(_PART, host)
        if scope.is_cold:  # if it fails it stays down, which is safer than its old files
            return [*install, KEEP, ("start", _UNIT), KEEP]
        if host in self._started_early:
            return [KEEP]
        if host in self._starting:
            return [*install, ("start", _UNIT), KEEP]
        if host in scope.stale_backups:
            return [*install, _STANDING_BY, ("restart", _UNIT), KEEP]
        return [*install, KEEP] if host in self._work.differing(_PART) else []
