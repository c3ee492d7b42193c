"""Whole drills, through the command line. They mostly wait, so they all run at once."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from hacfg.drill.retry import JOB_TIMEOUT, until
from hacfg.drill.steps import SleepProcess
from tests.support import drill
from tests.support.command import run, start
from tests.support.sites import NAMED_SPECS, ROOT

WINDOWS = ROOT / "specs/windows.hac"
SITES = NAMED_SPECS | {
    site.stem: site
    for site in Path(__file__).with_name("drills").glob("*.hac")
    if site != drill.HOSTS
}


def drills(*names):
    """Gives a test the `result` of each of these sites' drills. All but the small one are long."""
    marks = {name: () if name == "small" else pytest.mark.live for name in names}
    cases = [pytest.param(name, marks=mark) for name, mark in marks.items()]
    return pytest.mark.parametrize("result", cases, indirect=True)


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


def drillable(site, folder):
    """No drill boots Windows, so its example runs the same topology on Debian."""
    if site != WINDOWS:
        return site
    copy = folder / site.name
    copy.write_text(site.read_text().replace("= windows", "= debian13"))
    return copy


@pytest.fixture(scope="module")
def result_of(request, tmp_path_factory):
    """Starts the drills of the tests that were selected."""
    drill.root()
    tests = (each for each in request.session.items if each.path == request.path)
    names = (each.callspec.params["result"] for each in tests if "result" in each.fixturenames)
    folder, running = tmp_path_factory.mktemp("drills"), {}
    try:
        for name in dict.fromkeys(names):
            with (folder / name).open("w") as output:
                arguments = ("drill", drillable(SITES[name], folder), "--format=json")
                process = start(folder, *arguments, stdout=output, stderr=subprocess.PIPE)
            running[name] = process
            next((line for line in process.stderr if "the hosts boot" in line), None)  # one by one
        yield lambda name: Result(running[name], folder / name)
    finally:
        for process in running.values():
            process.terminate()
            process.communicate()


@pytest.fixture
def result(request, result_of):
    return result_of(request.param)


@pytest.mark.live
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
    with drill.running(site) as (cluster, runner):
        sleeps = {}
        for route in runner.schedulers[0].pool.routes:  # the sound one first, so it runs longest
            sleep = sleeps[route.host.name] = SleepProcess(drill.named(cluster, "n1"))
            route.submit(sleep.command)
            until(sleep.check_running, JOB_TIMEOUT)
        assert list(sleeps) == ["head2", "login1"]
        kill = ("grep", "appears hung! Killing it hard", "/var/log/condor/SchedLog")
        until(lambda: drill.named(cluster, "login1").run(*kill), JOB_TIMEOUT)
        assert not drill.named(cluster, "head2").attempt(*kill)
        sleeps["head2"].check_running()


@drills("small")
def test_separate_hosts_run_jobs_under_both_schedulers(result):
    result.assert_passed()
    assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit")
    assert "an HTCondor job runs on htc1" in result.passed("htcondor-job")
    assert "a user on login1 runs a Slurm job" in result.passed("slurm-submit")
    assert result.passed("htcondor-drain") == {"root on head1 drains htc1"}
    for act in ("admin", "negotiate", "super-user", "impersonation", "token"):
        assert result.passed(f"htcondor-no-{act}", "privileges")


@drills(*NAMED_SPECS)
def test_an_example_passes_every_step(result):
    result.assert_passed()


@drills("university")
def test_the_university_is_drilled_on_a_few_hosts(result):
    assert len(result.document["hosts"]) < 10
    assert result.takeovers() == {"slurmctld": "on ctl2"}
    assert "a Slurm job runs on g01, with a GPU" in result.passed("slurm-job", "power cut")
    assert result.passed("slurm-rest")


@drills("debian14-flock")
def test_a_site_that_flocks_passes_without_the_other_pool(result):
    result.assert_passed()
    assert "flocking is not drilled" in result.text


@drills("campus")
def test_a_large_configless_cluster_fails_over(result):
    assert result.takeovers() == {"slurmctld": "on ctl2"}
    assert result.passed("slurm-accounting", "power cut")


@drills("windows")
def test_the_topology_of_the_windows_pool_runs_parallel_jobs(result):
    assert result.passed("htcondor-parallel-job")
    assert "a user on desk01 runs an HTCondor job" in result.passed("htcondor-submit")


def test_the_windows_pool_itself_is_refused_with_the_reason(tmp_path):
    drill.root()
    done = run(tmp_path, "drill", WINDOWS)
    assert done.returncode == 2
    assert "its managers are on Windows" in done.stderr


