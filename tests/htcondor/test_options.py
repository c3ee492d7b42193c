"""HTCondor's options: typed from the catalog, spelt natively, and laid over the defaults."""

import pytest

from tests.support.sites import HTCONDOR

WORK, HEAD = "work/etc/condor/condor_config.local", "head/etc/condor/condor_config.local"
HA = "head/etc/condor/config.d/ha.conf"
PROBE = 'STARTD_CRON_JOBLIST = [probe], STARTD_CRON_probe_EXECUTABLE = "/bin/true"'
GROUPS = "GROUP_NAMES = [group_a, group_a.b], GROUP_QUOTA_group_a = 9"


def with_block(text):
    return HTCONDOR + f"htcondor {{\n{text}\n}}\n"


def assignments(built, path, name):
    return [line for line in built.lines(path) if line.partition(" ")[0] == name]


@pytest.mark.parametrize(
    ("written", "line"),
    [
        ("MAX_HISTORY_LOG = 1GiB", "MAX_HISTORY_LOG = 1073741824"),
        ("RESERVED_DISK = 5GiB", "RESERVED_DISK = 5120"),
        ("JOB_DEFAULT_REQUESTDISK = 1GiB", "JOB_DEFAULT_REQUESTDISK = 1048576"),
        ("MAX_STARTD_LOG = 10MiB", "MAX_STARTD_LOG = 10485760"),
        ("MAX_STARTD_LOG = 1d", "MAX_STARTD_LOG = 86400 Sec"),
        ('MAX_STARTD_LOG = "10 Mb"', "MAX_STARTD_LOG = 10 Mb"),
        ("CLAIM_WORKLIFE = 20m", "CLAIM_WORKLIFE = 1200"),
        ('CLAIM_WORKLIFE = "20 * 60"', "CLAIM_WORKLIFE = 20 * 60"),
        ('CLAIM_WORKLIFE = "$(HOUR)"', "CLAIM_WORKLIFE = $(HOUR)"),
        (f"{PROBE}, STARTD_CRON_probe_PERIOD = 5m", "STARTD_CRON_probe_PERIOD = 300"),
        ("COLLECTOR.MAX_FILE_DESCRIPTORS = 8192", "COLLECTOR.MAX_FILE_DESCRIPTORS = 8192"),
        ("SLOT_TYPE_1_START = false", "SLOT_TYPE_1_START = FALSE"),
        (f"{GROUPS}, GROUP_QUOTA_group_a.b = 5", "GROUP_QUOTA_group_a.b = 5"),
        ("RUNBENCHMARKS = False", "RUNBENCHMARKS = False"),
        ("SEC_WRITE_ENCRYPTION = required", "SEC_WRITE_ENCRYPTION = REQUIRED"),
        ("UID_DOMAIN = other.test", "UID_DOMAIN = other.test"),
        ("""START = 'Owner == "a#b"'""", 'START = Owner == "a#b"'),
        ("FLOCK_TO = [head, far.test]", "FLOCK_TO = head1.t.test, head2.t.test, far.test"),
        ("DENY_READ += n[1-3] - n2", "DENY_READ = $(DENY_READ), n1.t.test, n3.t.test"),
        (
            "define A = 1, define B = 2, STARTD_ATTRS += [A, B]",
            "STARTD_ATTRS = $(STARTD_ATTRS), A, B",
        ),
        ('define MYD = "/bin/x", MYD_ARGS = "-f", MYD.LOG = "/x"', "MYD_ARGS = -f"),
    ],
)
def test_an_option_is_written_once_in_its_native_spelling(shop, written, line):
    built = shop.build(with_block(written))
    assert assignments(built, WORK, line.partition(" ")[0]) == [line]


