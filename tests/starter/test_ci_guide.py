"""The hooks, and the jobs that `init` writes, call hacfg in ways that it takes."""

import re
import shlex

import pytest
import yaml

from hacfg.cli import _parser
from hacfg.starter import JOBS
from tests.support.sites import ROOT

GUIDE = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
(CONFIG,) = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL))
GITHUB, GITLAB = (
    yaml.safe_load((ROOT / f"hacfg/starter/{forge}.yml").read_text()) for forge in JOBS
)
HOOKS = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
SCRIPTS = {
    "github": [step.get("run", "") for step in GITHUB["jobs"]["plan"]["steps"]],
    "gitlab": GITLAB["hacfg"]["script"],
}


def parsed(command, *arguments):
    return _parser().parse_args([*shlex.split(command)[1:], *arguments])


@pytest.mark.parametrize("forge", SCRIPTS)
def test_a_job_checks_the_tree_and_plans_against_the_base(forge):
    build, plan = map(parsed, re.findall(r"^hacfg [^>\n]*", "\n".join(SCRIPTS[forge]), re.M))
    assert build.check
    assert "base" in plan.against.lower()
    assert plan.format == "markdown"


def test_a_strangers_site_cannot_hold_a_runner_for_hours():
    assert GITHUB["jobs"]["plan"]["timeout-minutes"] == 15
    assert GITLAB["hacfg"]["timeout"] == "15 minutes"


def test_no_text_of_a_pull_request_is_pasted_into_a_script():
    assert [script for script in SCRIPTS["github"] if "${{" in script] == []


@pytest.mark.parametrize("name", HOOKS)
def test_a_hook_has_arguments_that_parse_and_is_in_the_guide(name):
    assert parsed(HOOKS[name]["entry"], *HOOKS[name]["args"]).run
    assert f"| `{name}` |" in GUIDE


def test_the_guides_hook_exists():
    (hook,) = CONFIG["repos"][0]["hooks"]
    assert parsed(HOOKS[hook["id"]]["entry"], *hook["args"]).check
