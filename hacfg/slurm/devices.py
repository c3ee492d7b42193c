"""The lines of gres.conf and topology.conf."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from attrs import define, field

from hacfg.model.runs import grouped_by
from hacfg.slurm.file import File, Record
from hacfg.slurm.nodes import Declared, hosts_of
from hacfg.slurm.values import gres_count

SHARED = ("mps", "shard")  # shares of a GPU, which name its file too


@define(eq=False)
class Switch(Declared):
    name: str
    nodes: tuple[str, ...] = field(repr=False)  # as listed, whether slurm.conf has them or not
    switches: tuple[str, ...]  # its children, likewise


@define(eq=False)
class GresLine(Declared):
    name: str | None  # None on a line that only sets AutoDetect for some nodes
    type: str | None
    nodes: frozenset[str] | None = field(repr=False)  # None: every node that has this gres.conf
    files: tuple[str, ...]  # of File or MultipleFiles, expanded
    count: int | None  # Count; or else one for each of File, or 1. None if it does not parse

    def applies_to(self, node: str) -> bool:
        return self.nodes is None or node in self.nodes

    @property
    def has_file(self) -> bool:
        return bool(self.get("File") or self.get("MultipleFiles"))

    @property
    def miscounts(self) -> bool:
        """Whether its Count and its File disagree."""
        if not (self.get("File") and self.files) or (self.name or "").lower() in SHARED:
            return False
        return self.count not in (None, len(self.files))


GresLines = tuple[GresLine, ...]


@lru_cache(maxsize=16)
def switches(file: File | None) -> tuple[Switch, ...]:
    return tuple(
        Switch(line, line.name.text, hosts_of(line.get("Nodes")), hosts_of(line.get("Switches")))
        for line in (file.records("SwitchName") if file else ())
    )


@lru_cache(maxsize=16)
def gres_lines(file: File | None) -> tuple[GresLine, ...]:
    return tuple(map(_gres_line, file.lines)) if file else ()


def _gres_line(line: Record) -> GresLine:
    for_some = line.name.name == "NodeName"
    name = line.get("Name") if for_some else line.name
    kind, count = line.get("Type"), line.get("Count")
    files = hosts_of(line.get("File"))
    return GresLine(
        line,
        name=name.text if name else None,
        type=kind.text if kind else None,
        nodes=frozenset(hosts_of(line.name)) if for_some else None,
        files=files or hosts_of(line.get("MultipleFiles")),
        count=gres_count(count.text) if count else len(files) or 1,
    )


@lru_cache(maxsize=16)
def lines_by_node(file: File | None) -> Mapping[str | None, GresLines]:
    """The lines of gres.conf that each node reads. Under None, those of every other node."""
    common = tuple(line for line in gres_lines(file) if line.nodes is None)
    own: dict[str | None, GresLines] = {None: common}
    for line in gres_lines(file):
        for earlier, nodes in grouped_by(line.nodes or (), own.get).items():
            own.update(dict.fromkeys(nodes, (*(earlier or common), line)))
    return own


def named(lines: Sequence[GresLine], name: str) -> list[GresLine]:
    return [line for line in lines if (line.name or "").lower() == name.lower()]


def autodetects(file: File | None, lines: GresLines) -> bool:
    """Whether slurmd looks for the GPUs itself, on a node that reads these lines of the file."""
    settings = [file.get("AutoDetect") if file else None]
    settings += [line.get("AutoDetect") for line in lines if line.nodes is not None]
    given = [value.text.lower() for value in settings if value]
    return bool(given) and given[-1] != "off"
