"""What a change to an option of Slurm's takes. docs/effects.md gives the evidence."""

from functools import cache
from itertools import chain

from attrs import evolve

from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.effect import Action, Effect, combined, effect_in
from hacfg.slurm.services import FILES, GRES_CONF, SERVICES, SLURMDBD_CONF, TABLES, ConfigFile
from hacfg.slurm.tables import CATALOG

_LOSSES = {
    "NodeName": "jobs that still run there are killed",
    "PartitionName": "its jobs are cancelled, the pending ones too",
}


def effect_of(table: str, name: str, version: Version, old: str | None, new: str | None) -> Effect:
    """`old` and `new` are native text, or None where the option is not set."""
    if old == new:
        return Effect(Action.NOTHING)
    file = _file_of(table)
    daemons = tuple(reader for reader in file.readers if SERVICES[reader].duty)
    # The first key of a record is in the table of the file that holds the record.
    spec = CATALOG.table(table).get(name) or CATALOG.table(TABLES[file.name]).get(name)
    usual = CATALOG.table("takes").get(table)
    takes = spec and (spec.takes or (usual and usual.takes))
    if not spec or not takes:
        return Effect(Action.RESTART, daemons, is_known=False)
    effect = effect_in(takes, version)
    # slurmdbd.conf shares tables of flags with slurm.conf, but their effects are slurm.conf's.
    if spec.type == "flags" and spec.values and file.name != SLURMDBD_CONF:
        flags = CATALOG.table(spec.values)
        changed = (flags.get(flag.partition("=")[0]) for flag in sorted(_set(old) ^ _set(new)))
        each = [effect_in(f.takes, version) if f and f.takes else effect for f in changed]
        return combined(each or [effect])
    return _for_these_values(effect, table, spec, old, new)


@cache
def _file_of(table: str) -> ConfigFile:
    """The file whose options, or the keys of whose records, a table of the catalog lists."""

    def has_such_records(name: str) -> bool:
        specs = CATALOG.table(TABLES[name]).values()
        return any(spec.type == "record" and spec.values == table for spec in specs)

    own = (name for name, each in TABLES.items() if each == table)
    return FILES[next(chain(own, filter(has_such_records, TABLES)))]


def _for_these_values(
    effect: Effect, table: str, spec: Spec, old: str | None, new: str | None
) -> Effect:
    """The few options whose values decide what becomes of running jobs."""
    first = (new or "").lower().partition(",")[0]
    match spec.name:
        case "NodeName" | "PartitionName" if new is None and table != "gres":
            return evolve(effect, reason=_LOSSES[spec.name])
        case "Gres" if _set(old) - _set(new):
            reason = "jobs that hold a changed GRES are killed"
            return Effect(Action.DRAIN, FILES[GRES_CONF].readers, reason=reason)
        case "SlurmctldHost" if effect.action is Action.DRAIN and first in _set(old):
            return Effect(Action.RESTART, effect.daemons)  # running jobs already know that host
        case "SelectType" if (old, new) == ("select/cons_res", "select/cons_tres"):
            return Effect(Action.RESTART, effect.daemons)  # it reads the state of cons_res
    return effect


def _set(text: str | None) -> set[str]:
    return set(text.lower().split(",")) if text else set()
