"""The manual's examples do what it says."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from contextlib import chdir
from importlib import import_module

import pytest

import hacfg
from hacfg.cli import _COMMANDS, _parser
from tests.support.command import run
from tests.support.repository import Repository
from tests.support.sites import ROOT, SLURM

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = (ROOT / "specs/site.hac").read_text(encoding="utf-8")


def text_of(page):
    return (ROOT / page if page == "README.md" else ROOT / "docs" / page).read_text("utf-8")


def blocks(page, language):
    found = re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", text_of(page))
    return [textwrap.dedent(each) for each in found]


def assert_excerpt(excerpt, whole):
    left = iter(whole.splitlines())
    missing = [line for line in excerpt.splitlines() if line.strip("… ") and line not in left]
    assert not missing, whole


def test_the_readmes_site_gets_the_message_and_the_plan_shown(tmp_path):
    (site,), (message, plan) = blocks("README.md", "hac"), blocks("README.md", "text")
    repository = Repository(tmp_path, site)
    repository.edit("/home/slurm/state", "/var/spool/slurmctld")
    assert repository.hacfg("check", "site.hac").stderr.startswith(message)
    repository.edit("/var/spool/slurmctld", "/home/state")
    assert_excerpt(plan, repository.hacfg("plan", "site.hac").stdout)


def test_the_plan_is_a_real_one(tmp_path):
    repository = Repository(tmp_path, EXAMPLE)
    repository.edit("/clients/slurm/state", "/clients/state")
    repository.edit("MaxTime = 12h", "MaxTime = 1d")
    assert_excerpt(*blocks("plan.md", "text"), repository.hacfg("plan", "site.hac").stdout)


def test_the_keys_are_made_as_shown(tmp_path):
    command, _, shown = blocks("keys.md", "text")[0].partition("\n")
    shutil.copytree(ROOT / "specs", tmp_path / "site/specs")
    assert run(tmp_path / "site", *command.split()[2:]).stdout == shown


def test_the_tree_has_the_files_shown():
    root, *lines = blocks("output.md", "text")[0].splitlines()
    paths = [ROOT / root / line.split()[0].rstrip("…") for line in lines]
    assert [path for path in paths if not path.exists()] == []


def test_the_comments_ignore_what_they_name(tmp_path):
    (comments,), file = blocks("lint.md", "text"), tmp_path / "slurm.conf"

    def rules(text):
        file.write_text(f"{text}KillWait=30\nKillWait=40\n")
        return {each.rule for each in hacfg.lint(file, slurm_version="24.11").diagnostics}

    assert rules(re.sub("#.*", "", comments)) - rules(comments) == {
        "unknown-option",
        "duplicate-key",
    }


def test_the_python_runs_and_the_json_has_the_real_keys(shop):
    with chdir(ROOT):
        exec(*blocks("commands.md", "python"), {})
    shop.write(SLURM.replace("/shared/state", "/state"))
    real = json.loads(run(shop.folder, "check", "site.hac", "--format=json").stdout)
    (shown,) = json.loads(*blocks("commands.md", "json"))["diagnostics"]
    assert real["diagnostics"][0].keys() == shown.keys()
    assert real["diagnostics"][0]["rule"] == shown["rule"]


# What would reach another host runs here instead, or only says what it would do.
STAND_INS = """
hacfg() {
  [ "$1" != step ] || set -- step --help
  "$PYTHON" -m hacfg "${@/#\\/etc\\//live/master/etc/}"
}
sudo() { shift; hacfg "$@" --help; }
ssh() { sh -s -- "${@:5}" --help >/dev/null && echo key; }
ansible-playbook() { "$PYTHON" -m ansible playbook --syntax-check "$@" </dev/null 2>&1 | cat; }
clush() { "$PYTHON" -m ClusterShell.CLI.Nodeset --expand "$3"; }
ln() { command ln "$1" "$2" "$XDG_CONFIG_HOME/clustershell/groups.d/"; }
"""


def run_in_order(page, home):
    """All the page's scripts in one shell, in a new folder `site` of the home folder."""
    (home / "site").mkdir()
    (home / ".gitconfig").write_text("[user]\nname = t\nemail = t@t.test\n")
    paths = {"HOME": str(home), "HACFG": str(ROOT), "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", STAND_INS + "".join(blocks(page, "sh"))],
        cwd=home / "site",
        env={**os.environ, **paths, "PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


AN_EDITORS_GOODBYE = "".join(
    f"Content-Length: {len(body)}\r\n\r\n{body}"
    for body in (
        '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}',
        '{"jsonrpc": "2.0", "id": 2, "method": "shutdown"}',
        '{"jsonrpc": "2.0", "method": "exit"}',
    )
)


@pytest.fixture(scope="module")
def admins_repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("admin") / "site"
    folder.mkdir()
    Repository(folder, EXAMPLE).git("update-ref", "refs/remotes/origin/main", "HEAD")
    for copy in ("live", "copies"):
        shutil.copytree(folder / "generated/hpc", folder / copy)
    for other in ("racks", "../common"):
        (folder / other).mkdir()
    (folder / "munge.key").write_text("key")
    settings = folder.parent / "clustershell"
    (settings / "groups.d").mkdir(parents=True)
    (settings / "groups.conf").write_text("[Main]\nautodir: $CFGDIR/groups.d\n")
    return folder


NEED_OTHER_TOOLS = ("editors", "speed", "extending", "knowledge", "coverage", "development")
RUN_IN_ORDER = ("physics-site", "university")  # by tests of their own
SCRIPTS = [
    *(
        each
        for page in PAGES[1:]
        if page.stem not in (*NEED_OTHER_TOOLS, *RUN_IN_ORDER)
        for each in blocks(page.name, "sh")
    ),
    *(import_module(f"hacfg.cli.{command}").EXAMPLE for command in _COMMANDS),
]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.split("\n")[0][:40])
def test_a_script_runs(admins_repository, tmp_path, script):
    shutil.copytree(admins_repository.parent, tmp_path, dirs_exist_ok=True)
    if "hacfg import" in script:
        (tmp_path / "site/site.hac").unlink()
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), str(tmp_path))
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", STAND_INS + script],
        cwd=tmp_path / "site",
        env={**os.environ, **homes, "PYTHON": sys.executable, "PYTHONPATH": str(ROOT)},
        input=AN_EDITORS_GOODBYE * ("hacfg lsp" in script),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_in_the_prose_exists(page):
    for command, rest in re.findall(r"`hacfg (\w+) ([^`]*)`", page.read_text("utf-8")):
        parser = _parser()._subparsers._group_actions[0].choices[command]
        flags = {word.partition("=")[0] for word in rest.split() if re.match(r"--?\w", word)}
        assert flags <= parser._option_string_actions.keys(), (command, rest)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = (re.sub(r"[^\w -]", "", heading.lower()) for heading in headings)
            assert anchor in [slug.replace(" ", "-") for slug in slugs]
