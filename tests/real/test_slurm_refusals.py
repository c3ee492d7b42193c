"""Real daemons refuse an example just where hacfg says that one will.

The examples are those of the ledger of refusals, and of the catalog of constraints.
"""

import pytest

from hacfg.model.version import Version
from tests.slurm_mutants.bench import bench
from tests.slurm_mutants.judge import errors_of, judged
from tests.support.constraints import ROWS, example_files
from tests.support.mutations import Verdict, disagreements
from tests.support.refusals import files_of
from tests.support.slurm import FORKY
from tools.refusals.ledger import ledger_of

pytestmark = pytest.mark.live

LEDGER = [
    pytest.param(files_of("slurm", row.example, alone=row.alone), id=row.at[0])
    for row in ledger_of("slurm").caught
    if row.severity == "error" and row.version in (None, FORKY.slurm)
    if row.rule != "slurm-host-misnamed"  # the bench gives a host any name that the files ask for
]
CONSTRAINTS = [
    pytest.param(example_files(row), id=row.example)
    for _, row in (each.values for each in ROWS)
    if row.refused_by in ("slurmd", "slurmdbd") and row.holds_in(Version(FORKY.slurm))
]


@pytest.fixture(scope="module")
def daemons():
    with bench(FORKY) as it:
        yield it


def without_cgroups(files):
    """The bench has no tree of cgroups. What the example says of them comes later, and wins."""
    first = {
        "slurm.conf": "ProctrackType=proctrack/linuxproc\n",
        "cgroup.conf": "CgroupPlugin=disabled\n",
    }
    return files | {name: line + files.get(name, "") for name, line in first.items()}


@pytest.mark.parametrize("files", LEDGER + CONSTRAINTS)
def test_a_refusal_is_foretold_and_happens(daemons, files):
    files = without_cgroups(files)
    outcome = daemons.start(files)
    if (unexplained := judged(FORKY, "", outcome, [])).verdict is Verdict.HOST:
        pytest.skip(unexplained.evidence)
    trial = judged(FORKY, "", outcome, errors_of(files, FORKY))
    assert not disagreements([trial]), str(trial)
