"""Compares what the daemons do with a mutant, and what hacfg says of it."""

import re
import tempfile
from pathlib import Path
from random import Random

import hacfg
from hacfg.diagnostics import Severity
from tests.slurm_mutants.bench import bench
from tests.slurm_mutants.mutate import Mutator
from tests.support.mutations import Trial, Verdict

# What the bench cannot give a config, by the words in which a daemon then gives up.
HOST_LACKS = {
    "a plugin of upstream's that Debian builds apart, or not at all": (
        r"find .*plugin(?: for|:) \w+/(?:jwt|s2n|ipmi|xcc|ofed|hdf5|influxdb|elasticsearch|kafka"
        r"|hpe_slingshot|llhttp_parser|cray_aries)$"
    ),
    "a plugin of the site's own, of a kind that sites write": (
        r"cannot find (job_submit|jobcomp|burst_buffer|node_features|prep|site_factor) plugin for"
        r" \1/\w+$"
    ),
    "a tree of cgroups that slurmd may use": r"Hybrid mode|cgroup.*(?:dbus|scope|mount|namespace)",
    "a database on that host or port, or with TLS": r"mysql_real_connect failed",
    "that QOS in the database": r"has an invalid (?:qos|AllowQOS|DenyQOS) \([^,]*\), please",
}
# An error that gives no other consequence says that the files are refused.
_REFUSAL = re.compile(r"refuses? (?:to start|the file)|will not start|\bexits?$|not start")


def errors_of(files, release):
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "etc/slurm")
        folder.mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        findings = hacfg.lint(root, slurm_version=release.slurm).diagnostics
    return [each for each in findings if each.severity is Severity.ERROR]


def judged(change, outcome, errors):
    refusals = [it for it in errors if not it.consequence or _REFUSAL.search(it.consequence)]
    last = outcome.complaints[-4:]
    lacks = (what for what, words in HOST_LACKS.items() for it in last if re.search(words, it))
    verdict = Verdict.of(
        refused=bool(outcome.refuser),
        host_lacks=(lack := next(lacks, None)),
        has_error=bool(errors),
        foretells_refusal=bool(refusals),
    )
    if verdict is Verdict.HOST:
        return Trial(change, verdict, lack)
    if outcome.refuser:
        return Trial(change, verdict, f"{outcome.refuser}: {' / '.join(last[-2:])}")
    return Trial(change, verdict, " / ".join(f"{it.rule}: {it.message}" for it in refusals))


def trials(release, seed, count):
    mutator = Mutator(release, Random(seed))
    with bench(release) as daemons:
        for _ in range(count):
            change, files = mutator.mutant()
            yield judged(change, daemons.start(files), errors_of(files, release))
