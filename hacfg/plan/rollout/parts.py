"""A host installs its files in parts, each when the turn of the daemons that read it comes."""

from enum import StrEnum

from hacfg.deployment.units import UNITS, readers_of_file, readers_of_secret
from hacfg.htcondor.services import CONDOR
from hacfg.munge.services import MUNGE
from hacfg.output.listing import ListedFolder
from hacfg.plan.state import GroupState


class Part(StrEnum):
    MUNGE = "munge"
    SLURM = "slurm"
    HTCONDOR = "htcondor"
    OTHER = "other"  # no daemon is known to read these; they go with a host's first part


def part_of_service(service: str) -> Part:
    return {MUNGE.name: Part.MUNGE, CONDOR.name: Part.HTCONDOR}.get(service, Part.SLURM)


def part_of(path: str, secret_kind: str = "") -> Part:
    readers = readers_of_secret(secret_kind) or readers_of_file(path)
    known = [name for name in readers if name in UNITS]
    return part_of_service(known[0]) if known else Part.OTHER


def differing_parts(old: GroupState | None, new: GroupState) -> set[Part]:
    """Those in which any byte, owner or mode differs, whether or not that has an effect."""
    had = _contents(old.folder) if old and not old.is_copy else set()  # a copy has no manifest
    return {part for part, *_ in _contents(new.folder) ^ had}


def differing_paths(old: GroupState | None, new: GroupState) -> set[str]:
    """Of the files, likewise."""
    had = old.folder.files if old and not old.is_copy else ()
    return {file.path for file in set(new.folder.files) ^ set(had)}


def _contents(folder: ListedFolder) -> set[tuple[Part, str, str, int, str]]:
    files = {(part_of(f.path), f.path, f.owner, f.mode, f.sha256) for f in folder.files}
    return files | {(part_of(s.path, s.kind), s.path, s.owner, s.mode, "") for s in folder.secrets}
