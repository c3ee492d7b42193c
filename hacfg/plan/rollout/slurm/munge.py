"""munged, which reads its options and its key only as it starts."""

from collections.abc import Iterator

from hacfg.native.effect import Action
from hacfg.plan.rollout.parts import Part
from hacfg.plan.rollout.slurm.scope import Scope
from hacfg.plan.rollout.steps import KEEP, Step, step

_PART = Part.MUNGE


def restart_munge(scope: Scope) -> Iterator[Step]:
    work = scope.work
    fresh = work.starting("munge")
    restarting = work.needing(Action.RESTART, "munge") - fresh - work.rebooted
    # Where all must change together, each host must be able to go back until a controller serves.
    keep = () if scope.locks_out else (KEEP,)
    waves = [restarting] if scope.locks_out else work.pace.waves(restarting)
    yield from step(
        "Restart munge" if restarting else "Start munge",
        work.bring_up(_PART, fresh, ("start", "munge"), *keep),
        *(work.bring_up(_PART, wave, ("restart", "munge"), *keep) for wave in waves),
    )


def stop_munge(scope: Scope) -> Iterator[Step]:
    stopping = scope.work.run(scope.work.stopping("munge"), ("disable", "munge"))
    return step("Stop munge where it is no longer needed", stopping)
