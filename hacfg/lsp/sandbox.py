"""Lets the compiler read a site from an editor's buffers, and records the files that it read."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import field, frozen

from hacfg.diagnostics import DiagnosticError, Source, Span
from hacfg.lsp.files import Files
from hacfg.resolve.sandbox import Folders, ReadSandbox, SiteFile
from hacfg.syntax.files import decode_site, real
from hacfg.syntax.parser import parse
from hacfg.syntax.tree import Statement

Trees = dict[tuple[str, str], Sequence[Statement]]  # by a file's name and text

_MOST_LINES_DROPPED = 20


@frozen(eq=False)
class EditorSandbox(ReadSandbox):
    """What a site may read, with buffers in the place of their files."""

    root: Path
    files: Files
    drops_bad_lines: bool = False  # those with a syntax error
    earlier_trees: Trees = field(factory=dict)  # of the site's last sandbox
    trees: Trees = field(init=False, factory=dict)
    named_at: dict[Path, Span] = field(init=False, factory=dict)  # where each file is first named
    _stamps: dict[Path, Hashable] = field(init=False, factory=dict)
    _contents: dict[Path, bytes] = field(init=False, factory=dict)

    @classmethod
    def start(cls, root: Path, files: Files, allow_read: Folders) -> EditorSandbox:
        around = ReadSandbox.around(root, allow_read)
        return cls(around.home, around.allowed, root, files)

    def first_file(self) -> SiteFile:
        """Raises as `SiteFile.open` does."""
        self._note(self.root)
        buffer = self.files.buffers.get(real(self.root))
        source = buffer.source if buffer else SiteFile.open(self.root, self.allowed)
        text = _without_bad_lines(source) if self.drops_bad_lines else source.text
        return SiteFile(source.name, text, self)

    def parse(self, source: Source) -> Sequence[Statement]:
        if (key := (source.name, source.text)) not in self.trees:
            # A plain Source, or the tree would keep this sandbox, and so all before it, alive.
            self.trees[key] = self.earlier_trees.get(key) or parse(Source(*key))
        return self.trees[key]

    def is_current(self, files: Files) -> bool:
        return all(files.stamp(path) == stamp for path, stamp in [*self._stamps.items()])

    def admit(self, path: Path, span: Span) -> Path:
        self._note(path)
        return super().admit(path, span)

    def read(self, path: Path, span: Span) -> bytes:
        if path not in self._contents:
            content = self._newest(path, span)
            if self.drops_bad_lines and path.suffix == ".hac":
                content = _without_bad_lines(decode_site(str(path), content)).encode()
            self._contents[path] = content
            self.named_at.setdefault(real(path), span)
        return self._contents[path]

    def names_in(self, folder: Path) -> list[str]:
        return sorted({*super().names_in(folder), *self.files.names_in(folder)})

    def has(self, path: Path) -> bool:
        return super().has(path) or real(path) in self.files.buffers

    def _newest(self, path: Path, span: Span) -> bytes:
        if not (buffer := self.files.buffers.get(real(path))):
            return super().read(path, span)
        with suppress(OSError):  # it need not be on disk, but it must be in the sandbox
            self.admit(path, span)
        return buffer.content

    def _note(self, path: Path) -> None:
        if path not in self._stamps:
            self._stamps[path] = self.files.stamp(path)


def _without_bad_lines(source: Source) -> str:
    """With blanks in the place of each line that stops the parser, so the rest stays put."""
    lines = source.text.split("\n")
    for _ in range(_MOST_LINES_DROPPED):
        try:
            parse(Source(source.name, "\n".join(lines)))
            break
        except DiagnosticError as failure:
            index = (failure.diagnostic.line or 1) - 1
            lines[index] = " " * len(lines[index])
    return "\n".join(lines)
