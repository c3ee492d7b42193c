"""The grammars of HTCondor's values."""

import time

import pytest

import hacfg
from hacfg.htcondor.grammars import GRAMMARS, JUDGED_BY_RULE
from hacfg.htcondor.names import CATALOG
from hacfg.rules.registry import rule_named
from tests.support.refusals import HEALTHY
from tests.support.sites import HTCONDOR

SPECS = [spec for table in ("options", "patterns") for spec in CATALOG.table(table).values()]
CRON = "STARTD_CRON_JOBLIST = A\nSTARTD_CRON_A_PERIOD = 5m\nSTARTD_CRON_A_EXECUTABLE = /bin/a"
SLOT = "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = "
VOLUME = "DOCKER_VOLUMES = A\nDOCKER_MOUNT_VOLUMES = A\nDOCKER_VOLUME_DIR_A = "


@pytest.fixture
def lint(shop):
    def run(text, version="25.0", whole=True):
        start = HEALTHY["htcondor"]["pool.conf"] if whole else ""
        path = shop.write(f"{start}{text}\n", "host/etc/condor/config.d/pool.conf")
        result = hacfg.lint(shop.folder / "host" if whole else path, htcondor_version=version)
        return [each for each in result.diagnostics if each.rule != "assigned-twice"]

    return run


def summary(findings):
    return [(each.severity, each.rule, each.span.text) for each in findings]


def test_every_text_option_has_a_grammar_or_is_marked_free():
    texts = [spec for spec in SPECS if spec.type in (None, "string", "list", "path")]
    assert [spec.name for spec in texts if not (spec.grammar or spec.removed)] == []


def test_the_catalog_and_the_table_have_the_same_grammars():
    assert {spec.grammar for spec in SPECS} == {*GRAMMARS, *JUDGED_BY_RULE, "free", None}
    assert all(map(rule_named, JUDGED_BY_RULE.values()))


