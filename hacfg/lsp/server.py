"""Speaks the Language Server Protocol. Checks run in a thread, so that requests need not wait."""

import asyncio
import gc
import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from hacfg import __version__
from hacfg.diagnostics import Diagnostic, DiagnosticError
from hacfg.diagnostics.limits import OverLimit
from hacfg.lsp.checker import Checker
from hacfg.lsp.completion import choices
from hacfg.lsp.context import CursorContext
from hacfg.lsp.cursor import Cursor
from hacfg.lsp.definition import definitions
from hacfg.lsp.files import Buffer, Files, path_of
from hacfg.lsp.fixes import fix_for
from hacfg.lsp.hover import hover
from hacfg.lsp.messages import Messages
from hacfg.lsp.positions import PositionCodec, differences
from hacfg.lsp.sites import Sites
from hacfg.syntax.formatter import formatted

_MOST_UNCOLLECTED = 100_000  # objects; `cli.main` has turned Python's own collections off
_PAUSE = 0.01  # seconds before a check, so that the edits of one command are checked together
_POLL = 1.0  # seconds between looks at the disk, which not every editor watches for its server

_AtCursor = types.CompletionParams | types.HoverParams | types.DefinitionParams


def serve(allow_read: Sequence[Path]) -> bool:
    """Until the editor leaves. Says whether it asked for a shutdown first."""
    logging.getLogger("pygls").setLevel(logging.ERROR)  # it warns of each late cancellation
    # Whole texts, since pygls counts a form feed as a line end when it applies a change.
    server = LanguageServer("hacfg", __version__, types.TextDocumentSyncKind.Full)
    session = _Session(server, allow_read)
    session.register()
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as output:  # which pygls closes
        server.start_io(stdout=output)
    return session.is_shut_down


