"""Real daemons on the blocks for plugins' files, block topology, devices, features and folders."""

import pytest

from hacfg.drill.errors import Failed
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.native.effect import Action
from tests.support.plans import changes_between
from tests.support.slurm import BOOKWORM, RELEASES, TRIXIE, holds
from tests.support.slurm_reader import reader

pytestmark = [pytest.mark.live, pytest.mark.parametrize("release", RELEASES, ids=str)]

SITE = """
site t { domain = "t.test", os = debian13 }
hardware std { sockets = 2, cores_per_socket = 2, threads_per_core = 1, memory = 1GiB }
hardware two extends std {
  gpu a {
    device "/dev/nvidia[0-1]" { Cores = "0-1" }
    device "/dev/nvidia2" { Cores = "2-3" }
  }
}
role head { features = [fast], hosts head1 { address = 10.77.0.1 } }
role work {
  hardware = std
  hosts n1 { address = 10.77.1.1, hardware = two, features = [fast] }
  hosts n[2-4] { address = 10.77.1.[2-4] }
}
group quick { feature = fast }
slurm {
  version = "24.11", controllers = head, nodes = work
  partition all { nodes = work, Default = true }
  partition quick { nodes = quick }
  job_container { AutoBasePath = true, BasePath = "/var/jobs" }
  DefMemPerCPU = 10MiB, SlurmdParameters = [config_overrides]
  ProctrackType = proctrack/linuxproc, TaskPlugin = [task/none]
}
"""
MORE = """
file "/etc/slurm/prolog.d/" { source = "prolog.d/*", hosts = work }
file "/opt/" { source = "opt/*", hosts = work }
slurm {
  Prolog = "/etc/slurm/prolog.d/*"
  acct_gather { SysfsInterfaces = [lo] }
  oci {
    RunTimeRun = "/opt/runtime %b", RunTimeKill = "true", RunTimeDelete = "true"
    RunTimeQuery = "true"
  }
  mpi { PMIxTimeout = 2m }
}
"""
BUNDLE = '{"process": {"env": []}, "root": {"path": "rootfs"}}'
BLOCKS = "slurm { block b { nodes = n[1-2] }, block a { nodes = n[3-4] }, BlockSizes = [2, 4] }"


def start(slurm, release, built, *, keeps_state=False):
    host = slurm.host
    if not keeps_state:
        host.ip("address", "add", "10.77.1.1", "dev", "lo")
        host.add_devices("/dev/nvidia0", "/dev/nvidia1", "/dev/nvidia2")
    slurm.stop("slurmd -N n1", "TERM")
    for name in ("n1", "head1"):
        host.name = name
        host.install(built)
    host.do_without_cgroups()
    slurm.load({}, keeps_state=keeps_state)
    slurm.start("slurmd -N n1", ready="grep -q 'slurmd started on' /tmp/n1.log")
    if not keeps_state:
        wait_for_state(host, "n1", "idle")


def wait_for_state(host, node, wanted):
    def has_it():
        if wanted not in (state := host.run("sinfo", "-h", "-n", node, "-o", "%T").split()):
            raise Failed(f"{node} is {state}")

    until(has_it, ANSWER_TIMEOUT)


def test_the_daemons_do_as_the_blocks_say(release, shop):
    for name in ("10-first", "20-second", "20-second~"):
        shop.write(f"#!/bin/sh\necho {name} >>/var/prologs\n", f"prolog.d/{name}")
    shop.write('#!/bin/sh\necho "runtime for $1"\n', "opt/runtime")
    built = shop.build(release.adopt(SITE) + MORE + ("" if release is BOOKWORM else BLOCKS))
    with reader(release) as slurm:
        start(slurm, release, built)
        host = slurm.host
        holds(host.show("partition")["quick"], Nodes="n1")
        assert host.show("node")["n1"]["Gres"] == "gpu:a:3(S:0-1)"
        holds(host.config(), SysfsInterfaces="lo")
        if release is TRIXIE:  # the other roots have no PMIx, so nothing there reads mpi.conf
            holds(host.config(), PMIxTimeout="120")
        if release is not BOOKWORM:
            blocks = host.show("topology")
            assert {name: blocks[name]["BlockIndex"] for name in "ab"} == {"b": "0", "a": "1"}

        host.write("/tmp/of-the-host", "")
        seen = host.run("srun", "-p", "quick", "--gres=gpu:3", "--chdir=/", "ls", "-A", "/tmp")
        assert "of-the-host" not in seen
        assert sorted(host.read("/var/prologs").split()) == ["10-first", "20-second"]

        host.run("mkdir", "-p", "/var/bundle/rootfs")
        host.write("/var/bundle/config.json", BUNDLE)
        said = host.run("srun", "-w", "n1", "--chdir=/", "--container=/var/bundle", "true")
        assert said.startswith("runtime for /")


def test_a_node_that_joins_with_the_feature_is_in_the_partition(release, shop):
    built = shop.build(release.adopt(SITE) + "slurm { MaxNodeCount = 8 }")
    with reader(release) as slurm:
        start(slurm, release, built)
        node = ("NodeName=late", "CPUs=1", "Feature=fast", "State=FUTURE")
        slurm.host.run("scontrol", "create", *node)
        partitions = slurm.host.show("partition")
        assert (partitions["quick"]["Nodes"], partitions["all"]["Nodes"]) == ("late,n1", "n[1-4]")


@pytest.mark.parametrize(
    "edit", [("/var/jobs", "/var/other"), ("AutoBasePath = true", "AutoBasePath = false")]
)
def test_a_running_job_starts_steps_unless_the_plan_drains(release, shop, edit):
    site = release.adopt(SITE)
    _, _, changes = changes_between(site, site.replace(*edit))
    with reader(release) as slurm:
        start(slurm, release, shop.build(site))
        step = ("srun", "--jobid=1", "--chdir=/")
        slurm.host.run("salloc", "--no-shell", "-w", "n1")
        slurm.host.run(*step, "touch", "/tmp/of-the-job")
        start(slurm, release, shop.build(site.replace(*edit)), keeps_state=True)
        goes_on = slurm.host.attempt(*step, "test", "-e", "/tmp/of-the-job").returncode == 0
    assert changes
    assert goes_on == all(change.action is not Action.DRAIN for change in changes)


def test_a_folder_among_the_prologs_drains_the_node(release, shop):
    built = shop.build(release.adopt(SITE) + 'slurm { Prolog = "/var/prolog.d/*" }')
    with reader(release) as slurm:
        slurm.host.run("mkdir", "-p", "/var/prolog.d/lib")
        start(slurm, release, built)
        slurm.host.run("sbatch", "-w", "n1", "--chdir=/", "--output=/dev/null", "--wrap=true")
        wait_for_state(slurm.host, "n1", "drained")