@pytest.mark.parametrize("name", GRAMMARS)
def test_a_grammar_takes_its_example_and_is_quick_on_any_text(name):
    grammar, start = GRAMMARS[name], time.process_time()
    for demand in grammar.demands:
        assert all(map(demand.is_met_by, demand.parts_of(grammar.example)))
        for unit in ("a", "1", "1.", "a.", "/ ", " ", "a=1,", '"', "'", "a:1 ", "?sock=a&", "A"):
            for text in (unit * 2000 + "\\!", f"/{unit * 2000}\\!"):
                list(map(demand.is_met_by, demand.parts_of(text)))
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("FLOCK_TO = a.test, http://b.test", "http://b.test"),
        ("FLOCK_TO = a.test;b.test", "a.test;b.test"),
        ("FLOCK_TO = *.b.test", "*.b.test"),
        ("CCB_ADDRESS = cm.demo.test:96180", "cm.demo.test:96180"),
        ("CCB_ADDRESS = 10.1.2.300", "10.1.2.300"),
        ("CCB_ADDRESS = <10.1.2.3:9618", "<10.1.2.3:9618"),
        ("TOP = a..test\nFLOCK_TO = $(TOP)\nCONDOR_VIEW_HOST = $(FLOCK_TO)", "a..test"),
        ("TCP_FORWARDING_HOST = gate.demo.test:9618", "gate.demo.test:9618"),
        ("NETWORK_INTERFACE = 10.0.0.0/8", "10.0.0.0/8"),
        ("NETWORK_INTERFACE = $(FULL_HOSTNAME)", "$(FULL_HOSTNAME)"),
        ("NETWORK_INTERFACE = eth0 eth1", "eth0 eth1"),
        ("LOCAL_DIR = var\nLOG = $(LOCAL_DIR)/log", "var"),
        ("EXECUTE = ~/execute", "~/execute"),
        ("NETWORK_INTERFACE = 10.300.*", "10.300.*"),
        ("CGROUP_MEMORY_LIMIT_POLICY = HARD", "HARD"),
        ("SCHEDD = condor_schedd", "condor_schedd"),
        ("USER_JOB_WRAPPER = /bin/wrap --all", "/bin/wrap --all"),
        ("MOUNT_UNDER_SCRATCH = /tmp, var/tmp", "/tmp, var/tmp"),
        (VOLUME + "/data:ro", "/data:ro"),
        ("SEC_TOKEN_ISSUER_KEY = /etc/condor/passwords.d/POOL", "/etc/condor/passwords.d/POOL"),
        ('DOCKER_EXTRA_ARGUMENTS = "-a" "-b"', '"-a" "-b"'),
        (f'{CRON}\nSTARTD_CRON_A_ARGS = "it\'s"', '"it\'s"'),
        ('STARTER_JOB_ENVIRONMENT = "A=1 B"', '"A=1 B"'),
        ("STARTER_JOB_ENVIRONMENT = A=/a;/b", "A=/a;/b"),
        ("DEDICATED_EXECUTE_ACCOUNT_REGEXP = *slot", "*slot"),
        ("ENFORCE_CPU_AFFINITY = true\nSLOT1_CPU_AFFINITY = 0-3", "0-3"),
        ("MACHINE_RESOURCE_Scratch = 100GB", "100GB"),
        ("MASTER_HA_LIST = SCHEDD;NEGOTIATOR", "SCHEDD;NEGOTIATOR"),
        ("NEGOTIATOR_ARGS = -f verbose", "-f verbose"),
        ("SHARED_PORT_ARGS = -p", "-p"),
        ("FLOCK_TO = b.test?sock=collector{1}", "b.test?sock=collector{1}"),
        ("DOCKER = sudo /usr/bin/docker --debug", "sudo /usr/bin/docker --debug"),
        ("SINGULARITY_VERBOSITY = -v --nocolor", "-v --nocolor"),
        ("SEC_CREDENTIAL_PRODUCER = /bin/get -q", "/bin/get -q"),
        ("EXTENDED_SUBMIT_COMMANDS @=end\nA = true\nLong true\n@end", "Long true"),
        ("SCHEDD.DCSTATISTICS_TIMESPANS = 1m:60s", "1m:60s"),
    ],
)
def test_errors(lint, text, place):
    assert summary(lint(text)) == [("error", "malformed-value", place)]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("SCHEDD_DEBUG = D_PID D_FULDEBUG", "D_FULDEBUG"),
        ("FLOCK_TO = b.test:9618?socket=collector", "b.test:9618?socket=collector"),
        ("NETWORK_INTERFACE = eth0, 10.0.0.0/8", "10.0.0.0/8"),
        ("DOCKER = docker", "docker"),
        ("STATISTICS_TO_PUBLISH = DC:1 SCHEDD=2", "SCHEDD=2"),
        ("QUEUE_SUPER_USERS = root, boss@demo.test/*", "boss@demo.test/*"),
        ("CONDOR_VIEW_CLASSAD_TYPES = Machine, Schedd", "Schedd"),
        ("LVM_VOLUME_GROUP_NAME = /dev/vg0", "/dev/vg0"),
        ("EXTENDED_SUBMIT_COMMANDS = Long = (1", "Long = (1"),
        (f"{CRON}\nSTARTD_CRON_A_SLOTS = 1-4", "1-4"),
        (f"{CRON}\nSTARTD_CRON_A_METRICS = MAX:GPUs", "MAX:GPUs"),
        ("UID_DOMAIN = *.demo.test", "*.demo.test"),
        ("EXECUTE = execute", "execute"),
        ("EVENT_LOG = EventLog", "EventLog"),
        ("STARTER_JOB_ENVIRONMENT = A=1 B=2", "A=1 B=2"),
        ("DEFRAG = a.demo.test", "a.demo.test"),
        ("BASE_CGROUP = /sys/fs/cgroup/htcondor", "/sys/fs/cgroup/htcondor"),
    ],
)
def test_warnings(lint, text, place):
    assert ("warning", "malformed-value", place) in summary(lint(text))