@drills("site")
def test_a_site_with_both_schedulers_fails_over(result):
    services = ("slurmctld", "negotiator", "schedd of main")
    assert result.takeovers() == dict.fromkeys(services, "on master2")
    assert {step["limit"] for step in result.steps("takeover")} == {120}
    for phase in ("work", "power cut", "return"):
        assert "a user on login1 runs a Slurm job" in result.passed("slurm-submit", phase)
        assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit", phase)
    assert "a Slurm job runs on gpu01, with a GPU" in result.passed("slurm-job", "power cut")
    for check in ("slurm-queue", "htcondor-queue", "slurm-accounting", "slurm-parallel-job"):
        assert result.passed(check, "power cut")


@drills("site")
def test_the_manual_shows_real_steps(result):
    manual = (ROOT / "docs/drill.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"(?m)^  ok +(.+?)  ", manual))
    assert shown
    assert shown <= {step["title"] for step in result.document["steps"]}


@drills("pool")
def test_a_pool_runs_brokered_and_parallel_jobs_after_a_failover(result):
    assert result.takeovers() == {"negotiator": "on cm2", "schedd of main": "on cm2"}
    for phase in ("work", "power cut"):
        assert result.passed("htcondor-ccb-job", phase)
        assert result.passed("htcondor-parallel-job", phase)


@drills("configless")
def test_configless_nodes_follow_a_failover(result):
    result.assert_passed()
    assert "a Slurm job runs on g1, with a GPU" in result.passed("slurm-job", "power cut")
    assert "the hosts run debian13, where the site has el9" in result.document["notes"]


@drills("debian14")
def test_the_newest_releases_fail_over(result):
    result.assert_passed()
    assert set(result.takeovers()) == {"slurmctld", "negotiator", "schedd of main"}
    assert result.passed("slurm-accounting", "power cut")
    assert not [note for note in result.document["notes"] if note.startswith("the hosts run")]


@drills("plugins")
def test_plugins_that_no_drill_can_load_are_turned_off(result):
    result.assert_passed()


@drills("debian14-plain")
def test_slurm_26_05_accounts_for_no_job_after_a_takeover(result):
    """Once this fails, Slurm has a fix: give `slurm-takeover-stops-accounting` its last release."""
    (failure,) = result.failures("slurm-accounting")
    assert failure["phase"] == "power cut of head1"
    assert "sacct does not show job" in failure["detail"]
    assert result.passed("slurm-job", "power cut")


@drills("auth-slurm")
def test_slurms_own_authentication_and_a_backup_slurmdbd_fail_over(result):
    result.assert_passed()
    assert result.takeovers() == {"slurmctld": "on head2", "slurmdbd": "on head2"}
    assert result.passed("slurm-accounting", "power cut")
    assert not result.steps("munge-start")


@drills("tokens")
def test_users_with_tokens_follow_a_failover(result):
    result.assert_passed(skipping=["an HTCondor job runs on own1"] * 2)
    assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit", "power cut")


@drills("host-based")
def test_hosts_that_are_trusted_by_address_follow_a_failover(result):
    result.assert_passed()
    assert result.takeovers() == {"negotiator": "on head2", "schedd of main": "on head2"}
    for act in ("admin", "negotiate", "super-user", "impersonation"):
        assert result.passed(f"htcondor-no-{act}")
    assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit", "power cut")


@drills("networks")
def test_both_schedulers_fail_over_on_a_second_network(result):
    result.assert_passed()
    assert result.takeovers() == {"slurmctld": "on head2", "negotiator": "on head2"}


@drills("all-in-one")
def test_hosts_that_do_everything_fail_over_without_ipv4(result):
    result.assert_passed()
    assert set(result.takeovers()) == {"slurmctld", "negotiator", "schedd of main"}
    assert "slurmdbd cannot fail over: its database is on Head1" in result.document["notes"]
    assert result.passed("htcondor-queue", "power cut")


@drills("one-manager")
def test_a_pool_works_again_when_its_only_manager_returns(result):
    assert (result.status, result.takeovers()) == (0, {"schedd of main": "on head2"})
    assert "a user on login1 runs an HTCondor job" in result.passed("htcondor-submit", "return")


@drills("unshared-state", "served-by-primary")
def test_a_backup_without_the_state_never_takes_over(result):
    (failure,) = result.failures("takeover")
    assert failure == result.document["steps"][-1]
    assert failure["service"] == "slurmctld"
    assert "heartbeat" in logged(failure)


@drills("late")
def test_a_late_takeover_fails_but_the_drill_goes_on(result):
    (failure,) = result.failures("takeover")
    assert failure["detail"] == "on head2, but too late"
    assert result.passed("slurm-submit", "return")


@drills("fs-only")
def test_with_only_fs_no_execute_host_joins(result):
    (failure,) = result.failures("htcondor-slots")
    assert "Failed to authenticate using FS" in logged(failure)


@drills("fs-only-users")
def test_with_only_fs_a_user_on_another_host_cannot_submit(result):
    for failure in result.failures("htcondor-submit", "htcondor-job"):
        assert failure["detail"].startswith("on login1: ")
        assert "Failed to authenticate using FS" in failure["detail"]
    assert "a user on head1 runs an HTCondor job" in result.passed("htcondor-submit")
