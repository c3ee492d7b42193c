"""Which hosts share a folder, and that folders keep their names."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.sites import HTCONDOR, ROOT, SLURM

SITE = (ROOT / "specs/site.hac").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("site", "host", "folder"),
    [
        (SLURM + "on n1 { os = rocky9 }", "n1", "work@el9"),
        (SLURM + "on n1 { os = ubuntu24, switch = s }\non work { switch = s }", "n1", "work"),
        (SLURM + "slurm { accounting { hosts = head2 } }", "head2", "head@accounting"),
        (SLURM + "munge { on n1 { threads = 3 } }", "n1", "work@munge-threads"),
        (HTCONDOR + "htcondor { on n[1-2] { START = false } }", "n1", "work@start"),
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


def test_changing_one_max_time_changes_one_line(shop):
    before = shop.build(SITE).snapshot()
    after = shop.build(SITE.replace("MaxTime = 12h", "MaxTime = 6h")).snapshot()
    checksums = {"manifest.toml", "inventory.yml"}
    changed = {path for path in before if before[path] != after[path]} - checksums
    assert {path.split("/", 1)[-1] for path in changed} == {"etc/slurm/slurm.conf", "preflight.sh"}
    for path in changed:
        pairs = zip(before[path].splitlines(), after[path].splitlines(), strict=True)
        (line,) = (new for old, new in pairs if old != new)
        if path.endswith("slurm.conf"):  # the script's line has its checksum
            assert line == b"PartitionName=gpu Nodes=gpu[01-04] MaxTime=06:00:00"
