"""tests/upgrade/ holds a site and the tree that an earlier release built. Never rebuild it."""

import shutil

import pytest

import hacfg
from tests.support.repository import Repository
from tests.support.sites import ROOT, SLURM, Built


@pytest.fixture
def earlier(tmp_path):
    repository = Repository(tmp_path, SLURM)
    shutil.rmtree(tmp_path / "generated")
    shutil.copytree(ROOT / "tests/upgrade/hpc", tmp_path / "generated/hpc")
    shutil.copy(ROOT / "tests/upgrade/site.hac", repository.site)
    repository.git("add", "--all")
    repository.git("commit", "--quiet", "--message=An earlier release")
    return repository


def test_a_plain_build_upgrades_the_tree(earlier):
    tree, fresh = earlier.folder / "generated/hpc", earlier.folder / "fresh"
    assert not hacfg.build(earlier.site, tree, check=True).ok
    result = hacfg.build(earlier.site, tree, strict=True)
    assert (result.ok, result.diagnostics) == (True, ())
    assert "master/preflight.sh" in result.written
    hacfg.build(earlier.site, fresh)
    assert Built(tree).snapshot() == Built(fresh).snapshot()


@pytest.mark.parametrize("against", ["HEAD", "generated/hpc"])
def test_a_plan_reads_the_tree(earlier, against):
    before = earlier.plan("--against", against)
    assert (before.notes, before.dangers) == ([], {})
    earlier.add("slurm { KillWait = 7 }")
    assert earlier.plan("--against", against).names == sorted([*before.names, "KillWait"])
