"""One layout for site files. It changes only blanks, line breaks and commas."""

from hacfg.diagnostics import Source
from hacfg.syntax.formatter.entries import entries_of
from hacfg.syntax.formatter.layout import laid_out


def formatted(source: Source) -> str:
    """Raises DiagnosticError for a syntax error."""
    return laid_out(entries_of(source))
