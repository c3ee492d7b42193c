"""The commands of the page on a university work, one after the other."""

from tests.project.test_docs import blocks, run_in_order
from tests.support.sites import ROOT

PAGE = "university.md"


def test_the_excerpts_are_of_the_site():
    files = [ROOT / "specs/university" / name for name in ("nodes.csv", "site.hac", "staging.hac")]
    words = " ".join(word for file in files for word in file.read_text(encoding="utf-8").split())
    assert [it for it in blocks(PAGE, "text") if " ".join(it.split()) not in words] == []


def test_the_commands_lead_from_nothing_to_a_test_cluster(tmp_path):
    done = run_in_order(PAGE, tmp_path)
    assert "warning" not in done.stderr
    for said in ("nodes.csv:402", "+ partition lab41", "+ 40 hosts added to compute"):
        assert said in done.stdout
