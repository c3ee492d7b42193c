"""The nodes and partitions of slurm.conf, as slurmctld works them out."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import groupby, repeat

from attrs import define, field, frozen

from hacfg.diagnostics import Span
from hacfg.model.runs import grouped_by
from hacfg.slurm.file import File, Record
from hacfg.slurm.values import Value, c_integer, expand_hosts, gres_count

SHAPE_KEYS = ("Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")


@frozen
class Gres:
    """One item of a node's `Gres=`, such as `gpu:a100:4`."""

    name: str
    type: str | None
    count: int | None  # None if it does not parse
    no_consume: bool = False


@frozen
class Shape:
    """A node's processors, with what is left out filled in."""

    cpus: int  # reset to the full product where `CPUs` matches no product
    boards: int
    sockets: int  # on all boards together
    cores_per_socket: int
    threads_per_core: int

    @property
    def cores(self) -> int:
        return self.sockets * self.cores_per_socket

    @property
    def threads(self) -> int:
        return self.cores * self.threads_per_core


@define(eq=False)
class Declared:
    """What a record declares."""

    record: Record

    def get(self, key: str) -> Value | None:
        """With DEFAULT lines applied."""
        return self.record.get(key)

    @property
    def span(self) -> Span:
        """Of the value that starts the line."""
        return self.record.span


@define(eq=False)
class NodeLine(Declared):
    """A NodeName line. All its nodes are alike."""

    names: tuple[str, ...] = field(repr=False)  # none if the host list does not parse

    @property
    def hostnames(self) -> tuple[str, ...]:
        """NodeHostname, or else the names. As written, so there may be too few or too many."""
        return hosts_of(self.record.own.get("nodehostname")) or self.names

    @property
    def addresses(self) -> tuple[str, ...]:
        """NodeAddr, or else the hostnames. As written, so there may be too few or too many."""
        return hosts_of(self.record.own.get("nodeaddr")) or self.hostnames

    @property
    def ports(self) -> tuple[str, ...]:
        """One for each node, or none if they have SlurmdPort."""
        value = self.get("Port")
        if not value:
            return ()
        listed = value.text if "[" in value.text else f"[{value.text}]"
        try:
            ports = expand_hosts(listed)
        except ValueError:
            ports = (value.text,)
        return ports * len(self.names) if len(ports) == 1 else ports

    @cached_property
    def shape(self) -> Shape:
        own, inherited = self.record.own.get("cpus"), self.record.inherited.get("cpus")
        # Slurm looks for CPUs on both lines before it looks for Procs.
        if own and inherited and own.spelling.lower() == "procs" != inherited.spelling.lower():
            own = None
        values = (own or inherited, *map(self.record.get, SHAPE_KEYS))
        return shape_of(*(value.text if value else "" for value in values))

    @property
    def cpus(self) -> int:
        return self.shape.cpus

    @cached_property
    def memory(self) -> int | None:
        """RealMemory in MiB, which is 1 if it is left out. None if it does not parse."""
        value = self.get("RealMemory")
        return c_integer(value.text) if value else 1

    @property
    def gres(self) -> tuple[Gres, ...]:
        value = self.get("Gres")
        return tuple(map(gres_item, value.items)) if value else ()

    @property
    def gpus(self) -> int:
        return sum(each.count or 0 for each in self.gres if each.name == "gpu")

    @property
    def features(self) -> list[str]:
        value = self.get("Features")
        return value.items if value else []


@define(eq=False)
class NodeGroup(Declared):
    """A partition or a NodeSet."""

    nodes: tuple[str, ...] = field(repr=False)  # defined nodes, each once
    undefined: tuple[str, ...]  # names in `Nodes` that no line that was read declares

    @property
    def name(self) -> str:
        return self.record.name.text


Partition = NodeGroup


def hosts_of(value: Value | None) -> tuple[str, ...]:
    return (value.hosts if value else None) or ()