@pytest.mark.parametrize(
    "text",
    [
        "FLOCK_TO = a, b.test.:9618?sock=c2, <10.0.0.1:9618?addrs=10.0.0.1-9618&noUDP>",
        "FLOCK_TO = [2001:db8::1]:9618, 2001:db8::2, $(FULL_HOSTNAME):$RANDOM_INTEGER(9620, 9630)",
        "SCHEDD_HOST = main@",
        'SCHEDD_ARGS = "-f -p 9620 -local-name two -sock two -pidfile /run/two"',
        "NETWORK_INTERFACE = eth0.100, eth1:1, 10.1.*, fe80::1, vEthernet (Default Switch)",
        "SCHEDD_DEBUG = $(SCHEDD_DEBUG) d_security:2|D_CAT, -D_PID",
        "SCHEDD_LOG = SYSLOG\nDAEMON_SOCKET_DIR = auto\nJAVA = java",
        'EXECUTE = D:\\condor execute\nUSER_JOB_WRAPPER = "C:\\Program Files\\a.bat"',
        'MOUNT_UNDER_SCRATCH = ifThenElse(TARGET.A, "/tmp", "")',
        VOLUME + "/a:/b:ro,rslave",
        'STARTER_JOB_ENVIRONMENT = "A=\'1 B=2\' C=""3"" D="',
        "STARTER_JOB_ENVIRONMENT = JAVA_OPTS=-Xmx1g -Da=b; B=2;",
        "STARTER_JOB_ENVIRONMENT = |A=/a;/b|B=2",
        r"DEDICATED_EXECUTE_ACCOUNT_REGEXP = ^slot\d++(?<n>_\d+)?$",
        "MACHINE_RESOURCE_Fpga = a, b\nMACHINE_RESOURCE_Tape = 2 * 4",
        "SPOOL = {{ spool }}",
        "DOCKER = sudo /usr/bin/docker\nSTATISTICS_TO_PUBLISH = ALL:2!R, transfer:none DC",
        'EXTENDED_SUBMIT_COMMANDS @=end\n  # why\n  A = true\n\n  B = "text"\n@end',
        "ASSIGN_CPU_AFFINITY = RequestCpus > 1",
    ],
)
def test_sound_values(lint, text):
    assert [each for each in lint(text) if each.rule == "malformed-value"] == []


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ('SPOOL = "/var/spool"', "quotes-in-value"),
        ("FLOCK_TO = a.test # the other pool", "comment-in-value"),
        ("SLOT_TYPE_1 = 1/2\nNUM_SLOT_TYPE_1 = 2", "unknown-option"),
        ("CCB_ADDRESS = $(Top):9618", "undefined-macro"),
        ("SPOOL = ${LOCAL_DIR}/spool", "malformed-macro"),
    ],
)
def test_a_plainer_cause_is_the_only_finding(lint, text, rule):
    assert [each.rule for each in lint(text)] == [rule]


def test_a_fragment_is_judged_by_its_known_parts(lint):
    assert lint("SPOOL = $(TOP)/spool\nFLOCK_TO = $(A):$(B), $(C), $(D):9618", whole=False) == []
    [finding] = lint("USER_JOB_WRAPPER = $(LIBEXEC)/wrap -v", whole=False)
    assert (finding.severity, finding.span.text) == ("error", "/wrap -v")


def test_blanks_part_interfaces_in_older_releases(lint):
    assert lint("NETWORK_INTERFACE = eth0 eth1", "24.0") == []


@pytest.mark.parametrize(
    "option", ['NETWORK_INTERFACE = "10.0.0.0/8"', 'verbatim "NETWORK_INTERFACE = 10.0.0.0/8"']
)
def test_a_site_is_checked_too(shop, option):
    [finding] = shop.findings(f"{HTCONDOR}htcondor {{ {option} }}")
    assert (finding.rule, finding.file.endswith(".hac")) == ("malformed-value", True)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("MAX_JOBS_RUNNING = (10", "invalid-value"),
        ("NUM_CPUS = int(DETECTED_CPUS / 2)", "invalid-value"),
        ("CLAIM_WORKLIFE = 1200G", "invalid-value"),
        ("MAX_SCHEDD_LOG = 10.5 Mb", "invalid-value"),
        ("MEMORY = 48000 48000", "invalid-value"),
        ("USE_SHARED_PORT = True)", "invalid-value"),
        ("POOL_HISTORY_MAX_STORAGE = 4 * 1024 * 1024 * 1024", "invalid-value"),
        ('TRANSFER_IO_REPORT_TIMESPANS = "1m:60"', "quotes-in-value"),
        ("NO_DNS = true", "required-option-unset"),
        ("MINUTE =", "required-option-unset"),
        ("MaxVacateTime =", "required-option-unset"),
        ("DETECTED_MEMORY =", "required-option-unset"),
        ("NETWORK_INTERFACE =", "required-option-unset"),
        ("ENABLE_PERSISTENT_CONFIG = true", "required-option-unset"),
        ("NETWORK_INTERFACE = 2001:db8::1\nENABLE_IPV6 = false", "no-ip-protocol"),
        ("MACHINE_RESOURCE_Tape =\n" + SLOT + "Tape=1", "bad-slot-type"),
        ("MACHINE_RESOURCE_Fpga = a, b, c\n" + SLOT + "Fpga=2", "slots-do-not-fit"),
        (
            "MACHINE_RESOURCE_NAMES = Fpga\nMACHINE_RESOURCE_Fpga = 2\nMACHINE_RESOURCE_Tape = 2\n"
            f"{SLOT}Tape=1",
            "bad-slot-type",
        ),
        ("MACHINE_RESOURCE_GPUs = 0\n" + SLOT + "GPUs=1", "slots-do-not-fit"),
    ],
)
def test_what_a_daemon_exits_on_is_one_error(lint, text, rule):
    assert [(each.severity, each.rule) for each in lint(text)] == [("error", rule)]


