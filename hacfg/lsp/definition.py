"""Where the word at the cursor is declared, or the files that a path stands for."""

from collections.abc import Iterator
from contextlib import suppress

from hacfg.diagnostics import Span
from hacfg.lsp.context import CursorContext
from hacfg.lsp.cursor import is_closed, value_of
from hacfg.lsp.files import Files
from hacfg.lsp.outline import FRONT_END_ERRORS
from hacfg.lsp.positions import moved
from hacfg.lsp.sandbox import EditorSandbox
from hacfg.model.topology import File
from hacfg.resolve.globs import Globs
from hacfg.resolve.sandbox import beside
from hacfg.syntax.files import real
from hacfg.syntax.tree import Text, Word


def definitions(context: CursorContext, files: Files) -> list[Span]:
    word = context.cursor.word
    if (given := context.loop_name) and given.table:
        return [Span.of_file(given.table)]
    spans = [each.span for each in context.meanings()]
    if not spans and "hosts" in context.names:
        spans = [*context.outline.lines_declaring(Word(word.text, word))]
    return [_in_newest_text(span, files) for span in spans] or [*_files_named(context, files)]


def _in_newest_text(span: Span, files: Files) -> Span:
    buffer = files.buffers.get(real(span.source.name))
    return moved(span, buffer.source) if buffer else span


def _files_named(context: CursorContext, files: Files) -> Iterator[Span]:
    string, known = context.cursor.string, context.outline.sandbox
    is_path = context.key in ("include", "for") or (context.model, context.key) == (File, "source")
    if not (is_path and string and is_closed(string)):
        return
    path = context.outline.expanded(value_of(string.text))
    if not isinstance(path, Text):
        return
    sandbox = EditorSandbox.start(known.root, files, known.allowed)
    plain = beside(string, path.text)
    with suppress(*FRONT_END_ERRORS):
        found = [plain] if sandbox.has(plain) else Globs(sandbox).matches(path.text, string)
        yield from map(Span.of_file, found)
