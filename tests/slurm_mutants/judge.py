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
    "a tree of cgroups that slurmd may use": r"Hybrid mode|cgroup.*(?:dbus|scope|not mounted)",
    "a database on that host or port, or with TLS": r"mysql_real_connect failed",
    "a database of a name that SQL takes only in quotes": r"fatal: mysql_query failed",
    "that TRES in the database, from an earlier start": r"weight '(?i:gres|license):.+' is not a",
    "a Cray": r"context for \w+/cray_aries",
    "that QOS in the database": r"has an invalid (?:qos|AllowQOS|DenyQOS) \([^,]*\), please",
    "a plugin's own script or file": r"stat (?:file )?/etc/slurm/(?:\w+\.lua|helpers.conf)",
    "the tools of a Xeon Phi": r"context for node_features/knl_generic",
    "a build for three dimensions": r"only supports 3-dimensions",
}
# A plugin that the root has no file for is its lack only if upstream has it, or a site might.
_NAMED_PLUGIN = re.compile(r"(?:context for|plugin for|find plugin:) (\w+)/(\w+)$")
_BUILT_APART = "jwt s2n ipmi xcc gpu rrd ofed hdf5 influxdb elasticsearch kafka hpe_slingshot"
_WRITTEN_BY_SITES = "job_submit jobcomp burst_buffer node_features prep site_factor"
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


def _lacks(release, complaints):
    for line in complaints:
        yield from (what for what, words in HOST_LACKS.items() if re.search(words, line))
        for kind, name in _NAMED_PLUGIN.findall(line):
            may_exist = name in _BUILT_APART.split() or kind in _WRITTEN_BY_SITES.split()
            if may_exist and not any(release.root.glob(f"usr/lib/*/slurm-wlm/{kind}_{name}.so")):
                yield f"the plugin {kind}/{name}"


def judged(release, change, outcome, errors):
    refusals = [it for it in errors if not it.consequence or _REFUSAL.search(it.consequence)]
    last = outcome.complaints[-6:]
    verdict = Verdict.of(
        refused=bool(outcome.refuser),
        host_lacks=(lack := next(_lacks(release, last), None)),
        has_error=bool(errors),
        foretells_refusal=bool(refusals),
    )
    if verdict is Verdict.HOST:
        return Trial(change, verdict, f"the host lacks {lack}")
    if outcome.refuser:
        return Trial(change, verdict, f"{outcome.refuser}: {' / '.join(last[-2:])}")
    return Trial(change, verdict, " / ".join(f"{it.rule}: {it.message}" for it in refusals))


def trials(release, seed, count):
    """Each mutant has its own seed, so that a new line in the catalog changes few of them."""
    with bench(release) as daemons:
        for number in range(count):
            change, files = Mutator(release, Random(f"{seed} {number}")).mutant()
            yield judged(release, change, daemons.start(files), errors_of(files, release))
