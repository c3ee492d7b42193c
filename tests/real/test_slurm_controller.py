"""A real slurmctld starts on the generated files, and has the values that the site meant."""

import pytest

from tests.support.sites import ONE_CONTROLLER, ROOT, SLURM, Workshop
from tests.support.slurm import BOOKWORM, RELEASES, TRIXIE, Stopped, controller, holds

RICH = r"""
site Rich { domain = "rich.test", os = debian13, failover = 30s }

hardware plain { cpus = 6, memory = 12GiB }
hardware smt { sockets = 2, cores_per_socket = 4, threads_per_core = 2, memory = 64000MiB }
hardware mixed extends smt {
  memory = 1TiB
  gpu a100 { count = 2 }
  gpu 2080ti { devices = "/dev/nvidia[4-6]" }
  gres scratch { count = 2GiB, Type = nvme }
}

role head { hosts head1 { address = 10.77.0.1 } }
role work {
  hardware = plain
  hosts x[1-3]-ib { address = 10.77.1.[1-3], switch = leaf1, features = [ib, avx2] }
  hosts odd[8-11] { address = [10.77.2.9, 10.77.2.3, 10.77.9.4, 10.77.2.10], switch = leaf1 }
  hosts bare[1-2] { switch = leaf2, hardware = smt }
  hosts g[2,1] { address = 10.77.3.[1-2], switch = leaf2, hardware = mixed }
  hosts c[1-2]r[1-2]n[1-2] { address = 10.77.4.[1-8], switch = leaf3 }
}

allow derived-option { options = [PartitionName], reason = "a partition on a NodeSet" }

slurm {
  version = "24.11", controllers = head, nodes = work

  switch top { switches = leaf[1-3] }

  partition base { MaxTime = 1d12h, DefaultTime = 90m, AllowGroups = [adm], PriorityTier = 3 }
  partition main extends base { nodes = work - mixed, Default = true, AllowGroups += [staff] }
  partition gpu extends base {
    nodes        = mixed
    AllowGroups = unset
    MaxTime      = unlimited
    DefMemPerGPU = 16GiB
  }

  on work { Weight = 10 }
  on mixed { Weight = 500, TmpDisk = 2GiB }
  on odd9 { State = DRAIN, Reason = 'fan #2 of rack A\B' }

  KillWait              = 2m
  TaskPlugin            = unset
  GresTypes            += [nic]
  SelectTypeParameters += [CR_LLN]
  RebootProgram         = '/opt/site tools/re\boot#1'

  verbatim '''
    MaxArraySize=5001  # a comment
    NodeSet=fast Feature=ib
    PartitionName=quick Nodes=fast \
      MaxTime=30
  '''
}
"""


def spec(name):
    return (ROOT / "specs" / name).read_text(encoding="utf-8")


def addresses(host):
    return {name: node["NodeAddr"] for name, node in host.show("node").items()}


def test_the_department_cluster(shop):
    with controller(TRIXIE, shop.build(spec("site.hac")), "master1", "10.77.0.11") as host:
        config, nodes, partitions = host.config(), host.show("node"), host.show("partition")
        assert addresses(host) == {
            **{f"node{n:03}": f"10.77.1.{n}" for n in range(1, 65)},
            **{f"gpu{n:02}": f"10.77.2.{n}" for n in range(1, 5)},
        }
        assert host.complaints("slurmctld") == []
    holds(config, ClusterName="hpc", SlurmctldTimeout="60 sec", DefMemPerCPU="2048")
    holds(config, StateSaveLocation="/clients/slurm/state", SlurmUser="slurm(64030)")
    assert config["SlurmctldHost[1]"] == "master2(10.77.0.12)"
    holds(nodes["node064"], CPUTot="64", Sockets="2", RealMemory="256000", Gres="(null)")
    holds(nodes["gpu04"], CoresPerSocket="32", RealMemory="512000", Gres="gpu:a100:4")
    holds(partitions["batch"], Nodes="node[001-064]", MaxTime="2-00:00:00", Default="YES")
    holds(partitions["gpu"], Nodes="gpu[01-04]", MaxTime="12:00:00", Default="NO")


