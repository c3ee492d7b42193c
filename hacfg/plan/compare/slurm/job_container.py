"""job_container.conf as each node reads it, on whichever of its lines an option stands."""

from collections.abc import Iterator

from hacfg.model.hostnames import node_name
from hacfg.model.hostset import name_of
from hacfg.model.runs import grouped_by, tags_by_host
from hacfg.plan.change import Change
from hacfg.plan.compare.slurm.comparison import Comparison, OptionLocation
from hacfg.plan.compare.slurm.options import Options, differences
from hacfg.slurm.config import Config, Record
from hacfg.slurm.nodes import hosts_of
from hacfg.slurm.services import JOB_CONTAINER_CONF

_LOCATION = OptionLocation(JOB_CONTAINER_CONF, "base-path")
# Slurm takes these on a line of their own, and never looks at them there.
_ONLY_AFTER_A_PATH = ("CloneNSScript", "CloneNSEpilog")


def changes(comparison: Comparison) -> Iterator[Change]:
    """A controller stands for the nodes that no line names."""
    before, after = _own_lines(comparison.before), _own_lines(comparison.after)
    nodes = {host: node_name(name_of(host)) for host in comparison.hosts}
    alike = grouped_by(nodes, lambda it: (before.get(nodes[it], ()), after.get(nodes[it], ())))
    for (was, now), hosts in alike.items():
        old, new = _options(comparison.before, was), _options(comparison.after, now)
        for difference in differences(old, new):
            yield comparison.option(_LOCATION, difference, frozenset(hosts))


def _own_lines(config: Config) -> dict[object, tuple[Record, ...]]:
    file = config.file(JOB_CONTAINER_CONF)
    lines = file.records("NodeName") if file else ()
    return {**tags_by_host((line, hosts_of(line.name)) for line in lines)}


def _options(config: Config, own: tuple[Record, ...]) -> Options:
    """A later line wins, and any line beats an option that stands alone."""
    file = config.file(JOB_CONTAINER_CONF)
    values = [it for it in file.settings if it.name not in _ONLY_AFTER_A_PATH] if file else []
    for line in file.lines if file else ():
        if line.name.name != "NodeName":
            values += (line.name, *line.values)
        elif line in own:
            values += line.values
    return Options.of_values(_LOCATION.table, values, config.version)
