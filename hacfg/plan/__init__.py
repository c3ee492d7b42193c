"""What a change does to which hosts, and how to roll it out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from hacfg.compiler import Compiled
from hacfg.deployment import Deployment
from hacfg.model.site import Site
from hacfg.native.configuration import Secret
from hacfg.output.listing import read_manifest
from hacfg.plan import compare, dangers
from hacfg.plan.baseline import baseline, baseline_on_disk
from hacfg.plan.change import Change, Reworded, merged
from hacfg.plan.images import with_images
from hacfg.plan.rollout import keys, rollout
from hacfg.plan.rollout.pace import Pace
from hacfg.plan.rollout.shell import PrintedStep, Printer
from hacfg.plan.rollout.work import Work
from hacfg.plan.state import Hosts, State


@frozen(kw_only=True)
class Plan:
    site: str
    against: str
    changes: list[Change]
    notes: Sequence[str]
    reworded: Sequence[Reworded] = ()
    rollout: Sequence[PrintedStep] = ()
    recovery: Sequence[str] = ()  # the commands for after a step that fails
    playbook: str | None = None  # the one command that takes the steps, if there is one
    after_playbook: Sequence[PrintedStep] = ()  # the last steps, if it leaves those to an admin


def plan(
    compiled: Compiled,
    source: Path,
    against: str,
    output: Path | None = None,
    rotating: Sequence[str] = (),
    pace: Pace = Pace(),  # noqa: B008
) -> Plan:
    """For a site with no error. Raises BaselineError or OSError if `against` cannot be read."""
    site, new = _site_and_state(compiled)
    output = output or Path("generated", site.name)
    old = baseline(against, output, site, new)
    made = _compared(site, against, old, new, keys.rotated(new, rotating))
    if not made.changes:
        return made
    work = Work(old, new, made.changes, pace)
    printer = Printer(
        work=work, rollout=rollout(work), source=source, output=output, rotating=rotating
    )
    return evolve(
        made,
        rollout=list(printer.steps()),
        recovery=printer.recovery(),
        playbook=(playbook := printer.playbook()),
        after_playbook=list(printer.after_playbook()) if playbook else (),
    )


def plan_against_files(
    compiled: Compiled, paths: Sequence[Path], loaded: Deployment | None = None
) -> Plan:
    """The changes from native files, perhaps `loaded` already, to a site, with no rollout."""
    site, new = _site_and_state(compiled)
    old = baseline_on_disk(paths, site, new, loaded)
    return _compared(site, " ".join(map(str, paths)), old, new)


def _site_and_state(compiled: Compiled) -> tuple[Site, State]:
    if not (compiled.site and compiled.tree and compiled.deployment):
        raise ValueError("only a site with no error has a plan")
    manifest = read_manifest(compiled.tree.manifest)
    return compiled.site, State.of_tree(manifest, compiled.tree.files, compiled.deployment)


def _compared(
    site: Site, against: str, old: State, new: State, replaced: Mapping[Secret, Hosts] = {}
) -> Plan:
    changes = changes_between(old, new, replaced)
    return Plan(
        site=site.name,
        against=against,
        changes=changes,
        notes=old.notes,
        reworded=compare.reworded(old, new, changes),
    )


def changes_between(old: State, new: State, replaced: Mapping[Secret, Hosts]) -> list[Change]:
    """`replaced` has the secrets whose content changes, and where."""
    found = [*compare.changes(old, new), *keys.replacements(replaced, old, new)]
    changes = dangers.marked(merged(found), old, new)
    return with_images(changes, old, new) if old.images or new.images else changes
