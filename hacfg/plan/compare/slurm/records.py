"""Partitions, switches and the like. A NodeSet shows in those that use it."""

from collections.abc import Iterator, Mapping

from hacfg.model.hostlist import compact
from hacfg.plan.change import Change
from hacfg.plan.compare.pair import Difference, Meaning, differing
from hacfg.plan.compare.slurm import values
from hacfg.plan.compare.slurm.judge import Judge, OptionLocation
from hacfg.plan.state import Hosts
from hacfg.slurm.config import Config

Options = dict[str, Meaning]


def changes(judge: Judge, everyone: Hosts, *, is_copy: bool) -> Iterator[Change]:
    before, after = _records(judge.before), _records(judge.after)
    for place, head in {**before, **after}:
        if is_copy and place.file == "topology.conf" and not judge.before.topology:
            continue
        old, new = before.get((place, head)), after.get((place, head))
        hosts = judge.hosts_of(_nodes(old) | _nodes(new)) or everyone
        if old is None or new is None:
            yield judge.record(
                place, Difference(head, values.summary(old), values.summary(new)), hosts
            )
            continue
        for difference in differing(old, new):
            moved = (
                judge.hosts_of(_nodes(old) ^ _nodes(new)) if difference.key == "Nodes" else hosts
            )
            yield from judge.option(place, difference, moved)


def _records(config: Config) -> dict[tuple[OptionLocation, str], Options]:
    members = {each.record: (*each.nodes, *each.undefined) for each in config.partitions}
    defaults = [line for line in members if (value := line.get("Default")) and value.boolean]
    outvoted = set(defaults[:-1])  # the last is the default partition
    found = {}
    for file in filter(None, (config.slurm, config.topology)):
        for line in file.lines:
            if not line.is_default and line.table not in ("node", "nodeset"):
                options = values.of_record(line)
                if line in outvoted:
                    del options["Default"]
                if line in members:
                    options["Nodes"] = Meaning(frozenset(members[line]), compact(members[line]))
                place = OptionLocation(file.name, line.table, f"{line.table} {line.name.text}")
                found[place, line.name.name] = options
    return found


def _nodes(options: Mapping[str, Meaning] | None) -> frozenset[str]:
    nodes = options["Nodes"].essence if options and "Nodes" in options else None
    return nodes if isinstance(nodes, frozenset) else frozenset()
