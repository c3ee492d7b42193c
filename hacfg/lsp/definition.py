"""Where the word at the cursor is declared, or the files that a path stands for."""

from collections.abc import Iterator
from contextlib import suppress

from hacfg.diagnostics import Span
from hacfg.lsp.cursor import is_closed
from hacfg.lsp.files import Files, real
from hacfg.lsp.outline import REFUSALS
from hacfg.lsp.positions import moved
from hacfg.lsp.reading import Reading
from hacfg.lsp.slot import Slot
from hacfg.model.topology import File
from hacfg.resolve.globs import Globs
from hacfg.resolve.sandbox import beside
from hacfg.syntax.tree import Template, Text, Word


def definitions(slot: Slot, files: Files) -> list[Span]:
    word = slot.cursor.word
    spans = [each.span for each in slot.meanings()]
    if not spans and "hosts" in slot.names:
        spans = [*slot.outline.lines_declaring(Word(word.text, word))]
    return [_by_now(span, files) for span in spans] or [*_files_named(slot, files)]


def _by_now(span: Span, files: Files) -> Span:
    buffer = files.buffers.get(real(span.source.name))
    return moved(span, buffer.source) if buffer else span


def _files_named(slot: Slot, files: Files) -> Iterator[Span]:
    string, known = slot.cursor.string, slot.outline.reading
    is_path = slot.key == "include" or (slot.model, slot.key) == (File, "source")
    if not (is_path and string and is_closed(string)):
        return
    is_raw = string.text[0] == "'"
    written = Text(string.text.strip("'"), string)
    path = written if is_raw else slot.outline.expanded(Template(string.text[1:-1], string))
    if not isinstance(path, Text):
        return
    sandbox, plain = Reading.start(known.root, files, known.allowed), beside(string, path.text)
    with suppress(*REFUSALS):
        found = [plain] if sandbox.has(plain) else Globs(sandbox).matches(path.text, string)
        yield from map(Span.of_file, found)
