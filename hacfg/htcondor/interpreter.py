"""Carries out the statements of config files, for one daemon. Runs no program."""

from __future__ import annotations

import posixpath
import re
from functools import cache, lru_cache

from attrs import Factory, define, evolve, frozen

from hacfg.diagnostics import (
    NOWHERE,
    Code,
    Diagnostic,
    Report,
    Severity,
    Source,
    Span,
    did_you_mean,
    error,
)
from hacfg.diagnostics.limits import Budget, OverLimit
from hacfg.htcondor import defaults, metaknobs
from hacfg.htcondor.conditions import BadCondition, Branches, holds, template_nesting
from hacfg.htcondor.definitions import (
    APPEND,
    APPENDS_SINCE,
    Decision,
    Definition,
    Entry,
    Gap,
    Macros,
    Origin,
)
from hacfg.htcondor.macros import REFERENCE, TEMPLATE, Allowance, Expander, Expansion, splice
from hacfg.htcondor.names import CATALOG
from hacfg.htcondor.read import Assignment, Branch, Directive, Statement, Unreadable, statements_of
from hacfg.htcondor.unrecorded import stands_for
from hacfg.model.version import Version
from hacfg.native import limits
from hacfg.native.lookalikes import lookalike_warnings
from hacfg.syntax.tree import Text, Word

STOPS = "no HTCondor daemon or command will start"

_INCLUDE = re.compile(r"(ifexists?\b)?\s*(?:(command|output)(?:\s+into\s+(\S+).*|\s.*)?)?")
DUMP_HEADING = "# Configuration from machine:"  # the first line of `condor_config_val -dump`
_TEMPLATE_LINE = re.compile(r"\{[{%#]|<%")
_DEEPEST = 20
_CONFIG = "HTCondor's config"
_FAULTY = "a line that HTCondor refuses"


@frozen
class StatementContext:
    """Where the statements being run come from, and how certain it is that they run."""

    origin: Origin
    certain: bool = True
    files: tuple[str, ...] = ()  # that are being read
    metaknob: str | None = None
    line: Span | None = None  # stands for every span, where the text is not the user's
    per_release: bool = False  # under a test of a version that is only inferred
    conditions: tuple[str, ...] = ()  # the undecided ones

    def within(
        self, certain: bool | None, per_release: bool, conditions: tuple[str, ...] = ()
    ) -> StatementContext:
        if certain and not per_release:
            return self
        certain, per_release = self.certain and bool(certain), self.per_release or per_release
        conditions = (*self.conditions, *conditions)
        return evolve(self, certain=certain, per_release=per_release, conditions=conditions)


@lru_cache(maxsize=512)
def _metaknob_source(metaknob: metaknobs.Metaknob, arguments: str, release: str) -> Source:
    """One object for every host, so that its text is parsed once."""
    return Source("", metaknob.config(metaknobs.Arguments(arguments, Version(release))))


