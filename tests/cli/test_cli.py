"""The command line, as a process."""

import json
import os
import pty
import subprocess
import sys
from itertools import cycle

import pytest

import hacfg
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


def test_help_and_the_version_load_no_library():
    script = """if True:
        import contextlib, re, sys
        from hacfg.cli import _parser, main
        commands = re.findall(r"^    (\\w+)", _parser().format_help(), re.MULTILINE)
        for arguments in (["--help"], ["--version"], *([each, "--help"] for each in commands)):
            with contextlib.suppress(SystemExit):
                main(arguments)
        sys.exit(" ".join({"lark", "attr", "attrs", "cattrs"} & sys.modules.keys()) or 0)
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "usage: hacfg build" in done.stdout
    assert "usage: hacfg completion" in done.stdout


def _unread():
    reader, writer = os.pipe()
    os.close(reader)
    return writer


BREAKS = {
    "unread": lambda number: os.dup2(_unread(), number),
    "full": lambda number: os.dup2(os.open("/dev/full", os.O_WRONLY), number),
    "closed": os.close,
}
PRINTERS = [
    "--help",
    "--version",
    "build site.hac",
    "check site.hac --format json",
    "lint out",
    "plan site.hac --against ./out",
    "why site.hac head1 ClusterName",
    "explain --all",
    "import out",
]


def broken(folder, command, how, number):
    return subprocess.run(
        [sys.executable, "-m", "hacfg", *command.split()],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        preexec_fn=lambda: BREAKS[how](number),
    )


@pytest.mark.parametrize(
    ("command", "how"),
    [*zip(PRINTERS, cycle(BREAKS)), ("--help", "full"), ("explain --all", "unread")],
)
def test_standard_output_cannot_be_written(shop, command, how):
    shop.build(SLURM)
    done = broken(shop.folder, command, how, 1)
    reason = {"full": "No space left on device", "closed": "Bad file descriptor"}.get(how)
    if reason:
        assert done.returncode == 2
        assert done.stderr.endswith(f"hacfg: cannot write to standard output: {reason}\n")
    else:
        assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize(("how", "status"), [("unread", 141), ("full", 0), ("closed", 0)])
def test_a_warning_that_cannot_be_shown_does_not_stop_a_build(shop, how, status):
    shop.write(SLURM + 'include "*.none"')
    done = broken(shop.folder, "build site.hac -o out", how, 2)
    assert (done.returncode, "warning" in done.stdout) == (status, False)
    assert hacfg.build(shop.site, shop.output, check=True).ok


@pytest.mark.parametrize(
    ("command", "status", "said"),
    [
        ("", 2, "Start a site"),
        ("check site", 2, "did you mean `site.hac`?"),
        ("build .", 2, "did you mean `site.hac`?"),
    ],
)
def test_a_newcomers_first_tries_say_what_would_work(shop, command, status, said):
    shop.write(SLURM)
    done = run(shop.folder, *command.split())
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True)


def test_with_no_site_it_says_how_to_start_one(tmp_path):
    assert "hacfg init" in run(tmp_path, "build", "site.hac").stderr
