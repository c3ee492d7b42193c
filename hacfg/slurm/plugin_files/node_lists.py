"""The lists of nodes in the files of Slurm's plugins."""

from collections.abc import Iterator

from hacfg.slurm.config import Config, Value
from hacfg.slurm.plugin_files.namespaces import namespace_files
from hacfg.slurm.plugin_files.topologies import TREE, topologies
from hacfg.slurm.references import is_read
from hacfg.slurm.services import HELPERS_CONF, RESOURCES_YAML


def node_lists(config: Config) -> Iterator[tuple[Value | None, str]]:
    """Each with what comes of a name in it that is no node's."""
    for topology in topologies(config):
        whole = f"{topology.file}'s {'tree' if topology.kind is TREE else 'topology'}"
        effect = f"Slurm logs it, and leaves them out of {whole}"
        yield from ((value, effect) for unit in topology.units for value in unit.node_lists)
    for file in namespace_files(config):
        effect = f"this part of {file.name} does nothing for them"
        yield from ((each.nodes, effect) for each in file.namespaces)
    if (helpers := config.file(HELPERS_CONF)) and is_read(config, HELPERS_CONF):
        effect = "this line of helpers.conf does nothing for them"
        yield from ((line.name, effect) for line in helpers.records("NodeName"))
    resources = config.plugin_files.documents.get(RESOURCES_YAML)
    for resource in resources.entries if resources and is_read(config, RESOURCES_YAML) else ():
        effect = "slurmctld refuses to start"
        yield from ((layer.get("nodes"), effect) for layer in resource.below("layers"))
