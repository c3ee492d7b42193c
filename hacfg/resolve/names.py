"""The namespace that hosts, roles, groups, hardware and constants share, and sets of hosts."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count, filterfalse, groupby
from operator import and_, or_, sub
from typing import NamedTuple

from hacfg.diagnostics import (
    Code,
    DiagnosticError,
    Label,
    Report,
    Span,
    did_you_mean,
    error,
    limits,
)
from hacfg.model.hostlist import describe
from hacfg.model.hostset import HostSet, Member, named
from hacfg.model.scalars import InvalidValue, text_of
from hacfg.model.site import Site
from hacfg.resolve.chains import Chains
from hacfg.resolve.hooks import host_names
from hacfg.resolve.ranges import totals
from hacfg.syntax.tree import Cell, Chain, ListOf, Text, Value, Word

_OPERATIONS = {"-": sub, "&": and_, "+": or_}
_MOST_HOSTS_SEARCHED = 1_000_000  # for near misses, over all the unknown names of a site


def evaluate(value: Value, leaf: Callable[[Value], HostSet]) -> HostSet:
    """Works out a host set expression, with `leaf` saying what each name stands for."""
    if isinstance(value, ListOf):
        return HostSet.union(evaluate(item, leaf) for item in value.items)
    if isinstance(value, Cell):
        return HostSet.union(map(leaf, value.items()))
    if not isinstance(value, Chain):
        return leaf(value)
    first, *rest = terms = [evaluate(term, leaf) for term in value.terms]
    signs = {operator.text for operator in value.operators}
    if signs == {"+"}:
        return HostSet.union(terms)
    if "&" in signs and len(signs) > 1:
        message, fix = "`&` is mixed with `+` or `-`", "add parentheses: `(a & b) + c`"
        raise DiagnosticError(error(Code.SYNTAX_ERROR, message, value.span, help=fix))
    for operator, term in zip(value.operators, rest, strict=True):
        if operator.text != "+":  # a union only remembers its parts
            totals().operands.spend(first.at_most + term.at_most, value.span)
        first = _OPERATIONS[operator.text](first, term)
    return first


def site_hosts(value: Value, site: Site) -> HostSet:
    """What a name or a range stands for in a finished site, for the native options."""
    try:
        name = text_of(value, "a host set")
        if name in site.named_sets:
            totals().names.spend(len(site.named_sets[name]), value.span)  # each is written out
            return site.named_sets[name]
        names = host_names(value)
    except InvalidValue as invalid:
        raise DiagnosticError(invalid.about("hosts", Code.WRONG_TYPE)) from None
    if unknown := [name for name in names if name not in site.facts]:
        fix = did_you_mean(name, site.named_sets, "quote the names of hosts outside the site")
        message = f"no role declares {describe(unknown)}"
        raise DiagnosticError(error(Code.UNKNOWN_NAME, message, value.span, help=fix))
    return HostSet.of(names)


class Owner(NamedTuple):
    kind: str
    span: Span


class Namespace:
    def __init__(self, hosts: Mapping[Member, object], report: Report) -> None:
        """`hosts` is a table of the caller's, in which it enters each host that it declares."""
        self._hosts, self._report = hosts, report
        self._owners: dict[str, Owner] = {}
        self._lines: deque[tuple[Sequence[str], Span]] = deque()
        self._spans: dict[str, Span] = {}  # of the hosts whose lines have been looked into
        self._pending: dict[str, Callable[[], HostSet]] = {}
        self._members = limits.Budget(
            limits.SET_MEMBERS,
            "the site's host sets have more than {} members in all",
            "join the blocks that are about the same hosts",
        )
        self._values: dict[HostSet, Value] = {}  # what each field's set was written as
        self._ranked: dict[HostSet, HostSet] = {}
        self._has_tables = False
        self._hosts_searched = 0
        self._clashes: set[str] = set()
        self._chains = Chains[HostSet]("groups")
        self.sets = self._chains.values
        self.complete = True  # after a broken `hosts` line, an unknown host may be one of its own

    def declare_hosts(self, names: Sequence[str], span: Span) -> Sequence[str]:
        """Declares hosts, and returns those that are new."""
        self._lines.append((names, span))
        self._has_tables |= bool(span.sources)
        if len(set(names)) == len(names) and self._hosts.keys().isdisjoint(names):
            return names
        fresh: dict[str, None] = {}
        repeated = []
        for name in names:
            if name in self._hosts or name in fresh:
                repeated.append(name)
            else:
                fresh[name] = None
        first, span = self._span_of_host(repeated[0]), span.of_host(repeated[0])
        self._report.add(
            error(
                Code.DUPLICATE_NAME,
                f"{describe(set(repeated))}: a host is declared exactly once",
                span,
                "declared again here",
                related=() if first == span else (Label(first, "first here"),),
                help="keep one; a `group` or an `on` block can name it again",
                hosts=tuple(repeated),
            )
        )
        return list(fresh)

    def _span_of_host(self, name: str) -> Span:
        """Only an error needs one, and a second table of all hosts is slow to fill."""
        while name not in self._spans:
            names, span = self._lines.popleft()
            self._spans |= dict.fromkeys(filterfalse(self._spans.__contains__, names), span)
        return self._spans[name].of_host(name)

    def declare(
        self, kind: str, name: str, span: Span, hosts: Callable[[], HostSet] | None = None
    ) -> None:
        """Declares any other name. Its hosts are worked out when first asked for."""
        only_host = kind == "role" and hosts and name in self._hosts and list(hosts()) == [name]
        rival = self._owners.get(name)
        if not rival and name in self._hosts and not only_host:
            rival = Owner("host", self._span_of_host(name))
        if rival:
            self._clashes.add(name)
            self._report.add(
                error(
                    Code.DUPLICATE_NAME,
                    f"`{name}` names both a {rival.kind} and a {kind}",
                    span,
                    f"the {kind}",
                    related=(Label(rival.span, f"the {rival.kind}"),),
                    help="rename one: hosts, roles, groups, hardware and constants share names",
                )
            )
            return
        self._owners[name] = Owner(kind, span)
        if hosts:
            self._pending[name] = hosts

    def host_set(self, value: Value) -> HostSet:
        # A set of its own even for a lone name: two fields are two duties, whoever has them.
        hosts = HostSet.union([evaluate(value, self._leaf)])
        self._members.spend(hosts.at_most, value.span)
        self._values[hosts] = value
        return hosts

    def ranked(self, hosts: HostSet) -> HostSet:
        """For a field whose first host is the primary: a table's hosts in the order of its rows."""
        if not self._has_tables or hosts not in self._values:
            return hosts
        if hosts not in self._ranked:
            self._ranked[hosts] = hosts  # should a group name itself
            ranked = evaluate(self._values[hosts], self._ranked_leaf)
            if ranked.names != hosts.names:
                self._ranked[hosts] = HostSet.union([ranked])
        return self._ranked[hosts]

    def _ranked_leaf(self, value: Value) -> HostSet:
        hosts = self._leaf(value)
        if hosts in self._values or not isinstance(value, Word | Text):  # a group
            return self.ranked(hosts)
        if value.text not in self._pending:  # spelt out
            return hosts
        cells = {host: self._span_of_host(host).sources for host in hosts}
        declared = dict(zip(self._spans, count()))
        rows = {
            host: ([cell.row for cell in cells[host] if cell.row], declared[host]) for host in hosts
        }
        runs = groupby(hosts, lambda host: [cell.source for cell in cells[host] if cell.row])
        in_rows = (sorted(run, key=rows.__getitem__) if tables else run for tables, run in runs)
        return HostSet.of(chain.from_iterable(in_rows), hosts.unnamed)

    def declares(self, name: Text) -> bool:
        """Whether it names a set of the site's, or any of its hosts."""
        with suppress(InvalidValue):
            return name.text in self._pending or not self._hosts.keys().isdisjoint(host_names(name))
        return False

    def settle(self) -> None:
        """Works out the sets that nothing has asked for, and so checks them."""
        for name in self._pending:
            self._named(name, self._owners[name].span)

    def _leaf(self, value: Value) -> HostSet:
        with self._report.recovering():
            try:
                if value.span.text in self._clashes:  # a constant has been put in its place
                    value = Word(value.span.text, value.span)
                name = text_of(value, "a host set")
                if name in self._pending:
                    return self._named(name, value.span)
                return self._range(value)
            except InvalidValue as invalid:
                self._report.add(invalid.about("hosts", Code.WRONG_TYPE))
        return HostSet()

    def _named(self, name: str, use: Span) -> HostSet:
        if route := self._chains.cycle_to(name):
            message = f"the hosts of `{name}` depend on themselves: {route}"
            fix = "name the hosts or their role here"
            raise DiagnosticError(error(Code.CYCLE, message, use, help=fix))
        return self._chains.follow(name, use, self._pending[name])

    def _range(self, value: Value) -> HostSet:
        names = host_names(value)
        unknown = list(filterfalse(self._hosts.__contains__, names))
        if unknown and self.complete:
            if len(names) == 1:
                message = f"no host, role, group or hardware is named `{unknown[0]}`"
                fix = self._suggestion(unknown[0])
            else:
                message = f"no role declares {describe(unknown)}"
                fix = "fix the range (`n1` and `n01` differ), or add the hosts to a role"
            self._report.add(error(Code.UNKNOWN_NAME, message, value.span, help=fix))
        return HostSet.of(filter(self._hosts.__contains__, names))

    def _suggestion(self, name: str) -> str | None:
        left, _, right = name.partition("-")
        if left in self._pending and (right in self._pending or right in self._hosts):
            return f"did you mean `{left} - {right}`? An operator needs a space on each side"
        short = name.partition(".")[0]
        if short in self._hosts:
            return f"did you mean `{short}`?"
        self._hosts_searched += len(self._hosts)
        is_affordable = self._hosts_searched <= _MOST_HOSTS_SEARCHED
        known = [*self._owners, *(named(self._hosts) if is_affordable else ())]
        return did_you_mean(name, known, "declare it in a `role`, with `hosts`")
