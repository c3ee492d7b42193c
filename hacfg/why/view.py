"""One host's files as text, with the way back from a place in them to what was lowered."""

from bisect import bisect_right
from typing import TypedDict

from attrs import evolve

from hacfg.diagnostics import Report, Span
from hacfg.model.hostset import Member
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


class View:
    def __init__(self, site: Site, folder: Folder, host: Member) -> None:
        named = (host,) if isinstance(host, str) else ()
        self.folder = evolve(folder, hosts=named, dynamic=not named)
        self._rendered = render_all([self.folder], site.name, Report())
        self.image = next(Readback(site, self._rendered).images([self.folder], Caveats()))
        self._files: dict[str, File] = {
            file.source if isinstance(file, CopiedFile) else file.stored_as: file
            for file in folder.bundle.files
        }

    def place(self, span: Span) -> SourceLocation:
        file = self._files.get(span.source.name)
        if not file:
            return {}
        stored = f"{self.folder.name}/{file.stored_as}"
        return {"file": stored, "line": span.position[0], "path": file.path}

    def entries(self, file: NativeFile) -> list[tuple[Span, Entry]]:
        source = self.image.files.read(f"/{file.stored_as}")
        assert source
        return [(source.span(at, at), entry) for at, entry in self._rendered[file].entries]

    def entry_at(self, span: Span) -> tuple[Span, Entry] | None:
        """With where it begins. None outside the files that hacfg wrote."""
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
