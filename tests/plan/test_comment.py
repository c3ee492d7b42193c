"""A plan that is too long for a pull request's comment."""

import pytest

from hacfg.plan import Plan
from hacfg.plan.render import as_markdown
from hacfg.plan.rollout.shell import PrintedStep


def plan_with(commands):
    step = PrintedStep(title="Install", note="", commands=commands)
    return Plan(site="s", against="HEAD", changes=[], notes=[], rollout=[step] * 12)


def test_a_short_plan_is_whole():
    assert "Cut short" not in as_markdown(plan_with(["true"]))


@pytest.mark.parametrize("command", ["echo a", "echo →→→→", "x" * 70_000])
def test_a_cut_says_so_at_both_ends_within_what_a_job_keeps(command):
    text = as_markdown(plan_with([command] * (5_500 // len(command) + 1)))
    assert len(text.encode()) < 59_900
    lines = text.splitlines()
    assert lines[2] == lines[-1]
    assert lines[2].startswith("**Cut short by ")
    fences = [line for line in lines if "````" in line]
    assert [line.removesuffix("sh") for line in fences[::2]] == fences[1::2]
