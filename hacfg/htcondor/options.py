"""Checks the native part of an `htcondor` block: options, `define`, `use` and `verbatim`."""

import re
import textwrap
from collections.abc import Iterator

from attrs import evolve, frozen

from hacfg.diagnostics import Code, Label, Report, did_you_mean, error, in_words, warning
from hacfg.htcondor.conditions import version_test
from hacfg.htcondor.definitions import APPEND, APPENDS_SINCE
from hacfg.htcondor.derived import source_of
from hacfg.htcondor.exact_hosts import LONGER_NAMES, names_in
from hacfg.htcondor.host_lists import ADMITS_HOSTS, with_hosts_written_out
from hacfg.htcondor.names import CATALOG, RELEASES, Names
from hacfg.htcondor.own_macros import OWN_MACROS
from hacfg.htcondor.read import Assignment, Branch, Directive, read
from hacfg.htcondor.value_encoder import HTCondorValueEncoder
from hacfg.model.declaration import Verbatim
from hacfg.model.htcondor import HOST_BASED, HTCondor, HTCondorOn, Use
from hacfg.model.site import Site
from hacfg.model.version import Version
from hacfg.native.catalog import Spec
from hacfg.native.configuration import Passage
from hacfg.native.option_scope import OptionScope
from hacfg.native.value_encoder import Change
from hacfg.syntax.tree import Assign, Text, Word, items_of

_Written = Assign | Use | Verbatim
_Versions = tuple[Version, ...]
_MOST_SUGGESTIONS = 100  # each takes a search of the catalog


@frozen
class Statement:
    """One piece of the site's own configuration, and the `on` block that it stands in."""

    block: HTCondorOn | None
    body: Change | Passage
    names: frozenset[str]  # that it assigns, in upper case
    exact_hosts: tuple[str, ...] = ()  # that it admits by a pattern of hacfg's making


def check_options(site: Site, pool: HTCondor, report: Report) -> list[Statement]:
    checker = _Checker(site, pool, report)
    checker.check_methods()
    statements = [s for block, each in pool.flattened() for s in checker.statement(block, each)]
    _report_overridden(statements, checker)
    return statements


def refers_to_itself(change: Change) -> bool:
    text, start = " ".join(change.items or ()).upper(), f"$({change.name.upper()}"
    return change.appends or f"{start})" in text or f"{start}:" in text


def _exact_hosts(option: Assign, change: Change) -> tuple[str, ...]:
    if not ADMITS_HOSTS.fullmatch(change.name):
        return ()
    own = {item.text for item in items_of(option.value) if isinstance(item, Word | Text)}
    return tuple(names_in(item for item in change.items or () if item not in own))


