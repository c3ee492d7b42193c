"""Slurm's effective configuration: syntax, Include, records and defaults."""

import time

import pytest
from attrs import frozen

from hacfg.diagnostics import Report, Source
from hacfg.model.version import Version
from hacfg.native.image import Caveats, FilesInMemory, Image
from hacfg.slurm.config import UNLIMITED, Gres, Shape
from hacfg.slurm.load import load

HEAD = "ClusterName=Lab\nSlurmctldHost=ctl\n"


@frozen
class WholeHost(FilesInMemory):
    def shows(self, path):
        return True


def image(text=None, others=None, version="24.11", complete=True, **facts):
    texts = ({} if text is None else {"slurm.conf": text}) | (others or {})
    paths = {name if name[0] == "/" else f"/etc/slurm/{name}": text for name, text in texts.items()}
    sources = {path: Source(path, text) for path, text in paths.items()}
    return Image(
        name="host",
        files=(WholeHost if complete else FilesInMemory)(sources),
        caveats=Caveats(),
        complete=complete,
        slurm_version=version and Version(version),
        **facts,
    )


def read(*args, **kwargs):
    report = Report()
    return load(image(*args, **kwargs), report), list(report)


def config(*args, **kwargs):
    loaded, findings = read(*args, **kwargs)
    assert not findings
    return loaded


def value(text):
    return config(f"MailProg={text}\n").get("MailProg")


def test_a_host_without_slurm():
    assert config(None, {"job_submit.lua": ""}) is None


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('"a#b"', '"a'),
        ("a\\#b", "a#b"),
        ("a\\b", "ab"),
        ("a\\\\b", "a\\b"),
        ('"a b"', "a b"),
        ("'a'", "'a'"),
        ('"a\\"b"', '"a"b"'),
        ("/bin/$X", "/bin/$X"),
        ('""', ""),
        ("  a # b", "a"),
        ("a,\\\nb", "a,b"),
        ("a,\\  # c\nb", "a,b"),
        ("a\r", "a"),
    ],
)
def test_text(written, text):
    assert value(written).text == text


@pytest.mark.parametrize(
    "line",
    [
        "MailProg=",
        "MailProg=a, b",
        "MailProg='a b'",
        "MailProg=a\\ b",
        "MailProg=a,\\\n  b",
        "MailProg: a",
        "MailProg=a TmpFS=b",
        "NodeName=a \\\n# ends the line\n  TmpFS=2 Weight=1",
        "Include a b",
        "Include *.conf",
        'Include "more"',
        "  Include more",
    ],
)
def test_a_bad_line_is_reported_and_the_next_one_read(line):
    loaded, findings = read(f"{line}\nWaitTime=3", {"more": ""})
    assert [finding.rule for finding in findings] == ["syntax-error"]
    assert loaded.number("WaitTime") == 3


def test_a_byte_order_mark_is_fatal_even_before_a_comment():
    loaded, (finding,) = read("\ufeff# c\nWaitTime=3\n")
    assert "byte order mark" in finding.message
    assert loaded.get("WaitTime").span.text == "3"


def test_a_backslash_in_a_comment_continues_nothing():
    assert config("# c \\\nWaitTime = 3\nKillWait+=4").option("waittime") == "3"


def test_the_last_wins_and_lists_are_not_merged():
    file = config("taskplugin=affinity\nTASKPLUGIN=cgroup\n").slurm
    assert [(each.name, each.text) for each in file.settings] == [
        ("TaskPlugin", "affinity"),
        ("TaskPlugin", "cgroup"),
    ]
    assert file.get("TaskPlugin").key_span.position == (2, 1)


def test_old_spellings():
    loaded = config(
        "CryptoType=crypto/munge\nNodeName=a Procs=4 Feature=x\nPartitionName=p Shared=NO"
    )
    assert loaded.get("CredType").spelling == "CryptoType"
    assert (loaded.nodes[0].cpus, loaded.nodes[0].features) == (4, ["x"])
    assert loaded.partitions[0].get("OverSubscribe") is loaded.partitions[0].get("shared")


@pytest.mark.parametrize(
    ("reading", "cases"),
    [
        ("integer", {"010": 8, "0x10": 16, "4k": 4096, "4G": None, "10s": None, "08": None}),
        ("integer", {"infinite": UNLIMITED}),
        ("boolean", {"yes": True, "UP": True, "1": True, "down": False, "on": None}),
        ("seconds", {"90": 5400, "90:30": 5430, "1:30:00": 5400, "2-3": 183600, "0": 0}),
        ("seconds", {"2-3:04": 183840, "2-3:04:05": 183845, "-1": UNLIMITED}),
        ("seconds", {"UNLIMITED": UNLIMITED, "1h": None, "2d": None, "1.5": None}),
        ("items", {"a[1,2],b,": ["a[1,2]", "b"]}),
        ("flags", {"Defer,bf_window=Up,bf_window=2": {"defer": "", "bf_window": "Up"}}),
        ("hosts", {"x[9-10]": ("x9", "x10"), "x[09-10]": ("x09", "x10")}),
        ("hosts", {"x[009-10]": ("x009", "x010"), "x[9-010]": ("x9", "x10")}),
        ("hosts", {"x[1-2]y[1-2]": ("x1y1", "x1y2", "x2y1", "x2y2"), '"a b"': ("a", "b")}),
        ("hosts", dict.fromkeys(["x[2-1]", "x[a-b]", "x[1-9:2]", "x[]", "x[1-2"])),
    ],
)
def test_readings(reading, cases):
    assert {text: getattr(value(text), reading) for text in cases} == cases


