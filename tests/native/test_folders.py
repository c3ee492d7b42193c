"""Which hosts share a folder, and that folders keep their names."""

import re
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hacfg
from hacfg.compiler import compile_site
from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, ROOT, SLURM, Built

SITE = (ROOT / "specs/site.hac").read_text(encoding="utf-8")
KEYTAB_ON_N1 = 'secret "/etc/krb5.keytab" { hosts = n1 }'
ONE_EXECUTES = HTCONDOR.replace("execute = work", "execute = n1")


@pytest.mark.parametrize(
    ("site", "host", "folder"),
    [
        (SLURM + "on n1 { os = rocky9 }", "n1", "work@el9"),
        (SLURM + "on n1 { os = ubuntu24, switch = s }\non work { switch = s }", "n1", "work"),
        (SLURM + "slurm { accounting { hosts = head2 } }", "head2", "head@accounting"),
        (SLURM + "munge { on n1 { threads = 3 } }", "n1", "work@n1"),
        (HTCONDOR + "htcondor { on n[1-2] { START = false } }", "n1", "work@n1-2"),
        (HTCONDOR + "htcondor { on n[1-2] { START = false } }", "n3", "work"),
        (HTCONDOR + "htcondor { on n[1,3-4] { START = false } }", "n2", "work@n2"),
        (HTCONDOR + "htcondor { on n[1-4] { START = false } }", "n1", "work"),
        (HTCONDOR + "htcondor { on n1 { RANK = 1 } }\non n[1-2] { os = el9 }", "n1", "work@el9+n1"),
        (HTCONDOR + KEYTAB_ON_N1, "n1", "work@n1"),
        (HTCONDOR + KEYTAB_ON_N1.replace("n1", "login1"), "login1", "login"),
        (ONE_EXECUTES + KEYTAB_ON_N1.replace("n1", "work"), "n1", "work"),
        (ONE_EXECUTES + KEYTAB_ON_N1.replace("n1", "work"), "n2", "work@no-execute"),
        (HTCONDOR + "group g { hosts = n1 }\nhtcondor { on g { RANK = 1 } }", "n1", "work@g"),
        (HTCONDOR + "hardware big { cpus = 9 }\non n1 { hardware = big }", "n1", "work@big"),
        (HTCONDOR + "htcondor { submit = n1 }\non n1 { os = el9 }", "n1", "work@submit+el9"),
        (HTCONDOR + "htcondor { clients = login1 }", "login1", "login"),
    ],
)
def test_a_folder_is_named_after_what_makes_it_differ(shop, site, host, folder):
    assert shop.build(site).folders[host] == folder


def test_a_role_without_duties_has_no_folder(shop):
    assert set(shop.build(HTCONDOR).manifest["folders"]) == {"head", "work"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("master[1-2] { address = 10.77.0.[11-12]", "master[1-3] { address = 10.77.0.[11-13]"),
        ("hosts db1 {", "hosts db0\n hosts db1 {"),
        ("hosts login1 {", "hosts login0 { os = el9 }\n hosts login1 {"),
        ("hosts htc[01-32] {", "hosts a[1-99] { hardware = a100 }\n hosts htc[01-32] {"),
    ],
)
def test_adding_hosts_renames_nothing(shop, old, new):
    site = SITE.replace("nodes   = a100", "nodes = a100 & compute")
    before = shop.build(site).folders
    assert old in site
    after = shop.build(site.replace(old, new)).folders
    assert {host: after[host] for host in before} == before


LINES = [
    "hosts a1",
    "hosts a2 { os = el9 }",
    "hosts a3 { os = el8 }",
    "hosts a4 { hardware = gpu }",
    "hosts a5 { hardware = gpu, os = el9 }",
    'hosts a6 { htcondor_version = "23.0" }',
]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(LINES), min_size=1, unique=True))
def test_a_hosts_folder_does_not_depend_on_the_other_hosts(shop, lines):
    def folders(lines):
        role = "role work {\n" + "\n".join(lines) + "\n}\n"
        return shop.build(HTCONDOR + "hardware gpu { gpu { count = 1 } }\n" + role).folders

    assert folders(lines).items() <= folders(LINES).items()


def test_one_more_option_renames_no_folder(shop):
    site = """
        site p { domain = "p.example.org", os = alma9 }
        role cm { hosts cm1 }
        role ap { hosts ap1 }
        role wn { hosts wn[1-4] }
        htcondor {
          version = "24.0", managers = cm, submit = ap, execute = wn
          on wn[1-2] { START = false }
        }
    """
    before = shop.build(site).folders
    assert before["wn1"] == "wn@wn1-2"
    assert shop.build(site.replace("START", "RESERVED_DISK = 10GiB, START")).folders == before


