"""HTCondor-CE: a second set of HTCondor's daemons on a host, with files of its own."""

from collections.abc import Iterable, Iterator

from attrs import evolve

from hacfg.checks.secrets import secrets_in_macros, without_secrets_of
from hacfg.deployment import Deployment
from hacfg.deployment.groups import HostGroup
from hacfg.diagnostics import Diagnostic, Report
from hacfg.htcondor.load import load
from hacfg.native.image import ENTRY_POINT_DIR, Image


def entry_point_findings(images: Iterable[Image]) -> Iterator[Diagnostic]:
    """Each is a pool by itself, of which a site's duties and a manifest's services say nothing."""
    for image in images:
        report = Report()
        own = evolve(image, condor_dir=ENTRY_POINT_DIR, site=None, services=None, generated=False)
        if config := load(own, report):
            from hacfg.checks.audit import check_deployment  # most builds need not load it

            group = HostGroup(image=own, htcondor=config, local_slurm=None, munge=None)
            deployment = Deployment(site=None, caveats=own.caveats, groups=[group])
            check_deployment(deployment, report)
            report.extend(secrets_in_macros(deployment) if image.generated else ())
            yield from without_secrets_of(deployment, list(report))
