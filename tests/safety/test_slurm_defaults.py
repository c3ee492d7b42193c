"""No default for Slurm clashes with a site's option, or invents a fact."""

import pytest

from tests.support.importing import differences, import_site
from tests.support.sites import ONE_CONTROLLER, ROOT

DATABASE = 'slurm { accounting { hosts = head, password_file = "/etc/slurm/dbpass.conf" } }\n'
CONF, CGROUP = "head/etc/slurm/slurm.conf", "head/etc/slurm/cgroup.conf"
VERBATIM = 'allow derived-option { reason = "test" }\n'


def case(name):
    return (ROOT / "tests/safety/cases" / name / "site.hac").read_text(encoding="utf-8")


def errors(findings):
    assert all(each.severity == "error" for each in findings), findings
    return [each.rule for each in findings]


def starting(built, start, path=CONF):
    return [line for line in built.lines(path) if line.startswith(start)]


def with_hardware(blocks):
    return ONE_CONTROLLER.replace("memory = 8GiB", f"memory = 8GiB, {blocks}")


def test_block_topology(shop):
    assert errors(shop.findings(case("block-topology"))) == ["topology-plugin-mismatch"]


def test_blocks_of_the_sites_own_suit_that_plugin_alone(shop):
    shop.write("BlockName=b Nodes=n[1-4]\n", "topology.conf")
    site = (
        ONE_CONTROLLER
        + """
    file "/etc/slurm/topology.conf" { source = "topology.conf", hosts = head + work + login }
    """
    )
    assert shop.findings(site + "slurm { TopologyPlugin = topology/block }") == []
    findings = shop.findings(site + "slurm { TopologyPlugin = topology/tree }")
    assert errors(findings) == ["topology-plugin-mismatch"]


def test_broadcast_address(shop):
    lines = starting(shop.build(case("broadcast-address")), "NodeName", "ctl/etc/slurm/slurm.conf")
    assert [line.partition(" CPUs")[0] for line in lines] == [
        "NodeName=c[001-080] NodeAddr=10.20.0.[1-80]",
        "NodeName=d[01-04] NodeAddr=10.20.1.[1-4] BcastAddr=10.30.1.[1-4]",
    ]


@pytest.mark.parametrize(
    ("blocks", "wanted"),
    [
        (
            "slurm { on work { BcastAddr = b[1-4] }, on n4 { BcastAddr = unset } }",
            ["n[1-3] BcastAddr=b[1-3]", "n4"],
        ),
        ("slurm { on n1 { BcastAddr = n1 } }", ["n1 BcastAddr=n1", "n[2-4]"]),
        (
            "role work { hosts n5 { address = 10.77.1.5 } }\n"
            "slurm { on n[1-2] { NodeHostname = h[1-2] } }",
            ["n[1-5] NodeAddr=h[1-2],n[3-4],10.77.1.5 NodeHostname=h[1-2],n[3-5]"],
        ),
    ],
)
def test_a_node_gets_no_name_that_it_did_not_give(shop, blocks, wanted):
    site = ONE_CONTROLLER.replace("n[1-4] { address = 10.77.1.[1-4] }", "n[1-4] {}")
    lines = starting(shop.build(site + blocks), "NodeName")
    assert [line.partition(" CPUs")[0].removeprefix("NodeName=") for line in lines] == wanted
    assert differences(import_site([shop.output], "again.hac")) == []


def test_default_memory(shop):
    built = shop.build(case("default-memory"))
    assert starting(built, "DefMem", "ctl/etc/slurm/slurm.conf") == ["DefMemPerCPU=3744"]


@pytest.mark.parametrize(
    ("blocks", "wanted"),
    [
        ("slurm { on n1 { MemSpecLimit = 4GiB } }", 1024),
        ("slurm { on work { MemSpecLimit = 4GiB }, on n[1-3] { MemSpecLimit = unset } }", 1024),
        ("slurm { on n1 { CoreSpecCount = 1 } }", 2048),
        ("slurm { on n1 { MemSpecLimit = 1GiB }, MaxMemPerNode = 2GiB }", 512),
        (VERBATIM + "slurm { on n1 { RealMemory = 400 } }", 100),
        (
            VERBATIM + "slurm { verbatim 'NodeName=x Sockets=8 RealMemory=800 State=FUTURE' }",
            100,
        ),
        (VERBATIM + "slurm { verbatim 'PartitionName=v Nodes=n1 MaxMemPerCPU=100' }", 100),
        (VERBATIM + "slurm { verbatim 'NodeName=x CPUs=2 State=FUTURE' }", None),
    ],
)
def test_a_job_on_a_whole_node_can_have_the_default_memory(shop, blocks, wanted):
    lines = starting(shop.build(ONE_CONTROLLER + blocks), "DefMem")
    assert lines == ([f"DefMemPerCPU={wanted}"] if wanted else [])


