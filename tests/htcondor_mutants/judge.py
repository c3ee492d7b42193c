"""Puts mutants to the daemons and to `hacfg lint`, and compares what they say."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import hacfg
from tests.htcondor_mutants.bench import BENCH, HOST_NAME, expanded, refusal, refusals
from tests.htcondor_mutants.mutator import mutants
from tests.htcondor_mutants.supplies import supplies
from tests.support.mutations import Trial, Verdict

# The consequences that foretell one. "It ignores it, or exits" does not.
_REFUSAL = re.compile(
    r"(?<!the job )(?<!, or )\b"
    r"(?:exits?\b|(?:does not|will not|no daemon will|refuses to) start)(?!, or )"
)


def errors_in(text, version):
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, HOST_NAME, "etc/condor/config.d")
        folder.mkdir(parents=True)
        (folder / "bench.conf").write_text(BENCH, encoding="utf-8")
        (folder / "pool.conf").write_text(text, encoding="utf-8")
        findings = hacfg.lint(scratch, htcondor_version=version).diagnostics
    return [each for each in findings if each.severity == "error"]


def foretells_refusal(error):
    return bool(_REFUSAL.search(error.consequence or ""))


def runs_if_supplied(version, mutant):
    values = (expanded(version, text, mutant.option) for text in (mutant.original, mutant.text))
    scripts = supplies(mutant.option, *values)
    return not all(refusal(version, mutant.text, script) for script in scripts)


def judged(version, mutant, said):
    errors = errors_in(mutant.text, version)
    verdict = Verdict.of(
        refused=bool(said),
        host_lacks=bool(said) and not errors and runs_if_supplied(version, mutant),
        has_error=bool(errors),
        foretells_refusal=any(map(foretells_refusal, errors)),
    )
    evidence = said or "; ".join(f"{it.rule}: {it.consequence}" for it in errors)
    return Trial(mutant.change, verdict, " | ".join(evidence.splitlines())[:400])


def trials(version, seed, count):
    made = list(mutants(version, seed, count))
    pairs = zip(made, refusals(version, [it.text for it in made]), strict=True)
    return [judged(version, mutant, said) for mutant, said in pairs]
