"""Nodes, partitions, switches, GRES and memory: releases, near misses, fragments and sites."""

import pytest

import hacfg
from hacfg.rules.registry import all_rules
from tests.support.sites import SLURM

MODULES = {
    *("definitions", "node_addresses", "capacity", "memory", "partitions"),
    *("selection", "switches", "topologies", "gres", "gres_agreement", "gres_lines"),
}
OWN = {each.name for each in all_rules() if each.check.__module__.split(".")[-1] in MODULES}

BASE = """\
ClusterName=c
SlurmctldHost=head1
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
GresTypes=gpu
NodeName=DEFAULT RealMemory=8000
NodeName=n[1-4] CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""
MEMORY = "SelectTypeParameters=CR_Core_Memory;"
LINEAR = 'SelectType=select/linear;SelectTypeParameters="";'
TREE = "TopologyPlugin=topology/tree;"
PRIO = "PreemptType=preempt/partition_prio;"


def own(findings):
    return sorted(f"{each.severity} {each.rule}" for each in findings if each.rule in OWN)


def host(shop, name, base=BASE, **files):
    """Writes a host's files, in which `;` ends a line."""
    for file, text in {**files, "slurm": base + files.get("slurm", "")}.items():
        shop.write(text.replace(";", "\n") + "\n", f"hosts/{name}/etc/slurm/{file}.conf")


def lint(shop, version="24.11", site=None):
    site = shop.write(site) if site else None
    return own(hacfg.lint(shop.folder / "hosts", slurm_version=version, site=site).diagnostics)


def expected(text):
    return text.split(", ") if text else []


