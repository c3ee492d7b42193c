"""The flow from a site's text to its generated tree."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, field, frozen

from hacfg.checks.companions import companion_findings
from hacfg.checks.entry_points import entry_point_findings
from hacfg.checks.secrets import (
    companions_named_as_secrets,
    secrets_in_macros,
    without_secrets_of,
)
from hacfg.checks.waivers import Waivers, is_fatal
from hacfg.deployment import Deployment
from hacfg.diagnostics import Code, Diagnostic, DiagnosticError, Report, Severity, Source, Span
from hacfg.diagnostics.folding import folded
from hacfg.diagnostics.limits import OverLimit
from hacfg.model.site import Site
from hacfg.munge.lower import MungeLowering
from hacfg.native.companions import CompanionLowering
from hacfg.native.configuration import Folder
from hacfg.native.folders import folders_of
from hacfg.native.image import Caveats
from hacfg.native.profile import Lowering
from hacfg.native.readback import Readback
from hacfg.native.render import render_all
from hacfg.native.secrets import SecretLowering
from hacfg.output.layout import clashes, folder_files
from hacfg.resolve import ranges, resolve
from hacfg.resolve.sandbox import Folders, SiteFile
from hacfg.rules.registry import file_findings, site_findings
from hacfg.slurm.served import with_served_files

if TYPE_CHECKING:
    from hacfg.output.tree import Tree


@frozen
class Result:
    """What a run found and did. Paths are relative to `output`, and leave out the manifest."""

    diagnostics: tuple[Diagnostic, ...] = field(converter=folded)
    ok: bool
    output: Path | None = None
    written: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    unchanged: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()


@frozen
class Compiled:
    """As far as a site got. Only one with no error may be written."""

    findings: tuple[Diagnostic, ...]
    site: Site | None = None
    folders: list[Folder] | None = None
    tree: "Tree | None" = None
    deployment: Deployment | None = None  # the effective configuration of each folder
    source: Source | None = None  # the site's first file


def check(
    site: str | os.PathLike[str], *, strict: bool = False, allow_read: Folders = ()
) -> Result:
    """Checks a site and writes nothing. Raises OSError if its file cannot be opened."""
    findings = compile_site(Path(site), allow_read, with_tree=False).findings
    return Result(findings, passes(findings, strict))


def build(
    site: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    check: bool = False,
    force: bool = False,
    strict: bool = False,
    allow_read: Folders = (),
) -> Result:
    """Checks a site and, if it passes, writes its tree. With `check`, only compares the tree."""
    from hacfg.output import writer
    from hacfg.output.diff import OutputDiff, symbolic_links_to

    compiled = compile_site(Path(site), allow_read)
    tree, report = compiled.tree, Report()
    if not tree or not passes(compiled.findings, strict):
        return Result(compiled.findings, ok=False)
    root = Path("generated", tree.site) if output is None else Path(output)
    if output is None and (links := symbolic_links_to(root)):
        return Result((*compiled.findings, *links), ok=False)
    with writer.locked(root, writing=not check):
        changes = OutputDiff(root, tree, report, force=force).changes()
        if check:
            report.extend(changes.as_findings(root))
        result = Result((*compiled.findings, *report), passes(report, strict), root)
        if result.ok and not check:
            writer.apply(root, tree, changes)
            result = evolve(result, written=tuple(changes.write), deleted=tuple(changes.delete))
    return evolve(result, unchanged=tuple(changes.unchanged))


def compile_site(path: Path, allow_read: Folders = (), *, with_tree: bool = True) -> Compiled:
    try:
        source = SiteFile.open(path, allow_read)
    except (DiagnosticError, OverLimit) as refusal:
        return Compiled((refusal.diagnostic,))
    return compile_source(source, with_tree=with_tree)


def compile_source(source: Source, *, with_tree: bool = True) -> Compiled:
    """The findings are the same without the tree, which takes long to assemble."""
    report, whole = Report(), Span.of_file(source.name)
    try:
        with ranges.counted_together():
            return evolve(_compile(source, report, with_tree), source=source)
    except OverLimit as passed:
        refusal = passed.diagnostic
    # Things that are each within their limit can still multiply.
    except RecursionError:
        message = "brackets, blocks and names are nested too deeply"
        refusal = OverLimit(message, whole, "flatten them").diagnostic
    except MemoryError:
        message = "the site needs more memory than there is"
        refusal = OverLimit(message, whole, "give hacfg more, or split the site").diagnostic
    return Compiled((*report, refusal))


def _compile(source: Source, report: Report, with_tree: bool) -> Compiled:
    site = resolve(source, report)
    if not site:
        return Compiled(tuple(report))
    topology_is_whole = passes(report)
    site = with_served_files(site)
    lowerings = _lowerings(site, report)
    waivers = Waivers(site.allows)
    report.extend(waivers.misnamed())
    if topology_is_whole:
        report.extend(site_findings(site))
    if any(map(is_fatal, report)):
        return Compiled(waivers.remaining(report))

    folders = folders_of(site, lowerings, lambda bare: _lowerings(bare, Report()))
    rendered = render_all(folders, site.name, report)
    report.extend(clashes(site, folders))
    # What would follow from a value that the site is told not to set is beside the point.
    if any(is_fatal(f) or f.rule == Code.DERIVED_OPTION for f in waivers.remaining(report)):
        return Compiled(waivers.remaining(report), site, folders)

    installed = folder_files(site, folders, rendered)
    said = {(found.rule, found.file, found.line) for found in report}  # a reader may agree
    deployment, checked = _check_output(site, folders, Readback(site, rendered))
    report.extend(f for f in checked if (f.rule, f.file, f.line) not in said)
    report.extend(companions_named_as_secrets(site, installed, deployment))
    report.extend(waivers.unused(report))
    tree = None
    if with_tree:  # it needs PyYAML and much else that a check can do without
        from hacfg.output.tree import assemble

        tree = assemble(site, folders, installed, deployment)
    findings = without_secrets_of(deployment, waivers.remaining(report))
    return Compiled(findings, site, folders, tree, deployment)


def _lowerings(site: Site, report: Report) -> list[Lowering]:
    """In the order in which their services start. A scheduler checks its options as it is made."""
    lowerings: list[Lowering] = [MungeLowering(site)]
    if site.slurm:
        from hacfg.slurm.lower import SlurmLowering

        slurm = SlurmLowering(site, site.slurm, report)
        lowerings = [MungeLowering(site, lambda: slurm.shares_key), slurm]
    if site.htcondor:
        from hacfg.htcondor.lower import HTCondorLowering

        lowerings.append(HTCondorLowering(site, site.htcondor, report))
    return [*lowerings, CompanionLowering(site), SecretLowering(site)]


def _check_output(
    site: Site, folders: list[Folder], readback: Readback
) -> tuple[Deployment, Iterator[Diagnostic]]:
    """The rules read the generated text, just as `lint` would."""
    report, caveats = Report(), Caveats()
    deployment = Deployment.of(list(readback.images(folders, caveats)), site, caveats, report)
    report.extend(file_findings(deployment))
    report.extend(entry_point_findings(group.image for group in deployment.groups))
    report.extend(companion_findings(site, deployment, report))
    report.extend(secrets_in_macros(deployment))
    return deployment, map(readback.relocate, report)


def passes(findings: Iterable[Diagnostic], strict: bool = False) -> bool:
    failing = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
    return not any(finding.severity in failing for finding in findings)
