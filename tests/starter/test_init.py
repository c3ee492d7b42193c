"""A new site builds with no finding, and nothing that was there is lost."""

import io
import subprocess
from contextlib import redirect_stdout

import pytest

import hacfg
from hacfg.cli import main
from tests.support.command import run


@pytest.mark.parametrize("ha", ["--ha", "--no-ha"])
@pytest.mark.parametrize("scheduler", ["htcondor", "slurm", "both"])
def test_a_new_site_builds_clean(tmp_path, scheduler, ha):
    with redirect_stdout(io.StringIO()):
        assert main(["init", str(tmp_path), "--scheduler", scheduler, ha]) == 0
    assert main(["fmt", "--check", str(tmp_path)]) == 0
    result = hacfg.build(tmp_path / "site.hac", tmp_path / "out", strict=True)
    assert (result.ok, result.diagnostics) == (True, ())
    names = {path.rpartition("/")[2] for path in result.written}
    assert ("slurm.conf" in names) == (scheduler != "htcondor")
    assert ("condor_config.local" in names) == (scheduler != "slurm")
    assert ("ha.conf" in names) == (scheduler != "slurm" and ha == "--ha")


def test_git_takes_the_output_and_no_secret(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    for command in ("init", "build site.hac", "keys site.hac --dir secrets"):
        assert run(tmp_path, *command.split()).returncode == 0
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    files = subprocess.run(listing, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    tops = {path.partition("/")[0] for path in files.split()}
    assert tops == {".github", ".gitignore", "generated", "site.hac"}


def test_nothing_is_overwritten(tmp_path):
    for name in (".gitignore", ".gitlab-ci.yml"):
        (tmp_path / name).write_text("mine")
    done = run(tmp_path, "init", "--ci", "gitlab")
    assert "Add `/secrets/` to .gitignore" in done.stdout
    assert {(tmp_path / name).read_text() for name in (".gitignore", ".gitlab-ci.yml")} == {"mine"}
    site = (tmp_path / "site.hac").read_text()
    again = run(tmp_path, "init", "--scheduler", "slurm")
    assert (again.returncode, (tmp_path / "site.hac").read_text()) == (2, site)
    assert not (tmp_path / ".github").exists()
