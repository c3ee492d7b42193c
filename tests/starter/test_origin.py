"""The job that `init` writes installs the hacfg that wrote it."""

import json
import shlex
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from hacfg import starter
from hacfg.starter import origin

COMMIT = {"vcs_info": {"commit_id": "abc123"}}
WHEEL = "hacfg-1.0-py3-none-any.whl"


@pytest.fixture
def installed_from(monkeypatch):
    def install(url, **noted):
        text = url and json.dumps({"url": url, **noted})
        found = SimpleNamespace(read_text=lambda _: text)
        monkeypatch.setattr(origin, "distribution", lambda _: found)
        return origin.own_origin()

    return install


def git(folder, *arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@t.test", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """With a copy of its package elsewhere, as pip makes."""
    for top in ("my clone", "installed"):
        (tmp_path / top / "hacfg").mkdir(parents=True)
        (tmp_path / top / "hacfg/__init__.py").write_text("one\n")
    monkeypatch.setattr(origin, "_PACKAGE", tmp_path / "installed/hacfg")
    for step in ("init -q", "add .", "commit -qm one"):
        git(tmp_path / "my clone", *step.split())
    return tmp_path / "my clone"


@pytest.mark.parametrize(
    ("url", "noted", "wanted", "need"),
    [
        ("https://t.test/h.git", COMMIT, "git+https://t.test/h.git@abc123", ""),
        ("https://ann:pw@t.test/h.git", COMMIT, "git+https://t.test/h.git@abc123", "credentials"),
        ("https://tok@t.test/h.git", COMMIT, "git+https://t.test/h.git@abc123", "credentials"),
        ("ssh://git@t.test/h.git", COMMIT, "git+ssh://git@t.test/h.git@abc123", "ssh key"),
        (
            "https://t.test/all.git",
            {**COMMIT, "subdirectory": "h"},
            "git+https://t.test/all.git@abc123#subdirectory=h",
            "",
        ),
        (f"https://t.test/{WHEEL}", {}, f"https://t.test/{WHEEL}", ""),
        (f"https://t.test/{WHEEL}?token=pw", {}, f"https://t.test/{WHEEL}", "credentials"),
        (f"file:///srv/{WHEEL}", {}, f"hacfg @ file:///srv/{WHEEL}", "must see"),
        ('file:///srv/$(x)`y`"{z}', {}, "hacfg @ file:///srv/%24%28x%29%60y%60%22%7Bz%7D", "see"),
        (None, {}, origin.PLACEHOLDER, "name the git URL"),
    ],
)
def test_the_job_installs_what_pip_noted(installed_from, url, noted, wanted, need):
    found = installed_from(url, **noted)
    assert [need in each for each in found.needs] == ([True] if need else [])
    assert "pw" not in repr(found)
    choices = starter.Choices(name="a", htcondor=True, slurm=False, ha=False)
    github, gitlab = (
        yaml.safe_load(starter.files_for(choices, ci, found.requirement)[path])
        for ci, path in starter.JOBS.items()
    )
    lines = github["jobs"]["plan"]["steps"][1]["run"], gitlab["hacfg"]["before_script"][0]
    assert [shlex.split(line)[1:] for line in lines] == [["install", wanted]] * 2


@pytest.mark.parametrize(
    ("remote", "wanted"),
    [("https://t.test/h.git",) * 2, ("git@t.test:hpc/h.git", "ssh://git@t.test/hpc/h.git")],
)
def test_a_clone_is_installed_from_a_remote_that_has_it(installed_from, clone, remote, wanted):
    commit = git(clone, "rev-parse", "HEAD")
    git(clone, "remote", "add", "origin", remote)
    assert installed_from(clone.as_uri()).requirement == f"hacfg @ git+{clone.as_uri()}@{commit}"
    git(clone, "update-ref", "refs/remotes/origin/main", commit)
    found = installed_from(clone.as_uri())
    assert found.requirement == f"git+{wanted}@{commit}"
    assert not any("differs" in need for need in found.needs)


def test_a_clone_that_has_moved_on_is_pointed_out(installed_from, clone):
    (clone / "hacfg/__init__.py").write_text("two\n")
    git(clone, "commit", "-qam", "two")
    assert "differs" in installed_from(clone.as_uri()).needs[-1]