MIXED = """
site t { domain = "t.test", os = debian13 }
hardware std { cpus = 4, memory = 8GiB }
hardware big { cpus = 8, memory = 8GiB }
role head { hosts head[1-2] }
role spare { hosts s[1-3] }
role work {
  hardware = std
  hosts n[1-4]
  hosts n5 { os = el9 }
  hosts n6 { os = ubuntu24, hardware = big }
  hosts n7 { htcondor_version = "25.0", slurm_version = "24.05" }
}
group g { hosts = n[2-3] }
htcondor { version = "24.0", managers = head, execute = work, clients = s1 }
slurm {
  version = "24.11", controllers = head1, nodes = work, configless = true
  accounting { hosts = head2 }
  partition all { nodes = work }
}
"""
SETS = ["n1", "n[1-2]", "n[3-4]", "n[1-7]", "n[4-6]", "g", "big", "work - g", "head2", "s2", "s1"]
EDITS = [
    "htcondor { on HOSTS { MAX_DEFAULT_LOG = 1GiB } }",
    "htcondor { on HOSTS { RESERVED_DISK = 10GiB, START = false } }",
    "htcondor { on HOSTS { START = false, RESERVED_DISK = 10GiB } }",
    'htcondor { on HOSTS { SPOOL = "/srv/spool" } }',
    'htcondor { SPOOL = "/srv/spool", LOG = "/srv/log" }',
    "slurm { on (HOSTS) & work { Weight = 5 } }",
    'slurm { AuthInfo = "socket=/run/m/s", SlurmdLogFile = "/dev/null" }',
    "munge { on HOSTS { threads = 3 } }",
    "munge { on HOSTS { listen_backlog = 2048, threads = 3 } }",
    'file "/etc/motd" { source = "motd", hosts = HOSTS }',
    'file "/etc/logrotate.d/slurmd" { source = "motd", hosts = HOSTS }',
    'secret "/etc/krb5.keytab" { hosts = HOSTS }',
]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(EDITS), st.sampled_from(SETS)),
        min_size=1,
        max_size=4,
        unique_by=lambda edit: edit[0],
    )
)
def test_a_folders_name_does_not_depend_on_options_or_files(shop, edits):
    shop.write("hello\n", "motd")
    blocks = [text.replace("HOSTS", hosts) for text, hosts in edits]
    names = defaultdict(set)
    for some in (*(blocks[:count] for count in range(len(blocks) + 1)), blocks[:0:-1]):
        folders = compile_site(shop.write(MIXED + "\n".join(some))).folders
        assert folders or any("slurm { on" in block for block in some)  # it may hold no node
        for folder in folders or ():
            names[frozenset(folder.hosts)].add(folder.name)
    assert [each for each in names.values() if len(each) > 1] == []


def test_a_group_that_grows_renames_nothing(shop):
    site = HTCONDOR + "group g { hosts = n1 }\nhtcondor { on g { RANK = 1 } }"
    grown = shop.build(site.replace("hosts = n1", "hosts = n[1-3]")).folders
    assert (grown["n1"], grown["n4"]) == ("work@g", "work")


def test_a_long_range_gives_a_short_name(shop):
    odd = ",".join(map(str, range(1, 99, 2)))
    site = HTCONDOR + f"role work {{ hosts m[1-99] }}\nhtcondor {{ on m[{odd}] {{ RANK = 1 }} }}"
    assert re.fullmatch(r"work@m1_3_5_[0-9_]{24}-[0-9a-f]{8}", shop.build(site).folders["m1"])


def test_a_folder_of_another_name_is_no_change_and_a_plain_build_renames_it(tmp_path):
    repository = Repository(tmp_path, HTCONDOR + "htcondor { on n[1-2] { START = false } }")
    tree = Built(tmp_path / "generated/t")
    wanted = tree.snapshot()
    (tree.root / "work@n1-2").rename(tree.root / "work@start")
    earlier = tree.text("manifest.toml").replace("work@n1-2", "work@start")
    (tree.root / "manifest.toml").write_text(earlier)
    plan = repository.plan("--against=generated/t")
    assert (plan.changes, [note for note in plan.notes if "manifest" in note]) == ([], [])
    assert hacfg.build(repository.site, tree.root).diagnostics == ()
    assert tree.snapshot() == wanted
    assert not (tree.root / "work@start").exists()


def test_changing_one_max_time_changes_one_line(shop):
    before = shop.build(SITE).snapshot()
    after = shop.build(SITE.replace("MaxTime = 12h", "MaxTime = 6h")).snapshot()
    checksums = {"manifest.toml"}
    changed = {path for path in before if before[path] != after[path]} - checksums
    assert {path.split("/", 1)[-1] for path in changed} == {"etc/slurm/slurm.conf", "preflight.sh"}
    for path in changed:
        pairs = zip(before[path].splitlines(), after[path].splitlines(), strict=True)
        (line,) = (new for old, new in pairs if old != new)
        if path.endswith("slurm.conf"):  # the script's line has its checksum
            assert line == b"PartitionName=gpu Nodes=gpu[01-04] MaxTime=06:00:00"
