"""Turns Slurm's settings into statements, with the comments that stood beside them."""

from collections.abc import Iterable, Sequence

from hacfg.diagnostics.secrecy import holds_secret, masked
from hacfg.importer import comments, literals
from hacfg.importer.document import Block, Comment, Item, Setting, wrapped
from hacfg.importer.draft import Draft
from hacfg.importer.slurm.modernise import Entry, Option, Remark, modernised
from hacfg.importer.slurm.names import is_host
from hacfg.importer.slurm.parts import Parts
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.values import encode_value
from hacfg.importer.topology import Topology
from hacfg.native.configuration import Record as NativeRecord
from hacfg.native.configuration import Setting as NativeSetting
from hacfg.native.image import SLURM_DIR
from hacfg.slurm.config import File, Record, Value
from hacfg.slurm.tables import CATALOG
from hacfg.slurm.write import CONF


def joined(earlier: Sequence[str], later: Sequence[str]) -> list[str]:
    """Two runs of comments, without a heading that is left with nothing under it."""
    is_empty_section = earlier and later and earlier[-1].isupper() and later[0].isupper()
    return [*(earlier[:-1] if is_empty_section else earlier), *later]


class StatementWriter:
    def __init__(self, sources: Sources, draft: Draft) -> None:
        self.draft, self._target = draft, sources.target
        self._passwords = sources.originals.passwords
        self._commented: set[Value] = set()
        self.parts = Parts(sources.slurm)
        self.origins: dict[Item, Value] = {}
        self.native_lines: list[str] = []  # for `verbatim`

    def entries(self, table: str, values: Iterable[Value]) -> list[Entry]:
        return modernised(table, values, self._target)

    def placed(self, item: Item, origin: Value | None) -> Item:
        """Records the line of slurm.conf that a statement stands for."""
        if origin:
            self.origins[item] = origin
        return item

    def comments(self, value: Value | None) -> list[str]:
        """The comments above a value's line and at its end. Each is returned only once."""
        above, beside = self._comments(value)
        return [*above, *filter(None, [beside])]

    def _comments(self, value: Value | None) -> tuple[list[str], str]:
        if not value or value in self._commented or holds_secret(value.name, value.text):
            return [], ""
        self._commented.add(value)
        above: list[str] = []
        for each in comments.paragraphs_above(value.line_span):
            is_a_header = any(map(comments.SAMPLE_HEADER.search, each))
            if not (is_a_header or any(map(self._passwords.may_be_in, each))):
                above = joined(above, each)
        beside = comments.beside(value.line_span)
        return above, "" if self._passwords.may_be_in(beside) else beside

    def statement(self, table: str, entry: Entry, topology: Topology) -> Item:
        """Without its line's comments, which may belong to a record."""
        if isinstance(entry, Remark):
            return self.draft.note(entry.text)
        return self.setting(table, entry, topology)

    def line(self, table: str, entry: Entry, topology: Topology) -> Item:
        """For an option that had a line of its own."""
        item = self.statement(table, entry, topology)
        above, beside = self._comments(entry.origin)
        if isinstance(item, Setting):
            item.remark, beside = beside, ""
        item.comments = [*above, *filter(None, [beside]), *item.comments]
        return self.placed(item, entry.origin)

    def setting(self, table: str, option: Option, topology: Topology | None = None) -> Setting:
        spec = CATALOG.table(table).get(option.name)
        value = encode_value(spec, option.texts)
        hosts = option.origin.hosts if option.origin and spec and spec.type == "hosts" else None
        if topology and hosts and all(host in self.draft.hosts for host in hosts):
            value = topology.listed(hosts)
        message = f"`{option.name}={option.text}` is left out: hacfg cannot write it"
        fallback: Item = Comment(comments=wrapped(masked(message)))
        native = literals.string(option.text)
        if value != native and not (spec and spec.values):
            fallback = Setting(option.name, native, fallback=fallback)
        return Setting(option.name, value, fallback=fallback)

    def keep_native(self, record: Record) -> None:
        """Keeps a line for `verbatim`, with the options that it inherits from DEFAULT lines."""
        values = (record.name, *{**record.inherited, **record.own}.values())
        pairs = [NativeSetting(v.name, v.text) for v in values if not holds_secret(v.name, v.text)]
        if len(pairs) < len(values):
            self.draft.note(f"a password on the line of `{record.name.text}` is left out")
        hosts = record.name.hosts
        if hosts and (record.table == "partition" or is_host(*hosts)):
            self._keep(NativeRecord(tuple(pairs)), self.comments(record.name))
        else:
            head = f"{record.name.name}={record.name.text}"
            self.draft.note(f"the line `{head}` is left out: hacfg cannot read that name")

    def companion(self, file: File, hosts: str, why: str) -> Block:
        """A `file` block that installs a native file which the language cannot express."""
        text = masked(file.sources[0].text).encode(errors="surrogateescape")
        source = Setting(
            "source", literals.string(self.draft.attachments.add(f"files/{file.name}", text))
        )
        advice = ". What it includes needs `file` blocks too" if file.sources[1:] else ""
        note = self.draft.note(f"{file.name} is installed as it is, since {why}{advice}")
        head = f"file {literals.string(f'{SLURM_DIR}/{file.name}')}"
        return Block(head, [source, Setting("hosts", hosts)], comments=note.comments)

    def _keep(self, record: NativeRecord, remarks: Sequence[str]) -> None:
        try:
            line = CONF.encode(record)
        except ValueError as reason:
            first = record.settings[0]
            self.draft.note(f"the line `{first.name}={first.value}` is left out: {reason}")
            return
        lines = [*(f"# {remark}" for remark in remarks), line]
        # Slurm drops the backslashes, and with them no three quotes can end the passage.
        self.native_lines += [each.replace("''", "'\\'") for each in lines]
