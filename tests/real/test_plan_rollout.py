"""A plan's own commands take real daemons through a site's changes, and no job is lost."""

import shlex
from functools import partial

import pytest

from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, JOB_TIMEOUT, until
from hacfg.drill.steps import SleepProcess
from hacfg.model.hostlist import expand_all
from tests.support import drill
from tests.support.repository import Repository

pytestmark = pytest.mark.live

SITE = """\
site t {{ domain = "t.test", os = debian13, network = lan, failover = 1m }}
network lan {{ subnet = 10.77.0.0/16 }}
hardware std {{ cpus = 4, memory = 8GiB }}
role head {{ hosts head[{heads}] {{ address = 10.77.0.[{heads}] }} }}
role work {{ hardware = std, hosts n[{nodes}] {{ address = 10.77.1.[{nodes}] }} }}
storage shared {{ path = "/shared", mounted_on = head + work }}
slurm {{
  version = "24.11", controllers = head, nodes = work, state = "/shared/{folder}/state"
  partition all {{ nodes = work }}
}}
htcondor {{
  version = "23.9", managers = head, execute = n1
  queue q {{ hosts = head, spool = "/shared/{folder}/spool", auth_dir = "/shared/auth" }}
}}
"""
HELD = ("executable=/bin/true", "hold=true", "initialdir=/tmp", "-queue", "1")


def install(cluster, site):
    """What the playbook does, which has tests of its own."""
    built = drill.built_site(site)
    for folder in built.manifest.folders.values():
        for host in (drill.named(cluster, name) for name in folder.hosts):
            for each in folder.directories:
                host.run("install", "-d", "-o", each.owner, "-m", f"{each.mode:o}", each.path)
            for file in folder.files:
                content = built.files[f"{folder.name}/{file.stored_as}"]
                host.write(file.path, content, file.owner, file.mode)


def roll_out(cluster, repository, text):
    repository.site.write_text(text)
    for command in repository.plan().commands:
        match shlex.split(command):
            case ["ssh", hosts, *words] | ["clush", "-bS", "-w", hosts, *words]:
                for name in expand_all(hosts):
                    drill.named(cluster, name).run("sh", "-c", " ".join(words), limit=JOB_TIMEOUT)
            case ["ansible-playbook", *_]:
                install(cluster, repository.site)
            case other:
                assert other[0] in ("hacfg", "ansible")  # keys, and the playbook's own records
    repository.commit()


def test_jobs_outlive_new_nodes_a_new_primary_and_moved_folders(shop):
    unlike = 'storage own { path = "/own", mounted_on = n3 }'  # so that it is booted too
    every_host = shop.write(SITE.format(heads="1-3", nodes="1-3", folder="a") + unlike, "all.hac")
    repository = Repository(shop.folder, "site t { os = debian13 }")
    with drill.installed(every_host) as cluster:
        for host in cluster.hosts:
            drill.give_systemctl(host)
        desk, node = drill.named(cluster, "head2"), drill.named(cluster, "n1")

        def user(*command):
            return until(lambda: desk.run("env", "-C", "/tmp", *command, user=USER), ANSWER_TIMEOUT)

        roll_out(cluster, repository, SITE.format(heads="1-2", nodes="1-2", folder="a"))
        sleep = SleepProcess(node)
        user("sbatch", "--nodelist=n1", "--wrap", " ".join(sleep.command))
        user("condor_submit", *HELD)
        until(sleep.check_running, JOB_TIMEOUT)

        for heads, nodes, folder in (("1-2", "1,3", "a"), ("2-3", "1,3", "a"), ("2-3", "1,3", "b")):
            roll_out(cluster, repository, SITE.format(heads=heads, nodes=nodes, folder=folder))
            assert user("srun", "--immediate=30", "--nodelist=n3", "hostname") == "n3\n"
            assert user("sinfo", "--noheader", "--format=%N").split() == ["n[1,3]"]
            assert user("squeue", "--noheader", "--name=wrap", "--format=%T") == "RUNNING\n"
            assert user("condor_q", "-autoformat", "JobStatus") == "5\n"
            sleep.check_running()

        assert "/shared/b/state" in user("scontrol", "show", "config")
        assert desk.attempt("test", "-s", "/shared/b/spool/job_queue.log")
        assert user("scontrol", "ping").count("is UP") == 2
        for name in ("head1", "n2"):
            left = {line[0] for line in drill.named(cluster, name).processes().values()}
            assert left <= {"sleep", ""}


POOL = """\
site t { domain = "t.test", os = debian13, network = lan, failover = 1m }
network lan { subnet = 10.77.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hardware = std, hosts head[1-2] { address = 10.77.0.[1-2] } }
htcondor { version = "23.9", managers = head, execute = head, submit = head1 }
"""


@pytest.mark.parametrize("daemon", ["COLLECTOR", "SCHEDD", "NEGOTIATOR"])
def test_one_daemon_restarts_on_each_host_that_has_it(shop, daemon):
    repository = Repository(shop.folder, POOL)
    with drill.running(repository.site) as (cluster, _):

        def pids(host, program):
            lines = host.processes().items()
            return [pid for pid, line in lines if line[0].rpartition("/")[2] == program]

        def check_environment(host):
            files = [f"/proc/{pid}/environ" for pid in pids(host, program)]
            host.run("grep", "-qa", "SEEN=yes", "/dev/null", *files)

        program = f"condor_{daemon.lower()}"
        hosts = [host for host in cluster.hosts if host.runs(program)]
        startds = [pids(host, "condor_startd") for host in cluster.hosts]
        assert len(hosts) == (2 if daemon == "COLLECTOR" else 1)
        roll_out(cluster, repository, f'{POOL}htcondor {{ {daemon}_ENVIRONMENT = "SEEN=yes" }}')
        for host in hosts:
            until(partial(check_environment, host), ANSWER_TIMEOUT)
        assert [pids(host, "condor_startd") for host in cluster.hosts] == startds


CONFIGLESS = """\
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head1 { address = 10.77.0.1 } }
role work { hardware = std, hosts n1 { address = 10.77.1.1 } }
file "/etc/slurm/prolog" { source = "prolog", hosts = head, mode = 0755 }
slurm {
  version = "24.11", controllers = head, nodes = work, configless = true, Prolog = "prolog"
  partition all { nodes = work }
}
"""


def test_a_configless_node_runs_the_changed_prolog(shop):
    shop.write("#!/bin/sh\n", "prolog")
    repository = Repository(shop.folder, CONFIGLESS)
    with drill.running(repository.site) as (cluster, _):
        head, node = drill.named(cluster, "head1"), drill.named(cluster, "n1")

        def check_prolog():
            head.run("srun", "--chdir=/tmp", "--immediate=30", "true", user=USER)
            node.run("test", "-e", "/tmp/seen")

        shop.write("#!/bin/sh\ntouch /tmp/seen\n", "prolog")
        install(cluster, repository.site)
        until(lambda: head.run("srun", "--chdir=/tmp", "true", user=USER), ANSWER_TIMEOUT)
        assert not node.attempt("test", "-e", "/tmp/seen"), "installing the file was enough"
        roll_out(cluster, repository, CONFIGLESS)
        until(check_prolog, ANSWER_TIMEOUT)
