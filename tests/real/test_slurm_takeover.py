"""Slurm's own faults after a takeover, which rules warn of, and the ways around them."""

import re
import time

import pytest

from hacfg.drill.errors import Failed, PermanentFailure
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, until
from hacfg.drill.slurm.commands import run_against_own_daemon
from tests.support import drill

pytestmark = pytest.mark.live

AGENT_SLEEP = 10  # the longest that a working slurmdbd agent leaves a record waiting
LOG = "/var/log/slurm/slurmctld.log"
PROGRAM = """
slurm { SlurmctldPrimaryOnProg = "/usr/local/sbin/resume-accounting" }
file "/usr/local/sbin/resume-accounting" { source = "resume-accounting", hosts = head }
"""
QOS_LIST = """
site t { domain = "t.test", os = debian13, network = lan, failover = 20s }
include "hosts.hac"
slurm {
  version = "24.11.5", controllers = head, state = "/shared/state", nodes = work, clients = login
  accounting { hosts = head1 }
  partition all { nodes = work, AllowQos = [normal, high] }
}
"""


@pytest.fixture
def plain(shop):
    """The text of a site with Slurm 26.05, whose files are beside it."""
    for name in ("hosts.hac", "resume-accounting"):
        shop.write(drill.HOSTS.with_name(name).read_text(), name)
    return drill.HOSTS.with_name("debian14-plain.hac").read_text().replace("40s", "20s")


def hosts(cluster):
    return (drill.named(cluster, name) for name in ("head1", "head2", "login1"))


def await_control(host):
    until(lambda: run_against_own_daemon(host, "squeue"), JOB_TIMEOUT)


def hand_over(primary, backup):
    primary.stop("slurmctld")
    await_control(backup)


def run_job(client):
    submit = ("sbatch", "--parsable", "--partition=all", "--output=/dev/null", "--wrap=true")
    job = until(lambda: client.run(*submit, user=USER), JOB_TIMEOUT).strip()

    def has_ended():
        if "JobState=COMPLETED" not in client.run("scontrol", "show", "job", job):
            raise Failed(f"job {job} has not ended")

    until(has_ended, JOB_TIMEOUT)
    return job


def is_accounted(client, job):
    return "COMPLETED" in client.run("sacct", "--allocations", f"--jobs={job}", "--format=state")


def await_record(client, job):
    def check():
        if not is_accounted(client, job):
            raise Failed(f"sacct lacks job {job}")

    until(check, JOB_TIMEOUT)


@pytest.mark.parametrize("cure", ["reconfigure", "return of the primary"])
def test_a_backup_of_26_05_keeps_its_records_until(shop, plain, cure):
    with drill.running(shop.write(plain)) as (cluster, _):
        primary, backup, client = hosts(cluster)
        hand_over(primary, backup)
        job = run_job(client)
        time.sleep(2 * AGENT_SLEEP)
        assert not is_accounted(client, job)
        assert re.search(r"DBD Agent queue size: +[1-9]", client.run("sdiag"))
        if cure == "reconfigure":
            client.run("scontrol", "reconfigure")
        else:
            primary.start("slurmctld")
        await_record(client, job)


def test_the_program_reconfigures_once_at_each_takeover(shop, plain):
    with drill.running(shop.write(plain.partition("allow ")[0] + PROGRAM)) as (cluster, _):
        primary, backup, client = hosts(cluster)
        for takeovers in (1, 2):
            hand_over(primary, backup)
            await_record(client, run_job(client))
            log = backup.read(LOG)
            assert log.count("Attempting to reconfigure") == takeovers
            primary.start("slurmctld")
            await_control(primary)


@pytest.mark.usefixtures("plain")
def test_a_backup_of_24_11_5_aborts_when_slurmdbd_returns_if_a_partition_has_allow_qos(shop):
    site = shop.write(QOS_LIST + 'allow slurm-takeover-aborts { reason = "to see it fail" }')
    with drill.running(site) as (cluster, _):
        primary, backup, client = hosts(cluster)
        primary.stop("slurmdbd")
        hand_over(primary, backup)
        run_job(client)  # only a record to send makes it see that slurmdbd is back
        backup.check_daemons()
        primary.start("slurmdbd")

        def still_runs():
            raise Failed(backup.read(LOG)[-2000:])

        with pytest.raises(PermanentFailure, match="slurmctld"):
            until(still_runs, ANSWER_TIMEOUT, backup)
        assert "Resource deadlock avoided" in backup.read(LOG)
