"""What the plan takes from Slurm's catalog and its upgrades names things that exist."""

import re
import tomllib

import pytest

from hacfg.model.version import Version
from hacfg.slurm.services import SERVICES
from hacfg.slurm.tables import CATALOG, HISTORY
from hacfg.slurm.upgrades import behaviours

TABLES = [name for name in tomllib.loads(CATALOG.path.read_text("utf-8")) if name != "newest"]


def test_a_successor_or_an_archive_is_in_the_catalog():
    for table in map(CATALOG.table, TABLES):
        for spec in table.values():
            assert not spec.archive or table[spec.archive].type == "bool", spec
            assert spec.danger_if in (None, "lowered", "removed"), spec
            name, _, flag = (spec.same_as or spec.name).partition("=")
            if flag:
                assert flag in CATALOG.table(CATALOG.table("slurm")[name].values), spec
            else:
                assert name in table, spec


@pytest.mark.parametrize("behaviour", behaviours(), ids=lambda each: each.subject)
def test_a_behaviour_names_a_release_a_daemon_and_options(behaviour):
    assert Version(behaviour.since) in HISTORY
    assert behaviour.daemon in SERVICES
    for condition in (*behaviour.when, *behaviour.unless):
        name, _, pattern = condition.partition("=")
        re.compile(pattern)
        assert any(re.fullmatch(name, it) for table in TABLES for it in CATALOG.table(table))
