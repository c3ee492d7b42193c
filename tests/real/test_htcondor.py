"""What HTCondor's own reader makes of the generated files."""

from functools import cache

import pytest

from tests.support.htcondor import effective
from tests.support.sites import HTCONDOR, ROOT, TOPOLOGY

GENERATED = ROOT / "generated"
FOLDERS = sorted(str(p.parents[1].relative_to(GENERATED)) for p in GENERATED.glob("*/*/etc/condor"))
DAEMONS = {
    "hpc/htc": "MASTER STARTD",
    "hpc/login": "MASTER",
    "hpc/master": "MASTER COLLECTOR NEGOTIATOR HAD REPLICATION",
    "lab/desktop": "MASTER",
    "lab/head": "MASTER COLLECTOR NEGOTIATOR SCHEDD CREDD",
    "lab/solver": "MASTER STARTD",
    "pool/manager": "MASTER COLLECTOR COLLECTOR2 COLLECTOR3 NEGOTIATOR HAD REPLICATION",
    "pool/mpi": "MASTER STARTD",
    "pool/worker": "MASTER STARTD",
    **dict.fromkeys(("t2/ap", "t2/ap@ap1"), "MASTER SCHEDD CREDMON_OAUTH"),
    "t2/ce": "MASTER SCHEDD",
    "t2/cm": "MASTER COLLECTOR NEGOTIATOR HAD REPLICATION",
    "t2/cm@cm1": "MASTER COLLECTOR NEGOTIATOR HAD REPLICATION DEFRAG",
    **dict.fromkeys(("t2/wn@gen1", "t2/wn@gen2", "t2/wn@l40"), "MASTER STARTD"),
}
MANAGERS = {
    "hpc": ["master1.hpc.example.org", "master2.hpc.example.org"],
    "lab": ["head1.lab.example.org"],
    "pool": ["cm1.pool.example.org", "cm2.pool.example.org"],
    "t2": ["cm1.t2.example.org", "cm2.t2.example.org"],
}


@cache
def example(folder):
    return effective(GENERATED / folder)


@pytest.fixture
def values(shop):
    def values(site, host):
        built = shop.build(site)
        return effective(built.root / built.folders[host])

    return values


def pool(body):
    return TOPOLOGY + f'htcondor {{\nversion = "24.0", execute = work\n{body}\n}}\n'


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_role_runs_its_daemons_in_its_pool(folder):
    config, site = example(folder), folder.partition("/")[0]
    assert config.items_of("DAEMON_LIST") == DAEMONS[folder].split()
    assert config.items_of("CONDOR_HOST") == MANAGERS[site]
    assert config["UID_DOMAIN"] == config["TRUST_DOMAIN"] == f"{site}.example.org"


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_role_is_secure(folder):
    config = example(folder)
    for feature in ("AUTHENTICATION", "ENCRYPTION", "INTEGRITY"):
        assert config[f"SEC_DEFAULT_{feature}"] == "REQUIRED"
    for level in ("DAEMON", "NEGOTIATOR", "ADMINISTRATOR"):
        assert config[f"ALLOW_{level}"]
        assert "*" not in config[f"ALLOW_{level}"]
    anonymous = {name for name in config if name.startswith("SEC_") and "ANONYMOUS" in config[name]}
    assert anonymous == {"SEC_READ_AUTHENTICATION_METHODS", "SEC_CLIENT_AUTHENTICATION_METHODS"}
    assert all(entry.partition("@")[2] not in ("", "*") for entry in config.items_of("ALLOW_WRITE"))


def test_the_packaged_wildcards_are_there_to_be_replaced(shop):
    site = HTCONDOR + "htcondor { ALLOW_WRITE = unset }"
    built = shop.build(site, warnings=["packaged-list-in-force"])
    assert effective(built.root / built.folders["n1"])["ALLOW_WRITE"] == "*"


@pytest.mark.parametrize(("folder", "failover"), [("hpc/master", 120), ("pool/manager", 60)])
def test_ha_is_wired_and_fits_the_failover_time(folder, failover):
    config, managers = example(folder), MANAGERS[folder.partition("/")[0]]
    endpoints = [f"{manager}:9618" for manager in managers]
    assert config.items_of("HAD_LIST") == config.items_of("REPLICATION_LIST") == endpoints
    assert config["MASTER_NEGOTIATOR_CONTROLLER"] == "HAD"
    assert (config["MASTER_HA_LIST"], config["SCHEDD_NAME"]) == ("SCHEDD", "main@")
    assert config["HA_LOCK_URL"] == "file:" + config["SPOOL"]
    hold, poll = int(config["HA_LOCK_HOLD_TIME"]), int(config["HA_POLL_PERIOD"])
    assert poll < hold
    assert hold + poll < failover
    assert 3 * 2 * (4 * int(config["HAD_CONNECTION_TIMEOUT"]) + 1) <= failover


