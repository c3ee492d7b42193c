"""Faults that have hit real sites: each is named, and its cure draws no error."""

import shutil
import tomllib
from pathlib import Path

import pytest

import hacfg

INCIDENTS = Path(__file__).parent
CASES = {
    name: case
    for table in sorted(INCIDENTS.glob("*.toml"))
    for name, case in tomllib.loads(table.read_text(encoding="utf-8")).items()
}


@pytest.mark.parametrize("name", CASES)
def test_an_incident(name, tmp_path):
    case = CASES[name]
    copy = shutil.copytree(INCIDENTS / name, tmp_path / name)  # a password in git is an error
    version = {key: value for key, value in case.items() if key.endswith("_version")}
    bad, good = (hacfg.lint(copy / side, **version) for side in ("bad", "good"))
    assert good.ok, good.diagnostics

    remain = {(finding.rule, finding.message) for finding in good.diagnostics}
    cured = [
        finding for finding in bad.diagnostics if (finding.rule, finding.message) not in remain
    ]
    assert ("error" if not bad.ok else "warning") == case["severity"]
    assert case["severity"] in {finding.severity for finding in cured}
    said = " ".join(f"{finding.message} {finding.help}" for finding in cured).lower()
    assert [key for key in case["keys"] if key.lower() not in said] == []


def test_every_folder_has_its_row():
    assert {each.parent.name for each in INCIDENTS.glob("*/bad")} == set(CASES)