class _Checker:
    def __init__(self, site: Site, pool: HTCondor, report: Report) -> None:
        self._site, self._pool, self._report = site, pool, report
        self._unknown = 0
        self._scopes: dict[HTCondorOn | None, OptionScope] = {}
        own = [it.key.text for _, it in pool.flattened() if isinstance(it, Assign) and it.defines]
        collectors = [f"COLLECTOR{n + 2}" for n in range(pool.collectors)]
        macros = [*own, *collectors, *OWN_MACROS, LONGER_NAMES]
        self._names = Names(macros, daemons=[*own, *collectors])
        RELEASES.supported([pool.version], report)

    def scope(self, block: HTCondorOn | None) -> OptionScope:
        if block not in self._scopes:
            hosts = self._pool.hosts if block is None else block.hosts & self._pool.hosts
            facts = self._site.facts_of(hosts)
            versions = [each.htcondor_version or self._pool.version for each in facts]
            known = RELEASES.supported(versions or [self._pool.version], self._report)
            self._scopes[block] = OptionScope(CATALOG, hosts, known, self._report)
        return self._scopes[block]

    def check_methods(self) -> None:
        scope, methods = self.scope(None), CATALOG.table("authentication-method")
        for word in self._pool.auth:
            if spec := methods.get(word.text):
                scope.check_lifetime(spec, word.span, "auth", Code.INVALID_VALUE)
            elif word.text.lower() != HOST_BASED:
                known = [name.lower() for name in methods if scope.knows(methods[name])]
                fix = did_you_mean(word.text, [*known, HOST_BASED], f"use {in_words(known, 'or')}")
                message = f"HTCondor has no authentication method `{word.text}`"
                scope.add_finding(error(Code.INVALID_VALUE, message, word.span, help=fix), "auth")
        if not self._pool.auth or (self._pool.host_based and len(self._pool.methods) > 1):
            message = "`auth` takes one or more methods, or `host_based` alone"
            fix = "write `auth = [fs, idtokens]`"
            self._report.add(error(Code.WRONG_TYPE, message, self._pool.at["auth"], help=fix))

    def statement(self, block: HTCondorOn | None, written: _Written) -> Iterator[Statement]:
        scope = self.scope(block)
        with self._report.recovering():
            if isinstance(written, Assign) and not written.is_option:
                scope.unknown_field(written.key, self._names.near(written.key.text))
            elif isinstance(written, Assign):
                change = self._option(written, scope)
                names = frozenset([change.name.upper()])
                yield Statement(block, change, names, _exact_hosts(written, change))
            elif isinstance(written, Use):
                line = self._use(written.metaknob, scope)
                yield Statement(block, Passage(line, written.metaknob.span), frozenset())
            else:
                names = frozenset(self._verbatim(written.text, scope))
                text = textwrap.dedent(written.text.text).strip()
                yield Statement(block, Passage(text, written.text.span), names)

    def _option(self, option: Assign, scope: OptionScope) -> Change:
        key = option.key
        spec = self._names.find(key.text)
        if not spec:
            fix = f"for a macro of your own, write `define {key.text} = …`"
            self._unknown += 1
            near = self._names.near(key.text) if self._unknown <= _MOST_SUGGESTIONS else ()
            scope.unknown(key, near, "an option of HTCondor's", fix)
            spec = Spec(name=key.text)
        elif option.defines and not scope.knows(spec):
            spec = Spec(name=key.text)  # the name is free in this release
        elif not option.unsets:
            scope.check_lifetime(spec, key.span, key.text, Code.UNKNOWN_OPTION)
        if spec.type == "list":
            value = with_hosts_written_out(key.text, option.value, self._site)
            option = evolve(option, value=value)
        change = HTCondorValueEncoder(scope).change(option, spec)
        if spec.type in ("list", "flags") and change.multiline and change.items:
            joined = re.sub(r"\s*\n\s*", " ", ", ".join(change.items))
            change = evolve(change, items=(joined,))
        elif spec.type not in (None, "expr", "script", "string") and not spec.expr:
            change = evolve(change, multiline=False)
        field = source_of(key.text, scope.hosts, self._pool)
        if field and not (spec.type == "list" and refers_to_itself(change)):
            scope.derived(key.text, key.span, field)
        return change

    def _use(self, metaknob: Text, scope: OptionScope) -> str:
        category, colon, rest = (part.strip() for part in metaknob.text.partition(":"))
        if metaknob.text and not (colon and rest and metaknob.text.isprintable()):
            fix = did_you_mean(metaknob.text, CATALOG.table("metaknobs"), 'write "CATEGORY:Name"')
            message = "a metaknob has a category and a name, on one line"
            self._report.add(error(Code.WRONG_TYPE, message, metaknob.span, help=fix))
        else:
            self._check_metaknobs(category, evolve(metaknob, text=rest), scope)
        return f"use {category} : {rest}"

    def _check_metaknobs(self, category: str, names: Text, scope: OptionScope) -> None:
        table, text = CATALOG.table("metaknobs"), names.text
        while (shorter := re.sub(r"\([^()]*\)", "", text)) != text:  # arguments
            text = shorter
        for name in re.findall(r"[^,\s]+", text):
            key = Word(f"{category}:{name}", names.span)
            if "$" in key.text:
                continue
            if spec := table.get(key.text):
                scope.check_lifetime(spec, key.span, key.text, Code.UNKNOWN_OPTION)
            else:
                scope.unknown(key, table, "a metaknob", "`condor_config_val use ROLE` lists some")
            if spec and category.upper() == "ROLE":
                scope.derived("DAEMON_LIST", key.span, "`managers`, `submit` and `execute`")

    def _verbatim(self, text: Text, scope: OptionScope) -> Iterator[str]:
        """Checks native text, and yields the names that it assigns."""
        # For each open `if`: the releases in its current branch, and those left for the next.
        branches = [(scope.versions, scope.versions)]
        for statement in read(text):
            within = evolve(scope, versions=branches[-1][0])
            match statement:
                case Branch(keyword, condition):
                    word = keyword.text.lower()
                    left = branches[-1][0] if word == "if" else branches.pop()[1]
                    if word != "endif":
                        branches.append(_divide(left, condition.text))
                case Directive(keyword, category, names) if keyword.text.lower() == "use":
                    self._check_metaknobs(category, names, within)
                case Assignment(name, value, junk) if "$" not in name.text:
                    understood = len(within.reached(APPENDS_SINCE)) == len(within.versions)
                    appends = understood and bool(APPEND.fullmatch(junk))
                    own = evolve(value, text=f"$({name.text}) {value.text}") if appends else value
                    self._option(Assign(name, own), within)
                    if junk and not appends:
                        message = f"HTCondor ignores the `{junk}`, and replaces `{name.text}`"
                        fix = f"to append, write `{name.text} = $({name.text}), …`"
                        self._report.add(error(Code.SYNTAX_ERROR, message, name.span, help=fix))
                    yield name.text.upper()


def _divide(versions: _Versions, condition: str) -> tuple[_Versions, _Versions]:
    """The releases for which a condition may hold, and those for which it may not."""
    truths = {version: version_test(condition, version) for version in versions}
    taken = tuple(version for version in versions if truths[version] is not False)
    return taken, tuple(version for version in versions if truths[version] is not True)


def _report_overridden(statements: list[Statement], checker: _Checker) -> None:
    """An `on` block's option that a later site-wide one replaces was surely meant to win."""
    pending: dict[str, list[tuple[HTCondorOn, Change]]] = {}
    for statement in statements:
        change = statement.body
        if not isinstance(change, Change):
            continue
        if statement.block:
            pending.setdefault(change.name.upper(), []).append((statement.block, change))
        elif not refers_to_itself(change):
            for block, lost in pending.pop(change.name.upper(), []):
                finding = warning(
                    Code.OVERRIDDEN_OPTION,
                    f"this value of `{lost.name}` reaches no host",
                    lost.origin,
                    related=(Label(change.origin, "this later one replaces it everywhere"),),
                    help="HTCondor options apply in order: move the `on` block below",
                )
                checker.scope(block).add_finding(finding, lost.name)