def test_the_campus_cluster(shop):
    with controller(TRIXIE, shop.build(spec("campus.hac")), "ctl1", "10.77.0.1") as host:
        config, nodes, partitions = host.config(), host.show("node"), host.show("partition")
        switches = host.show("topology")
        assert addresses(host) == {
            f"r{r:02}n{n:02}": f"10.77.{r}.{n}" for r in range(1, 51) for n in range(1, 41)
        }
        assert host.complaints("slurmctld") == []
    holds(config, DefMemPerCPU="3072", SlurmctldParameters="enable_configless")
    holds(config, SlurmUser="slurm(450)", SchedulerParameters="bf_continue,bf_window=4320")
    holds(nodes["r48n40"], CPUTot="128", RealMemory="512000", Gres="(null)", Weight="1")
    holds(nodes["r49n01"], Gres="gpu:h100:8", AvailableFeatures="nvlink", Weight="100")
    holds(partitions["batch"], TotalNodes="1916", DefaultTime="01:00:00", MaxTime="3-00:00:00")
    holds(partitions["debug"], Nodes="r01n[01-04]", DefaultTime="00:10:00", MaxTime="00:30:00")
    holds(partitions["gpu"], TotalNodes="80", AllowAccounts="ml,chem")
    holds(switches["east"], Level="0", Nodes="r[01-24]n[01-40]")
    holds(switches["spine"], Level="1", Switches="east,west")


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def rich(request, tmp_path_factory):
    built = Workshop(tmp_path_factory.mktemp("rich")).build(request.param.adopt(RICH))
    names = {"bare1": "10.77.5.1", "bare2": "10.77.5.2"}
    with controller(request.param, built, "head1", "10.77.0.1", names) as host:
        yield host


def test_it_logs_no_error(rich):
    assert rich.complaints("slurmctld") == []


def test_each_node_has_its_own_address(rich):
    cube = [f"c{c}r{r}n{n}" for c in (1, 2) for r in (1, 2) for n in (1, 2)]
    assert addresses(rich) == {
        **{f"x{n}-ib": f"10.77.1.{n}" for n in (1, 2, 3)},
        "odd8": "10.77.2.9",
        "odd9": "10.77.2.3",
        "odd10": "10.77.9.4",
        "odd11": "10.77.2.10",
        "bare1": "bare1",
        "bare2": "bare2",
        "g2": "10.77.3.1",
        "g1": "10.77.3.2",
        **{name: f"10.77.4.{n}" for n, name in enumerate(cube, 1)},
    }


def test_nodes_have_their_hardware(rich):
    nodes = rich.show("node")
    holds(nodes["x2-ib"], CPUTot="6", RealMemory="12288")
    holds(nodes["bare1"], CPUTot="16", Sockets="2", ThreadsPerCore="2", RealMemory="64000")
    holds(nodes["g1"], CPUTot="16", RealMemory="1048576")
    assert nodes["g1"]["Gres"] == "gpu:2080ti:3,gpu:a100:2,scratch:nvme:2G"
    assert set(nodes["x2-ib"]["AvailableFeatures"].split(",")) == {"ib", "avx2"}


def test_the_narrowest_on_block_wins(rich):
    nodes = rich.show("node")
    holds(nodes["odd9"], Weight="10", TmpDisk="0")
    holds(nodes["g2"], Weight="500", TmpDisk="2048")
    assert [name for name, node in nodes.items() if "DRAIN" in node["State"]] == ["odd9"]


def test_partitions_inherit_append_and_unset(rich):
    partitions = rich.show("partition")
    assert set(partitions) == {"main", "gpu", "quick"}
    holds(partitions["main"], TotalNodes="17", MaxTime="1-12:00:00", DefaultTime="01:30:00")
    holds(partitions["main"], Default="YES", AllowGroups="adm,staff")
    holds(partitions["gpu"], Nodes="g[1-2]", MaxTime="UNLIMITED", PriorityTier="3")
    holds(partitions["gpu"], AllowGroups="ALL", JobDefaults="DefMemPerGPU=16384")


def test_global_options(rich):
    config = rich.config()
    holds(config, ClusterName="rich", KillWait="120 sec", GresTypes="gpu,scratch,nic")
    holds(config, DefMemPerCPU="2048", SelectTypeParameters="CR_CORE_MEMORY,CR_LLN")
    assert config["TaskPlugin"] in ("(null)", "task/none")


