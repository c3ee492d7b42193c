"""`hacfg import` as a command, and on both schedulers together."""

import shutil
from unittest.mock import Mock

import pytest

import hacfg
from hacfg.compiler import compile_site
from hacfg.importer import attempt, literals, originals
from hacfg.importer.attachments import Attachments
from hacfg.importer.document import Block, Line, Setting, laid_out
from hacfg.importer.hostsets import HostSets
from tests.support.command import run
from tests.support.importing import GROWN, SMALL, differences, import_site, says, write
from tests.support.sites import SLURM, SPECS

POOL = """\
CONDOR_HOST = ctl
DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, SCHEDD
MAX_JOBS_RUNNING = 500
"""


def test_the_site_that_it_writes_builds_and_has_nothing_to_plan(tmp_path):
    write(tmp_path / "old", GROWN)
    done = run(tmp_path, "import", "old", "-o", "site.hac", "--slurm-version", "24.11")
    assert done.returncode == 0, done.stderr
    assert "no difference from the files" in done.stdout
    assert "the hosts run debian12" in done.stdout
    assert run(tmp_path, "build", "site.hac").returncode == 0
    assert "No change" in run(tmp_path, "plan", "site.hac", "--against", "./old").stdout


def test_without_a_name_only_the_site_goes_to_standard_output(shop):
    done = run(write(shop.folder, SMALL), "import", "slurm.conf")
    assert hacfg.check(shop.write(done.stdout)).ok
    assert "Assumptions" in done.stderr


TWO_SWITCHES = "SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[3-4]\n"
NATIVE = {
    "old/slurm.conf": SMALL + "TopologyPlugin=topology/tree\n",
    "old/topology.conf": TWO_SWITCHES,
}


@pytest.mark.parametrize(("site", "folder"), [("site.hac", "files"), ("test.hac", "test-files")])
def test_a_site_builds_once_the_imported_files_are_gone(tmp_path, site, folder):
    done = run(write(tmp_path, NATIVE), "import", "old", "-o", site)
    assert "no difference from the files" in done.stdout, done.stderr
    assert (tmp_path / folder / "topology.conf").read_text() == TWO_SWITCHES
    shutil.rmtree(tmp_path / "old")
    assert hacfg.check(tmp_path / site).ok


def test_a_file_beside_the_site_is_replaced_only_by_force(tmp_path):
    write(tmp_path, {**NATIVE, "files/topology.conf": "# mine"})
    done = run(tmp_path, "import", "old", "-o", "site.hac")
    assert (done.returncode, (tmp_path / "site.hac").exists()) == (2, False)
    assert (tmp_path / "files/topology.conf").read_text() == "# mine"
    assert run(tmp_path, "import", "old", "-o", "site.hac", "--force").returncode == 0
    assert (tmp_path / "files/topology.conf").read_text() == TWO_SWITCHES


def test_nothing_is_left_if_one_file_cannot_be_written(tmp_path):
    (write(tmp_path, NATIVE) / "site.hac").mkdir()
    assert run(tmp_path, "import", "old", "-o", "site.hac", "--force").returncode == 2
    assert sorted(each.name for each in tmp_path.iterdir()) == ["old", "site.hac"]


def test_on_standard_output_the_files_that_a_site_needs_are_named(tmp_path):
    done = run(write(tmp_path, NATIVE), "import", "old")
    assert "builds beside files/topology.conf, which only `-o SITE` writes" in done.stderr
    assert [each.name for each in tmp_path.iterdir()] == ["old"]


def test_an_existing_site_is_replaced_only_by_force(tmp_path):
    write(tmp_path, {"slurm.conf": SMALL, "site.hac": "# mine"})
    assert run(tmp_path, "import", ".", "-o", "site.hac").returncode == 2
    assert (tmp_path / "site.hac").read_text() == "# mine"
    assert run(tmp_path, "import", ".", "-o", "site.hac", "--force").returncode == 0
    assert (tmp_path / "site.hac").read_text().startswith("site lab")