@pytest.mark.parametrize(
    ("version", "lines", "found"),
    [
        ("24.11", "", ""),
        ("24.11", "NodeName=a,a", "error node-defined-twice"),
        ("24.11", "NodeName=n01", ""),
        ("19.05", "PartitionName=all", "warning partition-defined-twice"),
        ("24.11", "NodeSet=s Nodes=x", "warning unknown-node"),
        ("24.11", "NodeSet=s Nodes=x;PartitionName=p Nodes=s", "error unknown-node"),
        ("24.11", "PartitionName=p Nodes=ALL,n1", "error unknown-node"),
        ("24.11", 'PartitionName=p Nodes=""', ""),
        ("24.11", "DownNodes=x", "warning unknown-node"),
        ("24.11", "Include /opt/more.conf;PartitionName=p Nodes=x", ""),
        ("24.11", "SuspendExcParts=all,al", "warning unknown-partition"),
        ("24.11", "NodeName=all", "error reserved-name"),
        ("24.11", "NodeSet=n1 Nodes=n2", "error reserved-name"),
        ("22.05", "NodeSet=n1 Nodes=n2", "warning reserved-name"),
        ("24.11", "PartitionName=default Nodes=n1;PartitionName=p", ""),
        ("24.11", "PartitionName=Default Nodes=n1", "warning reserved-name"),
        ("24.11", "NodeName=x CPUs=7 Sockets=2", "warning cpu-count-mismatch"),
        ("19.05", "NodeName=x CPUs=7 Sockets=2", ""),
        ("24.11", "NodeName=x CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", ""),
        ("24.11", "NodeName=x CPUs=2 Sockets=2 CoresPerSocket=4", ""),
        ("22.05", "NodeName=x Procs=2 Sockets=2 CoresPerSocket=4", "error cpu-count-mismatch"),
        ("20.02", "NodeName=x CPUs=16 Boards=2 Sockets=2 CoresPerSocket=4", ""),
        ("24.11", "NodeName=x CPUs=4 CoreSpecCount=4", "warning reserve-takes-whole-node"),
        ("24.11", "NodeName=a[1-40000],b[1-40000]", "error too-many-nodes"),
        ("23.11", "NodeName=a[1-40000],b[1-40000]", "warning too-many-nodes"),
        ("24.11", "MaxNodeCount=4", ""),
        ("24.11", "NodeName=x[1-3] Port=7001-7002", "error node-list-lengths-differ"),
        ("22.05", "NodeName=x[1-2] NodeAddr=a[1-3]", "warning node-list-lengths-differ"),
        ("24.11", "NodeName=x[1-2] NodeAddr=a[1-3]", "error node-list-lengths-differ"),
        ("24.11", "NodeName=x[1-2] NodeHostname=h", "error nodes-share-address"),
        ("24.11", "NodeName=x[1-2] NodeHostname=h NodeAddr=a,b", "warning nodes-share-address"),
        ("24.11", "NodeName=x[1-2] NodeHostname=h Port=7001-7002", ""),
        ("24.11", "NodeName=x[1-2] NodeAddr=0.0.0.0 State=CLOUD", ""),
        ("24.11", "NodeName=x NodeAddr=127.0.1.1", "error node-on-loopback"),
        ("24.11", "NodeName=head1 NodeAddr=localhost", "warning node-on-loopback"),
        ("24.11", MEMORY, "warning no-default-memory"),
        ("24.11", MEMORY + "DefMemPerNode=0", ""),
        ("24.11", MEMORY + "JobSubmitPlugins=lua", ""),
        ("24.11", MEMORY + "DefMemPerCPU=4000", ""),
        ("24.11", MEMORY + "DefMemPerCPU=9000", "error default-memory-too-high"),
        ("24.11", "DefMemPerCPU=2000;MaxMemPerCPU=1000", "warning default-memory-too-high"),
        ("24.11", "DefMemPerNode=2000;MaxMemPerNode=1000", "error default-memory-too-high"),
        ("24.11", "DefMemPerNode=2000;MaxMemPerCPU=1000", ""),
        ("24.11", "DefMemPerNode=2000;PartitionName=p DefMemPerCPU=500", ""),
        ("24.11", "PartitionName=p DefaultTime=1:30 MaxTime=1:10", ""),
        ("24.11", "PartitionName=DEFAULT DefaultTime=60;PartitionName=p MaxTime=10", ""),
        ("24.11", "PartitionName=p Nodes=n1 MinNodes=2", "warning min-nodes-too-high"),
        ("24.11", "PartitionName=p AllowQos=ALL DenyQos=low", ""),
        ("24.11", "SelectType=select/linear", "error select-parameters-mismatch"),
        ("16.05", "SelectType=select/linear", ""),
        ("24.11", "SelectTypeParameters=CR_LLN", "error select-parameters-mismatch"),
        ("24.11", LINEAR + "MaxNodeCount=9", "error select-parameters-mismatch"),
        ("24.11", PRIO, "error preempt-mode-mismatch"),
        ("24.11", PRIO + "PreemptMode=SUSPEND", "error preempt-mode-mismatch"),
        ("24.11", PRIO + "PreemptMode=CANCEL,REQUEUE", "error preempt-mode-mismatch"),
        ("24.11", "PreemptMode=GANG", ""),
        ("24.11", "PartitionName=p PreemptMode=CANCEL", "warning preempt-mode-mismatch"),
        ("24.11", "NodeName=g Gres=gpu:1", "warning gres-conf-missing"),
        ("24.11", "NodeName=g Gres=GPU:1", "error gres-not-declared"),
        ("24.11", "GresTypes=mps", "error gres-not-declared"),
    ],
)
def test_slurm_conf(shop, version, lines, found):
    host(shop, "head1", slurm=lines)
    assert lint(shop, version) == expected(found)


