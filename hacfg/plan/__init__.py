"""What a change does to which hosts, and how to roll it out."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from hacfg.compiler import Compiled
from hacfg.deployment import Deployment
from hacfg.model.site import Site
from hacfg.output.listing import read_manifest
from hacfg.plan import compare, dangers
from hacfg.plan.baseline import baseline, baseline_on_disk
from hacfg.plan.change import Change, merged
from hacfg.plan.rollout import rollout
from hacfg.plan.rollout.work import Step, Work
from hacfg.plan.state import State


@frozen(kw_only=True)
class Plan:
    site: str
    against: str
    changes: list[Change]
    rollout: list[Step]
    notes: Sequence[str]


def plan(compiled: Compiled, source: Path, against: str, output: Path | None = None) -> Plan:
    """For a site with no error. Raises BaselineError or OSError if `against` cannot be read."""
    site, new = _site_and_state(compiled)
    output = output or Path("generated", site.name)
    old = baseline(against, output, site, new)
    made = _compared(site, against, old, new)
    steps = rollout(Work(site, old, new, made.changes), source, output) if made.changes else ()
    return evolve(made, rollout=list(steps))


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


def _compared(site: Site, against: str, old: State, new: State) -> Plan:
    changes = dangers.marked(merged(compare.changes(old, new, site)), old, new)
    return Plan(site=site.name, against=against, changes=changes, rollout=[], notes=old.notes)