def test_spans_survive_continuations():
    flags = config("SchedulerParameters=defer_batch,\\\ndefer\n").get("SchedulerParameters")
    assert flags.span_of("Defer").position == (2, 1)


def test_default_lines_add_up_and_reach_later_and_included_lines():
    text = "NodeName=a\nNodeName=DEFAULT CPUs=2\nnodename=default RealMemory=9\nInclude n\n"
    loaded = config(text, {"n": "NodeName=b\nNodeName=c CPUs=3\nNodeName=d Procs=5\n"})
    assert [(line.cpus, line.memory) for line in loaded.nodes] == [(1, 1), (2, 9), (3, 9), (2, 9)]
    assert not loaded.nodes[1].record.own


@pytest.mark.parametrize(
    ("keys", "shape"),
    [
        ("CPUs=8", Shape(8, 1, 8, 1, 1)),
        ("CPUs=8 CoresPerSocket=2 ThreadsPerCore=2", Shape(8, 1, 2, 2, 2)),
        ("Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", Shape(16, 1, 2, 4, 2)),
        ("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", Shape(8, 1, 2, 4, 2)),
        ("CPUs=7 Sockets=2 CoresPerSocket=4", Shape(8, 1, 2, 4, 1)),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=0", Shape(4, 2, 4, 1, 1)),
    ],
)
def test_processors(keys, shape):
    assert config(f"NodeName=a {keys}").nodes[0].shape == shape


def test_addresses_fall_back_on_hostnames_and_names():
    text = "NodeName=a\nNodeName=b NodeHostname=h\nNodeName=c[1-2] NodeAddr=10.0.0.[1-2]"
    addresses = [line.addresses for line in config(text).nodes]
    assert addresses == [("a",), ("h",), ("10.0.0.1", "10.0.0.2")]


def test_a_nodes_gres():
    (line,) = config("NodeName=a Gres=gpu,gpu:2080ti:2(S:0,1),gpu:a1,bw:no_consume:4G,x:y:z").nodes
    assert line.gres == (
        Gres("gpu", None, 1),
        Gres("gpu", "2080ti", 2),
        Gres("gpu", "a1", 1),
        Gres("bw", None, 4 << 30, no_consume=True),
        Gres("x", "y", None),
    )


def test_partitions():
    loaded = config(
        "PartitionName=default Nodes=all MaxTime=5\nPartitionName=every\n"
        'PartitionName=some Nodes=fast,n1,N2,n01\nPartitionName=empty Nodes=""\n'
        "NodeSet=fast Feature=ib Nodes=n1\nNodeName=n[1-2]\nNodeName=n3 Features=ssd,ib\n"
    )
    assert [(each.name, each.nodes, each.undefined) for each in loaded.partitions] == [
        ("every", ("n1", "n2", "n3"), ()),
        ("some", ("n1", "n3"), ("N2", "n01")),
        ("empty", (), ()),
    ]
    assert loaded.partitions[0].get("MaxTime").seconds == 300
    assert len(loaded.slurm.defaults("PartitionName")) == 1


def test_a_broken_range_leaves_no_node_undefined():
    assert not config("NodeName=n[2-1]\nPartitionName=p Nodes=n1").partitions[0].undefined


@pytest.mark.parametrize(
    "text",
    [
        "SlurmctldHost=a(10.0.0.1)\nSlurmctldHost=b\nControlMachine=c",
        "BackupController=b\nControlMachine=a\nControlAddr=10.0.0.1",
    ],
)
def test_controllers(text):
    found = [(each.name, each.address) for each in config(text).controllers]
    assert found == [("a", "10.0.0.1"), ("b", None)]


def test_gres_and_topology():
    gres = "AutoDetect=nvml\nName=mps Count=1K\nNodeName=n[1-2] Name=gpu Files=/dev/g[0-1]\n"
    loaded = config(None, {"gres.conf": gres, "topology.conf": "SwitchName=s Switches=t[1-2]"})
    assert [(each.name, each.count, each.applies_to("n3")) for each in loaded.gres_lines] == [
        ("mps", 1024, True),
        ("gpu", 2, False),
    ]
    assert loaded.gres_lines[1].files == ("/dev/g0", "/dev/g1")
    assert loaded.switches[0].switches == ("t1", "t2")