def test_invented_devices(shop):
    findings = shop.findings(case("invented-devices"))
    assert errors(findings) == ["gpu-devices-unknown", "gpu-share-unusable"]


@pytest.mark.parametrize(
    "blocks",
    [
        "gpu a100_3g.20gb { count = 2 }",
        "gpu 1g.5gb { count = 7, AutoDetect = nvidia }",
        "gpu 1g.5gb { count = 7, AutoDetect = off }",
        "gpu mi250x { count = 4 }",
        "gpu MI300A { count = 4 }",
        "gpu max_1550 { count = 4 }",
        "gpu { count = 4, Flags = amd_gpu_env }",
        "gpu a100 { count = 2 }, gpu t4 { count = 1 }",
        "gpu a100 { count = 2, AutoDetect = nvml }, gpu t4 { count = 1 }",
    ],
)
def test_devices_that_cannot_be_guessed(shop, blocks):
    assert errors(shop.findings(with_hardware(blocks))) == ["gpu-devices-unknown"]


@pytest.mark.parametrize(
    ("blocks", "line"),
    [
        ("gpu l40s { count = 2 }", "Name=gpu Type=l40s File=/dev/nvidia[0-1]"),
        ("gpu rtx6000_maxq { count = 1 }", "Name=gpu Type=rtx6000_maxq File=/dev/nvidia0"),
        ("gpu mi210 { count = 2, AutoDetect = rsmi }", "AutoDetect=rsmi"),
        ('gpu mi210 { devices = "/dev/dri/card0" }', "Name=gpu Type=mi210 File=/dev/dri/card0"),
        ("gpu 1g.5gb { count = 7, AutoDetect = nvml }", "AutoDetect=nvml"),
    ],
)
def test_devices_that_are_known(shop, blocks, line):
    built = shop.build(with_hardware(blocks))
    assert built.lines("work/etc/slurm/gres.conf") == [f"NodeName=n[1-4] {line}"]


@pytest.mark.parametrize("share", ["shard", "mps"])
def test_shares_of_no_gpu_are_one_error(shop, share):
    findings = shop.findings(with_hardware(f"gres {share} {{ count = 100 }}"))
    assert errors(findings) == ["gpu-share-unusable"]


@pytest.mark.parametrize(
    ("version", "fetches"), [("23.11", False), ("24.05.4", False), ("24.05.5", True)]
)
def test_ipv6_configless(shop, version, fetches):
    files = shop.build(case("ipv6-configless").replace("23.11", version)).snapshot()
    assert ("compute/etc/slurm/slurm.conf" in files) != fetches
    options = files.get("compute/etc/default/slurmd", b"")
    assert (b"--conf-server=[2001:db8::1]:6817" in options) == fetches


def test_nodes_keep_their_files_where_no_controller_serves_them(shop):
    built = shop.build(ONE_CONTROLLER + "slurm { configless = true, SlurmctldParameters = unset }")
    assert "work/etc/slurm/slurm.conf" in built.snapshot()
    assert "work/etc/default/slurmd" not in built.snapshot()


def test_own_default_is_fatal(shop):
    site = case("own-default-is-fatal")
    assert starting(shop.build(site), "Constrain", CGROUP) == [
        "ConstrainCores=YES",
        "ConstrainDevices=YES",
    ]
    for own in ("cgroup { ConstrainSwapSpace = true }", "JobAcctGatherType = unset"):
        assert errors(shop.findings(f"{site}slurm {{ {own} }}")) == ["over-memory-kill-unusable"]


@pytest.mark.parametrize(
    ("blocks", "plugin"),
    [
        ("slurm { JobAcctGatherParams = OverMemoryKill }", "cgroup"),
        (DATABASE + "slurm { JobAcctGatherParams = UsePSS }", "linux"),
        (DATABASE + "slurm { JobAcctGatherParams = NoShared }", "linux"),
    ],
)
def test_the_gathering_plugin_suits_its_parameters(shop, blocks, plugin):
    lines = starting(shop.build(ONE_CONTROLLER + blocks), "JobAcctGatherType")
    assert lines == [f"JobAcctGatherType=jobacct_gather/{plugin}"]


def test_nothing_needs_cgroups_that_the_site_has_disabled(shop):
    built = shop.build(ONE_CONTROLLER + DATABASE + "slurm { cgroup { CgroupPlugin = disabled } }")
    assert [line for line in built.lines(CONF) if "cgroup" in line] == []
    assert built.lines(CGROUP) == ["CgroupPlugin=disabled"]
