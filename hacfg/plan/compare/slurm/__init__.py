"""Slurm's files: their options, and the nodes, partitions and switches that they declare."""

from collections.abc import Iterator, Sequence

from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Difference, Pair, differing
from hacfg.plan.compare.slurm import gres, nodes, records, values
from hacfg.plan.compare.slurm.comparison import OptionLocation, comparisons
from hacfg.plan.state import State
from hacfg.slurm.config import Config
from hacfg.slurm.services import (
    FILES,
    GRES_CONF,
    OPTION_FILES,
    SLURM_CONF,
    SLURMDBD_CONF,
    TABLES,
    TOPOLOGY_CONF,
)


def changes(pairs: Sequence[Pair], old: State, new: State) -> Iterator[Change]:
    for name in (SLURMDBD_CONF, *(file.name for file in OPTION_FILES.values())):
        having = (pair for pair in pairs if _compares(pair, name))
        for each in comparisons(having, old, new, name):
            before, after = (values.of_file(config, name) for config in (each.before, each.after))
            for difference in differing(before, after):
                yield from each.option(OptionLocation(name, TABLES[name]), difference, each.hosts)
    for each in comparisons(pairs, old, new, GRES_CONF, SLURM_CONF):
        yield from gres.changes(each)
    for each in comparisons(pairs, old, new, SLURM_CONF, TOPOLOGY_CONF):
        if each.before.slurm and each.after.slurm:
            for difference in _differences(each.before, each.after):
                yield from each.option(OptionLocation(SLURM_CONF, "slurm"), difference, each.hosts)
            yield from nodes.changes(each)
            yield from records.changes(each)


def _compares(pair: Pair, file: str) -> bool:
    """A file on one side only counts as empty on the other, if its readers run on both."""
    if all(file in side.group.slurm_files for side in (pair.old, pair.new)):
        return True
    return not pair.old.is_copy and not set(FILES[file].readers).isdisjoint(pair.kept_services)


def distance(old: Config, new: Config | None) -> int:
    """The number of options of slurm.conf that differ."""
    return sum(1 for _ in _differences(old, new)) if new and old.slurm and new.slurm else 0


def _differences(old: Config, new: Config) -> Iterator[Difference]:
    settings = (value for each in (old, new) if each.slurm for value in each.slurm.settings)
    names = dict.fromkeys(value.name for value in settings)
    return differing(values.of_slurm_conf(old, names), values.of_slurm_conf(new, names))
