"""What a change to an option of Slurm's takes. docs/effects.md gives the evidence."""

from collections import Counter
from functools import cache
from itertools import chain

from attrs import evolve

from hacfg.model.munge import PACKAGED_SOCKET
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.effect import Action, Effect, combined, effect_in
from hacfg.slurm.nodes import gres_item
from hacfg.slurm.services import FILES, GRES_CONF, SERVICES, SLURMDBD_CONF, TABLES, ConfigFile
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.values import list_items

KEEPS_SOCKET = "a running job keeps munge's old socket, and could never report its end"
_LOSSES = {
    "NodeName": "jobs that still run there are killed",
    "PartitionName": "its jobs are cancelled, the pending ones too",
}


def effect_of(table: str, name: str, version: Version, old: str | None, new: str | None) -> Effect:
    """`old` and `new` are native text, or None where the option is not set."""
    if old == new:
        return Effect(Action.NOTHING)
    file = _file_of(table)
    daemons = tuple(reader for reader in file.readers if SERVICES[reader].port)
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
    if spec.type == "enum" and spec.values:
        chosen = CATALOG.table(spec.values).get(new or "")
        effect = effect_in(chosen.takes, version) if chosen and chosen.takes else effect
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
        case "Gres" if _alters_gres(old, new):
            reason = "jobs that hold a changed GRES are killed"
            return Effect(Action.DRAIN, FILES[GRES_CONF].readers, reason=reason)
        case "SlurmctldHost" if effect.action is Action.DRAIN and first in _set(old):
            return Effect(Action.RESTART, effect.daemons)  # running jobs already know that host
        case "AuthInfo" if table == "slurm" and munge_socket(old) != munge_socket(new):
            return evolve(effect, action=Action.DRAIN, reason=KEEPS_SOCKET)
        case "SelectType" if (old or "").endswith("cons_res") and first.endswith("cons_tres"):
            return Effect(Action.RESTART, effect.daemons)  # it reads the state of cons_res
    return effect


def _alters_gres(old: str | None, new: str | None) -> bool:
    """A job's record has a bit for each device of a name, so only another name may be added."""
    before, after = (Counter[tuple[str, str | None, bool]]() for _ in range(2))
    for counts, text in ((before, old), (after, new)):
        for gres in map(gres_item, list_items(text or "")):
            counts[gres.name, gres.type, gres.no_consume] += gres.count or 0
    names = {name for name, _, _ in before}
    return any(before[key] != after[key] for key in {*before, *after} if key[0] in names)


def munge_socket(auth_info: str | None) -> str:
    """With no `=` in it, all of AuthInfo is the socket."""
    named = (
        it.removeprefix("socket=") for it in list_items(auth_info or "") if it.startswith("socket=")
    )
    bare = auth_info if auth_info and auth_info.startswith("/") and "=" not in auth_info else None
    return next(named, bare) or PACKAGED_SOCKET


def _set(text: str | None) -> set[str]:
    return set(text.lower().split(",")) if text else set()
