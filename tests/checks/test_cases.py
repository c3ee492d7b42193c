"""Configs that mean something other than they seem to get just the findings of cases.toml."""

import shutil
import tomllib
from pathlib import Path

import pytest

import hacfg

FOLDER = Path(__file__).with_name("cases")
CASES = tomllib.loads(FOLDER.with_suffix(".toml").read_text(encoding="utf-8"))


def findings_of(name, copy):
    folder, _, rest = name.partition("/")
    path = shutil.copytree(FOLDER / folder, copy) / rest
    if path.suffix == ".hac":
        return hacfg.check(path).diagnostics
    if path.name == "slurmdbd.conf":
        path.chmod(0o600)  # git keeps no such mode
    versions = {key: value for key, value in CASES[name].items() if key.endswith("_version")}
    return hacfg.lint(path, **versions).diagnostics


@pytest.mark.parametrize("name", CASES)
def test_a_case(name, tmp_path):
    case, found = CASES[name], findings_of(name, tmp_path / "copy")
    wanted = [(kind, *each) for kind in ("error", "warning") for each in case.get(f"{kind}s", ())]
    for severity, rule, words in wanted:
        alike = [each.prose for each in found if (each.severity, each.rule) == (severity, rule)]
        assert any(words in each for each in alike), (rule, words, alike)
    assert case.get("among_others") or len(found) == len(wanted), found


def test_every_folder_has_its_table():
    assert {each.name for each in FOLDER.iterdir()} == {name.partition("/")[0] for name in CASES}
