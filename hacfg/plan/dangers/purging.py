"""Accounting records that slurmdbd would delete sooner than it did, with no archive of them."""

import math
from collections.abc import Iterator

from hacfg.native.catalog import Spec
from hacfg.plan.change import Change, Kind
from hacfg.plan.dangers.danger import Danger, Transition
from hacfg.slurm.config import Config
from hacfg.slurm.services import SLURMDBD_CONF
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import retention

_HOURS = {"hours": 1, "days": 24, "months": 30 * 24}
_SCRIPT = "ArchiveScript"  # slurmdbd runs it in place of its own purge


def dangers(transition: Transition) -> Iterator[Danger]:
    old, new = (it.deployment.slurm_of("slurmdbd") for it in (transition.old, transition.new))
    if not (old and old.slurmdbd and new and new.slurmdbd):
        return
    table = CATALOG.table("slurmdbd")
    for spec in (spec for spec in table.values() if spec.archive):
        names = [*(each.name for each in table.values() if each.same_as == spec.name), spec.name]
        before, after = (_kept_for(config, spec, names) for config in (old, new))
        if after and _hours(after) < _hours(before):
            age, hosts = f"{after[0]} {after[1]}", transition.new.running("slurmdbd")
            effect = Change(Kind.OPTION, spec.name, None, age, hosts, SLURMDBD_CONF)
            text = (
                f"slurmdbd deletes for good what `{spec.name}` covers once it is {age} old, "
                f"unless `{spec.archive}` is on"
            )
            yield Danger(transition.cause([*names, spec.archive or "", _SCRIPT], effect), text)


def _kept_for(config: Config, spec: Spec, names: list[str]) -> tuple[int, str] | None:
    """None if the records are never lost. Of the option's names, the first that is set counts."""
    archive = config.get(spec.archive or "", SLURMDBD_CONF)
    if (archive and archive.boolean) or config.get(_SCRIPT, SLURMDBD_CONF):
        return None
    value = next(filter(None, (config.get(name, SLURMDBD_CONF) for name in names)), None)
    age = retention(value.text) if value else None
    return None if value and value.name != spec.name and age and not age[0] else age


def _hours(age: tuple[int, str] | None) -> float:
    return age[0] * _HOURS[age[1]] if age else math.inf