@pytest.mark.parametrize("folder", ["hpc/master", "pool/manager"])
def test_the_traps_are_designed_out(folder):
    config = example(folder)
    assert config["SCHEDD.USE_SHARED_PORT"].upper() == "FALSE"
    assert config["SCHEDD_ARGS"] == "-p 9619"
    assert int(config["DEAD_COLLECTOR_MAX_AVOIDANCE_TIME"]) <= 60
    assert int(config["DEAD_COLLECTOR_MAX_AVOIDANCE_TIME"]) < int(config["SCHEDD_INTERVAL"])
    assert config["MASTER_HAD_BACKOFF_CONSTANT"] == ""
    assert config["NEGOTIATOR_NAME"].endswith("@")
    assert config["REPLICATION.SPOOL"] == "/var/spool/condor"
    assert config["STATE_FILE"] == config["ACCOUNTANT_DATABASE_FILE"]
    assert config["STATE_FILE"].startswith("/var/spool/condor/")


def test_a_client_finds_the_queue_and_can_prove_who_it_is():
    client, server = example("hpc/login"), example("hpc/master")
    assert client["SCHEDD_HOST"] == server["SCHEDD_NAME"]
    for config in (client, server):
        methods = config.items_of("SEC_DEFAULT_AUTHENTICATION_METHODS")
        assert methods == ["FS", "IDTOKENS"]
        assert "FS_REMOTE" in config.items_of("SEC_CLIENT_AUTHENTICATION_METHODS")
        assert config["FS_REMOTE_DIR"] == "/clients/condor/auth"


def test_units_arrive_as_meant():
    config = example("hpc/htc")
    assert (config["MAX_HISTORY_LOG"], config["MAXJOBRETIREMENTTIME"]) == (str(2**30), "3600")
    assert (config["NUM_CPUS"], config["MEMORY"]) == ("64", "256000")


def test_workers_spread_over_the_sub_collectors_and_use_them_as_brokers():
    config = example("pool/worker")
    number = 2 + int((config["IPV4_ADDRESS"] or "0").rpartition(".")[2]) % 2
    endpoints = [f"{manager}:9618?sock=collector{number}" for manager in MANAGERS["pool"]]
    assert config.items_of("COLLECTOR_HOST") == config.items_of("CCB_ADDRESS") == endpoints
    assert example("pool/manager")[f"COLLECTOR{number}_ARGS"] == f"-sock collector{number}"
    forwarded = example("pool/manager").items_of(f"COLLECTOR{number}.CONDOR_VIEW_CLASSAD_TYPES")
    assert {"Machine", "DaemonMaster"} <= set(forwarded)
    assert example("pool/mpi")["CCB_ADDRESS"] == ""


def test_the_dedicated_scheduler():
    assert example("pool/mpi")["DEDICATEDSCHEDULER"] == '"DedicatedScheduler@main@"'
    assert (
        example("lab/solver")["DEDICATEDSCHEDULER"] == '"DedicatedScheduler@head1.lab.example.org"'
    )
    assert "DedicatedScheduler" in example("pool/mpi").items_of("STARTD_ATTRS")
    assert example("pool/worker")["DEDICATEDSCHEDULER"] == ""


def test_run_as():
    config = example("pool/manager")
    assert config["CONDOR_IDS"] == "1000.1000"
    assert config.items_of("QUEUE_SUPER_USERS") == ["root", "condor", "r-admin"]
    for level in ("DAEMON", "NEGOTIATOR", "ADMINISTRATOR"):
        assert "r-admin@pool.example.org" in config.items_of(f"ALLOW_{level}")


@pytest.mark.parametrize("folder", ["lab/head", "lab/solver", "lab/desktop"])
def test_windows(folder):
    config = example(folder)
    assert config.items_of("SEC_DEFAULT_AUTHENTICATION_METHODS") == ["NTSSPI", "IDTOKENS"]
    assert (config["CREDD_HOST"], config["CONDOR_IDS"]) == ("head1.lab.example.org", "")
    assert "*@LAB" in config.items_of("ALLOW_WRITE")


def test_only_hosts_that_mount_the_same_storage_share_a_file_system_domain():
    assert example("pool/mpi")["FILESYSTEM_DOMAIN"] == example("pool/manager")["FILESYSTEM_DOMAIN"]
    assert example("pool/worker")["FILESYSTEM_DOMAIN"] == example("pool/worker")["FULL_HOSTNAME"]


def test_one_manager_needs_no_ha(shop):
    built = shop.build(pool("managers = head1, submit = login + head2"))
    assert not any(path.endswith("ha.conf") for path in built.snapshot())
    config = effective(built.root / built.folders["login1"])
    assert (config.items_of("DAEMON_LIST"), config["SCHEDD_NAME"]) == (["MASTER", "SCHEDD"], "")


