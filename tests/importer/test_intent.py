"""What an imported cluster meant still holds after it has been edited."""

import shutil

import pytest

import hacfg
from hacfg.compiler import compile_site
from tests.support.importing import HEAD, SMALL, built_conf, differences, imported, saved, says
from tests.support.sites import SLURM

CLUSTER = {
    "slurm.conf": HEAD
    + """\
SelectType=select/cons_tres
GresTypes=gpu
NodeName=DEFAULT Weight=5
NodeName=c[01-10] Sockets=2 CoresPerSocket=32 RealMemory=256000 Features=genoa
NodeName=d[01-10] Sockets=2 CoresPerSocket=32 RealMemory=256000 Features=old Weight=9
NodeName=a[01-04] Sockets=2 CoresPerSocket=32 RealMemory=500000 Gres=gpu:a100:4
NodeName=aws[1-4] Sockets=1 CoresPerSocket=48 RealMemory=180000 State=CLOUD
NodeSet=genoa Feature=genoa
NodeSet=mixed Feature=old Nodes=a01
PartitionName=all Nodes=ALL
PartitionName=batch Nodes=genoa Default=YES
PartitionName=gpu Nodes=a[01-04]
PartitionName=listed Nodes=a[01-04],aws[1-4],c[01-10],d[01-10]
PartitionName=mixed Nodes=mixed
""",
    "gres.conf": """
        NodeName=a[01-04] Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=0-31 Flags=nvidia_gpu_env
        NodeName=a[01-04] Name=gpu Type=a100 File=/dev/nvidia[2-3] Cores=32-63 Flags=nvidia_gpu_env
        """,
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("cluster"), CLUSTER)


def test_it_builds_to_the_same_without_the_files(cluster, tmp_path):
    assert (differences(cluster), cluster.attachments) == ([], {})
    assert "NodeSet=genoa Feature=genoa" in built_conf(saved(cluster, tmp_path))
    assert says(
        cluster, "a100 { Flags = nvidia_gpu_env", 'device "/dev/nvidia[0-1]" { Cores = 0-31 }'
    )


@pytest.mark.parametrize(
    ("facts", "partitions"),
    [
        ("hardware = cpu48", {"all"}),
        ("hardware = a100", {"all"}),
        ("hardware = cpu48, features = [genoa]", {"all", "batch"}),
        ("features = [old]", {"all", "mixed"}),
    ],
)
def test_a_node_added_later_lands_where_it_would_have(cluster, tmp_path, facts, partitions):
    site = saved(cluster, tmp_path)
    site.write_text(f"{cluster.text}role compute {{ hosts new {{ {facts} }} }}\n")
    config = compile_site(site).deployment.slurm_of("slurmctld")
    assert {each.name for each in config.partitions if "new" in each.nodes} == partitions
    line = config.node_lines["new"]
    assert (line.get("Weight").text, line.get("State")) == ("5", None)


def test_what_all_nodes_happen_to_have_is_not_given_to_a_new_one(tmp_path):
    conf = HEAD + "NodeName=n[1-4] CPUs=4 Weight=3 Features=ib\nPartitionName=p Nodes=ALL\n"
    assert says(imported(tmp_path, conf), "hosts n[1-4] { features = [ib] }", "on n[1-4] {")


def test_a_controller_that_is_a_node_makes_no_node_of_the_next(tmp_path):
    assert says(imported(tmp_path, SMALL + "NodeName=ctl CPUs=2\n"), "nodes = compute + ctl")


def test_a_feature_that_only_nodes_to_come_have_stays_a_node_set(tmp_path):
    lines = "MaxNodeCount=99\nNodeSet=cloud Feature=aws\nPartitionName=burst Nodes=cloud\n"
    result = imported(tmp_path, SMALL + lines)
    assert says(result, "group cloud { feature = aws }", "partition burst { nodes = cloud }")
    assert "verbatim" not in result.text


@pytest.mark.parametrize("place", range(8))
def test_an_include_out_of_sight_keeps_its_place(tmp_path, place):
    lines = [*HEAD.splitlines(), "MaxJobCount=5000", *SMALL.splitlines()[-2:]]
    lines.insert(place, "Include /opt/site/common.conf")
    result = imported(tmp_path, "\n".join(lines))
    assert differences(result) == []
    before, after = built_conf(saved(result, tmp_path)).split("Include /opt/site/common.conf")
    keys = [line.partition("=")[0] + "=" for line in lines]
    assert all(key in before for key in keys[:place])
    assert all(key in after for key in keys[place + 1 :])


@pytest.mark.parametrize("path", ["conf.d/*.conf", '"/a b"', "../near.conf", "/opt/%c.conf"])
def test_an_odd_include_does_not_stop_the_build(tmp_path, path):
    assert imported(tmp_path, f"Include {path}\n{SMALL}").plan.changes or path[0] == "."


def test_nodes_on_both_sides_of_an_include_are_a_difference(tmp_path):
    result = imported(tmp_path, SMALL + "Include /opt/defaults.conf\nNodeName=m1 CPUs=2\n")
    (change,) = result.plan.changes
    assert change.reason.endswith("only one side sets NodeName=m1 after it")


def test_a_site_places_each_include_where_it_stands(shop):
    block = 'KillWait = 9s\nInclude = "/a"\nWaitTime = 8s\nInclude = "/b"\nMinJobAge = 7s'
    lines = built_conf(shop.write(f"{SLURM}slurm {{\n{block}\n}}")).splitlines()
    order = ["KillWait=9", "Include /a", "WaitTime=8", "Include /b", "MinJobAge=7"]
    assert [line for line in lines if line in order] == order


