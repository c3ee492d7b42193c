"""The lines of gres.conf and topology.conf."""

from functools import lru_cache

from attrs import define, field

from hacfg.slurm.file import File, Record
from hacfg.slurm.nodes import Declared, hosts_of
from hacfg.slurm.values import gres_count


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
    name, kind, count = (
        line.get("Name") if for_some else line.name,
        *map(line.get, ("Type", "Count")),
    )
    files = hosts_of(line.get("File"))
    return GresLine(
        line,
        name=name.text if name else None,
        type=kind.text if kind else None,
        nodes=frozenset(hosts_of(line.name)) if for_some else None,
        files=files or hosts_of(line.get("MultipleFiles")),
        count=gres_count(count.text) if count else len(files) or 1,
    )
