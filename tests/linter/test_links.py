"""Links and backups among the files that `lint` and `import` read."""

import os

import pytest

import hacfg
from tests.support.command import run
from tests.support.importing import SMALL, import_site, write

POOL = "CONDOR_HOST = cm.example.org\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD\n"
OTHER = SMALL.replace("ClusterName=lab", "ClusterName=other")
CONF = "live/etc/slurm/slurm.conf"


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def imported(path):
    return import_site([path], path.parent / "site.hac", "24.0", "24.11")


@pytest.mark.parametrize("given", ["live", "live/etc", "live/etc/slurm"])
@pytest.mark.parametrize("linked", [CONF, "live/etc/slurm"])
def test_an_absolute_link_is_followed_inside_the_image(tmp_path, given, linked):
    shared = tmp_path / "shared"
    write(shared, OTHER)
    write(tmp_path / "live" / shared.relative_to("/"), SMALL)
    link(tmp_path / linked, shared / "slurm.conf" if linked == CONF else shared)
    if linked == given:  # a path that is given is this machine's
        assert "site other" in imported(tmp_path / given).text
    else:
        result = imported(tmp_path / given)
        assert "site lab" in result.text
        assert not any("not imported" in note for note in result.notes)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("{}/elsewhere/slurm.conf", "is not in the copy"),
        ("../../../elsewhere/slurm.conf", "is outside the paths given"),
        ("slurm.conf", "leads round in a circle"),
    ],
)
@pytest.mark.parametrize("command", ["lint", "import"])
def test_a_link_that_leaves_the_image_is_named_and_not_followed(tmp_path, command, target, reason):
    write(tmp_path / "elsewhere", OTHER)
    link(tmp_path / CONF, target.format(tmp_path))
    done = run(tmp_path, command, "live")
    assert done.returncode == 2
    assert f"{CONF}: it is a link to {target.format(tmp_path)}, which {reason}" in done.stderr


def test_hosts_of_one_folder_may_share_a_file(tmp_path):
    write(tmp_path / "common", SMALL + "KillWiat=3\n")
    link(tmp_path / "ctl/etc/slurm/slurm.conf", "../../../common/slurm.conf")
    assert "unknown-option" in [each.rule for each in hacfg.lint(tmp_path).diagnostics]


def test_a_loose_folders_link_out_is_followed_and_said(tmp_path):
    write(tmp_path / "elsewhere", SMALL)
    link(tmp_path / "live/slurm.conf", "../elsewhere/slurm.conf")
    result = hacfg.lint(tmp_path / "live")
    assert any("elsewhere/slurm.conf, to which a link leads" in each for each in result.assumed)
    assert not any("slurm.conf" in each for each in result.not_checked)
    assert any("elsewhere/slurm.conf" in each for each in imported(tmp_path / "live").notes)


@pytest.mark.parametrize("folder", ["live/etc/condor", "live"])
@pytest.mark.parametrize("name", ["config.d/99-site.conf", "99-site.conf"])
def test_a_drop_in_that_leads_nowhere_is_named(tmp_path, folder, name):
    write(tmp_path / folder, {"condor_config.local": POOL})
    link(tmp_path / folder / name, "/cluster/99-site.conf")
    result = imported(tmp_path / "live")
    assert any("99-site.conf" in note for note in result.notes)
    assert (
        sum(note.count("no option names") + note.count("is a link") for note in result.notes) == 1
    )
    assert bool(result.plan.changes) == name.startswith("config.d")


def test_a_drop_in_that_is_masked_sets_nothing(tmp_path):
    write(tmp_path, {"live/etc/condor/condor_config.local": POOL})
    link(tmp_path / "live/etc/condor/config.d/10-off.conf", os.devnull)
    assert not imported(tmp_path / "live").plan.changes


@pytest.mark.parametrize("ending", [".bak", "~", ".orig", ".rpmnew", ".2024-05-01", ".1"])
def test_a_backup_beside_the_real_file_is_not_read(tmp_path, ending):
    files = {
        "condor_config.local": POOL,
        f"condor_config.local{ending}": POOL + "MAX_JOBS_RUNNING = 77\n",
        "slurm.conf": SMALL,
        f"cgroup.conf{ending}": "ConstrainSwapSpace=yes\n",
    }
    result = imported(write(tmp_path / "live", files))
    assert "MAX_JOBS_RUNNING" not in result.text
    assert "ConstrainSwapSpace" not in result.text
    assert sum("looks like a backup" in note for note in result.notes) == 2
    named = hacfg.lint(*(tmp_path / "live").iterdir())
    assert sum("looks like a backup" in each for each in named.not_checked) == 2


def test_a_backup_in_config_d_is_read_as_htcondor_reads_it(tmp_path):
    files = {"condor_config.local": POOL, "config.d/10-a.conf.bak": "MAX_JOBS_RUNNING = 77\n"}
    assert "MAX_JOBS_RUNNING" in imported(write(tmp_path / "live", files)).text
