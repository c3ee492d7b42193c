"""What a change to an option of Slurm's takes. docs/effects.md gives the evidence."""

from attrs import evolve

from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.effect import Action, Effect, combined, effect_in
from hacfg.slurm.tables import CATALOG

# The first key of a record is in the table of the file that holds the record.
_FILES = {
    **dict.fromkeys(("node", "partition", "nodeset", "downnodes", "frontend"), "slurm"),
    **dict.fromkeys(("switch", "block", "ring"), "topology"),
    "gres": "gres-file",
}
_LOSSES = {
    "NodeName": "jobs that still run there are killed",
    "PartitionName": "its jobs are cancelled, the pending ones too",
}
_DAEMONS = ("slurmctld", "slurmd")


def effect_of(table: str, name: str, version: Version, old: str | None, new: str | None) -> Effect:
    """`old` and `new` are native text, or None where the option is not set."""
    if old == new:
        return Effect(Action.NOTHING)
    spec = CATALOG.table(table).get(name) or CATALOG.table(_FILES.get(table, table)).get(name)
    if not spec:
        return Effect(Action.RESTART, (table,) if table == "slurmdbd" else _DAEMONS, is_known=False)
    effect = effect_in(spec.takes or CATALOG.table("takes")[table].takes or "", version)
    # slurmdbd shares tables of flags with slurm.conf, for whose daemons they speak.
    if spec.type == "flags" and spec.values and table != "slurmdbd":
        flags = CATALOG.table(spec.values)
        changed = (flags.get(flag.partition("=")[0]) for flag in sorted(_set(old) ^ _set(new)))
        each = [effect_in(f.takes, version) if f and f.takes else effect for f in changed]
        return combined(each or [effect])
    return _in_this_case(effect, table, spec, old, new)


def _in_this_case(
    effect: Effect, table: str, spec: Spec, old: str | None, new: str | None
) -> Effect:
    """The few options whose values decide what becomes of running jobs."""
    match spec.name:
        case "NodeName" | "PartitionName" if new is None and table != "gres":
            return evolve(effect, reason=_LOSSES[spec.name])
        case "Gres" if _set(old) - _set(new):
            return Effect(Action.DRAIN, _DAEMONS, reason="jobs that hold a changed GRES are killed")
        case "SlurmctldHost" if effect.action is Action.DRAIN and _primary(new) in _set(old):
            return Effect(Action.RESTART, effect.daemons)  # running jobs know the way to it
        case "SelectType" if (old, new) == ("select/cons_res", "select/cons_tres"):
            return Effect(Action.RESTART, effect.daemons)  # it reads its forerunner's state
    return effect


def _set(text: str | None) -> set[str]:
    return set(text.lower().split(",")) if text else set()


def _primary(controllers: str | None) -> str:
    return (controllers or "").lower().partition(",")[0]
