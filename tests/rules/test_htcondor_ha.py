"""HAD, replication, the schedd that fails over, and their timers."""

import pytest

import hacfg
from tests.rules.wiring_support import found, ours
from tests.support.sites import HTCONDOR, TOPOLOGY

POOL = "CONDOR_HOST = cm1.t.test, cm2.t.test\n"
MANAGER = (
    POOL
    + """\
DAEMON_LIST = MASTER, COLLECTOR, NEGOTIATOR, HAD, REPLICATION
HAD_LIST = cm1.t.test:9618, cm2.t.test:9618
HAD_USE_SHARED_PORT = true
HAD_USE_REPLICATION = true
REPLICATION_LIST = $(HAD_LIST)
MASTER_NEGOTIATOR_CONTROLLER = HAD
HAD_TIMEOUT_MULTIPLIER = ifThenElse("$(HOSTNAME)" == "cm1", 2, 1)
"""
)
OWN_PORTS = """\
HAD_USE_SHARED_PORT = false
HAD_ARGS = -p 51450
REPLICATION_ARGS = -p 41450
HAD_LIST = cm1:51450, cm2:51450
REPLICATION_LIST = cm1.t.test:41450, cm2.t.test:41450
"""
QUEUE = (
    POOL
    + """\
MASTER_HA_LIST = schedd
SCHEDD_NAME = queue@
SPOOL = /shared/spool
HA_LOCK_URL = file:///shared/spool/
HA_LOCK_HOLD_TIME = 120
HA_POLL_PERIOD = 20
SCHEDD.USE_SHARED_PORT = false
"""
)
LOCAL_LOG = "ACCOUNTANT_DATABASE_FILE = /var/spool/condor/a.log\n"
LOCAL_LOG += "STATE_FILE = $(ACCOUNTANT_DATABASE_FILE)\n"
SITE_QUEUE = 'htcondor { queue q { hosts = head, spool = "/shared/q", auth_dir = "/shared/a" } }\n'


@pytest.mark.parametrize(
    ("managers", "warns"), [("head1", True), ("head2", True), ("head", False), ("login1", False)]
)
def test_the_only_manager_must_not_be_a_host_of_a_queue_that_fails_over(shop, managers, warns):
    pool = f'htcondor {{ version = "24.0", managers = {managers}, execute = work }}\n'
    findings = hacfg.check(shop.write(TOPOLOGY + pool + SITE_QUEUE)).diagnostics
    assert ours(findings) == (["warning manager-not-redundant"] if warns else [])
    assert [(each.span.text, each.hosts) for each in findings] == (
        [(managers, (managers,))] if warns else []
    )


@pytest.mark.parametrize(("named", "warns"), [("cm1", True), ("cm1, cm9", False)])
def test_lint_knows_the_only_manager_by_the_list_of_collectors(shop, named, warns):
    queue = f"{QUEUE}CONDOR_HOST = {named}\n"
    hosts = {"cm1": queue + "use ROLE : CentralManager", "ap2": queue}
    assert ("warning manager-not-redundant" in found(shop, hosts)) == warns


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("", []),
        (OWN_PORTS, []),
        ("HAD_LIST = <10.0.0.1:9618>, <10.0.0.2:9618>", []),
        (OWN_PORTS + "HAD_ARGS = -p 51451", ["error had-port-mismatch"]),
        ("REPLICATION_USE_SHARED_PORT = false", ["error had-port-mismatch"]),
        ("USE_SHARED_PORT = false", ["error had-port-mismatch"]),
        ("HAD_LIST = $(HAD_LIST), cm1.t.test:9618", ["error had-list-invalid"]),
        ("REPLICATION_LIST =", ["error had-list-invalid"]),
        ("REPLICATION_LIST = cm2:9618, cm1:9618", ["error replication-incomplete"]),
        ("HAD_USE_REPLICATION = false", ["warning replication-incomplete"]),
        ("MASTER_NEGOTIATOR_CONTROLLER =", ["error had-not-in-control"]),
        ("HAD_CONTROLLEE = NEGOTIATER", ["error had-not-in-control"]),
        ("use ROLE : Execute\nDAEMON_LIST = COLLECTOR, NEGOTIATOR", ["error had-not-started"]),
        (
            "DAEMON_LIST = COLLECTOR, NEGOTIATOR\nMASTER_NEGOTIATOR_CONTROLLER =",
            ["error had-not-started"],
        ),
        (LOCAL_LOG, []),
        ("ACCOUNTANT_DATABASE_FILE = /data/a.log", ["error wrong-file-replicated"]),
        ("REPLICATION.SPOOL = /data", ["error wrong-file-replicated"]),
        (QUEUE, ["error replicated-state-shared"]),
        (QUEUE + LOCAL_LOG, ["error replicated-state-shared"]),
        (QUEUE + LOCAL_LOG + "REPLICATION.SPOOL = /var/spool/condor", []),
        ("MASTER_HAD_BACKOFF_CONSTANT = 30", []),
    ],
)
def test_two_managers(shop, change, expected):
    both = dict.fromkeys(["cm1.t.test", "cm2.t.test"], MANAGER + change)
    assert [each for each in found(shop, both) if not each.startswith("note")] == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("", []),
        ("DAEMON_LIST = MASTER, SCHEDD", []),
        ("HA_LOCK_URL =\nHA_SCHEDD_LOCK_URL = file:/shared/lock", []),
        ("HA_LOCK_URL =", ["error ha-lock-unusable"]),
        ("HA_LOCK_URL = file:$(LOCK)", ["warning ha-state-looks-local"]),
        ("SCHEDD_NAME = queue@t.test", []),
        ("SCHEDD_NAME = queue@$(FULL_HOSTNAME)", ["error ha-schedd-name-varies"]),
        ("SCHEDD_NAME =", ["error ha-schedd-name-varies"]),
        ("HA_SCHEDD_POLL_PERIOD = 121", ["error ha-poll-too-slow"]),
        ("HA_POLL_PERIOD = 120", ["warning ha-poll-too-slow"]),
        ("HA_LOCK_HOLD_TIME = 5 * 60", ["error ha-poll-too-slow"]),
        ("SCHEDD_ADDRESS_FILE = /shared/spool/address", []),
        ("SCHEDD_ADDRESS_FILE = /elsewhere/address", ["warning ha-address-file-local"]),
    ],
)
def test_a_queue_on_two_hosts(shop, change, expected):
    assert found(shop, dict.fromkeys(["ap1", "ap2"], QUEUE + change)) == expected


