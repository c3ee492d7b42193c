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
        if version.numbers[: len(newest)] > newest:
            message = f"{product} {version} is newer than this hacfg knows"
            fix = 'a new option needs `allow unknown-option { options = […], reason = "…" }`'
            effect = f"options are checked against {self.catalog.newest}"
            report.add(
                warning(Code.NEWER_VERSION, message, version.span, consequence=effect, help=fix)
            )
            return True
        if version.at_least(self.oldest) and self.exists(version):
            return True
        too_old = not version.at_least(self.oldest)
        message = f"{product} {version} " + (
            "is too old to build for" if too_old else "does not exist"
        )
        report.add(
            error(Code.UNSUPPORTED_VERSION, message, version.span, help=f"use {self.summary}")
        )
        return False
