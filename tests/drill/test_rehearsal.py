"""What a rehearsal decides before it boots anything, and how it judges what it sees."""

import json
from unittest.mock import Mock

import pytest

import hacfg
from hacfg.cli import main
from hacfg.drill.duties import PoolDuties, SlurmDuties
from hacfg.drill.errors import DrillSetupError, Failed
from hacfg.drill.hosts import seat
from hacfg.drill.rehearsal import Request, limits, long_job, rehearse, watching
from hacfg.drill.rehearsal.selection import select_both
from hacfg.drill.rehearsal.trees import TREE, Trees
from hacfg.output.listing import read_manifest
from tests.support.drill import NoProgress, built_site
from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, ROOT, SLURM, compiled_of

POOL = (ROOT / "specs/pool.hac").read_text(encoding="utf-8")


def request_for(shop, old, new):
    tree = shop.folder / "old"
    assert hacfg.build(shop.write(old), tree).ok
    return Request(compiled_of(shop.write(new)), shop.site, str(tree))


@pytest.mark.parametrize("name", ["site", "pool"])
def test_a_tree_shows_the_duties_that_its_site_declares(name):
    def as_lists(duties, *names):
        return duties and {name: getattr(duties, name).members for name in names}

    built = built_site(ROOT / f"specs/{name}.hac")
    slurm, pool = (
        SlurmDuties.of_tree(built.deployment),
        PoolDuties.of_tree(built.deployment, built.manifest),
    )
    ordered = ("controllers", "accounting")
    assert as_lists(slurm, *ordered) == as_lists(built.slurm, *ordered)
    assert pool.managers.members == built.htcondor.managers.members
    assert pool.dedicated_scheduler == built.htcondor.dedicated_scheduler
    for duty in ("hosts", "execute", "parallel", "submit"):
        assert {*getattr(pool, duty).members} == {*getattr(built.htcondor, duty).members}
    (found,), (declared,) = pool.queues, built.htcondor.queues
    assert (found.name, found.has_auth_dir) == (declared.name, declared.has_auth_dir)
    assert {*found.hosts} == {*declared.hosts}
    assert {*found.clients} == {*(declared.clients - declared.hosts)}


def test_hosts_that_join_leave_or_change_are_booted(shop):
    old = (
        SLURM.replace("nodes = work", "nodes = work + far")
        + "role far { hardware = std, hosts f[1-9] {} }"
    )
    new = old.replace("f[1-9]", "f[2-10]") + "\nslurm { on f7 { Weight = 5 } }"
    before, after = select_both(Trees.of(request_for(shop, old, new)))
    assert [host.name for host in before.hosts] == [host.name for host in after.hosts]
    assert len({host.address for host in after.hosts}) == len(after.hosts)
    has_folder = {
        a.name: (bool(b.folder), bool(a.folder))
        for b, a in zip(before.hosts, after.hosts, strict=True)
    }
    assert [has_folder[name] for name in ("f1", "f7", "f10")] == [
        (True, False),
        (True, True),
        (False, True),
    ]
    assert "f8" not in has_folder


def test_the_plan_of_the_booted_hosts_names_those_of_a_dynamic_role(shop):
    request = request_for(shop, POOL, POOL + "htcondor { MAX_DEFAULT_LOG = 20MiB }")
    trees = Trees.of(request)
    with pytest.raises(DrillSetupError, match="cannot rehearse a step by hand"):
        limits.check_no_step_is_by_hand(trees.plan)
    plan = trees.write_booted(request, *select_both(trees), shop.folder / "seat")
    limits.check_no_step_is_by_hand(plan)
    (change,) = plan.changes
    assert "worker-1" in change.hosts
    written = shop.folder / "seat" / TREE
    for name in read_manifest((written / "manifest.toml").read_bytes()).checksums:
        assert (written / name).read_bytes() == trees.new.files[name]


def test_a_tree_of_the_first_release_is_booted_with_the_sites_storage():
    site = ROOT / "tests/upgrade/sites/site.hac"
    trees = Trees.of(Request(compiled_of(site), site, str(ROOT / "tests/upgrade/hpc")))
    before, _ = select_both(trees)
    primary = next(host for host in before.hosts if host.name == "master1")
    assert [each.path for each in primary.storage] == ["/clients"]
    assert primary.folder is trees.old.manifest.folders["master"]
    assert trees.old.slurm.controllers.members == ["master1", "master2"]
    assert [host.name for host in before.databases] == ["db1"]


