"""The steps that a plan prints, for changes whose order once cost jobs."""

import pytest

from tests.support.repository import Repository
from tests.support.sites import HTCONDOR, ONE_CONTROLLER, QUEUE, SLURM

ONE_MANAGER = HTCONDOR.replace("managers = head,", "managers = head1, submit = login,")
ACCOUNTING = 'slurm {{ accounting {{ hosts = {}, password_file = "/etc/slurm/db.conf" }} }}\n'
POWER_SAVING = 'slurm { SuspendTime = 5m, SuspendProgram = "/bin/off", ResumeProgram = "/bin/on" }'


def plan_of(tmp_path, old, new, *flags):
    repository = Repository(tmp_path, old)
    repository.site.write_text(new)
    return repository.plan(*flags)


def test_a_state_folder_with_braces_is_copied(tmp_path):
    plan = plan_of(tmp_path, SLURM, SLURM.replace("/shared/state", "/shared/{{x}}"))
    plan.runs("head1 stop slurmctld", "head1 copy /shared/state '/shared/{{x}}'", "head1 start")


def test_the_state_is_backed_up_before_a_change_that_loses_queued_jobs(tmp_path):
    plan = plan_of(tmp_path, SLURM + 'slurm { SelectType = "select/linear" }', SLURM)
    plan.runs("head1 stop slurmctld", "head1 back-up /shared/state", "head1 start slurmctld")


def test_a_queue_that_moves_with_another_option_is_copied_while_its_schedd_is_off(tmp_path):
    plan = plan_of(
        tmp_path, ONE_MANAGER, ONE_MANAGER + 'htcondor { on login { LOCAL_DIR = "/data" } }'
    )
    plan.runs(
        "login1 switch-off SCHEDD",
        "login1 copy /var/spool/condor /data/spool/condor",
        "login1 install htcondor",
    )


def test_a_shared_queue_is_copied_once_and_its_second_host_cannot_go_back(tmp_path):
    plan = plan_of(tmp_path, HTCONDOR + QUEUE, HTCONDOR + QUEUE.replace("/shared/q", "/shared/r"))
    assert sum(" copy " in verb for verb in plan.verbs) == 1
    plan.runs("head[1-2] switch-off SCHEDD", "copy /shared/q /shared/r", "head2 install htcondor")
    second = plan.verbs.index("head1 install htcondor")
    assert plan.verbs[second + 1] == "head1 keep"


def test_a_replaced_manager_hands_on_its_priorities_and_serves_until_its_heir_does(tmp_path):
    plan = plan_of(
        tmp_path, ONE_MANAGER, ONE_MANAGER.replace("managers = head1", "managers = head2")
    )
    log = "/var/spool/condor/Accountantnew.log"
    plan.runs(
        f"carry head1 {log} head2",
        f"head2 copy /var/lib/hacfg/carried/Accountantnew.log {log}",
        "head2 start condor",
        "head2 negotiator",
        "head1 disable condor",
    )
    assert plan.playbook is None


def test_an_execute_host_that_leaves_is_drained_and_stopped(tmp_path):
    plan = plan_of(tmp_path, HTCONDOR, HTCONDOR.replace("execute = work", "execute = work - n4"))
    plan.runs("n4? drain-startd", "n4? disable condor")
    plan.never_runs("n4? reload", "n4? switch-on")


def test_a_manager_that_joins_others_gets_the_priorities_by_replication(tmp_path):
    three = HTCONDOR.replace("managers = head,", "managers = head + login,")
    plan_of(tmp_path, HTCONDOR, three).never_runs("carry", "copy")


class TestAHeadThatRunsEverything:
    SITE = ONE_MANAGER.replace("submit = login", "submit = head1").replace(
        "execute = work", "execute = work + head1"
    )
    PARALLEL = SITE + "htcondor { parallel { scheduler = head1 } }\n"

    def test_only_the_collector_restarts_for_an_option_of_its_own(self, tmp_path):
        option = "htcondor { on head1 { COLLECTOR_MAX_FILE_DESCRIPTORS = 20000 } }"
        plan = plan_of(tmp_path, self.PARALLEL, self.PARALLEL + option)
        plan.runs("head1 switch-off COLLECTOR", "head1 switch-on COLLECTOR", "announce")
        plan.never_runs("restart", "SCHEDD", "drain")

    def test_a_dedicated_schedd_waits_for_its_parallel_jobs(self, tmp_path):
        option = 'htcondor { SCHEDD_ENVIRONMENT = "A=b" }'
        plan = plan_of(tmp_path, self.PARALLEL, self.PARALLEL + option)
        plan.runs("head1 drain-schedd", "head1 switch-off SCHEDD", "head1 release")

    def test_its_startd_is_emptied_while_the_rest_serves(self, tmp_path):
        option = "htcondor { on head1 { MAX_FILE_DESCRIPTORS = 20000 } }"
        plan = plan_of(tmp_path, self.SITE, self.SITE + option)
        plan.runs("head1 drain-startd", "head1 install htcondor", "head1 restart condor")

    def test_it_is_emptied_before_it_stops_executing(self, tmp_path):
        plan = plan_of(tmp_path, self.SITE, self.SITE.replace("work + head1", "work"))
        plan.runs("head1 drain-startd", "head1 install htcondor", "head1 reload condor")
        assert "hacfg_drain=86400" in plan.playbook


