"""Turns the files that a site runs today into a site file that builds to the same.

Each scheduler drafts its `blocks`. Its `reconcile` then edits them where a trial build differs
from the files, and returns whether it did.
"""

from collections.abc import Sequence
from itertools import chain

from attrs import frozen

from hacfg.checks.waivers import is_fatal
from hacfg.compiler import passes
from hacfg.diagnostics import Code, Diagnostic, Severity
from hacfg.diagnostics.secrecy import masked
from hacfg.importer import interfaces, originals
from hacfg.importer.attachments import Attachment, Attachments
from hacfg.importer.attempt import Attempt
from hacfg.importer.companions import Companions
from hacfg.importer.document import Block, Comment, Setting, laid_out
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor import HTCondorImport
from hacfg.importer.munge import MungeImport
from hacfg.importer.originals import Originals
from hacfg.importer.slurm import SlurmImport
from hacfg.importer.tables import Loop
from hacfg.importer.topology import Topology
from hacfg.importer.unplaced_comments import commented_statements, unplaced_comments
from hacfg.importer.waivers import Waivers, listed
from hacfg.plan import Plan

_MAX_ATTEMPTS = 40
_ASSUMED = "The imported files could not tell these. Check each, and delete its ASSUMED mark."


@frozen(kw_only=True)
class Imported:
    text: str
    attachments: dict[str, Attachment]  # by their paths from the site's folder
    builds: bool
    findings: tuple[Diagnostic, ...]  # that the site still gets
    waived: list[Diagnostic]  # the errors
    faults: list[str]  # that `allow` blocks waive
    other_faults: list[str]  # that `lint` finds in the files
    assumptions: list[str]
    notes: list[str]
    plan: Plan | None  # from the files to the site; None if it does not build


class Importer:
    """Making one drafts the site. Nothing here writes to the disk."""

    def __init__(self, files: Originals, *, has_folder: bool = True) -> None:
        """Without a folder, the site goes to standard output, and so gets no tables."""
        self._files = files
        self.draft = draft = originals.draft_from(files.manifest) if files.manifest else Draft()
        draft.attachments = Attachments(files.site_file, has_folder)
        if files.manifest:
            interfaces.add_listed(files.manifest, draft)
        self._schedulers: list[SlurmImport | HTCondorImport] = []  # each adds its hosts
        if files.deployment.slurm:
            self._schedulers.append(SlurmImport(files, draft))
        if files.deployment.htcondor:
            self._schedulers.append(HTCondorImport(files, draft))
        if not self._schedulers:
            fix = "give slurm.conf or HTCondor's files too"
            raise originals.CannotImport("munge's options alone do not describe a site", fix)
        self._munge = MungeImport(files, draft)
        topology = Topology(draft)
        parts = (*self._schedulers, self._munge)
        blocks = [item for part in parts for item in part.blocks(topology)]
        for borrowed in files.borrowed:
            draft.note(borrowed)
        for unread in files.unread:
            draft.note(f"not imported: {unread}")
        self._site = Block("", [*topology.items(), *blocks])
        self._loops = [item for item in self._site.walk() if isinstance(item, Loop)]
        self._companions = Companions(files, draft, topology)
        self._waivers = Waivers(files, draft.waiver_reasons)
        self._comments = list(commented_statements(files))
        self._last: Attempt | None = None

    def run(self) -> Imported:
        self._converge()
        last = self._attempt()
        findings = last.compiled.findings
        has_secret = any(each.rule == Code.SECRET_IN_FILE for each in findings)
        return Imported(
            text=masked(last.text) if has_secret else last.text,
            attachments=self.draft.attachments.files,
            builds=passes(findings),
            findings=findings,
            waived=[each for each in self._waivers.findings if each.severity is Severity.ERROR],
            faults=self._waivers.faults(),
            other_faults=self._waivers.other_faults(),
            assumptions=list(self.draft.assumptions),
            notes=list(self.draft.notes),
            plan=last.plan if passes(findings) else None,
        )

    def _converge(self) -> None:
        """Edits the site until it builds to the same as the files, or no edit is left to try."""
        waivers, matches = self._waivers, False
        for _ in range(_MAX_ATTEMPTS):
            attempt = self._attempt()
            if _fall_back(self._site, self._loops, attempt, self.draft):
                matches = False
            elif not attempt.compiled.deployment and waivers.add(attempt):
                continue  # an error stopped the compiler, and nothing can be compared yet
            elif not matches and any([each.reconcile(attempt) for each in self._schedulers]):  # noqa: C419
                waivers.clear()  # the edited site may need none
            elif companions := self._companions.blocks(attempt.compiled):
                self._site.items += companions
                waivers.clear()
            elif waivers.add(attempt):
                matches = bool(attempt.compiled.deployment)  # a waiver changes no built file
            elif self._munge.reconcile(attempt):  # last, as it needs a plan
                waivers.clear()
            else:
                return

    def _attempt(self) -> Attempt:
        """The site as it now stands. It is compiled again only if its text has changed."""
        assumptions = listed(_ASSUMED, self.draft.assumptions)
        body, ending = self._site.items, [*self._waivers.blocks(), *assumptions]
        lines = laid_out([*body, *ending])
        tabled = (f"# {text}" for loop in self._loops for text in loop.kept_comments)
        if unplaced := unplaced_comments(self._comments, chain((it for it, _ in lines), tabled)):
            lines = laid_out([*body, unplaced, *ending])
        if self._last and [line for line, _ in lines] == [line for line, _ in self._last.lines]:
            self._last.lines = lines  # the same text may now come from other items
        else:
            self._last = Attempt(lines, self._files, self.draft.attachments)
        return self._last


def _fall_back(site: Block, loops: Sequence[Loop], attempt: Attempt, draft: Draft) -> bool:
    """Puts a simpler form in the place of each statement that the compiler refuses."""
    errors = (each for each in attempt.compiled.findings if each.severity is Severity.ERROR)
    refusals = [
        (it, attempt.item_at(it)) for it in errors if is_fatal(it) or it.rule == Code.INVALID_VALUE
    ]
    if any([loop.give_up(refusals) for loop in loops]):  # noqa: C419
        return True
    refused = {
        item: item.fallback
        for finding, item in refusals
        if item and item.fallback and (is_fatal(finding) or isinstance(item.fallback, Setting))
    }
    for item, simpler in refused.items():
        if isinstance(simpler, Comment):
            draft.note(" ".join(simpler.comments))
        simpler.comments = [*item.comments, *simpler.comments]
    site.replace_all(refused)
    return bool(refused)
