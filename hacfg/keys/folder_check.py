"""Checks that a folder is safe to keep secrets in."""

import os
from pathlib import Path

from hacfg.keys import git
from hacfg.keys.problem import Problem, quoted
from hacfg.keys.provision import wanted
from hacfg.native.render import BANNER
from hacfg.output.listing import Manifest
from hacfg.output.manifest import NAME


def problem_with(manifest: Manifest, folder: Path) -> Problem | None:
    names = list(wanted(manifest))
    folders = sorted({folder / parent for name in names for parent in Path(name).parents})
    return (
        _in_a_tree(folder, manifest.site)
        or git.problem_with(folder, names)
        or next(filter(None, map(_open_to_others, _reachable(folders))), None)
    )


def _in_a_tree(folder: Path, site: str) -> Problem | None:
    """Even if git ignores it, a generated tree is shared and copied to hosts."""
    real, usual = (Path(os.path.realpath(path)) for path in (folder, Path("generated", site)))
    for root in (real, *real.parents):
        if root == usual or _is_manifest(root / NAME):
            message = f"{folder} is in the generated tree {root}, which must hold no secret"
            return Problem(message, "choose a folder outside it")
    return None


def _is_manifest(path: Path) -> bool:
    try:
        return path.is_file() and path.read_bytes().startswith(f"# {BANNER}".encode())
    except OSError:
        return False


def _reachable(folders: list[Path]) -> list[Path]:
    """Leaves out those inside a private folder, which no other user can reach."""
    private = {each for each in folders if each.is_dir() and not each.stat().st_mode & 0o011}
    return [each for each in folders if private.isdisjoint(each.parents)]


def _open_to_others(folder: Path) -> Problem | None:
    if not (folder.is_dir() and folder.stat().st_mode & 0o022):
        return None
    return Problem(
        f"others can write to {folder}, and so could put their own keys there",
        f"choose a new folder, or run `chmod 0700 {quoted(folder)}` if this one is yours alone",
    )