@pytest.mark.parametrize(
    ("flags", "waves"),
    [
        ((), ["n1", "n2", "n3", "n4"]),
        (("--wave=3",), ["n[1-3]", "n4"]),
        (("--wave=100%",), ["n[1-4]"]),
    ],
)
def test_nodes_drain_in_waves(tmp_path, flags, waves):
    new = SLURM + 'slurm { SlurmdSpoolDir = "/var/spool/moved" }'
    plan = plan_of(tmp_path, SLURM, new, "--drain=600", *flags)
    for_each = (("head1 drain", f"{wave} restart slurmd", "head1 resume") for wave in waves)
    plan.runs("head1 reload slurmctld", *(verb for verbs in for_each for verb in verbs))
    assert all(verb.endswith(" 600") for verb in plan.verbs if " drain " in verb)
    assert plan.recovery[-1] == "head1 resume"


@pytest.mark.parametrize("flag", ["--wave=0", "--wave=101%", "--wave=many", "--drain=1h"])
def test_a_pace_that_is_not_understood_is_refused(tmp_path, flag):
    done = Repository(tmp_path, SLURM).hacfg("plan", "site.hac", flag)
    assert (done.returncode, done.stdout) == (2, "")
    assert flag.partition("=")[2] in done.stderr


def test_nodes_that_the_controller_would_hit_are_all_empty_before_it_changes(tmp_path):
    plan = plan_of(tmp_path, SLURM, SLURM.replace("cpus = 4", "cpus = 2"))
    plan.runs("head1 drain 'n[1-4]'", "head1 install slurm", "head1 resume")


def test_a_moved_munge_socket_drains_and_stops_the_controllers_first(tmp_path):
    plan = plan_of(tmp_path, SLURM, SLURM + 'munge { socket = "/run/munge/other" }')
    plan.runs("drain 'n[1-4]'", "head1 stop slurmctld", "restart munge", "head1 start slurmctld")


def test_a_controller_restarts_only_while_its_backup_stands_by(tmp_path):
    plan = plan_of(
        tmp_path, SLURM, SLURM + "slurm { MaxJobCount = 50000 }\n" + ACCOUNTING.format("login")
    )
    plan.runs("head2 standing-by", "login1 start slurmdbd", "head2 stop slurmctld")
    plan.runs("head1 set-aside /shared/state/clustername", "head1 start slurmctld")


def test_nodes_that_may_be_off_are_not_expected_to_answer(tmp_path):
    cloud = SLURM + "slurm { on n[3-4] { State = CLOUD } }\n"
    change = "slurm { KillWait = 50s }"
    plan_of(tmp_path, cloud, cloud + change).runs("n[1-2] reload slurmd", "n[3-4]? reload slurmd")
    saving = f"{SLURM}{POWER_SAVING}\n"
    (tmp_path / "saving").mkdir()
    plan_of(tmp_path / "saving", saving, saving + change).runs("n[1-4]? reload slurmd")


@pytest.mark.parametrize(
    ("site", "host"),
    [
        (ONE_CONTROLLER + ACCOUNTING.format("head"), "head1"),
        (SLURM + ACCOUNTING.format("head2"), "head2"),
    ],
)
def test_an_upgrade_stops_and_saves_all_that_a_hosts_packages_would_restart(tmp_path, site, host):
    plan = plan_of(tmp_path, site, site.replace("24.11", "25.11"))
    first = plan.verbs.index(f"{host} upgrade slurm 25.11")
    before = plan.verbs[:first]
    assert {f"{host} stop slurmctld", f"{host} stop slurmdbd", "head1 back-up /shared/state"} <= {
        *before
    }
    assert any("save-database" in verb for verb in before)
    assert not any("upgrade" in verb or "install" in verb for verb in before)


@pytest.mark.parametrize("configless", ["false", "true"])
def test_no_host_gets_a_file_before_the_release_that_reads_it(tmp_path, configless):
    old = SLURM.replace('"24.11"', f'"24.11", configless = {configless}')
    new = old.replace("24.11", "25.11") + 'slurm { MetricsType = "metrics/openmetrics" }'
    plan, upgraded = plan_of(tmp_path, old, new), set()
    for hosts, _, verb in (line.partition(" ") for line in plan.verbs):
        if verb.startswith("upgrade slurm"):
            upgraded.add(hosts)
        assert not verb.startswith("install") or hosts in upgraded
        # A reconfigure would push the file to the configless nodes.
        assert verb != "reload slurmctld" or "n4" in upgraded
    assert upgraded == {"head1", "head2", "login1", "n1", "n2", "n3", "n4"}
    assert plan.commands[1].endswith("--tags stage")
    assert plan.playbook is None


def test_the_playbook_is_given_the_names_of_the_dangers(tmp_path):
    plan = plan_of(tmp_path, SLURM, SLURM.replace("partition all", "partition every"))
    assert plan.playbook.endswith("-e hacfg_accept=partition-all -e hacfg_drain=86400")
    plan.runs("head1 close all 86400", "head1 reload slurmctld")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("on n1 install slurm , restrat slurmd", "`restrat` is not a verb"),
        ("on n1", "there is no verb"),
        ("carry n1 state n2", "an absolute path"),
    ],
)
def test_a_mistyped_step_reaches_no_host(tmp_path, monkeypatch, words, said):
    repository = Repository(tmp_path, SLURM)
    monkeypatch.setenv("PATH", "")  # so that nothing could be run
    done = repository.hacfg("step", *words.split())
    assert done.returncode == 2
    assert said in done.stderr
