"""Compares partitions, switches and the like, and the order of their lines."""

from collections.abc import Iterator

from attrs import evolve, frozen

from hacfg.model.hostlist import compact, fold, natural_order
from hacfg.model.runs import grouped_by
from hacfg.model.version import Version
from hacfg.plan.change import Change, Kind
from hacfg.plan.compare.pair import Comparable, Difference
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation
from hacfg.plan.compare.slurm.options import Options, differences
from hacfg.slurm.config import Config, File, Record
from hacfg.slurm.nodes import NodeGroup, hosts_of
from hacfg.slurm.services import SLURM_CONF, TABLES, TOPOLOGY_CONF
from hacfg.slurm.tables import CATALOG

_RANKING = "SwitchAsNodeRank", "BlockAsNodeRank"


@frozen
class _Line:
    record: Record
    options: Options
    nodes: tuple[str, ...]


Lines = dict[OptionLocation, _Line]


def changes(comparison: Comparison) -> Iterator[Change]:
    before, after = (_lines(it, comparison.version) for it in (comparison.before, comparison.after))
    if comparison.is_copy and not comparison.before.topology:
        after = {place: line for place, line in after.items() if place.file != TOPOLOGY_CONF}
    for place, line in {**before, **after}.items():
        old, new = before.get(place), after.get(place)
        if old and new:
            yield from _changed(comparison, place, old, new)
        elif (
            line.record.table != "nodeset" or not comparison.is_copy or _is_named(comparison, line)
        ):
            yield _added_or_removed(comparison, place, line, is_added=bool(new))
    yield from _reordered(comparison, before, after)
    yield from _passed_out_of_sight(comparison)


def _is_named(comparison: Comparison, node_set: _Line) -> bool:
    """An import turns a NodeSet into the nodes of its partitions, unless an option names it."""
    excluded = comparison.before.get("SuspendExcNodes")
    items = excluded.items if excluded else ()
    return any(item.partition(":")[0] == node_set.record.name.text for item in items)


def _changed(
    comparison: Comparison, place: OptionLocation, old: _Line, new: _Line
) -> Iterator[Change]:
    if place.table == "nodeset" and _feature(old) and _feature(old) == _feature(new):
        return  # what follows shows in the nodes, and in the partitions
    for difference in differences(old.options, new.options):
        moved = set(old.nodes) ^ set(new.nodes) if difference.key == "Nodes" else None
        hosts = comparison.hosts_of(moved or (*old.nodes, *new.nodes)) or comparison.hosts
        yield comparison.option(place, difference, hosts)


def _feature(node_set: _Line) -> str | None:
    """If it is all that chooses the nodes."""
    feature = node_set.record.get("Feature")
    return feature.text if feature and not node_set.record.get("Nodes") else None


def _added_or_removed(
    comparison: Comparison, place: OptionLocation, line: _Line, *, is_added: bool
) -> Change:
    summary, hosts = line.options.summary, comparison.hosts_of(line.nodes) or comparison.hosts
    sides = (None, summary) if is_added else (summary, None)
    change = comparison.record(place, Difference(line.record.name.name, *sides), hosts)
    if is_added and place.table == "downnodes" and (state := line.options.in_effect("State")):
        return comparison.with_needs(change, place.table, Difference("State", None, state.text))
    return change


def _reordered(comparison: Comparison, before: Lines, after: Lines) -> Iterator[Change]:
    kept = grouped_by((it for it in after if it in before), lambda it: (it.file, it.table))
    for (file, table), places in kept.items():
        key = after[places[0]].record.name.name
        earlier = [place for place in before if place in after and place.table == table]
        if earlier != places and CATALOG.table(TABLES[file])[key].is_ordered_in(comparison.version):
            old, new = (",".join(after[p].record.name.text for p in it) for it in (earlier, places))
            place = OptionLocation(file, table, f"order of {table} lines")
            yield comparison.option(place, Difference(key, old, new), comparison.hosts)
    yield from _reranked(comparison, before, after)


