"""Compares each node, however slurm.conf groups the nodes into lines."""

from collections.abc import Callable, Iterator, Sequence

from attrs import evolve

from hacfg.model.hostlist import fold, natural_order
from hacfg.model.runs import grouped_by
from hacfg.model.version import Version
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.hosts import address_change
from hacfg.plan.compare.interfaces import interfaces_of
from hacfg.plan.compare.pair import Comparable, Difference
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation, texts_of
from hacfg.plan.compare.slurm.options import Options, differences
from hacfg.slurm.config import Config, NodeLine, whole_number
from hacfg.slurm.nodes import SHAPE_KEYS, hosts_of
from hacfg.slurm.services import SLURM_CONF

_LOCATION = OptionLocation(SLURM_CONF, "node", "node")
_SHAPE_KEYS = ("CPUs", *SHAPE_KEYS)
# These list a value for each node of the line.
_PER_NODE: dict[str, Callable[[NodeLine], Sequence[str]]] = {
    "NodeAddr": lambda line: line.addresses,
    "NodeHostname": lambda line: line.hostnames,
    "BcastAddr": lambda line: hosts_of(line.record.own.get("bcastaddr")),
    "Port": lambda line: line.ports,
}


def changes(comparison: Comparison) -> Iterator[Change]:
    before, after = comparison.before, comparison.after
    if texts_of(before.slurm) == texts_of(after.slurm):
        return
    was, now = before.node_lines, after.node_lines
    first = _first_alike(before) | _first_alike(after)
    alike = grouped_by({**was, **now}, lambda node: (first[was.get(node)], first[now.get(node)]))
    for (old_line, new_line), nodes in alike.items():
        old = _options(before, old_line, comparison.version) if old_line else None
        new = _options(after, new_line, comparison.version) if new_line else None
        hosts = comparison.hosts_of(nodes)
        if old and new:
            yield from (comparison.option(_LOCATION, each, hosts) for each in differences(old, new))
        else:
            summaries = (_summary(each) if each else None for each in (old, new))
            yield comparison.record(_LOCATION, Difference("NodeName", *summaries), hosts)
    for name, read in _PER_NODE.items():
        yield from _per_node(comparison, name, read)


def _first_alike(config: Config) -> dict[NodeLine | None, NodeLine | None]:
    """For each line, the first that has its options: some files have a line for every node."""

    def options(line: NodeLine) -> object:
        own = (it for it in line.record.values if it.name not in _PER_NODE)
        return id(line.record.inherited), *((it.spelling, it.text) for it in own)

    runs = grouped_by(config.nodes, options if config.is_whole else id).values()
    return {None: None, **{line: lines[0] for lines in runs for line in lines}}


def _options(config: Config, line: NodeLine, version: Version) -> Options:
    """Those that all nodes of a line share, with the processors as Slurm works them out."""
    shape = line.shape
    numbers = {
        "CPUs": shape.cpus,
        "Boards": shape.boards,
        "Sockets": shape.sockets,
        "CoresPerSocket": shape.cores_per_socket,
        "ThreadsPerCore": shape.threads_per_core,
    }
    in_shape = (k for k in _SHAPE_KEYS if whole_number(line.get(k)) is not None)
    options = Options.of_line(config.slurm, line.record, version).without(*in_shape, *_PER_NODE)
    given = {name: Comparable(number, str(number)) for name, number in numbers.items()}
    return evolve(options, given={**given, **options.given})


def _summary(options: Options) -> str:
    ones = (key for key in SHAPE_KEYS if options.given.get(key) == Comparable(1, "1"))
    return options.without(*ones).summary


def _per_node(
    comparison: Comparison, name: str, read: Callable[[NodeLine], Sequence[str]]
) -> Iterator[Change]:
    old, new = (
        {n: value for line in each.nodes for n, value in zip(line.names, read(line), strict=False)}
        for each in (comparison.before, comparison.after)
    )
    kept = comparison.before.node_lines.keys() & comparison.after.node_lines.keys()
    nodes = natural_order(node for node in kept if old.get(node) != new.get(node))
    if not nodes:
        return
    hosts = comparison.hosts_of(nodes)
    if name == "NodeAddr":
        yield from _addresses(comparison, {n: (old.get(n, n), new.get(n, n)) for n in nodes})
    else:
        texts = (",".join(fold([it[n] for n in nodes if n in it])) or None for it in (old, new))
        yield comparison.option(_LOCATION, Difference(name, *texts), hosts)


def _addresses(comparison: Comparison, moved: dict[str, tuple[str, str]]) -> Iterator[Change]:
    """An interface has a change of its own if its address is new. Else only Slurm's way changes."""
    tables = (
        each for it in (comparison.old, comparison.new) for each in interfaces_of(it).values()
    )
    further = {address for table in tables for address in table.values()}
    for is_own, nodes in grouped_by(moved, lambda node: further.isdisjoint(moved[node])).items():
        change = address_change(comparison.hosts_of(nodes), {node: moved[node] for node in nodes})
        change = comparison.with_needs(
            change, "node", Difference("NodeAddr", change.old, change.new)
        )
        option = evolve(change, kind=Kind.OPTION, name="NodeAddr", file=SLURM_CONF, reason="")
        yield change if is_own else option
