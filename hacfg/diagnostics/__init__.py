"""One diagnostic type, the places that it points at, and the words that it is made of."""

from hacfg.diagnostics.codes import Code
from hacfg.diagnostics.diagnostic import (
    AlreadyReported,
    Diagnostic,
    DiagnosticError,
    ErrorWithHelp,
    Label,
    Report,
    Severity,
    error,
    note,
    warning,
)
from hacfg.diagnostics.repeats import declared_twice, given_twice
from hacfg.diagnostics.source import NOWHERE, LoopSpan, Source, Span, per_source
from hacfg.diagnostics.wording import closest, did_you_mean, first_in_words, in_words, plural

__all__ = [
    "NOWHERE",
    "AlreadyReported",
    "Code",
    "Diagnostic",
    "DiagnosticError",
    "ErrorWithHelp",
    "Label",
    "LoopSpan",
    "Report",
    "Severity",
    "Source",
    "Span",
    "closest",
    "declared_twice",
    "did_you_mean",
    "error",
    "first_in_words",
    "given_twice",
    "in_words",
    "note",
    "per_source",
    "plural",
    "warning",
]
