"""A real slurmctld and slurmd refuse the files of their plugins just where hacfg says so."""

import pytest

from tests.support.plugin_files import CASES
from tests.support.refusals import files_of
from tests.support.slurm import FORKY, RELEASES
from tests.support.slurm_reader import Refused, reader

pytestmark = pytest.mark.live
UNTRIED = ("plugstack", "PlugStack", "BasePath=jobs")  # these fail only when a job runs
# slurmctld waits for a name that does not resolve.
HOSTS = dict.fromkeys(("head1", "n1", "n2", "n3", "n4", "m1"), "127.0.0.1")
ON_THIS_HOST = """\
SlurmctldHost=head1
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SlurmdSpoolDir=/tmp/spool
StateSaveLocation=/tmp/state
"""


def refusal(real, release, text):
    files = files_of("slurm", text)
    files["slurm.conf"] = files["slurm.conf"].replace("SlurmctldHost=ctl1\n", ON_THIS_HOST)
    files["cgroup.conf"] = f"CgroupPlugin={'disabled' if release is FORKY else 'cgroup/v1'}\n"
    real.stop("slurmd")
    real.stop("slurmctld")
    real.host.run("sh", "-c", "rm -rf /etc/slurm/* /tmp/state /tmp/spool")
    real.write({name.removeprefix("/etc/slurm/"): each for name, each in files.items()})
    try:
        real.start("slurmctld", "-D -c", ready="grep -q 'Running as primary' /tmp/slurmctld.log")
        real.start("slurmd", "-D -N n1", ready="grep -q 'slurmd started on' /tmp/slurmd.log")
    except Refused as refused:
        return str(refused)[-400:] or "it crashed"
    return None


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_the_daemons_agree(release):
    tried = [each for each in CASES[release.slurm] if not any(it in each[0] for it in UNTRIED)]
    with reader(release) as real:
        real.host.know(HOSTS)
        outcomes = [(text, found, refusal(real, release, text)) for text, found in tried]
    wrong = [
        f"{text}\n-> {log}"
        for text, found, log in outcomes
        if found.startswith("error") != bool(log)
    ]
    assert not wrong, "\n\n".join(wrong)
