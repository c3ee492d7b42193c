"""Whom real daemons admit: under `auth = host_based`, and by the entries that rules call dead."""

import pytest

from hacfg.drill.errors import Failed
from hacfg.drill.retry import until
from tests.support.drill import named, running
from tests.support.preflight import Outcome, only
from tests.support.sites import Workshop

# The daemons are 23.9.6, on which one IPv4 address in a list matches them all.
SITE = """
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
role head { hosts m1 { address = 10.77.0.2 } }
role login { hosts ap1 }
role work { hosts bigm1 { address = 10.77.0.3 } }
htcondor {
  version = "23.9", auth = host_based, managers = head, submit = login, execute = work
  ALLOW_CONFIG = login
  DENY_WRITE = ["nobody@t.test"]
}
"""
LEVELS = ("READ", "ADVERTISE_STARTD", "ADVERTISE_SCHEDD", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR")
MANAGER = "<10.77.0.2:9618>"


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with running(Workshop(tmp_path_factory.mktemp("site")).write(SITE)) as (cluster, runner):
        yield cluster, runner


def has_right(host, level):
    done = host.attempt("condor_ping", "-verbose", "-address", MANAGER, level)
    said = done.output + done.errors
    assert done or "DENIED" in said, said
    return bool(done)


def rights(host):
    return {level for level in (*LEVELS, "CONFIG") if has_right(host, level)}


@pytest.fixture
def reconfigure(pool, request):
    """Adds lines to the manager's configuration and to the top of its hosts file, for one test."""
    manager, path = named(pool[0], "m1"), "/etc/condor/condor_config.local"
    config, hosts = manager.run("cat", path), manager.run("cat", "/etc/hosts")

    def apply(lines="", names="", mark="changed"):
        mark = f"{mark} {request.node.name.encode().hex()}"
        manager.write(path, f"{config}{lines}\nMARK = {mark}\n".encode())
        manager.write("/etc/hosts", f"{names}\n{hosts}".encode())
        manager.run("condor_reconfig", "-collector")

        def has_read_it():
            if manager.run("condor_config_val", "-address", MANAGER, "MARK").strip() != mark:
                raise Failed("the collector has not read it")

        until(has_read_it, 30, manager)

    yield apply
    apply(mark="restored")


def test_jobs_run(pool):
    for scheduler in pool[1].schedulers:
        scheduler.run_every_kind_of_job()


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("m1", {*LEVELS}),
        ("ap1", {"READ", "ADVERTISE_STARTD", "ADVERTISE_SCHEDD", "DAEMON", "CONFIG"}),
        ("bigm1", {"READ", "ADVERTISE_STARTD"}),
    ],
)
def test_each_host_has_the_rights_of_its_duties(pool, host, expected):
    assert rights(named(pool[0], host)) == expected


@pytest.mark.parametrize("name", ["m1.t.test.other.test", "m1.t.testing", "ap1.t.test-2.test"])
def test_a_name_that_goes_on_after_an_admitted_one_is_refused(pool, reconfigure, name):
    reconfigure(names=f"10.77.0.3 {name}")
    assert rights(named(pool[0], "bigm1")) == set()


def test_the_pattern_alone_would_admit_it(pool, reconfigure):
    reconfigure("DENY_DEFAULT =", names="10.77.0.3 m1.t.test.other.test")
    assert has_right(named(pool[0], "bigm1"), "ADMINISTRATOR")


@pytest.mark.parametrize("renamed", [False, True])
def test_preflight_tells_whether_a_caller_is_known_by_its_name(pool, reconfigure, shop, renamed):
    manager, submit = named(pool[0], "m1"), named(pool[0], "ap1")
    reconfigure(names=f"{submit.spec.address} dhcp-7.t.test" if renamed else "")
    built = shop.build(SITE)
    script = built.text("preflight.sh").encode()
    done = manager.attempt("sh", "-s", "--", *only("dns"), feed=script)
    failures = Outcome(done.status, done.output, done.errors).lines("FAIL")
    assert ["resolves back to dhcp-7.t.test" in each for each in failures] == [True] * renamed
    assert has_right(submit, "DAEMON") is not renamed


def test_a_banned_user_cannot_submit(pool):
    job = b"executable = /bin/true\ninitialdir = /tmp\nhold = true\nqueue\n"
    host = named(pool[0], "ap1")
    assert host.attempt("condor_submit", user="daemon", feed=job)
    refused = host.attempt("condor_submit", user="nobody", feed=job)
    assert not refused
    assert "nobody@t.test" in host.run("grep", "DENIED", "/var/log/condor/SchedLog")


@pytest.mark.parametrize(
    ("entry", "rule", "admitted"),
    [
        ("10.77.9.9", "address-admits-all", True),
        ("10.77.9.9/32", "address-admits-all", True),
        ("10.77.9.9/255.255.255.255", "address-admits-all", True),
        ("m1.t.test", "address-admits-all", True),
        ("{:local_ips:}", None, False),
        ("10.77.*", None, True),
        ("10.77.0.0/255.255.0.0", None, True),
        ("big*.t.*", None, True),
        ("*@*/bigm1.t.test*", None, True),
        ("10.77.*.*", "allow-matches-nobody", False),
        ("*.*.*.*", "allow-matches-nobody", False),
        ("10.77.0/24", "allow-matches-nobody", False),
        ("10.77.0.0/255.0.255.0", "allow-matches-nobody", False),
        ("10.77.0.1-9", "allow-matches-nobody", False),
        ("*.*.test", "allow-matches-nobody", False),
        (".t.test", "allow-matches-nobody", False),
        ("bigm1.t.test:9618", "allow-matches-nobody", False),
        ("unauthenticated", "allow-matches-nobody", False),
        ("unauthenticated/*", "allow-matches-nobody", False),
        ("*@*mapped", "allow-matches-nobody", False),
    ],
)
def test_the_rules_know_what_an_entry_matches(pool, reconfigure, shop, entry, rule, admitted):
    reconfigure(f"ALLOW_CONFIG = {entry}")
    assert has_right(named(pool[0], "bigm1"), "CONFIG") is admitted
    found = {each.rule for each in shop.findings(SITE + f'htcondor {{ ALLOW_CONFIG = "{entry}" }}')}
    assert rule in found if rule else not found


@pytest.mark.parametrize(
    ("lines", "admitted"),
    [
        ("DENY_CONFIG = 10.77.*", False),
        ("DENY_CONFIG = 10.77.*\nDENY_CONFIG_COLLECTOR = 10.9.*", True),
        ("DENY_CONFIG = 10.77.*\nCOLLECTOR.DENY_CONFIG = 10.9.*", True),
        ("DENY_CONFIG = unauthenticated@unmapped", False),
        ("DENY_CONFIG = unauthenticated", True),
        ("DENY_CONFIG = bigm1.t.test*", False),
        ("DENY_CONFIG = m1.t.test*", True),
        ("DENY_CONFIG = 10.9.9.9", False),
        ("DENY_READ = bigm1.t.test*", True),
        ("HOSTDENY_CONFIG = 10.77.*", True),
        ("ALLOW_CONFIG_COLLECTOR =", True),
        ("ALLOW_CONFIG =", False),
    ],
)
def test_which_restrictions_hold(pool, reconfigure, lines, admitted):
    reconfigure(f"ALLOW_CONFIG = 10.77.*\n{lines}")
    assert has_right(named(pool[0], "bigm1"), "CONFIG") is admitted