def test_two_queues_may_share_a_pool(shop):
    other = QUEUE.replace("queue@", "other@").replace("/spool", "/other")
    assert found(shop, {"ap1": QUEUE, "ap2": QUEUE, "ap3": other, "ap4": other}) == []


def test_hosts_that_share_a_lock_need_one_name(shop):
    hosts = {"ap1": QUEUE, "ap2": QUEUE + "SCHEDD_NAME = other@"}
    assert found(shop, hosts) == ["error ha-queue-differs"]


@pytest.mark.parametrize(
    ("host", "expected"),
    [("cm3.t.test", ["warning host-not-in-had-list"]), ("central-manager", []), ("cm2", [])],
)
def test_a_lone_host_might_be_listed_under_an_alias(shop, host, expected):
    assert found(shop, {host: MANAGER}) == expected


def test_other_pools_are_not_compared(shop):
    other = MANAGER.replace("t.test", "u.test") + "HAD_CONNECTION_TIMEOUT = 2"
    assert found(shop, {"cm1.t.test": MANAGER, "cm2.u.test": other}) == []


def test_negotiators_may_divide_a_pool(shop):
    plain = POOL + "use ROLE : CentralManager\n"
    divided = plain + "NEGOTIATOR_SLOT_CONSTRAINT = TotalGPUs > 0"
    assert found(shop, {"cm1.t.test": plain, "cm2.t.test": divided}) == []


@pytest.mark.parametrize(
    ("version", "shunned", "backoff"),
    [
        ("9.0.11", False, False),
        ("9.0.12", True, False),
        ("9.3", False, False),
        ("10.0", True, True),
        ("24.0", True, True),
        ("24.5", False, True),
    ],
)
def test_traps_belong_to_releases(shop, version, shunned, backoff):
    traps = MANAGER + "HAD_USE_PRIMARY = true\nMASTER_HAD_BACKOFF_CONSTANT = 360"
    findings = found(shop, {"cm1.t.test": traps, "n1": POOL + "use ROLE : Execute"}, version)
    assert ("warning returning-manager-shunned" in findings) == shunned
    assert ("warning had-backoff-too-long" in findings) == backoff


def test_an_old_negotiator_keeps_its_log_in_spool(shop):
    hosts = {"cm1.t.test": MANAGER + LOCAL_LOG}
    assert found(shop, hosts, "8.8") == ["error wrong-file-replicated"]


def test_ads_are_kept_by_the_collector_of_another_host(shop):
    hosts = {"cm1.t.test": MANAGER, "n1": POOL + "use ROLE : Execute\nUPDATE_INTERVAL = 20 * 60"}
    assert found(shop, hosts) == ["error ads-expire-early"]
    del hosts["cm1.t.test"]
    assert found(shop, hosts, folder="alone") == []


@pytest.mark.parametrize("line", [*MANAGER.splitlines(), *QUEUE.splitlines()])
def test_a_fragment_is_not_blamed_for_what_it_lacks(shop, line):
    assert ours(hacfg.lint(shop.write(line, "ha.conf"), htcondor_version="24.0").diagnostics) == []


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("HA_LOCK_HOLD_TIME = 600", "error htcondor-failover-too-slow"),
        ("HAD_CONNECTION_TIMEOUT = 30", "error htcondor-failover-too-slow"),
        ("HA_LOCK_HOLD_TIME = 20", "error ha-poll-too-slow"),
        ("DEAD_COLLECTOR_MAX_AVOIDANCE_TIME = 3600", "warning returning-manager-shunned"),
        ("MASTER_HAD_BACKOFF_CONSTANT = 360", "warning had-backoff-too-long"),
        ('SCHEDD_ADDRESS_FILE = "/srv/address"', "error ha-address-file-local"),
    ],
)
def test_the_same_fault_in_a_site(shop, option, expected):
    findings = shop.findings(f"{HTCONDOR}{SITE_QUEUE}htcondor {{ {option} }}")
    assert ours(findings) == [expected]


def test_an_impossible_failover_is_said_once(shop):
    site = (HTCONDOR + SITE_QUEUE).replace("network = lan", "network = lan, failover = 5s")
    assert shop.finding(site).rule == "failover-too-short"


@pytest.mark.parametrize("failover", ["45s", "2m", "20m", "6h"])
@pytest.mark.parametrize("managers", ["head1", "head", "head + login"])
def test_what_hacfg_writes_is_sound(shop, failover, managers):
    site = TOPOLOGY.replace("network = lan", f"network = lan, failover = {failover}") + SITE_QUEUE
    site += f'htcondor {{ version = "24.0", managers = {managers}, execute = work }}\n'
    site += "htcondor { port = 9700, collectors = 2, parallel { scheduler = q } }"
    alone = ["warning manager-not-redundant"] if managers == "head1" else []
    assert ours(shop.findings(site)) == alone
