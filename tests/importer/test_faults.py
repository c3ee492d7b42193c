"""Every finding of `lint` survives an import."""

import pytest

import hacfg
from hacfg.importer import report
from tests.support.importing import SMALL, import_site, says, write

POOL = "CONDOR_HOST = cm1.example.org\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD\n"
LOCAL = "cm1/etc/condor/condor_config.local"


def imported(folder, files):
    live = write(folder / "live", files)
    found = hacfg.lint(live, htcondor_version="24.0", slurm_version="23.11").diagnostics
    result = import_site([live], folder / "site.hac", "24.0", "23.11")
    assert found
    for finding in found:
        assert f"{finding.message} ({finding.rule}, " in report.as_text(result)
        assert finding.rule in result.text
    return result


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        (
            {"etc/slurm/slurm.conf": SMALL + "AccountingStorageType=accounting_storage/slurmdbd\n"},
            "slurm-accounting-on-loopback",
        ),
        ({LOCAL: POOL + "NEGOTIATOR_CONSIDER_PREEMTION = False\n"}, "unknown-option"),
    ],
)
def test_a_warning_that_still_holds_gets_its_allow(tmp_path, files, rule):
    result = imported(tmp_path, files)
    assert says(result, f"allow {rule} {{")
    assert any(rule in each for each in result.faults)
    assert {rule, "unused-allow"}.isdisjoint(each.rule for each in result.findings)


def test_a_fault_that_the_site_no_longer_has_is_still_listed(tmp_path):
    result = imported(tmp_path, {"etc/slurm/slurm.conf": SMALL + "CacheGroups=0\n"})
    assert any("CacheGroups" in each and "slurm.conf:7" in each for each in result.other_faults)
