"""The fuzz targets on their seeds, and each kind of input that once crashed or hung one."""

import pytest

from hacfg.model import hostlist
from tests.fuzz.targets import TARGETS

MANY = 50_000


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_takes_its_seeds(name):
    seeds = list(TARGETS[name].seeds())
    assert len(seeds) > 10
    for seed in seeds:
        TARGETS[name].run(seed)


# Each took time by the square of its length, or worse.
@pytest.mark.parametrize(
    ("name", "text", "rule"),
    [
        ("htcondor", "START = " + "{{" * MANY, "over-limit"),
        ("htcondor", "START = " + "$(" * 10_000, "malformed-macro"),
        ("htcondor", "A_1" * MANY + " = 1\nword", "syntax-error"),
        ("htcondor", "#" * 10 * MANY + "\nendif" * 200, "syntax-error"),
        ("slurm", "MaxJobCount=" + "{{" * MANY, "invalid-value"),
        ("slurm", "NodeName=a Gres=" + "(" * MANY + "\nword", "syntax-error"),
        ("slurm", "NodeName=" + "[" * MANY, "invalid-value"),
        (
            "slurm",
            "NodeName=n[1-9000]\nNodeSet=s Nodes=ALL\nPartitionName=p Nodes=" + "s," * MANY + "x",
            "unknown-node",
        ),
    ],
    ids=["braces", "dollars", "name", "endifs", "tags", "parentheses", "brackets", "node sets"],
)
def test_a_long_run_of_one_thing_gets_its_finding(name, text, rule):
    assert rule in [finding.rule for finding in TARGETS[name].run(f"\n{text}\n".encode())]


def test_unclosed_brackets_are_one_pattern():
    assert hostlist.split("[" * MANY + ",a[1,2]") == ["[" * MANY, "a[1,2]"]


@pytest.mark.parametrize("name", ["x" * 300 + "{}", "r{}" + "x" * 250 + "1", "{}" + "-1" * 200])
def test_names_too_long_for_a_range_are_not_folded(name):
    names = [name.format(number) for number in (1, 2, 3)]
    assert hostlist.expand_all(",".join(hostlist.fold(names))) == names
