"""The plain options of one file, and what it takes to keep hacfg's defaults out of it."""

from collections.abc import Collection, Hashable, Iterable

from hacfg.importer.document import Block, Comment, Item, Setting, prose
from hacfg.importer.slurm.modern import Entry, Option
from hacfg.importer.slurm.statement_writer import StatementWriter, joined
from hacfg.importer.topology import Topology
from hacfg.plan.compare.slurm.values import essence_of_text
from hacfg.slurm.config import File
from hacfg.slurm.file import canonical
from hacfg.slurm.tables import ACCOUNTING, GLOBAL

# What hacfg writes here is what every release does unasked.
_BUILT_IN = {
    "AuthType": "auth/munge",
    "CredType": "cred/munge",
    "SchedulerType": "sched/backfill",
    "ProctrackType": "proctrack/cgroup",
    "SlurmUser": "root",
    "StateSaveLocation": "/var/spool",
    "CgroupPlugin": "autodetect",
    "StorageHost": "localhost",
    "StorageLoc": "slurm_acct_db",
    "DbdPort": "6819",
}
_DERIVED = {*GLOBAL.derived, *ACCOUNTING.derived}
_UNSET = "hacfg would set these, and the imported files did not. Delete a line to take its default."


class Settings:
    """An option that the topology implies lies dormant, unless hacfg would write it otherwise."""

    def __init__(
        self,
        table: str,
        entries: Iterable[Entry],
        implied: Collection[str] | None,
        scribe: StatementWriter,
        topology: Topology,
    ) -> None:
        """With `implied` None, any option may be one that hacfg would write."""
        self._table = table
        self._wanted: dict[str, tuple[Option, Item]] = {}
        self._unset: set[str] = set()
        self.items: list[Item] = []
        self._pending: list[str] = []  # comments, for the next setting that is written
        for entry in entries:
            item = scribe.line(table, entry, topology)
            if item.comments and item.comments[0].isupper():
                self._end_section()
            is_explained = not all(map(str.isupper, item.comments))
            self._pending, item.comments = joined(self._pending, item.comments), ()
            if isinstance(entry, Option) and isinstance(item, Setting):
                is_implied = (implied is None or entry.name in implied) and not is_explained
                item.is_dormant = entry.name in _DERIVED or (is_implied and not item.remark)
                self._add(entry, item)
        self._end_section()

    def _add(self, option: Option, setting: Setting) -> None:
        self._wanted[canonical(self._table, option.name)] = option, setting
        self.items.append(setting)
        if not setting.is_dormant:
            self._pending, setting.comments = [], self._pending

    def _end_section(self) -> None:
        """A heading with nothing left under it goes. Any other comment stands alone."""
        if not all(map(str.isupper, self._pending)):
            self.items.append(Comment(comments=self._pending))
        self._pending = []

    def mend(self, block: Block, built: File) -> bool:
        woken = [
            item
            for option, item in self._wanted.values()
            if item.is_dormant and not self._has(built, option.name, option.texts)
        ]
        for item in woken:
            item.is_dormant = False
        surplus = [
            name
            for name in dict.fromkeys(value.name for value in built.settings)
            if name not in self._wanted and name not in self._unset
            if not self._is_built_in(built, name)
        ]
        for name in surplus:
            explains = not self._unset and self._table == "slurm"
            block.items.append(Setting(name, "unset", comments=prose(_UNSET) * explains))
            self._unset.add(name)
        return bool(woken or surplus)

    def _is_built_in(self, built: File, name: str) -> bool:
        """Where slurm.conf includes a file that is out of sight, that one may set the option."""
        is_certain = built.whole or self._table != "slurm" or name in _DERIVED
        return is_certain and name in _BUILT_IN and self._has(built, name, [_BUILT_IN[name]])

    def _has(self, built: File, name: str, texts: Iterable[str]) -> bool:
        def meaning(each: Iterable[str]) -> list[Hashable]:
            return [essence_of_text(self._table, name, text) for text in each]

        return meaning(value.text for value in built.all(name)) == meaning(texts)
