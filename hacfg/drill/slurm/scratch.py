"""The folders on a node's own disks that Slurm's files name, and that no manifest lists."""

from hacfg.drill.selection import HostSpec
from hacfg.slurm.config import Config
from hacfg.slurm.plugin_files.namespaces import namespace_files


def scratch_folders(config: Config | None, host: HostSpec) -> tuple[str, ...]:
    """A real node has them, so a prolog may refuse jobs where they are missing."""
    if not (config and host.group and host.group.runs("slurmd")):
        return ()
    bases = (each.base for file in namespace_files(config) for each in file.namespaces)
    paths = (value.text for value in (config.get("TmpFS"), *bases) if value)
    own = (path.replace("%n", host.node).replace("%h", host.node) for path in paths)
    return tuple(dict.fromkeys(path for path in own if path.startswith("/")))
