"""Compiles the sites of the open buffers, each only when something that it read has changed."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from hacfg.compiler import compile_source
from hacfg.diagnostics import Code, Diagnostic, DiagnosticError, Report, Span, error
from hacfg.diagnostics.limits import OverLimit
from hacfg.lsp.files import Files
from hacfg.lsp.reading import Reading
from hacfg.lsp.sites import Sites


class _Run(NamedTuple):
    reading: Reading
    findings: Sequence[Diagnostic]


class Checker:
    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._runs: dict[Path, _Run] = {}

    def findings(self, files: Files) -> dict[str, list[Diagnostic]]:
        """By the URI of their file. Sites that share a file may agree, which is said once."""
        outlines = self._sites.outlines(files.buffers.values(), files)
        allowed = {outline.reading.root: outline.reading.allowed for outline in outlines}
        self._runs = {root: self._run(root, files, allowed[root]) for root in allowed}
        reports: dict[str, Report] = defaultdict(Report)
        for run in self._runs.values():
            uris = {name: files.uri_of(name) for name in {f.span.source.name for f in run.findings}}
            for finding in run.findings:
                reports[uris[finding.span.source.name]].add(finding)
        return {uri: list(report) for uri, report in reports.items()}

    def _run(self, root: Path, files: Files, allow_read: Sequence[Path]) -> _Run:
        if (last := self._runs.get(root)) and last.reading.is_current(files):
            return last
        reading = Reading.start(root, files, allow_read)
        findings = [_in_a_file(finding, root) for finding in _compiled(reading)]
        _empty_caches()
        return _Run(reading, findings)


def _compiled(reading: Reading) -> Sequence[Diagnostic]:
    try:
        return compile_source(reading.first_file()).findings
    except (DiagnosticError, OverLimit) as refusal:
        return [refusal.diagnostic]
    except OSError as failure:
        message = f"cannot read `{reading.root}`: {failure.strerror}"
        return [error(Code.UNREADABLE_FILE, message, Span.of_file(reading.root))]


def _in_a_file(finding: Diagnostic, root: Path) -> Diagnostic:
    """One with no place that an editor could open goes to the top of the site."""
    name = finding.span.source.name
    if Path(name).is_absolute():
        return finding
    place = ":".join(str(part) for part in (name, finding.line) if part)
    message = f"{place}: {finding.message}" if place else finding.message
    return evolve(finding, message=message, span=Span.of_file(root))


def _empty_caches() -> None:
    """The compiler caches for one short run. Here they would hold on to each text ever typed."""
    modules = [module for name, module in [*sys.modules.items()] if name.startswith("hacfg.")]
    for module in modules:
        for each in [*vars(module).values()]:
            # A function with no parameters has only one result to keep, such as the parser.
            if hasattr(each, "cache_clear") and signature(each).parameters:
                each.cache_clear()
