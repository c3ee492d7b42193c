"""What a build has to do to the disk, and the files that it keeps there meanwhile."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import Factory, define

from hacfg.diagnostics import Code, Diagnostic, Span, error
from hacfg.output import manifest

# A build writes its manifest under such a name before it touches anything, and renames it
# last. After a crash, the next build thus still knows every file that is hacfg's.
PENDING = ".hacfg-pending-"
STAGED = ".hacfg-staged"
_LEFTOVER = f"{re.escape(STAGED)}|{re.escape(PENDING)}[0-9a-f]{{16}}"


def pending_name(new_manifest: bytes) -> str:
    return PENDING + manifest.digest(new_manifest)[:16]


def leftovers_in(root: Path) -> list[str]:
    """Only names of the exact form count, since these files will be deleted."""
    return sorted(path.name for path in root.glob(".hacfg-*") if re.fullmatch(_LEFTOVER, path.name))


def folders_above(paths: Iterable[str]) -> set[str]:
    return {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}


@define
class Changes:
    write: list[str] = Factory(list)
    delete: list[str] = Factory(list)
    prune: list[str] = Factory(list)  # folders that go if they are empty, innermost first
    unchanged: list[str] = Factory(list)
    leftovers: list[str] = Factory(list)  # of a build that was killed
    manifest: bool = False

    def __bool__(self) -> bool:
        return bool(self.write or self.delete or self.leftovers or self.manifest)

    def as_findings(self, root: Path) -> Iterator[Diagnostic]:
        """For `--check`."""
        states = ((p, "out of date" if (root / p).exists() else "missing") for p in self.write)
        stale = [(path, f"{path} is {state}") for path, state in states]
        stale += [(path, f"{path} is no longer generated") for path in self.delete]
        stale += [(path, "a build was interrupted") for path in self.leftovers[:1]]
        if not root.exists():
            stale = [("", "the site has not been built here")]
        elif self.manifest and not stale:
            stale = [(manifest.NAME, f"{manifest.NAME} is out of date")]
        for path, message in stale:
            span = Span.of_file(root / path)
            yield error(Code.STALE_OUTPUT, message, span, help="run `hacfg build`")
