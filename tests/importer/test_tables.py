"""Large clusters become templates, tables and loops, and small ones stay plain."""

import csv
import io
import shutil

import pytest

import hacfg
from tests.support.command import run
from tests.support.importing import HEAD, differences, import_site, imported, saved, says, write
from tests.support.sites import NAMED_SPECS

NODES = HEAD + "NodeName=n[001-120] CPUs=8 RealMemory=8000\n"


def each(line, count=12):
    return "".join(line.format(n=n, odd=n % 2) + "\n" for n in range(1, count + 1))


def rows(result, name):
    return list(csv.DictReader(io.StringIO(result.attachments[name].content.decode())))


@pytest.fixture(scope="module")
def university(tmp_path_factory):
    tree = tmp_path_factory.mktemp("university") / "tree"
    assert hacfg.build(NAMED_SPECS["university"], tree).ok
    return tree


@pytest.mark.parametrize("is_bare", [False, True], ids=["tree", "bare"])
def test_the_university_comes_back_short(university, tmp_path, is_bare):
    live = shutil.copytree(university / ("control/etc/slurm" if is_bare else ""), tmp_path / "live")
    result = import_site([live], str(tmp_path / "site.hac"))
    assert differences(result) == []
    original = NAMED_SPECS["university"].read_text()
    assert result.text.count("\n") <= 2 * original.count("\n")
    assert says(result, 'qos "p_${row.name}"', "account row.name", "partition row.name extends")
    assert len(rows(result, "partitions.csv")) == 40
    assert is_bare or says(result, "network = ib", "image = true", "rest { hosts = login1 }")
    shutil.rmtree(live)
    assert hacfg.check(saved(result, tmp_path)).ok


def test_its_test_cluster_keeps_the_slurmdbd_that_it_borrows(tmp_path):
    assert hacfg.build(NAMED_SPECS["staging"], tmp_path / "tree").ok
    result = import_site([tmp_path / "tree"], "site.hac")
    assert says(result, 'accounting { hosts = "db1.hpc.example.org" }')
    assert (differences(result), result.attachments) == ([], {})


def test_each_family_of_partitions_gets_a_template(tmp_path):
    owned = "PartitionName=own{n} Nodes=n00{n} MaxTime=14-0 PriorityTier=9 PreemptMode=OFF"
    taught = "PartitionName=class{n} Nodes=n01{n} MaxTime=60 Hidden=YES MaxNodes=1"
    result = imported(tmp_path, NODES + each(owned, 4) + each(taught, 4))
    assert says(
        result,
        "partition base { MaxTime = 14d, PriorityTier = 9, PreemptMode = OFF }",
        "partition own4 extends base { nodes = n004 }",
        "partition class1 extends base2 { nodes = n011 }",
    )
    assert (differences(result), result.attachments) == ([], {})


def test_partitions_that_differ_a_little_share_a_table(tmp_path):
    line = '# Paid by grant {n}, "A".\nPartitionName=g{n} Nodes=n0{n:02},n1{n:02},n120 '
    line += "AllowGroups=g{n}-users,adm MaxTime={n}-0 TRESBillingWeights=CPU=1.{n},Mem=0.25G"
    result = imported(tmp_path, NODES + each(line) + "PartitionName=x Nodes=n001 Default=YES\n")
    table = rows(result, "partitions.csv")
    assert (table[1]["allowgroups"], table[1]["maxtime"]) == ("g2-users adm", "2d")
    assert table[1]["comment"] == 'Paid by grant 2, "A".'
    assert "grant" not in result.text
    assert differences(result) == []


def test_a_value_that_a_cell_would_split_stays_in_the_site(tmp_path):
    lines = each("PartitionName=p{n} Nodes=n0{n:02} AllowGroups=g{n}")
    result = imported(tmp_path, NODES + lines.replace("=g7", '="domain users"'))
    assert says(result, 'partition p7 { nodes = n007, AllowGroups = "domain users" }')
    assert differences(result) == []


def test_a_row_that_the_compiler_refuses_is_written_out(tmp_path):
    lines = each("PartitionName=p{n} Nodes=n0{n:02} MaxTime={n}").replace("=7\n", "=soon\n")
    result = imported(tmp_path, NODES + lines)
    assert says(result, "partition p7 {")
    assert (len(rows(result, "partitions.csv")), differences(result)) == (11, [])


def test_racks_become_a_table(tmp_path):
    line = "NodeName=r{n:02}n[01-20] NodeAddr=10.0.{n}.[1-20] CPUs=1{odd} Features=r{n} Weight={n}"
    files = {
        "slurm.conf": HEAD + "TopologyPlugin=topology/tree\n" + each(line),
        "topology.conf": each("SwitchName=s{n} Nodes=r{n:02}n[01-20]")
        + "SwitchName=top Switches=s[1-12]",
    }
    result = imported(tmp_path, files)
    assert rows(result, "nodes.csv")[2] == {
        "name": "r03n[01-20]",
        "address": "10.0.3.[1-20]",
        "hardware": "cpu11",
        "features": "r3",
        "switch": "s3",
    }
    assert (len(rows(result, "node-options.csv")), differences(result)) == (12, [])


@pytest.mark.parametrize("is_in_order", [True, False])
def test_blocks_keep_their_order(tmp_path, is_in_order):
    lines = each("BlockName=b{n} Nodes=n0{n:02}").splitlines()[:: 1 if is_in_order else -1]
    conf = HEAD + "TopologyPlugin=topology/block\nNodeName=n[001-012] CPUs=2\n"
    result = imported(tmp_path, {"slurm.conf": conf, "topology.conf": "\n".join(lines)})
    assert (differences(result), "blocks.csv" in result.attachments) == ([], is_in_order)


def test_addresses_in_no_order_get_a_row_each(tmp_path):
    lines = (f"NodeName=n{n} NodeAddr=10.{n}.0.{n * 7 % 23 + 1} CPUs=2\n" for n in range(1, 21))
    result = imported(tmp_path, HEAD + "".join(lines))
    assert rows(result, "nodes.csv")[1] == {"name": "n2", "address": "10.2.0.15"}
    assert differences(result) == []


def test_a_site_on_standard_output_has_no_table(tmp_path):
    write(tmp_path, NODES + each("PartitionName=p{n} Nodes=n0{n:02}"))
    (tmp_path / "site.hac").write_text(run(tmp_path, "import", "slurm.conf").stdout)
    assert hacfg.check(tmp_path / "site.hac").ok