@pytest.mark.parametrize(
    ("version", "lines", "found"),
    [
        ("22.05", "NodeName=n1 RealMemory=9", "error no-partition"),
        ("23.02", "NodeName=n1 RealMemory=9", "warning no-partition"),
        ("22.05", "", ""),
        ("22.05", "NodeName=n1;PartitionName=default Nodes=n1", "error reserved-name"),
        ("24.11", "NodeName=n1;PartitionName=p Nodes=n1 Default=NO", "warning real-memory-unset"),
        ("19.05", "FastSchedule=0;NodeName=n1;PartitionName=p Nodes=n1 Default=YES", ""),
        (
            "24.11",
            "DefMemPerCPU=500;NodeName=n1;PartitionName=p Nodes=n1 Default=YES",
            "error real-memory-unset",
        ),
        ("24.11", "PartitionName=p;JobSubmitPlugins=lua", ""),
        ("24.11", "NodeName=x NodeAddr=127.0.0.1;PartitionName=p Default=YES", ""),
        ("20.11", "SelectType=select/cons_res", "error select-parameters-mismatch"),
        ("21.08", "SelectType=select/cons_res", ""),
        ("22.05", "SelectTypeParameters=CR_Core", "error select-parameters-mismatch"),
        (None, "SelectTypeParameters=CR_Core", ""),
    ],
)
def test_what_is_left_out(shop, version, lines, found):
    host(shop, "head1", base="ClusterName=c\nSlurmctldHost=head1\n", slurm=lines)
    assert lint(shop, version) == expected(found)


@pytest.mark.parametrize(
    ("version", "gres", "lines", "found"),
    [
        ("24.11", "gpu:2", "Name=gpu Type=a File=/dev/g[0-1]", ""),
        ("24.11", "gpu:A:2", "Name=gpu Type=a File=/dev/g0;Name=gpu Type=a File=/dev/g1", ""),
        ("24.11", "gpu:a:2", "Name=gpu File=/dev/g[0-1]", "error gres-count-mismatch"),
        ("24.11", "gpu:a:2", "Name=gpu Type=b File=/dev/g[0-1]", "error gres-count-mismatch"),
        ("24.11", "gpu:1", "Name=gpu File=/dev/g[0-1]", "warning gres-count-mismatch"),
        ("24.11", "gpu:2", "AutoDetect=nvml;Name=gpu Count=2", ""),
        ("24.11", "gpu:2", "NodeName=g AutoDetect=nvml", ""),
        (
            "24.11",
            "gpu:2",
            "AutoDetect=nvml;NodeName=g AutoDetect=off Name=gpu Count=2",
            "error gpu-without-file",
        ),
        ("18.08", "gpu:2", "Name=gpu Count=2", ""),
        ("24.11", "gpu:4", "Name=gpu Count=4 File=/dev/g0", "error gres-count-differs-from-files"),
        ("24.11", "gpu:1", "Name=gpu File=/dev/g0;Name=mps Count=100", "warning gres-not-declared"),
        ("24.11", "gpu:2", "Name=gpu File=/dev/g0,/dev/g0", "error gres-device-repeated"),
        ("24.11", "gpu:1", "Name=gpu MultipleFiles=/dev/a,/dev/b", ""),
        (
            "24.11",
            "gpu:2",
            "Name=gpu File=/dev/g0;Name=gpu Type=a File=/dev/g1",
            "error gres-partly-typed",
        ),
    ],
)
def test_a_nodes_own_gres_conf(shop, version, gres, lines, found):
    host(shop, "g", slurm=f"NodeName=g Gres={gres}", gres=lines)
    assert lint(shop, version) == expected(found)


def test_each_node_is_judged_by_its_own_gres_conf(shop):
    nodes = "NodeName=g1 Gres=gpu:1;NodeName=g2 Gres=gpu:2"
    host(shop, "head1", slurm=nodes)
    host(shop, "g1", slurm=nodes, gres="Name=gpu File=/dev/g0")
    assert lint(shop) == []
    host(shop, "g2", slurm=nodes)
    assert lint(shop) == ["error gres-conf-missing"]
    host(shop, "g2", slurm=nodes, gres="Name=gpu File=/dev/g[0-1]")
    assert lint(shop) == []


@pytest.mark.parametrize(
    ("slurm", "lines", "found"),
    [
        (TREE, "SwitchName=a Nodes=n[1-5]", "warning unknown-node"),
        (TREE + "MaxNodeCount=9", "SwitchName=a Nodes=n[1-5]", ""),
        (TREE, "SwitchName=a Switches=b;SwitchName=b Switches=a", "error switches-not-a-tree"),
        (TREE, "SwitchName=a Nodes=n1;SwitchName=a Nodes=n2", "error switches-not-a-tree"),
        (TREE, "SwitchName=a Nodes=n1;SwitchName=b Nodes=n[1-4]", ""),
        (TREE + "TopologyParam=TopoOptional", "SwitchName=a Nodes=n1", ""),
        ("", "SwitchName=a Switches=b", ""),
        (TREE + LINEAR, "SwitchName=a Nodes=n[1-4]", "error linear-with-tree"),
    ],
)
def test_topology_conf(shop, slurm, lines, found):
    host(shop, "head1", slurm=slurm, topology=lines)
    assert lint(shop) == expected(found)


