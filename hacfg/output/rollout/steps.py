"""What the playbook must do before a changed file counts, as the words that it leaves on a host.

Slurm's daemons restart, which keeps their jobs and serves for every option. HTCondor only reloads,
since a startd that restarts kills its jobs.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from hacfg.native.configuration import File, Secret
from hacfg.native.image import CONDOR_DIR, SLURM_DIR
from hacfg.native.secrets import MUNGE_KEY, PASSWORD, SITE_SECRET, SLURM_KEY

_SLURM = ("slurmctld", "slurmd", "sackd")
_SECRET_READERS = {
    MUNGE_KEY: ("munge",),
    SLURM_KEY: ("slurmdbd", *_SLURM),
    PASSWORD: ("slurmdbd",),
}
# The first that a path starts with.
_FILE_READERS = {
    f"{SLURM_DIR}/slurmdbd.conf": ("slurmdbd",),
    f"{SLURM_DIR}/": _SLURM,
    f"{CONDOR_DIR}/": ("condor",),
    "/etc/sysctl.d/60-hacfg-munge.conf": ("munge",),  # it sizes its queue as it starts
}
_OF_A_SERVICE = re.compile(r"/etc/(?:default|sysconfig|systemd/system)/(\w+)(?:$|\.service)")
_SYSTEM = {
    "/etc/systemd/system/": "daemon-reload",
    "/etc/tmpfiles.d/": "tmpfiles",
    "/etc/sysctl.d/": "sysctl",
}


def after_file(file: File, services: Sequence[str]) -> list[str]:
    system = (step for folder, step in _SYSTEM.items() if file.path.startswith(folder))
    return [*system, *_steps(_readers(file.path), services)]


def after_secret(secret: Secret, services: Sequence[str], files: Mapping[str, bytes]) -> list[str]:
    """One of the site's own is read by those that read its folder, or a file that names it."""
    if secret.kind != SITE_SECRET:
        return list(_steps(_SECRET_READERS.get(secret.kind, ("condor",)), services))
    naming = (path for path, content in files.items() if secret.path.encode() in content)
    readers = [service for path in (secret.path, *naming) for service in _readers(path)]
    return list(_steps(readers, services))


def _readers(path: str) -> Sequence[str]:
    if found := _OF_A_SERVICE.match(path):
        return [found[1]]
    return next((each for start, each in _FILE_READERS.items() if path.startswith(start)), ())


def _steps(readers: Sequence[str], services: Sequence[str]) -> Iterator[str]:
    for service in services:
        if service in readers:
            yield f"{'reload' if service == 'condor' else 'restart'}-{service}"
