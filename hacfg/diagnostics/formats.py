"""Diagnostics for programs: JSON, GitHub's annotations, and SARIF."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from hacfg.diagnostics.diagnostic import Diagnostic, Severity
from hacfg.diagnostics.source import Span

_FIELDS = ("rule", "severity", "message", "help", "file", "line", "column", "hosts")


def as_json(diagnostics: Iterable[Diagnostic], **more: Sequence[str]) -> str:
    return json.dumps({"diagnostics": list(map(_row, diagnostics)), **more}, indent=2)


def _row(found: Diagnostic) -> dict[str, object]:
    row = {name: getattr(found, name) for name in _FIELDS}
    if found.statement:
        row["statement"] = _place(found.statement)
    return row | {"also": list(map(_place, found.repeats))} if found.repeats else row


def _place(span: Span) -> dict[str, object]:
    return dict(zip(("file", "line", "column"), (span.source.name, *span.position), strict=True))


def as_github(found: Diagnostic) -> str:
    """A workflow command, which shows on the pull request's diff."""
    place = {"file": found.file, "line": found.line, "col": found.column, "title": found.rule}
    properties = ",".join(
        f"{key}={_escape(str(value), also=':,')}" for key, value in place.items() if value
    )
    level = "notice" if found.severity is Severity.NOTE else found.severity
    return f"::{level} {properties}::{_escape(found.prose)}"


def _escape(text: str, also: str = "") -> str:
    return "".join(f"%{ord(char):02X}" if char in f"%\r\n{also}" else char for char in text)


def _sarif_result(found: Diagnostic) -> dict[str, object]:
    others = [*filter(None, [found.statement]), *found.repeats]
    return {
        "ruleId": found.rule,
        "level": found.severity,
        "message": {"text": found.prose},
        "locations": [_location(found.span)] if found.file else [],
        **({"relatedLocations": list(map(_location, others))} if others else {}),
    }


def as_sarif(diagnostics: Sequence[Diagnostic], summaries: Mapping[str, str], version: str) -> str:
    names = sorted({found.rule for found in diagnostics})
    rules = [{"id": name, "shortDescription": {"text": summaries[name]}} for name in names]
    results = list(map(_sarif_result, diagnostics))
    driver = {"name": "hacfg", "version": version, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2)


def _location(span: Span) -> dict[str, object]:
    path = Path(span.source.name)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    location: dict[str, object] = {"artifactLocation": {"uri": uri}}
    if span.source.text:
        (line, column), (end_line, end_column) = span.position, span.source.position(span.end)
        start = {"startLine": line, "startColumn": column}
        location["region"] = {**start, "endLine": end_line, "endColumn": end_column}
    return {"physicalLocation": location}
