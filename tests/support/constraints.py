"""Makes a whole host of the example of each of Slurm's constraints."""

import pytest

from hacfg.slurm.constraints import constraints
from hacfg.slurm.tables import HISTORY
from tests.support.refusals import files_of

ROWS = [
    pytest.param(rule, row, id=f"{rule}: {row.example}")
    for rule, rows in constraints().items()
    for row in rows
]


def releases_of(row):
    return list(filter(row.holds_in, HISTORY))


def example_files(row):
    """An example with the old key for a controller replaces the healthy config's."""
    files = files_of("slurm", row.example)
    if "ControlMachine" in row.example:
        files["slurm.conf"] = files["slurm.conf"].replace("SlurmctldHost=ctl1\n", "")
    return files
