"""The playbook takes Slurm through what goes wrong, on hosts with systemd, ssh and sudo.

The tests share one cluster and one long job, and each goes on from where the last one left them.
"""

import time

import pytest

from hacfg.drill.errors import Failed
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from tests.support.rolling import admin_of, changed

pytestmark = pytest.mark.live

ODD_FOLDER = "/shared/{{ 7 * 7 }} {% x %}: 'a' #b"
SITE = f"""\
site t {{ domain = "t.test", os = debian13, network = lan, failover = 1m }}
network lan {{ subnet = 10.77.0.0/16 }}
hardware std {{ cpus = 4, memory = 8GiB }}
role head {{ hosts head[1-2] {{ address = 10.77.0.[1-2] }} }}
role work {{ hardware = std, hosts n[1-2] {{ address = 10.77.1.[1-2] }} }}
storage shared {{ path = "/shared", mounted_on = head + work }}
user auditor {{ uid = 4242 }}
file "/etc/tmpfiles.d/own.conf" {{ source = "own.conf", hosts = work }}

slurm {{
  version = "24.11", controllers = head, nodes = work, state = "{ODD_FOLDER}/state"
  partition all {{ nodes = work, Default = true, MaxTime = 5h }}
}}
"""
LUA = """
slurm { JobSubmitPlugins = [lua] }
file "/etc/slurm/job_submit.lua" { source = "submit.lua", hosts = head }
"""
GOOD_LUA = """\
function slurm_job_submit(job, partitions, uid) return slurm.SUCCESS end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""
MORE = "slurm { partition more { nodes = work } }\n"
SPOOL = 'slurm { SlurmdSpoolDir = "/var/spool/moved" }\n'
# The plugin that accounting brings by default would take a drain.
ACCOUNTING = """slurm {
  accounting { hosts = head2, password_file = "/etc/slurm/db.conf" }
  JobAcctGatherType = "jobacct_gather/none"
}
"""
ALL = ("head1", "head2", "n1", "n2")


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with admin_of(folder, SITE, {"own.conf": "d /run/own 0755 root - -\n"}) as admin:
        yield admin


def slurm(admin, *command):
    return admin.hosts["n1"].run(*command).strip()


def start_job(admin, *flags):
    submit = ("sbatch", "--parsable", "--chdir=/tmp", "--no-requeue", "--mem=10", *flags)
    number = admin.hosts["n1"].run(*submit, "--wrap=sleep 17000", user=USER).strip()

    def runs():
        if state_of(admin, number) != "RUNNING":
            raise Failed("it has not started")

    until(runs, ANSWER_TIMEOUT)
    return number


def state_of(admin, number):
    return slurm(admin, "squeue", "--noheader", "--states=all", f"--jobs={number}", "--format=%T")


def long_job_runs(admin):
    return admin.hosts["n1"].runs("sleep") and state_of(admin, 1) == "RUNNING"


def nodes(admin):
    listing = slurm(admin, "sinfo", "--noheader", "--Node", "--partition=all", "--format=%N %E")
    return listing.splitlines()


def test_check_mode_and_a_refusal_change_nothing_on_bare_hosts(admin):
    before = admin.disks(*ALL)
    said = admin.play("--check", "--diff")
    assert "+ClusterName=t" in said
    assert "head1: install slurm , start slurmctld" in said
    assert "nowhere/munge.key" in admin.refusal(keys="nowhere")
    assert admin.disks(*ALL) == before
    assert not admin.hosts["n1"].attempt("test", "-e", "/var/lib/hacfg")


def test_the_first_run_needs_no_flag_for_the_packages_munge_key(admin):
    admin.hosts["n2"].run("userdel", "auditor")
    admin.play()
    assert start_job(admin, "--nodelist=n1") == "1"
    assert admin.hosts["n2"].run("id", "auditor").startswith("uid=4242(auditor) gid=4242(auditor)")
    assert admin.hosts["n2"].attempt("test", "-d", "/run/own")
    modes = slurm(admin, "stat", "-c", "%U %a", ODD_FOLDER, f"{ODD_FOLDER}/state")
    assert modes.splitlines() == ["root 755", "slurm 700"]
    assert changed(admin.play()) == dict.fromkeys(ALL, 0)


def test_drift_is_named_and_mended_and_a_key_in_use_is_guarded(admin):
    assert "As the tree has them: head[1-2],n[1-2]." in admin.play("--tags=drift")
    admin.hosts["n2"].run("sh", "-c", "echo '# by hand' >>/etc/tmpfiles.d/own.conf")
    admin.hosts["n2"].write("/etc/munge/munge.key", b"the admin's own " * 4, "munge", 0o400)
    before = admin.disks(*ALL)
    said = admin.refusal("--tags=drift", "--diff")
    for line in ("own.conf differs", "munge.key differs", "-# by hand", "them: head[1-2],n1."):
        assert line in said
    assert "hacfg_replace_keys=true" in admin.refusal()
    assert admin.disks(*ALL) == before

    controller = admin.pid("head1", "slurmctld")
    assert "admin's own" not in admin.play("--limit=n2", "--diff", replace_keys="true")
    kept = admin.hosts["n2"].run("sh", "-c", "cat /var/lib/hacfg/backup/*/etc/munge/munge.key")
    assert "the admin's own " in kept
    assert admin.pid("head1", "slurmctld") == controller


@pytest.mark.parametrize(
    ("script", "words"), [(None, "job_submit.lua"), (GOOD_LUA + "function (", "expected near")]
)
def test_a_config_that_fails_preflight_is_never_installed(admin, script, words):
    if script:
        admin.write(SITE + LUA, **{"submit.lua": script})
    else:
        admin.write(SITE + "slurm { JobSubmitPlugins = [lua] }")
    before = admin.disks(*ALL)
    assert words in admin.refusal().partition("Say what failed")[2]
    assert admin.disks(*ALL) == before


def test_a_controller_that_does_not_come_back_gets_its_files_back(admin):
    admin.write(SITE + LUA, **{"submit.lua": 'error("no such quota table")\n' + GOOD_LUA})
    conf, backup = admin.hosts["n1"].read("/etc/slurm/slurm.conf"), admin.pid("head2", "slurmctld")
    said = admin.refusal().partition("Say what failed")[2]
    assert "no such quota table" in said
    assert "fatal: failed to initialize job_submit plugin" in said
    assert [admin.hosts[name].read("/etc/slurm/slurm.conf") for name in ALL] == [conf] * 4
    assert not admin.hosts["head1"].attempt("test", "-e", "/etc/slurm/job_submit.lua")
    assert slurm(admin, "scontrol", "ping").count("is UP") == 2
    assert admin.pid("head2", "slurmctld") == backup
    assert long_job_runs(admin)


def test_the_last_controller_that_works_is_not_stopped_for_one_that_does_not(admin):
    admin.hosts["head2"].run("scontrol", "takeover")
    until(lambda: slurm(admin, "squeue"), ANSWER_TIMEOUT)
    backup = admin.pid("head2", "slurmctld")
    assert "no such quota table" in admin.refusal().partition("Say what failed")[2]
    assert admin.pid("head2", "slurmctld") == backup
    assert long_job_runs(admin)

    admin.write(SITE + LUA, **{"submit.lua": GOOD_LUA})
    admin.play()
    assert "= job_submit/lua" in slurm(admin, "scontrol", "show", "config")
    assert slurm(admin, "scontrol", "ping").count("is UP") == 2
    assert long_job_runs(admin)


def test_a_controller_is_left_behind_only_when_told_and_the_other_keeps_serving(admin):
    admin.hosts.cluster.cut_power(admin.hosts["head1"])
    until(lambda: slurm(admin, "squeue"), 3 * ANSWER_TIMEOUT)
    admin.write(SITE + LUA + MORE)
    before = admin.disks("head2", "n1")
    assert "hacfg_leave_behind=head1" in admin.refusal()
    assert "last controller that serves" in admin.refusal(leave_behind="head1", restart="slurmctld")
    assert admin.disks("head2", "n1") == before

    admin.play(leave_behind="head1")
    assert slurm(admin, "sinfo", "--noheader", "--partition=more", "--format=%P") == "more"
    log = admin.hosts["head2"].read("/var/log/slurm/slurmctld.log")
    assert "running in background mode" not in log.rpartition("Attempting to reconfigure")[2]


def test_a_controller_that_was_left_behind_is_brought_back_on_the_new_files(admin):
    number, head1 = start_job(admin, "--partition=more", "--nodelist=n2"), admin.hosts["head1"]
    admin.hosts.cluster.power_on(head1)
    head1.run("systemctl", "--root=/", "disable", "slurmctld")  # as the refusal says
    head1.boot()
    admin.play()
    assert slurm(admin, "scontrol", "ping").count("is UP") == 2
    assert state_of(admin, number) == "RUNNING"
    slurm(admin, "scancel", number)


def test_a_drain_is_asked_for_has_a_deadline_and_keeps_each_nodes_reason(admin):
    slurm(admin, "scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad DIMM")
    admin.write(SITE + LUA + MORE + SPOOL)
    before = admin.disks(*ALL)
    assert "hacfg_drain=SECONDS" in admin.refusal()
    assert admin.disks(*ALL) == before
    assert "still has jobs after 3 s: 1" in admin.refusal(drain=3)
    assert nodes(admin) == ["n1 none", "n2 bad DIMM"]
    assert long_job_runs(admin)


def test_a_query_that_fails_is_not_an_empty_queue(admin):
    admin.hosts["head1"].write("/usr/local/bin/squeue", b"#!/bin/sh\nexit 1\n", mode=0o755)
    done = admin.type("hacfg step on head1 drain n1 2")
    admin.hosts["head1"].run("rm", "/usr/local/bin/squeue")
    assert "squeue --nodelist=n1 fails, so there may be jobs" in done.output
    assert not done


def test_a_rollout_that_was_cut_short_goes_on_once_the_jobs_have_ended(admin):
    assert nodes(admin) == ["n1 hacfg rollout", "n2 bad DIMM"]
    slurm(admin, "scancel", "1")
    admin.play(drain=120)
    assert nodes(admin) == ["n1 none", "n2 bad DIMM"]
    number = start_job(admin)
    assert admin.hosts["n1"].attempt("test", "-d", f"/var/spool/moved/job{int(number):05}")
    slurm(admin, "scancel", number)
    slurm(admin, "scontrol", "update", "NodeName=n2", "State=RESUME")


def test_files_that_are_installed_stay_due_until_they_are_activated(admin):
    admin.write((SITE + LUA + MORE + SPOOL).replace("5h", "6h"))
    assert "is not installed" in admin.refusal("--tags=activate")
    admin.play("--tags=install", keys="")
    limit = ("sinfo", "--noheader", "--partition=all", "--format=%l")
    assert slurm(admin, *limit) == "5:00:00"
    assert "no daemon was told" in admin.refusal("--tags=drift")
    admin.play("--tags=activate")
    assert slurm(admin, *limit) == "6:00:00"


def test_accounting_is_added_to_a_running_cluster_by_the_printed_steps(admin):
    admin.repository.commit()
    number = start_job(admin)
    admin.write(admin.repository.site.read_text() + ACCOUNTING)
    password = (admin.folder / "../keys/slurmdbd-password.conf").read_bytes()
    admin.hosts.prepare_database(password, admin.repository.site)
    admin.follow(admin.repository.plan())
    assert slurm(admin, "sacctmgr", "--noheader", "show", "cluster", "format=cluster") == "t"
    assert state_of(admin, number) == "RUNNING"


def test_a_package_cannot_restart_a_daemon_and_no_file_goes_before_its_release(admin):
    node, text = admin.hosts["n2"], admin.repository.site.read_text()
    conf, slurmd = node.read("/etc/slurm/slurm.conf"), admin.pid("n2", "slurmd")
    # As a package's script does. The repository has no later release.
    node.write("/usr/local/bin/apt-get", b"#!/bin/sh\nsystemctl restart slurmd; :\n", mode=0o755)
    admin.write(text + "slurm { KillWait = 50s }")
    admin.play("--tags=stage", "--limit=n2")
    done = admin.type("hacfg step on n2 upgrade slurm 25.11 , preflight , install slurm")
    assert not done
    assert "not 25.11" in done.output
    assert (node.read("/etc/slurm/slurm.conf"), admin.pid("n2", "slurmd")) == (conf, slurmd)

    assert admin.type("hacfg step on n2 upgrade slurm 24.11 , preflight , install slurm")
    assert "KillWait=50" in node.read("/etc/slurm/slurm.conf")
    assert admin.type("hacfg step on 'n[1-2]' undo , restart slurmd , keep")
    assert node.read("/etc/slurm/slurm.conf") == conf
    admin.write(text)


def test_a_host_that_is_unplugged_during_a_run_does_not_hang_it(admin):
    process = admin.start(restart="slurmd", wave=1)
    for line in process.stdout:
        if line.startswith("TASK [Restart slurmd"):
            break
    admin.hosts.cluster.set_cable(admin.hosts["n2"], plugged=False)
    began, said = time.monotonic(), process.communicate()[0]
    print(said)
    assert process.returncode == 2
    assert "The other hosts went on" in said
    assert time.monotonic() - began < 300, "without keepalives, it takes ten minutes"
