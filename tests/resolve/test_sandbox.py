"""A stranger's site reads nothing outside its repository, and writes only its output."""

import os
import shutil
from pathlib import Path

import pytest

import hacfg
from hacfg.cli import main
from hacfg.diagnostics.render import as_text
from tests.support.sites import SLURM, Workshop

PRIVATE = "let private = 1\n"


@pytest.fixture
def repo(tmp_path):
    """With a site in sites/, and a folder beside it that is none of the site's business."""
    top = Workshop(tmp_path)
    for name in ("outside/private.hac", "repo/.git/private.hac", "repo/common/fine.hac"):
        top.write(PRIVATE, name)
    shop = Workshop(tmp_path / "repo/sites")
    shop.write(SLURM)
    (shop.folder / "folder").symlink_to("../../outside")
    (shop.folder / "link.txt").symlink_to("../../outside/private.hac")
    (shop.folder / "git.txt").symlink_to("../.git/private.hac")
    return shop


def rules(result):
    return [finding.rule for finding in result.diagnostics]


@pytest.mark.parametrize("form", ['include "{}"', 'file "/f" {{ source = "{}", hosts = n1 }}'])
@pytest.mark.parametrize(
    "path",
    [
        "../../outside/private.hac",
        "../../outside/privat.hac",
        "TOP/outside/private.hac",
        "link.txt",
        "folder/private.hac",
        "folder/../outside/private.hac",
        "../.git/private.hac",
        "git.txt",
    ],
)
def test_nothing_outside_is_read(repo, tmp_path, form, path):
    finding = repo.finding(SLURM + form.format(path.replace("TOP", str(tmp_path))))
    assert (finding.rule, "--allow-read" in finding.help) == ("forbidden-path", True)
    assert "let private" not in as_text(finding)


@pytest.mark.parametrize(
    "glob", ["../../*/*.hac", "folder/*", "*/private.hac", "**/*.hac", "../.*/*", "l*.txt"]
)
def test_no_folder_outside_is_listed(repo, tmp_path, monkeypatch, glob):
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(Path(path)) or listdir(path))
    assert repo.finding(SLURM + f'include "{glob}"').rule == "forbidden-path"
    assert not {tmp_path, tmp_path / "outside", tmp_path / "repo/.git"} & set(listed)


def test_the_whole_repository_is_in_reach_and_links_may_go_round(repo):
    common = repo.folder.parent / "common"
    (common / "again").symlink_to(".")
    (common / "loop").symlink_to("loop")
    (repo.folder / "near").symlink_to("../common")
    assert repo.findings(SLURM + 'include "near/**/*.hac"\nlet b = "${private}"') == []
    assert repo.finding(SLURM + 'include "near/loop"').rule == "unreadable-file"


@pytest.mark.parametrize("site", ["link.txt", "git.txt", "folder/private.hac"])
def test_the_site_itself_may_not_lead_out_even_to_a_repository(repo, tmp_path, site):
    (tmp_path / "outside/.git").mkdir()
    assert rules(hacfg.check(repo.folder / site)) == ["forbidden-path"]


def test_with_no_repository_the_current_folder_or_else_the_sites_own(repo, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "repo/.git")
    repo.write(SLURM + 'include "../common/fine.hac"')
    monkeypatch.chdir(tmp_path / "repo")
    assert hacfg.check(repo.site).ok
    monkeypatch.chdir(tmp_path / "outside")
    assert rules(hacfg.check(repo.site)) == ["forbidden-path"]


def test_allow_read_opens_a_folder_but_no_git_below_it(repo, tmp_path):
    repo.write(SLURM + 'include "folder/*.hac"')
    assert hacfg.build(repo.site, repo.output, allow_read=[tmp_path / "outside"]).ok
    assert hacfg.lint(repo.output, site=repo.site, allow_read=[tmp_path]).ok
    assert not hacfg.check(repo.site, allow_read=str(repo.folder)).ok
    with pytest.raises(FileNotFoundError):
        hacfg.check(repo.site, allow_read=[""])
    repo.write(SLURM + 'include "git.txt"')
    assert rules(hacfg.check(repo.site, allow_read=[tmp_path])) == ["forbidden-path"]


@pytest.mark.parametrize(
    "command",
    [
        "check site.hac",
        "build site.hac",
        "lint out --site site.hac",
        "plan site.hac --against ./out",
        "why site.hac n1 KillWait",
        "keys site.hac --dir ../../keys",
    ],
)
def test_every_command_takes_the_flag(repo, monkeypatch, capsys, command):
    repo.build(SLURM)
    repo.write(SLURM + 'include "link.txt"\nslurm { KillWait = private }')
    monkeypatch.chdir(repo.folder)
    assert main(command.split()) == 1
    assert "--allow-read" in capsys.readouterr().err
    assert main([*command.split(), "--allow-read", "../common", "--allow-read", "folder"]) == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("site t", 'site "../../x"'),
        ("site t", 'site ".git"'),
        ("role login", 'role ".."'),
        *(
            ("storage", f"file '{path}' {{ source = 'site.hac', hosts = n1 }}\nstorage")
            for path in ("/../../x", "../x", r"C:\..\..\x", "/a/.git/config", r"\\..\..\x", "/")
        ),
    ],
)
def test_no_name_leads_out_of_the_output(repo, tmp_path, monkeypatch, old, new):
    repo.write(SLURM.replace(old, new))
    monkeypatch.chdir(repo.folder)
    before = set(tmp_path.rglob("*"))
    assert "wrong-type" in rules(hacfg.build(repo.site))
    assert set(tmp_path.rglob("*")) == before


def test_native_text_runs_nothing_and_reads_nothing(repo, tmp_path):
    private, ran = tmp_path / "outside/private.hac", tmp_path / "ran"
    condor = f"include command : touch {ran}\ninclude : touch {ran} |\ninclude : {private}"
    findings = repo.findings(
        SLURM
        + f"slurm {{ verbatim 'Include {private}' }}\n"
        + f"htcondor {{ version = 24.0, managers = head\nverbatim '''{condor}''' }}\n"
    )
    assert not ran.exists()
    assert "let private" not in "".join(map(as_text, findings))
