"""cgroup.conf, the same on every node."""

from hacfg.native.configuration import NativeFile, Section, Setting
from hacfg.slurm import memory
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay_sections
from hacfg.slurm.write import conf_file


def cgroup_conf(cluster: Cluster) -> NativeFile:
    # slurmctld and slurmd exit if both the cgroup and OverMemoryKill are to limit memory.
    limits_memory = memory.is_known(cluster) and not cluster.polls_memory
    constrained = {"Cores": True, "Devices": True, "RAMSpace": limits_memory}
    limits = [Setting("CgroupPlugin", "autodetect")]
    if cluster.has_cgroups:
        limits += [Setting(f"Constrain{name}", "YES") for name, on in constrained.items() if on]
    defaults = [Section("Keep each job within what it asked for", limits)]
    changes = cluster.options.of(cluster.block.cgroup)
    return conf_file("cgroup.conf", overlay_sections(defaults, changes))
