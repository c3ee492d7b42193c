"""Whether lines reach anything: nodes a partition, partitions a node, and defaults a line."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, filterfalse

from hacfg.deployment.slurm.daemons import controller_names, storage_option
from hacfg.diagnostics import Diagnostic
from hacfg.model.hostlist import describe
from hacfg.model.hostnames import short
from hacfg.rules.constraints import constraint_findings
from hacfg.rules.registry import Findings, slurm_rule, warning
from hacfg.slurm.config import Config, NodeLine, Partition, Record
from hacfg.slurm.names import sets_in_use
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.tables import CATALOG

# Such hosts are often nodes only so that their slurmd fetches the config.
_SERVICE_HOST = re.compile(
    r"(?i)log[io]n|submit|head|master|front|ctl|ctrl|control|mgm?t|manage|admin|gateway|ood|"
    r"ondemand|portal|access|dtn|xfer|client|dbd|\b(?:ln|fe|ui|gw)[-_]?[0-9]"
)
_IN_SERVICE = ("UNKNOWN", "IDLE", "CLOUD")


def _meant_for_no_jobs(config: Config) -> set[str]:
    """The hosts that the files or the site give another duty, or take out of service."""
    down = (line.name for line in config.slurm.records("DownNodes")) if config.slurm else ()
    lists = (*down, *config.partition_values("AllocNodes"), storage_option(config, "Host"))
    names = {*controller_names(config), *map(short, chain.from_iterable(map(hosts_of, lists)))}
    if (site := config.image.site) and site.slurm:
        duties = (hosts for duty, hosts in site.slurm.duties() if duty != "node")
        names.update(map(short, chain.from_iterable(duties)))
    return names


def _unplaced(config: Config) -> Iterator[tuple[NodeLine, Sequence[str]]]:
    groups = {each.nodes for each in config.partitions}
    if any(len(nodes) == len(config.node_lines) for nodes in groups):
        return
    placed = set().union(*groups)
    if len(placed) == len(config.node_lines):
        return
    placed |= _meant_for_no_jobs(config)
    left = tuple(filterfalse(placed.__contains__, config.node_lines))
    for line, names in config.by_line(left).items():
        assert line
        state, words = line.get("State"), " ".join([line.record.name.text, *line.features])
        is_in_service = not state or state.text.upper() in _IN_SERVICE
        if is_in_service and not _SERVICE_HOST.search(words):
            yield line, names


@slurm_rule
def node_in_no_partition(config: Config) -> Findings:
    """A node is in no partition, so no job can run on it.

    Slurm logs nothing, and `sinfo` does not list it. Nodes that are out of service are not
    reported; nor are controllers, hosts in `AllocNodes`, and nodes whose name or features mark
    them as login or service hosts.

    Bad:

        ==> slurm.conf
        NodeName=n[1-8]
        PartitionName=batch Nodes=n[1-4]

    Good:

        ==> slurm.conf
        NodeName=n[1-8]
        PartitionName=batch Nodes=n[1-8]
    """
    if not config.knows_all_nodes or not config.partitions:
        return
    used = sets_in_use(config)
    groups = (*config.partitions, *(each for each in config.node_sets if each.name in used))
    if any(map(_is_in_doubt, groups)):
        return
    if unplaced := list(_unplaced(config)):
        yield warning(
            f"no partition has {describe(name for _, names in unplaced for name in names)}",
            unplaced[0][0].span,
            consequence="no job can run there, and `sinfo` does not show it",
            help="add them to the `Nodes` of a partition; `State=FUTURE` marks a node for later",
            repeats=tuple(line.span for line, _ in unplaced[1:]),
            option="NodeName",
        )


def _is_in_doubt(group: Partition) -> bool:
    """A list that is wrong has its own finding, and may have been meant for any node."""
    listed = group.get("Nodes")
    is_meant_empty = listed and not listed.text.strip()
    return bool(group.undefined) or not (group.nodes or is_meant_empty)


@slurm_rule
def partition_takes_no_job(config: Config) -> Findings:
    """A partition that is up has no `Nodes`, or a limit of 0 that no job can meet.

    Its jobs are rejected, or wait for ever. In `MaxNodes` and `MaxCPUsPerNode`, 0 is a limit like
    any other. `Nodes=""` says that a partition is meant to be empty.

    Bad:

        ==> slurm.conf
        PartitionName=batch Nodes=ALL MaxNodes=0

    Good:

        ==> slurm.conf
        PartitionName=batch Nodes=ALL MaxNodes=UNLIMITED
    """
    yield from constraint_findings(config, "partition-takes-no-job")
    if not config.is_whole or not config.nodes or config.may_rewrite_jobs or not config.slurm:
        return
    for each in config.partitions:
        state = each.get("State")
        is_up = not state or state.text.upper() == "UP"
        if is_up and not each.get("Nodes") and not config.slurm.may_misspell("Nodes"):
            yield warning(
                f"the partition `{each.name}` has no `Nodes`",
                each.span,
                consequence="its jobs are rejected, or wait for ever",
                help='list its nodes, or write `Nodes=ALL`; `Nodes=""` says that it is meant',
                option="Nodes",
            )


def _not_passed_on(config: Config, line: Record) -> Iterator[Diagnostic]:
    for value in line.own.values():
        spec = CATALOG.table(line.table).get(value.name)
        # Some releases before 23.02 did pass SuspendTime on.
        if not spec or spec.inherited or (spec.name == "SuspendTime" and config.before("23.02")):
            continue
        if value.text.lower() != spec.default_in(config.version).lower():
            yield warning(
                f"a DEFAULT line does not pass on `{value.name}`",
                value.key_span,
                consequence="Slurm ignores it there, without a word",
                help="set it on each line that is to have it",
                option=value.name,
            )


@slurm_rule
def default_line_without_effect(config: Config) -> Findings:
    """A DEFAULT line of nodes or partitions comes after all of them, or has a key that it keeps.

    Such a line applies only to the lines below it. A few keys of a partition, such as
    `ExclusiveUser` and `DisableRootJobs`, are read only from the partition's own line.

    Bad:

        ==> slurm.conf
        PartitionName=batch Nodes=ALL
        PartitionName=DEFAULT MaxTime=1-0

    Good:

        ==> slurm.conf
        PartitionName=DEFAULT MaxTime=1-0
        PartitionName=batch Nodes=ALL
    """
    if not (slurm := config.slurm):
        return
    for kind in ("NodeName", "PartitionName"):
        defaults, others = slurm.defaults(kind), slurm.records(kind)
        if not defaults:
            continue
        is_known = slurm.whole and others and not config.has_dynamic_nodes
        after_all = set(slurm.lines[slurm.lines.index(others[-1]) :] if is_known else ())
        for line in defaults:
            if line not in after_all:
                yield from _not_passed_on(config, line)
            elif line.own and "nodes" not in line.own:  # else `reserved-name` says it
                yield warning(
                    f"`{kind}={line.name.text}` comes after every other `{kind}` line",
                    line.span,
                    consequence="it applies only to later lines, so it sets nothing",
                    help="move it above the lines that it is for",
                    option=kind,
                )
