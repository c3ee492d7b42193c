"""HTCondor on a host with no cgroups and fake hardware."""

from hacfg.drill.selection import HostSpec
from hacfg.htcondor.services import CONDOR

# It is read before the generated files, so it cannot override them, and is in no folder of theirs.
_FILE = "/usr/share/condor/config.d/00-drill.conf"
_SETTINGS = """\
ENABLE_KERNEL_TUNING = FALSE
RUNBENCHMARKS = FALSE
BASE_CGROUP =
NUM_CPUS = 8
MEMORY = 16384
"""


def files_for(host: HostSpec) -> dict[str, str]:
    return {_FILE: _SETTINGS} if host.group and host.group.runs(CONDOR.name) else {}
