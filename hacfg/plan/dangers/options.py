"""Options whose change the catalogs call a danger."""

from collections.abc import Iterator

from hacfg.diagnostics import in_words
from hacfg.htcondor.config import split
from hacfg.htcondor.names import BUILT_IN
from hacfg.htcondor.security_policy import SPELLINGS
from hacfg.munge.services import MUNGE
from hacfg.native.catalog import Spec
from hacfg.native.effect import Action, clauses
from hacfg.plan.change import Change, Kind
from hacfg.plan.dangers.danger import Danger, Transition, plain_name
from hacfg.plan.state import State
from hacfg.slurm.effects import effect_of
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import c_integer, list_items


def dangers(transition: Transition) -> Iterator[Danger]:
    for change in transition.changes:
        if change.kind not in (Kind.OPTION, Kind.DEFAULT) or change.record:
            continue
        if change.file in TABLES:
            yield from _of_slurm(change, transition.new)
        elif change.file == MUNGE.name:
            yield from _of_munge(change, transition.new)
        else:
            yield from _of_htcondor(change, transition.old)


def _of_slurm(change: Change, new: State) -> Iterator[Danger]:
    table = TABLES[change.file]
    spec, config = CATALOG.table(table).get(change.name), new.deployment.slurm_of("slurmctld")
    if not (spec and config):
        return
    if spec.danger and _applies(spec, change):
        effect = effect_of(table, spec.name, config.version, change.old, change.new)
        is_due = not spec.danger_since or config.version.at_least(spec.danger_since)
        # A change that running jobs survive loses no others.
        if is_due and (not spec.loses_jobs or effect.action is Action.DRAIN):
            yield Danger(change, spec.danger, spec.loses_jobs)
    before, after = (_of_values(spec, text) for text in (change.old, change.new))
    yield from (Danger(change, text) for text in after if text not in before)


def _of_values(spec: Spec, text: str | None) -> list[str]:
    table = CATALOG.table(spec.values) if spec.values else None
    chosen = (table.get(item) for item in list_items(text or "")) if table else ()
    return [each.danger for each in chosen if each and each.danger]


def _applies(spec: Spec, change: Change) -> bool:
    if spec.danger_if == "lowered":
        before, after = c_integer(change.old or ""), c_integer(change.new or "")
        return before is not None and after is not None and after < before
    return spec.danger_if != "removed" or bool(_removed(change))


def _removed(change: Change) -> list[str]:
    before, after = (
        [SPELLINGS.get(item, item) for item in split((text or "").upper())]
        for text in (change.old, change.new)
    )
    return [item for item in before if after and item not in after]


def _of_htcondor(change: Change, old: State) -> Iterator[Danger]:
    spec = BUILT_IN.find(plain_name(change))
    if not (spec and spec.danger and _applies(spec, change)):
        return
    readers = {
        daemon for _, effect in clauses(spec.takes or "nothing") for daemon in effect.daemons
    }
    groups = {old.hosts[host] for host in change.hosts if host in old.hosts}
    running = {"MASTER", *(daemon for group in groups for daemon in group.htcondor_daemons)}
    if not readers or readers & running:
        yield Danger(change, spec.danger.replace("{removed}", in_words(_removed(change), "or")))


def _of_munge(change: Change, new: State) -> Iterator[Danger]:
    if change.name != "--key-file":
        return
    folders = {new.hosts[host].folder.name: new.hosts[host].folder for host in change.hosts}
    if not all(any(it.path == change.new for it in each.secrets) for each in folders.values()):
        yield Danger(change, "unless it holds the same key, this host is locked out")
