"""Whether git would commit a file, which need not exist yet."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import in_words
from hacfg.keys.problem import Problem, quoted

_ELSEWHERE = "choose a folder outside the work tree"


class _GitError(Exception):
    pass


@frozen
class _WorkTree:
    top: Path
    git_dir: Path | None = None  # if it cannot be found from the top

    def tracked(self, paths: Sequence[Path]) -> list[Path]:
        listed = self._ask("--literal-pathspecs", "ls-files", "-z", "--", *map(str, paths))
        return [Path(name) for name in listed]

    def not_ignored(self, paths: Sequence[Path]) -> list[Path]:
        feed = "".join(f"./{path}\0" for path in paths)  # a leading colon would be magic
        fields = self._ask("check-ignore", "--no-index", "-vnz", "--stdin", feed=feed)
        patterns = fields[2::4]  # of source, line, pattern and path
        if len(patterns) != len(paths):
            raise _GitError("git check-ignore gave no answer")
        return [path for path, rule in zip(paths, patterns, strict=True) if rule[:1] in ("", "!")]

    def _ask(self, *arguments: str, feed: str = "") -> list[str]:
        location = [f"--git-dir={self.git_dir}", "--work-tree=."] if self.git_dir else []
        # A hook's GIT_DIR and the like would have git answer for another repository.
        kept = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or "CONFIG" in k}
        try:
            done = subprocess.run(
                ["git", *location, *arguments],
                cwd=self.top,
                env=kept | {"LC_ALL": "C"},
                input=os.fsencode(feed),
                capture_output=True,
            )
        except OSError as failure:
            raise _GitError(f"git cannot be run: {failure.strerror}") from None
        if done.returncode not in (0, 1):  # 1 is check-ignore's "none"
            raise _GitError(os.fsdecode(done.stderr).strip().partition("\n")[0] or "git failed")
        return os.fsdecode(done.stdout).split("\0")[:-1]


def problem_with(folder: Path, names: Sequence[str]) -> Problem | None:
    """A work tree for which git gives no answer counts as unsafe."""
    real = Path(os.path.realpath(folder))
    # A link in the folder may lead into a work tree, and its own name may be freed for a key.
    files = dict.fromkeys(p for n in names for p in (real / n, Path(os.path.realpath(real / n))))
    inside: dict[_WorkTree, list[Path]] = defaultdict(list)
    innermost: dict[_WorkTree, list[Path]] = defaultdict(list)
    for file in (each for each in files if ".git" not in each.parts):
        for depth, tree in enumerate(_work_trees(file)):
            inside[tree].append(file.relative_to(tree.top))
            if depth == 0:  # an outer repository adds nothing new from within an inner one
                innermost[tree].append(file.relative_to(tree.top))
    for tree, paths in inside.items():
        try:
            if tracked := tree.tracked(paths):
                return _already_tracked(tree, tracked)
            if tree in innermost and (exposed := tree.not_ignored(innermost[tree])):
                return _would_commit(tree, exposed)
        except _GitError as reason:
            return _unknown(tree, str(reason))
    return None


def _work_trees(file: Path) -> Iterator[_WorkTree]:
    """From the innermost. Found without git, which may be missing or have a ceiling set."""
    git_dir, named = os.getenv("GIT_DIR"), os.getenv("GIT_WORK_TREE")
    for top in file.parents:
        if os.path.lexists(top / ".git"):
            yield _WorkTree(top)
        elif git_dir and named and top == Path(os.path.realpath(named)):
            yield _WorkTree(top, Path(git_dir).absolute())


def _already_tracked(tree: _WorkTree, paths: list[Path]) -> Problem:
    command = f"git rm --cached {' '.join(map(quoted, paths))}"
    return Problem(
        f"git already tracks {in_words(map(str, paths))} in {tree.top}",
        f"run `{command}` there, and ignore the folder; replace any secret that was committed",
    )


def _would_commit(tree: _WorkTree, paths: list[Path]) -> Problem:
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


def _unknown(tree: _WorkTree, reason: str) -> Problem:
    fix = "install git" if reason.startswith("git cannot be run") else "repair the repository"
    if "dubious ownership" in reason or "unsafe repository" in reason:
        command = f"git config --global --add safe.directory {quoted(tree.top)}"
        fix = f"run this as the repository's owner, or run `{command}` if you trust them"
    message = f"cannot tell whether the repository in {tree.top} would commit the secrets"
    return Problem(f"{message} ({reason})", f"{fix}; or {_ELSEWHERE}")
