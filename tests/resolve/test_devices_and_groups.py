"""`device` in `gpu`, and `group` by `feature`."""

import pytest

from hacfg.why.inquiry import Inquiry
from tests.support.plans import changes_between
from tests.support.preflight import checks_of
from tests.support.sites import HTCONDOR, SLURM, compiled_of

PAIRS = 'device "/dev/nvidia[2-3]" { Cores = "2-3" }, device "/dev/nvidia[0-1]" { Cores = "0-1" }'
GROUP = SLURM + "group v { feature = f }\nslurm { partition p { nodes = v } }\n"
OWN_LINE = """
slurm { verbatim 'NodeName=n2 NodeAddr=10.77.1.2 CPUs=4 RealMemory=8192' }
allow derived-option { reason = "by hand" }
"""


def with_gpu(own, inherited=None, base=SLURM):
    parent = "" if inherited is None else f"gpu a {{ {inherited} }}"
    blocks = f"hardware g extends std {{ {parent} }}\nhardware h extends g {{ gpu a {{ {own} }} }}"
    return f"{base}{blocks}\non n1 {{ hardware = h }}\n"


@pytest.mark.parametrize(
    ("own", "inherited", "count", "lines"),
    [
        (PAIRS, None, 4, "[0-1] Cores=0-1; [2-3] Cores=2-3"),
        (PAIRS, "count = 4", 4, "[0-1] Cores=0-1; [2-3] Cores=2-3"),
        (
            'Cores = "0-1", device "/dev/nvidia1" { Cores = "2-3" }',
            'devices = "/dev/nvidia[0-2]"',
            3,
            "0 Cores=0-1; 1 Cores=2-3; 2 Cores=0-1",
        ),
        ('device "/dev/nvidia[2-3]" { Cores = 3 }', PAIRS, 4, "[0-1] Cores=0-1; [2-3] Cores=3"),
        (
            'device "/dev/nvidia[1-4]" { Cores = "0-3" }',
            PAIRS,
            5,
            "0 Cores=0-1; 1 Cores=0-3; [2-3] Cores=0-3; 4 Cores=0-3",
        ),
    ],
)
def test_devices_have_lines_in_their_order(shop, own, inherited, count, lines):
    built, start = (
        shop.build(with_gpu(own, inherited)),
        "NodeName=n1 Name=gpu Type=a File=/dev/nvidia",
    )
    assert built.lines("work/etc/slurm/gres.conf") == [start + it for it in lines.split("; ")]
    assert f"Gres=gpu:a:{count}\n" in built.text("work/etc/slurm/slurm.conf")


@pytest.mark.parametrize(
    ("own", "rule"),
    [
        (PAIRS.replace("0-1]", "0-2]"), "duplicate-name"),
        (f"count = 8, {PAIRS}", "gpu-count"),
        ('device "/dev/nvidia0" { Cores = "0-9" }', "gres-cores-mismatch"),
        ('device "/dev/nvidia0" { File = "/dev/x" }', "derived-option"),
        ('device "nvidia0" {}', "wrong-type"),
        ('device { Cores = "0" }', "missing-field"),
    ],
)
def test_a_faulty_device_is_one_finding(shop, own, rule):
    assert shop.finding(with_gpu(own)).rule == rule


def test_why_and_preflight_know_each_device(shop):
    answers = Inquiry(compiled_of(shop.write(with_gpu(PAIRS)))).explain("n1", "Cores").answers
    assert [(each.scope, each.value) for each in answers] == [
        ("gpu a /dev/nvidia[0-1]", "0-1"),
        ("gpu a /dev/nvidia[2-3]", "2-3"),
    ]
    built = shop.build(with_gpu(PAIRS, base=HTCONDOR))
    assert "devices warn /dev/nvidia2 /dev/nvidia3" in checks_of(built.root, "n1")


@pytest.mark.parametrize(
    ("more", "members"),
    [
        ("on n[2-3] + login { features = [f] }", "login1 n2 n3"),
        ("on work { features = [f] }\non n1 { features = [g] }", "n2 n3 n4"),
        ("on work { features = [f] }\non n1 { features += [g] }", "n1 n2 n3 n4"),
        ("on n1 { features = [f] }\non v { features += [g] }", "n1"),
        ("hardware b extends std {}\non n2 { hardware = b }\non b { features += [f] }", "n2"),
        ("hardware b extends std {}\non v { hardware = b }\non n2 { features += [f] }", "n2"),
    ],
)
def test_a_group_follows_the_on_blocks(shop, more, members):
    site = compiled_of(shop.write(GROUP + more)).site
    having = [host for host, facts in site.facts.items() if "f" in facts.features]
    assert (
        list(site.named_sets["v"]) == members.split() == [h for h in having if isinstance(h, str)]
    )


def test_a_dynamic_role_is_in_the_group_of_its_feature(shop):
    more = "role cloud { dynamic = true, features = [f] }\ngroup v { feature = f }\n"
    built = shop.build(HTCONDOR + more + "htcondor { execute += v, on v { START = false } }")
    assert "start = false" in built.text("cloud/etc/condor/condor_config.local").lower()


@pytest.mark.parametrize(
    ("nodes", "more", "written"),
    [
        ("v", "", "v"),
        ("n4 + v", "", "v,n4"),
        ("v & n[2-4]", "", "n2"),
        ("v", "slurm { verbatim 'NodeSet=v Nodes=n4' }", "n[1-2]"),
        ("v", OWN_LINE, "v,n2"),
    ],
)
def test_a_partition_on_it_is_a_node_set(shop, nodes, more, written):
    text = GROUP.replace("nodes = v", f"nodes = {nodes}") + "on n[1-2] + login { features = [f] }\n"
    lines = shop.build(text + more).lines("head/etc/slurm/slurm.conf")
    assert f"PartitionName=p Nodes={written}" in lines
    assert ("NodeSet=v Feature=f" in lines) == written.startswith("v")


def test_it_may_be_empty_where_nodes_join(shop):
    built = shop.build(GROUP + "slurm { MaxNodeCount = 20 }")
    assert "PartitionName=p Nodes=v" in built.lines("head/etc/slurm/slurm.conf")


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (GROUP, "slurm-name-undefined"),
        (SLURM + "group v { feature = f }", "unknown-feature"),
        (GROUP + "on v { features = [f] }", "cycle"),
        (SLURM + "group v { feature = f, hosts = work }\non n1 { features = f }", "unknown-field"),
        (SLURM + "group v { feature = unset }", "missing-field"),
    ],
)
def test_a_faulty_group_is_one_finding(shop, text, rule):
    assert shop.finding(text).rule == rule


def test_a_node_that_gains_the_feature_joins_the_partition():
    sites = (GROUP + f"on {hosts} {{ features = [f] }}" for hosts in ("n1", "n[1-2]"))
    changes = changes_between(*sites)[2]
    assert sorted((each.name, each.new) for each in changes) == [
        ("Features", "f"),
        ("Nodes", "n[1-2]"),
    ]
