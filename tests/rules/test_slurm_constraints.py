"""Each row of Slurm's catalog of constraints names real settings, and reports its example."""

from fnmatch import fnmatchcase

import pytest

from hacfg.rules import constraints as engine
from hacfg.slurm import conditions
from hacfg.slurm.tables import CATALOG
from tests.support import examples
from tests.support.constraints import ROWS, example_files, releases_of
from tests.support.refusals import example_of


@pytest.mark.parametrize(("rule", "row"), ROWS)
def test_a_row_names_what_the_catalog_has(rule, row):
    assert bool(row.refused_by) != bool(row.then), rule
    assert not (row.needs and row.excludes)
    for condition in (*row.when, *row.unless, *row.needs, *row.excludes):
        for option in condition.options:
            assert option.spec.name == option.name
            assert not option.flag or option.flag in CATALOG.table(option.spec.values)
        for test in (each for each in condition.tests if isinstance(each, conditions.Test)):
            option = test.option
            if test.verb.startswith(("is", "has")) and option.spec.values and not option.flag:
                known = [option.normal(each) for each in CATALOG.table(option.spec.values)]
                for wanted in map(option.normal, test.operands):
                    assert any(fnmatchcase(each, wanted) for each in known), wanted


@pytest.mark.parametrize(("rule", "row"), ROWS)
def test_a_row_reports_its_example(shop, monkeypatch, rule, row):
    alone = dict.fromkeys(engine.constraints(), ()) | {rule: [row]}
    monkeypatch.setattr(engine, "constraints", lambda: alone)
    example = example_of("slurm", example_files(row), str(releases_of(row)[-1]))
    found = [each for each in examples.run(example, shop) if each.rule == rule]
    severity = "error" if row.refused_by or row.error else "warning"
    assert [each.severity for each in found] == [severity]
