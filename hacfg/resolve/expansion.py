"""From a site's files to plain settings and blocks."""

from collections.abc import Mapping, Sequence

from hacfg.diagnostics import Diagnostic, Report, Source, Span, limits
from hacfg.model.declaration import Declaration
from hacfg.resolve.constants import Constants
from hacfg.resolve.gather import check_keys
from hacfg.resolve.includes import Loader
from hacfg.resolve.sandbox import ReadSandbox
from hacfg.resolve.secret_values import SecretValues
from hacfg.syntax.tree import Statement


def written_out(
    source: Source, constants: Constants, models: Mapping[str, type[Declaration]], report: Report
) -> Sequence[Statement] | None:
    """With no include, loop, constant, override or secret left. None if a file was not read."""
    loader = Loader(constants, report)
    statements: Sequence[Statement] = loader.load(source)
    if not loader.complete:
        return None
    secrets = SecretValues(source, report)
    secrets.remove_from_constants(constants)
    if loader.has_loops:
        from hacfg.resolve.loops import Loops

        loops = Loops(constants, ReadSandbox.of(source), report)
        statements = tuple(loops.unrolled(statements, {}))
        if not loops.complete:
            return None
        check_keys(constants.substitute(loops.idle), models, report)
    statements = tuple(secrets.removed_from(constants.substitute(statements)))
    if loader.has_overrides:
        from hacfg.resolve.overriding import with_overrides

        statements = with_overrides(statements, report)
    return statements


class LimitedReport(Report):
    """Gives up on a text that is no site at all, such as a log that a glob took in."""

    def __init__(self) -> None:
        super().__init__()
        self._mistakes: set[object] = set()

    def add(self, diagnostic: Diagnostic) -> None:
        span = diagnostic.span
        self._refuse_past(limits.ERRORS, len(self._mistakes), span)
        self._refuse_past(limits.CELL_ERRORS, len(self._findings), span)
        super().add(diagnostic)
        self._mistakes.add(span.statement if span.sources else (span, diagnostic.message))

    def _refuse_past(self, most: int, count: int, span: Span) -> None:
        if count >= most:
            message = f"the site has more than {most:,} errors"
            raise limits.OverLimit(message, span, "fix these, then run hacfg again")
