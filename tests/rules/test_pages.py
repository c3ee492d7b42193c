"""Every rule has a page, and the page's examples do what they say."""

import pytest

from hacfg.checks.pages import pages, reference
from hacfg.diagnostics import Code
from hacfg.rules.registry import all_rules
from tests.support import examples
from tests.support.sites import ROOT

EXAMPLES = [
    pytest.param(page, example, id=f"{page.name}-{'bad' if example.bad else 'good'}")
    for page in pages().values()
    for example in examples.examples_of(page)
]
ILL_FORMED = {str(code) for code in Code}


@pytest.mark.parametrize(("page", "example"), EXAMPLES)
def test_an_example(shop, page, example):
    findings = examples.run(example, shop)
    own = [finding for finding in findings if finding.rule == page.name]
    assert bool(own) == example.bad, findings
    assert all(finding.help and finding.line for finding in own), own
    errors = {finding.rule for finding in findings if finding.severity == "error"}
    assert errors & ILL_FORMED <= {page.name}, findings


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.name)
def test_a_rule_says_why_and_has_both_kinds_of_example(rule):
    page = pages()[rule.name]
    assert {example.bad for example in examples.examples_of(page)} == {True, False}
    assert len(page.text.partition("\nBad")[0].strip().split("\n\n")) >= 2


def test_every_name_has_one_page():
    assert sorted(pages()) == sorted([*map(str, Code), *(rule.name for rule in all_rules())])


def test_the_reference_is_current():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == reference()
