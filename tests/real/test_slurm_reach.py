"""Real daemons on a cluster without nodes, on settings that run together, and on served files."""

from contextlib import nullcontext

import pytest

from tests.support.slurm import RELEASES
from tests.support.slurm_reader import BARE, Refused, reader

pytestmark = pytest.mark.live
PARTITION = "PartitionName=p Nodes=ALL Default=YES\n"
CLUSTER = f"{BARE}ProctrackType=proctrack/linuxproc\nNodeName=head1\n{PARTITION}"
CACHE = "/var/spool/slurmd/conf-cache"


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def slurm(release):
    with reader(release) as it:
        yield it


def test_an_old_release_needs_nodes_or_room_for_them(slurm, release):
    is_old = release.slurm.startswith("22.")
    with pytest.raises(Refused, match="no nodes configured") if is_old else nullcontext():
        slurm.load({"slurm.conf": BARE + PARTITION})
    slurm.load({"slurm.conf": f"{BARE}SelectType=select/cons_tres\nMaxNodeCount=4\n{PARTITION}"})


def test_a_setting_that_is_run_into_another_is_lost(slurm):
    slurm.load({"slurm.conf": f"{CLUSTER}SlurmctldParameters=enable_configlessReturnToService=2\n"})
    assert slurm.host.config()["ReturnToService"] == "0"


def test_only_plain_names_are_served(slurm, release):
    """And the flag is found in a word that denies it."""
    slurm.host.run("mkdir", "-p", "/etc/slurm/d", "/var/spool/slurmd")
    lines = "Include plain\nInclude d/nested\nInclude /etc/slurm/full\n"
    slurm.load(
        {
            "slurm.conf": f"{CLUSTER}SlurmctldParameters=no_enable_configless\n{lines}",
            "plugstack.conf": "include spank-plain\ninclude spank-w*\n",
            **dict.fromkeys(("plain", "d/nested", "full", "spank-plain", "spank-wild"), "#\n"),
        }
    )
    try:
        # It then waits for the file in the folder, which it did not get.
        ready = f"test -e {CACHE}/slurm.conf -a -e {CACHE}/plain"
        slurm.start("slurmd", "-D --conf-server head1", ready=ready)
        served = set(slurm.host.run("ls", CACHE).split())
    finally:
        slurm.stop("slurmd")
    assert served.isdisjoint({"d", "nested", "full", "spank-wild"})
    assert ("spank-plain" in served) == (not release.slurm.startswith("22."))
