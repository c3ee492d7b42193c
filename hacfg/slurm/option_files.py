"""The files that hold one block's options and nothing else. Each is the same on every node."""

from collections.abc import Iterator

from hacfg.native.configuration import NativeFile, Record, Section, Setting
from hacfg.native.value_encoder import Change
from hacfg.slurm import memory
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay, overlay_sections
from hacfg.slurm.services import CGROUP_CONF, OPTION_FILES
from hacfg.slurm.write import conf_file


def option_files(cluster: Cluster) -> Iterator[NativeFile]:
    for name, file in OPTION_FILES.items():
        block = cluster.block.option_file(name)
        defaults = _cgroup_defaults(cluster) if file.name == CGROUP_CONF else []
        if block and file.line:
            yield conf_file(file.name, [_one_line(file.line, cluster.options.of(block))])
        elif block or defaults:
            yield conf_file(file.name, overlay_sections(defaults, cluster.options.of(block)))


def _one_line(key: str, changes: list[Change]) -> Section:
    """Slurm reads some keys of job_container.conf only on the line of its BasePath."""
    settings = sorted(overlay((), changes), key=lambda setting: setting.name != key)
    return Section("The site's own settings", [Record(tuple(settings))] if settings else [])


def _cgroup_defaults(cluster: Cluster) -> list[Section]:
    # slurmctld and slurmd exit if both the cgroup and OverMemoryKill are to limit memory.
    limits_memory = memory.is_known(cluster) and not cluster.polls_memory
    constrained = {"Cores": True, "Devices": True, "RAMSpace": limits_memory}
    limits = [Setting("CgroupPlugin", "autodetect")]
    if cluster.has_cgroups:
        limits += [Setting(f"Constrain{name}", "YES") for name, on in constrained.items() if on]
    return [Section("Keep each job within what it asked for", limits)]
