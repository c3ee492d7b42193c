"""Real daemons on who may do what: revocation, an upgrade from one shared token, other methods."""

import pytest

from hacfg import keys
from hacfg.drill.errors import Failed
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.drill.step_log import Status
from hacfg.keys import tokens
from hacfg.native.secrets import POOL_KEY
from tests.support import drill

SITE = """
    site t { domain = "t.test", os = debian13, network = lan }
    network lan { subnet = 10.77.0.0/24 }
    role cm { hosts cm1 { address = 10.77.0.1 } }
    role ap { hosts ap1 { address = 10.77.0.2 } }
    role login { hosts login1 { address = 10.77.0.3 } }
    role work { hosts n1 { address = 10.77.0.11 } }
    role big { hosts b1 { address = 10.77.0.12 } }
    storage shared { path = "/shared", mounted_on = ap + login + work }
    htcondor {
      version = "23.9", managers = cm, execute = work + big
      queue main { hosts = ap, spool = "/var/spool/q", auth_dir = "/shared/a", clients = login }
    }
"""
TOKEN, LOCAL = "/etc/condor/tokens.d/condor", "/etc/condor/condor_config.local"
ACTS = ("admin", "negotiate", "super-user", "impersonation")


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    site = tmp_path_factory.mktemp("pool") / "site.hac"
    site.write_text(SITE, encoding="utf-8")
    with drill.running(site) as (cluster, _):
        yield cluster


def may(host, level, daemon="collector", user=""):
    name = ("-name", "main@") if daemon == "schedd" else ()
    return bool(host.attempt("condor_ping", "-type", daemon, *name, level, user=user))


def wait_until(condition):
    def check():
        if not condition():
            raise Failed("the condition does not hold")

    until(check, ANSWER_TIMEOUT)


@pytest.fixture
def configure(pool):
    """Adds lines to the manager's config, for one test."""
    manager = drill.named(pool, "cm1")
    before = manager.read(LOCAL)

    def configure(lines):
        manager.write(LOCAL, f"{before}{lines}\nMARK = {hash(lines)}\n".encode())
        manager.run("condor_reconfig")
        asked = ("condor_config_val", "-collector", "MARK")
        wait_until(lambda: manager.attempt(*asked).output.strip() == str(hash(lines)))

    yield configure
    configure("")


def test_a_submit_host_may_advertise_its_schedd_and_no_more(pool):
    levels = ("ADVERTISE_SCHEDD", "ADVERTISE_STARTD", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR")
    assert [each for each in levels if may(drill.named(pool, "ap1"), each)] == ["ADVERTISE_SCHEDD"]


def test_fs_remote_proves_the_users_of_a_client_and_not_its_root(pool):
    login, queue_host = drill.named(pool, "login1"), drill.named(pool, "ap1")
    assert may(login, "WRITE", "schedd", USER)
    for account in ("", "condor"):
        assert may(login, "READ", "schedd", account)
        for level in ("WRITE", "DAEMON", "ADMINISTRATOR"):
            assert not may(login, level, "schedd", account)
    assert may(queue_host, "ADMINISTRATOR", "schedd")


def test_one_role_is_revoked_alone(pool, configure):
    work, big = drill.named(pool, "n1"), drill.named(pool, "b1")
    jti = next(tokens.read(work.read(TOKEN).encode())).claims["jti"]
    for claim in (f'jti == "{jti}"', 'sub == "execute.work@daemons.t.test"'):
        configure(f"SEC_TOKEN_REVOCATION_EXPR = {claim}")
        assert (may(work, "ADVERTISE_STARTD"), may(big, "ADVERTISE_STARTD")) == (False, True)


def test_the_token_that_every_host_once_shared_works_until_it_is_revoked(pool, configure):
    worker = drill.named(pool, "b1")
    own, shared = worker.read(TOKEN), keys.token(pool.provisioner.secret(POOL_KEY), "condor@t.test")
    worker.write(TOKEN, shared, mode=0o600)
    try:
        assert may(worker, "ADVERTISE_STARTD")
        assert may(worker, "ADMINISTRATOR")
        configure(f'SEC_TOKEN_REVOCATION_EXPR = jti == "{next(tokens.read(shared)).claims["jti"]}"')
        assert not may(worker, "ADVERTISE_STARTD")
        assert not may(worker, "ADMINISTRATOR")
    finally:
        worker.write(TOKEN, own.encode(), mode=0o600)
    assert may(worker, "ADVERTISE_STARTD")


def test_no_token_is_issued_by_a_release_without_the_switches(pool, configure):
    worker, fetch = drill.named(pool, "n1"), ("condor_token_fetch", "-type", "collector")
    switches = "SEC_ENABLE_TOKEN_FETCH = TRUE\nSEC_ENABLE_TOKEN_REQUEST = TRUE\n"
    configure(switches)
    assert "does not have access to configured key" in worker.attempt(*fetch).errors
    assert "will not sign" in worker.attempt(*fetch, "-key", "POOL").errors
    assert "not have a signing key" in worker.attempt("condor_token_request", limit=20).errors
    configure(switches + "SEC_TOKEN_ISSUER_KEY = POOL")
    assert worker.run(*fetch).startswith("ey")


def test_root_on_a_manager_still_makes_tokens(pool):
    made = drill.named(pool, "cm1").run("condor_token_create", "-identity", "ann@t.test")
    assert next(tokens.read(made.encode())).header["kid"] == "POOL"


def steps_of(shop, extra):
    """The status of each privilege check on n1, and the steps that failed."""
    with drill.with_step_log(shop.write(SITE + extra)) as (runner, step_log):
        runner.schedulers[0].run_a_job()
        runner.schedulers[0].check_privileges()
    failed = [step for step in step_log.steps if step.status is Status.FAILED]
    steps = (step for step in step_log.steps if " n1 cannot " in step.title)
    return {step.check.removeprefix("htcondor-no-"): step.status for step in steps}, failed


@pytest.mark.live
@pytest.mark.parametrize("auth", ["[fs, password]", "[fs, munge]"])
def test_a_credential_that_every_host_shares_cannot_administer_the_pool(shop, auth):
    acts, failed = steps_of(shop, f"htcondor {{ auth = {auth} }}")
    assert failed == []
    assert acts == dict.fromkeys(ACTS, "passed")


@pytest.mark.live
def test_the_drill_fails_where_a_worker_can_pass_for_a_user(shop):
    acts, failed = steps_of(shop, 'htcondor { ALLOW_WRITE = "*@t.test" }')
    assert (acts["admin"], acts["super-user"]) == ("passed", "failed")
    assert "it was not refused" in failed[0].detail
