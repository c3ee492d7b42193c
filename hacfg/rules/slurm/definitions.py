"""Names of nodes and partitions: each defined, and defined once."""

from collections.abc import Collection, Iterator
from itertools import chain, filterfalse, islice

from hacfg.diagnostics import Diagnostic, Label, did_you_mean
from hacfg.model.hostlist import describe
from hacfg.rules.registry import Findings, error, slurm_rule, warning
from hacfg.rules.reporting import REFUSED, graded
from hacfg.slurm.config import Config, Partition, Record, Value
from hacfg.slurm.nodes import hosts_of

_MOST_COMPARED = 2_000  # names, for a suggestion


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
    fix = "add a NodeName line, or correct the list"
    if config.image.generated:
        fix = "add them to the `nodes` of the `slurm` block, or take them out here"
    elif len(names) == 1:
        known = islice(config.node_lines, _MOST_COMPARED)
        fix = "; ".join(filter(None, (did_you_mean(next(iter(names)), known), fix)))
    return graded(effect == REFUSED)(
        f"`{value.name}` names {describe(names)}, which no `NodeName` line defines",
        value.span,
        consequence=effect,
        help=fix,
        option=value.name,
    )


def _lenient_lists(config: Config) -> Iterator[tuple[Value | None, str]]:
    """The lists of nodes in which slurmctld tolerates an unknown one, with the consequence."""
    for line in config.slurm.records("DownNodes") if config.slurm else ():
        yield line.name, "Slurm logs an error, and takes no such node out of service"
    if config.has_dynamic_nodes:
        return
    for switch in config.switches:
        yield switch.get("Nodes"), "Slurm logs it, and leaves them out of topology.conf's tree"
    for record in config.gres.records("NodeName") if config.gres else ():
        yield record.name, "this line of gres.conf does nothing for them"


@slurm_rule
def unknown_node(config: Config) -> Findings:
    """A partition, NodeSet, DownNodes, switch or gres.conf line names a node that is not defined.

    In a partition, or in a NodeSet that a partition uses, it stops slurmctld. Elsewhere the name is
    ignored. Case and leading zeros count: `n1`, `N1` and `n01` are three nodes.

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
    lists = (each.get("Nodes") for each in config.partitions if config.node_sets)
    used = {name for value in lists if value for name in value.hosts or ()}
    groups = [(each, True) for each in config.partitions]
    groups += [(each, each.name in used) for each in config.node_sets]
    for group, fatal in groups:
        # From 24.11 a list may hold a function, such as feature{gpu}.
        if group.undefined and (value := group.get("Nodes")) and "{" not in value.text:
            effect = REFUSED if fatal else f"{REFUSED} once a partition uses this set"
            yield _undefined(config, value, group.undefined, effect)
    other_names = (line.hostnames for line in config.nodes if line.get("NodeHostname"))
    known = set(chain(*other_names))
    for value, effect in _lenient_lists(config):
        undefined = filterfalse(config.node_lines.__contains__, hosts_of(value))
        if value and (names := set(undefined) - known) and "{" not in value.text:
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
    known = {each.name for each in config.partitions}
    rerouting = "while this partition is drained or inactive, its jobs are rejected"
    uses = [(each.get("Alternate"), rerouting) for each in config.partitions]
    uses.append((config.get("SuspendExcParts"), "it keeps no node from being powered down"))
    for value, effect in uses if config.is_whole else ():
        for name in value.items if value else ():
            if value and name not in known:
                yield warning(
                    f"`{value.name}` names `{name}`, which no `PartitionName` line defines",
                    value.span_of(name),
                    consequence=effect,
                    help=did_you_mean(name, known, "define that partition, or take it out"),
                    option=value.name,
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
    """A partition is called default, a node is called ALL, or a NodeSet has a node's name.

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
        if line.record.name.text.upper() == "ALL":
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

    Before 23.02 slurmctld refuses to start. From then on it starts, and rejects every job.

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
    if config.nodes:  # a file with neither may be a client's
        fix = "add `PartitionName=batch Nodes=ALL Default=YES`"
        yield graded(config.before("23.02"))(
            "no `PartitionName` line puts the nodes in a partition",
            config.nodes[0].span,
            consequence=f"every job is rejected, and before 23.02 {REFUSED}",
            help="add a `partition` block with `nodes`" if config.image.generated else fix,
            option="PartitionName",
        )
