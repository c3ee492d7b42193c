"""A real slurmctld refuses the example of each constraint that says so, and starts on the rest."""

import pytest

from hacfg.model.version import Version
from tests.support import examples
from tests.support.constraints import ROWS, example_files
from tests.support.refusals import HEALTHY, example_of
from tests.support.slurm import RELEASES
from tests.support.slurm_reader import Refused, reader

pytestmark = pytest.mark.live
NODES = ("n1", "n2", "n3", "n4", "n5", "c1", "c2", "ctl2")


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def slurm(release):
    with reader(release) as it:
        # Debian's builds wait ten seconds for each name that does not resolve.
        it.host.know({"head1": "127.0.0.1", **dict.fromkeys(NODES, "10.77.0.1")})
        yield it


def refusal_of(slurm, text):
    try:
        slurm.load({"slurm.conf": text.replace("ctl1", "head1")})
    except Refused as log:
        return str(log)
    return None


def test_it_starts_on_what_the_examples_are_added_to(slurm):
    assert refusal_of(slurm, HEALTHY["slurm"]["slurm.conf"]) is None


@pytest.mark.parametrize(("rule", "row"), ROWS)
def test_slurmctld_agrees_with_a_row(shop, slurm, release, rule, row):
    files = example_files(row)
    if list(files) != ["slurm.conf"] or "accounting_storage/slurmdbd" in row.example:
        pytest.skip("it takes more than slurm.conf and slurmctld")
    found = examples.run(example_of("slurm", files, release.slurm), shop)
    is_unknown = any(each.rule in ("unknown-option", "invalid-value") for each in found)
    if is_unknown or not row.holds_in(Version(release.slurm)):
        pytest.skip("not for this release")
    log = refusal_of(slurm, files["slurm.conf"])
    assert bool(log) == (row.refused_by in ("all", "slurmctld")), (rule, log)
