"""The commands of the page on a physics site work, one after the other."""

import re

from tests.project.test_docs import assert_excerpt, blocks, run_in_order
from tests.support.command import run
from tests.support.sites import ROOT

PAGE = "physics-site.md"
CAMPUS = """
site campus { domain = "campus.example.edu", os = el9 }
role cm { hosts cm }
htcondor { version = "24.0", managers = cm, flock { from = "ap[1-2].t2.example.org" } }
"""


def test_the_excerpts_are_of_the_site():
    site = (ROOT / "specs/tier2/site.hac").read_text(encoding="utf-8")
    for excerpt in blocks(PAGE, "text"):
        assert_excerpt(excerpt, site + re.sub(r"(?m)^  ", "", site))


def test_the_commands_lead_from_nothing_to_flocking(tmp_path):
    (tmp_path / "campus.hac").write_text(CAMPUS, encoding="utf-8")
    assert run(tmp_path, "keys", "campus.hac", "--dir", "issued").returncode == 0
    for name in ("box", "cm1.key", "cm2.key", "ap1.key", "ap2.key", "ce1.key"):
        (tmp_path / "issued" / name).write_text("secret", encoding="utf-8")
    done = run_in_order(PAGE, tmp_path)
    assert 'from = ["ap1.t2.example.org", "ap2.t2.example.org"]' in done.stdout
    assert "*****" not in done.stdout  # nothing in a plan is taken for a secret
