"""HTCondor on a host with no cgroups and fake hardware."""

from hacfg.drill.overlay import Overlay
from hacfg.drill.selection import HostSpec
from hacfg.native.image import CONDOR_DIR

# It is read before the generated files, so it cannot override them.
_FILE = f"{CONDOR_DIR}/config.d/00-drill.conf"
_SETTINGS = """\
ENABLE_KERNEL_TUNING = FALSE
RUNBENCHMARKS = FALSE
BASE_CGROUP =
NUM_CPUS = 8
MEMORY = 16384
"""


def overlay_for(host: HostSpec) -> Overlay:
    runs_daemons = host.folder and "condor" in host.folder.services
    return Overlay(files={_FILE: _SETTINGS} if runs_daemons else {})
