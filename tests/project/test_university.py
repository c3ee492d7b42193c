"""The commands of the page on a university work, one after the other."""

import os
import subprocess
import sys

from tests.project.test_docs import STAND_INS, blocks
from tests.support.sites import ROOT

PAGE = "university.md"


def test_the_excerpts_are_of_the_site():
    files = [ROOT / "specs/university" / name for name in ("nodes.csv", "site.hac", "staging.hac")]
    words = " ".join(word for file in files for word in file.read_text(encoding="utf-8").split())
    assert [it for it in blocks(PAGE, "text") if " ".join(it.split()) not in words] == []


def test_the_commands_lead_from_nothing_to_a_test_cluster(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / ".gitconfig").write_text("[user]\nname = t\nemail = t@t.test\n")
    paths = {"HOME": str(tmp_path), "HACFG": str(ROOT), "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", STAND_INS + "".join(blocks(PAGE, "sh"))],
        cwd=tmp_path / "site",
        env={**os.environ, **paths, "PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "warning" not in done.stderr
    for said in ("nodes.csv:402", "+ partition lab41", "+ 40 hosts added to compute"):
        assert said in done.stdout
