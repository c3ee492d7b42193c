"""The site's `file` blocks, copied byte for byte."""

from collections.abc import Iterator

from hacfg.model.hostset import HostSet
from hacfg.model.site import Site
from hacfg.model.topology import pure_path
from hacfg.native.configuration import Bundle, CopiedFile
from hacfg.native.profile import Profile
from hacfg.records import frozen


@frozen
class CompanionLowering:
    site: Site

    def distinctions(self) -> Iterator[tuple[str, HostSet]]:
        for companion in self.site.companions:
            yield pure_path(companion.file.path).name, companion.file.hosts

    def lower(self, profile: Profile) -> Bundle:
        return Bundle.of(
            CopiedFile(
                path=companion.file.path,
                owner=companion.file.owner,
                mode=companion.file.mode,
                content=companion.content,
                source=str(companion.origin),
                origin=companion.file.at.head,
            )
            for companion in self.site.companions
            if profile.among(companion.file.hosts)
        )
