"""The files that a configuration names or a plugin reads, and that its hosts are seen to lack."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics.secrecy import sounds_secret
from hacfg.htcondor import references as htcondor
from hacfg.native.image import CONDOR_DIR, SLURM_DIR, Image
from hacfg.native.references import Reference
from hacfg.slurm import references as slurm
from hacfg.slurm.config import Config
from hacfg.slurm.served import RELATIVE_SINCE
from hacfg.slurm.services import FILES, SERVICES

# The readers report these, or a host does without them.
_INCLUDES = ("Include", "include", "LOCAL_CONFIG_FILE", "PlugStackConfig")
# What packages install, and what is issued to each host.
_FROM_ELSEWHERE = re.compile(r"epilog\.clean$|sshd_config_template$|\.(?:pem|crt|jwks)$|cert|jwks")


@frozen
class Absence:
    reference: Reference
    path: str
    group: HostGroup
    is_sure: bool  # these hosts are known to need it, and nothing else is likely to bring it


def absences(deployment: Deployment) -> Iterator[Absence]:
    """Only in the schedulers' own folders. Where a site has a block for the path, see `needs`."""
    shipped = deployment.shipped
    for group, reference, path, image in named_paths(deployment):
        folder, name = posixpath.split(path)
        is_own = path.startswith((f"{SLURM_DIR}/", f"{CONDOR_DIR}/"))
        if (
            not is_own
            or path in image.provided
            or sounds_secret(name)
            or _FROM_ELSEWHERE.search(path)
        ):
            continue
        if name in image.files.names(folder) or (shipped and shipped.at(path)):
            continue
        if image.generated or image.files.shows(path):
            is_listed = image.generated or group.has_listed_services
            needs_it = group.runs(reference.use.by) or _is_served(group, name)
            yield Absence(reference, path, group, needs_it and not is_listed)
        elif reference.path in FILES:
            deployment.caveats.skip(f"Slurm's {name}, which was not given")


def _is_served(group: HostGroup, name: str) -> bool:
    config = group.local_slurm
    is_configless = bool(config and config.is_configless and group.runs("slurmctld"))
    return is_configless and name in FILES and FILES[name].served


def named_paths(deployment: Deployment) -> Iterator[tuple[HostGroup, Reference, str, Image]]:
    """Each with the hosts that use it, its absolute path, and the image in which they look."""
    of_slurm = cache(_of_slurm)
    for group in deployment.groups:
        for reference in htcondor.references(group.htcondor) if group.htcondor else ():
            if _is_plain(reference) and reference.path.startswith("/"):
                yield group, reference, posixpath.normpath(reference.path), group.image
        if not (config := group.slurm):
            continue
        for reference in of_slurm(deployment.slurm_alike.get(config, config)):
            if _is_user(deployment, group, reference):
                image = group.image if reference.path.startswith("/") else config.image
                path = posixpath.normpath(posixpath.join(SLURM_DIR, reference.path))
                yield group, reference, path, image


def _is_plain(reference: Reference) -> bool:
    is_one_path = not reference.is_glob and not re.search(r'[\s,|"$%*]', reference.path)
    return is_one_path and reference.option not in _INCLUDES


def _of_slurm(config: Config) -> list[Reference]:
    def is_found(reference: Reference) -> bool:
        since = RELATIVE_SINCE.get(reference.option)
        is_completed = config.since(since) if since else not reference.use.runs
        return reference.path.startswith("/") or is_completed

    every = (each for file in config.all_files for each in slurm.references(config, file))
    return [each for each in every if _is_plain(each) and each.use.required and is_found(each)]


def _is_user(deployment: Deployment, group: HostGroup, reference: Reference) -> bool:
    """Where no node is in sight, a controller's copy of a plugin's file stands for theirs."""
    by = reference.use.by if reference.use.by in SERVICES else "slurmd"
    if group.may_run(by):
        return True
    is_plugins = by == "slurmd" and reference.path in FILES
    return is_plugins and group.runs("slurmctld") and not deployment.services("slurmd")
