"""cgroup.conf, the same on every node."""

from hacfg.native.configuration import NativeFile, Section, Setting, optional
from hacfg.slurm.cluster import Cluster
from hacfg.slurm.overlay import overlay_sections
from hacfg.slurm.write import conf_file


def cgroup_conf(cluster: Cluster) -> NativeFile:
    limits = [
        Setting("CgroupPlugin", "autodetect"),
        Setting("ConstrainCores", "YES"),
        Setting("ConstrainDevices", "YES"),
        optional("ConstrainRAMSpace", cluster.memory_is_known and "YES"),
    ]
    defaults = [Section("Keep each job within what it asked for", limits)]
    changes = cluster.options.of(cluster.block.cgroup)
    return conf_file("cgroup.conf", overlay_sections(defaults, changes))