def _reranked(comparison: Comparison, before: Lines, after: Lines) -> Iterator[Change]:
    """With such a flag the lines of topology.conf give the nodes their order."""
    flags = (each.flags("TopologyParam") for each in (comparison.before, comparison.after))
    both = set.intersection(*map(set, flags))
    if not (flag := next((each for each in _RANKING if each.lower() in both), None)):
        return
    was, now = (
        dict.fromkeys(
            node
            for place, line in lines.items()
            if place.file == TOPOLOGY_CONF
            for node in natural_order(line.nodes)
        )
        for lines in (before, after)
    )
    old, new = [node for node in was if node in now], [node for node in now if node in was]
    if old != new:
        first, then = (",".join(fold(nodes)) for nodes in (old, new))
        change = Change(Kind.OPTION, "order of nodes", first, then, comparison.hosts, TOPOLOGY_CONF)
        yield comparison.with_needs(change, "slurm", Difference("TopologyParam", None, flag))


def _passed_out_of_sight(comparison: Comparison) -> Iterator[Change]:
    """DEFAULT lines show in the records after them, unless those are in an unseen file."""
    old, new = (_defaults_at_includes(each.slurm) for each in (comparison.before, comparison.after))
    for path, table in ((p, t) for p in new if p in old for t in ("node", "partition")):
        before, after = (
            Options.of_record(line, comparison.version)
            if (line := each[path].get(table))
            else Options.of_values(table, (), comparison.version)
            for each in (old, new)
        )
        place = OptionLocation(SLURM_CONF, table, f"any {table} in {path}")
        for difference in differences(before, after):
            yield comparison.option(place, difference, comparison.hosts)


def _defaults_at_includes(file: File | None) -> dict[str, dict[str, Record]]:
    return {
        each.path: {it.table: it for it in file.lines[: each.records_before] if it.is_default}
        for each in (file.unseen if file else ())
        if file
    }


def _lines(config: Config, version: Version) -> Lines:
    groups = {each.record: each for each in (*config.node_sets, *config.partitions)}
    lines = (each.record for each in config.partitions)
    defaults = [line for line in lines if (value := line.get("Default")) and value.boolean]
    found = {}
    for file in filter(None, (config.slurm, config.topology)):
        for record in (it for it in file.lines if not it.is_default and it.table != "node"):
            line = _line(config, file, record, groups.get(record), version)
            if record in defaults[:-1]:  # the last is the default partition
                line = evolve(line, options=line.options.without("Default"))
            name = f"{record.table} {record.name.text}"
            found[OptionLocation(file.name, record.table, name)] = line
    return found


def _line(
    config: Config, file: File, record: Record, group: NodeGroup | None, version: Version
) -> _Line:
    options = Options.of_line(file, record, version)
    if not group:
        listed = record.name if record.table == "downnodes" else record.get("Nodes")
        return _Line(record, options, hosts_of(listed))
    nodes = (*group.nodes, *group.undefined)
    rules = (
        () if config.knows_all_nodes and not config.has_dynamic_nodes else _rules(config, record)
    )
    members = Comparable(
        (frozenset(nodes), frozenset(rules)), ",".join(filter(None, (compact(nodes), *rules)))
    )
    return _Line(record, options.without("Feature").besides({"Nodes": members}), nodes)


def _rules(config: Config, record: Record) -> tuple[str, ...]:
    """What also takes in the nodes that slurm.conf does not list: `ALL`, or a feature."""
    names = hosts_of(record.get("Nodes"))
    if [name.upper() for name in names] == ["ALL"]:
        return ("ALL",)
    if record.table == "nodeset":
        return (f"Feature={feature.text}",) if (feature := record.get("Feature")) else ()
    sets = (each.record for each in config.node_sets if each.name in names)
    return tuple(rule for each in sets for rule in _rules(config, each))
