"""Maps a place in a folder's files back to the entry or the companion file that it came from."""

from bisect import bisect_right
from typing import TypedDict

from attrs import evolve

from hacfg.deployment.groups import HostGroup, groups_of
from hacfg.diagnostics import Report, Span
from hacfg.model.hostset import Member, named
from hacfg.model.site import Site
from hacfg.native.configuration import CopiedFile, Entry, File, Folder, NativeFile
from hacfg.native.image import Caveats
from hacfg.native.readback import Readback
from hacfg.native.render import render_all
from hacfg.why.answer import Line
from hacfg.why.outline import Outline, lines_of


class SourceLocation(TypedDict, total=False):
    file: str
    line: int
    path: str


class FolderView:
    def __init__(self, site: Site, folder: Folder) -> None:
        self._site, self.folder = site, folder
        self._rendered = render_all([folder], site.name, Report())
        self._files: dict[str, File] = {
            file.source if isinstance(file, CopiedFile) else file.stored_as: file
            for file in folder.bundle.files
        }

    def on_host(self, host: Member) -> HostGroup:
        """A group of this one host, for files that the build's deployment does not have."""
        folder = evolve(self.folder, hosts=named([host]), dynamic=not isinstance(host, str))
        images = Readback(self._site, self._rendered).images([folder], Caveats())
        return groups_of(list(images), Report())[0]

    def location(self, span: Span) -> SourceLocation:
        file = self._files.get(span.source.name)
        if not file:
            return {}
        stored = f"{self.folder.name}/{file.stored_as}"
        return {"file": stored, "line": span.position[0], "path": file.path}

    def entries(self, file: NativeFile) -> list[tuple[Span, Entry]]:
        source = self._rendered[file].source
        return [(source.span(at, at), entry) for at, entry in self._rendered[file].entries]

    def entry_at(self, span: Span) -> tuple[Span, Entry] | None:
        """The entry, and where it begins. None outside the files that hacfg wrote."""
        file = self._files.get(span.source.name)
        if not isinstance(file, NativeFile):
            return None
        entries = self._rendered[file].entries
        start, entry = entries[bisect_right(entries, span.start, key=lambda pair: pair[0]) - 1]
        return span.source.span(start, start), entry

    def in_companion(self, span: Span, outline: Outline) -> tuple[Line, ...]:
        """The lines of a companion file, and the `file` block that installs it."""
        file = self._files.get(span.source.name)
        return (*lines_of(span), *outline.at(file.origin)) if isinstance(file, CopiedFile) else ()
