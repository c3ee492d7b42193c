"""The lines of docs/editors.md, in a real Neovim."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.programs import require
from tests.support.sites import ROOT, SLURM

GUIDE = (ROOT / "docs/editors.md").read_text(encoding="utf-8")
MEND_AND_FORMAT = """
local function until_(done) assert(vim.wait(120000, done)) end
until_(function() return #vim.diagnostic.get(0) > 0 end)
vim.fn.search('wrok')
vim.lsp.buf.code_action({ apply = true })
until_(function() return #vim.diagnostic.get(0) == 0 end)
vim.lsp.buf.format({ timeout_ms = 120000 })
vim.cmd.write()
"""


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


@pytest.fixture
def neovim(shop):
    program = os.environ.get("NVIM_PROGRAM") or shutil.which("nvim")
    if not (program or shutil.which("micromamba")):
        pytest.skip("needs Neovim 0.11, which CI gets with micromamba")
    require(program, "Neovim 0.11, on the PATH or in $NVIM_PROGRAM")
    (shop.folder / "hacfg").symlink_to(ROOT)
    shop.write(f'#!/bin/sh\nexec "{sys.executable}" -m hacfg "$@"\n', "bin/hacfg").chmod(0o755)
    path = f"{shop.folder}/bin:{os.environ['PATH']}"
    environment = {"HOME": str(shop.folder), "PATH": path, "PYTHONPATH": str(ROOT)}

    def edit(language, *commands):
        setup = shop.write(block(language), f"init.{language}")
        arguments = [word for command in (*commands, "qa!") for word in ("-c", command)]
        command = [program, "--headless", "-u", setup, shop.site, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return done.stderr

    return edit


def test_neovim_mends_a_slip_and_formats(shop, neovim):
    shop.write(SLURM.replace("all { nodes = work,", "all {nodes=wrok,"))
    said = neovim("lua", f"luafile {shop.write(MEND_AND_FORMAT, 'drive.lua')}")
    assert "  partition all { nodes = work, Default = true }\n" in shop.site.read_text(), said


def test_the_lines_for_vim_give_colours(shop, neovim):
    shop.write("site a {} # why")
    said = neovim("vim", "echo synIDattr(synIDtrans(synID(1, 13, 1)), 'name')")
    assert said.strip() == "Comment"


def test_the_extension_names_the_grammar():
    (named,) = json.loads(block("json"))["contributes"]["grammars"]
    grammar = json.loads((ROOT / "grammar" / named["path"]).read_text(encoding="utf-8"))
    assert grammar["scopeName"] == named["scopeName"]
