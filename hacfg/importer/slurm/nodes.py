"""NodeName lines as hosts with facts, and `on` blocks for the rest of each line."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from hacfg.importer import literals
from hacfg.importer.document import Block, Item, Setting, one_or_list
from hacfg.importer.draft import DraftHost, Duty
from hacfg.importer.originals import CannotImport
from hacfg.importer.slurm import hardware
from hacfg.importer.slurm.hardware import Machine
from hacfg.importer.slurm.modernise import Option
from hacfg.importer.slurm.names import is_address, is_host, is_name
from hacfg.importer.slurm.resources import CannotExpress, Resource, Resources
from hacfg.importer.slurm.sources import Sources
from hacfg.importer.slurm.statement_writer import StatementWriter
from hacfg.importer.topology import Topology
from hacfg.model.hostlist import describe
from hacfg.model.runs import grouped_by
from hacfg.slurm.config import File, NodeLine, Record, Value
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.tables import NODE
from hacfg.slurm.value_encoder import PER_NODE

_FACTS = (*NODE.derived, *PER_NODE, "Boards", "SocketsPerBoard")
_OF_HARDWARE = ("Boards", "Gres", "RealMemory")  # they complete what `hardware` says


class Nodes:
    def __init__(self, sources: Sources, writer: StatementWriter) -> None:
        self._sources, self._writer, self._draft = sources, writer, writer.draft
        lines = sources.config.node_lines
        self._own = grouped_by(lines, lines.__getitem__)
        self._options: dict[tuple[str, str], list[str]] = defaultdict(list)  # and who has each
        self._name_overrides: list[tuple[list[str], Setting]] = []
        self._native: set[NodeLine] = set()
        self._resources, self._reason_to_copy = Resources(sources), ""
        self._defaults_before = _defaults_before(sources.slurm)
        # All at once, as some files have a line for every node.
        self._has_sound_names = is_host(*lines)
        per_node = (it.record.own.get(key.lower()) for it in self._own for key in PER_NODE)
        self._has_sound_addresses = is_address(*chain.from_iterable(map(hosts_of, per_node)))
        for line in sources.config.nodes:
            self._declare(line)
        if "features" in self._last_defaults:
            self._draft.own_facts.remove("features")

    def _declare(self, line: NodeLine) -> None:
        written, nodes = line.record.name, self._own.get(line, [])
        if not line.names or not (self._has_sound_names or is_host(*line.names)):
            location = f"{written.span.source.name}:{written.span.position[0]}"
            message = f"{location}: `{written.text}` is not a list of host names"
            raise CannotImport(message, "mend it; `hacfg lint` may say how")
        if len(nodes) < len(line.names):
            self._draft.note(f"`NodeName={written.text}` repeats nodes: each keeps its first line")
        for node in nodes:
            host = self._draft.host(node)
            if host.name != node:  # only its case or its domain is new
                host = self._draft.hosts[node] = DraftHost(node)
            host.duties.add(Duty.NODE)
        if len(nodes) == len(line.names) and not _is_regular(line, self._has_sound_addresses):
            self._native.add(line)
            self._writer.keep_native(line.record)
        elif nodes:
            leading = (*self._defaults_before[line.record], written)
            texts = [text for each in leading for text in self._writer.comments(each)]
            self._draft.hosts[nodes[0]].comments = texts
            self._add_names(line, nodes)
            self._add_options(line, nodes)

    def _add_names(self, line: NodeLine, nodes: list[str]) -> None:
        for key in PER_NODE:
            value = line.record.own.get(key.lower())
            given = dict(zip(line.names, (value and value.hosts) or (), strict=False))
            names = {node: given[node] for node in nodes if node in given}
            if len(nodes) < len(line.names):  # otherwise `_is_regular` has checked them
                names = {node: name for node, name in names.items() if is_address(name)}
            if key == "NodeAddr":
                is_implied = "nodehostname" not in line.record.own
                for node, address in names.items():
                    host, is_plain = self._draft.hosts[node], is_implied and address == node
                    if self._sources.network not in host.interfaces:
                        host.address = None if is_plain else address
            elif list(names) != list(names.values()) or (names and key == "BcastAddr"):
                setting = Setting(key, one_or_list(literals.ranges(names.values())))
                self._name_overrides.append((list(names), setting))

    def _add_options(self, line: NodeLine, nodes: list[str]) -> None:
        record, options = line.record, list[tuple[str, str]]()
        values = (v for v in {**record.inherited, **record.own}.values() if v.name not in _FACTS)
        for entry in self._writer.entries("node", values):
            if not isinstance(entry, Option):
                self._draft.note(entry.text)
            elif (entry.name, entry.text.upper()) != ("State", "UNKNOWN"):
                options.append((entry.name, entry.text))
        if line.shape.boards > 1:
            options.append(("Boards", str(line.shape.boards)))
        if (memory := line.get("RealMemory")) and (line.memory or 0) <= 0:
            options.append((memory.name, memory.text))
        if (cpus := line.get("CPUs")) and cpus.integer != line.cpus:
            odd = f"`CPUs={cpus.text}` fits neither the sockets, cores nor threads"
            self._draft.note(f"{odd} of {describe(nodes)}, so they have {line.cpus}, as in Slurm")
        if not all(map(is_name, line.features)):
            options.append(("Features", ",".join(line.features)))
        elif line.features:
            features = literals.words(dict.fromkeys(line.features))
            for node in nodes:
                self._draft.hosts[node].facts["features"] = features
        for option in options:
            self._options[option] += nodes

    def add_hardware(self) -> None:
        """Call it after all hosts and groups are named, so that no hardware takes their names."""
        resources = self._resources
        try:
            runs = [
                (line, resources.of(nodes[0], line.gres), nodes)
                for line, own in self._own.items()
                for nodes in resources.runs_of(own)
            ]
            for what, why in resources.unused_lines():
                self._draft.note(f"the lines of gres.conf for {what} are left out: {why}")
        except CannotExpress as reason:
            runs = [(line, (), nodes) for line, nodes in self._own.items()]
            self._reason_to_copy = str(reason)
            why = "no fault: the devices are in gres.conf, and so not in `hardware`"
            self._draft.waiver_reasons["node-exceeds-hardware"] = why
        machines = [Machine.of(line, found) for line, found, _ in runs]
        names = hardware.declare(machines, self._writer)
        for (line, found, nodes), machine in zip(runs, machines, strict=True):
            if name := names.get(machine):
                for host in map(self._draft.hosts.__getitem__, nodes):
                    host.facts = {"hardware": name, **host.facts}
            if line not in self._native and (gres := _explicit_gres(line, found)):
                self._options["Gres", gres] += nodes

    def overrides(self, topology: Topology) -> Iterator[Item]:
        """The `on` blocks. Of two that set one option for a node, one is for all nodes."""
        alike: dict[str, list[Item]] = defaultdict(list)
        for option, nodes in self._options.items():
            setting = self._writer.setting("node", Option(option[0], (option[1],)))
            alike[self._selector(option, nodes, topology)].append(setting)
        yield from (Block(f"on {hosts}", settings) for hosts, settings in alike.items())
        for nodes, setting in self._name_overrides:
            yield Block(f"on {topology.in_order(nodes)}", [setting])

    def _selector(self, option: tuple[str, str], nodes: list[str], topology: Topology) -> str:
        """These nodes, and any that would have had the option if added to the files later."""
        name, text = option
        hosts, everyone = self._draft.hosts, self._sources.config.node_lines
        usual = self._last_defaults.get(name.lower())
        if usual and usual.text == text and self._holders[name] == len(everyone):
            return topology.nodes(everyone)
        kind = hosts[nodes[0]].facts.get("hardware")
        if name in _OF_HARDWARE and kind and nodes[1:] and set(nodes) == self._by_hardware[kind]:
            return kind
        return topology.listed(nodes)

    @cached_property
    def _last_defaults(self) -> dict[str, Value]:
        lines = self._sources.slurm.defaults("NodeName")
        return {**lines[-1].inherited, **lines[-1].own} if lines else {}

    @cached_property
    def _holders(self) -> Counter[str]:
        counts = Counter[str]()
        for (name, _), nodes in self._options.items():
            counts[name] += len(nodes)
        return counts

    @cached_property
    def _by_hardware(self) -> dict[str | None, set[str]]:
        hosts = self._draft.hosts
        kinds = grouped_by(hosts, lambda name: hosts[name].facts.get("hardware"))
        return {kind: set(names) for kind, names in kinds.items()}

    def companions(self, controllers: list[str], topology: Topology) -> Iterator[Item]:
        """gres.conf as it is, if the blocks cannot say the same."""
        hosts = dict.fromkeys((*controllers, *self._sources.config.node_lines))
        holders = grouped_by(hosts, self._resources.file_of) if self._reason_to_copy else {}
        for file, own in holders.items():
            if file:
                yield self._writer.companion(file, topology.set_of(own), self._reason_to_copy)


def _defaults_before(file: File) -> dict[Record, list[Value]]:
    """For each node line, the DEFAULT lines since the last one, whose comments it takes over."""
    found: dict[Record, list[Value]] = defaultdict(list)
    waiting: list[Value] = []
    for record in (line for line in file.lines if line.table == "node"):
        if record.is_default:
            waiting.append(record.name)
        else:
            found[record], waiting = waiting, []
    return found


def _is_regular(line: NodeLine, has_sound_addresses: bool) -> bool:
    """Whether the line can be split by node. A range of ports or an odd address prevents that."""
    port = line.get("Port")
    lists = [value.hosts for key in PER_NODE if (value := line.record.own.get(key.lower()))]
    return (not port or port.integer is not None) and all(
        names and len(names) == len(line.names) and (has_sound_addresses or is_address(*names))
        for names in lists
    )


def _explicit_gres(line: NodeLine, resources: tuple[Resource, ...]) -> str | None:
    """The line's own `Gres`, where hacfg would derive another."""
    value = line.get("Gres")
    return value.text if value and set(line.gres) != {each.gres for each in resources} else None