@lru_cache(maxsize=1024)
def shape_of(*texts: str) -> Shape:
    """From the text of CPUs and then of each of SHAPE_KEYS, or "" for one that is left out."""
    numbers = (None if (number := c_integer(text)) is None else max(number, 1) for text in texts)
    cpus, boards, sockets, per_board, cores, threads = numbers
    boards, cores, threads = boards or 1, cores or 1, threads or 1
    if per_board:
        sockets = boards * per_board
    elif not sockets:
        sockets = cpus // (cores * threads) if cpus and cpus % (cores * threads) == 0 else boards
    if not cpus or cpus not in (sockets, sockets * cores):
        cpus = sockets * cores * threads
    return Shape(cpus, boards if boards <= sockets else 1, sockets, cores, threads)


@lru_cache(maxsize=1024)
def gres_item(item: str) -> Gres:
    name, *parts = (item.partition("(")[0] if item.endswith(")") else item).split(":")
    rest = [part for part in parts if part.lower() != "no_consume"]
    no_consume = len(rest) < len(parts)
    # A type may start with a digit, as `1g.5gb` and `2080ti` do.
    counted = len(rest) > 1 or (rest and gres_count(rest[0]) is not None)
    count = gres_count(rest.pop()) if counted else 1
    return Gres(name, ":".join(rest) or None, count, no_consume)


@frozen(eq=False)
class Inventory:
    _file: File | None

    def _records(self, kind: str) -> Sequence[Record]:
        return self._file.records(kind) if self._file else ()

    @cached_property
    def nodes(self) -> tuple[NodeLine, ...]:
        return tuple(NodeLine(line, line.name.hosts or ()) for line in self._records("NodeName"))

    @cached_property
    def by_name(self) -> dict[str, NodeLine]:
        lines: dict[str, NodeLine] = {}
        for line in self.nodes:
            lines.update(zip(line.names, repeat(line)))
        if len(lines) < sum(len(line.names) for line in self.nodes):  # the first one counts
            for line in reversed(self.nodes):
                lines.update(zip(line.names, repeat(line)))
        return lines

    @cached_property
    def has_repeats(self) -> bool:
        return len(self.by_name) < sum(len(line.names) for line in self.nodes)

    def by_line(self, names: tuple[str, ...]) -> Mapping[NodeLine | None, Sequence[str]]:
        """Names by the first line that declares them, if any does."""
        if line := self._whole_lines.get(names):
            return {line: names}
        return grouped_by(names, self.by_name.get)

    @cached_property
    def _whole_lines(self) -> dict[tuple[str, ...], NodeLine]:
        """A partition or a folder often has just the nodes of one line."""
        return {} if self.has_repeats else {line.names: line for line in self.nodes if line.names}

    @cached_property
    def _all_named(self) -> bool:
        return all(line.names for line in self.nodes)

    @cached_property
    def _by_feature(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for line in self.nodes:
            for feature in line.features:
                names.setdefault(feature, []).extend(line.names)
        return names

    @cached_property
    def node_sets(self) -> tuple[NodeGroup, ...]:
        return tuple(self._group(line, {}) for line in self._records("NodeSet"))

    @cached_property
    def partitions(self) -> tuple[Partition, ...]:
        sets = {each.name: each.nodes for each in self.node_sets}
        return tuple(self._group(line, sets) for line in self._records("PartitionName"))

    def _group(self, line: Record, sets: Mapping[str, tuple[str, ...]]) -> NodeGroup:
        listed = line.get("Nodes")
        if listed and listed.text.upper() == "ALL":
            return NodeGroup(line, tuple(self.by_name), ())
        by_feature = line.table == "nodeset" and line.get("Feature")
        if not by_feature and (same := self._whole_lines.get(hosts_of(listed))):
            return NodeGroup(line, same.names, ())
        nodes: list[str] = []
        undefined: list[str] = []
        for are_nodes, run in groupby(hosts_of(listed), self.by_name.__contains__):
            if are_nodes:
                nodes += run
                continue
            others = dict.fromkeys(run)
            nodes += (node for name in others for node in sets.get(name, ()))
            if self._all_named:  # else it may be in the host list that does not parse
                undefined += (name for name in others if name not in sets)
        if by_feature:
            nodes += self._by_feature.get(by_feature.text, ())
        return NodeGroup(line, tuple(dict.fromkeys(nodes)), tuple(dict.fromkeys(undefined)))


@lru_cache(maxsize=16)
def inventory(file: File | None) -> Inventory:
    return Inventory(file)
