"""topology.conf as each node's `switch`, with `switch` blocks above them, or as `block`s."""

from collections import Counter
from collections.abc import Container, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting, one_or_list
from hacfg.importer.slurm.names import is_host, is_name
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.topology import Topology
from hacfg.model.hostlist import describe, natural_order
from hacfg.slurm.config import File, Switch
from hacfg.slurm.devices import switches as switches_in
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.services import TOPOLOGY_CONF


class Switches:
    def __init__(self, sources: Sources, writer: StatementWriter) -> None:
        self._sources, self._writer = sources, writer
        self._file = sources.file(TOPOLOGY_CONF)
        self._switches = switches_in(self._file)
        self._blocks = self._file.records("BlockName") if self._file else ()
        self._reason_to_copy = self._file and (
            _reason_to_copy_blocks(self._file, sources.config.node_lines)
            if self._blocks
            else _reason_to_copy(self._file, self._switches)
        )
        self._kept: set[str] = set()  # those with a node somewhere below
        if not self._reason_to_copy:
            self._place_nodes()

    def _place_nodes(self) -> None:
        draft, nodes = self._writer.draft, self._sources.config.node_lines
        by_name = {switch.name: switch for switch in self._switches}
        for name in _leaves_first(self._switches):
            switch = by_name[name]
            own = [node for node in switch.nodes if node in nodes]
            for node in own:
                draft.hosts[node].facts["switch"] = literals.word(name)
            if own or self._kept.intersection(switch.switches):
                self._kept.add(name)
        if unused := [n for each in self._switches for n in each.nodes if n not in nodes]:
            draft.note(f"{describe(unused)} in topology.conf: left out, as they are not nodes")
        if idle := by_name.keys() - self._kept:
            draft.note(f"{describe(idle)} in topology.conf: left out, as no node is below them")
        leaves = [switch.name for switch in self._switches if switch.nodes]
        if leaves != natural_order(leaves):
            draft.note("switches are written in order of name, which may change where a job runs")
        if any(switch.get("LinkSpeed") for switch in self._switches):
            draft.note("`LinkSpeed` in topology.conf is left out: Slurm makes no use of it")

    def blocks(self, topology: Topology) -> Iterator[Item]:
        writer = self._writer
        if not self._file or self._reason_to_copy:
            return
        for line in self._blocks:
            nodes = Setting("nodes", topology.listed(hosts_of(line.get("Nodes"))))
            comments = writer.comments(line.name)
            yield Block(f"block {literals.word(line.name.text)}", [nodes], comments=comments)
        for entry in writer.entries("topology", self._file.settings):
            yield writer.line("topology", entry, topology)
        for switch in self._switches:
            if below := literals.ranges(each for each in switch.switches if each in self._kept):
                setting = Setting("switches", one_or_list(below))
                comments = self._writer.comments(switch.record.name)
                yield Block(f"switch {literals.word(switch.name)}", [setting], comments=comments)

    def companions(self, hosts: list[str], topology: Topology) -> Iterator[Item]:
        if self._file and self._reason_to_copy:
            yield self._writer.companion(self._file, topology.set_of(hosts), self._reason_to_copy)


def _leaves_first(switches: tuple[Switch, ...]) -> list[str]:
    return list(TopologicalSorter({each.name: each.switches for each in switches}).static_order())


def _reason_to_copy_blocks(file: File, nodes: Container[str]) -> str | None:
    blocks = file.records("BlockName")
    members = [hosts_of(line.get("Nodes")) for line in blocks]
    if len(blocks) < len(file.lines) or any(it.name != "BlockSizes" for it in file.settings):
        return "it describes more than blocks"
    if not all(own and all(node in nodes for node in own) for own in members):
        return "a block is empty, or has a host that is not a node"
    if len(set(chain(*members))) < sum(map(len, members)):
        return "a node is in more than one block"
    names = {line.name.text for line in blocks if is_name(line.name.text)}
    return None if len(names) == len(blocks) else "a block has an unusual name, or two lines"


def _reason_to_copy(file: File, switches: tuple[Switch, ...]) -> str | None:
    """Why `switch` blocks cannot express the file, or None if they can."""
    names = {switch.name for switch in switches}
    if file.settings or len(switches) < len(file.lines):
        return "it describes more than a tree of switches"
    if max(Counter(node for each in switches for node in each.nodes).values(), default=1) > 1:
        return "a node is on more than one switch"
    try:
        is_a_tree = names.issuperset(_leaves_first(switches)) and len(names) == len(switches)
    except CycleError:
        is_a_tree = False
    if not is_a_tree or any(each.nodes and each.switches for each in switches):
        return "its switches do not make a tree"
    return None if all(is_name(n) and is_host(n) for n in names) else "a switch has an unusual name"
