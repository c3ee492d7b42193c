"""Counts the names that a file's host lists stand for, before any of them is expanded."""

from collections.abc import Iterable
from contextlib import suppress

from hacfg.diagnostics import Span
from hacfg.diagnostics.limits import HOSTS, Budget
from hacfg.model import hostlist
from hacfg.native import limits
from hacfg.slurm.file import File
from hacfg.slurm.values import Value, host_patterns

_TOO_MANY = "the host lists stand for more than {} names"
_FIX = "look for a range with a digit too many"
_USUAL_LENGTH = 64  # a longer name takes more memory, and counts as several


class HostListBudget:
    """Raises OverLimit. One list that is too long by itself is an invalid value instead."""

    def __init__(self) -> None:
        self._distinct = Budget(limits.SLURM_DISTINCT_NAMES, _TOO_MANY, _FIX)
        self._all = Budget(limits.SLURM_NAMES, _TOO_MANY, _FIX)
        self._nodes = Budget(limits.SLURM_NODES, "NodeName lines name more than {} nodes", _FIX)
        self._sizes: dict[str, int] = {}

    def add(self, key: str, text: str, span: Span) -> int:
        if key.lower() == "port" and "[" not in text:
            text = f"[{text}]"
        if text not in self._sizes:
            self._sizes[text], weight = _measure(text)
            self._distinct.spend(weight, span)
        self._all.spend(self._sizes[text], span)
        if key.lower() == "nodename":
            self._nodes.spend(self._sizes[text], span)
        return self._sizes[text]

    def add_file(self, file: File, with_ranges: Iterable[Value]) -> None:
        nodes = len(file.records("NodeName"))
        for value in with_ranges:
            size = self.add(value.name, value.text, value.span)
            nodes += size if value.name == "NodeName" else 0
        sets: dict[str, int] = {}
        for line in (*file.records("NodeSet"), *file.records("PartitionName")):
            listed = line.get("Nodes")
            text = listed.text if listed else ""
            own = self._sizes.get(text, 0)
            if text.upper() == "ALL" or (line.table == "nodeset" and line.get("Feature")):
                implied = nodes
            else:
                names = set(host_patterns(text) if sets else ())
                implied = sum(sets.get(name, 0) for name in names)
                implied += 0 if "nodes" in line.own else own  # from a DEFAULT line
            self._all.spend(implied, line.span)
            if line.table == "nodeset":
                sets[line.name.text] = implied + own


def _measure(text: str) -> tuple[int, int]:
    """How many names it stands for, and their size counted in names of the usual length."""
    names = weight = 0
    with suppress(ValueError):
        for pattern in host_patterns(text):
            *_, count, length = hostlist.Pattern.parse(pattern)
            names, weight = names + count, weight + count * (1 + length // _USUAL_LENGTH)
    return (names, weight) if names <= HOSTS else (0, 0)
