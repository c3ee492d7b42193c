"""Whether git would commit a file, which need not exist yet."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hacfg.diagnostics import in_words
from hacfg.keys.problem import Problem, quoted
from hacfg.native.git import GitError, WorkTree, work_trees

_ELSEWHERE = "choose a folder outside the work tree"


def problem_with(folder: Path, names: Sequence[str]) -> Problem | None:
    """A work tree for which git gives no answer counts as unsafe."""
    real = Path(os.path.realpath(folder))
    # A link in the folder may lead into a work tree, and its own name may be freed for a key.
    files = dict.fromkeys(p for n in names for p in (real / n, Path(os.path.realpath(real / n))))
    inside: dict[WorkTree, list[Path]] = defaultdict(list)
    innermost: dict[WorkTree, list[Path]] = defaultdict(list)
    for file in (each for each in files if ".git" not in each.parts):
        for depth, tree in enumerate(work_trees(file)):
            inside[tree].append(file.relative_to(tree.top))
            if depth == 0:  # an outer repository adds nothing new from within an inner one
                innermost[tree].append(file.relative_to(tree.top))
    for tree, paths in inside.items():
        try:
            if tracked := tree.tracked(paths):
                return _already_tracked(tree, tracked)
            if tree in innermost and (exposed := tree.not_ignored(innermost[tree])):
                return _would_commit(tree, exposed)
        except GitError as reason:
            return _unknown(tree, str(reason))
    return None


def _already_tracked(tree: WorkTree, paths: list[Path]) -> Problem:
    command = f"git rm --cached {' '.join(map(quoted, paths))}"
    return Problem(
        f"git already tracks {in_words(map(str, paths))} in {tree.top}",
        f"run `{command}` there, and ignore the folder; replace any secret that was committed",
    )


def _would_commit(tree: WorkTree, paths: list[Path]) -> Problem:
    # No negated pattern can bring back a file whose folder is ignored.
    folders = {path.parent for path in paths if path.parent.name}
    outermost = (path for path in paths if folders.isdisjoint(path.parent.parents))
    entries = (f"{path.parent}/" if path.parent.name else str(path) for path in outermost)
    patterns = dict.fromkeys("/" + re.sub(r"[\\*?[]", r"\\\g<0>", entry) for entry in entries)
    lines = in_words(f"`{pattern}`" for pattern in patterns)
    return Problem(
        f"git would commit {in_words(map(str, paths))}",
        f"add {lines} at the end of {tree.top / '.gitignore'}, or {_ELSEWHERE}",
    )


def _unknown(tree: WorkTree, reason: str) -> Problem:
    fix = "install git" if reason.startswith("git cannot be run") else "repair the repository"
    if "dubious ownership" in reason or "unsafe repository" in reason:
        command = f"git config --global --add safe.directory {quoted(tree.top)}"
        fix = f"run this as the repository's owner, or run `{command}` if you trust them"
    message = f"cannot tell whether the repository in {tree.top} would commit the secrets"
    return Problem(f"{message} ({reason})", f"{fix}; or {_ELSEWHERE}")
