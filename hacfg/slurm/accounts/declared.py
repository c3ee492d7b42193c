"""The QOS and accounts that a controller's file declares."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from attrs import frozen

from hacfg.slurm.accounts import ACCOUNTS_CONF, BUILT_IN, CLEARED, NORMAL, ROOT
from hacfg.slurm.config import Config, Partition
from hacfg.slurm.file import File, Record
from hacfg.slurm.restrictions import names_any
from hacfg.slurm.values import Value, list_items

# Every database has these. slurmctld registers the others of AccountingStorageTRES as it starts.
BUILT_IN_TRES = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")
_OF_EVERY_CLUSTER = ("Description", "Organization", "Flags")  # of an account
_IN_MEGABYTES = re.compile(r"mem|bb/.*|gres/gpumem")
_T = TypeVar("_T")


@frozen(eq=False)
class Declared:
    file: File | None

    @classmethod
    def in_config(cls, config: Config | None) -> "Declared":
        return cls(config.by_name.get(ACCOUNTS_CONF) if config else None)

    def _setting(self, name: str) -> Value | None:
        return self.file.get(name) if self.file else None

    @property
    def cluster(self) -> str:
        return value.text if (value := self._setting("ForCluster")) else ""

    @property
    def is_foreign(self) -> bool:
        """Whether the database is another site's."""
        return bool((value := self._setting("ForeignDatabase")) and value.boolean)

    @property
    def cluster_qos(self) -> str:
        """What `root` has at first. slurmdbd makes it, from its own DefaultQOS."""
        return value.text.lower() if (value := self._setting("ClusterQOS")) else NORMAL

    @cached_property
    def _by_name(self) -> dict[str, dict[str, Record]]:
        lines = self.file.by_table if self.file else {}
        return {t: {it.name.text.lower(): it for it in lines.get(t, ())} for t in BUILT_IN}

    def of(self, table: str) -> Mapping[str, Record]:
        """The lines of "qos" or of "account", by their names in lower case."""
        return self._by_name[table]

    def names(self, table: str) -> list[str]:
        """With those that every database has."""
        given = (BUILT_IN[table], self.cluster_qos) if table == "qos" else (BUILT_IN[table],)
        return list(dict.fromkeys((*given, *self.of(table))))

    def value(self, table: str, name: str, option: str) -> Value | None:
        return line.get(option) if (line := self.of(table).get(name)) else None

    def options(self) -> Iterator[tuple[Record, Value]]:
        lines = self.file.lines if self.file else ()
        return ((line, value) for line in lines for value in line.own.values())

    def registered_tres(self) -> Iterator[tuple[Record, Value, str]]:
        """Each limit on a TRES that only a controller can bring into the database."""
        for line, value in self.options():
            names = tres_limits(value.text) if "TRES" in value.name else ()
            yield from ((line, value, name) for name in names if name not in BUILT_IN_TRES)

    def parent(self, account: str) -> str | None:
        value = self.value("account", account, "Parent")
        return None if account == ROOT else value.text.lower() if value else ROOT

    def lineage(self, account: str) -> list[str]:
        """From an account up to `root`, or until a parent comes round again."""
        found: dict[str, None] = {}
        name: str | None = account
        while name and name not in found:
            found[name] = None
            name = self.parent(name)
        return list(found)

    def passed_down(self, top: _T, step: Callable[[_T, str], _T]) -> dict[str, _T]:
        """For each account, what `step` makes of its name and of its parent's result."""
        results: dict[str, _T] = {}
        for name in self.names("account"):  # parents come first, unless they form a loop
            results[name] = step(results.get(self.parent(name) or "", top), name)
        return results

    def inherited(self, option: str) -> dict[str, Value | None]:
        """Each account's own value, or else the nearest above it."""

        def step(above: Value | None, name: str) -> Value | None:
            own = self.value("account", name, option)
            return own if own and own.text not in ("", CLEARED) else above

        return self.passed_down(None, step)

    @cached_property
    def qos_by_account(self) -> dict[str, frozenset[str]]:
        """Those that an account's users have, unless they are given others."""

        def step(above: frozenset[str], name: str) -> frozenset[str]:
            value = self.value("account", name, "QOS")
            items = list_items(value.text.lower()) if value else []
            base = frozenset(it for it in items if it[0] not in "+-") or above
            added, taken = ({it[1:] for it in items if it[0] == sign} for sign in "+-")
            return (base | added) - taken if items else above

        return self.passed_down(frozenset([self.cluster_qos]), step)


def admitted_accounts(declared: Declared, config: Config, partition: Partition) -> list[str]:
    """From 23.02 a partition's list stands for the accounts below those that it names, too."""
    allowed = partition.get("AllowAccounts")
    is_allowing = bool(allowed and names_any(allowed.text))
    value = allowed if is_allowing else partition.get("DenyAccounts")
    named = set(list_items(value.text.lower()) if value else ())
    has_subtrees = config.version.at_least("23.02")
    listed = declared.passed_down(False, lambda above, it: it in named or (above and has_subtrees))
    return [name for name, is_listed in listed.items() if is_listed == is_allowing]


def is_shared(table: str, option: str) -> bool:
    """Whether all the clusters of a slurmdbd have one value for it."""
    return table == "qos" or option in _OF_EVERY_CLUSTER


def tres_limits(text: str) -> dict[str, int | str]:
    """By name in lower case, and without those that are cleared. A malformed one stays text."""
    limits: dict[str, int | str] = {}
    for name, _, amount in (item.partition("=") for item in list_items(text.lower())):
        if found := re.fullmatch(r"([0-9]{1,20})(?:([kmgtp])(?:i?b)?)?", amount):
            units = "mgtp" if _IN_MEGABYTES.fullmatch(name) else " kmgtp"
            limits[name] = int(found[1]) * 1024 ** max(units.find(found[2] or " "), 0)
        elif CLEARED not in (name, amount):
            limits[name] = amount
    return limits
