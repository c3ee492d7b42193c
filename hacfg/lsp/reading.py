"""Has the compiler read a site from an editor's buffers, and notes all that it looked at."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from attrs import field, frozen

from hacfg.diagnostics import DiagnosticError, Source, Span
from hacfg.lsp.files import Files, real
from hacfg.resolve.sandbox import Folders, ReadSandbox, SiteFile
from hacfg.syntax.files import decode
from hacfg.syntax.parser import parse

_MOST_LINES_DROPPED = 20


@frozen(kw_only=True, eq=False)
class Reading(ReadSandbox):
    """What a site may read, with buffers in the place of their files."""

    root: Path
    files: Files
    mends: bool  # whether lines with a syntax error are left out
    named_at: dict[Path, Span] = field(factory=dict)  # where each file was first asked for
    _stamps: dict[Path, Hashable] = field(factory=dict)
    _contents: dict[Path, bytes] = field(factory=dict)

    @classmethod
    def start(
        cls, root: Path, files: Files, allow_read: Folders, *, mends: bool = False
    ) -> Reading:
        reach = ReadSandbox.around(root, allow_read)
        return cls(home=reach.home, allowed=reach.allowed, root=root, files=files, mends=mends)

    def first_file(self) -> SiteFile:
        """Raises as `SiteFile.open` does."""
        self._note(self.root)
        buffer = self.files.buffers.get(real(self.root))
        source = buffer.source if buffer else SiteFile.open(self.root, self.allowed)
        return SiteFile(source.name, _mended(source) if self.mends else source.text, self)

    def is_current(self, files: Files) -> bool:
        return all(files.stamp(path) == stamp for path, stamp in [*self._stamps.items()])

    def admit(self, path: Path, span: Span) -> Path:
        self._note(path)
        return super().admit(path, span)

    def read(self, path: Path, span: Span) -> bytes:
        if path not in self._contents:
            content = self._newest(path, span)
            is_mended = self.mends and path.suffix == ".hac"
            self._contents[path] = _mended(decode("", content)).encode() if is_mended else content
            self.named_at.setdefault(real(path), span)
        return self._contents[path]

    def names_in(self, folder: Path) -> list[str]:
        return sorted({*super().names_in(folder), *self.files.names_in(folder)})

    def has(self, path: Path) -> bool:
        return super().has(path) or real(path) in self.files.buffers

    def _newest(self, path: Path, span: Span) -> bytes:
        buffer = self.files.buffers.get(real(path))
        if not buffer:
            return super().read(path, span)
        with suppress(OSError):  # it need not be on disk, but it must be in reach
            self.admit(path, span)
        return buffer.content

    def _note(self, path: Path) -> None:
        if path not in self._stamps:
            self._stamps[path] = self.files.stamp(path)


def _mended(source: Source) -> str:
    """With blanks in the place of each line that stops the parser, so the rest stays put."""
    lines = source.text.split("\n")
    for _ in range(_MOST_LINES_DROPPED):
        try:
            parse(Source(source.name, "\n".join(lines)))
            break
        except DiagnosticError as mistake:
            index = (mistake.diagnostic.line or 1) - 1
            lines[index] = " " * len(lines[index])
    return "\n".join(lines)
