"""Each key is rotated on hosts with systemd, while jobs run and more are submitted."""

import base64
import json
import re
from contextlib import contextmanager

import pytest

from hacfg.drill.hosts.seat import SUDOER
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.plan.rollout.script import functions
from tests.support.unprovisioned import unprovisioned

pytestmark = pytest.mark.live

TOPOLOGY = """
site t { domain = "t.test", os = debian13 }
hardware std { cpus = 8, memory = 2GiB }
role head { hosts head[1-2] }
role login { hosts login1 }
role work { hosts n[1-2] { hardware = std } }
storage shared { path = "/shared", mounted_on = head + login + work }
"""
SLURM = (
    TOPOLOGY
    + """
slurm {
  version = "24.11", controllers = head, state = "/shared/state", nodes = work, clients = login
  accounting { hosts = head2, password_file = "/etc/slurm/db.conf" }
  partition all { nodes = work, Default = true }
  partition shut { nodes = work, State = DOWN }
  DefMemPerCPU = 100MiB
}
"""
)
OWN_KEY = SLURM + "slurm { auth = slurm, configless = true }"
POOL = TOPOLOGY + 'htcondor { version = "23.9", managers = head, submit = login, execute = work }'

SKIP = "-e hacfg_skip=clock,hardware"
UNTIL_THE_END = "until [ -e /shared/jobs/end ]; do"
# A parallel job that starts a step before the rotation and one after it, and a stream of others.
SLURM_LOAD = f"""
cd /shared/jobs
sbatch -J long -N2 --wrap 'set -e; srun sh -c "{UNTIL_THE_END} sleep 1; done"; srun true'
({UNTIL_THE_END} sbatch --parsable -J short -o /dev/null --wrap true >>accepted || echo >>refused
sleep 4; done; touch ended) >/dev/null 2>&1 &
"""


class Admin:
    def __init__(self, shop, hosts):
        self.shop, self.hosts, self.said = shop, hosts, []
        self.keys = shop.folder / "keys"

    def run(self, line):
        done = self.hosts.seat.attempt(
            *("sh", "-c", line),
            login=SUDOER,
            cwd=self.shop.folder,
            variables={"KEYS": str(self.keys)},
        )
        self.said.append(done.output)
        assert done, f"{line}\n{done.output}"
        return done.output

    def play(self, flags=""):
        files = "-i generated/t/inventory.yml generated/t/playbook.yml"
        return self.run(f'ansible-playbook {files} --become -e hacfg_keys="$KEYS" {SKIP} {flags}')

    def follow_plan(self, key, until_step=None):
        """Runs the printed commands, up to the end of a step."""
        plan = self.run(f"hacfg plan site.hac --against generated/t --rotate {key} --format json")
        for step in json.loads(plan)["rollout"]:
            for line in step["commands"]:
                self.run(f"{line} {SKIP}" if line.startswith("ansible") else line)
            if step["title"] == until_step:
                return
        assert not until_step

    def rotate(self, key):
        self.run(f'hacfg keys site.hac --dir "$KEYS" --rotate {key}')
        self.play("-e hacfg_replace_keys=true")

    def assert_nothing_is_left(self):
        self.play("--tags drift")
        for host in self.hosts.cluster.hosts:
            left = "find /etc/slurm /etc/condor /var/lib/hacfg -name backup -prune -o -print"
            assert not re.findall(r".*(?:jwks|bridge|staged|due/).*", host.run("sh", "-c", left))

    def assert_no_secret_was_shown(self):
        """The journal has the command lines of sudo and of Ansible."""
        logged = self.hosts["head1"].run("journalctl", "--no-pager", "--output=cat", "--all")
        assert "COMMAND=" in logged
        shown = "".join(self.said) + logged
        for path in self.keys.glob("**/[!.]*"):
            content = path.read_bytes() if path.is_file() else b""
            forms = [
                base64.urlsafe_b64encode(content),
                base64.b64encode(content),
                content.hex().encode(),
            ]
            signatures = [line.rpartition(b".")[2] for line in content.splitlines()]
            for form in filter(None, signatures if path.suffix == ".token" else forms):
                assert form[:20].decode() not in shown, path


@contextmanager
def rolled_out(shop, site):
    with unprovisioned(shop.write(site)) as hosts:
        admin = Admin(shop, hosts)
        admin.run('hacfg build site.hac && hacfg keys site.hac --dir "$KEYS"')
        if (password := admin.keys / "slurmdbd-password.conf").exists():
            hosts.prepare_database(password.read_bytes())
        admin.play()
        hosts["login1"].run("install", "-d", "-o", USER, "/shared/jobs")
        yield admin
        admin.assert_nothing_is_left()
        admin.assert_no_secret_was_shown()


