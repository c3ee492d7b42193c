"""The files that are being imported, as their daemons would read them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from attrs import frozen

from hacfg.checks.secrets import without_secrets_of
from hacfg.deployment import Deployment
from hacfg.diagnostics import Code, Diagnostic, ErrorWithHelp, Report, in_words
from hacfg.htcondor.names import RELEASES as HTCONDOR_RELEASES
from hacfg.importer import literals
from hacfg.importer.draft import Draft
from hacfg.importer.passwords import Passwords
from hacfg.linter import check_deployment, with_versions
from hacfg.linter.discovery import Discovery
from hacfg.linter.disk import entries
from hacfg.model.runs import grouped_by
from hacfg.model.systems import SYSTEMS, System
from hacfg.model.version import Version
from hacfg.native.image import Caveats
from hacfg.native.releases import Releases
from hacfg.output.listing import ListedFolder, Manifest
from hacfg.slurm.tables import RELEASES as SLURM_RELEASES

_MAX_NAMED = 20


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
    unread: tuple[str, ...]  # a sentence for each file or include that could not be read
    htcondor_version: Version | None  # the targets, if they were asked for
    slurm_version: Version | None

    @cached_property
    def lint_findings(self) -> list[Diagnostic]:
        """For the releases asked for. Most imports never need them, and the rules take long."""
        deployment, report = self.deployment, Report()
        targets = self.htcondor_version, self.slurm_version
        if any(targets):
            images = [with_versions(group.image, *targets) for group in deployment.groups]
            deployment = Deployment.of(images, None, deployment.caveats, report)
        check_deployment(deployment, report)
        return [*self.read_errors, *report]


def read(
    paths: Sequence[Path], site_file: Path, htcondor: str | None, slurm: str | None
) -> Originals:
    """Raises OSError for a path with nothing to import."""
    report, caveats = Report(), Caveats()
    discovery = Discovery(report, caveats)
    deployment = Deployment.of(discovery.images(paths), None, caveats, report)
    discovery.note_unread()
    listed = discovery.manifests.get(paths[0].resolve()) if len(paths) == 1 else None
    folders = listed.folders.values() if listed else ()
    secrets = tuple(secret.path for folder in folders for secret in folder.secrets)
    targets = _target(htcondor, HTCONDOR_RELEASES), _target(slurm, SLURM_RELEASES)
    read_errors = without_secrets_of(deployment, list(report))
    _refuse_if_cut_short(read_errors)
    return Originals(
        paths=paths,
        inputs=discovery.files_read,
        site_file=site_file,
        deployment=deployment,
        manifest=listed,
        read_errors=read_errors,
        passwords=Passwords(deployment),
        unread=tuple(what for what in caveats.skipped if not what.startswith(secrets)),
        htcondor_version=targets[0],
        slurm_version=targets[1],
    )


def _refuse_if_cut_short(errors: Iterable[Diagnostic]) -> None:
    """What lies beyond a limit was not read, and the site would silently lack it."""
    for error in errors:
        if error.rule == Code.OVER_LIMIT:
            location = ":".join(str(part) for part in (error.file, error.line) if part)
            raise CannotImport(f"{location}: {error.message}", error.help or "see docs/limits.md")


def _target(text: str | None, releases: Releases) -> Version | None:
    try:
        version = Version.parse(text) if text else None
    except ValueError as reason:
        raise CannotImport(str(reason), f"use {releases.summary}") from None
    if version and not releases.supported([version], Report()):
        message = f"hacfg cannot build for {releases.catalog.product} {version}"
        raise CannotImport(message, f"name the release that you will run: {releases.summary}")
    return version


def note_files_beside(whose: str, folders: Iterable[Path], files: Originals, draft: Draft) -> None:
    """Names what nothing read in these folders, such as job_submit.lua."""
    known = {*files.inputs, files.site_file}
    others = sorted(
        {
            f"{entry.name}/" if entry.is_dir() else entry.name
            for folder in folders
            for entry in entries(folder)
            if not known.intersection([entry, *entries(entry)]) and entry.name[0] != "."
        }
    )
    if others:
        more = len(others) - _MAX_NAMED
        named = in_words([*others[:_MAX_NAMED], f"{more} more"] if more > 0 else others)
        draft.note(
            f"not imported, from beside {whose}'s files: {named}. A `file` block installs one, "
            "and a `secret` block a key or a password"
        )


def draft_from(listed: Manifest) -> Draft:
    """All that a manifest tells of the topology."""
    draft = Draft(name=listed.site)
    for user in listed.users:
        draft.add_user(user.name, user.uid, user.gid)
    for folder in listed.folders.values():
        hosts = {name: draft.host(name) for name in folder.member_names}
        for name, host in hosts.items():
            host.role, host.address = folder.role, folder.addresses.get(name)
            host.is_dynamic = name == folder.role and name not in folder.hosts[:1]
        for system, names in _hosts_by(folder, "systems").items():
            for name in names:
                hosts[name].facts["os"] = system
        for release, names in _hosts_by(folder, "munge_versions").items():
            others = {name for name, each in SYSTEMS.items() if str(each.munge) != release}
            for name in (each for each in names if hosts[each].facts.get("os") in others):
                hosts[name].facts["munge_version"] = literals.string(release)
    return draft


def add_releases(listed: Manifest, scheduler: str, usual: Version, draft: Draft) -> None:
    """Gives a host its own release of a scheduler, where that is not the usual one."""
    for folder in listed.folders.values():
        for release, names in _hosts_by(folder, f"{scheduler}_versions").items():
            for name in names if release != str(usual) else ():
                draft.host(name).facts[f"{scheduler}_version"] = literals.string(release)


def _hosts_by(folder: ListedFolder, key: str) -> dict[str, list[str]]:
    """A folder's hosts by their value in one of its lists, such as `systems`."""
    values = [each.name if isinstance(each, System) else str(each) for each in getattr(folder, key)]
    if values and (mixed := folder.mixed.get(key)):
        return grouped_by(folder.member_names, lambda name: mixed.get(name, values[0]))
    return {values[0]: list(folder.member_names)} if values else {}