@pytest.mark.parametrize("value", ["3", '"near.conf"', '["/a", "/b"]', "unset"])
def test_an_include_takes_one_absolute_path(shop, value):
    (finding,) = hacfg.check(shop.write(f"{SLURM}slurm {{ Include = {value} }}")).diagnostics
    assert finding.message.startswith("`Include` takes an absolute path")


@pytest.mark.parametrize(
    "line",
    ["AccountingStoreJobComment=YES", "AccountingStoreJobComment=NO", "FastSchedule=2"],
)
def test_an_option_that_is_carried_over_is_no_difference(tmp_path, line):
    assert differences(imported(tmp_path, f"{SMALL}{line}\n", slurm=None)) == []


@pytest.mark.parametrize("timeout", [20, 120, 295, 300, 3600])
def test_no_failover_is_promised_that_the_files_do_not_keep(tmp_path, timeout):
    lines = f"SlurmctldHost=ctl2\nSlurmctldTimeout={timeout}\n"
    result = imported(tmp_path, SMALL.replace("/var/spool/ctl", "/nfs/state") + lines)
    rules = {each.rule for each in (*result.findings, *result.waived)}
    assert ("slurm-failover-too-slow" in rules, differences(result)) == (False, [])
    assert ("failover" in result.text) == (timeout > 120)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("PartitionName=a Nodes=n1", "in order of name"),
        ("NodeSet=two Nodes=n[1-2]\nPartitionName=b Nodes=two", "commands cannot name: two"),
        ("PartitionName=DEFAULT MaxTime=5", "below all partitions"),
    ],
)
def test_what_is_reordered_or_lost_is_noted(tmp_path, lines, words):
    assert words in " ".join(imported(tmp_path, f"{SMALL}{lines}\n").notes)


CONTAINED = "JobContainerType=job_container/tmpfs\nPrologFlags=Contain"


@pytest.mark.parametrize(
    ("lines", "name", "text", "statement"),
    [
        (
            CONTAINED,
            "job_container.conf",
            "AutoBasePath=true\nBasePath=/local Shared=true",
            'job_container { AutoBasePath = true, BasePath = "/local", Shared = true }',
        ),
        (
            CONTAINED,
            "job_container.conf",
            "NodeName=n[1-2] BasePath=/a\nNodeName=n[3-4] BasePath=/b",
            'file "/etc/slurm/job_container.conf"',
        ),
        (
            "AcctGatherEnergyType=acct_gather_energy/ipmi",
            "acct_gather.conf",
            "EnergyIPMIFrequency=30",
            "acct_gather { EnergyIPMIFrequency = 30s }",
        ),
        (
            "AcctGatherProfileType=acct_gather_profile/influxdb",
            "acct_gather.conf",
            "ProfileInfluxDBHost=i\nProfileInfluxDBDatabase=d\nProfileInfluxDBRTPolicy=r\n"
            "ProfileInfluxDBUser=u\nProfileInfluxDBPass=hunter2",
            'secret "/etc/slurm/acct_gather.conf"',
        ),
        (CONTAINED.replace("=Contain", "=X11"), "job_container.conf", "BasePath=/a", "= X11"),
        ("", "mpi.conf", "PMIxDebug=1", "mpi { PMIxDebug = 1 }"),
        ("", "mpi.conf", "", "mpi {}"),
        (
            "",
            "oci.conf",
            'RunTimeRun="runc run %n"\nRunTimeQuery="runc state %n"\n'
            'RunTimeKill="runc kill %n"\nRunTimeDelete="runc delete %n"',
            'oci { RunTimeRun = "runc run %n"',
        ),
        (
            "TopologyPlugin=topology/block",
            "topology.conf",
            "BlockName=z Nodes=n[1-2]\nBlockName=a Nodes=n[3-4]\nBlockSizes=2,4",
            "block z { nodes = n[1-2] } block a { nodes = n[3-4] }",
        ),
    ],
)
def test_the_other_files(tmp_path, lines, name, text, statement):
    result = imported(tmp_path, {"slurm.conf": f"{SMALL}{lines}\n", name: text})
    assert says(result, statement)
    assert "hunter2" not in result.text
    assert differences(result) == [] or "secret" in statement
    shutil.rmtree(tmp_path / "old")
    assert hacfg.check(saved(result, tmp_path)).ok


@pytest.mark.parametrize(
    ("hosts", "statement"),
    [
        ("Host=db.example.org", 'accounting { hosts = "db.example.org" }'),
        ("Host=a\nAccountingStorageBackupHost=b\nAccountingStoragePort=7000", '["a", "b"]'),
        ("Host=ctl", "hosts = controller"),
    ],
)
def test_a_slurmdbd_of_which_nothing_is_given_is_another_sites(tmp_path, hosts, statement):
    lines = f"AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorage{hosts}\n"
    result = imported(tmp_path, SMALL + lines)
    assert says(result, statement)
    assert differences(result) == []


def test_a_plugins_file_that_differs_by_host_is_installed_as_it_is(tmp_path):
    files = {f"{host}/etc/slurm/slurm.conf": SMALL for host in ("n1", "n2")}
    files |= {f"n{n}/etc/slurm/mpi.conf": f"PMIxDebug={n}" for n in (1, 2)}
    result = imported(tmp_path, files)
    assert sorted(result.attachments) == ["files/mpi-2.conf", "files/mpi.conf"]
    assert differences(result) == []


def test_a_file_that_no_plugin_reads_turns_none_on_and_shows_as_gone(tmp_path):
    files = {"slurm.conf": SMALL + "PrologFlags=Alloc\n", "job_container.conf": "BasePath=/a"}
    result = imported(tmp_path, files)
    assert differences(result) == [("BasePath", "/a", None)]
    assert "job_container.conf" in " ".join(result.notes)
