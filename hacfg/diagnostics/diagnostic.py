"""A finding, and the report that collects every finding of a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import lru_cache, partial
from itertools import chain

from attrs import evolve, field, frozen

from hacfg.diagnostics.secrecy import KnownSecrets
from hacfg.diagnostics.source import LoopSpan, Source, Span


class Severity(StrEnum):
    ERROR = "error"  # it will break, or is unsafe
    WARNING = "warning"  # it may break
    NOTE = "note"


@frozen
class Label:
    span: Span
    text: str = ""


@frozen
class Diagnostic:
    severity: Severity
    rule: str = field(converter=str)
    message: str
    span: Span
    label: str = ""
    related: tuple[Label, ...] = field(default=(), kw_only=True)
    consequence: str | None = field(default=None, kw_only=True)
    help: str | None = field(default=None, kw_only=True)
    hosts: tuple[str, ...] = field(default=(), kw_only=True)
    option: str | None = field(default=None, kw_only=True)
    repeats: tuple[Span, ...] = field(default=(), kw_only=True)  # of the same mistake
    statement: Span | None = field(default=None, kw_only=True)  # that uses the cell at `span`

    def __attrs_post_init__(self) -> None:
        """No finding quotes a secret, whichever rule writes it and whichever format shows it."""
        spans = (self.span, *(label.span for label in self.related))
        self._hide(KnownSecrets(word for span in spans for word in span.secrets_nearby()))

    def without(self, known: KnownSecrets) -> Diagnostic:
        """For secrets that its own lines do not reveal as such."""
        related = tuple(Label(_without(each.span, known), each.text) for each in self.related)
        repeats = tuple(_without(each, known) for each in self.repeats)
        finding = evolve(self, span=_without(self.span, known), related=related, repeats=repeats)
        finding._hide(known)
        return finding

    def _hide(self, known: KnownSecrets) -> None:
        for name in ("message", "label", "consequence", "help"):
            if text := getattr(self, name):
                object.__setattr__(self, name, known.hide_in_sentence(text))
        labels = (Label(each.span, known.hide_in_sentence(each.text)) for each in self.related)
        object.__setattr__(self, "related", tuple(labels))

    @property
    def prose(self) -> str:
        """All that it says, for a program that shows the place itself."""
        parts = (self.message, self.consequence, self.help and f"help: {self.help}")
        return "\n".join(filter(None, parts))

    @property
    def file(self) -> str | None:
        return self.span.source.name or None

    @property
    def line(self) -> int | None:
        return self.span.position[0] if self.span.source.text else None

    @property
    def column(self) -> int | None:
        return self.span.position[1] if self.span.source.text else None


def _without(span: Span, known: KnownSecrets) -> Span:
    span = evolve(span, source=_source_without(span.source, known))
    return evolve(span, use=_without(span.use, known)) if isinstance(span, LoopSpan) else span


@lru_cache(maxsize=64)  # a file may have many findings
def _source_without(source: Source, known: KnownSecrets) -> Source:
    text = known.starred_in(source.shown.text)
    return source if text == source.shown.text else Source(source.name, text)


error = partial(Diagnostic, Severity.ERROR)
warning = partial(Diagnostic, Severity.WARNING)
note = partial(Diagnostic, Severity.NOTE)


class DiagnosticError(Exception):
    """Abandons one value or statement; `Report.recovering` records it and carries on."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


class ErrorWithHelp(Exception):
    """Stops a command, for a reason that has no place in a file. `help` says what to do."""

    def __init__(self, message: str, help: str) -> None:
        super().__init__(message)
        self.help = help


class AlreadyReported(Exception):
    """Abandons work that depends on an earlier mistake, without a second message."""


class Report:
    """Keeps each finding once, however often `extends` or a shared file leads to it."""

    def __init__(self) -> None:
        self._findings: dict[tuple[str, str, int, str], Diagnostic] = {}
        self._more_hosts: dict[tuple[str, str, int, str], list[tuple[str, ...]]] = {}

    def add(self, diagnostic: Diagnostic) -> None:
        span = diagnostic.span
        key = diagnostic.rule, span.source.name, span.start, diagnostic.message
        known = self._findings.setdefault(key, diagnostic)
        if known.hosts != diagnostic.hosts:
            self._more_hosts.setdefault(key, []).append(diagnostic.hosts)

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self.add(diagnostic)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        try:
            yield
        except DiagnosticError as failure:
            self.add(failure.diagnostic)
        except AlreadyReported:
            pass

    def __iter__(self) -> Iterator[Diagnostic]:
        """The findings in reading order."""
        while self._more_hosts:
            key, more = self._more_hosts.popitem()
            hosts = dict.fromkeys(chain(self._findings[key].hosts, *more))
            self._findings[key] = evolve(self._findings[key], hosts=tuple(hosts))
        findings = self._findings.values()
        return iter(sorted(findings, key=lambda found: (found.span.source.name, found.span.start)))
