"""hacfg has an error just where a real slurmctld, slurmd or slurmdbd refuses a mutated config."""

import pytest

from tests.slurm_mutants.bench import bench
from tests.slurm_mutants.judge import errors_of, judged, trials
from tests.slurm_mutants.mutate import configs
from tests.support.mutations import Verdict, disagreements
from tests.support.slurm import BOOKWORM, FORKY, RELEASES, TRIXIE

live = pytest.mark.live


@pytest.mark.parametrize(
    ("release", "seed", "count"),
    [
        (BOOKWORM, 1, 8),
        pytest.param(TRIXIE, 101, 600, marks=live),
        pytest.param(BOOKWORM, 102, 200, marks=live),
        pytest.param(FORKY, 103, 200, marks=live),
    ],
    ids=str,
)
def test_hacfg_agrees_with_the_daemons(release, seed, count):
    found = list(trials(release, seed, count))
    assert [str(each) for each in disagreements(found)] == []
    verdicts = [each.verdict for each in found]
    assert verdicts.count(Verdict.HOST) <= count // 10
    assert min(verdicts.count(Verdict.CAUGHT), verdicts.count(Verdict.ACCEPTED)) >= count // 8


@live
@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_the_configs_are_valid_before_they_are_mutated(release):
    with bench(release) as daemons:
        for name, files in configs(release).items():
            trial = judged(release, name, daemons.start(files), errors_of(files, release))
            assert trial.verdict is Verdict.ACCEPTED, trial


def test_a_disagreement_is_seen_in_either_direction():
    good = configs(TRIXIE)["gpus"]
    bad = good | {"gres.conf": good["gres.conf"] + "Name=bandwidth Count=many\n"}
    with bench(TRIXIE) as daemons:
        runs, refuses = daemons.start(good), daemons.start(bad)
    assert refuses.refuser == "slurmd"
    assert judged(TRIXIE, "", refuses, []).verdict is Verdict.MISSED
    assert judged(TRIXIE, "", runs, errors_of(bad, TRIXIE)).verdict is Verdict.FALSE_ALARM
