"""One layout for site files. It changes only blanks, line breaks and commas."""

from hacfg.diagnostics import Source, Span
from hacfg.syntax.formatter.entries import entries_of
from hacfg.syntax.formatter.layout import laid_out
from hacfg.syntax.input_limits import check_line_length, count_tokens, token_budget


def formatted(source: Source) -> str:
    """Raises DiagnosticError for a syntax error, or OverLimit."""
    check_line_length(source)
    token_budget().spend(count_tokens(source), Span.of_file(source.name))
    return laid_out(entries_of(source))
