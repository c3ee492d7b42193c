"""Reads files from a git commit, with no checkout."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from hacfg.diagnostics import ErrorWithHelp


class BaselineError(ErrorWithHelp, ValueError):
    """What a plan is to compare with cannot be read."""


_OTHERWISE = "or give a folder of files to compare with, as in `--against generated/NAME`"


def _git(folder: Path, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=folder, input=feed, capture_output=True)
    except OSError as failure:
        message = f"git cannot be run: {failure.strerror}"
        raise BaselineError(message, f"install it, {_OTHERWISE}") from None


@frozen
class Commit:
    top: Path
    name: str | None  # None before the first commit

    def read(self, paths: Sequence[Path]) -> dict[Path, bytes]:
        """The contents of those paths that the commit has."""
        inside = {path: self._inside(path) for path in paths if self.name and "\n" not in str(path)}
        feed = "".join(f"{self.name}:{each}\n" for each in inside.values())
        output = _git(self.top, "cat-file", "--batch", feed=os.fsencode(feed)).stdout
        found, at = {}, 0
        for path in inside:
            end = output.find(b"\n", at)
            *_, kind, size = (b"", b"", *output[at:end].split())
            at = end + 1
            if size.isdigit():
                if kind == b"blob":
                    found[path] = output[at : at + int(size)]
                at += int(size) + 1
        return found

    def names_in(self, folder: Path) -> list[str]:
        location = "" if folder.resolve() == self.top else self._inside(folder)
        listed = _git(self.top, "ls-tree", "-z", "--name-only", f"{self.name}:{location}").stdout
        return [name for name in os.fsdecode(listed).split("\0") if name]

    def _inside(self, path: Path) -> str:
        real = path.resolve()
        return real.relative_to(self.top).as_posix() if real.is_relative_to(self.top) else ".."


def commit_of(reference: str, near: Path) -> Commit:
    """Looks a commit up in the repository that holds `near`, which need not exist."""
    folder = next(each for each in (near.resolve(), *near.resolve().parents) if each.is_dir())
    found = _git(folder, "rev-parse", "--show-toplevel")
    if found.returncode:
        said = found.stderr.decode(errors="replace").partition("\n")[0].removeprefix("fatal: ")
        fix = f"commit the output, {_OTHERWISE}"
        raise BaselineError(f"git finds no commits for {near}: {said}", fix)
    top = Path(os.fsdecode(found.stdout.removesuffix(b"\n"))).resolve()
    named = _git(top, "rev-parse", "-q", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    if named.returncode and reference != "HEAD":
        fix = "check its spelling; in CI, fetch the branch first"
        raise BaselineError(f"`{reference}` is neither a path nor a commit", fix)
    return Commit(top, named.stdout.decode().strip() or None)
