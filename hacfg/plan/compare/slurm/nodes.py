"""Compares each node, however slurm.conf groups the nodes into lines."""

from collections.abc import Callable, Iterator, Sequence

from hacfg.model.hostlist import fold, natural_order
from hacfg.model.runs import grouped_by
from hacfg.plan.change import Change
from hacfg.plan.compare.hosts import address_change
from hacfg.plan.compare.pair import Difference, differing
from hacfg.plan.compare.slurm import values
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation, texts_of
from hacfg.slurm.config import NodeLine
from hacfg.slurm.services import SLURM_CONF

_LOCATION = OptionLocation(SLURM_CONF, "node", "node")


def changes(comparison: Comparison) -> Iterator[Change]:
    before, after = comparison.before, comparison.after
    if texts_of(before.slurm) == texts_of(after.slurm):
        return
    was, now = before.node_lines, after.node_lines
    alike = grouped_by({**was, **now}, lambda node: (was.get(node), now.get(node)))
    for lines, nodes in alike.items():
        old, new = (values.of_node(line, comparison.version) if line else None for line in lines)
        hosts = comparison.hosts_of(nodes)
        if old and new:
            for difference in differing(old, new):
                yield from comparison.option(_LOCATION, difference, hosts)
        else:
            summaries = Difference("NodeName", values.summary(old), values.summary(new))
            yield comparison.record(_LOCATION, summaries, hosts)
    if moved := _moved(comparison, lambda line: line.addresses):
        change = address_change(comparison.hosts_of(moved), moved)
        yield comparison.with_needs(change, "node", Difference("NodeAddr", change.old, change.new))
    if renamed := _moved(comparison, lambda line: line.hostnames):
        names = (",".join(fold(side)) for side in zip(*renamed.values(), strict=True))
        difference = Difference("NodeHostname", *names)
        yield from comparison.option(_LOCATION, difference, comparison.hosts_of(renamed))


def _moved(
    comparison: Comparison, read: Callable[[NodeLine], Sequence[str]]
) -> dict[str, tuple[str, str]]:
    old, new = (
        {n: value for line in each.nodes for n, value in zip(line.names, read(line), strict=False)}
        for each in (comparison.before, comparison.after)
    )
    moved = natural_order(node for node in new if old.get(node, new[node]) != new[node])
    return {node: (old[node], new[node]) for node in moved}
