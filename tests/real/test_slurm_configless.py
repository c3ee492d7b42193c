"""A real slurmd gets its configuration with nothing but the generated options."""

import pytest

from tests.support.sites import SLURM
from tests.support.slurm import BOOKWORM, RELEASES, Host, controller

SITE = (
    SLURM.replace("controllers = head,", "controllers = head1,")
    + """
slurm {
  configless = true
  ProctrackType = proctrack/linuxproc, TaskPlugin = unset, SlurmdParameters = config_overrides
  cgroup { CgroupPlugin = cgroup/v1 }
}
"""
)


@pytest.mark.parametrize("release", RELEASES, ids=str)
@pytest.mark.parametrize("munge", ["", 'munge { socket = "/run/munge/other" }'])
def test_a_node_starts_and_reaches_the_controller(shop, release, munge):
    built = shop.build(release.adopt(SITE + munge))
    with controller(release, built, "head1", "10.77.0.1") as head, Host(release.root, "n1") as node:
        head.ip("link", "add", "eth0", "up", "type", "veth", "peer", "eth0", "netns", node.pid)
        head.ip("route", "add", "10.77.1.1", "dev", "eth0")
        node.ip("address", "add", "10.77.1.1/16", "dev", "eth0")
        node.ip("link", "set", "eth0", "up")
        for service in node.install(built):
            node.start(service)
        node.wait_for("slurmd", "slurmd started")
        assert set(node.show("partition")) == {"all"}
        # 22.05 has no other way to learn of the socket.
        assert bool(node.read("/etc/slurm/slurm.conf")) == (bool(munge) and release is BOOKWORM)


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_a_node_reaches_a_controller_that_has_only_ipv6(shop, release):
    site = SITE.replace("10.77.0.0/16", "fd00::/64").replace("10.77.0.9", "fd00::9")
    site = site.replace("10.77.0.[1-2]", "[fd00::1, fd00::2]")
    site = site.replace("10.77.1.[1-4]", "[fd00::11, fd00::12, fd00::13, fd00::14]")
    built = shop.build(release.adopt(site))
    with controller(release, built, "head1", "fd00::1") as head, Host(release.root, "n1") as node:
        head.ip("link", "add", "eth0", "up", "type", "veth", "peer", "eth0", "netns", node.pid)
        head.ip("address", "add", "fd00::1/64", "dev", "eth0", "nodad")
        node.ip("address", "add", "fd00::11/64", "dev", "eth0", "nodad")
        node.ip("link", "set", "eth0", "up")
        for service in node.install(built):
            node.start(service)
        node.wait_for("slurmd", "slurmd started")
        assert set(node.show("partition")) == {"all"}
        assert bool(node.read("/etc/slurm/slurm.conf")) == (release is BOOKWORM)
