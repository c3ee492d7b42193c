"""hacfg and HTCondor's daemons agree on which configs the daemons refuse."""

import pytest

from tests.htcondor_mutants.bench import refusal, refusals
from tests.htcondor_mutants.judge import errors_in, judged, trials
from tests.htcondor_mutants.mutator import CONFIGS, Mutant
from tests.support.mutations import Verdict, disagreements
from tests.support.refusals import NEWEST, files_of
from tools.refusals.ledger import ledger_of

VERSIONS = ["23.9", "25.14"]


def report(tried):
    return "\n".join(map(str, disagreements(tried)))


def test_a_few_mutants():
    assert report(trials("23.9", seed=1, count=3)) == ""


@pytest.mark.live
@pytest.mark.parametrize("version", VERSIONS)
def test_many_mutants(version):
    tried = list(trials(version, seed=1, count=250))
    assert report(tried) == ""
    assert sum(each.verdict is Verdict.CAUGHT for each in tried) > 25


@pytest.mark.live
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", CONFIGS)
def test_what_is_mutated_is_valid(version, name):
    assert (refusal(version, CONFIGS[name]), errors_in(CONFIGS[name], version)) == ("", [])


@pytest.mark.live
@pytest.mark.parametrize(
    ("value", "verdict"), [("/srv/log", Verdict.HOST), ("log", Verdict.CAUGHT)]
)
def test_a_missing_folder_is_put_down_to_the_host(value, verdict):
    original = CONFIGS["manager"]
    mutant = Mutant(value, "LOG", original, f"{original}LOG = {value}\n")
    assert judged("23.9", mutant, refusal("23.9", mutant.text)).verdict is verdict


@pytest.mark.live
@pytest.mark.parametrize("version", VERSIONS)
def test_the_examples_of_the_ledger(version):
    rows = [
        it for it in ledger_of("htcondor").caught if (it.version or NEWEST["htcondor"]) == version
    ]
    files = [files_of("htcondor", row.example, alone=row.alone) for row in rows]
    texts = [each["pool.conf"] for each in files if len(each) == 1]
    pairs = zip(texts, refusals(version, texts), strict=True)
    assert report([judged(version, Mutant(it, "", it, it), said) for it, said in pairs]) == ""
