"""Boots an earlier tree, takes a plan's own steps there, and holds the plan to its word."""

from pathlib import Path

from attrs import evolve

from hacfg.drill import Outcome, Rehearsed, conduct, root_to_use, rootfs_check
from hacfg.drill.hosts.seat import check_programs
from hacfg.drill.rehearsal import limits
from hacfg.drill.rehearsal.request import Request, Way
from hacfg.drill.rehearsal.runner import RehearsalRunner
from hacfg.drill.rehearsal.selection import select_both
from hacfg.drill.rehearsal.trees import Trees
from hacfg.drill.step_log import Progress, StepLog

__all__ = ["Request", "Way", "rehearse"]


def rehearse(
    request: Request, progress: Progress, root: Path | None = None, keep_as: Path | None = None
) -> Outcome:
    """Raises DrillSetupError for a change that it cannot rehearse, and as `plan` does."""
    trees, step_log = Trees.of(request), StepLog(progress)
    site, changes = trees.new.site, trees.plan.changes
    for note in trees.plan.notes:
        step_log.note(note)
    if not changes:
        return Outcome(
            site=site.name,
            failover=site.failover,
            hosts=[],
            notes=step_log.notes,
            overlay={},
            steps=[],
            rehearsal=Rehearsed(against=request.against, changes=0),
        )
    before, after = select_both(trees)
    limits.check(trees, after)
    check_programs()
    root = root_to_use(root, before, progress)
    rootfs_check.check_for_an_admin(root)
    for note in (*after.notes, *rootfs_check.compare(root, trees.new, after)):
        step_log.note(note)
    runner = RehearsalRunner(request, trees, after, step_log)
    outcome = conduct(trees.old, before, step_log, root, keep_as, runner.run)
    return evolve(outcome, rehearsal=runner.result)
