"""The editors' syntax files keep up with the language."""

import json
import re

from hacfg.lsp.slot import blocks_in
from tests.support.sites import ROOT


def keywords(model=None):
    inner = blocks_in(model)
    return {*inner}.union(*map(keywords, inner.values()))


def test_both_name_every_keyword():
    textmate = json.loads((ROOT / "grammar/hac.tmLanguage.json").read_text())
    for text in (str(textmate["patterns"]), (ROOT / "grammar/vim/syntax/hac.vim").read_text()):
        listed = re.search(r"\((site\|[a-z|]+)\)", text)[1].split("|")
        assert set(listed) == keywords() | {"let", "define", "include"}
