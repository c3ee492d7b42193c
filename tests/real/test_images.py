"""What the plans for hosts that boot from an image rely on, on real daemons."""

import re
from functools import partial

import pytest

from hacfg.drill.errors import Failed
from hacfg.drill.provision import USER
from hacfg.drill.retry import ANSWER_TIMEOUT, until
from hacfg.plan.rollout.script import write_script
from tests.support import drill
from tests.support.preflight import only

pytestmark = pytest.mark.live

SITE = """\
site t { domain = "t.test", os = debian13, network = lan }
network lan { subnet = 10.77.0.0/16 }
hardware std { cpus = 4, memory = 8GiB }
role head { hosts head1 { address = 10.77.0.1 } }
role work { image = true, hardware = std, hosts n[1-2] { address = 10.77.1.[1-2] } }
slurm {
  version = "24.11", controllers = head1, nodes = work, SlurmdTimeout = 15s, TreeWidth = 1
  partition all { nodes = work, Default = true }
}
"""


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    site = tmp_path_factory.mktemp("images") / "site.hac"
    site.write_text(SITE)
    script = write_script(site.parent).read_bytes()
    with drill.running(site) as (cluster, _):
        hosts = [drill.named(cluster, name) for name in ("head1", "n1", "n2")]
        for host in hosts:
            host.step = partial(host.attempt, "sh", "-s", "--", feed=script)
            host.preflight = cluster.built.files["preflight.sh"]
        yield hosts


def test_a_node_that_is_away_for_long_is_still_resumed(hosts):
    head, _, n2 = hosts

    def shows(text):
        if text not in (shown := head.run("sinfo", "-hN", "--nodes=n2", "--format=%T %E")):
            raise Failed(shown)

    assert head.step("drain", "n2", "5")
    n2.stop("slurmd")
    until(partial(shows, "hacfg rollout : Not responding"), ANSWER_TIMEOUT)
    n2.start("slurmd")
    assert head.step("resume")
    until(partial(shows, "idle "), ANSWER_TIMEOUT)


def test_steps_leave_no_file_and_install_none(hosts):
    _, n1, _ = hosts
    assert n1.step("in-image", ",", "restart", "slurmd", ",", "keep")
    assert "boots from an image" in n1.step("in-image", ",", "install", "slurm").errors
    assert not n1.attempt("test", "-e", "/var/lib/hacfg")
    assert "is not the new one" in n1.step("has", "/etc/slurm/slurm.conf", "0123456789ab").errors


def test_preflight_warns_of_a_service_that_the_image_does_not_enable(hosts):
    _, n1, _ = hosts
    n1.run("systemctl", "disable", "slurmd")
    said = n1.attempt("sh", "-s", "--", *only("software"), feed=n1.preflight).output
    assert re.search(r"warning .* slurmd is not enabled", said)
    assert re.search(r"ok .* munge is enabled in the image", said)


def test_a_node_with_an_old_file_cannot_pass_a_launch_on_to_a_new_one(hosts):
    head, n1, _ = hosts
    srun = ("srun", "--chdir=/tmp", "--nodes=2", "true")
    assert head.attempt(*srun, user=USER)
    only_n1 = "NodeName=n1 NodeAddr=10.77.1.1 CPUs=4 RealMemory=8192"
    old = re.sub(r"(?m)^NodeName=.*", only_n1, n1.read("/etc/slurm/slurm.conf"))
    n1.write("/etc/slurm/slurm.conf", old.encode())
    assert n1.step("restart", "slurmd", ",", "keep")
    assert not head.attempt(*srun, user=USER, limit=20)
    assert "can't find address for host n2" in n1.journal("slurmd")
