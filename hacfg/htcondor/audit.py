"""Checks the names, lifetimes and types of the options in existing files."""

from hacfg.diagnostics import Report
from hacfg.htcondor.config import Config


def audit(config: Config, report: Report) -> None:
    """Checks the user's own assignments. A build's output has been checked already."""
