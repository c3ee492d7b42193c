"""Every scheduler's services together, and which of them read a file or a secret."""

import posixpath
import re

from hacfg.htcondor.services import CONDOR
from hacfg.munge.services import MUNGE
from hacfg.native.image import SLURM_DIR
from hacfg.slurm.services import FILES, SERVICES

UNITS = {unit.name: unit for unit in (MUNGE, *SERVICES.values(), CONDOR)}  # in starting order


def unit_started_with(path: str) -> str | None:
    """The service whose unit, drop-in or environment file this is. Only a start reads those."""
    pattern = r"/etc/(?:default|sysconfig)/(\w+)|/etc/systemd/system/(\w+)\.service.*"
    found = re.fullmatch(pattern, path)
    return found[1] or found[2] if found else None


def readers_of_file(path: str) -> tuple[str, ...]:
    """The services that read a path, or may."""
    folder, name = posixpath.split(path)
    if unit := unit_started_with(path):
        return (unit,)
    if folder == SLURM_DIR and name in FILES:
        return FILES[name].readers
    return tuple(
        unit.name
        for unit in UNITS.values()
        if path in unit.files or (unit.folder and path.startswith(f"{unit.folder}/"))
    )


def readers_of_secret(kind: str) -> tuple[str, ...]:
    """Empty for a site's own secret, which is read as any other file is."""
    return tuple(unit.name for unit in UNITS.values() if kind in unit.secrets)
