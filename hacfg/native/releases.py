"""Which versions of a scheduler hacfg can write for."""

from collections.abc import Callable, Iterable

from attrs import frozen

from hacfg.diagnostics import Code, Report, error, warning
from hacfg.model.version import UNKNOWN_VERSION, Version
from hacfg.native.catalog import Catalog


@frozen
class Releases:
    catalog: Catalog
    oldest: str
    newest: str  # versions that begin with this are covered
    exists: Callable[[Version], bool]
    summary: str

    def supported(self, versions: Iterable[Version], report: Report) -> tuple[Version, ...]:
        """The distinct versions that options can be checked against. Reports the rest."""
        return tuple(dict.fromkeys(v for v in versions if self._accept(v, report)))

    def _accept(self, version: Version, report: Report) -> bool:
        product, newest = self.catalog.product, Version(self.newest).numbers
        if version is UNKNOWN_VERSION:
            return False
        named, span = f"{product} {version}", version.span
        if version.numbers[: len(newest)] > newest:
            message = f"{named} is newer than this hacfg knows"
            fix = 'a new option needs `allow unknown-option { options = […], reason = "…" }`'
            effect = f"options are checked against {self.catalog.newest}"
            report.add(warning(Code.NEWER_VERSION, message, span, consequence=effect, help=fix))
            return True
        if version.at_least(self.oldest) and self.exists(version):
            return True
        problem = "does not exist" if version.at_least(self.oldest) else "is too old to build for"
        fix = f"use {self.summary}"
        report.add(error(Code.UNSUPPORTED_VERSION, f"{named} {problem}", span, help=fix))
        return False
