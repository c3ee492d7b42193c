"""Loads a host's files as its daemons would, and records each statement."""

import posixpath
import re
import textwrap
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain, filterfalse

from attrs import evolve, frozen

from hacfg.diagnostics import Report, Source, Span, in_words, plural
from hacfg.diagnostics.secrecy import may_hold_secret, sounds_secret
from hacfg.htcondor import defaults, metaknobs
from hacfg.htcondor.definitions import APPEND, Macros, Origin
from hacfg.htcondor.interpreter import Interpreter, StatementContext
from hacfg.htcondor.order import Loader
from hacfg.htcondor.read import Assignment, Directive, Unreadable
from hacfg.htcondor.unrecorded import is_unrecorded
from hacfg.importer import comments
from hacfg.importer.draft import Draft
from hacfg.importer.htcondor.artefacts import Artefacts
from hacfg.importer.htcondor.conditionals import (
    Conditional,
    Node,
    names_assigned,
    native_lines,
    nested,
    start_of,
)
from hacfg.importer.htcondor.statements import Form, Statement, remark
from hacfg.importer.originals import CannotImport
from hacfg.importer.passwords import Passwords
from hacfg.model.version import Version
from hacfg.native.image import Caveats, Image
from hacfg.syntax.tree import Text


@frozen
class Transcript:
    statements: tuple[Statement, ...]
    macros: Macros  # as the last statement leaves them
    paths: frozenset[str]  # of the files that were read
    left_out: frozenset[str]  # names that a template or a dump assigns, and the site is not to
    repeated: frozenset[str]  # names to which a dump gives the value that they have anyway


def transcribe(image: Image, version: Version, passwords: Passwords, draft: Draft) -> Transcript:
    """Includes are read in, and an `if` with a constant condition is replaced by its branch."""
    whole = evolve(image, complete=True, htcondor_version=version, caveats=Caveats())
    recorder = _Recorder(Macros(whole, version, True), passwords, draft)
    Loader(recorder).load()
    if not recorder.sources and (findings := list(recorder.report)):  # the loader gave up
        fix = findings[-1].help or "`hacfg lint` shows the place"
        raise CannotImport(f"{image.name}: {findings[-1].message}", fix)
    if detected := sorted(recorder.detected):
        draft.note(f"left out, as HTCondor finds them out on each host: {in_words(detected)}")
    if recorder.repeated:
        lines = plural(len(recorder.repeated), "line")
        draft.note(f"left out: {lines} of a dump, with the defaults of HTCondor {version}")
    left_out = frozenset({*recorder.unfilled, *detected})
    statements, paths = tuple(recorder.statements), frozenset(recorder.sources)
    return Transcript(statements, recorder.macros, paths, left_out, frozenset(recorder.repeated))


