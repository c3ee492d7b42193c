"""`allow`."""

import pytest

from tests.support.sites import SLURM

UNSHARED = SLURM.replace("/shared/state", "/var/state")
TWO_UNKNOWN = SLURM + "slurm { Foo = 1, Bar = 2 }\n"


def allow(rule, narrowing=""):
    return f'allow {rule} {{ reason = "test"\n{narrowing} }}\n'


def test_a_waived_error_builds(shop):
    built = shop.build(UNSHARED + allow("state-not-shared"))
    assert "StateSaveLocation=/var/state" in built.lines("head/etc/slurm/slurm.conf")


def test_narrowed_by_options(shop):
    assert shop.finding(TWO_UNKNOWN + allow("unknown-option", "options = [foo]")).option == "Bar"


def test_narrowed_by_hosts(shop):
    assert shop.finding(UNSHARED + allow("state-not-shared", "hosts = head1")).hosts == ("head2",)
    assert shop.findings(UNSHARED + allow("state-not-shared", "hosts = head")) == []


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("state-not-shared", "matches no finding"),
        ("state-not-shard", "did you mean `state-not-shared`?"),
        ("wrong-type", "cannot be waived"),
    ],
)
def test_a_waiver_that_matches_nothing_is_a_warning(shop, rule, said):
    finding = shop.finding(SLURM + allow(rule))
    assert (finding.rule, finding.severity) == ("unused-allow", "warning")
    assert said in f"{finding.message} {finding.help}"


def test_a_mistake_in_the_language_cannot_be_waived(shop):
    findings = shop.findings(SLURM + "hardware h { cpus = x }\n" + allow("wrong-type"))
    assert [finding.rule for finding in findings] == ["wrong-type", "unused-allow"]


def test_every_other_rule_checks_a_waived_derived_option(shop):
    waiver = allow("derived-option", "options = [StateSaveLocation]")
    finding = shop.finding(SLURM + waiver + 'slurm { StateSaveLocation = "/var/state" }')
    assert (finding.rule, finding.span.text) == ("state-not-shared", '"/var/state"')


def test_rules_run_in_the_same_pass_as_a_misspelt_option(shop):
    findings = shop.findings(UNSHARED + "slurm { KillWiat = 1 }")
    assert [finding.rule for finding in findings] == ["state-not-shared", "unknown-option"]
