"""What the playbook must do before a changed file takes effect, as names such as `restart-slurmd`.

A restart keeps the jobs of Slurm's daemons and applies every option. Units for which it would kill
jobs are reloaded.
"""

from collections.abc import Mapping, Sequence

from hacfg.deployment.units import UNITS, readers_of_file, readers_of_secret
from hacfg.native.configuration import File, Secret

_SYSTEM = {
    "/etc/systemd/system/": "daemon-reload",
    "/etc/tmpfiles.d/": "tmpfiles",
    "/etc/sysctl.d/": "sysctl",
}


def after_file(file: File, services: Sequence[str]) -> list[str]:
    system = (step for folder, step in _SYSTEM.items() if file.path.startswith(folder))
    return [*system, *_steps(readers_of_file(file.path), services)]


def after_secret(secret: Secret, services: Sequence[str], files: Mapping[str, bytes]) -> list[str]:
    """A site's own secret is read by the services that read its folder, or a file that names it."""
    if readers := readers_of_secret(secret.kind):
        return _steps(readers, services)
    naming = (path for path, content in files.items() if secret.path.encode() in content)
    return _steps([s for path in (secret.path, *naming) for s in readers_of_file(path)], services)


def _steps(readers: Sequence[str], services: Sequence[str]) -> list[str]:
    return [f"{'reload' if UNITS[s].reloads else 'restart'}-{s}" for s in services if s in readers]
