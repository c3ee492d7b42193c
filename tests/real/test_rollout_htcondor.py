"""The playbook takes HTCondor through what goes wrong, on hosts with systemd, ssh and sudo.

The tests share one pool and one long job, and each goes on from where the last one left them.
"""

import re

import pytest

from hacfg.drill.errors import Failed
from hacfg.drill.provision import USER
from hacfg.drill.retry import JOB_TIMEOUT, until
from tests.support.rolling import admin_of, changed

pytestmark = pytest.mark.live

ODD_VALUE = "{{ lookup('env', 'HOME') }} {% raw %}"
SITE = f"""\
site t {{ domain = "t.test", os = debian13, network = lan, failover = 1m }}
network lan {{ subnet = 10.77.0.0/16 }}
role head {{ hosts head[1-2] {{ address = 10.77.0.[1-2] }} }}
role work {{ hosts w[1-2] {{ address = 10.77.1.[1-2] }} }}
storage shared {{ path = "/shared", mounted_on = head + work }}

htcondor {{
  version = "23.9", managers = head, execute = work
  queue main {{ hosts = head, spool = "/shared/spool", auth_dir = "/shared/auth" }}
  define Motto = "{ODD_VALUE}"
  STARTD_ATTRS += [Motto]
  NEGOTIATOR_INTERVAL = 10s
}}
"""
ENVIRONMENT = 'htcondor { SCHEDD_ENVIRONMENT = "SITE=new" }\n'
JOB = b"""\
executable = /bin/sleep
arguments = 17000
transfer_executable = false
should_transfer_files = yes
initialdir = /tmp
request_memory = 32
request_disk = 1024
requirements = regexp("^w1", Machine)
queue
"""
ALL = ("head1", "head2", "w1", "w2")


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    with admin_of(tmp_path_factory.mktemp("htcondor"), SITE) as admin:
        yield admin


def pids(admin, name, program):
    lines = admin.hosts[name].processes().items()
    return [pid for pid, line in lines if line[0].rpartition("/")[2] == program]


def job(admin):
    return [pid for pid, line in admin.hosts["w1"].processes().items() if "17000" in line]


def schedds(admin):
    return [
        (name, pid) for name in ("head1", "head2") for pid in pids(admin, name, "condor_schedd")
    ]


def test_the_first_run_restarts_the_master_that_the_package_started(admin):
    admin.play()
    assert admin.hosts["w1"].run("condor_config_val", "Motto").strip().strip('"') == ODD_VALUE
    admin.hosts["head1"].run("condor_submit", user=USER, feed=JOB)

    def has_started():
        if not job(admin):
            raise Failed("the job has not started")

    until(has_started, JOB_TIMEOUT)
    assert changed(admin.play()) == dict.fromkeys(ALL, 0)


def test_a_restart_that_is_due_is_done_and_only_of_the_daemon_that_needs_it(admin):
    before = (
        job(admin),
        pids(admin, "head1", "condor_collector"),
        pids(admin, "w1", "condor_startd"),
    )
    admin.write(SITE + ENVIRONMENT)
    admin.play()
    ((name, pid),) = schedds(admin)
    assert "SITE=new" in admin.hosts[name].read(f"/proc/{pid}/environ").split("\0")
    after = job(admin), pids(admin, "head1", "condor_collector"), pids(admin, "w1", "condor_startd")
    assert after == before


def test_a_schedd_that_does_not_come_back_takes_both_of_its_hosts_back(admin):
    before, files = (
        job(admin),
        [admin.hosts[h].read("/etc/condor/condor_config.local") for h in ALL],
    )
    admin.write(SITE + 'htcondor { SCHEDD_ENVIRONMENT = "_CONDOR_SCHEDD_LOG=/nowhere/log" }')
    said = admin.refusal().partition("Say what failed")[2]
    assert "fails at each start" in said
    assert re.search(r"The SCHEDD \(pid \d+\) exited with status", said)
    assert [admin.hosts[h].read("/etc/condor/condor_config.local") for h in ALL] == files
    assert admin.hosts["head1"].run("condor_q", "-allusers", "-af", "JobStatus") == "2\n"
    assert job(admin) == before


def test_a_host_that_stops_executing_is_drained_or_the_run_says_why_not(admin):
    before = job(admin), admin.disks(*ALL)
    admin.write((SITE + ENVIRONMENT).replace("execute = work", "execute = w2, clients = w1"))
    accept = admin.repository.plan().playbook.partition("hacfg_accept=")[2].partition(" ")[0]
    assert "hacfg_drain=SECONDS" in admin.refusal(accept=accept)
    assert (job(admin), admin.disks(*ALL)) == before
    assert "still has jobs here after 5 s" in admin.refusal(accept=accept, drain=5)
    assert (job(admin), admin.disks(*ALL)) == before


def test_a_startd_that_was_off_stays_off_and_one_that_was_drained_returns(admin):
    admin.hosts["w2"].run("condor_off", "-startd")
    admin.hosts["head1"].run("condor_rm", "-all")
    admin.write(SITE + ENVIRONMENT + "htcondor { on work { MAX_FILE_DESCRIPTORS = 20000 } }")
    masters = [admin.pid(name, "condor") for name in ("w1", "w2")]
    admin.play(drain=120)
    assert admin.pid("w1", "condor") != masters[0]
    assert admin.pid("w2", "condor") != masters[1]
    assert pids(admin, "w1", "condor_startd")
    assert not pids(admin, "w2", "condor_startd")


def test_nothing_is_made_on_the_disk_under_a_missing_mount(admin):
    admin.hosts["head2"].stop("condor")
    admin.hosts["head2"].run("umount", "--lazy", "/shared")
    assert "/shared must be mounted first on head2" in admin.refusal()
    assert admin.hosts["head2"].run("ls", "-A", "/shared") == ""


def test_the_last_schedd_is_not_restarted(admin):
    admin.hosts.cluster.cut_power(admin.hosts["head2"])
    until(lambda: admin.hosts["head1"].run("condor_q"), JOB_TIMEOUT)
    before = schedds(admin)
    admin.write(SITE + "htcondor { on work { MAX_FILE_DESCRIPTORS = 20000 } }")
    assert "the last that serves" in admin.refusal(leave_behind="head2")
    assert schedds(admin) == before
