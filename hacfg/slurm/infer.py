"""Which release some files are for: the one given, or else by the options and plugins in use."""

from collections.abc import Iterable
from functools import lru_cache

from hacfg.diagnostics import in_words
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.image import Image
from hacfg.slurm.file import File
from hacfg.slurm.leniency import choice, in_full, is_strict
from hacfg.slurm.tables import CATALOG, HISTORY


def releases(image: Image, files: Iterable[File]) -> tuple[Version, tuple[Version, ...]]:
    """The release that is given or else likeliest, and all that are plausible."""
    version, oldest, newest = image.slurm_version, HISTORY[0], HISTORY[-1]
    if version is None:
        return _inferred(image, files)
    if not version.at_least(oldest.text):
        image.caveats.assume(f"Slurm {oldest}, the nearest to {version} that hacfg knows")
        version = oldest
    elif version.series > newest.series:
        image.caveats.assume(f"Slurm {version} has the options of {newest}, the newest hacfg knows")
    return version, (version,)


def _inferred(image: Image, files: Iterable[File]) -> tuple[Version, tuple[Version, ...]]:
    uses = list(dict.fromkeys(use for file in files for use in _uses(file)))
    specs, fatal = [spec for spec, _ in uses], [spec for spec, is_fatal in uses if is_fatal]
    refused = {version: _lacking(fatal, version) for version in HISTORY}
    plausible = tuple(version for version in HISTORY if refused[version] == min(refused.values()))
    version = min(reversed(plausible), key=lambda version: _lacking(specs, version))
    image.caveats.assume(f"Slurm {version}, inferred from {_reason(specs, version)}")
    return version, plausible


def _lacking(specs: list[Spec], version: Version) -> int:
    return sum(not spec.known_to(version) for spec in specs)


def _reason(specs: list[Spec], version: Version) -> str:
    known = [spec for spec in specs if spec.known_to(version)]
    if version != HISTORY[-1]:
        following = HISTORY[HISTORY.index(version) + 1]
        gone = [f"`{spec.name}`" for spec in known if not spec.known_to(following)]
        return f"{in_words(gone[:3])}, which {following} no longer has"
    return "the options in use, none of which needs an older release"


@lru_cache(maxsize=64)
def _uses(file: File) -> list[tuple[Spec, bool]]:
    """Each option and value in use, and whether a release that lacks it does not start."""
    uses, seen = [], set()
    for table, value in file.values():
        spec = CATALOG.table(table).get(value.spelling)
        has_choices = spec and spec.type in ("enum", "flags")
        key = (table, value.spelling, has_choices and value.text)
        if spec and key not in seen:
            seen.add(key)
            uses.append((spec, True))
            for name in value.flags if has_choices else ():
                if chosen := choice(spec, name):
                    uses.append((in_full(spec, chosen), is_strict(spec, chosen)))
    return uses
