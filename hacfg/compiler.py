"""The flow from a site's text to its generated tree, and the Python API."""

import os
from pathlib import Path

from attrs import evolve, frozen

from hacfg.diagnostics import Code, Diagnostic, Report, Severity, Span, error
from hacfg.htcondor.lower import HTCondorLowering
from hacfg.model.site import Site
from hacfg.munge.lower import MungeLowering
from hacfg.native.companions import CompanionLowering
from hacfg.native.folders import folders_of
from hacfg.native.profile import Lowering
from hacfg.output import writer
from hacfg.output.survey import Survey
from hacfg.output.tree import Tree, assemble
from hacfg.resolve import resolve
from hacfg.rules.registry import all_rules
from hacfg.rules.waivers import Waivers
from hacfg.slurm.lower import SlurmLowering
from hacfg.syntax.files import read_source


@frozen
class Result:
    """What a run found and did. Paths are relative to `output`, and leave out the manifest."""

    diagnostics: tuple[Diagnostic, ...]
    ok: bool
    output: Path | None = None
    written: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    unchanged: tuple[str, ...] = ()


def check(site: str | os.PathLike[str], *, strict: bool = False) -> Result:
    """Checks a site and writes nothing. Raises OSError if its file cannot be opened."""
    findings, _ = _compile(Path(site))
    return Result(tuple(findings), _passes(findings, strict))


def build(
    site: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    check: bool = False,
    force: bool = False,
    strict: bool = False,
) -> Result:
    """Checks a site and, if it passes, writes its tree. With `check`, only compares the tree."""
    findings, tree = _compile(Path(site))
    if not tree or not _passes(findings, strict):
        return Result(tuple(findings), ok=False)
    report = Report()
    root = Path("generated", tree.site) if output is None else Path(output)
    with writer.locked(root, writing=not check):
        changes = Survey(root, tree, report, force=force).changes()
        if check:
            report.extend(changes.as_findings(root))
        result = Result((*findings, *report), _passes(list(report), strict), root)
        if check or not result.ok:
            return evolve(result, unchanged=tuple(changes.unchanged))
        writer.apply(root, tree, changes)
    done = (tuple(paths) for paths in (changes.write, changes.delete, changes.unchanged))
    return Result(result.diagnostics, True, root, *done)


def _compile(path: Path) -> tuple[list[Diagnostic], Tree | None]:
    report = Report()
    try:
        site = resolve(read_source(path), report)
    except RecursionError:
        message, fix = "brackets, blocks or names are nested too deeply", "flatten them"
        return [error(Code.CYCLE, message, Span.of_file(path), help=fix)], None
    if not site:
        return list(report), None
    topology_is_whole = _passes(list(report))
    lowerings = _lowerings(site, report)
    if topology_is_whole:
        report.extend(finding for rule in all_rules() for finding in rule.run(site))
    waivers = Waivers(site.allows)
    report.extend(waivers.misnamed())
    if not _passes(findings := waivers.remaining(report)):
        return findings, None
    tree = assemble(site, folders_of(site, lowerings), report)
    report.extend(waivers.unused())
    findings = waivers.remaining(report)
    return findings, tree if _passes(findings) else None


def _lowerings(site: Site, report: Report) -> list[Lowering]:
    """In the order in which their services start. A scheduler checks its options as it is made."""
    lowerings: list[Lowering] = [MungeLowering(site)]
    if site.slurm:
        lowerings.append(SlurmLowering(site, site.slurm, report))
    if site.htcondor:
        lowerings.append(HTCondorLowering(site, site.htcondor, report))
    return [*lowerings, CompanionLowering(site)]


def _passes(findings: list[Diagnostic], strict: bool = False) -> bool:
    failing = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
    return not any(finding.severity in failing for finding in findings)