@pytest.mark.parametrize(
    ("path", "output"),
    [
        ("old", "old/slurm.conf"),
        ("old", "old/job_submit.lua"),
        ("old/slurm.conf", "old/nodes.conf"),
        ("old/slurm.conf", "alias/nodes.conf"),
    ],
)
def test_an_input_is_never_replaced(tmp_path, path, output):
    write(tmp_path / "old", {**GROWN, "job_submit.lua": "return 0"})
    (tmp_path / "alias").symlink_to("old")
    before = (tmp_path / output).read_bytes()
    done = run(tmp_path, "import", path, "-o", output, "--force")
    assert (done.returncode, (tmp_path / output).read_bytes()) == (2, before)
    assert "among the files to import" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["missing"], "No such file"),
        (["slurm.conf", "--slurm-version", "20.11"], "cannot build for Slurm 20.11"),
        (["slurm.conf", "-o", "no/folder/site.hac"], "no/folder/site.hac"),
        (["munge"], "munge's options alone"),
    ],
)
def test_what_cannot_be_done_gets_the_reason(tmp_path, arguments, reason):
    write(tmp_path, {"slurm.conf": SMALL, "munge": 'OPTIONS="--num-threads=4"'})
    done = run(tmp_path, "import", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert reason in done.stderr


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_importing_what_an_example_builds_gives_the_same_again(tmp_path, spec):
    assert hacfg.build(spec, tmp_path).ok
    result = import_site([tmp_path], "again.hac")
    assert result.builds
    assert differences(result) == []


def test_hosts_in_the_middle_of_an_upgrade_keep_their_releases(shop):
    shop.build(SLURM + 'on n[1-2] { slurm_version = "24.05" }')
    result = import_site([shop.output], "again.hac")
    assert says(result, 'version = "24.11"', 'slurm_version = "24.05"')
    assert differences(result) == []


def test_a_dynamic_role_keeps_its_release_of_slurm(shop):
    cloud = 'role cloud { dynamic = true, slurm_version = "24.05" }'
    shop.build(SLURM.replace("clients = login", "clients = login + cloud") + cloud)
    result = import_site([shop.output], "again.hac")
    assert says(result, 'slurm_version = "24.05"')
    assert differences(result) == []


def test_a_right_first_draft_is_compiled_and_planned_once(shop, monkeypatch):
    shop.build(SLURM + 'htcondor { version = "24.0", managers = head, submit = login }')
    spies = {
        "compile": (attempt, "compile_source"),
        "plan": (attempt, "plan_against_files"),
        "read": (originals, "Discovery"),
        "lint": (originals, "check_deployment"),
    }
    mocks = {key: Mock(wraps=getattr(*target)) for key, target in spies.items()}
    for key, target in spies.items():
        monkeypatch.setattr(*target, mocks[key])
    assert differences(import_site([shop.output], "again.hac")) == []
    counts = {key: mock.call_count for key, mock in mocks.items()}
    assert counts == {"compile": 1, "plan": 1, "read": 1, "lint": 1}


@pytest.mark.parametrize("padding", ["a", "a" * 50], ids=["on one line", "spread"])
def test_a_finding_leads_back_to_its_statement_in_the_formatted_text(padding):
    wrong = Setting("memory", "plenty")
    features = Setting("features", f"[{padding}, {padding}b]")
    blocks = [
        Block("site lab", [Setting("os", "el9")], comments=["One, two"]),
        Block("role work", [features, Line("hosts n1")]),
        Block("hardware std", [Setting("cpus", "4"), wrong]),
    ]
    tried = attempt.Attempt(laid_out(blocks), None, Attachments())
    (finding,) = (each for each in tried.compiled.findings if each.rule == "wrong-type")
    assert tried.item_at(finding) is wrong
    assert "plenty" in tried.text.split("\n")[finding.line - 1]


def test_both_schedulers_share_one_topology(tmp_path):
    write(tmp_path, {"slurm/slurm.conf": SMALL, "condor/condor_config.local": POOL})
    result = import_site([tmp_path / "slurm", tmp_path / "condor"], "site.hac")
    assert result.builds
    assert says(result, "controllers = controller", "managers = controller")
    assert result.text.count("hosts ctl") == 1


@pytest.mark.parametrize("text", ["a b", 'a"b', "a'b", "${x}", "'''\"${x}\\", "unset", "#"])
def test_text_stays_text(shop, text):
    site = SLURM + f"allow unknown-option {{ reason = {literals.word(text)} }}"
    (allow,) = compile_site(shop.write(site)).site.allows
    assert allow.reason == text


@pytest.mark.parametrize(
    ("hosts", "expression"),
    [
        ("n1 n2 n3 n4 g1 g2", "work"),
        ("n1 n2 n3 n4", "n[1-4]"),
        ("g1 g2 ctl", "gpu + ctl"),
        ("n2", "n2"),
        ("", "[]"),
    ],
)
def test_a_set_of_hosts_gets_its_simplest_name(hosts, expression):
    sets = HostSets({"work": ["n1", "n2", "n3", "n4", "g1", "g2"], "gpu": ["g1", "g2"]})
    assert sets.simplest(hosts.split(), ()) == expression
