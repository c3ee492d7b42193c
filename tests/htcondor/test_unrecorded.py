"""Values that take in an expression of HTCondor's, which hacfg knows only to be set."""

import pytest

from hacfg.plan.compare.htcondor.values import differences
from hacfg.rules.htcondor.attributes import macro_as_attribute, unquoted_string
from hacfg.rules.htcondor.expressions import bad_expression, unknown_function
from tests.htcondor.test_language import loaded, text_of


def config_of(text, version="24.0"):
    config, findings = loaded(text, version)
    assert not findings
    return config


@pytest.mark.parametrize(
    "text",
    [
        "A = $(IsVanilla)",
        "use POLICY : DESKTOP\nA = $(START)",
        "use POLICY : DESKTOP\nSTART = $(START) && true\nA = $(START)",
        "A = $INT(StartIdleTime)",
        "A = $SUBSTR(IsVanilla, 0, 4)",
        "if $(StartIdleTime)\nA = 1\nendif",
        "use FEATURE : DefaultCheckpointDestination\nif defined JOB_TRANSFORM_NAMES\nA = 1\nendif",
    ],
)
def test_what_follows_from_one_is_not_certain(text):
    assert not config_of(text, "25.0").get("A").certain


@pytest.mark.parametrize(
    "text",
    [
        "if defined IsVanilla\nA = 1\nendif",
        "use POLICY : DESKTOP\nif defined IS_OWNER\nA = 1\nendif",
        "use POLICY : DESKTOP\nSTART = 1\nA = $(START)",
        "use POLICY : LIMIT_JOB_RUNTIMES(1)\nA = $(MAX_JOB_RUNTIME)",
    ],
)
def test_what_does_not_need_its_text_is_certain(text):
    assert text_of(config_of(text), "A") == "1"


@pytest.mark.parametrize(
    ("before", "after", "option"),
    [
        ("use POLICY : DESKTOP", "use POLICY : DESKTOP\nBackgroundLoad = 2", "START"),
        ("use POLICY : LIMIT_JOB_RUNTIMES(60)", "use POLICY : LIMIT_JOB_RUNTIMES(61)", "PREEMPT"),
        ("use POLICY : HOLD_IF_DISK_EXCEEDED", "use POLICY : HOLD_IF_CPUS_EXCEEDED", "WANT_HOLD"),
        (
            "use POLICY:WANT_HOLD_IF(A, 1, x)",
            "use POLICY:WANT_HOLD_IF(A, 1, y)",
            "WANT_HOLD_REASON",
        ),
        ("START = $(IsVanilla)", "START = $(IsVM)", "START"),
        ("use FEATURE:HPC_ANNEX", "COLLECTOR_HOST = x\nuse FEATURE:HPC_ANNEX", "COLLECTOR_HOST"),
    ],
)
def test_a_plan_sees_it_change(before, after, option):
    assert option in [each.name for each in differences(config_of(before), config_of(after))]
    assert not differences(config_of(after), config_of(after))


def test_a_plan_sees_an_upgrade_change_it():
    old, new = (config_of("use FEATURE : GPUs", version) for version in ("23.0", "24.0"))
    assert "STARTD_CRON_GPUs_MONITOR_CONDITION" in [each.name for each in differences(old, new)]


@pytest.mark.parametrize(
    ("name", "version", "skipped"),
    [
        *((name, "24.0", True) for name in (".a", "#a", "a~", "a.rpmnew", "a.dpkg-old", "a.sh")),
        *((name, "24.0", False) for name in ("a", "a#", "ash", "a.sh.conf", "a.dpkg-new")),
        ("a.sh", "8.4", False),
        ("a.cfsaved", "8.2.6", False),
    ],
)
def test_the_files_that_are_skipped_by_default_are_known(name, version, skipped):
    config = config_of({f"config.d/{name}": "A = 1\n"}, version)
    assert config.whole
    assert (config.get("A") is None) == skipped


def test_a_site_may_add_to_the_skipped_files():
    root = "LOCAL_CONFIG_DIR = /etc/condor/config.d\n"
    root += "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP = $(LOCAL_CONFIG_DIR_EXCLUDE_REGEXP)|[.]bak$\n"
    files = {f"config.d/{name}": f"A = $(A) {name}\n" for name in ("a", "b.bak", "c~")}
    config = config_of(files | {"condor_config": root})
    assert config.whole
    assert text_of(config, "A") == "a"


def errors(text):
    config = config_of(text)
    rules = (bad_expression, unknown_function, unquoted_string, macro_as_attribute)
    return [rule for rule in rules if list(rule.check(config))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("use POLICY : DESKTOP\nSTART = ($(START)) && (Disk > 4", [bad_expression]),
        ("PREEMPT = Disk >\nuse POLICY : HOLD_IF_MEMORY_EXCEEDED", [bad_expression]),
        ("Big = Owner == ann\nSTART = $(IsVM) || $(Big)", [unquoted_string]),
        ("use POLICY : DESKTOP\nHighLoad = haf(1)", [unknown_function]),
        ("use POLICY : DESKTOP\nSTART = ($(START)) && Disk > 4", []),
        ("Big = Disk > 4\nuse POLICY : WANT_HOLD_IF(Big, 3, it is too big)", []),
        ("CpuIdle = (wiped out\nuse POLICY : DESKTOP", []),
    ],
)
def test_the_users_own_part_of_an_expression_is_checked(text, expected):
    assert errors(text) == expected
