"""Names, lifetimes and types in existing files."""

import pytest

from hacfg.diagnostics import Report
from hacfg.htcondor.audit import audit
from tests.htcondor.test_language import loaded


def audited(text, version="24.0", **facts):
    config, findings = loaded(text, version, **facts)
    assert not findings
    audit(config, report := Report())
    return list(report)


@pytest.mark.parametrize(
    ("text", "severity", "rule", "said"),
    [
        ("CONODR_HOST = cm", "warning", "unknown-option", "`CONDOR_HOST`"),
        ("CGROUP_MEMORY_LIMIT = soft", "warning", "unknown-option", "`CGROUP_MEMORY_LIMIT_POLICY`"),
        ("FILESYSTEM_DOMAIN_NAME = x", "warning", "unknown-option", "`FILESYSTEM_DOMAIN`"),
        ("SHEDD.SPOOL = /x", "warning", "unknown-option", "`SCHEDD.SPOOL`"),
        ("ALLOW_WRTIE = $(ALLOW_WRTIE) x", "warning", "unknown-option", "`ALLOW_WRITE`"),
        ("MyManagr = x\nA = $(MyManager)", "warning", "unknown-option", "`MyManager`"),
        ("MASTER_NEGOTIATIOR_CONTROLLER = HAD", "error", "unknown-option", "NEGOTIATOR_CONTROLLER"),
        ("HOSTALLOW_WRITE = *", "warning", "unknown-option", "`ALLOW_WRITE`"),
        ("STARTD_DAEMON_HISTORY = /x", "warning", "unknown-option", "came in 24.9"),
        ("STARTD_EXPRS = A", "warning", "obsolete-option", "`STARTD_ATTRS`"),
        ("USE_SHARED_PORT = yes", "error", "invalid-value", "`True` or `False`"),
        ("USE_SHARED_PORT = True # on", "error", "invalid-value", "a line of its own"),
        ("T = 5m\nSCHEDD.UPDATE_INTERVAL = $(T)in", "error", "invalid-value", "number of seconds"),
        ('UPDATE_INTERVAL = "60"', "error", "invalid-value", "quotes"),
        ("HA_POLL_PERIOD = -1", "error", "invalid-value", "-1"),
        ("COLLECTOR_PORT = 9618 * 10", "error", "invalid-value", "96180"),
        ("HA_LOCK_HOLD_TIME = 5 * 60", "error", "invalid-value", "first operator"),
        ("HA_LOCK_HOLD_TIME = 300 # s", "warning", "invalid-value", "a line of its own"),
        ("SEC_DEFAULT_ENCRYPTION = REQUIRE", "warning", "invalid-value", "`REQUIRED`"),
        ("SEC_DEFAULT_ENCRYPTION = ALWAYS", "error", "invalid-value", "REQUIRED"),
        ("SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKNES", "error", "invalid-value", "IDTOKENS"),
        ("SEC_DEFAULT_AUTHENTICATION_METHODS = FS, GSI", "warning", "invalid-value", "removed"),
        ("A += 2", "error", "syntax-error", "A = $(A)"),
        ("A += 2\nA = 3", "warning", "syntax-error", "A = $(A)"),
        ("SPOOL DIR = /x", "error", "syntax-error", "ignores the `DIR`"),
        ("A : 1", "warning", "syntax-error", "`A = …`"),
    ],
)
def test_finding(text, severity, rule, said):
    [finding] = audited(text)
    assert (finding.severity, finding.rule) == (severity, rule)
    assert said in f"{finding.message} {finding.help}"
    assert finding.option in text


@pytest.mark.parametrize(
    "text",
    [
        "CENTRAL_MANAGER_HOST = cm\nMY_UID_DOMAIN = x\nCONDOR_HOST2 = cm2",
        "CONDOR_HOSTS = cm\nA = $(CONDOR_HOSTS)",
        "CONDOR_HOSTS = cm\nif defined CONDOR_HOSTS\nendif",
        "CONDOR_HOSTS = cm\nif false\nA = $INT(CONDOR_HOSTS)\nendif",
        "CONDOR_HOSTS = 1\nSTARTD_ATTRS = CONDOR_HOSTS",
        "HOSTALLOW_WRITE = *\nALLOW_WRITE = $(HOSTALLOW_WRITE)",
        "DAEMON_LIST = MASTER SCHEDDS\nSCHEDDS = /x\nSCHEDDS.SPOOL = /y\nSCHEDDS_ARGS = -f",
        "MATLAB_LIMIT = 4",
        "USE_SHARED_PORT = yes\nUSE_SHARED_PORT = 1",
        "USE_SHARED_PORT = {{ shared }}\nUPDATE_INTERVAL = $ENV(T)",
        "UPDATE_INTERVAL = 5 * $(MINUTE)\nMAX_SCHEDD_LOG = 10 Mb\nUSE_SHARED_PORT =",
        "if version >= 24.9\nSTARTD_DAEMON_HISTORY = /x\nendif",
    ],
)
def test_no_finding(text):
    assert audited(text) == []


def test_plus_by_release():
    assert audited("A += 2", "25.11") == []
    assert [each.severity for each in audited("A += 2", None)] == ["warning"]


def test_lifetimes_reach_back_to_8_0():
    assert "came in 8.3" in audited("SHARED_PORT_PORT = 9618", "8.2")[0].message


def test_a_builds_output_is_not_checked_again():
    assert audited("CONODR_HOST = cm", generated=True) == []
