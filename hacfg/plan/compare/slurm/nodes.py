"""Nodes, each by itself, however their lines group them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from hacfg.model.hostlist import fold, natural_order
from hacfg.plan.change import Change
from hacfg.plan.compare.hosts import address_change
from hacfg.plan.compare.pair import Difference, differing
from hacfg.plan.compare.slurm import values
from hacfg.plan.compare.slurm.judge import SLURM_CONF, Judge, OptionLocation
from hacfg.slurm.config import NodeLine

_PLACE = OptionLocation(SLURM_CONF, "node", "node")


def changes(judge: Judge) -> Iterator[Change]:
    before, after = judge.before, judge.after
    if not (before.slurm and after.slurm) or before.slurm.sources == after.slurm.sources:
        return
    alike: dict[tuple[NodeLine | None, NodeLine | None], list[str]] = defaultdict(list)
    for node in {**before.node_lines, **after.node_lines}:
        alike[before.node_lines.get(node), after.node_lines.get(node)].append(node)
    for lines, nodes in alike.items():
        old, new = (values.of_node(line) if line else None for line in lines)
        hosts = judge.hosts_of(nodes)
        if old and new:
            for difference in differing(old, new):
                yield from judge.option(_PLACE, difference, hosts)
        else:
            summaries = Difference("NodeName", values.summary(old), values.summary(new))
            yield judge.record(_PLACE, summaries, hosts)
    if moved := _moved(judge, lambda line: line.addresses):
        change = address_change(judge.hosts_of(moved), moved)
        yield judge.judged(change, "node", Difference("NodeAddr", change.old, change.new), None)
    if renamed := _moved(judge, lambda line: line.hostnames):
        was, now = (",".join(fold(side)) for side in zip(*renamed.values(), strict=True))
        yield from judge.option(
            _PLACE, Difference("NodeHostname", was, now), judge.hosts_of(renamed)
        )


def _moved(judge: Judge, read: Callable[[NodeLine], Sequence[str]]) -> dict[str, tuple[str, str]]:
    old, new = (
        {n: value for line in each.nodes for n, value in zip(line.names, read(line), strict=False)}
        for each in (judge.before, judge.after)
    )
    moved = natural_order(node for node in new if old.get(node, new[node]) != new[node])
    return {node: (old[node], new[node]) for node in moved}
