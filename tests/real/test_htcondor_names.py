"""What hacfg calls a line with no effect has none on real daemons, and its mended twin has."""

import pytest

import hacfg
from hacfg.drill.errors import Failed
from hacfg.drill.retry import until
from tests.htcondor_mutants.bench import BENCH, RELEASES
from tests.support.slurm import Host

pytestmark = pytest.mark.live

CONFIG = """\
CONDOR_HOST = cm.t.test
NETWORK_INTERFACE = 10.77.0.1
use ROLE : CentralManager
use ROLE : Submit
use ROLE : Execute
ALLOW_DAEMON = $(ALLOW_DAEMON) condor@$(UID_DOMAIN)
BASE_CGROUP =
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
PERIODIC_EXPR_INTERVAL = 1
POLLING_INTERVAL = 1

JOB_TRANSFORM_NAMES = Listed
JOB_TRANSFORM_Listed = SET Listed 1
JOB_TRANSFORM_Unlisted = SET Unlisted 1

SUBMIT_REQUIREMENT_NAMES = Listed
SUBMIT_REQUIREMENT_Listed = Kind =!= "refused"
SUBMIT_REQUIREMENT_Unlisted = false

SYSTEM_PERIODIC_HOLD_NAMES = Listed
SYSTEM_PERIODIC_HOLD_Listed = Kind =?= "held"
SYSTEM_PERIODIC_HOLD_Unlisted = true

STARTD_CRON_JOBLIST = Listed Timeless
STARTD_CRON_Listed_EXECUTABLE = /bin/echo
STARTD_CRON_Listed_ARGS = Listed=1
STARTD_CRON_Listed_PERIOD = 5m
STARTD_CRON_Unlisted_EXECUTABLE = /bin/echo
STARTD_CRON_Unlisted_ARGS = Unlisted=1
STARTD_CRON_Unlisted_PERIOD = 5m
STARTD_CRON_Timeless_EXECUTABLE = /bin/echo
STARTD_CRON_Timeless_ARGS = Timeless=1

GROUP_NAMES = parent, parent.child, absent.orphan
GROUP_QUOTA_parent = 2
GROUP_QUOTA_parent.child = 1
GROUP_QUOTA_absent.orphan = 1

SUSPEND = true
CONTINUE = false
SLOT2_START = false
STARTER_ALLOW_RUNAS_OWNER = false
SLOT1_USER = bob
"""
_START = """
install -d -o condor /var/log/condor /var/spool/condor /var/lock/condor /var/run/condor \\
    /var/lib/condor/execute
useradd -m alice
useradd bob
setsid condor_master -f >/dev/null 2>&1 </dev/null &
"""


@pytest.fixture(scope="module", params=RELEASES)
def host(request):
    with Host(RELEASES[request.param].root, "cm") as host:
        host.ip("address", "add", "10.77.0.1", "dev", "lo")
        host.know({"cm.t.test cm": "10.77.0.1"})
        host.write("/etc/condor/config.d/pool.conf", BENCH + CONFIG)
        host.run("sh", "-ec", _START)
        wait_for(host, "condor_q -af:h Owner && echo up", "up")
        yield host


def wait_for(host, command, wanted):
    def answer():
        done = host.attempt("sh", "-c", command)
        if wanted not in done.stdout:
            raise Failed(done.stdout + done.stderr)
        return done.stdout.split()

    return until(answer, 90)


def submit(host, kind):
    job = f'executable = /bin/sleep\narguments = 600\ninitialdir = /tmp\n+Kind = "{kind}"\nqueue\n'
    return host.attempt("runuser", "-u", "alice", "--", "condor_submit", "-terse", feed=job)


def test_hacfg_blames_just_these_lines(shop):
    path = shop.write(CONFIG, "cm/etc/condor/config.d/pool.conf").parents[3]
    findings = hacfg.lint(path, htcondor_version="23.9").diagnostics
    assert {CONFIG.splitlines()[each.line - 1].split()[0] for each in findings} == {
        *("JOB_TRANSFORM_Unlisted", "SUBMIT_REQUIREMENT_Unlisted", "SYSTEM_PERIODIC_HOLD_Unlisted"),
        *("STARTD_CRON_Unlisted_EXECUTABLE", "STARTD_CRON_Timeless_EXECUTABLE"),
        *("GROUP_NAMES", "SUSPEND", "SLOT2_START", "SLOT1_USER"),
    }


def test_only_listed_policies_touch_a_job(host):
    assert "not met" in submit(host, "refused").stderr
    for kind in ("free", "held"):
        assert submit(host, kind).returncode == 0
    query = "condor_q -all -af Kind JobStatus Listed Unlisted"
    jobs = wait_for(host, query, "held 5")
    assert jobs[1] != "5"
    assert jobs[2:4] == ["1", "undefined"]


def test_only_a_listed_cron_job_with_a_period_runs_and_there_is_one_slot(host):
    query = "condor_status -constraint 'DynamicSlot =!= true' -af Listed Unlisted Timeless"
    assert wait_for(host, query, "1 ") == ["1", "undefined", "undefined"]


def test_a_group_with_no_parent_is_ignored(host):
    groups = wait_for(host, "condor_userprio -negotiator -allusers -long", '"parent.child"')
    assert '"absent.orphan"' not in groups


def test_a_dynamic_slot_does_not_take_the_account_of_its_parent(host):
    submit(host, "anonymous")
    owners = "stat -c %U $(grep -lx sleep /proc/[0-9]*/comm) </dev/null"
    assert "bob" not in wait_for(host, owners, "nobody")


def test_no_job_is_suspended_until_that_is_wanted(host):
    submit(host, "running")
    query = """condor_q -all -constraint 'Kind == "running"' -af"""
    wait_for(host, f"{query} 'JobStatus == 2 && time() - JobCurrentStartExecutingDate > 4'", "true")
    host.write("/etc/condor/config.d/wanted.conf", "WANT_SUSPEND = true\n")
    host.run("condor_reconfig")
    wait_for(host, f"{query} JobStatus", "7")
