"""A finding, and the report that collects every finding of a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from itertools import chain

from attrs import evolve, field

from hacfg.diagnostics.source import Span
from hacfg.records import guarded


class Severity(StrEnum):
    ERROR = "error"  # it will break, or is unsafe
    WARNING = "warning"  # a doubt
    NOTE = "note"


@guarded
class Label:
    span: Span
    text: str = ""


@guarded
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

    @property
    def file(self) -> str | None:
        return self.span.source.name or None

    @property
    def line(self) -> int | None:
        return self.span.position[0] if self.span.source.text else None

    @property
    def column(self) -> int | None:
        return self.span.position[1] if self.span.source.text else None


error = partial(Diagnostic, Severity.ERROR)
warning = partial(Diagnostic, Severity.WARNING)
note = partial(Diagnostic, Severity.NOTE)


class Mistake(Exception):
    """Abandons one value or statement; `Report.recovering` records it and carries on."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


class AlreadyReported(Exception):
    """Abandons work that depends on an earlier mistake, without a second message."""


class Report:
    """Keeps each finding once, however often `extends` or a shared file leads to it."""

    def __init__(self) -> None:
        self._findings: dict[tuple[str, str, int, str], Diagnostic] = {}
        self._more_hosts: dict[tuple[str, str, int, str], list[tuple[str, ...]]] = {}

    def add(self, diagnostic: Diagnostic) -> None:
        key = (
            diagnostic.rule,
            diagnostic.span.source.name,
            diagnostic.span.start,
            diagnostic.message,
        )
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
        except Mistake as mistake:
            self.add(mistake.diagnostic)
        except AlreadyReported:
            pass

    def __iter__(self) -> Iterator[Diagnostic]:
        """The findings in reading order."""
        while self._more_hosts:
            key, more = self._more_hosts.popitem()
            known = self._findings[key]
            self._findings[key] = evolve(
                known, hosts=tuple(dict.fromkeys(chain(known.hosts, *more)))
            )
        findings = self._findings.values()
        return iter(sorted(findings, key=lambda found: (found.span.source.name, found.span.start)))
