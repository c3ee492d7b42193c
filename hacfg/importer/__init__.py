"""Turns the files that a site runs today into a site file that builds to the same."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from hacfg.checks.waivers import is_fatal
from hacfg.diagnostics import Code, Diagnostic, Severity
from hacfg.diagnostics.secrecy import masked
from hacfg.importer import originals
from hacfg.importer.attempt import Attempt, Part
from hacfg.importer.document import Block, Comment, Item, Setting, prose
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor import HTCondorImport
from hacfg.importer.leftovers import unplaced_comments
from hacfg.importer.munge import MungeImport
from hacfg.importer.slurm import SlurmImport
from hacfg.importer.topology import Topology
from hacfg.importer.waivers import Waivers
from hacfg.plan import Plan

_MOST_ATTEMPTS = 40


@frozen(kw_only=True)
class Imported:
    text: str
    builds: bool
    findings: tuple[Diagnostic, ...]  # that the site still gets
    waived: list[Diagnostic]
    assumptions: list[str]
    notes: list[str]
    plan: Plan | None  # from the files to the site; None if it does not build
    inputs: frozenset[Path]  # every file that was read
    copies: dict[Path, Path]  # files that the site needs beside it, and their originals


def import_site(
    paths: Sequence[Path], name: str, htcondor: str | None = None, slurm: str | None = None
) -> Imported:
    """`name` is the path of the site's file. Raises CannotImport, or OSError for a path."""
    files = originals.read(paths, Path(name), htcondor, slurm)
    draft = originals.draft_from(files.manifest) if files.manifest else Draft()
    parts: list[Part] = []
    if files.deployment.slurm:
        parts.append(SlurmImport(files, draft))
    if files.deployment.htcondor:
        parts.append(HTCondorImport(files, draft))
    if not parts:
        fix = "give slurm.conf or HTCondor's files too"
        raise originals.CannotImport("munge's options alone do not describe a site", fix)
    parts.append(MungeImport(files, draft))
    topology = Topology(draft)
    schedulers = [item for part in parts for item in part.blocks(topology)]
    for unread in files.unread:
        draft.note(f"not imported: {unread}")

    site = Block("", [*topology.items(), *schedulers])
    waivers = Waivers(files.faults, draft.excuses)

    def attempt() -> Attempt:
        return Attempt(Block("", [*site.items, *waivers.blocks(), *_closing(draft)]), paths, name)

    for _ in range(_MOST_ATTEMPTS):
        last = attempt()
        if _fall_back(site, last, draft) or waivers.add(last):
            continue
        if not any([part.mend(last) for part in parts]):  # noqa: C419 - each has its turn
            break
        waivers.clear()  # what was mended may need none
    site.items += unplaced_comments(files, attempt().text)
    last = evolve(attempt(), is_final=bool(last.compiled.site))
    has_secret = any(each.rule == Code.SECRET_IN_FILE for each in last.compiled.findings)
    return Imported(
        text=masked(last.text) if has_secret else last.text,
        builds=last.builds,
        findings=last.compiled.findings,
        waived=waivers.findings,
        assumptions=draft.assumptions,
        notes=draft.notes,
        plan=last.plan if last.builds else None,
        inputs=files.inputs,
        copies=draft.copies,
    )


def _fall_back(site: Block, attempt: Attempt, draft: Draft) -> bool:
    """Puts a plainer form in the place of each statement that the compiler refuses."""
    refused: dict[Item, Item] = {}
    for finding in attempt.compiled.findings:
        item = attempt.item_at(finding)
        if item and item.fallback and finding.severity is Severity.ERROR:
            is_misspelt = finding.rule == Code.INVALID_VALUE and isinstance(item.fallback, Setting)
            if is_fatal(finding) or is_misspelt:
                refused[item] = item.fallback
    for item, plainer in refused.items():
        if isinstance(plainer, Comment):
            draft.note(" ".join(plainer.comments))
        plainer.comments = [*item.comments, *plainer.comments]
    site.replace_all(refused)
    return bool(refused)


def _closing(draft: Draft) -> list[Item]:
    if not draft.assumptions:
        return []
    lines = ["The imported files could not tell these. Check each, and delete its ASSUMED mark."]
    for assumption in draft.assumptions:
        first, *rest = prose(assumption)
        lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return [Comment(comments=lines)]
