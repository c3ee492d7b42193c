"""Finding the managers, ports, sub-collectors, and what the master starts."""

import pytest

import hacfg
from tests.rules.wiring_support import found, ours
from tests.support.sites import HTCONDOR, SLURM, TOPOLOGY

POOL = "CONDOR_HOST = cm1.t.test\n"
MANAGER, WORKER = POOL + "use ROLE : CentralManager\n", POOL + "use ROLE : Execute\n"
TREE = """\
DAEMON_LIST = $(DAEMON_LIST), COLLECTOR2
COLLECTOR2 = $(COLLECTOR)
COLLECTOR2_ARGS = -sock collector2
COLLECTOR2.CONDOR_VIEW_HOST = $(FULL_HOSTNAME)
COLLECTOR2.CONDOR_VIEW_CLASSAD_TYPES = Machine, DaemonMaster
"""
MISMATCH = ["error collector-port-mismatch"]


@pytest.mark.parametrize(
    ("manager", "worker", "expected"),
    [
        ("", "", []),
        ("", "CONDOR_HOST =\nCOLLECTOR_HOST = cm1", []),
        ("", "CONDOR_HOST =\nCOLLECTOR_HOST = $(CONDOR_HOST):9618", ["error condor-host-unset"]),
        ("", "CONDOR_HOST = $(FULL_HOSTNAME)", ["error manager-has-no-collector"]),
        ("", "CONDOR_HOST = localhost:9618", ["error manager-has-no-collector"]),
        ("DAEMON_LIST = MASTER, NEGOTIATOR", "", ["error manager-has-no-collector"]),
        ("CONDOR_HOST = localhost", "", []),
        ("NETWORK_INTERFACE = 127.0.0.1", "", ["error interface-is-loopback"]),
        ("", "SHARED_PORT_PORT = 9700", []),
        ("", "COLLECTOR_PORT = 9700", MISMATCH),
        ("", "CCB_ADDRESS = $(CONDOR_HOST):9700", MISMATCH),
        ("TCP_FORWARDING_HOST = gate.t.test", "COLLECTOR_PORT = 9700", []),
        ("", "COLLECTOR_HOST = $(CONDOR_HOST)?sock=collector", []),
        (TREE, "COLLECTOR_HOST = cm1:9618?sock=collector2", []),
        (TREE, "COLLECTOR_HOST = cm1:9618?sock=collector3", MISMATCH),
        (TREE + "COLLECTOR2_ARGS = -f -p 10002", "COLLECTOR_HOST = cm1:10002", []),
        (TREE + "COLLECTOR2_ARGS = -f -p 9618", "", ["error port-clash"]),
        (TREE + "COLLECTOR2_ARGS = -f", "", ["error sub-collector-unreachable"]),
        (TREE + "COLLECTOR_HOST = cm1:20000", "COLLECTOR_HOST = cm1:20000", MISMATCH),
        ("USE_SHARED_PORT = false", "", []),
        ("USE_SHARED_PORT = false\nDAEMON_LIST = COLLECTOR SHARED_PORT", "", ["error port-clash"]),
        ("COLLECTOR_USE_SHARED_PORT = false", "", ["error collector-declines-shared-port"]),
        ("", "AUTO_INCLUDE_SHARED_PORT_IN_DAEMON_LIST = false", ["error shared-port-not-started"]),
        ("", "DAEMON_LIST = MASTER, STARD", ["error daemon-without-program"]),
        ("", "DAEMON_LIST = master startd", []),
        ("", "S2 = $(STARTD)\nDAEMON_LIST = MASTER S2\nDC_DAEMON_LIST = +S2", []),
    ],
)
def test_a_manager_and_a_worker(shop, manager, worker, expected):
    assert found(shop, {"cm1.t.test": MANAGER + manager, "n1.t.test": WORKER + worker}) == expected


def test_a_pool_of_one_may_keep_to_the_loopback(shop):
    text = "use ROLE : Personal\nCONDOR_HOST = 127.0.0.1\nNETWORK_INTERFACE = 127.0.0.1"
    assert found(shop, {"laptop": text}) == []


def test_a_schedd_may_only_flock(shop):
    assert found(shop, {"ap1": "use ROLE : Submit\nFLOCK_TO = cm.other.test"}) == []


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("8.4", []),
        ("24.0", ["error collector-declines-shared-port"]),
        (None, ["warning collector-declines-shared-port"]),
    ],
)
def test_the_shared_port_is_on_by_default_only_in_later_releases(shop, version, expected):
    hosts = {"cm1.t.test": MANAGER + "COLLECTOR.USE_SHARED_PORT = false"}
    assert found(shop, hosts, version) == expected


