"""The files that hold one block's options and nothing else. Each is the same on every node."""

from collections.abc import Iterator

from hacfg.model.runs import grouped_by
from hacfg.native.catalog import Table
from hacfg.native.configuration import NativeFile, Record, Section, Setting
from hacfg.native.value_encoder import Change
from hacfg.slurm import memory
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay, overlay_sections
from hacfg.slurm.services import CGROUP_CONF, OPTION_FILES
from hacfg.slurm.tables import OF_BLOCK
from hacfg.slurm.write import conf_file


def option_files(cluster: Cluster) -> Iterator[NativeFile]:
    for name, file in OPTION_FILES.items():
        block = cluster.block.option_file(name)
        defaults = _cgroup_defaults(cluster) if file.name == CGROUP_CONF else []
        if defaults:
            yield conf_file(file.name, overlay_sections(defaults, cluster.options.of(block)))
        elif block:
            settings = list(_settings(OF_BLOCK[name].table, cluster.options.of(block)))
            settings.sort(key=lambda setting: setting.name != file.line)
            # Slurm reads some keys of job_container.conf only on the line of its BasePath.
            entries = [Record(tuple(settings))] if file.line and settings else settings
            yield conf_file(file.name, [Section("The site's own settings", entries)])


def _settings(table: Table, changes: list[Change]) -> Iterator[Setting]:
    for name, own in grouped_by(changes, lambda change: change.name).items():
        if name in table and table[name].repeats:  # a line for each item
            yield from (Setting(name, item, it.origin) for it in own for item in it.items or ())
        else:
            yield from overlay((), own)


def _cgroup_defaults(cluster: Cluster) -> list[Section]:
    # slurmctld and slurmd exit if both the cgroup and OverMemoryKill are to limit memory.
    limits_memory = memory.is_known(cluster) and not cluster.polls_memory
    constrained = {"Cores": True, "Devices": True, "RAMSpace": limits_memory}
    limits = [Setting("CgroupPlugin", "autodetect")]
    if cluster.has_cgroups:
        limits += [Setting(f"Constrain{name}", "YES") for name, on in constrained.items() if on]
    return [Section("Keep each job within what it asked for", limits)]
