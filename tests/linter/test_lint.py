"""What `lint` takes, what it assumes, and how it reports."""

import codecs
import json

import pytest

import hacfg
from tests.support.command import run
from tests.support.sites import ROOT, SLURM, SPECS

CLUSTER = """\
ClusterName=c
SlurmctldHost=head1(10.77.0.1)
ProctrackType=proctrack/linuxproc
DefMemPerCPU=1024
NodeName=n[1-4] CPUs=4 RealMemory=8192
PartitionName=all Nodes=n[1-4] Default=YES
"""
MISSPELT = CLUSTER + "KillWiat=3\n"


def lint(*paths, **options):
    return hacfg.lint(*paths, **{"slurm_version": "24.11", "htcondor_version": "24.0", **options})


def rules(result):
    return [finding.rule for finding in result.diagnostics]


@pytest.mark.parametrize("tree", sorted((ROOT / "generated").iterdir()), ids=lambda tree: tree.name)
def test_the_examples_output_has_no_finding_and_needs_no_guess(tree):
    result = hacfg.lint(tree)
    assert result.diagnostics == ()
    assert not any("inferred" in assumption for assumption in result.assumed)
    assert all(hacfg.lint(folder).diagnostics == () for folder in tree.glob("*/"))


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_nor_has_it_against_its_site(spec, tmp_path):
    assert hacfg.build(spec, tmp_path).ok
    result = hacfg.lint(tmp_path, site=spec)
    assert result.diagnostics == ()
    assert not any("--site" in skipped for skipped in result.not_checked)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("slurm.conf", "slurm.conf"),
        ("old.txt", "old.txt"),
        ("copy/slurm.conf", "copy"),
        ("a/b/slurm.conf", "a"),
        ("h/etc/slurm/slurm.conf", "h/etc/slurm"),
        ("h/etc/slurm/slurm.conf", "h/etc"),
        ("h/etc/slurm/slurm.conf", "h"),
        ("h/etc/slurm-llnl/slurm.conf", "h"),
        ("hosts/head1/etc/slurm/slurm.conf", "hosts"),
    ],
)
def test_every_kind_of_path(shop, name, path):
    file = shop.write(MISSPELT, name)
    (finding,) = lint(shop.folder / path).diagnostics
    assert (finding.rule, finding.file, finding.line) == ("unknown-option", str(file), 7)


@pytest.mark.parametrize("name", ["condor_config.local", "config.d/10-x", "pool.conf"])
def test_a_loose_htcondor_file_is_a_fragment(shop, name):
    file = shop.write("use ROLE: Execute\nNUM_CPU = 4\n", f"copy/{name}")
    assert rules(lint(file)) == rules(lint(shop.folder / "copy")) == ["unknown-option"]


def test_a_file_is_checked_with_its_includes_but_not_its_neighbours(shop):
    shop.write("Nonsense=1\n", "cgroup.conf")
    included = shop.write("KillWiat=3\n", "more.conf")
    (finding,) = lint(shop.write(CLUSTER + "Include more.conf\n", "slurm.conf")).diagnostics
    assert finding.file == str(included)


def test_nothing_outside_the_image_is_read(shop):
    outside = shop.write("Nonsense=1\n", "outside.conf")
    includes = f"Include {outside}\nInclude ../../../outside.conf\n"
    shop.write(CLUSTER + includes, "h/etc/slurm/slurm.conf")
    assert all(finding.file != str(outside) for finding in lint(shop.folder / "h").diagnostics)


def test_hosts_with_the_same_file_share_one_finding(shop):
    for host in ("n1", "n2", "n3"):
        shop.write(MISSPELT, f"hosts/{host}/etc/slurm/slurm.conf")
    (finding,) = lint(shop.folder / "hosts").diagnostics
    assert finding.hosts == ("n1", "n2", "n3")


@pytest.mark.parametrize("data", [codecs.BOM_UTF8 + MISSPELT.encode(), MISSPELT.encode("utf-16")])
def test_a_byte_order_mark_is_reported_and_the_rest_still_checked(shop, data):
    (shop.folder / "slurm.conf").write_bytes(data)
    assert rules(lint(shop.folder)) == ["syntax-error", "unknown-option"]


