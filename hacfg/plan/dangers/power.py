"""Nodes that Slurm's power saving would switch off, and did not before."""

from collections.abc import Iterator
from contextlib import suppress

from hacfg.model.hostlist import describe
from hacfg.plan.change import Change, Kind
from hacfg.plan.dangers.danger import Danger, Transition
from hacfg.slurm.config import UNLIMITED, Config, Value
from hacfg.slurm.services import SLURM_CONF
from hacfg.slurm.values import expand_hosts

_PROGRAMS = ("SuspendProgram", "ResumeProgram")  # with either missing, no node is switched off
# All that `_switched_off` reads, the likeliest cause first.
_CAUSES = (
    *("SuspendTime", "PowerDownOnIdle", "SuspendExcNodes", "SuspendExcParts", *_PROGRAMS),
    *("PartitionName", "Nodes", "State"),
)


def dangers(transition: Transition) -> Iterator[Danger]:
    old, new = (it.deployment.slurm_of("slurmctld") for it in (transition.old, transition.new))
    if not (old and new and (now := _switched_off(new))):
        return
    # A cloud node is meant to be off, and a new node has no users yet.
    nodes = {n for n in now - _switched_off(old) if n in old.node_lines and not _is_cloud(new, n)}
    if nodes:
        hosts = frozenset(transition.new.by_node.get(node, node) for node in nodes)
        effect = Change(Kind.OPTION, "power saving", "off", "on", hosts, SLURM_CONF)
        text = f"Slurm switches off {describe(nodes)} when idle, though not declared as CLOUD"
        yield Danger(transition.cause(_CAUSES, effect), text)


def _is_cloud(config: Config, node: str) -> bool:
    state = config.node_lines[node].get("State")
    return bool(state and state.text.upper() == "CLOUD")


def _switched_off(config: Config) -> set[str]:
    """A node's own SuspendTime counts, or else the longest of its partitions', or the cluster's."""
    if not all(config.get(name) for name in _PROGRAMS):
        return set()
    of_partitions: dict[str, float] = {}
    for partition in config.partitions:
        time = _seconds(partition.record.own.get("suspendtime"))
        for node in partition.nodes if time is not None else ():
            of_partitions[node] = max(time or 0, of_partitions.get(node, 0))
    cluster, nodes = _seconds(config.get("SuspendTime")), set()
    for node, line in config.node_lines.items():
        times = (_seconds(line.get("SuspendTime")), of_partitions.get(node), cluster, UNLIMITED)
        if next(time for time in times if time is not None) != UNLIMITED:
            nodes.add(node)
    is_enabled = bool(nodes) or cluster not in (None, UNLIMITED)
    nodes -= _excluded(config)
    for partition in config.partitions if is_enabled else ():
        if (on_idle := partition.record.own.get("powerdownonidle")) and on_idle.boolean:
            nodes.update(partition.nodes)
    return nodes


def _seconds(time: Value | None) -> float | None:
    if not time:
        return None
    return UNLIMITED if time.integer is None or time.integer < 0 else time.integer


def _excluded(config: Config) -> set[str]:
    """`n[1-8]:2` keeps only some of them on, and so counts for none."""
    parts, listed = config.get("SuspendExcParts"), config.get("SuspendExcNodes")
    names = parts.items if parts else ()
    found = {node for each in config.partitions if each.name in names for node in each.nodes}
    sets = {each.name: each.nodes for each in config.node_sets}
    items = listed.items if listed else []
    counted = max((place for place, item in enumerate(items, 1) if ":" in item), default=0)
    for item in items[counted:]:
        with suppress(ValueError):
            found.update(sets.get(item) or expand_hosts(item))
    return found
