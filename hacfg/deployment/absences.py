"""The files that a configuration names or a plugin reads, and that its hosts are seen to lack."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache

from attrs import frozen

from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import closest
from hacfg.diagnostics.secrecy import sounds_secret
from hacfg.htcondor import references as htcondor
from hacfg.htcondor.config import Config as HTCondorConfig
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
class NamedPath:
    reference: Reference
    path: str  # absolute
    group: HostGroup  # the hosts that use it
    image: Image  # in which they look: a configless node's may be its controller's

    @property
    def is_surely_needed(self) -> bool:
        """Whether the hosts are known to need it, and unlikely to get it in another way."""
        group, config = self.group, self.group.local_slurm
        if group.image.generated or group.has_listed_services:
            return False
        file = FILES.get(self.reference.path)
        serves = config and config.is_configless and group.runs("slurmctld")
        return group.runs(self.reference.use.by) or bool(serves and file and file.served)


def absent(deployment: Deployment, paths: Iterable[NamedPath]) -> Iterator[NamedPath]:
    """Only in the schedulers' own folders. Where a site has a block for the path, see `needs`."""
    shipped = deployment.shipped
    for each in paths:
        path, image, files = each.path, each.image, each.image.files
        folder, name = posixpath.split(path)
        if not path.startswith((f"{SLURM_DIR}/", f"{CONDOR_DIR}/")) or path in image.provided:
            continue
        if sounds_secret(name) or _FROM_ELSEWHERE.search(path) or (shipped and shipped.at(path)):
            continue
        if name in files.names(folder) or files.names(path):
            continue
        if image.generated or files.shows(path):
            yield each
        elif each.reference.path in FILES:
            deployment.caveats.skip(f"Slurm's {name}, which was not given")


def named_paths(deployment: Deployment) -> Iterator[NamedPath]:
    of_htcondor = cache(_of_htcondor)
    for config, first in deployment.htcondor_alike.items():
        for reference in of_htcondor(first):
            path = posixpath.normpath(reference.path)
            yield NamedPath(reference, path, deployment.group_of(config.image), config.image)
    yield from slurm_paths(deployment)


def slurm_paths(deployment: Deployment) -> Iterator[NamedPath]:
    of_slurm, sees_nodes = cache(_of_slurm), bool(deployment.services("slurmd"))
    for group in deployment.groups:
        if not (config := group.slurm):
            continue
        for reference in of_slurm(deployment.slurm_alike.get(config, config)):
            by = reference.use.by if reference.use.by in SERVICES else "slurmd"
            # Where no node is in sight, a controller's copy of a plugin's file stands for theirs.
            stands_in = not sees_nodes and reference.path in FILES and group.runs("slurmctld")
            if group.may_run(by) or stands_in:
                image = group.image if reference.path.startswith("/") else config.image
                path = posixpath.normpath(posixpath.join(SLURM_DIR, reference.path))
                yield NamedPath(reference, path, group, image)


def _is_plain(reference: Reference) -> bool:
    is_one_path = not reference.is_glob and not re.search(r'[\s,|"$%*]', reference.path)
    return is_one_path and reference.option not in _INCLUDES


def _of_htcondor(config: HTCondorConfig) -> list[Reference]:
    return [it for it in htcondor.references(config) if _is_plain(it) and it.path.startswith("/")]


def _of_slurm(config: Config) -> list[Reference]:
    def is_found(reference: Reference) -> bool:
        since = RELATIVE_SINCE.get(reference.option)
        is_completed = config.since(since) if since else not reference.use.runs
        return reference.path.startswith("/") or is_completed

    every = (each for file in config.all_files for each in slurm.references(config, file))
    return [each for each in every if _is_plain(each) and each.use.required and is_found(each)]


def misnamed(wanted: str, names: Iterable[str]) -> str | None:
    """The file that was probably meant to have a name. A copy such as NAME.bak was not."""
    others = [it for it in names if it not in FILES and not it.startswith(wanted)]
    stem = wanted.partition(".")[0]
    return closest(wanted, others) or next(
        (it for it in others if it.partition(".")[0] == stem), None
    )
