"""The files that are being imported, as their daemons would read them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from attrs import frozen

from hacfg.checks.audit import check_deployment
from hacfg.checks.entry_points import entry_point_findings
from hacfg.checks.secrets import without_secrets_of
from hacfg.checks.waivers import Waivers
from hacfg.deployment import Deployment
from hacfg.diagnostics import Diagnostic, ErrorWithHelp, Report, Source
from hacfg.htcondor.names import RELEASES as HTCONDOR_RELEASES
from hacfg.importer import literals, sacctmgr
from hacfg.importer.document import Block, Item, Setting
from hacfg.importer.draft import Draft
from hacfg.importer.passwords import Passwords
from hacfg.linter import with_versions
from hacfg.linter.discovery import Discovery
from hacfg.linter.disk import refuse_unread
from hacfg.model.hostset import name_of
from hacfg.model.systems import SYSTEMS
from hacfg.model.version import Version
from hacfg.native.image import Caveats
from hacfg.native.releases import Releases
from hacfg.output.listing import Manifest
from hacfg.plan.state import by_releases
from hacfg.slurm.tables import RELEASES as SLURM_RELEASES


class CannotImport(ErrorWithHelp, ValueError):
    """These files do not describe a cluster or a pool. The message says why."""


@frozen(kw_only=True, eq=False)
class Originals:
    paths: Sequence[Path]
    inputs: frozenset[Path]  # every file that was read
    site_file: Path  # where the site will be
    deployment: Deployment  # each config in the release that it was written for, as far as known
    manifest: Manifest | None  # if they are a generated tree
    read_errors: tuple[Diagnostic, ...]  # what would stop a daemon's reader
    passwords: Passwords
    database: Sequence[Source]  # what sacctmgr wrote of QOS and accounts
    borrowed: Sequence[str]  # a sentence for each file outside the paths that a link led to
    unread: tuple[str, ...]  # a sentence for each file or include that could not be read
    htcondor_version: Version | None  # the targets, if they were asked for
    slurm_version: Version | None

    @cached_property
    def lint_findings(self) -> list[Diagnostic]:
        """For the releases asked for."""
        deployment, report = self.deployment, Report()
        targets = self.htcondor_version, self.slurm_version
        if any(targets):
            images = [with_versions(group.image, *targets) for group in deployment.groups]
            deployment = Deployment.of(images, None, deployment.caveats, report)
        check_deployment(deployment, report)
        report.extend(entry_point_findings(group.image for group in deployment.groups))
        return [*self.read_errors, *without_secrets_of(deployment, Waivers(()).remaining(report))]


def read(
    paths: Sequence[Path], site_file: Path, htcondor: str | None, slurm: str | None
) -> Originals:
    """Raises OSError for a path with nothing to import."""
    report, caveats, database = Report(), Caveats(), sacctmgr.find(paths)
    dumps = {Path(source.name) for source in database}
    if not (paths := [path for path in paths if path not in dumps]):
        raise CannotImport(
            "QOS and accounts alone cannot describe a cluster", "give slurm.conf too"
        )
    discovery = Discovery(report, caveats)
    deployment = Deployment.of(discovery.images(paths), None, caveats, report)
    discovery.note_unread()
    listed = discovery.manifests.get(paths[0].resolve()) if len(paths) == 1 else None
    folders = listed.folders.values() if listed else ()
    secrets = tuple(secret.path for folder in folders for secret in folder.secrets)
    targets = _target(htcondor, HTCONDOR_RELEASES), _target(slurm, SLURM_RELEASES)
    read_errors = without_secrets_of(deployment, list(report))
    refuse_unread(read_errors, CannotImport)
    return Originals(
        paths=paths,
        inputs=discovery.files_read | dumps,
        database=database,
        site_file=site_file,
        deployment=deployment,
        manifest=listed,
        read_errors=read_errors,
        passwords=Passwords(deployment),
        borrowed=discovery.borrowed,
        unread=tuple(what for what in caveats.skipped if not what.startswith(secrets)),
        htcondor_version=targets[0],
        slurm_version=targets[1],
    )


def _target(text: str | None, releases: Releases) -> Version | None:
    try:
        version = Version.parse(text) if text else None
    except ValueError as reason:
        raise CannotImport(str(reason), f"use {releases.summary}") from None
    if version and not releases.supported([version], Report()):
        message = f"hacfg cannot build for {releases.catalog.product} {version}"
        raise CannotImport(message, f"name the release that you will run: {releases.summary}")
    return version


def draft_from(listed: Manifest) -> Draft:
    """All that a manifest tells of the topology."""
    draft = Draft(name=listed.site)
    for user in listed.users:
        ids: list[Item] = [Setting("uid", str(user.uid)), Setting("gid", str(user.gid))]
        draft.users.append(Block(f"user {user.name}", ids))
    for folder in listed.folders.values():
        by_name = {name: draft.host(name) for name in folder.member_names}
        for name, host in by_name.items():
            host.role, host.address = folder.role, folder.addresses.get(name)
            host.is_dynamic = name == folder.role and name not in folder.hosts[:1]
        for (system, htcondor, slurm, munge), members in by_releases(folder).items():
            facts = {"os": system} if system else {}
            if munge and system in SYSTEMS and munge != str(SYSTEMS[system].munge):
                facts["munge_version"] = literals.string(munge)
            hosts = [by_name[name_of(member)] for member in members]
            for host in hosts:
                host.facts |= facts
            draft.releases.append(({"htcondor_version": htcondor, "slurm_version": slurm}, hosts))
    return draft
