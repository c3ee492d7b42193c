"""Follows symbolic links as the host would whose files they are, which may not be this machine."""

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

THIS_MACHINE = Path("/")
_MOST_LINKS = 40  # as Linux has it


@frozen
class BrokenLink:
    link: Path
    reason: str

    def __str__(self) -> str:
        return f"{self.link}: it is a link to {self.link.readlink()}, which {self.reason}"


@frozen
class Links:
    """The links below the folder `top`, of a host whose `/` is the real path `root`."""

    top: Path
    root: Path
    given: Sequence[Path]  # the real paths that were asked for

    def follow(self, file: Path) -> Path | BrokenLink:
        """The file itself, if no link is on the way to it."""
        at, links = self.top.resolve(), list[Path]()
        # After the parts of a link's target comes the link, as the sign that they are done.
        pending: list[str | Path] = [*reversed(file.relative_to(self.top).parts)]
        while pending:
            part = pending.pop()
            if isinstance(part, Path):
                if not (at.is_relative_to(self.root) or self.is_given(at)):
                    return BrokenLink(self._as_typed(part), "is outside the paths given")
                if not os.path.lexists(at):
                    reason = "is missing" if self.root == THIS_MACHINE else "is not in the copy"
                    return BrokenLink(self._as_typed(part), reason)
            elif part == "..":
                at = at.parent
            elif not os.path.islink(at / part):  # noqa: PTH114 - Path raises for a long name
                at /= part
            elif len(links) == _MOST_LINKS:
                return BrokenLink(self._as_typed(links[0]), "leads round in a circle")
            else:
                links.append(at / part)
                if (target := links[-1].readlink()) == Path(os.devnull):
                    return target
                at = self.root if target.is_absolute() else at
                pending += [links[-1], *reversed(target.relative_to(target.anchor).parts)]
        return self._as_typed(at) if links else file

    def is_given(self, real: Path) -> bool:
        return any(map(real.is_relative_to, self.given))

    def _as_typed(self, real: Path) -> Path:
        top = self.top.resolve()
        return self.top / real.relative_to(top) if real.is_relative_to(top) else real
