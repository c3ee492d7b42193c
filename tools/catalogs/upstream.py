"""One commit of a scheduler's repository. It is only read, so a bare clone will do."""

import subprocess
from pathlib import Path

from attrs import frozen


class RefreshError(Exception):
    """The source or a catalog is not as expected, so nothing may be written."""


@frozen
class Upstream:
    repository: Path
    tag: str

    def read(self, path: str) -> str:
        return self._git("show", "--no-textconv", "--end-of-options", f"{self.tag}:{path}")

    def files_with(self, pattern: str, *paths: str) -> list[str]:
        found = self._grep(["-l"], pattern, paths)
        return [line.removeprefix(f"{self.tag}:") for line in found]

    def matches(self, pattern: str, *paths: str) -> list[str]:
        return self._grep(["-h", "-o"], pattern, paths)

    def matches_by_file(self, pattern: str, *paths: str) -> list[tuple[str, str]]:
        lines = (line.removeprefix(f"{self.tag}:") for line in self._grep(["-o"], pattern, paths))
        return [line.partition(":")[::2] for line in lines]

    def _grep(self, flags: list[str], pattern: str, paths: tuple[str, ...]) -> list[str]:
        # The maintainer's git config must not decorate what is parsed here.
        plain = ["--no-color", "--no-line-number", "--no-column", "-I", "-E"]
        return self._git("grep", *plain, *flags, "-e", pattern, self.tag, "--", *paths).splitlines()

    def _git(self, *arguments: str) -> str:
        command = ["git", "-C", str(self.repository), *arguments]
        try:
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        except FileNotFoundError:
            raise RefreshError("git is not installed") from None
        found_nothing = arguments[0] == "grep" and done.returncode == 1 and not done.stderr
        if done.returncode and not found_nothing:
            raise RefreshError(
                f"cannot read {self.tag} of {self.repository}: {done.stderr.strip()}"
            )
        return done.stdout
