"""Whole drills, through the command line. They mostly wait, so they all run at once."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from hacfg.drill.exercise import Sleeper
from hacfg.drill.patience import JOB, until
from tests.support import drill
from tests.support.command import start
from tests.support.sites import ROOT

SITES = [
    ROOT / "specs/site.hac",
    ROOT / "specs/pool.hac",
    *sorted(set(Path(__file__).with_name("drills").glob("*.hac")) - {drill.HOSTS}),
]


class Result:
    def __init__(self, process, output):
        self.status = process.wait()
        self.text = output.read_text()
        self.document = json.loads(self.text)

    def steps(self, check, phase=""):
        steps = self.document["steps"]
        return [step for step in steps if step["check"] == check and phase in step["phase"]]

    def passed(self, check, phase=""):
        """The titles of such steps."""
        return {step["title"] for step in self.steps(check, phase) if step["status"] == "passed"}

    def assert_passed(self, skipping=()):
        others = [step for step in self.document["steps"] if step["status"] != "passed"]
        assert [step["title"] for step in others] == list(skipping), json.dumps(others, indent=1)
        assert (self.status, self.document["ok"]) == (0, True)

    def failures(self, *checks):
        failed = [step for step in self.document["steps"] if step["status"] == "failed"]
        assert {step["check"] for step in failed} == set(checks), json.dumps(failed, indent=1)
        assert (self.status, self.document["ok"]) == (1, False)
        return failed

    def takeovers(self):
        return {step["service"]: step["detail"] for step in self.steps("takeover")}


def logged(step):
    return "\n".join(line["text"] for line in step["log"])


@pytest.fixture(scope="module")
def result_of(tmp_path_factory):
    drill.root()
    folder, running = tmp_path_factory.mktemp("drills"), {}
    try:
        for site in SITES:
            with (folder / site.stem).open("w") as output:
                arguments = ("drill", site, "--format=json")
                process = start(folder, *arguments, stdout=output, stderr=subprocess.PIPE)
            running[site.stem] = process
            next((line for line in process.stderr if "the hosts boot" in line), None)  # one by one
        yield lambda name: Result(running[name], folder / name)
    finally:
        for process in running.values():
            process.terminate()
            process.communicate()


@pytest.mark.usefixtures("result_of")  # to wait while the drills do
def test_a_cipher_list_of_only_aes_gets_the_shadow_killed(shop):
    shop.write(drill.HOSTS.read_text(), "hosts.hac")
    site = shop.write("""
        site t { domain = "t.test", os = debian13, network = lan }
        include "hosts.hac"
        htcondor {
          version = "23.9", managers = head1, submit = head2 + login, execute = work
          SHADOW_NOT_RESPONDING_TIMEOUT = 30s
          on login { SEC_DEFAULT_CRYPTO_METHODS = [AES] }
        }
        allow ciphers-break-udp { reason = "to see it fail" }
    """)
    with drill.running(site) as (cluster, course):
        sleepers = {}
        for route in course.exercises[0].pool.routes:  # the sound one first, so it runs longest
            sleeper = sleepers[route.host.name] = Sleeper(drill.named(cluster, "n1"))
            route.submit(sleeper.command)
            until(sleeper.check_running, JOB)
        assert list(sleepers) == ["head2", "login1"]
        kill = ("grep", "appears hung! Killing it hard", "/var/log/condor/SchedLog")
        until(lambda: drill.named(cluster, "login1").run(*kill), JOB)
        assert not drill.named(cluster, "head2").attempt(*kill)
        sleepers["head2"].check_running()


def test_a_site_with_both_schedulers_fails_over(result_of):
    result = result_of("site")
    result.assert_passed()
    services = ("slurmctld", "negotiator", "schedd of main")
    assert result.takeovers() == dict.fromkeys(services, "on master2")
    assert {step["limit"] for step in result.steps("takeover")} == {120}
    for phase in ("work", "power cut", "return"):
        assert "a user on login1 runs a Slurm job" in result.passed("slurm-submit", phase)
        assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit", phase)
    assert "a Slurm job runs on gpu01, with a GPU" in result.passed("slurm-job", "power cut")
    for check in ("slurm-queue", "htcondor-queue", "slurm-accounting", "slurm-parallel-job"):
        assert result.passed(check, "power cut")


def test_the_manual_shows_real_steps(result_of):
    manual = (ROOT / "docs/drill.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"(?m)^  ok +(.+?)  ", manual))
    assert shown
    assert shown <= {step["title"] for step in result_of("site").document["steps"]}


def test_a_pool_runs_brokered_and_parallel_jobs_after_a_failover(result_of):
    result = result_of("pool")
    result.assert_passed()
    assert result.takeovers() == {"negotiator": "on cm2", "schedd of main": "on cm2"}
    for phase in ("work", "power cut"):
        assert result.passed("htcondor-ccb-job", phase)
        assert result.passed("htcondor-parallel-job", phase)


def test_configless_nodes_follow_a_failover(result_of):
    result = result_of("configless")
    result.assert_passed()
    assert "a Slurm job runs on g1, with a GPU" in result.passed("slurm-job", "power cut")
    assert "Debian stands in for el9" in result.document["notes"]


def test_slurms_own_authentication_and_a_backup_slurmdbd_fail_over(result_of):
    result = result_of("auth-slurm")
    result.assert_passed()
    assert result.takeovers() == {"slurmctld": "on head2", "slurmdbd": "on head2"}
    assert result.passed("slurm-accounting", "power cut")
    assert not result.steps("munge-start")


def test_users_with_tokens_follow_a_failover(result_of):
    result = result_of("tokens")
    result.assert_passed(skipping=["an HTCondor job runs on own1"] * 2)
    assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit", "power cut")


def test_hosts_that_are_trusted_by_address_follow_a_failover(result_of):
    result = result_of("host-based")
    result.assert_passed()
    assert result.takeovers() == {"negotiator": "on head2", "schedd of main": "on head2"}
    assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit", "power cut")


def test_hosts_that_do_everything_fail_over_without_ipv4(result_of):
    result = result_of("all-in-one")
    result.assert_passed()
    assert set(result.takeovers()) == {"slurmctld", "negotiator", "schedd of main"}
    assert "slurmdbd cannot fail over: its database is on Head1" in result.document["notes"]
    assert result.passed("htcondor-queue", "power cut")


@pytest.mark.parametrize("site", ["unshared-state", "served-by-primary"])
def test_a_backup_without_the_state_never_takes_over(result_of, site):
    result = result_of(site)
    (failure,) = result.failures("takeover")
    assert failure == result.document["steps"][-1]
    assert failure["service"] == "slurmctld"
    assert "heartbeat" in logged(failure)


def test_a_late_takeover_fails_but_the_drill_goes_on(result_of):
    result = result_of("late")
    (failure,) = result.failures("takeover")
    assert failure["detail"] == "on head2, but too late"
    assert result.passed("slurm-submit", "return")


def test_with_only_fs_no_execute_host_joins(result_of):
    (failure,) = result_of("fs-only").failures("htcondor-slots")
    assert "Failed to authenticate using FS" in logged(failure)


def test_with_only_fs_a_user_on_another_host_cannot_submit(result_of):
    result = result_of("fs-only-users")
    for failure in result.failures("htcondor-submit", "htcondor-job"):
        assert failure["detail"].startswith("on login1: ")
        assert "Failed to authenticate using FS" in failure["detail"]
    assert "a user on head1 runs an HTCondor job" in result.passed("htcondor-submit")
