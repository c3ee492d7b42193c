"""munge's one service."""

from hacfg.native.secrets import MUNGE_KEY
from hacfg.native.units import Unit

BACKLOG_SYSCTL = "/etc/sysctl.d/60-hacfg-munge.conf"  # munged sizes its queue as it starts
MUNGE = Unit(name="munge", files=(BACKLOG_SYSCTL,), secrets=(MUNGE_KEY,))