class _Recorder(Interpreter):
    def __init__(self, macros: Macros, passwords: Passwords, draft: Draft) -> None:
        super().__init__(macros, Report())
        self.statements: list[Statement] = []
        self.unfilled: set[str] = set()  # these three are of lines that are left out
        self.detected: set[str] = set()
        self.repeated: set[str] = set()
        self._artefacts = cache(Artefacts.of)
        self._passwords, self._draft = passwords, draft
        self._seen_words: set[str] | None = None  # set while `_single_statement` runs
        self._lead: list[str] = []  # comments that wait for a statement
        self._after_gap = False
        self._texts_followed = 0

    def run(self, source: Source, context: StatementContext) -> None:
        if self._seen_words is not None:
            self._seen_words.update(re.findall(r"[\w.]+", source.text.upper()))
        if self._seen_words is not None or context.origin is Origin.PACKAGE:
            super().run(source, context)
        else:
            self._texts_followed += 1
            self._after_gap |= context.origin is Origin.FILE
            self._follow(nested(self._statements_of(source)), context)

    def use(self, name: str, arguments: str, context: StatementContext) -> None:
        call = f"{name}({arguments.strip()})" if arguments.strip() else name
        execute, version = partial(super().use, name, arguments, context), self.macros.version
        if self._seen_words is not None or context.origin is Origin.PACKAGE:
            execute()
        elif not (context.files or context.metaknob):  # by AUTO_USE_*, which is kept as an option
            self._single_statement(Form.USE, call, execute)
        elif defaults.metaknob(name, version) is None:
            is_known = defaults.nearest_metaknob(name, version) is not None
            outcome = "what it stood for is written out" if is_known else "it is left out"
            self._leave_out(f"HTCondor {version} has no `use {name}`: {outcome}")
            execute()
        elif name.upper().startswith("ROLE:"):  # its daemons become duties, and the rest stays
            execute()
        else:
            self._add(self._single_statement(Form.USE, call, execute))

    def _follow(self, nodes: Iterable[Node], context: StatementContext) -> None:
        for node in nodes:
            if context.origin is Origin.FILE:
                self._gather_comments(start_of(node), detached=not _in_root_file(context))
                if self._skips_artefact(node):
                    continue
            match node:
                case Assignment():
                    self._record_assignment(node, context)
                case Directive():
                    self._record_directive(node, context)
                case Conditional():
                    self._record_conditional(node, context)
                case Unreadable(line, finding):
                    is_risky = sounds_secret(line.text) or self._passwords.may_reveal(line.text)
                    quoted = [] if is_risky else [line.text]
                    self._leave_out(f"{_where(line.span)} is left out: {finding.message}", quoted)

    def _skips_artefact(self, node: Node) -> bool:
        artefacts = self._artefacts(start_of(node).source)
        if artefacts.is_unfilled(node):
            self._leave_unfilled(node)
        elif not isinstance(node, Assignment):
            return False
        elif artefacts.is_detected(key := node.name.text.upper()):
            self.detected.add(key)
        elif artefacts.repeats_default(node, self.macros):
            self.repeated.add(key)
            self._lead = []  # where a verbose dump says the value is from
        else:
            return False
        return True

    def _leave_unfilled(self, node: Node) -> None:
        self.unfilled.update(names_assigned([node]))
        lines = (
            [node.line.text]
            if isinstance(node, Unreadable)
            else native_lines([node], self._passwords)
        )
        quoted = [each for each in lines if not self._passwords.may_be_in(each)]
        where = _where(start_of(node))
        self._leave_out(f"{where} is left out, as a template has yet to fill it in", quoted)

    def _record_assignment(self, node: Assignment, context: StatementContext) -> None:
        count, text = len(self.definitions), self._appended(node, node.name.text.upper())
        self._assign(node, context)
        if len(self.definitions) == count:  # its name depends on the machine
            self._add(evolve(self._native(node, lambda: None), is_opaque=True))
            return
        name = self.definitions[-1].name.text
        if context.metaknob and is_unrecorded(text):
            self._leave_out(
                f"`use {context.metaknob}` also set {name}, to text that hacfg does not know: "
                f"`condor_config_val {name}` on a host that has the metaknob shows it"
            )
            return
        if APPEND.fullmatch(node.junk) and not self.macros.version.at_least("25.11"):
            self._leave_out(
                f"HTCondor {self.macros.version} reads `{name} {node.junk}=` at "
                f"{_where(node.name.span)} as a plain `=`, and so does this site"
            )
        is_multiline = node.value.long and text == node.value.text
        if is_multiline and not self._passwords.may_reveal(node.value.span.text):
            text = _as_laid_out(node.value)
        is_secret, in_root = self._passwords.is_assigned(name, text), _in_root_file(context)
        self._add(Statement(Form.OPTION, name, text, in_root_file=in_root, is_secret=is_secret))

    def _record_directive(self, node: Directive, context: StatementContext) -> None:
        keyword, words = node.keyword.text.lower(), node.argument.text
        names = [node.qualifier, *(name for name, _ in metaknobs.calls(words))]
        is_plain_use = keyword == "use" and not any(re.search(r"[${<]", each) for each in names)
        if is_plain_use and not may_hold_secret(words):
            self._direct(node, context)
        elif keyword != "include":
            self._add(self._native(node, lambda: self._direct(node, context)))
        elif not self._reads_a_file(node, context):
            self._add(evolve(self._native(node, lambda: None), is_opaque=True))

    def _reads_a_file(self, include: Directive, context: StatementContext) -> bool:
        count = self._texts_followed
        self._direct(include, context)
        return self._texts_followed > count

    def _record_conditional(self, node: Conditional, context: StatementContext) -> None:
        taken = None
        for arm in node.arms:
            self.varies = False
            truth = arm.head == "else" or self._holds(arm.branch.condition, context)
            if truth is None or self.varies:  # it depends on the machine, or on the daemon
                if self._artefacts(start_of(node).source).has_unfilled(node):
                    self._leave_unfilled(node)
                    return
                text = "\n".join([*native_lines([node], self._passwords), ""])
                self._add(self._native(node, lambda: self.run(Source("", text), context)))  # noqa: B023
                return
            if truth:
                taken = arm
                break
        if context.origin is Origin.FILE:
            others = (arm for arm in node.arms if arm is not taken and arm.body)
            unread = [*native_lines([Conditional(list(others))], self._passwords)][:-1]
            self._leave_out(
                f"`{node.arms[0].head}` at {_where(start_of(node))} has one answer for these files "
                f"on HTCondor {self.macros.version}, so only what applies is kept",
                unread,
            )
        self._follow(taken.body if taken else (), context)

    def _native(self, node: Node, execute: Callable[[], None]) -> Statement:
        text = "\n".join(native_lines([node], self._passwords))
        for line in re.findall(r"(?m)^\s*# (.*)", text):
            self._draft.note(f"left out at {_where(start_of(node))}: {line}")
        statement = self._single_statement(Form.NATIVE, text, execute)
        includes = bool(re.search(r"(?m)^\s*include\b[^=\n]*:", text))
        assigns = statement.assigns.union(names_assigned([node]))
        return evolve(statement, assigns=assigns, is_opaque=includes)

    def _single_statement(self, form: Form, text: str, execute: Callable[[], None]) -> Statement:
        """Runs `execute` without recording, and returns one statement for all that it assigns."""
        count, words = len(self.definitions), set(re.findall(r"[\w.]+", text.upper()))
        self._seen_words = words
        execute()
        self._seen_words = None
        assigned = {each.key for each in self.definitions[count:]}
        return Statement(form, "", text, frozenset(assigned), frozenset(words))

    def _gather_comments(self, start: Span, *, detached: bool) -> None:
        """For the next statement. `detached` takes in those that a blank line sets apart."""
        before = start.position[0] - 1
        self._after_gap |= bool(before) and start.source.line(before).strip()[:1] in ("", "#")
        blocks = comments.paragraphs_above(start) if detached else [comments.above(start)]
        own = (block for block in blocks if not any(map(comments.LEGAL.search, block)))
        self._lead += filterfalse(self._passwords.may_reveal, chain(*own))

    def _add(self, statement: Statement) -> None:
        lead, self._lead = self._lead, []
        self.statements.append(evolve(statement, comments=lead, begins_paragraph=self._after_gap))
        self._after_gap = False

    def _leave_out(self, sentence: str, quoted: Iterable[str] = ()) -> None:
        self._draft.note(sentence)
        self._add(remark(sentence, list(quoted)))


def _as_laid_out(value: Text) -> str:
    """A value of several lines, with the indents and comments that HTCondor drops."""
    lines = [line.rstrip().expandtabs(4) for line in value.span.text.split("\n")[1:-1]]
    kept = [line.strip() for line in lines if line.strip()[:1] not in ("", "#")]
    text = textwrap.dedent("\n".join(lines)).strip("\n")
    is_safe = all(line.isprintable() and line[-1:] != "\\" for line in lines)
    is_same = len(kept) > 1 and kept == value.text.split("\n")
    return text if is_same and is_safe and not may_hold_secret(text) else value.text


def _in_root_file(context: StatementContext) -> bool:
    return context.files == (defaults.ROOT_FILE,)


def _where(span: Span) -> str:
    return f"{posixpath.basename(span.source.name)}:{span.position[0]}"
