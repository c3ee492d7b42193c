"""Asks git what it tracks, what it ignores, and where a commit is."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen


class GitError(Exception):
    pass


@frozen
class WorkTree:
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
            raise GitError("git check-ignore gave no answer")
        return [path for path, rule in zip(paths, patterns, strict=True) if rule[:1] in ("", "!")]

    def head(self) -> str:
        return self._run("rev-parse", "--verify", "HEAD").strip()

    def remote_with(self, commit: str) -> str | None:
        """The URL of a remote that is known to have a commit."""
        for name in sorted(self._run("remote").split(), key=lambda name: name != "origin"):
            if self._run("for-each-ref", f"--contains={commit}", f"refs/remotes/{name}"):
                return self._run("config", f"remote.{name}.url").strip()
        return None

    def differs(self, commit: str, copy: Path) -> bool:
        """Whether a copy of one of the top folders is not as a commit has it."""
        elsewhere = WorkTree(copy.parent, self.git_dir or self.top / ".git")
        return bool(elsewhere._run("-c", "core.fileMode=0", "diff-index", "-p", commit, copy.name))

    def _ask(self, *arguments: str, feed: str = "") -> list[str]:
        return self._run(*arguments, feed=feed).split("\0")[:-1]

    def _run(self, *arguments: str, feed: str = "") -> str:
        location = [f"--git-dir={self.git_dir}", "--work-tree=."] if self.git_dir else []
        # A hook's GIT_DIR and the like would have git answer for another repository.
        kept = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or "CONFIG" in k}
        try:
            done = subprocess.run(
                ["git", "-c", "core.fsmonitor=", *location, *arguments],  # it may name a program
                cwd=self.top,
                env=kept | {"LC_ALL": "C"},
                input=os.fsencode(feed),
                capture_output=True,
            )
        except OSError as failure:
            raise GitError(f"git cannot be run: {failure.strerror}") from None
        if done.returncode not in (0, 1):  # 1 is check-ignore's "none"
            raise GitError(os.fsdecode(done.stderr).strip().partition("\n")[0] or "git failed")
        return os.fsdecode(done.stdout)


def work_trees(file: Path) -> Iterator[WorkTree]:
    """From the innermost. Found without git, which may be missing or have a ceiling set."""
    git_dir, named = os.getenv("GIT_DIR"), os.getenv("GIT_WORK_TREE")
    for top in file.parents:
        if os.path.lexists(top / ".git"):
            yield WorkTree(top)
        elif git_dir and named and top == Path(os.path.realpath(named)):
            yield WorkTree(top, Path(git_dir).absolute())


def would_commit(file: Path) -> bool:
    """Of a real path. A work tree for which git gives no answer counts as one that would."""
    tree = next(work_trees(file), None)
    if not tree:
        return False
    paths = [file.relative_to(tree.top)]
    try:
        return bool(tree.tracked(paths) or tree.not_ignored(paths))
    except GitError:
        return True
