"""A real slurmctld kills running jobs just where the plan asks for a drain, or sees a danger."""

import pytest

from hacfg.native.effect import Action
from tests.support.plans import changes_between
from tests.support.slurm import BOOKWORM, RELEASES
from tests.support.slurm_reader import reader

pytestmark = pytest.mark.live

SITE = """
site t { domain = "t.test", os = debian13 }
hardware small { cpus = 4, memory = 1GiB, gpu a { count = 2 } }
hardware large { cpus = 8, memory = 1GiB }
role head { hosts head1 { address = 10.77.0.1 } }
role work {
  hosts n1 { address = 10.77.1.1, hardware = small, switch = second }
  hosts n2 { address = 10.77.1.2, hardware = large, switch = first }
}
slurm {
  version = "24.11", controllers = head, nodes = work
  partition all { nodes = work, Default = true }
  switch top { switches = [first, second] }
  on n1 { Port = 7001 }
  on n2 { Port = 7002 }
  DefMemPerCPU = 10MiB, SlurmdParameters = [config_overrides]
  ProctrackType = proctrack/linuxproc, TaskPlugin = [task/none]
  JobAcctGatherType = jobacct_gather/none
  SlurmdSpoolDir = "/tmp/%n", SlurmdPidFile = "/run/%n.pid"
  # more
}
"""
EDITS = {
    "a GPU of another type": ("count = 2 }", "count = 2 }, gpu b { devices = '/dev/nvidia2' }"),
    "one GPU less": ("count = 2", "count = 1"),
    "another GRES": ("gpu a { count = 2 }", "gpu a { count = 2 }, gres bw { count = 5 }"),
    "less memory": ("1GiB", "512MiB"),
    "a node that is DOWN": ("Port = 7001", "Port = 7001, State = DOWN"),
    "a node that is drained": ("Port = 7001", "Port = 7001, State = DRAIN"),
    "reserved cores": ("Port = 7001", "Port = 7001, CoreSpecCount = 1"),
    "DownNodes": ("# more", "verbatim 'DownNodes=n1 Reason=fan'"),
    "DownNodes that drain": ("# more", "verbatim 'DownNodes=n1 State=DRAIN Reason=fan'"),
    "a partition without the node": ("all { nodes = work", "all { nodes = n2"),
    "nodes in the order of switches": ("# more", "TopologyParam = [SwitchAsNodeRank]"),
    "CPUs in place of cores": ("# more", "SelectTypeParameters = [CR_CPU_Memory]"),
    "fewer jobs than there are": ("# more", "MaxJobCount = 2"),
}


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def cluster(request):
    with reader(request.param) as slurm:
        for address in ("10.77.1.1", "10.77.1.2"):
            slurm.host.ip("address", "add", address, "dev", "lo")
        slurm.host.add_devices("/dev/nvidia0", "/dev/nvidia1")
        yield request.param, slurm


@pytest.mark.parametrize("edit", EDITS)
def test_jobs_survive_just_where_the_plan_says_so(cluster, shop, edit):
    release, slurm = cluster
    if release is BOOKWORM and "switches" in edit:
        pytest.skip("22.05 has no such flag")
    host, site = slurm.host, release.adopt(SITE)
    old, new, changes = changes_between(site, site.replace(*EDITS[edit]))

    def jobs():
        return host.run("squeue", "--noheader", "--states=all", "--sort=i", "--format=%T").split()

    cgroups = "CgroupPlugin=" + ("cgroup/v1" if release is BOOKWORM else "disabled")
    slurm.prepare(old)
    slurm.load(slurm.files_of(old, "n1") | {"cgroup.conf": cgroups})
    for node in ("n1", "n2"):
        slurm.stop(f"slurmd -N {node}")
        slurm.start(f"slurmd -N {node}", ready=f"sinfo -h -n {node} -o %T | grep -qx idle")
    host.run("salloc", "--no-shell", "--nodes=2")
    host.run("salloc", "--no-shell", "--gres=gpu:a:1")
    host.run("sbatch", "--hold", "--wrap=true")
    assert (before := jobs()) == ["RUNNING", "RUNNING", "PENDING"]
    slurm.load(slurm.files_of(new, "n1") | {"cgroup.conf": cgroups}, keeps_state=True)
    assert changes
    is_warned = any(change.action is Action.DRAIN or change.danger for change in changes)
    assert is_warned == (jobs() != before)
