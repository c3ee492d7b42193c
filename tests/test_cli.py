"""The command line, as a process."""

import json
import os
import pty

import pytest

from tests.support.command import run
from tests.support.sites import ROOT, SLURM, SPECS, Built

SITE = (ROOT / "specs/site.hac").read_text(encoding="utf-8")
UNSHARED = SITE.replace("/clients/slurm/state", "/var/spool/slurmctld")


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_the_committed_output_is_current(spec):
    done = run(ROOT, "build", spec, "--check", "--strict", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)) == (0, {"diagnostics": []})


def test_build_writes_under_the_current_folder_whatever_the_environment(tmp_path):
    done = run(tmp_path, "build", ROOT / "specs/site.hac", LC_ALL="C", PYTHONHASHSEED="7")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("generated/hpc: ")
    assert Built(tmp_path / "generated/hpc").snapshot() == Built(ROOT / "generated/hpc").snapshot()


def test_a_finding_as_text(shop):
    shop.write(UNSHARED.replace('"24.11"', '"23.02.7"'))
    done = run(shop.folder, "check", "site.hac")
    assert done.returncode == 1
    assert (
        done.stderr
        == """\
error[state-not-shared]: the backup controller cannot see Slurm's saved state
  --> site.hac:79:17
   |
79 |   state       = "/var/spool/slurmctld"
   |                 ^^^^^^^^^^^^^^^^^^^^^^ not under any storage
78 |   controllers = master
   |                 ------ master1 and master2 both need it
   = after a takeover master2 would start with an empty queue and kill the running jobs
  help: put it under /clients, which both mount

site.hac: 1 error
"""
    )


def test_a_finding_as_json(shop):
    shop.write(UNSHARED)
    done = run(shop.folder, "build", "site.hac", "--format", "json")
    assert (done.returncode, done.stderr) == (1, "")
    assert json.loads(done.stdout)["diagnostics"] == [
        {
            "rule": "state-not-shared",
            "severity": "error",
            "message": "the backup controller cannot see Slurm's saved state",
            "help": "put it under /clients, which both mount",
            "file": "site.hac",
            "line": 79,
            "column": 17,
            "hosts": ["master1", "master2"],
        }
    ]


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(shop, no_color, coloured):
    shop.write(UNSHARED)
    screen, terminal = pty.openpty()
    run(shop.folder, "check", "site.hac", stderr=terminal, NO_COLOR=no_color, TERM="xterm")
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"state-not-shared" in shown
    assert (b"\x1b[" in shown) == coloured


def test_a_sites_text_does_not_drive_the_terminal(shop):
    shop.write(SLURM + 'slurm { KillWait = "\x1b[2J" }')
    shown = run(shop.folder, "check", "site.hac").stderr
    assert "\x1b" not in shown
    assert r"\x1b[2J" in shown


@pytest.mark.parametrize(
    "line",
    [
        'StoragePass = "hunter2"',
        "StoragePass = hunter2!",
        "StoragePass hunter2",
        "StorgePass = hunter2",
        "StoragePwd = hunter2",
    ],
)
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_password_is_never_printed(shop, line, form):
    shop.write(SLURM + f"slurm {{ accounting {{\nhosts = head1\n{line}\n}} }}")
    done = run(shop.folder, "check", "site.hac", "--format", form)
    assert done.returncode == 1
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["check", "site.hac"], 0),
        (["check", "site.hac", "--strict"], 1),
        (["build", "site.hac", "--check"], 1),
        (["build", "missing.hac"], 2),
        (["build", "."], 2),
        (["build", "site.hac", "-o", "site.hac"], 2),
        (["build"], 2),
        ([], 2),
    ],
)
def test_exit_status(shop, arguments, status):
    shop.write(SLURM + 'include "*.none"')
    done = run(shop.folder, *arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)


def test_help_does_not_load_the_compiler(tmp_path):
    done = run(tmp_path, "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hacfg.cli" in imported
    assert not imported & {"lark", "attrs", "cattrs"}
