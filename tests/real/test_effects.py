"""Real daemons follow a changed option by just the means that the catalogs name.

Each case changes a file and watches what a daemon does, never the value that it echoes. The
verdict comes from `effect_of`: where that is a restart, a reconfigure must not be enough.
"""

from contextlib import suppress
from dataclasses import dataclass

import pytest

from hacfg.drill.errors import Failed
from hacfg.drill.provision import USER
from hacfg.drill.retry import until
from hacfg.htcondor import effects as htcondor
from hacfg.model.version import Version
from hacfg.native.effect import Action
from hacfg.slurm import effects as slurm
from tests.support import drill
from tests.support.sites import Workshop
from tests.support.slurm import BOOKWORM, RELEASES

pytestmark = pytest.mark.live

SITE = """
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
hardware small { cpus = 4, memory = 8GiB }
hardware large { cpus = 4, memory = 16GiB }
role head { hosts head1 { address = 10.77.0.1 } }
role work {
  hosts n1 { address = 10.77.1.1, hardware = small }
  hosts n2 { address = 10.77.1.2, hardware = large }
}
"""
SLURM = """
slurm {
  version = "24.11", controllers = head, nodes = work
  partition all { nodes = work, Default = true }
  DefMemPerCPU = 100MiB
}
"""
HTCONDOR = """
htcondor {
  version = "23.9", managers = head, submit = head, execute = n1
  PERIODIC_EXPR_INTERVAL = 1s, MASTER_BACKOFF_CEILING = 1s
}
"""


def eventually(observe, limit=30):
    def attempt():
        if not observe():
            raise Failed("not seen")

    with suppress(Failed):
        until(attempt, limit)
        return True
    return False


def follows(service, effect, change, observe):
    assert effect.is_known
    assert not observe(), "it was so before the change"
    change()
    service.reconfigure()
    if effect.action >= Action.RESTART:
        service.await_reconfigure()
        assert not eventually(observe, limit=1), "a reconfigure was enough"
        service.restart(effect.daemons)
    assert eventually(observe), f"{effect.action.name} was not enough"


def pids(host, program):
    lines = host.processes().items()
    return [str(pid) for pid, line in lines if line[0].rpartition("/")[2] == program]


def signal(host, program, name):
    host.attempt("sh", "-c", f"kill -{name} {' '.join(pids(host, program))}")


def has(host, path):
    return bool(host.attempt("test", "-e", path))


def listens(host, port):
    sockets = (line.split() for line in host.read("/proc/net/tcp").splitlines())
    return any(each[1].endswith(f":{port:04X}") and each[3] == "0A" for each in sockets)


@dataclass
class Slurm:
    cluster: object
    version: Version

    CONF = "/etc/slurm/slurm.conf"

    def __post_init__(self):
        self.head, self.node, self.spare = (
            drill.named(self.cluster, name) for name in ("head1", "n1", "n2")
        )

    def edit(self, script):
        for host in self.cluster.hosts:
            host.run("sed", "-Ei", script, self.CONF)

    def set(self, name, value):
        self.edit(f"$a {name}={value}\n/^{name}=/d")

    def reconfigure(self):
        self.node.run("sh", "-c", "rm -f /var/log/slurm/slurmd*.log")
        self.head.run("rm", "-f", "/var/log/slurm/slurmctld.log")
        self.head.attempt("scontrol", "reconfigure", limit=2)

    def await_reconfigure(self):
        self._await_reopened_log(self.head, "slurmctld")
        self._await_reopened_log(self.node, "slurmd")

    def _await_reopened_log(self, host, daemon):
        def is_done():
            return host.attempt("sh", "-c", f"ls /var/log/slurm/{daemon}*") or not host.runs(daemon)

        if not eventually(is_done, limit=0.3):
            signal(host, daemon, "HUP")  # as `systemctl reload` does: a new port hides the daemon
        assert eventually(is_done)

    def restart(self, daemons):
        places = [(self.head, "slurmctld"), (self.node, "slurmd"), (self.spare, "slurmd")]
        running = [(host, d) for host, d in places if d in daemons and d in host.daemons]
        for host, daemon in running:
            # Only the controller has state to save, and slurmd is slow to give up on it.
            signal(host, daemon, "TERM" if daemon == "slurmctld" else "KILL")
        for host, daemon in running:
            host.stop(daemon)
        for host, daemon in reversed(running):
            host.start(daemon)

    def await_service(self):
        assert eventually(lambda: self.srun("--nodelist=n1", "true"))

    def srun(self, *command):
        return self.head.attempt(
            "srun", "--chdir=/tmp", "--immediate", *command, user=USER, limit=9
        )

    def accepts(self, *flags):
        return self.head.attempt("sbatch", "--hold", *flags, "--wrap=true", user=USER)

    def follows(self, table, name, value, observe, change=None):
        self.await_service()
        effect = slurm.effect_of(table, name, self.version, None, value)
        follows(self, effect, change or (lambda: self.set(name, value)), observe)


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def cluster(request, tmp_path_factory):
    release = request.param
    site = Workshop(tmp_path_factory.mktemp("slurm")).write(release.adopt(SITE + SLURM))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drill, "root", lambda _: release.root)
        with drill.installed(site) as hosts:
            it = Slurm(hosts, Version(release.slurm))
            it.edit("s/^NodeName=n2/#&/; s/Nodes=n\\S+/Nodes=ALL/")  # a test adds it
            for host in hosts.hosts:
                if release is BOOKWORM:  # which cannot yet do without the plugin
                    host.write("/etc/slurm-drill/cgroup.conf", b"CgroupPlugin=cgroup/v1\n")
                host.start("munge")
            it.head.start("slurmctld")
            it.node.start("slurmd")
            yield it


