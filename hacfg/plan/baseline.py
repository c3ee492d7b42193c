"""Finds what a plan compares with: a tree in a commit or on disk, or a copy of hosts' files."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from hacfg.deployment import Deployment
from hacfg.diagnostics import Report, plural
from hacfg.linter.discovery import Discovery
from hacfg.linter.disk import entries, refuse_unread
from hacfg.model.site import Site
from hacfg.native.image import Caveats
from hacfg.output import manifest
from hacfg.output.listing import Manifest, NewerFormat, read_manifest
from hacfg.plan.copies import state_of_copies
from hacfg.plan.git import BaselineError, commit_of
from hacfg.plan.state import State
from hacfg.syntax.files import read_bytes

Read = Callable[[Sequence[Path]], dict[Path, bytes]]


def baseline(against: str, output: Path, site: Site, new: State) -> State:
    """Raises BaselineError, or OSError for a path with nothing in it to compare."""
    path = Path(against)
    if against and path.exists() and not _is_a_commit_too(against, output):
        inside = (path / output.name, path / "generated" / output.name)
        return baseline_on_disk([next(filter(_is_a_tree, (path, *inside)), path)], site, new)
    commit = commit_of(against, output)
    if commit.read([output / manifest.NAME]):
        return _tree(output, commit.read)
    siblings = [output.parent / name for name in commit.names_in(output.parent)]
    if earlier := _renamed(siblings, commit.read, new):
        note = f"{against} has no {output}; {earlier} has these hosts, and is taken for it"
        return _tree(earlier, commit.read, note)
    return evolve(State.of_groups([]), notes=[f"{against} has no {output}, so everything is new"])


def baseline_on_disk(
    paths: Sequence[Path], site: Site, new: State, loaded: Deployment | None = None
) -> State:
    """A tree is always read by its manifest, which alone tells which host has which release."""
    if len(paths) == 1 and _is_a_tree(paths[0]):
        return _tree(paths[0], _from_disk)
    if loaded:
        return state_of_copies([group.image for group in loaded.groups], site, new)
    report = Report()
    old = state_of_copies(Discovery(report, Caveats()).images(paths), site, new)
    refuse_unread(report, BaselineError)
    return old


def _is_a_tree(path: Path) -> bool:
    return os.path.lexists(path / manifest.NAME)


def _is_a_commit_too(against: str, output: Path) -> bool:
    """Whether the name of a path also names a commit, which then wins over an empty folder."""
    if against.startswith((".", "/")):
        return False
    try:
        is_commit = commit_of(against, output).name is not None
    except BaselineError:
        return False
    if is_commit and entries(Path(against)):
        fix = f"write `./{against}` for the folder, or `{against}~0` for the commit"
        raise BaselineError(f"`{against}` is both a folder and a commit", fix)
    return is_commit


def _from_disk(paths: Sequence[Path]) -> dict[Path, bytes]:
    return {path: read_bytes(path) for path in paths if path.exists()}


def _manifest(root: Path, read: Read) -> Manifest:
    file = root / manifest.NAME
    try:
        return read_manifest(read([file]).get(file, b""))
    except ValueError as reason:
        fix = "compare with another commit, or with a copy of the hosts' files"
        fix = "upgrade hacfg" if isinstance(reason, NewerFormat) else fix
        raise BaselineError(f"cannot read {file}: {reason}", fix) from None


def _tree(root: Path, read: Read, *notes: str) -> State:
    listed = _manifest(root, read)
    digests = {
        f"{folder.name}/{file.stored_as}": file.sha256
        for folder in listed.folders.values()
        for file in folder.files
    }
    # A manifest may have been forged, and a plan prints what it reads.
    paths = {
        root / name: name
        for name in digests
        if "\0" not in name and (root / name).resolve().is_relative_to(root.resolve())
    }
    files = {paths[path]: content for path, content in read(list(paths)).items()}
    found = {name: manifest.digest(content) for name, content in files.items()}
    mismatched = [name for name in digests if found.get(name) != digests[name]]
    if mismatched:
        notes += (
            f"{root} was edited or half written: its manifest does not match "
            f"{plural(len(mismatched), 'file')}, such as {mismatched[0]!r}",
        )
    return evolve(State.of_tree(listed, files), notes=notes)


def _renamed(siblings: Sequence[Path], read: Read, new: State) -> Path | None:
    """The earlier folder of a renamed site: the one that has most of its hosts."""
    shared = {}
    for root in siblings:
        with suppress(BaselineError):
            folders = _manifest(root, read).folders.values()
            shared[root] = sum(host in new.hosts for each in folders for host in each.hosts)
    best = max(shared, key=shared.__getitem__, default=None)
    return best if best and shared[best] * 2 > len(new.hosts) else None