def test_a_fragment_is_not_blamed_for_what_it_lacks(shop):
    text = "NodeName=g CPUs=8 Sockets=2 Gres=gpu:2\nPartitionName=p Nodes=g,h Alternate=q\n"
    file = shop.write(text + "PreemptMode=CANCEL\nTopologyPlugin=topology/tree\n", "slurm.conf")
    assert own(hacfg.lint(file, slurm_version="24.11").diagnostics) == []


GPUS = "hardware big { cpus = 4, memory = 8GiB, gpu { count = 2 } }\non n1 { hardware = big }\n"


def test_files_against_a_sites_topology(shop):
    files = {"gres": "Name=gpu File=/dev/nvidia[0-1]"}
    base = BASE.replace("NodeName=n[1-4] CPUs=4", "NodeName=n1 Gres=gpu:2\nNodeName=n[2-4]")
    host(shop, "head1", base, **files)
    assert lint(shop) == ["warning gres-device-absent"]
    assert lint(shop, site=SLURM + GPUS) == ["error gres-device-absent"]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("8000", "8192", ""),
        ("8000", "8193", "error node-exceeds-hardware"),
        ("8000", "9000\nSlurmdParameters=config_overrides", ""),
        ("8000", "9000\nSlurmctldParameters=node_reg_mem_percent=90", ""),
        ("CPUs=4", "CPUs=8", "error node-exceeds-hardware"),
        ("n[1-4]", "n[1-3]", "error host-not-a-node"),
        ("n[1-4]", "x[1-4] NodeHostname=n[1-4]", ""),
        ("n[1-4] CPUs=4", "n[1-3]\nMaxNodeCount=9", ""),
    ],
)
def test_nodes_against_a_sites_hosts(shop, old, new, found):
    host(shop, "head1", BASE.replace(old, new))
    assert lint(shop, site=SLURM) == expected(found)


@pytest.mark.parametrize(
    ("addition", "found"),
    [
        (GPUS, ""),
        ("slurm { partition p { nodes = n1 } }", "warning no-default-partition"),
        ("slurm { DefMemPerCPU = 9GiB }", "error default-memory-too-high"),
        ("slurm { PreemptMode = REQUEUE }", "error preempt-mode-mismatch"),
        ('slurm { TopologyPlugin = "topology/tree" }', "error topology-conf-missing"),
        ("on n1 { switch = a }", "warning node-without-switch"),
        ("on work { switch = a }\non n1 { switch = b }", "warning no-common-switch"),
        ("on n1 { address = 10.77.1.2 }", ""),
        ("on n1 { address = 127.0.0.1 }", ""),
        (GPUS.replace("gpu {", "gpu a { count = 1 }, gpu {"), "error gres-partly-typed"),
        (GPUS.replace("cpus = 4", "cpus = 7, sockets = 2"), "error cpu-count-mismatch"),
    ],
)
def test_a_site(shop, addition, found):
    findings = shop.findings(SLURM.replace(", Default = true", "") + addition)
    assert own(findings) == expected(found), findings
    assert all(each.file.endswith("site.hac") for each in findings)


def test_a_hundred_thousand_nodes_are_too_many(shop):
    racks = range(1000)
    host(
        shop,
        "head1",
        slurm=TREE + ";".join(f"NodeName=r{r}n[1-100] Gres=gpu:1" for r in racks),
        gres=";".join(f"NodeName=r{r}n[1-100] Name=gpu File=/dev/g0" for r in racks),
        topology=";".join(f"SwitchName=s{r} Nodes=r{r}n[1-100]" for r in racks),
    )
    assert "error too-many-nodes" in lint(shop)
