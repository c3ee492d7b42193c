"""Compiles the sites of the open buffers, each only when something that it read has changed."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from hacfg.compiler import compile_source
from hacfg.diagnostics import Diagnostic, DiagnosticError, Label, Report, Span
from hacfg.diagnostics.limits import OverLimit
from hacfg.diagnostics.loops import by_statement
from hacfg.lsp.files import Files
from hacfg.lsp.sandbox import EditorSandbox
from hacfg.lsp.sites import Sites


class Checker:
    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._found: dict[EditorSandbox, list[Diagnostic]] = {}

    def findings(self, files: Files) -> dict[str, list[Diagnostic]]:
        """By the URI of their file. A finding of several sites is listed once."""
        earlier, sandboxes = self._found, self._sites.sandboxes(files)
        self._found = {it: earlier[it] if it in earlier else _checked(it) for it in sandboxes}
        reports: dict[str, Report] = defaultdict(Report)
        for findings in self._found.values():
            uris = {name: files.uri_of(name) for name in {f.span.source.name for f in findings}}
            for finding in findings:
                reports[uris[finding.span.source.name]].add(finding)
        return {uri: list(report) for uri, report in reports.items()}


def _checked(sandbox: EditorSandbox) -> list[Diagnostic]:
    root = sandbox.root
    try:
        findings = compile_source(sandbox.first_file(), with_tree=False).findings
    except (DiagnosticError, OverLimit) as refusal:
        findings = (refusal.diagnostic,)
    except OSError as failure:
        findings = (sandbox.unreadable(root, failure, Span.of_file(root)).diagnostic,)
    placed = (each for finding in by_statement(findings) for each in _in_both_places(finding))
    return [_with_openable_file(finding, root) for finding in placed]


def _in_both_places(finding: Diagnostic) -> Iterator[Diagnostic]:
    """A table is seldom open, so the statement that uses a bad cell is marked as well."""
    yield finding
    if (statement := finding.statement) and statement.source.name != finding.span.source.name:
        place = f"{Path(finding.span.source.name).name}:{finding.line}"
        cell = (Label(finding.span, "this cell"),)
        yield evolve(finding, message=f"{place}: {finding.message}", span=statement, related=cell)


def _with_openable_file(finding: Diagnostic, root: Path) -> Diagnostic:
    """One with no place that an editor could open goes to the top of the site."""
    name = finding.span.source.name
    if Path(name).is_absolute():
        return finding
    place = ":".join(str(part) for part in (name, finding.line) if part)
    message = f"{place}: {finding.message}" if place else finding.message
    return evolve(finding, message=message, span=Span.of_file(root))
