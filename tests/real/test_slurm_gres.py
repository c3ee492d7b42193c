"""hacfg has an error for a gres.conf just where a real node does not come into service."""

import pytest

from tests.support import examples
from tests.support.gres_cases import CASES, files_of
from tests.support.refusals import example_of
from tests.support.slurm import RELEASES
from tests.support.slurm_reader import Refused, reader

pytestmark = pytest.mark.live


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def node(request):
    with reader(request.param) as daemons:
        daemons.host.add_devices("/dev/g0", "/dev/g1")
        daemons.write({"cgroup.conf": "CgroupPlugin=autodetect\n"})
        daemons.host.do_without_cgroups()
        yield request.param, daemons


def fate(daemons, files):
    """The node's state once slurmd has registered, or why slurmd does not start."""
    daemons.stop("slurmd")
    daemons.load(files)
    try:
        daemons.start("slurmd", ready="scontrol show node head1 | grep -qE 'IDLE|DRAIN'")
    except Refused as refusal:
        return str(refusal)
    shown = daemons.host.show("node")["head1"]
    return f"{shown['State']} {shown.get('Reason', '')}".strip()


@pytest.mark.parametrize(("gres", "lines"), [case[:2] for case in CASES])
def test_an_error_is_a_node_out_of_service(shop, node, gres, lines):
    release, daemons = node
    files = files_of(gres, lines)
    findings = examples.run(example_of("slurm", files, str(release)), shop)
    errors = [each.message for each in findings if each.severity == "error"]
    state = fate(daemons, files)
    assert bool(errors) == (state != "IDLE"), (errors, state)
