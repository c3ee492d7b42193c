"""From a site's files to plain settings and blocks."""

from hacfg.diagnostics import Report, Source
from hacfg.resolve.constants import Constants
from hacfg.resolve.includes import Loader
from hacfg.resolve.secret_values import SecretValues
from hacfg.syntax.tree import Statement


def written_out(
    source: Source, constants: Constants, report: Report
) -> tuple[Statement, ...] | None:
    """With no include, constant, loop, override or secret left. None if a file was not read."""
    loader = Loader(constants, report)
    statements = loader.load(source)
    if not loader.complete:
        return None
    secrets = SecretValues(source, report)
    secrets.remove_from_constants(constants)
    return tuple(secrets.removed_from(constants.substitute(statements)))
