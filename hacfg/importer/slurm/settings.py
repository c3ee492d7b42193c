"""The plain options of one file, and an `unset` for each that only hacfg would write."""

from collections.abc import Hashable, Iterable, Sequence

from hacfg.importer.document import Block, Comment, Item, Setting, wrapped
from hacfg.importer.slurm.modernise import Entry, Option
from hacfg.importer.slurm.option_files import block_values
from hacfg.importer.slurm.statement_writer import StatementWriter, joined
from hacfg.importer.topology import Topology
from hacfg.model.version import Version
from hacfg.plan.compare.slurm.values import normalised_text
from hacfg.slurm.config import File, Value
from hacfg.slurm.defaults import default
from hacfg.slurm.file import canonical
from hacfg.slurm.services import FILES
from hacfg.slurm.tables import ACCOUNTING, GLOBAL, RELEASES

# What follows from the topology, beyond the options that a site may not set.
_IMPLIED = {
    "slurm": (
        *("ClusterName", "AuthType", "CredType"),
        *("AccountingStorageType", "GresTypes", "TopologyPlugin"),
        *("JobContainerType", "NamespaceType"),
    ),
    "slurmdbd": ("AuthType", "StorageType"),
}
_DERIVED = {*GLOBAL.derived, *ACCOUNTING.derived}
_UNSET = "hacfg would set these, and the imported files did not. Delete a line to take its default."


class Settings:
    """An option that the topology implies is omitted, unless hacfg would write another value."""

    def __init__(self, table: str, block: Block, *, is_generated: bool) -> None:
        self._table, self._block, self._is_generated = table, block, is_generated
        self._wanted: dict[str, tuple[Option, Item]] = {}
        self._unset: set[str] = set()
        self._pending: list[str] = []  # comments, for the next setting that is written

    def add(self, entries: Iterable[Entry], writer: StatementWriter, topology: Topology) -> None:
        """Appends them to the block."""
        implied = _IMPLIED.get(self._table, ())
        for entry in entries:
            item = writer.line(self._table, entry, topology)
            if item.comments and item.comments[0].isupper():
                self._end_section()
            is_explained = not all(map(str.isupper, item.comments))
            self._pending, item.comments = joined(self._pending, item.comments), ()
            if isinstance(entry, Option) and isinstance(item, Setting):
                is_implied = (self._is_generated or entry.name in implied) and not is_explained
                is_implied &= not writer.parts.of(entry.origin)  # hacfg's own go above an Include
                item.is_omitted = entry.name in _DERIVED or (is_implied and not item.remark)
                self._append(entry, item)
        self._end_section()

    def _append(self, option: Option, setting: Setting) -> None:
        self._wanted[canonical(self._table, option.name)] = option, setting
        self._block.items.append(setting)
        if not setting.is_omitted:
            self._pending, setting.comments = [], self._pending

    def _end_section(self) -> None:
        """Drops a heading with no setting left under it, and keeps any other pending comment."""
        if not all(map(str.isupper, self._pending)):
            self._block.items.append(Comment(comments=self._pending))
        self._pending = []

    def reconcile(self, built: File | None) -> bool:
        """`built` is None where hacfg writes no such file unless the site sets an option in it."""
        has_changed = False
        for option, item in self._wanted.values():
            if item.is_omitted and not (built and self._has(built, option.name, option.texts)):
                item.is_omitted, has_changed = False, True
        for name in self._surplus(built) if built else ():
            comments = wrapped(_UNSET) if self._table == "slurm" and not self._unset else ()
            self._block.items.append(Setting(name, "unset", comments=comments))
            self._unset.add(name)
            has_changed = True
        if has_changed:
            self._block.is_omitted = False
        return has_changed

    def _surplus(self, built: File) -> list[str]:
        """The options that hacfg writes and the files did not."""
        names = dict.fromkeys(value.name for value in _values(built))
        new = (name for name in names if name not in self._wanted and name not in self._unset)
        return [name for name in new if not self._is_default(built, name)]

    def _is_default(self, built: File, name: str) -> bool:
        """Whether it has the value that every release gives it anyway."""
        if self._table == "slurm" and not built.whole and name not in _DERIVED:
            return False  # an included file that is out of sight may set it
        releases = map(Version, (RELEASES.oldest, RELEASES.newest))
        defaults = {default(self._table, name, release) for release in releases}
        return all(text and self._has(built, name, [text]) for text in defaults)

    def _has(self, built: File, name: str, texts: Iterable[str]) -> bool:
        def meaning(each: Iterable[str]) -> list[Hashable]:
            return [normalised_text(self._table, name, text) for text in each]

        key = canonical(self._table, name).lower()
        own = (value for value in _values(built) if value.name.lower() == key)
        return meaning(value.text for value in own) == meaning(texts)


def _values(file: File) -> Sequence[Value]:
    return block_values(file) if FILES[file.name].block else file.settings