def test_slurm_limits_arrays(cluster):
    def refuses():
        return "Invalid job array" in cluster.accepts("--array=0-20").errors

    cluster.follows("slurm", "MaxArraySize", "10", refuses)


def test_slurm_runs_a_task_prolog(cluster):
    for node in (cluster.node, cluster.spare):
        node.write("/etc/prolog", b"#!/bin/sh\necho export SEEN=yes\n", mode=0o755)
    cluster.follows("slurm", "TaskProlog", "/etc/prolog", lambda: cluster.srun("printenv", "SEEN"))


def test_slurm_adds_a_partition(cluster):
    def add():
        cluster.edit("$a PartitionName=new Nodes=n1")

    cluster.follows("partition", "PartitionName", "new", lambda: cluster.accepts("-pnew"), add)


def test_slurm_matches_a_feature(cluster):
    def add():
        cluster.edit("s/^NodeName=n1 .*/& Features=fast/")

    cluster.follows("node", "Features", "fast", lambda: cluster.srun("-Cfast", "true"), add)


def test_slurm_moves_a_nodes_log(cluster):
    log = "/var/log/slurm/slurmd-moved.log"
    cluster.follows("slurm", "SlurmdLogFile", log, lambda: has(cluster.node, log))


def test_slurm_stops_backfilling(cluster):
    def lacks_the_thread():
        paths = (f"/proc/{pid}/task/*/comm" for pid in pids(cluster.head, "slurmctld"))
        threads = cluster.head.attempt("sh", "-c", f"cat /dev/null {' '.join(paths)}").output
        return "bckfl" not in threads and "UP" in cluster.head.attempt("scontrol", "ping").output

    cluster.follows("slurm", "SchedulerType", "sched/builtin", lacks_the_thread)


def test_slurm_adds_a_node(cluster):
    def add():
        cluster.edit("s/^#(NodeName=n2)/\\1/")

    def takes_a_job_for_it():
        return cluster.head.runs("slurmctld") and cluster.accepts("--nodelist=n2")

    cluster.follows("node", "NodeName", "n2", takes_a_job_for_it, add)
    cluster.spare.start("slurmd")  # last, or the controller would refuse its registration
    assert eventually(lambda: cluster.srun("--nodes=2", "true"))


def test_slurm_moves_the_port_of_nodes(cluster):
    cluster.follows("slurm", "SlurmdPort", "7818", lambda: listens(cluster.node, 7818))


def test_slurm_moves_the_port_of_the_controller(cluster):
    cluster.follows("slurm", "SlurmctldPort", "7817", lambda: listens(cluster.head, 7817))


@pytest.mark.parametrize(
    ("name", "value", "script"),
    [
        ("Weight", "5", "s/^NodeName=n1 .*/& Weight=5/"),
        ("CPUs", "8", "/^NodeName=n1 /s/CPUs=4/CPUs=8/"),
    ],
    ids=["Weight", "CPUs"],
)
def test_slurm_kills_a_job_just_where_a_drain_is_due(cluster, name, value, script):
    def state():
        query = ("--noheader", "--states=all", f"--jobs={job}", "--format=%T")
        return cluster.head.attempt("squeue", *query).output.strip()

    cluster.await_service()
    flags = ("--parsable", "--no-requeue", "--nodelist=n1", "--chdir=/tmp")
    job = cluster.head.run("sbatch", *flags, "--wrap=sleep 600", user=USER).strip()
    assert eventually(lambda: state() == "RUNNING")
    cluster.edit(script)
    cluster.restart(("slurmctld", "slurmd"))
    assert eventually(state)
    effect = slurm.effect_of("node", name, cluster.version, None, value)
    assert (state() != "RUNNING") == (effect.action is Action.DRAIN)