class _Session:
    def __init__(self, server: LanguageServer, allow_read: Sequence[Path]) -> None:
        self._server, self._files, self._sites = server, Files(), Sites(allow_read)
        self._checker, self._edited = Checker(self._sites), asyncio.Event()
        self._checking: asyncio.Task[None] | None = None
        self._findings: dict[str, list[Diagnostic]] = {}
        self._published: dict[str, types.PublishDiagnosticsParams] = {}
        self.is_shut_down = False

    def register(self) -> None:
        self._on(types.INITIALIZED, self._start)
        self._on(types.SHUTDOWN, self._stop)
        self._on(types.TEXT_DOCUMENT_DID_OPEN, self._opened)
        self._on(types.TEXT_DOCUMENT_DID_CHANGE, self._changed)
        self._on(types.TEXT_DOCUMENT_DID_CLOSE, self._closed)
        self._on(types.TEXT_DOCUMENT_DID_SAVE, self._search_again)
        self._on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._search_again)
        self._on(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, self._search_again)
        self._on(types.TEXT_DOCUMENT_COMPLETION, self._complete, types.CompletionOptions())
        self._on(types.TEXT_DOCUMENT_HOVER, self._hover)
        self._on(types.TEXT_DOCUMENT_DEFINITION, self._define)
        self._on(types.TEXT_DOCUMENT_FORMATTING, self._format)
        kinds = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
        self._on(types.TEXT_DOCUMENT_CODE_ACTION, self._fix, kinds)

    def _on(self, method: str, handler: Callable[[Any], object], options: object = None) -> None:
        # pygls sets attributes on a handler, which a method cannot take.
        self._server.feature(method, options)(lambda params: handler(params))

    @property
    def _messages(self) -> Messages:
        width = self._server.workspace.position_codec.client_num_units
        return Messages(self._files, PositionCodec(width))

    @property
    def _folders(self) -> list[Path]:
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        return [*filter(None, map(path_of, uris))]

    def _start(self, _: object) -> None:
        self._checking = asyncio.create_task(self._keep_checking())

    def _stop(self, _: object) -> None:
        self.is_shut_down = True
        if self._checking:
            self._checking.cancel()

    def _opened(self, params: types.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        self._take(document.uri, document.text, document.version)
        self._published.pop(document.uri, None)
        self._search_again(params)

    def _changed(self, params: types.DidChangeTextDocumentParams) -> None:
        document = params.text_document
        if params.content_changes:
            self._take(document.uri, params.content_changes[-1].text, document.version)

    def _take(self, uri: str, text: str, version: int) -> None:
        home = next(iter(self._folders), None) or Path.cwd()
        self._files = self._files.with_buffer(Buffer.of(uri, text, version, home))
        self._edited.set()

    def _closed(self, params: types.DidCloseTextDocumentParams) -> None:
        self._files = self._files.without(params.text_document.uri)
        self._search_again(params)

    def _search_again(self, _: object) -> None:
        self._sites.search_again(self._folders)
        self._edited.set()

    async def _keep_checking(self) -> None:
        failed: Files | None = None
        while True:
            # Between checks, since a collection in the middle of one would hold up its findings.
            if gc.get_count()[0] > _MOST_UNCOLLECTED:
                gc.collect()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._edited.wait(), _POLL)
            while self._edited.is_set():
                self._edited.clear()
                await asyncio.sleep(_PAUSE)
            if (files := self._files) is failed:
                continue
            try:
                findings = await asyncio.to_thread(self._checker.findings, files)
                if files is self._files:  # or they are about a text that is gone
                    self._publish(findings)
            except Exception as failure:  # a bug in one rule must not end the checking for good
                logging.getLogger(__name__).exception("the check failed")
                message = f"hacfg could not check this text: {failure!r}"
                shown = types.ShowMessageParams(types.MessageType.Error, message)
                self._server.window_show_message(shown)
                failed = files

    def _publish(self, findings: dict[str, list[Diagnostic]]) -> None:
        """Whatever differs from the last time, and an empty list for a file that drops out."""
        versions = {buffer.uri: buffer.version for buffer in self._files.buffers.values()}
        messages, before = self._messages, self._published
        self._findings, self._published = findings, {}
        for uri in {**before, **findings, **versions}:
            diagnostics = [*map(messages.diagnostic, findings.get(uri, ()))]
            params = types.PublishDiagnosticsParams(uri, diagnostics, versions.get(uri))
            if params != before.get(uri):
                self._server.text_document_publish_diagnostics(params)
            if diagnostics or uri in versions:
                self._published[uri] = params

    def _context(self, params: _AtCursor) -> CursorContext | None:
        if not (buffer := self._files.opened_as(params.text_document.uri)):
            return None
        offset = self._messages.codec.offset(buffer.source, params.position)
        return CursorContext(
            Cursor.at(buffer.source, offset), self._sites.outline(buffer, self._files)
        )

    def _complete(self, params: types.CompletionParams) -> types.CompletionList | None:
        if not (context := self._context(params)):
            return None
        return self._messages.completions(choices(context), context.cursor.word)

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        if not (context := self._context(params)) or not (text := hover(context)):
            return None
        content = types.MarkupContent(types.MarkupKind.Markdown, text)
        return types.Hover(content, self._messages.codec.range(context.cursor.word))

    def _define(self, params: types.DefinitionParams) -> list[types.Location]:
        context = self._context(params)
        return [*map(self._messages.location, definitions(context, self._files) if context else ())]

    def _fix(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if not (buffer := self._files.opened_as(params.text_document.uri)):
            return []
        lines = range(params.range.start.line + 1, params.range.end.line + 2)
        return [
            self._messages.quick_fix(finding, fix)
            for finding in self._findings.get(buffer.uri, ())
            if (fix := fix_for(finding, buffer.source)) and fix.span.position[0] in lines
        ]

    def _format(self, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
        if not (buffer := self._files.opened_as(params.text_document.uri)):
            return []
        try:
            edits = differences(buffer.source, formatted(buffer.source))
        except (DiagnosticError, OverLimit):
            return []
        line_end = "\r\n" if "\r\n" in buffer.text else "\n"
        return [self._messages.edit(span, text.replace("\n", line_end)) for span, text in edits]
