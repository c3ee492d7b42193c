"""Finds the execute hosts of a build whose HTCondor files differ only in the machine's size."""

import re
from collections.abc import Hashable, Iterable

from hacfg.htcondor.config import Config
from hacfg.native.image import SLURM_DIR, FilesInMemory

_SIZE = re.compile(r"^(NUM_CPUS|MEMORY) = [1-9][0-9]*$", re.MULTILINE)
_USES_SIZE = re.compile(r"\$\w*\([^)]{0,200}\b(?:NUM_CPUS|MEMORY)\b", re.IGNORECASE)


def first_alike(configs: Iterable[Config]) -> dict[Config, Config]:
    """Maps each config to the first that has the same settings, but for NUM_CPUS and MEMORY."""
    firsts: dict[Hashable, Config] = {}
    return {config: firsts.setdefault(_key(config), config) for config in configs}


def _key(config: Config) -> Hashable:
    image, files = config.image, config.image.files
    # Other daemons look for their own host's name in lists, and a lone host's name is a macro.
    is_anonymous = set(config.daemons) <= {"MASTER", "STARTD"} and len(image.hosts) != 1
    if not (is_anonymous and isinstance(files, FilesInMemory)):
        return config
    if any(_USES_SIZE.search(source.text) for source in config.sources):
        return config
    # The other files count too, since an option may name one, such as a map file.
    texts = frozenset(
        (path, _SIZE.sub(r"\1", source.text) if source in config.sources else source.text)
        for path, source in files.sources.items()
        if source in config.sources or not path.startswith(f"{SLURM_DIR}/")
    )
    return texts, image.htcondor_version, image.system, image.services, image.provided, config.whole
