"""Whether the admin keeps a file from others, or from git. A copy in the tree would undo that.

Each test compares it with a file of the site. A checkout under umask 077 is private throughout,
and a site may lie in an ignored folder; neither says anything about one file.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hacfg.syntax.files import real

_READ_BY_OTHERS = 0o044


def is_private(file: Path, site_file: Path) -> bool:
    """Also if a folder on the way to it is."""
    file, site_file = real(file), real(site_file)
    apart = [folder for folder in file.parents if not site_file.is_relative_to(folder)]
    with suppress(OSError):  # an editor may have either only in a buffer
        readers = site_file.stat().st_mode & _READ_BY_OTHERS
        is_shut_in = any(readers >> 2 & ~folder.stat().st_mode for folder in apart)
        return is_shut_in or bool(readers & ~file.stat().st_mode)
    return False


def ignored_by_git(files: Iterable[Path], site_file: Path) -> set[Path]:
    """None if git cannot tell. What it tracks is not ignored, whatever the patterns say."""
    site_file, targets = real(site_file), {file: real(file) for file in files}
    ignored: set[Path] = set()
    folders = {folder for path in targets.values() for folder in path.parents}
    for top in (folder for folder in folders if os.path.lexists(folder / ".git")):
        inside = [path for path in (site_file, *targets.values()) if path.is_relative_to(top)]
        if site_file not in (found := _check_ignore(top, inside)):
            ignored |= found
    return {file for file, path in targets.items() if path in ignored}


def _check_ignore(top: Path, paths: list[Path]) -> set[Path]:
    import subprocess  # most sites have no file to ask about

    # git answers for a repository within its own, but not for the files of a submodule.
    asked = {path: f"./{_as_seen_from(top, path).relative_to(top)}" for path in paths}
    # A hook's GIT_DIR and the like would have git answer for another repository.
    kept = (name for name in os.environ if not name.startswith("GIT_") or "CONFIG" in name)
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "check-ignore", "-z", "--stdin"],
            cwd=top,
            env={name: os.environ[name] for name in kept},
            input=os.fsencode("".join(f"{name}\0" for name in asked.values())),
            capture_output=True,
        )
    except OSError:
        return set()
    answered = set(os.fsdecode(done.stdout).split("\0"))
    return {path for path, name in asked.items() if name in answered}


def _as_seen_from(top: Path, path: Path) -> Path:
    between = (folder for folder in reversed(path.parents) if top in folder.parents)
    return next((folder for folder in between if os.path.lexists(folder / ".git")), path)
