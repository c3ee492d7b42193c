"""Names of nodes and partitions: each defined, and defined once."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, filterfalse, islice

from hacfg.diagnostics import Diagnostic, Label, did_you_mean
from hacfg.model.hostlist import compact, describe
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.config import Config, Partition, Record, Value
from hacfg.slurm.names import KINDS, MOST_COMPARED, kept_awake, references, sets_in_use
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.plugin_files.node_lists import node_lists


@slurm_rule
def node_defined_twice(config: Config) -> Findings:
    """A node is on two NodeName lines, or twice on one.

    slurmctld refuses to start. A node needs one line, however many partitions it is in.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4]
        NodeName=n4 Gres=gpu:1

    Good:

        ==> slurm.conf
        NodeName=n[1-3]
        NodeName=n4 Gres=gpu:1
    """
    seen: set[str] = set()
    for line in config.nodes if config.repeats_nodes else ():
        again = []
        for name in line.names:
            if name in seen:
                again.append(name)
            seen.add(name)
        if again:
            first = config.node_lines[again[0]]
            yield error(
                f"`NodeName` defines {describe(set(again))} a second time",
                line.span,
                related=() if first is line else (Label(first.span, "first here"),),
                consequence=REFUSED,
                help="define each node once; any number of partitions may list it",
                option="NodeName",
            )


@slurm_rule
def partition_defined_twice(config: Config) -> Findings:
    """Two PartitionName lines have the same name.

    The lines do not add up. From 20.02 slurmctld refuses to start; before, it logs an error.

    Bad:

        ==> slurm.conf
        PartitionName=batch Nodes=n[1-2]
        PartitionName=batch Nodes=n[3-4]

    Good:

        ==> slurm.conf
        PartitionName=batch Nodes=n[1-4]
    """
    firsts: dict[str, Partition] = {}
    for partition in config.partitions:
        if (first := firsts.setdefault(partition.name, partition)) is not partition:
            yield graded(not config.before("20.02"))(
                f"`PartitionName` defines `{partition.name}` a second time",
                partition.span,
                related=(Label(first.span, "first here"),),
                consequence=f"from 20.02 {REFUSED}; before, it logs an error",
                help="join the lines, or rename one",
                option="PartitionName",
            )


def _undefined(config: Config, value: Value, names: Collection[str], effect: str) -> Diagnostic:
    fix, first = "add a NodeName line, or correct the list", next(iter(names))
    if config.image.generated:
        fix = "add them to the `nodes` of the `slurm` block, or take them out here"
    elif len(names) == 1:
        known = chain((each.name for each in config.node_sets), config.node_lines)
        fix = "; ".join(filter(None, (did_you_mean(first, islice(known, MOST_COMPARED)), fix)))
    return graded(effect == REFUSED)(
        f"`{value.name}` names {describe(names)}, which no `NodeName` line defines",
        value.span_of(compact(names)),
        consequence=effect,
        help=fix,
        option=value.name,
    )


def _is_function(config: Config, name: str) -> bool:
    """From 24.11 a list may hold one, such as `feature{gpu}`."""
    return "{" in name and not config.before("24.11")


def _lenient_lists(config: Config) -> Iterator[tuple[Value, Iterable[str], str]]:
    """The lists of nodes in which slurmctld tolerates an unknown one, with the consequence."""
    for line in config.slurm.records("DownNodes") if config.slurm else ():
        effect = "Slurm logs an error, and takes no such node out of service"
        yield line.name, hosts_of(line.name), effect
    if config.has_dynamic_nodes:
        return
    if value := config.get("SuspendExcNodes"):
        effect = "Slurm logs an error, and may power down the nodes that were to stay up"
        sets = () if config.before("24.05") else ("ALL", *(it.name for it in config.node_sets))
        yield value, set(kept_awake(config)).difference(sets), effect
    yield from ((each, hosts_of(each), effect) for each, effect in node_lists(config) if each)
    for line in config.gres.records("NodeName") if config.gres else ():
        yield line.name, hosts_of(line.name), "this line of gres.conf does nothing for them"


@slurm_rule
def unknown_node(config: Config) -> Findings:
    """A list of nodes names one that is not defined.

    In a partition, or in a NodeSet that a partition uses, it stops slurmctld. In DownNodes,
    SuspendExcNodes, gres.conf, a topology or another plugin's file, the name is ignored. Case and
    leading zeros count: `n1`, `N1` and `n01` are three nodes.

    Bad:

        ==> slurm.conf
        NodeName=n[01-04]
        PartitionName=batch Nodes=n[1-4]

    Good:

        ==> slurm.conf
        NodeName=n[01-04]
        PartitionName=batch Nodes=n[01-04]
    """
    if not config.knows_all_nodes:
        if config.partitions or config.switches or config.gres_lines:
            unknown = "whether the nodes in use are defined: not all NodeName lines were read"
            config.image.caveats.skip(unknown)
        return
    if len(config.node_lines) == 1 and "localhost" in config.node_lines:
        return  # Slurm takes any name for such a node
    used = sets_in_use(config)
    groups = [(each, True) for each in config.partitions]
    groups += [(each, each.name in used) for each in config.node_sets]
    for group, fatal in groups:
        undefined = [name for name in group.undefined if not _is_function(config, name)]
        if undefined and (value := group.get("Nodes")):
            effect = REFUSED if fatal else f"{REFUSED} once a partition uses this set"
            yield _undefined(config, value, undefined, effect)
    other_names = (line.hostnames for line in config.nodes if line.get("NodeHostname"))
    known = set(chain(*other_names))
    for value, listed, effect in _lenient_lists(config):
        names = set(filterfalse(config.node_lines.__contains__, listed)) - known
        if names and "{" not in value.text:
            yield _undefined(config, value, names, effect)


@slurm_rule
def unknown_partition(config: Config) -> Findings:
    """Alternate or SuspendExcParts names a partition that is not defined.

    Slurm starts. Jobs for a drained partition then have nowhere to go, or nodes that were to stay
    up are powered down.

    Bad:

        ==> slurm.conf
        PartitionName=batch Alternate=spare

    Good:

        ==> slurm.conf
        PartitionName=batch Alternate=spare
        PartitionName=spare
    """
    return _undefined_names(config, "unknown-partition")


@slurm_rule
def slurm_name_undefined(config: Config) -> Findings:
    """An option names a feature, GRES, licence, switch, host or the like that nothing defines.

    Slurm starts. A partition then lacks the nodes of a `NodeSet`, or a TRES is never used. A site
    may track a TRES that its files do not define, so there only a near miss is reported.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4] Features=skylake
        NodeSet=old Feature=skylack
        PartitionName=batch Nodes=old

    Good:

        ==> slurm.conf
        NodeName=n[1-4] Features=skylake
        NodeSet=old Feature=skylake
        PartitionName=batch Nodes=old
    """
    return _undefined_names(config, "slurm-name-undefined")


def _undefined_names(config: Config, rule: str) -> Findings:
    for row in references()[rule]:
        defined_by = KINDS[row.kind].defined_by
        for found in row.undefined(config):
            yield warning(
                f"`{found.value.name}` names `{found.name}`, which no {defined_by} defines",
                found.value.span_of(found.name),
                consequence=row.then,
                help=f"did you mean `{found.near}`?" if found.near else "define it, or take it out",
                option=found.value.name,
            )


def _meant_as_partitions(config: Config) -> Iterator[Record]:
    """DEFAULT lines meant as partitions. A real DEFAULT gives its nodes to later lines."""
    lines = config.slurm.lines if config.slurm else ()
    inherited = {each.get("Nodes") for each in config.partitions}
    for line in config.slurm.defaults("PartitionName") if config.slurm else ():
        nodes, default = line.own.get("nodes"), line.own.get("default")
        if not nodes or nodes in inherited:
            continue
        later = (each for each in lines[lines.index(line) :] if not each.is_default)
        is_last = config.is_whole and not any(each.table == "partition" for each in later)
        like_a_name = line.name.text != "DEFAULT" and config.is_whole
        if is_last or like_a_name or config.image.generated or (default and default.boolean):
            yield line


@slurm_rule
def reserved_name(config: Config) -> Findings:
    """A partition is called default, a node ALL or nothing, or a NodeSet like a node.

    `PartitionName=default`, in any case, makes no partition: it sets defaults for the lines after
    it. A node called ALL stops slurmctld from 22.05, and a NodeSet named like a node from 24.11.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4]
        PartitionName=default Nodes=n[1-4] Default=YES

    Good:

        ==> slurm.conf
        NodeName=n[1-4]
        PartitionName=batch Nodes=n[1-4] Default=YES
    """
    for record in _meant_as_partitions(config):
        is_plain = not config.partitions or config.image.generated or "default" in record.own
        yield graded(is_plain)(
            f"`PartitionName={record.name.text}` makes no partition",
            record.span,
            "a reserved word",
            consequence="Slurm takes the line as defaults for the partitions after it",
            help="give it another name; `Default=YES` makes it the default",
            option="PartitionName",
        )
    for line in config.nodes:
        if not line.record.name.text:
            key = line.record.name.key_span
            fix = "name the nodes, or delete the line"
            yield error(
                "`NodeName` is empty", key, consequence=REFUSED, help=fix, option="NodeName"
            )
        elif line.record.name.text.upper() == "ALL":
            yield graded(config.since("22.05"))(
                "`NodeName` cannot be `ALL`, which stands for every node",
                line.span,
                consequence=f"from 22.05 {REFUSED}",
                help="rename the node; for settings that all nodes share, write `NodeName=DEFAULT`",
                option="NodeName",
            )
    for node_set in config.node_sets:
        if node := config.node_lines.get(node_set.name):
            yield graded(config.since("24.11"))(
                f"the `NodeSet` `{node_set.name}` has the name of a node",
                node_set.span,
                related=(Label(node.span, "the node"),),
                consequence=f"a list that names it is ambiguous, and from 24.11 {REFUSED}",
                help="rename the set",
                option="NodeSet",
            )


@slurm_rule
def no_partition(config: Config) -> Findings:
    """The cluster has nodes, but no partition.

    Before 23.02 slurmctld refuses to start. From then on it starts, and rejects every job. With
    `GANG` in `PreemptMode`, it crashes as it starts before 25.11.

    Bad:

        ==> slurm.conf
        NodeName=n[1-4]

    Good:

        ==> slurm.conf
        NodeName=n[1-4]
        PartitionName=batch Nodes=ALL Default=YES
    """
    if not config.is_whole or config.partitions or any(_meant_as_partitions(config)):
        return
    dynamic = config.get("MaxNodeCount") if config.has_dynamic_nodes else None
    if blamed := config.nodes[0] if config.nodes else dynamic:  # without, it may be a client's file
        fix = "add `PartitionName=batch Nodes=ALL Default=YES`"
        has_gang = "gang" in config.assumed("PreemptMode").lower()
        starts_since, fate = (
            ("25.11", "`GANG` crashes slurmctld") if has_gang else ("23.02", REFUSED)
        )
        yield graded(config.before(starts_since))(
            "no `PartitionName` line puts the nodes in a partition",
            blamed.span,
            consequence=f"every job is rejected, and before {starts_since} {fate}",
            help="add a `partition` block with `nodes`" if config.image.generated else fix,
            option="PartitionName",
        )