@pytest.mark.parametrize(
    ("written", "rule", "fix"),
    [
        ("MASTER_NEGOTIATIOR_CONTROLLER = HAD", "unknown-option", "`MASTER_NEGOTIATOR_CONTROLLER`"),
        ("ALLOW_WRTIE = x", "unknown-option", "`ALLOW_WRITE`"),
        ("SCHED_DEBUG = D_FULLDEBUG", "unknown-option", "`SCHEDD_DEBUG`"),
        ("COLECTOR.MAX_FILE_DESCRIPTORS = 1", "unknown-option", "`COLLECTOR.MAX_FILE_DESCRIPTORS`"),
        ("HasScratchSpace = true", "unknown-option", "`define HasScratchSpace"),
        ("GSI_DAEMON_NAME = x", "unknown-option", "delete"),
        ('use "FEATURE:GPU"', "unknown-option", "`FEATURE:GPUs`"),
        ("verbatim '''NUM_CPU = 3'''", "unknown-option", "`NUM_CPUS`"),
        ("define A = 1, STARTD_EXPRS = [A]", "obsolete-option", "`STARTD_ATTRS`"),
        ("MAX_HISTORY_LOG = 5GB", "invalid-value", "`5GiB`"),
        ('HA_LOCK_HOLD_TIME = "5 * 60"', "invalid-value", "first operator"),
        ('UPDATE_INTERVAL = "5m"', "invalid-value", "drop the quotes"),
        ('WANT_UDP_COMMAND_SOCKET = "yes"', "invalid-value", "`true`"),
        ("SEC_DEFAULT_ENCRYPTION = REQIRED", "invalid-value", "`REQUIRED`"),
        ('SEC_DEFAULT_CRYPTO_METHODS = "AES,BLOWFSH"', "invalid-value", "`BLOWFISH`"),
        ("NUM_CPUS = -4", "invalid-value", "at least 0"),
        ("FLOCK_TO = cm[1-2]", "unknown-name", "quote"),
        ("START = 1h", "invalid-value", "no unit"),
        ("define Limit = 2h", "invalid-value", "plain number"),
        ("auth = [fs, idtokns]", "invalid-value", "`idtokens`"),
        ("auth = [fs, host_based]", "wrong-type", "idtokens"),
        ("HAD_LIST = a", "derived-option", "`managers`"),
        ("define CONDOR_HOST = a", "derived-option", "`managers`"),
        ("verbatim '''daemon_list = MASTER'''", "derived-option", "`execute`"),
        ('use "ROLE:Submit"', "derived-option", "`submit`"),
        ("SHARED_PORT_PORT = 1", "derived-option", "`port`"),
        ("parallel { scheduler = head1 }", "unknown-name", "`submit`"),
        ("on n1 { START = false }\nSTART = true", "overridden-option", "move"),
        ("verbatim '''STARTD_ATTRS += A'''", "syntax-error", "$(STARTD_ATTRS)"),
        ("verbatim '''if true'''", "syntax-error", "endif"),
        ("verbatim '''nonsense'''", "syntax-error", "NAME = value"),
        (r'START = "true\nALLOW_WRITE = *"', "unwritable-value", "without"),
        (r"EXECUTE = 'D:\'", "unwritable-value", "without"),
        ("verbatim '''START = true \\'''", "unwritable-value", "without"),
    ],
)
def test_a_bad_option_gets_one_message(shop, written, rule, fix):
    finding = shop.finding(with_block(written))
    assert (finding.rule, fix in finding.help) == (rule, True), finding


def test_an_option_is_checked_against_the_hosts_that_it_reaches(shop):
    canary = 'on n1 { htcondor_version = "25.3" }\n'
    new = "STARTER_XFER_LAST_ALIVE_DELAY = 3"
    assert shop.findings(canary + with_block(f"on n1 {{ {new} }}")) == []
    assert (
        shop.findings(canary + with_block(f"verbatim '''if version >= 25.2\n{new}\nendif'''")) == []
    )
    assert "24.0 has no" in shop.finding(canary + with_block(new)).message


@pytest.mark.parametrize(
    ("version", "rules"),
    [
        ("9.0", ["unsupported-version"]),
        ("10.0", []),
        ("15.0", ["unsupported-version"]),
        ("24.10", []),
        ("25.99", []),
        ("26.0", ["newer-version"]),
    ],
)
def test_build_targets(shop, version, rules):
    assert [f.rule for f in shop.findings(HTCONDOR.replace("24.0", version))] == rules


def test_a_metaknob_must_be_in_the_release(shop):
    site = with_block('use "FEATURE:GANGLIA"')
    assert "23.0 has no" in shop.finding(site.replace('"24.0"', '"23.0"')).message


def test_spool_is_derived_only_where_a_queue_has_it(shop):
    queue = 'queue q { hosts = head, spool = "/shared/q", auth_dir = "/shared/a" }\n'
    assert shop.findings(with_block(queue + 'on work { SPOOL = "/x" }')) == []
    assert shop.finding(with_block(queue + 'SPOOL = "/x"')).rule == "derived-option"


@pytest.mark.parametrize(
    ("written", "lines"),
    [
        ("HAD_USE_PRIMARY = false", ["HAD_USE_PRIMARY = FALSE"]),
        ("HAD_USE_PRIMARY = unset", []),
        ("verbatim '''HAD_USE_PRIMARY = 0'''", ["HAD_USE_PRIMARY = TRUE", "HAD_USE_PRIMARY = 0"]),
    ],
)
def test_no_option_is_in_both_files(shop, written, lines):
    built = shop.build(with_block(written))
    assert assignments(built, HA, "HAD_USE_PRIMARY") == []
    assert assignments(built, HEAD, "HAD_USE_PRIMARY") == lines


def test_replacing_startd_attrs_keeps_the_dedicated_scheduler(shop):
    built = shop.build(
        with_block("submit = login, parallel { scheduler = login }, define A = 1, STARTD_ATTRS = A")
    )
    assert assignments(built, WORK, "STARTD_ATTRS") == [
        "STARTD_ATTRS = A",
        "STARTD_ATTRS = $(STARTD_ATTRS), DedicatedScheduler",
    ]


def test_a_submit_host_with_no_domain_has_a_name_that_clients_can_ask_for(shop):
    built = shop.build(
        with_block("submit = head1, clients = login").replace('domain = "t.test", ', "")
    )
    server = f"{built.folders['head1']}/etc/condor/condor_config.local"
    assert "SCHEDD_NAME = $(HOSTNAME)@" in built.lines(server)
    assert "SCHEDD_HOST = head1@" in built.lines("login/etc/condor/condor_config.local")


def test_native_text_may_append_from_25_11(shop):
    site = with_block("verbatim '''DAEMON_LIST += KBDD'''")
    assert shop.findings(site.replace('"24.0"', '"25.11"')) == []
    assert "syntax-error" in [finding.rule for finding in shop.findings(site)]
