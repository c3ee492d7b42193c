"""`lint`: the rules of a build, on native files that are already there."""

import os
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from hacfg.checks.audit import audit
from hacfg.checks.secrets import without_secrets_of
from hacfg.checks.waivers import Waivers
from hacfg.compiler import Result, compile_site, passes
from hacfg.deployment import Deployment
from hacfg.diagnostics import Report
from hacfg.linter.discovery import Discovery
from hacfg.linter.ignoring import checked_names, is_ignored
from hacfg.linter.topology import matched_to_site
from hacfg.model.version import Version
from hacfg.native.image import Caveats, Image
from hacfg.resolve.sandbox import Folders
from hacfg.rules.registry import file_findings


class BadArgument(ValueError):
    pass


def lint(
    *paths: str | os.PathLike[str],
    site: str | os.PathLike[str] | None = None,
    htcondor_version: str | None = None,
    slurm_version: str | None = None,
    ignore: Iterable[str] = (),
    strict: bool = False,
    allow_read: Folders = (),
) -> Result:
    """Checks native files. Raises OSError for a path with none, ValueError for a bad argument."""
    try:
        ignored = checked_names(ignore)
        htcondor, slurm = (
            Version.parse(v) if v else None for v in (htcondor_version, slurm_version)
        )
    except ValueError as reason:
        raise BadArgument(*reason.args) from None
    report, caveats = Report(), Caveats()
    discovery = Discovery(report, caveats)
    images = discovery.images([Path(path) for path in paths])
    topology = None
    if site is not None:
        compiled = compile_site(Path(site), allow_read, with_tree=False)
        if not compiled.site or compiled.folders is None:
            return Result(compiled.findings, ok=False)
        topology = compiled.site
        images = list(matched_to_site(images, topology, compiled.folders))
    else:
        caveats.skip("storage, networks, hardware and systems: give --site to check against them")
    images = [with_versions(image, htcondor, slurm) for image in images]
    deployment = Deployment.of(images, topology, caveats, report)
    check_deployment(deployment, report)
    discovery.note_unread()
    wanted = (finding for finding in report if not is_ignored(finding, ignored))
    findings = Waivers(topology.allows if topology else ()).remaining(wanted)
    findings = without_secrets_of(deployment, findings)
    return Result(
        findings,
        passes(findings, strict),
        assumed=tuple(caveats.assumed),
        not_checked=tuple(caveats.skipped),
    )


def check_deployment(deployment: Deployment, report: Report) -> None:
    """Checks the names and types of native options, and then runs the rules."""
    audit(deployment, report)
    report.extend(file_findings(deployment))


def with_versions(image: Image, htcondor: Version | None, slurm: Version | None) -> Image:
    """The flags win over a manifest and a site, so that an upgrade can be tried out."""
    return evolve(
        image,
        htcondor_version=htcondor or image.htcondor_version,
        slurm_version=slurm or image.slurm_version,
    )
