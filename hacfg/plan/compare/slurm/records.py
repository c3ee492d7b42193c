"""Compares partitions, switches and the like. A NodeSet shows in the partitions that use it."""

from collections.abc import Iterator, Mapping

from hacfg.model.hostlist import compact
from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Comparable, Difference, differing
from hacfg.plan.compare.slurm import values
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation
from hacfg.slurm.config import Config
from hacfg.slurm.services import TOPOLOGY_CONF

Options = dict[str, Comparable]


def changes(comparison: Comparison) -> Iterator[Change]:
    before, after = _records(comparison.before), _records(comparison.after)
    for location, head in {**before, **after}:
        if comparison.is_copy and location.file == TOPOLOGY_CONF and not comparison.before.topology:
            continue
        old, new = before.get((location, head)), after.get((location, head))
        hosts = comparison.hosts_of(_nodes(old) | _nodes(new)) or comparison.hosts
        if old is None or new is None:
            summaries = Difference(head, values.summary(old), values.summary(new))
            yield comparison.record(location, summaries, hosts)
            continue
        for difference in differing(old, new):
            moved = _nodes(old) ^ _nodes(new)
            affected = comparison.hosts_of(moved) if difference.key == "Nodes" else hosts
            yield from comparison.option(location, difference, affected)


def _records(config: Config) -> dict[tuple[OptionLocation, str], Options]:
    members = {each.record: (*each.nodes, *each.undefined) for each in config.partitions}
    defaults = [line for line in members if (value := line.get("Default")) and value.boolean]
    overridden = set(defaults[:-1])  # the last is the default partition
    found = {}
    for file in filter(None, (config.slurm, config.topology)):
        for line in file.lines:
            if not line.is_default and line.table not in ("node", "nodeset"):
                options = values.of_record(line, config.version)
                if line in overridden:
                    del options["Default"]
                if line in members:
                    options["Nodes"] = Comparable(frozenset(members[line]), compact(members[line]))
                location = OptionLocation(file.name, line.table, f"{line.table} {line.name.text}")
                found[location, line.name.name] = options
    return found


def _nodes(options: Mapping[str, Comparable] | None) -> frozenset[str]:
    nodes = options["Nodes"].normalised if options and "Nodes" in options else None
    return nodes if isinstance(nodes, frozenset) else frozenset()
