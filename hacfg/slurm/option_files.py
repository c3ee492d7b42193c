"""The files that hold one block's options and nothing else. Each is the same on every node."""

from collections.abc import Iterator

from hacfg.native.configuration import NativeFile, Section, Setting
from hacfg.slurm import memory
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay_sections
from hacfg.slurm.services import CGROUP_CONF, OPTION_FILES
from hacfg.slurm.write import conf_file


def option_files(cluster: Cluster) -> Iterator[NativeFile]:
    for name, file in OPTION_FILES.items():
        block = cluster.block.option_file(name)
        defaults = _cgroup_defaults(cluster) if file.name == CGROUP_CONF else []
        if block or defaults:
            yield conf_file(file.name, overlay_sections(defaults, cluster.options.of(block)))


def _cgroup_defaults(cluster: Cluster) -> list[Section]:
    # slurmctld and slurmd exit if both the cgroup and OverMemoryKill are to limit memory.
    limits_memory = memory.is_known(cluster) and not cluster.polls_memory
    constrained = {"Cores": True, "Devices": True, "RAMSpace": limits_memory}
    limits = [Setting("CgroupPlugin", "autodetect")]
    if cluster.has_cgroups:
        limits += [Setting(f"Constrain{name}", "YES") for name, on in constrained.items() if on]
    return [Section("Keep each job within what it asked for", limits)]
