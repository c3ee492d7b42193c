"""Rules, the README and preflight name the same ports. tests/real has daemons confirm them."""

import re
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hacfg
from tests.support.preflight import ports_checked
from tests.support.sites import Built, Workshop

CASES = Path(__file__).with_name("cases")
# Each role has one host, so that the README's roles name hosts.
ROLES = ("head", "backup", "login", "db", "left", "right")
SITE = """
site t {{ domain = "t.test", os = debian13 }}
hardware std {{ cpus = 4, memory = 8GiB }}
{roles}
storage shared {{ path = "/shared", mounted_on = head + backup + login }}
group managing {{ hosts = {managers} }}
slurm {{
  version = "24.11", controllers = head + backup, state = "/shared/state", nodes = left + right
  clients = login
  partition all {{ nodes = left + right }}
  {slurm}
}}
htcondor {{
  version = "{version}", managers = managing, submit = login, execute = left + right + db + backup
  {htcondor}
}}
allow cores-claimed-twice {{ reason = "only the ports matter" }}
allow derived-option {{ reason = "only the ports matter" }}
"""
ACCOUNTING = 'accounting {{ hosts = db, password_file = "/etc/slurm/pw", {} }}'
# At most one of each row is drawn.
SLURM = (
    ("SlurmctldPort = 7017", 'SlurmctldPort = "7010-7012"'),
    ("SlurmdPort = 7018",),
    ("on left { Port = 7001 }", "on left + right { Port = 7001 }"),
    ("configless = true",),
    (ACCOUNTING.format("DebugLevel = info"), ACCOUNTING.format("DbdPort = 7019")),
)
HTCONDOR = (
    ("port = 9700",),
    (
        'on login { SCHEDD_ARGS = "-p 9701" }',
        'on login { SCHEDD_ARGS = "-port 9701", SCHEDD_USE_SHARED_PORT = false }',
    ),
    ('on right { STARTD_ARGS = "-p 9702" }', "on right { SHARED_PORT_PORT = 9703 }"),
    (
        "collectors = 2",
        'on managing { NEGOTIATOR_ARGS = "-p 9704" }',
        "on managing { COLLECTOR_USES_SHARED_PORT = false, SHARED_PORT_PORT = 9705 }",
    ),
    ("on login { DAEMON_LIST += [CREDD] }",),
    ('queue q { hosts = head + backup, spool = "/shared/q", auth_dir = "/shared/a" }',),
)
CANDIDATES = (
    *(6817, 6818, 6819, 7001, 7010, 7011, 7012, 7017, 7018, 7019),
    *(9618, 9619, 9620, *range(9700, 9706)),
)
# A daemon on each port that a site might use. The rules say which of those ports are taken.
PROBES = "".join(
    f"""htcondor {{
      define P{port} = '$(DEFRAG)', P{port}_ARGS = "-p {port}", DAEMON_LIST += [P{port}]
    }}\n"""
    for port in CANDIDATES
)


def lines_from(rows):
    drawn = st.tuples(*(st.sampled_from(["", *row]) for row in rows))
    return drawn.map("\n".join)


def in_readme(tree, role):
    section = tree.text("README.md").partition("## Ports to open")[2].partition("\n## ")[0]
    rows = re.findall(r"^\|[^|]*\|([^|]*)\| \*\*([0-9]+)-?([0-9]*)\*\*", section, re.MULTILINE)
    ranges = (range(int(low), int(high or low) + 1) for to, low, high in rows if f"`{role}`" in to)
    return {port for ports in ranges for port in ports}


def taken_for_rules(findings, host):
    clashes = (each for each in findings if each.rule == "port-clash" and host in each.hosts)
    return {int(each.message.split()[-1]) for each in clashes}


@settings(max_examples=30, phases=[Phase.generate])  # shrinking would take minutes
@given(
    slurm=lines_from(SLURM),
    htcondor=lines_from(HTCONDOR),
    version=st.sampled_from(["23.9", "25.0"]),
    managers=st.sampled_from(["head", "head + backup"]),
)
def test_all_three_name_the_same_ports(tmp_path_factory, slurm, htcondor, version, managers):
    shop = Workshop(tmp_path_factory.mktemp("ports"))
    roles = "\n".join(f"role {r} {{ hardware = std, hosts {r}1 {{}} }}" for r in ROLES)
    text = SITE.format(
        roles=roles, slurm=slurm, htcondor=htcondor, version=version, managers=managers
    )
    built = hacfg.build(shop.write(text), shop.output)
    assert built.ok, [each.message for each in built.diagnostics]
    tree = Built(shop.output)
    findings = shop.findings(text + PROBES)
    for role in ROLES:
        checked = ports_checked(tree.root, f"{role}1")
        assert checked
        assert in_readme(tree, role) == checked, role
        assert taken_for_rules(findings, f"{role}1") == checked, role


@pytest.mark.parametrize(
    ("case", "role", "host", "ports"),
    [
        ("own-ports", "compute", "node01", {7001}),
        ("own-ports", "login", "login1", {9618, 9700}),
        ("collector-apart", "master", "master1", {9618, 9620}),
        ("every-daemon-apart", "htc", "htc1", {9700, 9702}),
    ],
)
def test_a_daemon_with_a_port_of_its_own(shop, case, role, host, ports):
    tree = shop.build((CASES / f"{case}.hac").read_text())
    assert in_readme(tree, role) == ports_checked(tree.root, host) == ports


def test_a_range_gives_each_node_one_port(shop):
    tree = shop.build((CASES / "every-daemon-apart.hac").read_text())
    assert in_readme(tree, "work") == {7001, 7002}
    assert [ports_checked(tree.root, host) for host in ("n1", "n2")] == [{7001}, {7002}]
