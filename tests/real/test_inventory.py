"""Real Ansible and ClusterShell read the hosts and groups that were meant."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

import hacfg
from hacfg.model.hostlist import expand_all
from hacfg.output.rollout.dumper import as_yaml
from tests.support.programs import require
from tests.support.sites import Workshop

RANGES = "n[08-101,103,200-202],x[9-11],x[009-011],r[1-2,5]c[01-03,07],gpu[1-2]-ib,z[0-2],on"
SITE = f"""\
site t {{ domain = "t.test", os = debian13 }}
role all {{ hosts head1 }}
role r-x {{ hosts [{RANGES}] }}
role r_x {{ hosts other1 }}
role solo {{ hosts solo }}
role slurmd {{ hosts condor }}
role 9lives {{ hosts files1 }}
role desk {{
  os = windows
  hosts pc[1-3]
}}
role cloud {{
  dynamic = true
  hosts gate1
}}
on n[08-09] {{ os = rocky9 }}
slurm {{
  version = "24.11", controllers = head1, nodes = r-x, clients = solo + gate1
  partition batch {{ nodes = r-x }}
}}
htcondor {{ version = "24.0", managers = condor, execute = r_x + cloud, clients = desk }}
"""
NODES = set(expand_all(RANGES))
GROUPS = {
    "role_all": {"head1"},
    "role_r_x": NODES,
    "r_x": {"other1"},
    "role_solo": {"solo"},
    "role_slurmd": {"condor"},
    "role_9lives": {"files1"},
    "cloud": {"gate1"},
    "munge": NODES | {"head1", "solo", "gate1"},
    "slurmctld": {"head1"},
    "slurmd": NODES,
    "service_condor": {"condor", "other1", "gate1"},
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("inventory"))
    result = hacfg.build(shop.write(SITE), shop.output)
    assert result.ok, result.diagnostics
    return shop.output


def tool(name, *arguments, **environment):
    program = Path(sys.executable).with_name(name)
    require(program.exists(), name)
    done = subprocess.run(
        [program, *arguments],
        env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", **environment},
        input="",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "[WARNING]" not in done.stderr
    return done.stdout


def test_ansible_has_every_group_and_a_dynamic_role_takes_hosts(tree, tmp_path):
    (tmp_path / "own").write_text("[cloud]\nvm7\n")
    sources = ("-i", tree / "inventory.yml", "-i", tmp_path / "own")
    listed = json.loads(tool("ansible-inventory", *sources, "--list", HOME=str(tmp_path)))

    def members(name):
        group = listed.get(name, {})
        return set(group.get("hosts", ())).union(*map(members, group.get("children", ())))

    joined = {name: GROUPS[name] | {"vm7"} for name in ("cloud", "service_condor")}
    assert {name: members(name) for name in GROUPS} == GROUPS | joined
    assert members("hacfg_hosts") == members("all") - {"files1"}
    assert "pc1" not in members("all")
    variables = listed["_meta"]["hostvars"]
    folders = [variables[host]["hacfg_folder"] for host in ("vm7", "gate1", "n08", "n10")]
    assert folders == ["cloud", "cloud@slurm-client", "r-x@el9", "r-x"]


def test_clustershell_has_the_same_groups(tree, tmp_path):
    (tmp_path / "groups.d").mkdir()
    (tmp_path / "groups.d/t.yaml").symlink_to(tree / "clustershell.yaml")
    (tmp_path / "groups.conf").write_text(f"[Main]\ndefault: t\nautodir: {tmp_path}/groups.d\n")
    said = tool("nodeset", "--groupsconf", tmp_path / "groups.conf", "-ll", HOME=str(tmp_path))
    found = {
        name.removeprefix("@"): set(tool("nodeset", "--expand", nodes).split())
        for name, nodes in map(str.split, said.splitlines())
    }
    assert found == GROUPS


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", lambda loader, node: ["unsafe", loader.construct_scalar(node)])


@given(st.text(max_size=50) | st.sampled_from(["No", "null", "0644", "1e3", "~", "a: {{ b }} #c"]))
def test_any_text_reads_back_and_is_no_template(text):
    value = ["unsafe", text] if "{" in text else text
    written = as_yaml({"key": text})
    assert yaml.load(written, Loader) == {"key": value}
    assert written.count("\n") == 2
    assert yaml.load(as_yaml({text: {}}), Loader) == {text: {}}


@given(st.text(min_size=1, max_size=50), st.integers(1, 200))
@example("\x00\x7f\x85\xa0\u2028\ufeff\U0001f600 {", 128)
def test_the_text_is_the_same_without_libyaml(text, length):
    require(yaml.__with_libyaml__, "libyaml")
    mapping = {"n" * length: {"n[1:2]": {}}, "a": {"b": text * 9}, "d": text}
    assert as_yaml(mapping, yaml.CSafeDumper) == as_yaml(mapping, yaml.SafeDumper)
