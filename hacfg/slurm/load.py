"""Reads Slurm's files from an image, as its daemons would."""

from hacfg.diagnostics import Report
from hacfg.model.version import Version
from hacfg.native.image import Image
from hacfg.slurm.config import Config
from hacfg.slurm.file import File
from hacfg.slurm.includes import read_file
from hacfg.slurm.infer import infer
from hacfg.slurm.services import TABLES
from hacfg.slurm.tables import HISTORY


def load(image: Image, report: Report) -> Config | None:
    """None if the image has none of Slurm's files.

    Reports what stops Slurm's reader, and carries on. Names and types are left to `audit`.
    """
    found = [file for name in TABLES if (file := read_file(image, name, report))]
    if not found:
        return None
    version, plausible = _releases(image, found)
    return Config(
        image=image,
        version=version,
        version_is_given=image.slurm_version is not None,
        plausible=plausible,
        by_name={file.name: file for file in found},
    )


def _releases(image: Image, files: list[File]) -> tuple[Version, tuple[Version, ...]]:
    version, oldest, newest = image.slurm_version, HISTORY[0], HISTORY[-1]
    if version is None:
        version, plausible, reason = infer(files)
        image.caveats.assume(f"Slurm {version}, inferred from {reason}")
        return version, plausible
    if not version.at_least(oldest.text):
        image.caveats.assume(f"Slurm {oldest}, the nearest to {version} that hacfg knows")
        version = oldest
    elif version.series > newest.series:
        image.caveats.assume(f"Slurm {version} has the options of {newest}, the newest hacfg knows")
    return version, (version,)
