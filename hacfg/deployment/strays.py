"""Paths that lead out of sight, while a file of that name lies unused in the usual folder."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache

from hacfg.deployment import Deployment
from hacfg.diagnostics import Source
from hacfg.diagnostics.secrecy import sounds_secret
from hacfg.htcondor import references as htcondor
from hacfg.native.image import CONDOR_DIR, SLURM_DIR, Image
from hacfg.native.references import Reference
from hacfg.slurm import references as slurm
from hacfg.slurm.config import Config
from hacfg.slurm.services import FILES

_INCLUDES = ("Include", "include", "LOCAL_CONFIG_FILE")
# Where a build from source has its files. The usual folder is then often a link to it.
_OWN_PREFIX = re.compile(r"/usr/local/etc/|(?:slurm|condor)[^/]{0,40}/(?:[^/]{1,40}/)?etc/")


def strays(deployment: Deployment) -> Iterator[tuple[Reference, str, Image]]:
    """Each reference, with the file that it may have been meant for."""
    of_slurm, of_htcondor = cache(_of_slurm), cache(lambda it: list(htcondor.references(it)))
    for config, first in deployment.slurm_alike.items():
        if config.image.complete:
            yield from _strays(config.image, SLURM_DIR, of_slurm(first), ())
    for pool, alike in deployment.htcondor_alike.items():
        if pool.image.complete:
            yield from _strays(pool.image, CONDOR_DIR, of_htcondor(alike), pool.sources)


def _of_slurm(config: Config) -> list[Reference]:
    return [each for file in config.all_files for each in slurm.references(config, file)]


def _strays(
    image: Image, folder: str, references: Sequence[Reference], read: Sequence[Source]
) -> Iterator[tuple[Reference, str, Image]]:
    files = image.files
    named = {posixpath.normpath(posixpath.join(folder, it.path)): it for it in references}
    for path, reference in named.items():
        parent, name = posixpath.split(path)
        meant, is_include = f"{folder}/{name}", reference.option in _INCLUDES
        if meant in named or name in FILES or sounds_secret(name) or _OWN_PREFIX.search(path):
            continue
        if name not in files.names(folder) or name in files.names(parent) or path in image.provided:
            continue
        # A site's other paths are for `companion-path-differs`. A lone folder may be any folder.
        is_comparable = is_include if image.generated else files.shows("/etc")
        is_reported = files.shows(path) and (is_include or path.startswith(f"{folder}/"))
        if is_comparable and not is_reported and files.read(meant) not in read:
            yield reference, meant, image