def test_a_site_adds_its_topology_its_releases_and_its_waivers(shop):
    pair = CLUSTER.replace("Proc", "SlurmctldHost=head2(10.77.0.2)\nStateSaveLocation=/srv/s\nProc")
    shop.write(pair, "hosts/head1.t.test/etc/slurm/slurm.conf")
    hosts, site = shop.folder / "hosts", shop.write(SLURM)
    assert rules(lint(hosts)) == []
    result = hacfg.lint(hosts, site=site)
    assert (rules(result), result.assumed) == (["state-not-shared"], ())
    assert result.diagnostics[0].span.text == "/srv/s"
    shop.write(SLURM + 'allow state-not-shared { reason = "DRBD" }')
    assert rules(hacfg.lint(hosts, site=site)) == []


def test_a_site_that_cannot_be_read_stops_the_run(shop):
    result = lint(shop.write(CLUSTER, "slurm.conf"), site=shop.write("site {"))
    assert (result.ok, rules(result)) == (False, ["syntax-error"])


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("# hacfg: ignore unknown-option\n# why\nFoo=1\nBar=2\n", ["Bar"]),
        ("Foo=1 # hacfg: ignore cycle, unknown-option\nBar=2\n", ["Bar"]),
        ("# hacfg: ignore cycle\nFoo=1\n", ["Foo"]),
        ("Foo=1\n# hacfg: ignore-file unknown-option\nBar=2\n", []),
    ],
)
def test_a_comment_ignores_a_finding(shop, text, left):
    result = lint(shop.write(CLUSTER + text, "slurm.conf"))
    assert [finding.option for finding in result.diagnostics] == left


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["slurm.conf"], 1, "assumed: Slurm"),
        (["slurm.conf", "--ignore", "unknown-option"], 0, "not checked: storage"),
        (["slurm.conf", "--ignore", "unknown-optoin"], 2, "did you mean `unknown-option`?"),
        (["slurm.conf", "--slurm-version", "latest"], 2, "not a version"),
        (["missing"], 2, "No such file"),
        (["notes"], 2, "No HTCondor, Slurm or munge configuration"),
    ],
)
def test_the_command(shop, arguments, status, said):
    shop.write(MISSPELT, "slurm.conf")
    shop.write("nothing here\n", "notes/readme.txt")
    done = run(shop.folder, "lint", *arguments)
    assert done.returncode == status
    assert said in done.stdout + done.stderr


def test_github_annotations(shop):
    shop.write(MISSPELT, "a,b/slurm.conf")
    done = run(shop.folder, "lint", "a,b", "--slurm-version", "24.11", "--format", "github")
    (line,) = done.stdout.splitlines()
    assert line.startswith("::error file=a%2Cb/slurm.conf,line=7,col=1,title=unknown-option::")
    assert line.endswith("%0Ahelp: did you mean `KillWait`?")


def test_sarif(shop):
    shop.write(MISSPELT, "a b/slurm.conf")
    done = run(shop.folder, "lint", "a b", "--slurm-version", "24.11", "--format", "sarif")
    (sarif,) = json.loads(done.stdout)["runs"]
    (result,) = sarif["results"]
    assert [rule["id"] for rule in sarif["tool"]["driver"]["rules"]] == [result["ruleId"]]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b/slurm.conf"},
        "region": {"startLine": 7, "startColumn": 1, "endLine": 7, "endColumn": 9},
    }


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ([], 0, "  state-not-shared "),
        (["state-not-shared"], 0, "Bad:"),
        (["state-not-shard"], 2, "did you mean `state-not-shared`?"),
    ],
)
def test_explain(tmp_path, arguments, status, said):
    done = run(tmp_path, "explain", *arguments)
    assert done.returncode == status
    assert said in done.stdout + done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "DB_PASSWORD = hunter2hunter2 # old",
        "STARTD_ARGS = --password hunter2hunter2 ($Typo)",
        "MY_URL = https://me:hunter2hunter2@db.test/$(A:b-c)",
    ],
)
def test_no_finding_on_its_line_shows_a_secret(shop, line):
    shop.write(f"CONDOR_HOST = cm\n{line}\n{line}x\n", "condor_config.local")
    done = run(shop.folder, "lint", "condor_config.local")
    assert "credential-in-config" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
