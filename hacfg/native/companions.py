"""The site's `file` blocks, as their hosts get them."""

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from hacfg.model.hostset import HostSet
from hacfg.model.site import Companion, Site
from hacfg.native.configuration import Bundle, CopiedFile
from hacfg.native.contents import as_installed, is_program
from hacfg.native.profile import Profile

_PROGRAM_MODE = 0o755


def copied(companion: Companion) -> CopiedFile:
    """A program is executable, unless the block gives a mode."""
    file = companion.file
    content = as_installed(file.path, companion.content)
    runs = file.path.startswith("/") and is_program(content)
    return CopiedFile(
        path=file.path,
        owner=file.owner,
        mode=_PROGRAM_MODE if runs and "mode" not in file.at else file.mode,
        content=content,
        source=str(companion.origin),
        origin=file.at.head,
    )


@frozen
class CompanionLowering:
    site: Site

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        return (("file", each.file.hosts) for each in self.site.companions)

    def lower(self, profile: Profile) -> Bundle:
        return Bundle.of(file for hosts, file in self._files if profile.among(hosts))

    @cached_property
    def _files(self) -> list[tuple[HostSet, CopiedFile]]:
        return [(each.file.hosts, copied(each)) for each in self.site.companions]