@define
class Interpreter:
    macros: Macros
    report: Report
    prefixes: tuple[str, ...] = ()
    definitions: list[Definition] = Factory(list)
    sources: dict[str, Source] = Factory(dict)  # the user's, by path
    metaknobs: list[str] = Factory(list)  # that the user's files name
    unseen: list[str] = Factory(list)
    gaps: list[Gap] = Factory(list)  # those, and the lines that would stop a daemon
    drop_in: str | None = None  # the name of the packaged one, if it was assumed
    varies: bool = False  # another daemon might get other values from the same files
    allowance: Allowance = Factory(Allowance)
    _at: Span = NOWHERE  # the user's line that is being carried out
    _reading: limits.ReadBudget = Factory(
        lambda: limits.ReadBudget(_CONFIG, limits.HTCONDOR_FILES, limits.HTCONDOR_LINES)
    )
    _statements: Budget = Factory(
        lambda: limits.budget(_CONFIG, limits.HTCONDOR_LINES, "statements")
    )
    _errors: Budget = Factory(
        lambda: limits.budget(_CONFIG, limits.UNREADABLE_LINES, "lines that would stop it")
    )

    def expander(self) -> Expander:
        return Expander(self.macros, self.prefixes, self.allowance)

    def check_allowance(self, span: Span) -> None:
        if self.allowance.excess:
            fix = "look for macros that double, or that form a long chain"
            raise OverLimit(self.allowance.excess, span, fix)

    def give_up(self, refusal: OverLimit) -> None:
        """Leaves every value unknown, so that no rule spends time on it or relies on it."""
        self.report.add(refusal.diagnostic)
        self.varies = self.macros.whole = False
        self.definitions, self.sources = [], {}
        self.gaps = [Gap("the whole config", refusal.diagnostic.message, (), 0)]
        for entry in list(self.macros.entries.values()):
            self.macros.assign(Entry(entry.name, "", certain=False))

    def expand(self, text: str) -> Expansion:
        expander = self.expander()
        expansion = expander.expand(text)
        self.check_allowance(self._at)
        self.varies |= any(map(self.macros.varies, expander.asked))
        return evolve(expansion, resolved=expansion.resolved and not expander.unseen())

    def out_of_sight(self, subject: str, what: str, conditions: tuple[str, ...] = ()) -> None:
        self.macros.whole = False
        self.unseen.append(what)
        self._note_gap(subject, f"hacfg cannot see {what}", conditions)

    def _note_gap(self, subject: str, reason: str, conditions: tuple[str, ...]) -> None:
        self.gaps.append(Gap(subject, reason, conditions, len(self.definitions)))

    def fail(self, finding: Diagnostic, context: StatementContext, sure: bool = True) -> None:
        if context.origin is not Origin.PACKAGE:
            sure = sure and context.certain and not context.per_release
            severity = finding.severity if sure else Severity.WARNING
            span = context.line or finding.span
            self._errors.spend(1, span)
            self._note_gap(_FAULTY, finding.message, context.conditions)
            self.report.add(evolve(finding, severity=severity, span=span, consequence=STOPS))

    def read(self, path: str, context: StatementContext, asked_at: Span | None = None) -> None:
        """Reads a file. If it must exist, `asked_at` is the line that names it."""
        files, absolute = self.macros.image.files, path.startswith("/")
        path = posixpath.normpath("/" + path.lstrip("/")) if absolute else path
        source = files.read(path) if absolute else None
        if path in context.files or len(context.files) >= _DEEPEST:
            how = "without end" if path in context.files else f"more than {_DEEPEST} files deep"
            message = f"includes nest {how} at {path}"
            fix = "take this `include` out"
            self.fail(error(Code.CYCLE, message, asked_at or NOWHERE, help=fix), context)
        elif source:
            self._reading.spend(source, asked_at)
            self.allowance.longest += len(source.text)
            self.sources[path] = source
            inner = evolve(context, origin=Origin.FILE, files=(*context.files, path), line=None)
            self.run(source, inner)
        elif path == "/dev/null":
            return
        elif not (absolute and files.shows(path)) or path in self.macros.image.provided:
            subject = path if asked_at else f"{path}, if it exists"
            what = f"what {path} sets, which is not among the files"
            self.out_of_sight(subject, what, context.conditions)
        elif asked_at:
            fix = "create it, or make it optional: `include ifexist : …` for an include, "
            fix += "`REQUIRE_LOCAL_CONFIG_FILE = false` for LOCAL_CONFIG_FILE"
            message = f"{path} is missing"
            self.fail(error(Code.UNREADABLE_FILE, message, asked_at, help=fix), context)

    def run(self, source: Source, context: StatementContext) -> None:
        branches, templates = Branches(), 0
        is_template = cache(lambda: bool(TEMPLATE.search(source.text)))
        for statement in self._statements_of(source):
            is_reached = branches.active and not templates
            here = context.within(is_reached, branches.per_release, branches.conditions)
            if isinstance(statement, Branch):
                around = context.within(not templates, branches.per_release)
                self._branch(statement, branches, around)
            elif isinstance(statement, Unreadable) and statement.always:
                self.fail(statement.finding, context, sure=not is_template())
            elif branches.active is False:
                continue
            elif isinstance(statement, Assignment):
                self._assign(statement, here)
            elif isinstance(statement, Directive):
                self._direct(statement, here)
            elif templates or _TEMPLATE_LINE.search(statement.line.text):
                self.out_of_sight("a template", f"what the template in {source.name} renders to")
                templates = max(templates + template_nesting(statement.line.text), 0)
            else:
                self.fail(statement.finding, here)

    def _statements_of(self, source: Source) -> tuple[Statement | Unreadable, ...]:
        """Charges them to the budget."""
        statements = statements_of(source)
        self._statements.spend(len(statements) + 1, self._at)
        return statements

    def _branch(self, branch: Branch, branches: Branches, context: StatementContext) -> None:
        guessed = self.macros.image.htcondor_version is None
        branches.follow(
            branch.keyword.text.lower(),
            branch.condition.text,
            lambda reached: self._holds(branch.condition, context.within(reached, False)),
            per_release=guessed and "version" in branch.condition.text.lower(),
        )

    def _holds(self, condition: Text, context: StatementContext) -> bool | None:
        expander = self.expander()
        try:
            truth = holds(condition.text, expander, self.macros)
        except BadCondition as bad:
            message = f"HTCondor cannot take `{str(bad)[:60]}` as a condition"
            fix = "`if` takes a boolean, a number, `defined NAME` or `version >= 24.0`; "
            fix += "put anything more into a macro, and test `$INT(NAME)`"
            self.fail(error(Code.SYNTAX_ERROR, message, condition.span, help=fix), context)
            truth = None
        if truth is not None and context.origin is Origin.FILE and context.certain:
            names = frozenset(expander.asked)
            self.macros.decisions.append(Decision(condition, truth, names, len(self.definitions)))
        self.varies |= any(map(self.macros.varies, expander.asked))
        self.check_allowance(context.line or condition.span)
        return truth

    def _assign(self, assignment: Assignment, context: StatementContext) -> None:
        self._at = context.line or assignment.name.span
        name, raw = self._name(assignment, context), assignment.value
        if not name:
            return
        if assignment.junk and TEMPLATE.search(assignment.junk):
            what = f"what the template in {raw.span.source.name} renders to"
            self.out_of_sight("a template", what)
            return
        if context.origin is Origin.FILE and not raw.text.isascii():
            self.report.extend(lookalike_warnings(name.text, raw.text, raw.span))
        key = name.text.upper()
        # PREFIX.X is read only by a daemon with that prefix, for which $(X) is the name itself.
        prefix, _, plain = key.partition(".")
        prefixes = (prefix, *self.prefixes) if plain else self.prefixes
        text, own, certain = self._appended(assignment, key), {key, plain or key}, context.certain
        if raw.span.source.text.startswith(DUMP_HEADING):  # it spells out the built-in expressions
            built_in = self.macros.find(key)
            text = built_in.text if built_in and stands_for(built_in.text, text) else text
        found = REFERENCE.finditer(text) if "$" in text else ()
        named = {(each["name"] or "").upper() for each in found}
        self.varies |= plain in named and self.macros.varies(plain)
        if named & own or "$F" in text:
            text, sure = self._spliced(text, key, own, prefixes)
            certain &= sure
        definition = Definition(
            Word(name.text, context.line) if context.line else name,
            Text(raw.text, context.line, raw.long) if context.line else raw,
            context.origin,
            context.metaknob,
            assignment.junk + (" " if assignment.junk[-1:].isalnum() else "") + assignment.sign,
            extends=bool(named & own),
            certain=context.certain,
            conditions=context.conditions,
            per_release=context.per_release,
        )
        self.definitions.append(definition)
        self.macros.assign(Entry(name.text, text, definition, certain))

    def _spliced(
        self, text: str, key: str, own: set[str], prefixes: tuple[str, ...]
    ) -> tuple[str, bool]:
        find = self.macros.find
        text, certain = splice(text, own, lambda it: find(it.upper(), prefixes), self.allowance)
        replaced = self.macros.entries.get(key)
        self.allowance.grants(max(len(text) - len(replaced.text if replaced else ""), 0), 0)
        self.check_allowance(self._at)
        return text, certain

    def _name(self, assignment: Assignment, context: StatementContext) -> Word | None:
        name = assignment.name
        if "$" not in name.text:
            return name
        if metaknob := context.metaknob:
            message = f"`use {metaknob}` builds a name from an argument that has a macro in it"
            fix = "write the argument's value in place of the macro"
            self.fail(error(Code.INVALID_VALUE, message, name.span, help=fix), context)
            return None
        expansion = self.expand(name.text)
        if not expansion.certain:
            line = f"{name.text} = {assignment.value.text}"
            self.out_of_sight(line, f"which option `{name.text}` names", context.conditions)
        elif re.fullmatch(r"[\w./]+", expansion.text, re.ASCII):
            return Word(expansion.text, name.span)
        else:
            message = f"`{name.text}` expands to `{expansion.text[:60]}`, which is not a name"
            fix = "a name has letters, digits, `_` and dots"
            self.fail(error(Code.SYNTAX_ERROR, message, name.span, help=fix), context)
        return None

    def _appended(self, assignment: Assignment, key: str) -> str:
        """The value, with `+=` spelt as a reference to the name itself."""
        text = assignment.value.text
        if not (APPEND.fullmatch(assignment.junk) and self.macros.version.at_least(APPENDS_SINCE)):
            return text
        before, joiner = self.macros.find(key, self.prefixes), assignment.junk[1:] or " "
        joiner = f" {joiner} " if len(joiner) > 1 else joiner
        return f"$({key}){joiner}{text}" if before and before.text else text

    def _direct(self, directive: Directive, context: StatementContext) -> None:
        keyword, argument = directive.keyword.text.lower(), directive.argument
        span = directive.keyword.span.to(argument.span)
        self._at = context.line or span
        if keyword == "use":
            self._use(directive, evolve(context, line=context.line or span))
        elif keyword == "include":
            self._include(directive, context)
        elif keyword == "error" and context.certain:
            message = f"the config has an `error` line: {self.expand(argument.text).text[:200]}"
            fix = "follow its message, or remove the line"
            self.fail(error(Code.INVALID_VALUE, message, span, help=fix), context)
        elif keyword == "error":
            self._note_gap(
                "an `error` line", "it stops HTCondor where it is reached", context.conditions
            )

    def _include(self, directive: Directive, context: StatementContext) -> None:
        form, span = _INCLUDE.fullmatch(directive.qualifier), directive.argument.span
        if not form:
            message = f"`include` does not know `{directive.qualifier}`"
            fix = "write `include : FILE` or `include ifexist : FILE`"
            self.fail(error(Code.SYNTAX_ERROR, message, directive.keyword.span, help=fix), context)
            return
        path = self.expand(form[3] or directive.argument.text)
        cached = form[3] and path.certain and self.macros.image.files.read(path.text)
        if not cached and (form[2] or path.text.rstrip().endswith("|")):
            where = f"{span.source.name}:{span.position[0]}"
            command = self.expand(directive.argument.text).text.rstrip("| ")
            what = f"what the program at {where} sets: hacfg runs none"
            self.out_of_sight(f"the output of {command}", what, context.conditions)
        elif not path.certain:
            what = f"what {path.text} sets, as it is not known which file that is"
            self.out_of_sight(directive.argument.text, what, context.conditions)
        elif path.text or not form[1]:
            self.read(path.text, context, None if form[1] else span)

    def _use(self, directive: Directive, context: StatementContext) -> None:
        category, names = self.expand(directive.qualifier), directive.argument.text
        if not category.certain or TEMPLATE.search(names):
            line = f"use {directive.qualifier} : {names}"
            self.out_of_sight(line, f"what `{line}` sets", context.conditions)
            return
        for called, arguments in metaknobs.calls(names):
            name = f"{category.text}:{called}"
            if context.origin is Origin.FILE:
                self.metaknobs.append(name)
            self.use(name, arguments, context)

    def use(self, name: str, arguments: str, context: StatementContext) -> None:
        metaknob = defaults.metaknob(name, self.macros.version)
        if metaknob is None:
            metaknob = defaults.nearest_metaknob(name, self.macros.version)
            given = self.macros.image.htcondor_version
            newer = given and not CATALOG.newest.at_least(".".join(map(str, given.series)))
            sure = bool(given and given.at_least("8.2")) if metaknob else not newer
            if not self.macros.image.generated:  # a site's own check has said so
                self.fail(self._no_metaknob(name, metaknob is not None), context, sure)
        if metaknob is None:
            # What was meant is unknown, so later findings must not be certain.
            self.macros.whole = False
            self._note_gap(f"use {name}({arguments})", "hacfg does not know it", context.conditions)
            return
        origin = Origin.METAKNOB if context.origin is Origin.FILE else context.origin
        written, version = context.metaknob or name, self.macros.version
        inner = evolve(context, origin=origin, metaknob=written)
        if not metaknobs.Arguments(arguments, version).has(metaknob.needs):
            message = f"`use {written}` lacks an argument"
            fix = f"`condor_config_val use {written}` shows what it takes"
            self.fail(error(Code.INVALID_VALUE, message, NOWHERE, help=fix), inner)
        self.run(_metaknob_source(metaknob, arguments, version.text), inner)

    def _no_metaknob(self, name: str, elsewhere: bool) -> Diagnostic:
        table, version = CATALOG.table("metaknobs"), self.macros.version
        known = [each for each in table if defaults.metaknob(each, version) is not None]
        fix = did_you_mean(name, known, "`condor_config_val use ROLE` lists some")
        message = f"`{name}` is not a metaknob"
        if elsewhere:
            spec = table.get(name)
            early = spec and spec.since and not version.at_least(spec.since)
            message = f"HTCondor {version} has no metaknob `{name}`"
            message += f": it is new in {spec.since}" if spec and early else ""
        return error(Code.UNKNOWN_OPTION, message, NOWHERE, help=fix, option=name)
