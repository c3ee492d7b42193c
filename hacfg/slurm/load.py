"""Reads Slurm's files from an image, as its daemons would."""

from hacfg.diagnostics import Report
from hacfg.native.image import SLURM_DIR, Image
from hacfg.slurm.config import Config
from hacfg.slurm.includes import read_file
from hacfg.slurm.infer import releases
from hacfg.slurm.services import PLUGIN_FILES, TABLES


def load(image: Image, report: Report) -> Config | None:
    """None if the image has none of Slurm's files.

    Reports what stops Slurm's reader, and carries on. Names and types are left to `audit`.
    """
    modelled = (name for name in TABLES if name not in PLUGIN_FILES)
    found = [file for name in modelled if (file := read_file(image, name, report))]
    # A site's host that has no other file is configless, and reads a controller's copies of these.
    opaque = PLUGIN_FILES if image.services is None else ()
    if not found and not any(image.files.read(f"{SLURM_DIR}/{name}") for name in opaque):
        return None
    version, plausible = releases(image, found)
    return Config(
        image=image,
        version=version,
        version_is_given=image.slurm_version is not None,
        plausible=plausible,
        by_name={file.name: file for file in found},
    )
