"""The editors' syntax files keep up with the language."""

import json
import re

from hacfg.lsp.context import blocks_in
from hacfg.resolve.gather import schema_of
from tests.support.sites import ROOT


def keywords(model=None):
    """Of the blocks with a label. The files know any other by its brace."""
    inner = blocks_in(model)
    labelled = {keyword for keyword, block in inner.items() if schema_of(block).label}
    return labelled.union(*map(keywords, inner.values()))


def test_both_name_every_keyword():
    textmate = json.loads((ROOT / "grammar/hac.tmLanguage.json").read_text())
    for text in (str(textmate["patterns"]), (ROOT / "grammar/vim/syntax/hac.vim").read_text()):
        listed = re.search(r"\((site(?:\|[a-z]+)+)", text)[1].split("|")
        assert set(listed) == keywords() | {"let", "define", "include", "for", "override"}


def test_a_block_without_a_label_needs_no_listing():
    patterns = json.loads((ROOT / "grammar/hac.tmLanguage.json").read_text())["patterns"]
    [keyword] = [each["match"] for each in patterns if "(site|" in each.get("match", "")]
    text = "slurm { job_container { A = 1 }, user slurm { uid = 1 } }"
    assert re.findall(keyword, text) == ["slurm", "job_container", "user"]
