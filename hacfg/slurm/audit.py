"""Checks the names and values in existing files, as a site's options are checked."""

from hacfg.diagnostics import Code, Report, did_you_mean, error
from hacfg.slurm.config import Config
from hacfg.slurm.tables import CATALOG


def audit(config: Config, report: Report) -> None:
    if config.image.generated:
        return
    for file in config.files:
        table = CATALOG.table(file.table)
        for value in file.settings:
            if value.name not in table:
                message = f"`{value.name}` is not an option of {file.name}"
                fix = did_you_mean(value.name, table, "delete it")
                report.add(
                    error(Code.UNKNOWN_OPTION, message, value.key_span, help=fix, option=value.name)
                )