@pytest.mark.parametrize(("version", "warns"), [("25.0.12", 1), ("25.0.13", 0), ("25.7", 1)])
def test_the_newest_masters_keep_their_built_in_list(shop, version, warns):
    hosts = {"n1": WORKER + "DC_DAEMON_LIST = MASTER"}
    assert found(shop, hosts, version) == ["warning dc-daemon-list-replaced"] * warns


@pytest.mark.parametrize(
    ("schedd", "name", "expected"),
    [
        ("", "DedicatedScheduler@AP1.t.test", []),
        ("", "ap1.t.test", ["error"]),
        ("", "DedicatedScheduler@ap1", ["error"]),
        ("", "DedicatedScheduler@cm1.t.test", ["error"]),
        ("", "DedicatedScheduler@ap2.t.test", ["warning"]),
        ("SCHEDD_NAME = mpi", "DedicatedScheduler@mpi@ap1.t.test", []),
        ("SCHEDD_NAME = queue@", "DedicatedScheduler@ap1.t.test", ["error"]),
    ],
)
def test_the_dedicated_scheduler_goes_by_its_schedds_name(shop, schedd, name, expected):
    hosts = {
        "cm1.t.test": MANAGER,
        "ap1.t.test": f"{POOL}use ROLE : Submit\n{schedd}",
        "n1.t.test": f'{WORKER}DedicatedScheduler = "{name}"\nSTARTD_ATTRS = DedicatedScheduler',
    }
    assert found(shop, hosts) == [f"{each} dedicated-scheduler-unknown" for each in expected]


@pytest.mark.parametrize(
    ("hidden", "cure", "expected"),
    [
        ("login", "", ["error ccb-missing"]),
        ("login", "TCP_FORWARDING_HOST = submit.t.test", []),
        ("login", "CCB_ADDRESS = $(COLLECTOR_HOST)", []),
        ("head + login + work", "", []),
    ],
)
def test_a_schedd_behind_nat(shop, hidden, cure, expected):
    site = f"{TOPOLOGY}network nat {{ inbound = false }}\non {hidden} {{ network = nat }}\n"
    site += 'htcondor { version = "24.0", managers = head1, submit = login, execute = work }'
    hosts = {"login1": f"CONDOR_HOST = head1.t.test\nuse ROLE : Submit\n{cure}"}
    assert found(shop, hosts, site=site) == expected


def test_a_clash_with_slurm_in_a_site(shop):
    site = SLURM + 'htcondor { version = "24.0", managers = head1, port = 6817 }'
    finding = shop.finding(site)
    assert (finding.rule, finding.hosts, finding.span.text) == ("port-clash", ("head1",), "6817")


def test_a_clash_with_slurm_is_only_on_its_nodes(shop):
    for host in ("n1", "ap1"):
        text = "ClusterName=t\nSlurmctldHost=head\nNodeName=n[1-4]\n"
        shop.write(text, f"hosts/{host}/etc/slurm/slurm.conf")
        shop.write(WORKER + "SHARED_PORT_PORT = 6818", f"hosts/{host}/etc/condor/config.d/a")
    findings = hacfg.lint(shop.folder / "hosts", htcondor_version="24.0").diagnostics
    assert [each.hosts for each in findings if each.rule == "port-clash"] == [("n1",)]


def test_a_peaceful_restart_in_a_site(shop):
    site = (
        HTCONDOR + "htcondor { submit = login, on work { MASTER_NEW_BINARY_RESTART = PEACEFUL } }"
    )
    assert ours(shop.findings(site)) == ["warning peaceful-restart-partial"]


@pytest.mark.parametrize("junk", ["", "+", ":", "[", "?sock=", "<>", "-p", "$(X", '""', "9" * 5000])
def test_no_value_raises(shop, junk):
    options = """CONDOR_HOST COLLECTOR_HOST HAD_LIST REPLICATION_LIST HAD_ARGS COLLECTOR2_ARGS SPOOL
    HA_LOCK_URL HA_POLL_PERIOD HA_LOCK_HOLD_TIME SCHEDD_NAME DC_DAEMON_LIST DedicatedScheduler
    STATE_FILE SHARED_PORT_PORT CLASSAD_LIFETIME HAD_CONNECTION_TIMEOUT NETWORK_INTERFACE"""
    text = "DAEMON_LIST = COLLECTOR NEGOTIATOR HAD REPLICATION STARTD COLLECTOR2\n"
    text += "MASTER_HA_LIST = SCHEDD\nCOLLECTOR2 = $(COLLECTOR)\n"
    text += "".join(f"{option} = {junk}\n" for option in options.split())
    assert found(shop, {"cm1": text, "cm2": text})
