"""Slurm's files: their options, and the nodes, partitions and switches that they declare."""

from collections.abc import Iterator, Sequence

from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Pair
from hacfg.plan.compare.slurm import accounts, gres, job_container, nodes, records, upgrade
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation, comparisons
from hacfg.plan.compare.slurm.options import Options, differences
from hacfg.plan.state import State
from hacfg.slurm.accounts import ACCOUNTS_CONF
from hacfg.slurm.config import Config
from hacfg.slurm.services import (
    FILES,
    GRES_CONF,
    JOB_CONTAINER_CONF,
    SLURM_CONF,
    TABLES,
    TOPOLOGY_CONF,
)
from hacfg.slurm.tables import CATALOG


def changes(pairs: Sequence[Pair], old: State, new: State) -> Iterator[Change]:
    for name in TABLES:
        for each in comparisons((pair for pair in pairs if _compares(pair, name)), old, new, name):
            yield from upgrade.changes(each, name)
            if name == JOB_CONTAINER_CONF:
                yield from job_container.changes(each)
            # A node's line may override those of gres.conf, and the accounts' repeat slurm.conf's.
            elif name not in (GRES_CONF, ACCOUNTS_CONF):
                yield from _settings(each, name)
    for each in comparisons(pairs, old, new, GRES_CONF, SLURM_CONF):
        yield from gres.changes(each)
    for each in comparisons(pairs, old, new, SLURM_CONF, TOPOLOGY_CONF):
        if each.before.slurm and each.after.slurm:
            yield from nodes.changes(each)
            yield from records.changes(each)
    yield from accounts.changes(old, new)


def _settings(comparison: Comparison, name: str) -> Iterator[Change]:
    """The options that stand on lines of their own, each side with its release's defaults."""
    old = Options.of_file(comparison.before, name, comparison.old_version)
    new = Options.of_file(comparison.after, name, comparison.version)
    file, location = comparison.after.file(name), OptionLocation(name, TABLES[name])
    for difference in differences(old, new):
        spec = CATALOG.table(location.table).get(difference.key)
        # The site keeps a password in a file that hacfg does not read.
        if not (spec and spec.secret and difference.new is None and file and file.unseen):
            yield comparison.option(location, difference, comparison.hosts)


def _compares(pair: Pair, file: str) -> bool:
    """A file on one side only counts as empty on the other, if its readers run on both."""
    having = [file in side.group.slurm_files for side in (pair.old, pair.new)]
    if all(having) or not any(having):
        return all(having)
    is_read = not set(FILES[file].readers).isdisjoint(pair.kept_services)
    # A copy may be partial, but a plugin's file that it has and the site lacks is a change.
    is_known = not pair.old.is_copy or (having[0] and FILES[file].opaque)
    return is_read and is_known and file != SLURM_CONF


def distance(old: Config, new: Config | None) -> int:
    """The number of options of slurm.conf that differ."""
    if not (new and old.slurm and new.slurm):
        return 0
    before, after = (Options.of_file(each, SLURM_CONF, each.version) for each in (old, new))
    return sum(1 for _ in differences(before, after))
