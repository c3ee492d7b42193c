"""The QOS and accounts that a controller's file declares."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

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

    def inherited(self, account: str, option: str) -> Value | None:
        """The account's own value, or else the nearest above it."""
        values = (self.value("account", name, option) for name in self.lineage(account))
        return next((it for it in values if it and it.text not in ("", CLEARED)), None)

    def qos_of(self, account: str) -> set[str]:
        """Those that an account's users have, unless they are given others."""
        allowed = {self.cluster_qos}
        for name in reversed(self.lineage(account)):
            value = self.value("account", name, "QOS")
            items = list_items(value.text.lower()) if value else []
            allowed = {it for it in items if it[0] not in "+-"} or allowed
            allowed |= {it[1:] for it in items if it[0] == "+"}
            allowed -= {it[1:] for it in items if it[0] == "-"}
        return allowed


def admitted_accounts(declared: Declared, config: Config, partition: Partition) -> list[str]:
    """From 23.02 a partition's list stands for the accounts below those that it names, too."""

    def is_listed(account: str, value: Value) -> bool:
        names = declared.lineage(account) if config.version.at_least("23.02") else [account]
        return not set(list_items(value.text.lower())).isdisjoint(names)

    allowed, denied = partition.get("AllowAccounts"), partition.get("DenyAccounts")
    if allowed and names_any(allowed.text):
        return [each for each in declared.names("account") if is_listed(each, allowed)]
    return [each for each in declared.names("account") if not (denied and is_listed(each, denied))]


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
