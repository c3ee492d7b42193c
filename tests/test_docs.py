"""The manual's examples do what it says."""

import re

import pytest

from tests.support.command import run
from tests.support.sites import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(text, language):
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_readmes_site_builds_and_its_mistake_gets_the_message_shown(shop):
    site = block(README, "hac")
    shop.build(site)
    shop.write(site.replace("/home/slurm/state", "/var/spool/slurmctld"))
    assert run(shop.folder, "check", "site.hac").stderr.startswith(block(README, "text"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
