"""Slurm's files: their options, and the nodes, partitions and switches that they declare."""

from collections.abc import Iterator, Sequence

from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Difference, Pair, differing
from hacfg.plan.compare.slurm import gres, nodes, records, values
from hacfg.plan.compare.slurm.judge import SLURM_CONF, Judge, OptionLocation
from hacfg.plan.state import Hosts, State
from hacfg.slurm.config import Config


def changes(pairs: Sequence[Pair], old: State, new: State) -> Iterator[Change]:
    # Many kinds of host have one slurm.conf, which may be large.
    clusters: dict[object, tuple[Judge, list[Pair]]] = {}
    for pair in pairs:
        before, after = pair.old.slurm, pair.new.slurm
        if not (before and after):
            continue
        judge = Judge(old, new, before, after)
        yield from _in_other_files(judge, pair)
        yield from gres.changes(judge, pair)
        if before.slurm and after.slurm:
            files = (before.slurm, after.slurm, before.topology, after.topology)
            key = (before.version, after.version, *(file and file.sources for file in files))
            clusters.setdefault(key, (judge, []))[1].append(pair)
    for judge, alike in clusters.values():
        hosts: Hosts = frozenset().union(*(pair.hosts for pair in alike))
        for difference in _differences(judge.before, judge.after):
            yield from judge.option(OptionLocation(SLURM_CONF, "slurm"), difference, hosts)
        yield from nodes.changes(judge)
        yield from records.changes(judge, hosts, is_copy=alike[0].old.files is None)


def distance(old: Config, new: Config | None) -> int:
    return sum(1 for _ in _differences(old, new)) if new and old.slurm and new.slurm else 0


def _differences(old: Config, new: Config) -> Iterator[Difference]:
    settings = (value for each in (old, new) if each.slurm for value in each.slurm.settings)
    names = dict.fromkeys(value.name for value in settings)
    return differing(values.of_slurm_conf(old, names), values.of_slurm_conf(new, names))


def _in_other_files(judge: Judge, pair: Pair) -> Iterator[Change]:
    before, after = judge.before, judge.after
    for old, new in ((before.slurmdbd, after.slurmdbd), (before.cgroup, after.cgroup)):
        if old and new:
            for difference in differing(values.of_file(old), values.of_file(new)):
                yield from judge.option(OptionLocation(new.name, new.table), difference, pair.hosts)