def test_another_sites_managers(values):
    config = values(pool('managers = ["a.other.test:9620", "b.other.test"]'), "n1")
    assert config.items_of("COLLECTOR_HOST") == ["a.other.test:9620", "b.other.test"]
    assert config["SEC_ENABLE_REMOTE_ADMINISTRATION"].upper() == "FALSE"
    assert config.items_of("DAEMON_LIST") == ["MASTER", "STARTD"]


def test_another_port(values):
    config = values(pool("managers = head, port = 9700"), "head1")
    assert config["SHARED_PORT_PORT"] == "9700"
    endpoints = ["head1.t.test:9700", "head2.t.test:9700"]
    assert config.items_of("COLLECTOR_HOST") == config.items_of("HAD_LIST") == endpoints


def test_ccb_without_sub_collectors(values):
    nat = "network nat { inbound = false }\nrole far { network = nat, hosts f1 {} }\n"
    config = values(nat + pool("managers = head1, execute += far"), "f1")
    assert config["CCB_ADDRESS"] == "head1.t.test"


def test_gpus_follow_from_hardware(values):
    site = HTCONDOR + "hardware g { gpu { count = 2 } }\non n1 { hardware = g }"
    assert "condor_gpu_discovery" in values(site, "n1")["MACHINE_RESOURCE_INVENTORY_GPUS"]


def test_host_based_access_has_no_wildcard(values):
    config = values(pool("managers = head, auth = host_based"), "n1")
    assert config["SEC_DEFAULT_AUTHENTICATION"] == "OPTIONAL"
    assert config["ALLOW_WRITE"] == "10.77.0.0/16"
    assert config["ALLOW_DAEMON"] == config["ALLOW_ADMINISTRATOR"]
    assert config.items_of("ALLOW_ADMINISTRATOR") == ["head1.t.test", "head2.t.test"]


def test_the_sites_statements_apply_in_order(values):
    config = values(
        pool(
            """
            managers = head
            use "POLICY:Always_Run_Jobs"
            define HasScratch = true, STARTD_ATTRS += [HasScratch]
            START = 'Owner != "x"'
            on work { START = '($(START)) && HasScratch' }
            DAEMON_LIST += [DEFRAG], DEFRAG_DRAINING_MACHINES_PER_HOUR = 1
            ALLOW_READ += ["10.9.0.0/16"]
            verbatim '''
              if defined HasScratch
                RANK = 7
              endif
            '''
            SUBMIT_TEMPLATE_NAMES = [A]
            SUBMIT_TEMPLATE_A = '''
              # a comment
              SET Site "a#b"
              @end
            '''
            """
        ),
        "n1",
    )
    assert config["START"] == '(Owner != "x") && HasScratch'
    assert config.items_of("DAEMON_LIST") == ["MASTER", "STARTD", "DEFRAG"]
    assert config.items_of("ALLOW_READ")[::3] == ["10.77.0.0/16", "10.9.0.0/16"]
    assert config["RANK"] == "7"
    assert config["SUBMIT_TEMPLATE_A"].splitlines() == ['SET Site "a#b"', "@end"]


def test_appending_to_an_option_of_ha_conf_keeps_its_value(values):
    queue = 'queue q { hosts = head, spool = "/shared/q", auth_dir = "/shared/a" }'
    config = values(pool(f"managers = head, {queue}, VALID_SPOOL_FILES += [mine]"), "head1")
    assert config.items_of("VALID_SPOOL_FILES")[-2:] == ["SCHEDD.lock", "mine"]


def test_the_managers_time_out_at_different_moments():
    import classad2

    config = example("hpc/master")
    expression = config["HAD_TIMEOUT_MULTIPLIER"].replace(f'"{config["FULL_HOSTNAME"]}"', '"{}"', 1)
    assert [classad2.ExprTree(expression.format(name)).eval() for name in MANAGERS["hpc"]] == [2, 1]


def test_a_plain_name_is_kept_out_of_the_lists_of_releases_that_take_it_for_anyone(values):
    site = pool("managers = head1, auth = host_based").replace('"24.0"', '"23.9"')
    assert values(site, "n1")["ALLOW_ADMINISTRATOR"] == "head1.t.test*"


def test_the_lists_follow_a_uid_domain_of_the_sites_own(values):
    config = values(pool("managers = head1, submit = login, UID_DOMAIN = other.test"), "n1")
    assert config.items_of("ALLOW_WRITE") == ["*@t.test", "*@other.test"]
    assert config.items_of("ALLOW_DAEMON") == ["condor@t.test", "condor@other.test"]
    assert config["TRUST_UID_DOMAIN"].upper() == "TRUE"