@pytest.mark.parametrize(
    ("version", "name", "text"),
    [
        ("23.02", "SelectType", "select/linear"),
        ("23.11", "SelectType", "select/cons_tres"),
        ("23.11", "PriorityType", "priority/multifactor"),
        ("17.02", "ProctrackType", "proctrack/pgid"),
        ("24.11", "AccountingStorageType", "accounting_storage/none"),
        (None, "SchedulerType", "sched/backfill"),
        (None, "SelectType", None),
    ],
)
def test_default_plugins(version, name, text):
    assert config(HEAD, version=version).plugin(name) == text


def test_plugin_names_are_given_in_full():
    loaded = config(
        "TaskPlugin=affinity,task/cgroup\nTopologyPlugin=topology/flat\nJobCompType=none"
    )
    names = map(loaded.plugin, ("TaskPlugin", "TopologyPlugin", "JobCompType"))
    assert list(names) == ["task/affinity,task/cgroup", "topology/none", "jobcomp/none"]
    assert loaded.option("SelectTypeParameters") == "CR_Core_Memory"


def test_include_by_cluster_name():
    assert config(HEAD + "INCLUDE %c.conf", {"lab.conf": "WaitTime=3"}).number("WaitTime") == 3
    assert "ClusterName" in read("Include %c.conf\n" + HEAD)[1][0].message


@pytest.mark.parametrize(("version", "found"), [("22.05", 1), ("23.02", 2), (None, 2)])
def test_a_nested_relative_path(version, found):
    others = {"d/a": "Include b", "d/b": "WaitTime=1", "b": "WaitTime=2"}
    assert config("Include d/a", others, version).number("WaitTime") == found


def test_an_absolute_path_falls_back_on_the_same_name():
    assert config("Include /opt/etc/n.conf", {"n.conf": "NodeName=a"}, complete=False).nodes
    assert not config(HEAD + "Include /opt/etc/slurm.conf", complete=False).slurm.whole


def test_it_does_not_where_the_path_is_seen_to_be_missing():
    _, (finding,) = read("Include /opt/etc/n.conf", {"n.conf": "NodeName=a"})
    assert finding.help == "did you mean `Include /etc/slurm/n.conf`?"


def test_a_loop():
    _, (finding,) = read("Include a", {"a": "Include ./b", "b": "Include a"})
    assert (finding.rule, finding.file) == ("cycle", "/etc/slurm/b")


def test_includes_that_multiply_come_to_an_end():
    others = {f"f{n}": f"Include f{n + 1}\n" * 2 for n in range(40)} | {"f40": ""}
    loaded, (finding,) = read("Include f0", others)
    assert (finding.rule, loaded.slurm.whole) == ("over-limit", False)


def test_a_missing_include_is_an_error_only_where_that_is_known():
    text = HEAD + "Include /etc/slurm/x"
    assert [finding.rule for finding in read(text)[1]] == ["unreadable-file"]
    for loaded in config(text, complete=False), config(text, provided=frozenset({"/etc/slurm/x"})):
        assert not loaded.slurm.whole
        assert loaded.option("SlurmUser") is None
        assert "/etc/slurm/x" in "".join(loaded.image.caveats.skipped)


def test_a_fragment():
    assert not config("NodeName=a\n", complete=False).slurm.whole
    assert config("NodeName=a\n").slurm.whole
    assert config(HEAD, complete=False).slurm.whole


@pytest.mark.parametrize(
    "lines",
    [
        "NodeName={{ name }} CPUs=2",
        "{% if a %}\nNodeName=a\n{% else %}\nNodeName=a\n{% endif %}",
        "<% @nodes.each do |n| -%>\nNodeName=a\n<% end -%>",
        "{# a\n b #}",
        "NodeName=a CPUs=${CPUS}",
        "NodeName=@HOST@",
        "NodeName=<your host>",
    ],
)
def test_a_template_is_not_whole_and_no_error(lines):
    loaded = config(f"{HEAD}{lines}\nWaitTime=3\n")
    assert (loaded.slurm.whole, loaded.nodes, loaded.number("WaitTime")) == (False, (), 3)


def test_a_tag_in_a_comment_hides_nothing():
    assert config("# {{ ansible_managed }}\n" + HEAD).slurm.whole


def test_no_finding_shows_a_password():
    loaded, (finding,) = read(None, {"slurmdbd.conf": "StoragePass=hunter two # note\n"})
    assert loaded.slurmdbd.get("StoragePass").text == "hunter"
    assert finding.span.source.shown.text == "StoragePass=****** *** # note\n"


def test_hosts_with_one_source_share_the_work():
    host = image("NodeName=a\nPartitionName=p Nodes=a")
    assert load(host, Report()).partitions is load(host, Report()).partitions


def test_the_time_is_linear():
    lines = "".join(f"NodeName=n{n} CPUs=4\n" for n in range(20_000))
    start = time.process_time()
    loaded = config(lines + "PartitionName=p Nodes=n[0-19999]")
    assert len(loaded.partitions[0].nodes) == 20_000
    assert time.process_time() - start < 5
