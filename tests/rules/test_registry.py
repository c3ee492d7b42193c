"""What the families of rules hold, and which of them a run loads."""

import subprocess
import sys

import pytest

from hacfg.rules.registry import FAMILIES, rules_of
from tests.support.sites import HTCONDOR, ROOT, SLURM


@pytest.mark.parametrize("family", FAMILIES)
def test_every_file_of_a_family_declares_a_rule(family):
    files = {file.stem for file in (ROOT / "hacfg/rules" / family).glob("[!_]*.py")}
    assert {rule.check.__module__.rpartition(".")[2] for rule in rules_of(family)} == files


def test_every_package_is_a_family():
    packages = {file.parent.name for file in (ROOT / "hacfg/rules").glob("*/__init__.py")}
    assert packages == set(FAMILIES)


@pytest.mark.parametrize(
    ("text", "used", "unused"), [(SLURM, "slurm", "htcondor"), (HTCONDOR, "htcondor", "slurm")]
)
def test_a_site_loads_the_rules_and_lowering_of_its_own_scheduler(shop, text, used, unused):
    code = "import sys, hacfg; assert hacfg.check(sys.argv[1]).ok; print(*sys.modules)"
    command = [sys.executable, "-c", code, shop.write(text)]
    loaded = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    assert {f"hacfg.rules.{used}", f"hacfg.{used}.lower"} <= loaded
    assert loaded.isdisjoint({f"hacfg.rules.{unused}", f"hacfg.{unused}.lower"})
