"""The daemons bind the ports that the deployment says, and no other fixed one."""

import re

import pytest

from tests.support.drill import running
from tests.support.sites import ROOT, compiled_of

CASES = ROOT / "tests/deployment/cases"
KERNEL_PICKS = range(32768, 61000)


def bound_on(host):
    """The program behind each port. The kernel keeps 15 characters of its name."""
    found = re.findall(r':([0-9]+) .*users:\(\("((?:condor|slurm)\w+)"', host.run("ss", "-Hltnp"))
    return {int(port): program for port, program in found if int(port) not in KERNEL_PICKS}


def process_name(program):
    return program if program.islower() else f"condor_{program.lower()}"[:15]


@pytest.mark.parametrize(
    "case",
    ["own-ports", "collector-apart", pytest.param("every-daemon-apart", marks=pytest.mark.live)],
)
def test_each_listener_is_bound_by_its_daemon(case):
    site = CASES / f"{case}.hac"
    groups = compiled_of(site).deployment.groups
    listeners = [listener for group in groups for listener in group.listeners]
    with running(site) as (cluster, _):
        for host in cluster.hosts:
            own = (each for each in listeners if host.name in each.hosts)
            expected = {port: process_name(each.program) for each in own for port in each.bound}
            assert expected
            assert bound_on(host) == expected, host.name
