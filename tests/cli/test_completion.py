"""Shell completion, as real bash runs it."""

import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.command import run
from tests.support.programs import require
from tests.support.sites import ROOT

COMPLETE = """
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
function=$(complete -p hacfg | sed 's/.*-F \\([^ ]*\\).*/\\1/')
$function
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def script():
    return run(ROOT, "completion", "bash").stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bu", ["build"]),
        ("build --ch", ["--check"]),
        ("build s", ["site.hac", "sub"]),
        ("build site.hac -o s", ["sub"]),
        ("check --format s", ["sarif"]),
        ("lint sl", ["slurm.conf"]),
        ("explain state-not-sh", ["state-not-shared"]),
        ("completion ''", ["bash", "fish", "zsh"]),
    ],
)
def test_bash_offers(tmp_path, script, line, offered):
    require(shutil.which("bash"), "bash")
    (tmp_path / "sub").mkdir()
    for name in ("site.hac", "slurm.conf"):
        (tmp_path / name).touch()
    command = ["bash", "-c", script + COMPLETE, "bash", "hacfg", *shlex.split(line)]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (sorted(said.stdout.split()), said.stderr) == (offered, "")


@pytest.mark.parametrize(
    ("shell", "mark"), [("zsh", "#compdef hacfg"), ("fish", "complete -c hacfg")]
)
def test_other_shells_get_their_own_script(shell, mark):
    assert mark in run(ROOT, "completion", shell).stdout


def test_no_other_command_pays_for_it():
    code = "import sys; from hacfg.cli import _parser; _parser(); print('shtab' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"
