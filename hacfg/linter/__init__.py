"""`lint`: the rules of a build, on native files that are already there."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from hacfg.checks.audit import check_deployment
from hacfg.checks.entry_points import entry_point_findings
from hacfg.checks.secrets import without_secrets_of
from hacfg.checks.waivers import Waivers
from hacfg.compiler import Result, compile_site, passes
from hacfg.deployment import Deployment
from hacfg.diagnostics import Report
from hacfg.linter.discovery import Discovery
from hacfg.linter.ignoring import checked_names, is_ignored
from hacfg.model.site import Site
from hacfg.model.version import Version
from hacfg.native.configuration import Folder
from hacfg.native.image import Caveats, Image
from hacfg.native.readback import images_in_site
from hacfg.resolve.sandbox import Folders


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
        htcondor = Version.parse(htcondor_version) if htcondor_version else None
        slurm = Version.parse(slurm_version) if slurm_version else None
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
        images = list(_matched_to_site(images, topology, compiled.folders))
    else:
        caveats.skip("storage, networks, hardware and systems: give --site to check against them")
    images = [with_versions(image, htcondor, slurm) for image in images]
    deployment = Deployment.of(images, topology, caveats, report)
    check_deployment(deployment, report)
    report.extend(entry_point_findings(images))
    discovery.note_unread()
    discovery.note_unread_on_hosts()
    wanted = (finding for finding in report if not is_ignored(finding, ignored))
    findings = Waivers(topology.allows if topology else ()).remaining(wanted)
    findings = without_secrets_of(deployment, findings)
    return Result(
        findings,
        passes(findings, strict),
        assumed=(*caveats.assumed, *discovery.borrowed),
        not_checked=tuple(caveats.skipped),
    )


def with_versions(image: Image, htcondor: Version | None, slurm: Version | None) -> Image:
    """The flags win over a manifest and a site, so that an upgrade can be tried out."""
    return evolve(
        image,
        htcondor_version=htcondor or image.htcondor_version,
        slurm_version=slurm or image.slurm_version,
    )


def _matched_to_site(
    images: Iterable[Image], site: Site, folders: Sequence[Folder]
) -> Iterator[Image]:
    """For `--site`: tells each image which of the site's hosts it is."""
    by_name = {folder.name: folder for folder in folders}
    by_host = {host: folder for folder in folders for host in folder.hosts}
    for image in images:
        hosts = [host for host in site.hosts_named([image.name]) if host in by_host]
        if hosts:
            yield from images_in_site(image, site, by_host[hosts[0]], hosts)
        elif folder_of_role := by_name.get(image.name):
            yield from images_in_site(image, site, folder_of_role, folder_of_role.hosts)
        else:
            image.caveats.skip(f"the facts of {image.name}, which is no host or role of the site")
            yield evolve(
                image,
                site=site,
                hosts=(),
                htcondor_version=site.htcondor.version if site.htcondor else None,
                slurm_version=site.slurm.version if site.slurm else None,
            )
