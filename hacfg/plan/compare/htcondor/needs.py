"""What a difference in HTCondor's config takes, and of which daemons."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from attrs import evolve

from hacfg.htcondor.config import Config
from hacfg.htcondor.effects import effect_of
from hacfg.htcondor.exact_hosts import LONGER_NAMES
from hacfg.htcondor.names import BUILT_IN, CATALOG, names_with
from hacfg.htcondor.own_macros import OWN_MACROS
from hacfg.htcondor.services import CONDOR
from hacfg.htcondor.usage import plain
from hacfg.native.effect import Action, Effect
from hacfg.plan.change import Need
from hacfg.plan.compare.htcondor.configs import readings
from hacfg.plan.compare.htcondor.dependence import names_behind
from hacfg.plan.compare.htcondor.values import Difference
from hacfg.plan.state import Hosts

_RECONFIGURE = Effect(Action.RECONFIGURE)
_UNKNOWN_NAME = "hacfg does not know this name, which a daemon may read"
_UNREAD = "no line uses this name, and no daemon of this release is known to read it"


def macros_of(configs: Iterable[Config]) -> set[str]:
    """The names that some line refers to, on any host. A site's `define` often goes to all."""
    found = {*OWN_MACROS, LONGER_NAMES}
    for config in (it for each in configs for it in readings(each)):
        for line in (each for each in config.definitions if each.given):
            found |= names_behind(line, config) - {line.key}
    return found


class Effects:
    def __init__(self, old: Config, new: Config, macros: Set[str]) -> None:
        self._old, self._new, self._macros = old, new, macros
        self._names = names_with((*old.daemons, *new.daemons))
        self._added_or_removed = set(old.daemons) ^ set(new.daemons)

    def of(self, difference: Difference) -> Effect | None:
        """None for a macro, which shows in the options that use it."""
        name, key = difference.name, difference.option.upper()
        if self._is_of_added_or_removed_daemon(name.upper()):
            return _RECONFIGURE
        effect = effect_of(name, self._new.version, *self._texts(difference))
        if effect.is_known and self._names.find(key):
            return effect
        if key in self._new.daemons and not BUILT_IN.find(key):  # the path of its program
            return Effect(Action.RESTART, (key,))
        if any(plain(key) in each.usage.advertised for each in (self._old, self._new)):
            return _RECONFIGURE
        if key in self._macros and not self._new.usage.spec(key):
            return None
        return effect if self._names.find(key) else self._of_unknown_name(effect)

    def _of_unknown_name(self, effect: Effect) -> Effect:
        """The catalog has each name that its releases read. A script may ask for any other."""
        is_catalogued = self._new.version.series <= CATALOG.newest.series
        if is_catalogued and self._old.whole and self._new.whole:
            return Effect(min(effect.action, Action.RECONFIGURE), is_known=False, reason=_UNREAD)
        return evolve(effect, reason=_UNKNOWN_NAME)

    @staticmethod
    def _texts(difference: Difference) -> tuple[str | None, str | None]:
        before, after = difference.texts
        return (None, after) if before == after else (before, after)

    def _is_of_added_or_removed_daemon(self, key: str) -> bool:
        """A reconfigure starts or stops a daemon that joins or leaves DAEMON_LIST."""
        heads = (key[: gap.start()] for gap in re.finditer("[._]", key))
        is_its_option = any(
            h in self._added_or_removed and h not in CATALOG.table("SUBSYS") for h in heads
        )
        return key in self._added_or_removed or (is_its_option and not BUILT_IN.find(key))

    @cached_property
    def _kept(self) -> dict[str, str | None]:
        """The kind of each daemon that runs before and after."""
        before, after = self._old.master.daemons, self._new.master.daemons
        return {"MASTER": "MASTER"} | {name: before[name].kind for name in before if name in after}

    def needs(self, effect: Effect, hosts: Hosts) -> Iterator[Need]:
        """`Drains` adds what the restarts mean for jobs."""
        yield Need(min(effect.action, Action.RECONFIGURE), CONDOR.name, hosts)
        for name, kind in self._kept.items() if effect.action >= Action.RESTART else ():
            if name in effect.daemons or kind in effect.daemons:
                yield Need(Action.RESTART, CONDOR.name, hosts, "" if name == "MASTER" else name)
