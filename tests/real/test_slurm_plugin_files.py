"""A real slurmctld and slurmd refuse the files of their plugins just where hacfg says so."""

import tomllib

import pytest

from tests.support.plugin_files import CASES
from tests.support.refusals import NEWEST, files_of
from tests.support.slurm import FORKY, RELEASES
from tests.support.slurm_reader import Refused, reader
from tools.refusals.ledger import FOLDER

pytestmark = pytest.mark.live
LEDGER = tomllib.loads((FOLDER / "slurm/plugin_files.toml").read_text(encoding="utf-8"))
UNTRIED = (
    *("ipmi", "hdf5", "influxdb", "namespace/linux"),  # the roots lack these, or cgroups for them
    *("oci.conf", "plugstack", "PlugStack", "MpiDefault", "BasePath=jobs"),  # these fail jobs
    "BasePath=/tmp",  # Debian's build adds the node's name to it
)
NODES = (*(f"n{n}" for n in range(1, 5)), *(f"m{n}" for n in range(1, 18)))
HOSTS = dict.fromkeys(("head1", *NODES), "127.0.0.1")  # slurmctld waits for a name that fails
ON_THIS_HOST = """\
SlurmctldHost=head1
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SlurmdSpoolDir=/tmp/spool
StateSaveLocation=/tmp/state
"""


def verdicts(release):
    """Each text, and whether hacfg says that a daemon refuses it."""
    for text, found in CASES[release.slurm]:
        yield text, found.startswith("error")
    for row in LEDGER["caught"]:
        if row.get("version", NEWEST["slurm"]) == release.slurm:
            yield row["example"], "severity" not in row or row["rule"] == "needed-file-missing"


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
    tried = [each for each in verdicts(release) if not any(it in each[0] for it in UNTRIED)]
    with reader(release) as real:
        real.host.know(HOSTS)
        outcomes = [(text, refuses, refusal(real, release, text)) for text, refuses in tried]
    wrong = [f"{text}\n-> {log}" for text, refuses, log in outcomes if refuses != bool(log)]
    assert not wrong, "\n\n".join(wrong)
