"""hacfg's findings and choices, in the types of the protocol."""

from pathlib import Path

from attrs import frozen
from lsprotocol import types

from hacfg.diagnostics import Diagnostic, Label, Severity, Span
from hacfg.lsp.completion import Choice
from hacfg.lsp.files import Files
from hacfg.lsp.fixes import Fix
from hacfg.lsp.positions import PositionCodec

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}


@frozen
class Messages:
    files: Files
    codec: PositionCodec

    def location(self, span: Span) -> types.Location:
        return types.Location(self.files.uri_of(span.source.name), self.codec.range(span))

    def edit(self, span: Span, text: str) -> types.TextEdit:
        return types.TextEdit(self.codec.range(span), text)

    def diagnostic(self, finding: Diagnostic) -> types.Diagnostic:
        related = [each for each in finding.related if Path(each.span.source.name).is_absolute()]
        return types.Diagnostic(
            range=self.codec.range(finding.span),
            message=finding.prose,
            severity=_SEVERITIES[finding.severity],
            code=finding.rule,
            source="hacfg",
            related_information=[*map(self._related, related)] or None,
        )

    def _related(self, label: Label) -> types.DiagnosticRelatedInformation:
        return types.DiagnosticRelatedInformation(self.location(label.span), label.text or "here")

    def quick_fix(self, finding: Diagnostic, fix: Fix) -> types.CodeAction:
        uri = self.files.uri_of(fix.span.source.name)
        return types.CodeAction(
            title=f"Change {fix.span.text} to {fix.text}",
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[self.diagnostic(finding)],
            is_preferred=True,
            edit=types.WorkspaceEdit(changes={uri: [self.edit(*fix)]}),
        )

    def completions(self, choices: list[Choice], word: Span) -> types.CompletionList:
        replaced = self.codec.range(word)
        items = [
            types.CompletionItem(
                label=choice.label,
                kind=choice.kind,
                detail=choice.detail or None,
                tags=[types.CompletionItemTag.Deprecated] if choice.is_deprecated else None,
                sort_text=f"{rank:05}",
                text_edit=types.TextEdit(replaced, choice.text or choice.label),
            )
            for rank, choice in enumerate(choices)
        ]
        # More letters may bring other hosts, and the names that HTCondor composes.
        return types.CompletionList(is_incomplete=True, items=items)
