"""What a change to an option of HTCondor's takes. docs/effects.md gives the evidence."""

import re

from attrs import evolve

from hacfg.htcondor.names import BUILT_IN, CATALOG, names_with
from hacfg.model.htcondor import DEFAULT_PORT
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.effect import Action, Effect, effect_in

UNKNOWN = Effect(Action.RESTART, ("MASTER",), is_known=False)
_COMMANDS = frozenset(("TOOL", "SUBMIT", "DAGMAN"))
_SHORT_LIVED = frozenset(("SHADOW", "STARTER", "GRIDMANAGER", "TRANSFERER"))  # each reads afresh


def effect_of(name: str, version: Version, old: str | None, new: str | None) -> Effect:
    """`old` and `new` are native text, or None where the option is not set."""
    if old == new:
        return Effect(Action.NOTHING)
    name = name.upper()
    if name in ("COLLECTOR_HOST", "CONDOR_HOST") and _ports(old) != _ports(new):
        name = "COLLECTOR_PORT"  # a collector listens where this option says that it is
    prefix, dot, rest = name.partition(".")
    # The dot in GROUP_QUOTA_group_a.b does not end a prefix.
    if dot and (prefix in CATALOG.table("SUBSYS") or not BUILT_IN.find(name)):
        return _confined(effect_of(rest, version, old, new), prefix)
    daemon, spec = _find(name)
    effect = effect_in(spec.takes, version) if spec and spec.takes else UNKNOWN
    if effect.daemons == ("<SUBSYS>",):
        return _confined(evolve(effect, daemons=(daemon,)), daemon)
    return effect


def _find(name: str) -> tuple[str, Spec | None]:
    """The entry, and the daemon that the name begins with, which may be one of the site's own."""
    heads = [name[: gap.start()] for gap in re.finditer("_", name)]
    if spec := BUILT_IN.find(name):
        return next((head for head in heads[::-1] if head in CATALOG.table("SUBSYS")), ""), spec
    found = ((head, names_with((head,)).find(name)) for head in heads)
    return next(((head, spec) for head, spec in found if spec), ("", None))


def _confined(effect: Effect, reader: str) -> Effect:
    """The effect of a setting that only one daemon or command sees."""
    if reader in _COMMANDS:
        return Effect(Action.NOTHING)
    if reader in _SHORT_LIVED:
        return Effect(Action.RECONFIGURE)
    if effect.action < Action.RESTART:
        return effect
    if reader not in CATALOG.table("SUBSYS") and "MASTER" not in effect.daemons:
        return evolve(effect, daemons=(reader,))  # a local name hides what kind of daemon it is
    if not {reader, "MASTER"} & set(effect.daemons):
        return Effect(Action.RECONFIGURE)
    if reader == "STARTD" and effect.is_known:
        return evolve(effect, action=Action.DRAIN, daemons=(reader,))
    # Every other daemon's address is that of the shared port.
    return evolve(effect, daemons=("MASTER" if reader == "SHARED_PORT" else reader,))


def _ports(addresses: str | None) -> set[str]:
    return set(re.findall(r":([0-9]+)(?=[?,>\s]|$)", addresses or "")) - {str(DEFAULT_PORT)}