@dataclass
class Pool:
    head: object
    node: object
    changes: int = 0

    def set(self, name, value):
        self.changes += 1
        text = f"{name} = {value}\nCHANGES = {self.changes}\n".encode()
        for host in (self.head, self.node):
            host.run("tee", "--append", "/etc/condor/condor_config.local", feed=text)

    def reconfigure(self):
        for host in (self.head, self.node):
            host.run("condor_reconfig")

    def await_reconfigure(self):
        """A daemon has one thread, so once it tells the new count it has done all that it will."""

        def tells(host, daemon):
            said = host.attempt("condor_config_val", daemon, "CHANGES").output
            return said.strip() == str(self.changes)

        assert eventually(lambda: tells(self.node, "-startd") and tells(self.head, "-schedd"))

    def restart(self, daemons):
        for daemon in daemons:
            for host in (self.head, self.node):
                if host.runs(f"condor_{daemon.lower()}"):
                    host.run("condor_restart", "-fast", "-daemon", daemon.lower())

    def slots(self, attribute):
        return self.node.attempt("condor_status", "-direct", "n1.t.test", "-af", attribute).output

    def submit(self, *lines):
        text = "\n".join(["executable = /bin/true", "initialdir = /tmp", "hold = true", *lines])
        return self.head.attempt("condor_submit", user=USER, feed=f"{text}\n".encode())

    def follows(self, name, value, observe):
        assert eventually(lambda: self.slots("Name") and self.head.attempt("condor_q"))
        effect = htcondor.effect_of(name, Version("23.9"), None, value)
        follows(self, effect, lambda: self.set(name, value), observe)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    site = Workshop(tmp_path_factory.mktemp("htcondor")).write(SITE + HTCONDOR)
    with drill.running(site) as (hosts, _):
        yield Pool(drill.named(hosts, "head1"), drill.named(hosts, "n1"))


def test_htcondor_refuses_a_large_submission(pool):
    def refuses():
        return "MAX_JOBS_PER_SUBMISSION" in pool.submit("queue 3").errors

    pool.follows("MAX_JOBS_PER_SUBMISSION", "2", refuses)


def test_htcondor_removes_jobs_by_policy(pool):
    def is_gone():
        return not pool.head.run("condor_q", "-all", "-const", "Doomed", "-af", "ClusterId")

    assert pool.submit("+Doomed = true", "queue")
    pool.follows("SYSTEM_PERIODIC_REMOVE", "Doomed =?= true", is_gone)


def test_htcondor_moves_a_log(pool):
    log = "/var/log/condor/Moved"
    pool.follows("SCHEDD_LOG", log, lambda: has(pool.head, log))


def test_htcondor_starts_another_daemon(pool):
    pool.follows("DAEMON_LIST", "$(DAEMON_LIST) DEFRAG", lambda: pool.head.runs("condor_defrag"))


def test_htcondor_gives_a_slot_more_cpus(pool):
    pool.follows("NUM_CPUS", "12", lambda: pool.slots("Cpus").split() == ["12"])


def test_htcondor_gives_a_slot_a_resource(pool):
    pool.follows("MACHINE_RESOURCE_Cogs", "3", lambda: pool.slots("Cogs").split() == ["3"])


def test_htcondor_moves_the_queue(pool):
    log = "/var/spool/condor/moved_queue.log"
    pool.follows("JOB_QUEUE_LOG", log, lambda: has(pool.head, log))


def test_htcondor_moves_the_priorities(pool):
    log = "/var/spool/condor/moved_priorities.log"
    pool.follows("ACCOUNTANT_DATABASE_FILE", log, lambda: has(pool.head, log))


def test_htcondor_gives_a_daemon_an_environment(pool):
    def has_it():
        files = (f"/proc/{pid}/environ" for pid in pids(pool.head, "condor_schedd"))
        return any("SEEN=yes" in pool.head.read(file) for file in files)

    pool.follows("SCHEDD_ENVIRONMENT", "SEEN=yes", has_it)


def test_htcondor_moves_the_shared_port(pool):
    pool.follows("SHARED_PORT_PORT", "9700", lambda: listens(pool.node, 9700))