@pytest.mark.parametrize(
    "text",
    [
        "MAX_HISTORY_LOG = 10 * 1024 * 1024 * 1024\nMAX_SCHEDD_LOG = 10000000000",
        "MAX_JOBS_RUNNING = ifThenElse(isUndefined(Cpus), 10, Cpus)",
        "SUSPEND =\nPREEN =",
        "MaxVacateTime =\nMachineMaxVacateTime = 60",
        SLOT + "cpus=1, swap=0%, disk=0.5%",
        "NETWORK_INTERFACE = 10.0.0.1\nENABLE_IPV6 = false",
        "MACHINE_RESOURCE_Fpga = a, b, c, d\nNUM_SLOTS = 2\n" + SLOT + "Fpga=2",
    ],
)
def test_what_the_daemons_take(lint, text):
    assert lint(text) == []


@pytest.mark.parametrize("share", ["disk=0%", "memory=0", "disk=$INT(Part)%", "0/4"])
def test_a_slot_needs_memory_and_disk(lint, share):
    spare = "Part = 100 / 128\n" if "Part" in share else ""
    [finding] = lint(f"{spare}{SLOT}cpus=1, {share}")
    assert (finding.severity, "gives its slots no" in finding.message) == ("error", True)


def test_two_resources_without_a_comma(lint):
    [finding] = lint(SLOT + "cpus=1 disk=10%, swap=10%", "25.14")
    assert "two resources" in finding.message


def test_older_startds_exit_without_cpus(lint):
    assert summary(lint("NUM_CPUS = 0", "23.9")) == [("error", "slots-do-not-fit", "0")]
    assert lint("NUM_CPUS = 0") == []


def test_text_after_a_port_is_ignored(lint):
    had = "DAEMON_LIST = $(DAEMON_LIST), HAD\nHAD_LIST = cm:51450, cm2:51450\nHAD_ARGS = -p "
    for port, differs in (("51450;", False), ("51451;", True)):
        assert ("had-port-mismatch" in [each.rule for each in lint(had + port)]) == differs


def test_the_number_of_slots_yields_to_slot_types(lint):
    assert summary(lint(f"NUM_SLOTS = 8\n{SLOT}1/2")) == [("warning", "slot-type-unused", "8")]


GPUS = """
hardware with { cpus = 8, memory = 8GiB, gpu { count = 4 } }
hardware without { cpus = 8, memory = 8GiB }
on n1 { hardware = with }
on n2 { hardware = without }
"""


@pytest.mark.parametrize(
    ("host", "options", "fits"),
    [
        ("n1", 'SLOT_TYPE_1 = "gpus=2"', True),
        ("n1", 'SLOT_TYPE_1 = "gpus=3"', False),
        ("n1", 'SLOT_TYPE_1 = "gpus=3", GPU_DISCOVERY_EXTRA = "-repeat 2"', True),
        ("n2", 'SLOT_TYPE_1 = "gpus=1"', False),
        ("n2", 'SLOT_TYPE_1 = "gpus=50%"', True),
    ],
)
def test_slots_fit_the_declared_gpus(shop, host, options, fits):
    slots = f"htcondor {{ on {host} {{ {options}, NUM_SLOTS_TYPE_1 = 2 }} }}"
    rules = [each.rule for each in shop.findings(HTCONDOR + GPUS + slots)]
    assert rules == ([] if fits else ["slots-do-not-fit"])