WINDOWS = HTCONDOR + "on n[3-4] { os = windows }\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SLURM, SLURM.replace("24.11", "25.05"), "Slurm going from 24.11 to 25.05"),
        (SLURM, SLURM.replace("debian13", "el9"), "os going from debian13 to el9"),
        (SLURM, SLURM.replace("10.77.1.[1-4]", "10.77.3.[1-4]"), "the new address"),
        (WINDOWS, WINDOWS + "htcondor { on n3 { MAX_STARTD_LOG = 5MiB } }", "reaches no host"),
    ],
    ids=["release", "system", "address", "windows"],
)
def test_what_it_cannot_rehearse_is_refused(shop, old, new, message):
    with pytest.raises(DrillSetupError, match=message):
        rehearse(request_for(shop, old, new), NoProgress())


def test_native_files_are_refused(shop):
    request = request_for(shop, SLURM, SLURM)
    (shop.folder / "old/manifest.toml").unlink()
    with pytest.raises(DrillSetupError, match=r"has no manifest\.toml"):
        rehearse(request, NoProgress())


def test_a_missing_ansible_is_named_with_its_extra(monkeypatch):
    monkeypatch.setattr(seat.shutil, "which", lambda name, **_: name == "ssh")
    with pytest.raises(DrillSetupError, match="needs `ansible-playbook`") as refusal:
        seat.check_programs()
    assert refusal.value.help == "pip install 'hacfg[drill]'"


def test_a_commit_is_found_by_the_output_folder(tmp_path, monkeypatch, capsys):
    Repository(tmp_path, SLURM)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hacfg.drill.hosts.namespaces.check_privileges", lambda: None)
    monkeypatch.setattr("signal.signal", Mock())
    assert main(["drill", "site.hac", "--against=HEAD", "--format=json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["hosts"], result["rehearsal"]["changes"]) == ([], 0)
    assert main(["drill", "site.hac", "--against=HEAD", "-o", "else/where"]) == 2
    assert "HEAD has no else/where, so there is nothing to boot" in capsys.readouterr().err
    assert main(["drill", "site.hac", "-o", "generated/t"]) == 2


@pytest.mark.parametrize(
    ("is_to_drain", "is_drained", "is_killed", "failure"),
    [
        (False, False, False, None),
        (True, True, False, None),
        (False, False, True, "was killed, though it was to go on"),
        (True, True, True, "was killed, though the rollout was to wait for it"),
        (True, False, False, "did not wait for it"),
        (False, True, False, "waited for the job on n1, though it was to go on"),
    ],
)
def test_a_long_job_is_held_to_the_plan(monkeypatch, is_to_drain, is_drained, is_killed, failure):
    monkeypatch.setattr(long_job, "_LINGER", 0)
    host = Mock()
    host.name = "n1"
    job = long_job.LongJob([host])
    job.is_to_drain, command = is_to_drain, job.script.partition(";")[0].split()
    host.processes.return_value = {7: command}
    job.follow(lambda: is_drained)
    host.processes.return_value = {8 if is_killed else 7: command}  # it was started again
    job.follow(lambda: is_drained)
    if failure:
        with pytest.raises(Failed, match=failure):
            job.check_fate()
    else:
        job.check_fate()


def test_a_service_is_away_while_none_of_its_hosts_answers(monkeypatch):
    clock, hosts = Mock(), [Mock(), Mock()]
    monkeypatch.setattr(watching, "time", clock)
    probe = watching.Probe("slurmctld", hosts, "squeue")
    for second, answers in enumerate(["ab", "b", "", "", "a", "", "b", ""], start=1):
        clock.monotonic.return_value = second
        for name, host in zip("ab", hosts, strict=True):
            host.attempt.return_value = name in answers
        probe()
    clock.monotonic.return_value = 9
    outage = probe.outage()
    assert (outage.seconds, outage.longest, outage.probes) == (4, 2, 8)


@pytest.mark.parametrize(
    ("more", "replaces"), [("submit += n1", True), ("MAX_JOBS_RUNNING = 77", False)]
)
def test_the_plans_command_may_replace_a_token_that_the_change_replaces(shop, more, replaces):
    old = HTCONDOR + "htcondor { submit = login }\n"
    plan = Trees.of(request_for(shop, old, old + f"htcondor {{ {more} }}")).plan
    assert ("hacfg_replace_keys=true" in plan.playbook) == replaces