@contextmanager
def slurm_jobs_go_on(hosts, refusals=0):
    login = hosts["login1"]
    login.run("sh", "-ec", SLURM_LOAD, user=USER)
    until(lambda: login.run("sh", "-c", "squeue -hs -o %i | grep -x '[0-9]*[.]0'"), ANSWER_TIMEOUT)
    yield
    login.run("touch", "/shared/jobs/end")
    is_idle = 'test -e /shared/jobs/ended && jobs=$(squeue -h) && test -z "$jobs"'
    until(lambda: login.run("sh", "-c", is_idle), ANSWER_TIMEOUT)
    count = len(login.read("/shared/jobs/accepted").split()) + 1
    assert count > 5
    assert len(login.read("/shared/jobs/refused")) <= refusals
    completed = f"sacct -anX -s CD -S now-1hour -E now | wc -l | grep -x {count}"
    until(lambda: login.run("sh", "-c", completed), ANSWER_TIMEOUT)
    assert login.run("sinfo", "-aho", "%R %a %T").split("\n") == [
        "all up idle",
        "shut down idle",
        "",
    ]
    assert login.run("scontrol", "ping").count("is UP") == 2


def assert_slurm_refuses(admin, name, path, service):
    login = admin.hosts["login1"]
    new = (admin.keys / name).read_bytes()
    olds = [each.read_bytes() for each in admin.keys.glob(f"previous/*/{name}")]
    assert olds
    for key in (*olds, new):
        login.run("sh", "-c", 'cat >"$0"', path, feed=key)
        login.run("sh", "-c", f"systemctl reset-failed {service}; systemctl restart {service}")
        assert bool(login.attempt("squeue")) == (key == new)


def assert_a_switch_that_is_killed_leaves_no_partition_down(admin):
    head, states = admin.hosts["head1"], "sinfo -aho '%R %a'"
    head.write("/root/verbs", f'{functions()}main "$@"'.encode())
    killed = f"""
        sh /root/verbs lead-switch 4 /etc/munge/munge.key munge >/dev/null 2>&1 &
        until {states} | grep -qx 'all down'; do sleep 0.1; done; kill -KILL $!; {states}
    """
    assert head.run("sh", "-c", killed).splitlines() == ["all down", "shut down"]
    admin.play()
    assert head.run("sh", "-c", states).splitlines() == ["all up", "shut down"]


def test_the_munge_key(shop):
    with rolled_out(shop, SLURM) as admin:
        with slurm_jobs_go_on(admin.hosts, refusals=2):  # one in each moment
            admin.follow_plan("munge")
            admin.follow_plan(
                "munge", "Have each host wait for the moment to take the new munge key"
            )
            admin.play("-e hacfg_replace_keys=true")
        # Though the playbook came to them one after another, the hosts switched together.
        since = (
            "systemctl",
            "show",
            "--value",
            "--property=ActiveEnterTimestampMonotonic",
            "munge",
        )
        moments = [int(host.run(*since)) for host in admin.hosts.cluster.hosts]
        assert max(moments) - min(moments) < 2_000_000
        assert_slurm_refuses(admin, "munge.key", "/etc/munge/munge.key", "munge")
        assert_a_switch_that_is_killed_leaves_no_partition_down(admin)


def test_slurms_own_key(shop):
    with rolled_out(shop, OWN_KEY) as admin:
        with slurm_jobs_go_on(admin.hosts):
            admin.follow_plan("slurm", "Have Slurm sign with the new key")
            admin.hosts["n1"].run("systemctl", "restart", "slurmd")  # so that it starts on the ring
            admin.rotate("slurm")  # to a third key
        assert_slurm_refuses(admin, "slurm.key", "/etc/slurm/slurm.key", "sackd")


def test_the_pools_key(shop):
    as_token = ("env", "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS")
    ping = "condor_ping -pool head1 -type collector ADVERTISE_MASTER"
    ping += " && " + ping.replace("head1", "head2")
    submit = (
        "echo queue | condor_submit -terse executable=/bin/sh log=log transfer_executable=false"
    )
    load = f"""
        cd /shared/jobs; echo '{UNTIL_THE_END} sleep 1; done' >long
        {submit} arguments=/shared/jobs/long
    """
    pings = f"({UNTIL_THE_END} {ping}; echo $? >>/root/pings; sleep 2; done) >/dev/null 2>&1 &"
    with rolled_out(shop, POOL) as admin:
        login, node = admin.hosts["login1"], admin.hosts["n1"]
        login.run("sh", "-ec", load, user=USER)
        until(lambda: login.run("grep", "Job executing", "/shared/jobs/log"), 2 * ANSWER_TIMEOUT)
        node.run(*as_token, "sh", "-c", pings)  # each opens a new session
        admin.follow_plan("pool", "Replace the pool's key and tokens")
        admin.play()  # no secret differs now
        admin.assert_nothing_is_left()
        admin.rotate("pool")
        login.run("touch", "/shared/jobs/end")
        login.run("sh", "-ec", load, user=USER)
        login.run("condor_wait", "-wait", "150", "/shared/jobs/log", limit=160)
        log = login.read("/shared/jobs/log")
        assert (log.count("Job executing"), log.count("Normal termination (return value 0)")) == (
            2,
            2,
        )
        assert set(node.read("/root/pings").split()) == {"0"}
        path, tokens = (
            "/etc/condor/tokens.d/condor",
            admin.keys.glob("previous/*/execute.work.token"),
        )
        for old in tokens:
            node.write(path, old.read_bytes(), mode=0o600)
            assert not node.attempt(*as_token, "sh", "-c", ping)
        node.write(path, (admin.keys / "execute.work.token").read_bytes(), mode=0o600)
        node.run(*as_token, "sh", "-c", ping)
