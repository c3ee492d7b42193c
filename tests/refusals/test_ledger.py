"""Each refusal of upstream's that the ledger calls caught has an example that hacfg reports."""

import pytest

from tests.support import examples
from tests.support.refusals import HEALTHY, example_of, files_of
from tools.refusals.ledger import ledger_of

LEDGERS = {scheduler: ledger_of(scheduler) for scheduler in HEALTHY}
CAUGHT = [
    pytest.param(scheduler, row, id=row.at[0])
    for scheduler, ledger in LEDGERS.items()
    for row in ledger.caught
]


@pytest.mark.parametrize(("scheduler", "row"), CAUGHT)
def test_a_refusal_has_its_finding(shop, scheduler, row):
    files = files_of(scheduler, row.example, alone=row.alone)
    findings = examples.run(example_of(scheduler, files, row.version), shop)
    assert (row.rule, row.severity) in {(it.rule, it.severity) for it in findings}, findings


@pytest.mark.parametrize("scheduler", HEALTHY)
def test_what_the_examples_are_added_to_has_no_finding(shop, scheduler):
    assert examples.run(example_of(scheduler, HEALTHY[scheduler]), shop) == []


@pytest.mark.parametrize("scheduler", HEALTHY)
def test_no_call_has_two_verdicts(scheduler):
    ledger = LEDGERS[scheduler]
    uncaught = [at for row in (*ledger.unseen, *ledger.missed) for at in row.at]
    assert len(set(uncaught)) == len(uncaught)
    assert not {at for row in ledger.caught for at in row.at} & set(uncaught)