def test_special_characters_arrive(rich):
    assert rich.config()["RebootProgram"] == r"/opt/site tools/re\boot#1"
    assert rich.show("node")["odd9"]["Reason"].startswith(r"fan #2 of rack A\B")


def test_verbatim_text(rich):
    holds(rich.config(), MaxArraySize="5001")
    holds(rich.show("partition")["quick"], Nodes="x1-ib,x2-ib,x3-ib", MaxTime="00:30:00")


def test_the_switches_make_a_tree(rich):
    switches = rich.show("topology")
    holds(switches["leaf2"], Level="0", Nodes="bare[1-2],g[1-2]")
    holds(switches["top"], Level="1", Switches="leaf[1-3]")


ALONE = SLURM.replace("controllers = head,", "controllers = head1,")


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_whole_node_scheduling(shop, release):
    built = shop.build(release.adopt(ALONE + "slurm { SelectType = select/linear }"))
    with controller(release, built, "head1", "10.77.0.1") as host:
        holds(host.config(), SelectType="select/linear", DefMemPerCPU=None)
        assert host.complaints("slurmctld") == []


def test_the_built_in_selection_of_an_old_release(shop):
    built = shop.build(BOOKWORM.adopt(ALONE + "slurm { SelectType = unset }"))
    with controller(BOOKWORM, built, "head1", "10.77.0.1") as host:
        holds(host.config(), SelectType="select/linear")


def test_the_most_nodes_that_slurm_allows(shop):
    assert shop.finding(ALONE + "slurm { MaxNodeCount = 65537 }").rule == "invalid-value"
    built = shop.build(ALONE + "slurm { MaxNodeCount = 65536 }")
    with controller(TRIXIE, built, "head1", "10.77.0.1") as host:
        holds(host.config(), MaxNodeCount="65536")


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_every_way_to_count_cpus(shop, release):
    shapes = {  # as CPUs, sockets, cores in each, threads in each
        "cpus = 8": (8, 8, 1, 1),
        "cpus = 8, sockets = 2": (8, 2, 4, 1),
        "cpus = 8, cores_per_socket = 4": (8, 2, 4, 1),
        "cpus = 8, threads_per_core = 2": (8, 4, 1, 2),
        "cpus = 8, sockets = 2, threads_per_core = 2": (8, 2, 2, 2),
        "cpus = 6, sockets = 2, threads_per_core = 2": (6, 2, 3, 2),
        "cpus = 8, sockets = 2, cores_per_socket = 4, threads_per_core = 2": (8, 2, 4, 2),
        "cores_per_socket = 4, threads_per_core = 2": (8, 1, 4, 2),
        "sockets = 2": (2, 2, 1, 1),
    }
    site = ALONE.replace("nodes = work", "nodes = k[0-8]") + "".join(
        f"hardware h{n} {{ {fields}, memory = 1GiB }}\n"
        f"role r{n} {{ hosts k{n} {{ hardware = h{n}, address = 10.77.2.{n} }} }}\n"
        for n, fields in enumerate(shapes)
    )
    with controller(release, shop.build(release.adopt(site)), "head1", "10.77.0.1") as host:
        nodes = host.show("node").values()
        keys = ("CPUTot", "Sockets", "CoresPerSocket", "ThreadsPerCore")
        assert [tuple(int(node[key]) for key in keys) for node in nodes] == [*shapes.values()]
        assert host.complaints("slurmctld") == []


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_a_broken_file_is_noticed(shop, release):
    built = shop.build(release.adopt(ALONE))
    with (built.root / built.folders["head1"] / "etc/slurm/slurm.conf").open("a") as conf:
        conf.write("PartitionName=all Nodes=n1\n")
    stops = pytest.raises(Stopped, match="duplicate entry for partition all")
    with stops, controller(release, built, "head1", "10.77.0.1"):
        pass


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_the_defaults_give_way_to_the_sites_options(shop, release):
    own = "slurm { JobAcctGatherParams = OverMemoryKill, on work { MemSpecLimit = 1GiB } }"
    site = release.adopt(ONE_CONTROLLER + own)
    with controller(release, shop.build(site), "head1", "10.77.0.1") as host:
        whole_node = ("sbatch", "--nodes=1", "--ntasks=4", "--wrap=:")
        assert host.attempt(*whole_node).returncode == 0
        assert host.attempt(*whole_node, "--mem-per-cpu=2048").returncode == 1
